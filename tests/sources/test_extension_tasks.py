import hashlib
import json
import shutil

import pytest

from memkit.sources.registry import find_logs
from tests.sources.reading import dialogue, read
from tests.sources.samples import CWD, SESSION, extension_task, kilo, millis, parts, write, write_store
from tests.sources.test_contract import imported

CLINE, ROO, KILO = "saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline", "kilocode.kilo-code"
MIGRATED = f"ses_migrated_{hashlib.sha1(SESSION.encode()).hexdigest()[:26]}"
TASK = ("say", "task", "Fix it")


def request(text=""):
    return ("say", "api_req_started", {"request": text})


@pytest.mark.parametrize(("extension", "agent"), [(CLINE, "cline"), (ROO, "roo"), (KILO, "kilo")])
def test_a_task_is_found_under_its_own_agent(home, extension, agent):
    path = extension_task(home, extension, [("say", "text", "Fix it")])
    assert [(log.source, log.path) for log in find_logs([], agent).logs] == [(agent, str(path))]
    session, turns = read(path)
    assert (session.agent, dialogue(turns)) == (agent, [("user", "Fix it")])
    assert session.id == (MIGRATED if agent == "kilo" else SESSION)


def test_kilos_store_under_another_name_is_known_by_its_own_table(home):
    path = write_store(kilo(home, ["hello"]).rename(home / "copy.db"), "CREATE TABLE kilo_board (id)")
    assert read(path)[0].agent == "kilo"


def test_the_dialogue_has_nothing_that_went_only_to_the_model(home):
    details = (
        f"<environment_details>\n# Current Working Directory ({CWD}) Files\na.py\n</environment_details>"
    )
    shown = [
        TASK,
        request(f"<task>\nFix it\n</task>\n{details}"),
        ("say", "reasoning", "hm"),
        ("say", "hook_output_stream", "lint"),
        ("ask", "followup", {"question": "Which?", "options": ["A", "B"], "selected": "B"}),
        request("[ask_followup_question] Result:\n<answer>\nB\n</answer>"),
        ("say", "completion_result", "Fixed.HAS_CHANGES"),
        ("ask", "completion_result", ""),
        ("ask", "resume_completed_task", ""),
        ("say", "user_feedback", "now test it"),
        ("say", "user_feedback_diff", {"diff": "+x"}),
        ("say", "condense_context", "", ("contextCondense", {"summary": "B was fixed."})),
        request("[TASK RESUMPTION] This task was interrupted\n<user_message>\nnow test it\n</user_message>"),
        ("say", "text", "I will te", ("partial", True)),
    ]
    session, turns = read(extension_task(home, CLINE, shown))
    assert session.cwd == CWD
    assert dialogue(turns) == [
        ("user", "Fix it"),
        ("agent", "Which?"),
        ("user", "B"),
        ("agent", "Fixed."),
        ("user", "now test it"),
        ("recap", "B was fixed."),
    ]


def test_clines_calls_take_their_outcome_from_the_next_request(home):
    shown = [
        TASK,
        ("ask", "command", "pytestREQ_APP"),
        request(
            "[execute_command for 'pytest\n\nls'] Result:\nCommand failed with exit code 1.\nOutput:\nboom"
        ),
        ("say", "tool", {"tool": "readFile", "path": "log.txt"}),
        request("[read_file for 'log.txt'] Result:\nlog: The tool execution failed"),
        ("say", "tool", {"tool": "editedExistingFile", "path": "a.py"}),
        request("[replace_in_file for 'a.py'] Result:\nThe content was successfully saved"),
        ("ask", "tool", {"tool": "newFileCreated", "path": "b.py"}),
        ("say", "user_feedback", "no new files"),
        request("[write_to_file for 'b.py'] Result:\nThe user denied this operation."),
        ("ask", "command", "still waiting"),
    ]
    turns = read(extension_task(home, CLINE, shown))[1][1:]
    assert [(said.text, bool(said.error), said.changed, said.mark) for said in turns] == [
        ("pytest", True, (), ""),
        ("log.txt", False, (), ""),
        ("a.py", False, ("a.py",), ""),
        ("b.py", True, (), ""),
        ("no new files", False, (), "interrupting"),
    ]


def test_roos_calls_take_their_outcome_from_the_models_history(home):
    edit = {"tool": "appliedDiff", "batchDiffs": [{"path": "a.py"}, {"path": "b.py"}]}
    shown = [("say", "text", "Fix it"), ("ask", "command", "make"), ("ask", "tool", edit), request()]
    path = extension_task(home, ROO, shown)
    broke = "Command executed in terminal within working directory '/w'. Command execution was not successful"
    results = [{"type": "tool_result", "content": text} for text in (broke, "Applied")]
    first = parts(f"<environment_details>\n# Current Workspace Directory ({CWD}) Files\n")
    history = [{"role": "user", "content": c, "ts": millis(n)} for n, c in ((0, first), (3, results))]
    write(path.with_name("api_conversation_history.json"), json.dumps(history))
    session, turns = read(path)
    assert [(said.error, said.changed) for said in turns[1:]] == [(broke, ()), (None, ("a.py", "b.py"))]
    assert session.cwd == CWD


@pytest.mark.parametrize("in_editors_store", [False, True])
def test_a_subtasks_brief_is_not_the_users_but_feedback_on_it_is(home, in_editors_store):
    shown = [("say", "text", "Write tests"), ("say", "text", "Written."), ("say", "user_feedback", "more")]
    path = extension_task(home, ROO, shown)
    about = {"id": SESSION, "parentTaskId": "p1", "workspace": CWD}
    if in_editors_store:
        rows = [("RooVeterinaryInc.roo-cline", {"taskHistory": [about]})]
        write_store(path.parents[3] / "state.vscdb", "CREATE TABLE ItemTable (key, value)", ItemTable=rows)
    else:
        write(path.with_name("history_item.json"), json.dumps(about))
    session, turns = read(path)
    assert dialogue(turns) == [("brief", "Write tests"), ("subagent", "Written."), ("user", "more")]
    assert (session.parent, session.cwd) == ("p1", CWD)


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_task_that_kilo_7_copied_and_continued_is_one_page_with_each_turn_once(home, is_kept):
    task = extension_task(home, KILO, [("say", "text", "Fix it"), ("say", "text", "Fixed.")])
    imported(home, task)
    if not is_kept:
        shutil.rmtree(task.parent)
    texts = [
        "<task>\nFix it\n</task>",
        "Fixed.",
        "[ERROR] You did not use a tool in your reply!",
        "",
        "Test it",
    ]
    migration = f"""
        UPDATE session SET id = '{MIGRATED}'; UPDATE message SET session_id = '{MIGRATED}';
        UPDATE message SET id = replace(id, '_', '_migrated_') WHERE id != 'msg_4';
        UPDATE part SET message_id = replace(message_id, '_', '_migrated_') WHERE message_id != 'msg_4';
    """
    _, turns = imported(home, write_store(kilo(home, texts), migration))
    assert dialogue(turns) == [("user", "Fix it"), ("agent", "Fixed."), ("user", "Test it")]
