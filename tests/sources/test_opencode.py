import json

import apsw
import pytest

from memkit.sources.registry import find_logs
from tests.sources.reading import dialogue, read, read_log


class Store:
    def __init__(self, path):
        self.path, self.clock = path, 1_772_618_400_000
        path.parent.mkdir(parents=True)
        self.database = apsw.Connection(str(path))
        self.database.pragma("journal_mode", "wal")
        self.database.execute("""
            CREATE TABLE session (id, parent_id, directory, title, permission, time_created, time_updated);
            CREATE TABLE message (id, session_id, time_created, time_updated, data);
            CREATE TABLE part (id INTEGER PRIMARY KEY, message_id, data)""")

    def session(self, key, parent=None, title="New session - 2026-03-04", permission=None):
        row = (key, parent, title, permission, self.clock, self.clock)
        self.database.execute("INSERT INTO session VALUES (?, ?, '/shop', ?, ?, ?, ?)", row)

    def say(self, session, role, *parts, **more):
        self.clock += 1000
        row = (self.clock, session, self.clock, self.clock, json.dumps({"role": role, **more}))
        self.database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row)
        for part in parts:
            self.database.execute("INSERT INTO part VALUES (NULL, ?, ?)", (self.clock, json.dumps(part)))


@pytest.fixture
def store(home):
    store = Store(home / ".local/share/opencode/opencode.db")
    yield store
    store.database.close()


def text(words, **more):
    return {"type": "text", "text": words, **more}


def bash(status, **state):
    return {
        "type": "tool",
        "tool": "bash",
        "state": {"status": status, "input": {"command": "make"}, **state},
    }


def test_a_live_database_gives_what_is_finished_and_nothing_injected(store):
    store.session("o1", permission='[{"permission": "plan_enter"}]')
    store.say("o1", "user", text('"Fix the pool"'), text("a note", synthetic=True), summary={"diffs": []})
    store.say("o1", "assistant", text("Building"), bash("completed", output="no rule", metadata={"exit": 2}))
    store.say("o1", "assistant", text("So far"), summary=True)
    store.say("o1", "assistant", text("Half a sen", time={"start": 1}), bash("running"))
    session, turns = read(store.path)
    assert dialogue(turns)[:3] == [("user", "Fix the pool"), ("agent", "Building"), ("tool", "make")]
    assert dialogue(turns)[3:] == [("recap", "So far")]
    assert (turns[2].error, session.id, session.cwd, session.title) == ("no rule", "o1", "/shop", "")


def test_a_sub_agent_is_a_session_whose_stamp_moves_alone(store):
    store.session("o1")
    store.session("o2", parent="o1", title="Check")
    store.say("o1", "user", text("Go"))
    store.say("o2", "user", text("Check it"))
    before = find_logs([]).logs
    store.say("o2", "assistant", text("It holds"))
    parent, child = find_logs([]).logs
    assert (parent.stamp == before[0].stamp, child.stamp == before[1].stamp) == (True, False)
    session, turns = read_log(child)
    assert (session.parent, session.title) == ("o1", "Check")
    assert dialogue(turns) == [("brief", "Check it"), ("subagent", "It holds")]


def test_a_damaged_database_is_a_problem_not_a_crash(tmp_path):
    (tmp_path / "opencode.db").write_bytes(b"SQLite format 3\0" + b"\xff" * 5000)
    listing = find_logs([tmp_path / "opencode.db"])
    assert listing.logs == []
    assert "cannot be read" in listing.problems[0]
