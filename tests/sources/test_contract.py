"""What every source in the registry must do."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from indexer.syntax.turns import parse_turns
from memkit.format.injected import CLOSE, OPEN
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.sources import sqlite_store
from memkit.sources.registry import SOURCES, find_logs
from memkit.workspace.workspace import Workspace
from tests.kit.support import git
from tests.sources import outcomes
from tests.sources.reading import dialogue, read
from tests.sources.samples import SAMPLES, SESSION, START, read_all

TEXTS = ["Why does the walrus queue stall?", "It holds the lock.\n\n```py\nsleep(1)  # 缓存\n```"]
LONGER = [*TEXTS, "yes", "Released the narwhal lock.", "yes", "Done."]
EXPORTS = ("plain", "second-mind", "session-export")  # they have no usual place
# With a table of each.
STORES = {
    "cursor": "cursorDiskKV",
    "hermes": "messages",
    "opencode": "part",
    "kilo": "part",
    "goose": "messages",
}
DOCUMENTS = ("cline", "roo")  # one JSON value
NOT_LINES = (*DOCUMENTS, "aider", "deepseek", "second-mind", "session-export", "specstory")
WITHOUT_RESULTS = ("cursor-cli", "second-mind", "session-export")  # their logs hold no call's result

every_source = pytest.mark.parametrize("name", SOURCES)


def said_by_turns(texts):
    return [("agent" if number % 2 else "user", text) for number, text in enumerate(texts)]


@contextmanager
def owner_running(path, script):
    """Another process, as locks do not hold within one, that has run `script` and keeps the store open."""
    code = "import sqlite3, sys; s = sqlite3.connect(sys.argv[1]); s.executescript(sys.argv[2]); input('ok')"
    command = [sys.executable, "-c", code, path, script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        try:
            assert owner.stdout.read(2) == b"ok"
            yield
        finally:
            owner.communicate(b"\n")


def imported(home, path):
    """The counts of new, updated and unchanged sessions, and the turns on the wiki's one session page."""
    report = import_logs(Workspace(home / "wiki"), ImportRequest([path]))
    assert report.failures == []
    [page] = (home / "wiki/sessions").rglob("*.md")
    text = page.read_text(encoding="utf-8")
    turns = [turn for turn in parse_turns(text) if turn.speaker != "page"]  # less the header and title
    return (report.new, report.updated, report.unchanged), turns


def test_every_source_has_a_sample_and_a_row_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/sources.md").read_text(encoding="utf-8")
    places = manual.partition("## Where logs are found")[2].partition("\n## ")[0]
    assert (
        sorted(re.findall(r"^\| `([\w-]+)` \|", places, re.MULTILINE)) == sorted(SOURCES) == sorted(SAMPLES)
    )


@every_source
def test_a_log_is_known_by_its_path_alone_and_to_one_source_only(name, home, tmp_path):
    path = Path(shutil.copy(SAMPLES[name](home, TEXTS), tmp_path))
    head = path.read_bytes()
    assert [other for other, source in SOURCES.items() if source.recognises(str(path), head)] == [name]
    assert dialogue(read(path)[1]) == said_by_turns(TEXTS)


@every_source
def test_a_log_is_found_in_its_usual_place(name, home):
    path = SAMPLES[name](home, TEXTS)
    listing = find_logs([], repositories=[home / "shop"])
    assert [(log.source, log.path) for log in listing.logs] == (
        [] if name in EXPORTS else [(name, str(path))]
    )
    assert listing.problems == []


@every_source
def test_the_session_has_its_agents_id_and_a_time_with_a_zone(name, home):
    session, turns = read(SAMPLES[name](home, TEXTS))
    assert session.skipped == {}
    assert session.id.startswith("20260304100000-") if name == "aider" else session.id == SESSION  # has none
    assert all(said.time.tzinfo for said in turns)
    if name != "cursor-cli":  # it may have only its file's time
        assert abs(session.started - START).days < 1


@pytest.mark.parametrize("name", [name for name in SOURCES if name not in WITHOUT_RESULTS])
def test_a_dialogs_answer_is_the_users_turn_and_a_failed_or_refused_call_is_marked(name, home):
    _, turns = read(outcomes.OUTCOMES[name](home))
    if name not in ("aider", "plain"):  # they have no dialogs
        assert [said.text for said in turns if said.speaker == "user"][-1] == outcomes.ANSWER
        asked = "\n".join(said.text for said in turns if said.speaker == "agent" or name == "codex")
        assert outcomes.QUESTION in asked and "Later" not in asked
        assert outcomes.MEANING in asked or name in (
            "cline",
            "copilot",
            "goose",
            "hermes",
            "roo",
        )  # only labels
    [make], [edit] = ([said for said in turns if said.text == text] for text in ("make", outcomes.FILE))
    assert outcomes.ERROR in make.error
    assert edit.error is not None and not any(said.changed or said.outcome for said in turns)
    keys = [said.key for said in turns if said.key]
    assert len(keys) == len(set(keys))


@every_source
def test_injected_memory_is_not_remembered_again(name, home):
    _, turns = read(SAMPLES[name](home, [f"{OPEN}\nan old note\n{CLOSE}\n{TEXTS[0]}"]))
    assert dialogue(turns) == [("user", TEXTS[0])]


