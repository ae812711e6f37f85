"""`learn` by ranking, with a model and over MCP."""

import pytest

from indexer.errors import MemkitError
from memkit.notes.remembering import remember
from memkit.notes.retracting import retract
from tests.kit import events as e
from tests.kit.rules import finding, learned, proposed, retire, standing
from tests.kit.support import configure, snapshot

MOCKS = "never mock the database in tests"
RULE = "Test against the real database."


def pages(workspace):
    return {
        path: data
        for path, data in snapshot(workspace.root).items()
        if not path.startswith((".memkit/", "overviews/"))
    }


def test_with_no_model_a_dry_run_lists_what_is_stated_to_last_and_writes_nothing(memkit, say):
    say(
        "add a coupon field",
        "don't rename the exported handlers",
        "Thanks. From now on, prices are in cents.",
    )
    say("it always fails on Mondays", "should we never cache it?", "never mind", "the job never ran")
    for task in ("add refunds", "add invoices", "add receipts"):
        workspace = say(task, MOCKS, "yes", "/commit all files", "commit", reply="I will always use tabs.")
    workspace.refresh(complete=True)
    before = pages(workspace)
    rows = memkit.json("learn", "--dry-run")
    assert [(row["text"], row["times"]) for row in rows] == [
        (MOCKS, 3),
        ("From now on, prices are in cents.", 1),
    ]
    assert "learn tool" in memkit("learn", "--dry-run").stderr and pages(workspace) == before
    assert len(set(rows[0]["said"])) == 3 and MOCKS in memkit("show", rows[0]["said"][1]).stdout


@pytest.mark.parametrize(
    ("demand", "joint"),
    [("don't change anything", ", "), ("never touch the schema", ". "), ("先别提交代码", "，")],
)
def test_one_demand_at_the_end_of_different_prompts_is_one_proposal(say, demand, joint):
    for report in ("the cart forgets coupons", "refunds arrive twice", "the export drops its last row"):
        workspace = say(f"{report}{joint}{demand}")
    assert [(row.finding.text, row.finding.times) for row in learned(workspace).outcome.proposed] == [
        (demand, 3)
    ]


def test_a_request_counts_as_asked_again_in_its_third_session_and_not_by_its_opposite(say):
    for request in ("update the changelog", "don't update the changelog", "please update the changelog"):
        workspace = say("add refunds" if "don" in request else "go on", request)
    assert proposed(workspace) == []
    (row,) = learned(say("update the changelog for the refunds")).outcome.proposed
    assert (row.finding.text, row.finding.times) == ("update the changelog", 3)


def test_every_stated_rule_is_proposed_however_many_there_are(say):
    rules = [f"never import module{number}" for number in range(60)]
    assert sorted(proposed(say(*rules))) == sorted(rules)


def test_an_unattended_run_states_no_rule(say):
    workspace = say(MOCKS)
    page = next(workspace.root.glob("sessions/**/*.md"))
    page.write_text(page.read_text().replace("type: session", "type: session\nunattended: true"))
    assert proposed(workspace) == []


def test_a_second_run_reads_only_what_is_new_and_strengthens_the_proposal(memkit, say):
    workspace = say(MOCKS)
    assert proposed(workspace) == [MOCKS]
    assert learned(workspace).read == 0
    report = learned(say(f"again: {MOCKS}"))
    assert (report.read, report.outcome.proposed, len(report.outcome.repeated)) == (1, [], 1)
    (row,) = memkit.json("review")
    assert row["reasons"] == ["proposed, said in 2 sessions"] and len(row["said"]) == 2


def test_projects_and_dates_narrow_a_run(memkit, say):
    say(MOCKS)
    say("always round salaries down", cwd="/work/payroll")
    assert [row["project"] for row in memkit.json("learn", "--dry-run", "--project", "shop")] == ["shop"]
    assert [row["project"] for row in memkit.json("learn", "--since", "2026-03-02")] == ["payroll"]
    assert [row["text"] for row in memkit.json("learn")] == [MOCKS]


def test_a_retracted_turn_gives_no_rule(say):
    workspace = say(MOCKS)
    retract(workspace, learned(workspace, dry_run=True).outcome.proposed[0].ref, why="Mocks are fine.")
    assert proposed(workspace) == []


