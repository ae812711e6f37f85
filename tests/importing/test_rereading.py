"""Importing again, after an earlier release has read the same logs less well."""

import json
import re

import pytest

from indexer.syntax import turns as syntax
from indexer.syntax.escaping import escape_prose
from indexer.syntax.header import is_true
from indexer.syntax.page import read_page
from memkit import Wiki
from memkit.importing import run
from memkit.importing.report import ImportRequest
from memkit.sources import calls, registry, seen
from tests.kit.support import snapshot
from tests.sources import outcomes, samples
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


def test_a_dialog_answered_during_a_pause_leaves_only_its_question(wiki, home, monkeypatch):
    monkeypatch.setattr(run, "periods", lambda: ((1772618520.0, 1772618640.0),))  # 10:02 to 10:04
    answer = {"functionResponse": {"response": {"output": json.dumps({"answers": {"0": outcomes.ANSWER}})}}}
    dialog = {"name": "ask_user", "args": outcomes.ASKED, "result": [answer], "timestamp": samples.iso(3)}
    asking = {"id": "m", "type": "gemini", "timestamp": samples.iso(1), "toolCalls": [dialog]}
    imported(wiki, outcomes.append(samples.gemini(home, ["Go"]), [asking]))
    assert [turn for turn in said(wiki) if turn[0] != "tool"] == [
        ("user", "Go"),
        ("agent", outcomes.QUESTION),
    ]


def test_a_typed_command_is_marked_once_its_failure_is_logged(wiki, log):
    records = [user("Go"), user("<bash-input>make</bash-input>")]
    imported(wiki, write(log, records))
    before = page_of(wiki).turns[-1]
    output = user("<bash-stdout></bash-stdout><bash-stderr>no rule</bash-stderr>", version="2.1.358")
    imported(wiki, write(log, [*records, output]))
    after = page_of(wiki).turns[-1]
    assert (before.failed, after.failed, after.id) == (False, True, before.id) and "no rule" in after.text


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


def test_a_dialog_that_an_earlier_release_missed_arrives_in_its_place(wiki, home, monkeypatch):
    log = outcomes.qwen(home)
    with monkeypatch.context() as patch:
        patch.setattr(seen, "_READERS", 1)
        patch.setattr(calls, "choices_in", lambda *_: [])
        imported(wiki, log)
    before = [turn.id for turn in page_of(wiki).turns if turn.id]
    assert imported(wiki, log).updated == 1
    assert [speaker for speaker, _ in said(wiki)] == [
        "user",
        "tool",
        "agent",
        "agent",
        "user",
        "tool",
        "tool",
    ]
    assert [turn.id for turn in page_of(wiki).turns if turn.id in before] == before


def test_a_commit_that_is_undone_after_its_import_is_marked_and_its_files_leave_the_header(wiki, home):
    kept = "> Applied edit to a.py  \n> Commit 1111111 Keep it  \n"
    later = "".join(f"> Applied edit to {name}.py  \n" for name in "abc") + "> Commit 2222222 Drop it  \n"
    imported(wiki, samples.aider(home, ["Add refunds", "Done"], kept + later))
    undo = "\n#### /undo  \n> Removed: 2222222 Drop it  \n"
    log = samples.aider(home, ["Add refunds", "Done"], kept + later + undo)
    imported(wiki, log)
    page = page_of(wiki)
    assert [turn.failed for turn in page.turns if turn.tool in ("edit", "shell")] == [False] * 2 + [True] * 4
    assert page.fields["files"] == ["a.py"] and "Drop it" not in page.text
    assert imported(wiki, log, again=True).unchanged == 1


def test_a_long_command_that_the_user_typed_is_kept_whole(wiki, log):
    command = "git commit -m 'Cap the pool\n\n" + "It leaked under load. " * 30 + "Ask the heron.'"
    imported(wiki, write(log, [user(f"<bash-input>{text}</bash-input>") for text in ("ls", command)]))
    assert [speaker for speaker, _ in said(wiki)] == ["tool", "tool", "user"] and command in said(wiki)[2][1]


def test_a_run_is_unattended_until_a_person_takes_it_over(wiki, log):
    records = [user("Scan the lock file", entrypoint="sdk-cli"), agent("Clean")]
    imported(wiki, write(log, records))
    assert is_true(page_of(wiki).fields, "unattended")
    imported(wiki, write(log, [*records, user("Now upgrade it", entrypoint="cli")]))
    assert "unattended" not in page_of(wiki).fields
