from indexer.syntax.turns import INTERRUPTING
from memkit.sources.model import UNKNOWN_RECORD
from memkit.sources.registry import find_logs
from tests.sources.reading import dialogue, read
from tests.sources.samples import CWD, SESSION, millis, opencode, parts, write_store

SCHEMA = """
    CREATE TABLE session_v2 (id PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
    CREATE TABLE session_message (id PRIMARY KEY, session_id, type, seq, time_created, time_updated, data);
"""


def store(home, messages):
    """`messages` gives each one's kind and data, by its minute."""
    rows = [
        (
            f"msg_{n}",
            SESSION,
            kind,
            n,
            millis(n),
            millis(n),
            {"time": {"created": millis(n), "completed": 1}, **data},
        )
        for n, (kind, data) in messages.items()
    ]
    session = (SESSION, None, CWD, "Shop", millis(0), millis(max(messages)))
    path = home / ".local/share/opencode/opencode.db"
    return write_store(path, SCHEMA, session_v2=[session], session_message=rows)


def reply(*content, **fields):
    return "assistant", {"content": content, **fields}


def tool(name, given, **state):
    return {
        "type": "tool",
        "id": name,
        "name": name,
        "state": {"status": "completed", "input": given, **state},
    }


def test_every_kind_of_message(home):
    messages = [
        ("user", {"text": '"build it now"'}),
        ("synthetic", {"text": "from a plugin"}),
        reply(
            {"type": "reasoning", "text": "Hm."},
            tool("shell", {"command": "make"}, content=parts("no rule"), metadata={"exit": 2}),
            tool("edit", {"path": "a.py"}, content=parts("Edited.")),
            tool("read", {"path": "b.py"}, status="error", error={"message": "No such file"}),
        ),
        ("shell", {"command": "ls x", "status": "exited", "exit": 1, "output": {"output": "no x"}}),
        ("telepathy", {}),
        ("idle", {"outcome": "interrupted"}),
        ("user", {"text": "not that"}),
    ]
    session, turns = read(store(home, dict(enumerate(messages))))
    assert [(said.text, said.error, said.changed) for said in turns] == [
        ("build it now", None, ()),
        ("make", "no rule", ()),
        ("a.py", None, ("a.py",)),
        ("b.py", "No such file", ()),
        ("ls x", "no x", ()),
        ("not that", None, ()),
    ]
    assert turns[-1].mark == INTERRUPTING and (session.cwd, session.skipped) == (CWD, {UNKNOWN_RECORD: 1})


def test_a_reply_is_left_until_it_is_whole(home):
    messages = {0: ("user", {"text": "why"}), 1: reply(*parts("Beca"), time={"created": millis(1)})}
    assert dialogue(read(store(home, messages))[1]) == [("user", "why")]


def test_an_upgrade_keeps_each_turns_key_and_either_version_may_go_on(home):
    path = opencode(home, ["why", "Because."])
    _, before = read(path)
    copied = {0: ("user", {"text": "why"}), 1: reply(*parts("Because."))}
    assert read(store(home / "without the old tables", copied))[1] == before
    store(home, {**copied, 5: ("user", {"text": "in version 2"})})
    [stamped] = find_logs([path]).logs
    opencode(home, ["why", "Because.", "in version 1"])
    _, turns = read(path)
    assert turns[:2] == before and [said.text for said in turns[2:]] == ["in version 1", "in version 2"]
    assert find_logs([path]).logs[0].stamp != stamped.stamp