def test_one_rule_in_five_sessions_is_one_proposal_and_the_cost_comes_first(memkit, say, model):
    for number in range(5):
        say(f"add report {number}", "why is the database mocked?", "yes", reply="Lorem ipsum. " * 300)
    model.answer = finding(RULE, "database mocked")
    done = memkit("learn", "--only", "rules")
    assert "tokens of redacted text go to" in done.stderr and "said in 5 sessions" in done.stdout
    (row,) = memkit.json("review")
    assert row["text"] == RULE and len(row["said"]) == 5
    assert memkit("review").stdout.count("why is the database mocked?") == 1
    (sent,) = (request["messages"][-1]["content"] for request in model.requests)
    assert len(sent) < 1500 and "] yes" not in sent
    assert "Nothing new" in memkit("learn", "--only", "rules").stdout and len(model.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        "- Deploy on Fridays.",
        "- Deploy on Fridays. [t9]",
        '- Deploy on Fridays. > "ship it every Friday" [t1]',
        '- Deploy on Fridays. > "deploy on Fridays" [t2]',
        "- Deploy on Fridays. [t2]",
    ],
)
def test_a_rule_that_rests_on_no_words_of_the_user_is_dropped(say, model, reply):
    workspace = say("add refunds", "add invoices", reply="You should deploy on Fridays.")
    model.answer = reply
    report = learned(workspace)
    assert (report.outcome.proposed, report.unsupported) == ([], 1)


def test_a_wrong_label_is_mended_by_the_quotation(say, model):
    model.answer = f'- {RULE} > "mock the database" [t1]'
    (row,) = learned(say("add refunds", MOCKS)).outcome.proposed
    assert [said.text for said in row.finding.said] == [MOCKS]


def test_a_proposal_shows_the_part_of_a_long_prompt_that_states_it(memkit, say, model):
    model.answer = finding(RULE, "mock the database")
    learned(say("Add a report with totals by region. " * 14 + f"And {MOCKS}."))
    assert MOCKS in memkit.json("review")[0]["said"][0]


def test_a_run_that_fails_midway_keeps_its_work(say, model):
    configure("[llm]\ncontext_tokens = 2048\n")
    workspace = say(MOCKS, *(f"add report {number} " + "with totals by region " * 25 for number in range(9)))
    model.answer = finding(RULE, "mock the database")
    model.queue = [model.answer, (400, {}, {"error": {"message": "out of credit"}})]
    first = learned(workspace)
    assert "out of credit" in first.failure and len(first.outcome.proposed) == 1
    second = learned(workspace)
    assert first.read + second.read == 10 and not second.failure and not second.outcome.proposed


def test_a_dismissed_rule_does_not_return_from_a_model(say, model):
    model.answer = finding(RULE, "mock the database")
    workspace = say(MOCKS)
    retire(workspace, [learned(workspace).outcome.proposed[0].ref])
    outcome = learned(say("please do not mock the database here")).outcome
    assert (outcome.proposed, outcome.dismissed) == ([], 1)
    assert RULE in model.requests[-1]["messages"][-1]["content"]  # so that it keeps its wording


def test_a_models_rules_replace_the_bare_words_that_ranking_proposed(memkit, say, request):
    workspace = say("never mock the database, and keep prices in cents")
    assert len(proposed(workspace)) == 1
    model = request.getfixturevalue("model")
    model.answer = f'- {RULE} > "never mock" [t1]\n- Store prices as whole cents. > "prices in cents" [t1]'
    memkit("learn", "--only", "rules")
    assert {row["text"] for row in memkit.json("review")} == {RULE, "Store prices as whole cents."}


def test_a_standing_rule_is_strengthened_and_not_proposed(say, model):
    say(MOCKS)
    workspace = say(MOCKS)
    remember(workspace, RULE, note_type="feedback", project="shop")
    model.answer = finding(RULE, "mock the database")
    assert proposed(workspace) == []
    assert [note.times for note in standing(workspace)] == [3]


def test_an_agent_does_the_models_part_over_mcp(memkit, say, call):
    say("always round salaries down", cwd="/work/payroll")
    workspace = say("add refunds", MOCKS)
    batch = call("learn", only="rules")
    assert f"[t2] {MOCKS}" in batch and "salaries" not in batch
    with pytest.raises(MemkitError, match="cannot be read"):
        call("learn", rules="Here you are!")
    done = call("learn", rules=f'- {RULE} > "never mock" [t2]\n- Push to main. > "push freely" [t1]')
    assert "Proposed 1 rule.\nDropped 1" in done and "All is read" in done
    assert [row["text"] for row in memkit.json("review")] == [RULE]
    assert standing(workspace) == [] and RULE not in e.told(e.start())
    with pytest.raises(MemkitError, match="No prompt waits"):
        call("learn", rules="none")
