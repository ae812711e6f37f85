"""Importing again, after an earlier release has read the same logs less well."""

import json
import re

import pytest

from indexer.syntax import turns as syntax
from indexer.syntax.escaping import escape_prose
from indexer.syntax.page import read_page
from memkit import Wiki
from memkit.importing import run
from memkit.importing.report import ImportRequest
from memkit.sources import registry, seen
from tests.kit.support import snapshot
from tests.sources import test_codex_sessions as codex
from tests.sources.reading import write
from tests.sources.test_claude_code import agent, call, result, user
from tests.sources.test_client_text import PREFACE
from tests.sources.test_rewinds import TALK, claude_talk

COMMAND = "make 2>&1 | grep '#'"
RECORDS = [
    user(f"{PREFACE}\n\nFix the pool"),
    *(call("c1", "Bash", command=COMMAND), result("c1", "ok"), agent("Fixed")),
    user("Operation stopped by hook: frozen"),
    *(user("<command-name>/review</command-name>"), agent("Reviewed")),
    user("So far: the pool was fixed", isCompactSummary=True),
]


@pytest.fixture
def log(home):
    return home / "logs" / "s1.jsonl"


def imported(wiki, log, **options):
    return run.import_logs(wiki, ImportRequest([log], **options))


def page_of(wiki):
    (path,) = wiki.root.glob("sessions/**/*.md")
    return read_page(wiki.root, path.relative_to(wiki.root).as_posix())


def said(wiki):
    return [(turn.speaker, turn.text) for turn in page_of(wiki).turns if turn.id]


def edit(wiki, pattern, new):
    page = page_of(wiki)
    (wiki.root / page.path).write_text(re.sub(pattern, new, page.text))


@pytest.fixture
def older(wiki, log, monkeypatch):
    """A wiki whose import missed two turns, took the client's text for the user's and escaped commands."""
    marked = registry.mark_interruptions
    with monkeypatch.context() as patch:
        patch.setattr(seen, "_READERS", 1)
        patch.setattr(syntax, "escape_command", escape_prose)
        patch.setattr(registry, "without_client_text", lambda said, agent: said)
        patch.setattr(
            registry,
            "mark_interruptions",
            lambda *a: (s for s in marked(*a) if s.text[:2] not in ("/r", "So")),
        )
        imported(wiki, write(log, RECORDS))
    return wiki


def test_a_session_that_is_only_corrected_counts_for_its_project(wiki, log, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(seen, "_READERS", 1)
        patch.setattr(syntax, "escape_command", escape_prose)
        projects = imported(wiki, write(log, RECORDS)).projects
    report = imported(wiki, log)
    assert report.updated == projects.total() == 1 and report.projects == projects


def test_missed_turns_are_added_wrong_ones_corrected_and_every_id_kept(older, log, notices):
    before = page_of(older)
    assert COMMAND not in before.text
    assert imported(older, log, dry_run=True).updated == 1 and page_of(older) == before
    assert imported(older, log).updated == 1
    assert said(older) == [
        *(("user", "Fix the pool"), ("tool", f"`{COMMAND}`"), ("agent", "Fixed")),
        *(("client", "Operation stopped by hook: frozen"), ("user", "/review"), ("agent", "Reviewed")),
        ("recap", "So far: the pool was fixed"),
    ]
    assert {turn.id for turn in before.turns} < {turn.id for turn in page_of(older).turns}
    assert COMMAND in page_of(older).text and not notices
    assert not Wiki(older.root).search("frozen", track=False)
    files = snapshot(older.root)
    assert imported(older, log, again=True).unchanged == 1
    assert snapshot(older.root) == files


def test_an_edit_wins_and_no_recap_retells_what_was_deleted(older, log):
    edit(older, r"## Agent.*\n\nFixed\n", "")
    edit(older, "hook: frozen", "hook: frozen, I saw")
    imported(older, log)
    assert [speaker for speaker, _ in said(older)] == ["user", "tool", "user", "user", "agent"]


def test_no_recap_retells_a_pause(wiki, log, monkeypatch):
    monkeypatch.setattr(run, "periods", lambda: ((1772618460.0, 1772618520.0),))  # 10:01 to 10:02
    hidden, later = {"timestamp": "2026-03-04T10:01:30Z"}, {"timestamp": "2026-03-04T10:05:00Z"}
    records = [user("Go"), user("Private", **hidden), user("Back", **later)]
    imported(wiki, write(log, records))
    imported(wiki, write(log, [*records, user("So far: private", isCompactSummary=True, **later)]))
    assert said(wiki) == [("user", "Go"), ("user", "Back")]


def test_the_clients_text_alone_makes_no_page(wiki, log):
    report = imported(wiki, write(log, [user("Operation stopped by hook: frozen")]))
    assert (report.new, report.left_out) == (0, {"nothing was said in them": 1})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_later_rewind_marks_turns_on_the_page_and_in_search(wiki, log, newline, notices):
    records = claude_talk(TALK, {4: 1})
    imported(wiki, write(log, records[:4]), defer=True)
    (wiki.root / page_of(wiki).path).write_bytes(page_of(wiki).text.replace("\n", newline).encode())
    imported(wiki, write(log, records), defer=True)
    assert [turn.text for turn in page_of(wiki).turns if turn.mark == "rewound"] == ["Redis", "Moved"]
    data = (wiki.root / page_of(wiki).path).read_bytes()
    assert data.count(b"\n") == data.count(newline.encode()) and not notices
    assert "(rewound) Redis" in Wiki(wiki.root).search("redis", track=False)[0].excerpt


def test_a_fork_does_not_bring_back_a_deleted_parent_whose_log_is_gone(wiki, home):
    inherited = [codex.meta(id=codex.PARENT), *codex.turn("", "Why slow?", "A scan")]
    parent = codex.rollout(home, codex.PARENT, inherited)
    imported(wiki, parent)
    parent.unlink()
    (wiki.root / page_of(wiki).path).unlink()
    own = codex.turn("", "Try an index", "Faster", 9)
    imported(wiki, codex.rollout(home, codex.CHILD, [codex.meta(id=codex.CHILD), *inherited, *own]))
    assert said(wiki) == codex.OWN and "slow" not in json.dumps(page_of(wiki).fields)


def test_a_command_of_several_lines_shows_its_breaks_and_hides_no_secret_behind_them(wiki, log):
    commands = {"c1": "git commit -m 'Cap it\n\nIt leaked.'", "c2": "login --password\nk8Lm2Qx9vTz4"}
    pairs = ((call(key, "Bash", command=command), result(key, "")) for key, command in commands.items())
    imported(wiki, write(log, [record for pair in pairs for record in pair]))
    assert "git commit -m 'Cap it ⏎ It leaked.'" in page_of(wiki).text and "k8Lm2" not in page_of(wiki).text
