import pytest

from memkit.sources.registry import find_logs
from tests.sources.reading import dialogue, read
from tests.sources.samples import CWD, goose, parts

FOR_MODEL, FOR_NOBODY = {"userVisible": False}, {"userVisible": False, "agentVisible": False}


def call(name, arguments, result):
    asked = {"status": "success", "value": {"name": name, "arguments": arguments}}
    return [
        ("assistant", [{"type": "toolRequest", "id": "c1", "toolCall": asked}], 1, None),
        ("user", [{"type": "toolResponse", "id": "c1", "toolResult": result}], 1, None),
    ]


def test_what_goose_writes_in_the_users_name_is_left_out(home):
    attached = {"type": "text", "text": "file contents", "annotations": {"audience": ["assistant"]}}
    rows = [
        ("user", parts("A call to the shell listed files."), 1, FOR_MODEL),
        ("user", parts("An old hook's text"), 1, FOR_NOBODY),
        ("user", parts("It is Tuesday."), 1, {"turnContext": True}),
        ("user", parts("You MUST call the `final_output` tool NOW with the final output."), 1, None),
        ("user", [*parts("read this"), attached], 2, None),
    ]
    session, turns = read(goose(home, ["go"], rows))
    assert (dialogue(turns), session.cwd, session.title) == (
        [("user", "go"), ("user", "read this")],
        CWD,
        "Shop",
    )


@pytest.mark.parametrize("marks", [FOR_NOBODY, {"agentVisible": False}])
def test_compaction_keeps_the_last_prompt_once_under_its_key(home, marks):
    before = read(goose(home, ["go"]))[1]
    rows = [
        ("user", parts("go"), 0, marks),
        ("user", parts("The user said go."), 5, FOR_MODEL),
        ("assistant", parts("The previous message is a summary."), 5, FOR_MODEL),
        ("user", parts("go"), 5, None),
        ("assistant", parts("Gone."), 6, None),
        ("user", parts("go"), 7, None),
    ]
    turns = read(goose(home, [], rows))[1]
    assert dialogue(turns) == [
        ("user", "go"),
        ("recap", "The user said go."),
        ("agent", "Gone."),
        ("user", "go"),
    ]
    assert turns[0] == before[0]


def test_calls_in_the_old_form_and_the_new(home):
    rows = call("shell", {"command": "make"}, {"value": {"content": parts("boom"), "isError": True}})
    rows += call(
        "developer__text_editor", {"command": "write", "path": f"{CWD}/a.py"}, {"value": parts("ok")}
    )
    rows += call(
        "developer__text_editor", {"command": "view", "path": "b.py"}, {"status": "error", "error": "gone"}
    )
    turns = read(goose(home, [], rows))[1]
    assert [(said.tool, said.text, said.error, said.changed) for said in turns] == [
        ("shell", "make", "boom", ()),
        ("edit", "a.py", None, ("a.py",)),
        ("read", "b.py", "gone", ()),
    ]
    assert len({said.key for said in turns}) == 3


def test_a_counted_id_gets_its_time_and_a_sub_agent_has_no_user(home):
    session, turns = read(goose(home, ["Find it"], key="20260304_1", kind="sub_agent", name="CLI Session"))
    assert (session.id, session.title, dialogue(turns)) == ("20260304_1_100000", "", [("brief", "Find it")])


def test_a_run_that_was_to_leave_no_session_is_not_listed(home):
    assert find_logs([goose(home, ["secret"], kind="hidden")]).logs == []


def test_the_prompt_after_an_interruption_is_marked(home):
    stop = {"status": "error", "error": "-32603: Interrupted by the user to make a correction"}
    rows = call("shell", {"command": "rm -r build"}, stop)
    rows += [
        ("assistant", parts("How would you like to proceed?"), 2, None),
        ("user", parts("not that"), 3, None),
    ]
    turns = read(goose(home, [], rows))[1]
    assert [(said.text, said.mark) for said in turns] == [("rm -r build", ""), ("not that", "interrupting")]
