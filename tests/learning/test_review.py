"""Deciding on proposals, and what `forget` and `scrub` do to them."""

import os
import subprocess
import sys

import pytest

from indexer.errors import MemkitError
from memkit.notes.remembering import remember
from memkit.notes.reviewing import Decisions, decide, notes_to_review, read_decisions
from tests.kit import events as e
from tests.kit.rules import confirm, finding, learned, proposed, retire, standing
from tests.kit.support import git, snapshot

MOCKS, CENTS, TABS = "never mock the database", "always keep prices in cents", "never indent with tabs"


@pytest.fixture
def rows(say):
    """The proposals for the three rules, by text."""
    return {row.finding.text: row for row in learned(say(MOCKS, CENTS, TABS)).outcome.proposed}


def texts(workspace):
    return sorted(note.text for note in standing(workspace))


def test_a_proposal_is_a_page_beside_its_words_and_no_rule(memkit, wiki, rows, call):
    page = (wiki.root / rows[MOCKS].path).read_text(encoding="utf-8")
    assert f"2026-03-01 “{MOCKS}” [[" in page and f"2026-03-01 “{MOCKS}”" in memkit("review").stdout
    assert standing(wiki) == [] and "Standing notes" not in e.told(e.start())
    assert "Said:" not in call("search", query=MOCKS)
    with pytest.raises(MemkitError):
        call("read", ref=rows[MOCKS].ref)
    memkit("lint")


def test_one_command_approves_some_and_dismisses_the_rest_in_one_commit(memkit, wiki, rows):
    commits = int(git(wiki.root, "rev-list", "--count", "HEAD"))
    memkit("review", "--approve", f"{rows[MOCKS].ref},{rows[CENTS].ref}", "--dismiss", "proposed")
    assert int(git(wiki.root, "rev-list", "--count", "HEAD")) == commits + 1
    assert texts(wiki) == [CENTS, MOCKS] and notes_to_review(wiki) == []
    assert CENTS in e.told(e.start("codex"), "codex")


def test_a_list_approves_rewords_and_dismisses(memkit, wiki, rows):
    listed = f"a {rows[MOCKS].ref} Use a real Postgres.\ndismiss {rows[TABS].ref}\nlater {rows[CENTS].ref}\n"
    memkit("review", "--edit", stdin=listed)
    assert texts(wiki) == ["Use a real Postgres."]
    assert [due.note.text for due in notes_to_review(wiki)] == [CENTS]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_at_a_terminal_the_list_opens_in_the_editor(memkit, wiki, rows, home, monkeypatch):
    script = (
        "import sys\np = sys.argv[1]\nt = open(p).read()\nopen(p, 'w').write(t.replace('\\nlater', '\\na'))"
    )
    (home / "editor.py").write_text(script)
    monkeypatch.setenv("VISUAL", f"{sys.executable} {home / 'editor.py'}")
    ends = os.openpty()
    subprocess.run(memkit.command("review", "--edit"), stdin=ends[1], check=True, timeout=60)
    for end in ends:
        os.close(end)
    assert texts(wiki) == [CENTS, TABS, MOCKS]


def test_a_bad_list_changes_nothing(wiki, rows):
    ref = rows[MOCKS].ref
    for listed in (f"a {ref}\nmaybe {ref}", f"a {ref}\nd {ref}", f"a {ref}\na nosuchpage", f"a {ref}\nd"):
        with pytest.raises(MemkitError):
            decide(wiki, read_decisions(listed))
    assert len(notes_to_review(wiki)) == 3


def test_a_person_decides_in_the_page_itself(wiki, rows):
    for text, header in ((MOCKS, "type: feedback"), (TABS, "type: proposed-rule\nstatus: dismissed")):
        file = wiki.root / rows[text].path
        file.write_text(file.read_text("utf-8").replace("type: proposed-rule", header), "utf-8")
    assert texts(wiki) == [MOCKS]
    assert [due.note.text for due in notes_to_review(wiki)] == [CENTS]


def test_a_dismissed_proposal_does_not_return(wiki, rows, say):
    retire(wiki, [rows[MOCKS].ref])
    outcome = learned(say(f"{MOCKS}, please")).outcome
    assert (outcome.proposed, outcome.dismissed) == ([], 1)
    (wiki.root / "records/learned.txt").unlink()
    assert proposed(wiki) == []


def test_a_deleted_proposal_stays_away(wiki, rows):
    (wiki.root / rows[MOCKS].path).unlink()
    assert proposed(wiki) == []


def test_a_proposal_says_which_standing_rule_it_contradicts(memkit, say):
    workspace = say(MOCKS)
    old = remember(workspace, "Always mock the database.", note_type="feedback", project="shop")
    (row,) = memkit.json("learn")
    assert row["contradicts"] == [old.ref]
    assert "contradicts the standing rule" in (workspace.root / row["path"]).read_text(encoding="utf-8")
    assert f"contradicts the standing rule {old.ref}" in memkit("review").stdout
    assert f"--dismiss {old.ref}" in memkit("review", "--approve", row["ref"]).stderr


def holding(workspace, word):
    return [path for path, data in snapshot(workspace.root).items() if word.encode() in data.lower()]


def test_forgetting_a_turn_takes_its_proposal_even_if_dismissed(memkit, wiki, rows):
    decide(wiki, Decisions([], [rows[TABS].ref]))
    for text, word in ((CENTS, "prices in cents"), (TABS, "indent with tabs")):
        memkit("forget", rows[text].finding.said[0].ref, "--yes")
        assert holding(wiki, word) == []
    assert [row["text"] for row in memkit.json("review")] == [MOCKS]


def test_forgetting_one_of_two_sessions_takes_only_its_quotation(memkit, say, model):
    say("why is the database mocked for zanzibar?")
    workspace = say("is the database mocked again?")
    model.answer = finding("Test against the real database.", "database mocked")
    (row,) = learned(workspace).outcome.proposed
    memkit("forget", row.finding.said[0].page.ref, "--yes")
    assert holding(workspace, "zanzibar") == []
    (left,) = memkit.json("review")
    assert left["said"] == ["2026-03-02 “is the database mocked again?”"]


def test_scrub_reaches_proposals_and_the_rules_made_of_them(memkit, say):
    workspace = say("never log in as quokka7731", "always keep the quokka7731 backups offline")
    confirm(workspace, [learned(workspace).outcome.proposed[0].ref])
    memkit("scrub", "--stdin", "--yes", stdin="quokka7731")
    assert holding(workspace, "quokka7731") == []
    assert [path for path in snapshot(workspace.root) if "quokka" in path] == []
    assert len(memkit.json("review")) == 1
