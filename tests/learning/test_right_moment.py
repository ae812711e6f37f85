"""Which rules come at a start, on a prompt and before a call."""

import pytest

from indexer.text.tokens import tokens_in
from memkit.notes.remembering import remember
from tests.kit import events as e
from tests.kit.rules import learned
from tests.kit.support import configure

RULES = {
    "terraform": "Run terraform only with the staging workspace.",
    "migrations": "Files in migrations are never edited once merged.",
    "invoices": "Invoices are numbered without gaps.",
}


@pytest.fixture
def crowded(say):
    """A wiki whose start has room for a few of its rules, which are the most repeated."""
    workspace = say("add refunds")
    configure("[context]\nstart_tokens = 300\n")
    rules = [(name, text, 1) for name, text in RULES.items()]
    rules += [(f"w{n}", f"Widget{n} stays behind flag{n}.", n + 2) for n in range(20)]
    (workspace.root / "notes").mkdir(exist_ok=True)
    for name, text, times in rules:
        header = f"type: feedback\nproject: shop\ntimes: {times}"
        (workspace.root / f"notes/{name}.md").write_text(f"---\n{header}\n---\n{text}\n")
    workspace.refresh(complete=True)
    return workspace


def before_call(tool, **arguments):
    return e.told(e.start() | {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments})


def among(text):
    return [name for name, rule in RULES.items() if rule in text]


def test_the_most_repeated_rules_come_at_the_start(crowded):
    text = e.told(e.start())
    assert text.index("Widget19") < text.index("Widget18") and among(text) == [] and tokens_in(text) <= 300


def test_the_rest_come_once_when_a_prompt_a_command_or_a_file_touches_them(crowded):
    e.told(e.start())
    assert among(e.told(e.prompt("let customers void an invoice"))) == ["invoices"]
    assert among(e.told(e.prompt("now email each invoice"))) == []
    assert before_call("Bash", command="echo 'terraform' && ls") == ""
    assert among(before_call("Bash", command="cd infra && terraform apply")) == ["terraform"]
    assert among(before_call("Edit", file_path=f"{e.SHOP}/db/migrations/004.sql")) == ["migrations"]


def test_a_rule_stays_in_its_project(crowded):
    assert among(e.told(e.prompt("let customers void an invoice", cwd="/work/payroll"))) == []


def test_the_last_context_names_the_rules_left_out_and_why(memkit, crowded, say):
    learned(say("never indent with tabs"))
    e.told(e.start())
    e.told(e.prompt("let customers void an invoice"))
    why = {row["path"]: row["why"] for row in memkit.json("context", "--last")[0]["left_out"]}
    assert "context.start_tokens" in why["notes/terraform.md"] and "notes/invoices.md" not in why
    assert "only proposed" in why["notes/proposed/never indent with tabs.md"]


def test_a_family_of_like_rules_leaves_room_for_another(say):
    workspace = say("add refunds")
    (workspace.root / "notes").mkdir(exist_ok=True)
    rules = [f"Freeze the clock in tests of widget{n}." for n in range(100)]
    rules.append("Tests exercise real behaviour, and never only serialization or a library's own round trip.")
    for number, text in enumerate(rules):
        (workspace.root / f"notes/r{number}.md").write_text(f"---\ntype: feedback\n---\n{text}\n")
    workspace.refresh(complete=True)
    start = e.told(e.start())
    assert rules[-1] in start and f"- {100 - start.count('Freeze')} more" in start
    assert rules[-1] in e.told(e.prompt("add tests for the library loader", session="other"))
    assert rules[57] in e.told(e.prompt("add tests for widget57", session="third"))


def test_a_rule_is_also_found_by_its_other_words_and_its_how(crowded):
    header = "type: feedback\nalso: [helper, utility]"
    (crowded.root / "notes/reuse.md").write_text(f"---\n{header}\n---\nLook for existing code first.\n")
    remember(crowded, "Wait for the green light.", how="Before a kubectl rollout.", project="shop")
    assert "existing code" in e.told(e.prompt("write a helper that parses dates"))
    assert "green light" in before_call("Bash", command="kubectl rollout restart web")