@every_source
def test_reading_changes_neither_the_log_nor_its_stamp(name, home):
    path = SAMPLES[name](home, TEXTS)
    before = path.read_bytes(), find_logs([path]).logs
    assert read(path) == read(path)
    assert (path.read_bytes(), find_logs([path]).logs) == before


@every_source
def test_a_second_import_changes_nothing_and_a_session_that_grows_keeps_its_turns(name, home):
    path = SAMPLES[name](home, LONGER[:3])
    counts, earlier = imported(home, path)
    assert (counts, dialogue(earlier)) == ((1, 0, 0), said_by_turns(LONGER[:3]))
    before = git(home / "wiki", "rev-parse", "HEAD")
    assert imported(home, path)[0] == (0, 0, 1)
    assert imported(home, SAMPLES[name](home, LONGER[:3]))[0] == (0, 0, 1)  # saved again as it was
    assert git(home / "wiki", "rev-parse", "HEAD") == before
    assert git(home / "wiki", "status", "--porcelain") == ""
    counts, turns = imported(home, SAMPLES[name](home, LONGER))
    assert (counts, dialogue(turns)) == ((0, 1, 0), said_by_turns(LONGER))
    assert [turn.id for turn in turns[:3]] == [turn.id for turn in earlier]


@pytest.mark.parametrize("pair", [("session-export", "claude-code"), ("cursor-cli", "cursor")])
@pytest.mark.parametrize("order", [list, reversed])
def test_a_session_in_two_forms_is_one_page_with_each_turn_once(pair, order, home):
    for name in order(pair):
        _, turns = imported(home, SAMPLES[name](home, LONGER))
        assert dialogue(turns) == said_by_turns(LONGER)


@pytest.mark.parametrize("name", [name for name in SOURCES if name not in STORES])
def test_a_file_cut_anywhere_gives_what_was_said_so_far(name, home):
    whole_turns = len(SAMPLES[name](home, TEXTS).read_bytes())
    path = SAMPLES[name](home, LONGER)
    data = path.read_bytes()
    for length in range(whole_turns, len(data), 13):
        path.write_bytes(data[:length])
        texts = [said.text for _, turns in read_all(path) for said in turns]
        assert texts[:-1] == LONGER[: len(texts[:-1])]
        assert texts[:1] == TEXTS[:1] or name == "second-mind"  # there, a conversation is one record


@pytest.mark.parametrize("name", STORES)
def test_a_store_is_read_while_its_owner_writes(name, home):
    path = SAMPLES[name](home, TEXTS)
    with owner_running(path, f"PRAGMA journal_mode = WAL; SELECT * FROM {STORES[name]}"):
        SAMPLES[name](home, LONGER)  # committed, but only to the write-ahead log
        with owner_running(path, f"BEGIN; DELETE FROM {STORES[name]}"):
            assert dialogue(read(path)[1]) == said_by_turns(LONGER)


@pytest.mark.parametrize("name", STORES)
def test_a_locked_or_torn_store_is_one_problem_and_other_logs_are_still_found(name, home, monkeypatch):
    def assert_reported():
        listing = find_logs([])
        assert [log.source for log in listing.logs] == ["pi"]
        assert [str(path) in problem for problem in listing.problems] == [True]

    monkeypatch.setattr(sqlite_store, "_BUSY_MILLISECONDS", 10)
    path = SAMPLES[name](home, TEXTS)
    SAMPLES["pi"](home, TEXTS)
    with owner_running(path, "BEGIN EXCLUSIVE"):
        assert_reported()
    path.write_bytes(path.read_bytes()[:3000])
    assert_reported()


def with_one_odd_value(value):
    """Copies of a JSON value, each with one of its parts replaced by something of another type."""
    yield from (None, 1e300, "odd", [[]], {"odd": {}})
    if isinstance(value, dict):
        yield from ({**value, key: odd} for key in value for odd in with_one_odd_value(value[key]))
    elif isinstance(value, list) and value:
        yield from ([odd, *value[1:]] for odd in with_one_odd_value(value[0]))


@pytest.mark.parametrize("name", [name for name in SOURCES if name not in (*STORES, *NOT_LINES)])
def test_a_value_of_the_wrong_type_in_one_record_loses_no_other(name, home):
    path = SAMPLES[name](home, LONGER[:4])
    *lines, last = path.read_text(encoding="utf-8").splitlines(keepends=True)
    for record in with_one_odd_value(json.loads(last)):
        path.write_text(f"{''.join(lines)}{json.dumps(record)}\n", encoding="utf-8")
        assert dialogue(read_all(path)[0][1])[:3] == said_by_turns(LONGER[:3])


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_value_of_the_wrong_type_in_one_message_of_a_document_loses_no_other(name, home):
    path = SAMPLES[name](home, LONGER[:4])
    saved = json.loads(path.read_text(encoding="utf-8"))
    messages = saved if isinstance(saved, list) else saved["messages"]
    for odd in list(with_one_odd_value(messages[-1])):
        messages[-1] = odd
        path.write_text(json.dumps(saved), encoding="utf-8")
        assert dialogue(read(path)[1])[:3] == said_by_turns(LONGER[:3])
