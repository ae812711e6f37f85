import json

from memkit.sources.registry import find_logs
from tests.sources.reading import dialogue, read
from tests.sources.samples import SESSION, hermes, millis, parts, write, write_store

LATER = millis(30) / 1000


def row(role, content, answers=None, calls=None, after=0):
    return role, content, answers, calls, LATER + after


def call(name, **arguments):
    return [{"id": "call_0", "function": {"name": name, "arguments": json.dumps(arguments)}}]


def test_calls_that_share_an_id_each_keep_their_outcome(home):
    rows = [
        row("assistant", None, calls=call("terminal", command="make")),
        row("tool", {"output": "no rule", "exit_code": 2, "error": None}, "call_0"),
        row("assistant", None, calls=call("patch", path="/work/shop/db.py"), after=1),
        row("tool", {"success": True, "diff": "bulk"}, "call_0", after=1),
        row("assistant", None, calls=call("terminal", command="make"), after=2),
        row("tool", {"output": "built", "exit_code": 0}, "call_0", after=2),
    ]
    _, turns = read(hermes(home, [], rows))
    outcomes = [(said.text, said.error, said.changed) for said in turns]
    assert outcomes == [("make", "no rule", ()), ("db.py", None, ("db.py",)), ("make", None, ())]
    assert len({said.key for said in turns}) == 3


def test_compaction_adds_no_turns_but_a_user_may_repeat_themselves(home):
    summary = "[CONTEXT COMPACTION — REFERENCE ONLY] gist\n--- respond to this, not the summary above ---"
    rows = [row("user", "go"), row("user", summary, after=1e-6), row("assistant", "done", after=2e-6)]
    _, turns = read(hermes(home, ["go", "done"], [*rows, row("user", "go", after=60)]))
    assert [said.text for said in turns] == ["go", "done", "go"]


def test_only_what_the_user_typed_is_theirs(home):
    skill = (
        '[IMPORTANT: The user has invoked the "review" skill.]\nsteps\nalongside the skill invocation: db.py'
    )
    picture = "\x00json:" + json.dumps([*parts("see this"), {"type": "image_url"}])
    contents = ["[System: Continue now.]", "[System note: reset.]\n\nhello", skill, picture]
    session, turns = read(hermes(home, [], [row("system", "rules"), *(row("user", c) for c in contents)]))
    assert ([said.text for said in turns], session.skipped) == (["hello", "/review db.py", "see this"], {})


def test_a_subagent_speaks_as_one_and_works_in_its_parents_folder(home):
    schema = "CREATE TABLE sessions (id PRIMARY KEY, source, started_at, cwd, title, parent_session_id)"
    sessions = [("boss", "cli", 1, "/work/api", "", None), (SESSION, "subagent", 2, None, "", "boss")]
    session, turns = read(write_store(hermes(home, ["survey", "done"]), schema, sessions=sessions))
    assert (session.parent, session.cwd) == ("boss", "/work/api")
    assert dialogue(turns) == [("brief", "survey"), ("subagent", "done")]


def test_a_store_with_only_messages_is_read(home):
    schema = "CREATE TABLE messages (session_id, role, content, tool_calls, tool_name, timestamp REAL)"
    path = write_store(home / "old.db", schema, messages=[("s1", "user", "hi", None, None, LATER)])
    session, turns = read(path)
    assert (session.id, session.started.timestamp(), dialogue(turns)) == ("s1", LATER, [("user", "hi")])


def test_profiles_are_found_in_a_moved_home(home, monkeypatch):
    path = write(home / "moved/profiles/coder/state.db", hermes(home, ["hi"]).read_bytes())
    monkeypatch.setenv("HERMES_HOME", str(home / "moved"))
    assert [log.path for log in find_logs([]).logs] == [str(path)]


def test_words_typed_in_mid_turn_are_taken_out_of_the_result(home):
    steering = "\n\n[OUT-OF-BAND USER MESSAGE — from the user]\nuse ninja\n[/OUT-OF-BAND USER MESSAGE]"
    rows = [
        row("assistant", None, calls=call("terminal", command="make")),
        row("tool", f"ok{steering}", "call_0"),
    ]
    assert dialogue(read(hermes(home, [], rows))[1]) == [("tool", "make"), ("user", "use ninja")]
