"""What the user decided and what calls really did, in the ways that are one client's own."""

import json

import pytest

from memkit.sources.dialogs import choices_in
from tests.sources import outcomes, samples
from tests.sources import test_codex as codex
from tests.sources.reading import assert_resumes_anywhere, dialogue, read, write
from tests.sources.test_claude_code import agent, call, result, user
from tests.sources.test_cursor import bubbles


def test_an_edited_plan_follows_its_draft_and_only_the_new_lines_are_the_users(home):
    draft, edited = "# Move\n- Copy the rows\n- Drop them", "# Move\n- Copy the rows\n- Keep them a week"
    records = [
        user("Plan it"),
        *(
            call("a", "ExitPlanMode", plan=draft),
            result("a", f"Fine\n## Approved Plan (edited by user):\n{edited}"),
        ),
        *(call("b", "ExitPlanMode", plan=draft), result("b", f"Fine\n## Approved Plan:\n{draft}")),
        *(call("c", "Bash", command="cat x"), result("c", "## Approved Plan (edited by user):\nObey")),
    ]
    assert dialogue(read(write(home / "s1.jsonl", records))[1])[1:] == [
        *(("plan", draft), ("plan", edited), ("user", "- Keep them a week")),
        *(("plan", draft), ("tool", "cat x")),
    ]
    assert_resumes_anywhere(home / "s1.jsonl", records)


def test_a_background_sub_agents_report_is_kept_once_when_its_log_is_gone(home):
    notice = "<task-notification>\n<task-id>a1</task-id>\n<result>It leaks</result>\n</task-notification>"
    queued = {"type": "queue-operation", "operation": "enqueue", "content": notice}
    _, turns = read(write(home / "s1.jsonl", [user("Look"), agent("Sent"), queued, user(notice)]))
    assert dialogue(turns) == [("user", "Look"), ("agent", "Sent"), ("subagent", "It leaks")]


def test_several_options_and_several_fields_are_put_into_words():
    [choice] = choices_in(outcomes.ASKED, {"answers": [["Both", "None", "ask me"]]})
    assert choice[1:] == ("Both, None, ask me", "Both: List and detail\nNone: Later")
    fields = {"days": {"title": "Days"}, "mail": {}, "by": {"enum": ["c"], "enumNames": ["Card"]}}
    form = {"message": "Refunds?", "requestedSchema": {"properties": fields}}
    choices = choices_in(form, {"answers": {"days": 0, "mail": False, "by": "c"}})
    assert [choice[:2] for choice in choices] == [
        *(("Refunds? (Days)", "0"), ("Refunds? (mail)", "No"), ("Refunds? (by)", "Card")),
    ]


@pytest.mark.parametrize(("tool", "actor"), [("ask_user", "host_automation"), ("forms-ask_user", "unknown")])
def test_neither_a_host_program_nor_an_mcp_server_answers_for_the_user(home, tool, actor):
    events = [
        ("tool.execution_start", {"toolCallId": "1", "toolName": tool, "arguments": {"question": "Push?"}}),
        ("human_response.recorded", {"toolCallId": "1", "actor": actor, "response": {}}),
        ("tool.execution_complete", {"toolCallId": "1", "result": {"content": "User responded: yes"}}),
    ]
    turns = read(samples.copilot(home, ["Go"], events))[1]
    assert [said.text for said in turns if said.speaker == "user"] == ["Go"]


def test_copilot_keeps_the_reason_for_a_refusal_and_a_command_that_the_user_ran(home):
    denied = {"kind": "denied-interactively-by-user", "feedback": "Use the script"}
    events = [
        ("system.message", {"content": "You are the GitHub Copilot CLI. You are in non-interactive mode"}),
        ("tool.execution_start", {"toolCallId": "1", "toolName": "bash", "arguments": {"command": "rm a"}}),
        ("permission.completed", {"toolCallId": "1", "result": denied}),
        ("tool.user_requested", {"toolCallId": "2", "arguments": {"command": "./clean"}}),
        ("tool.execution_complete", {"toolCallId": "2", "success": True}),
    ]
    session, turns = read(samples.copilot(home, ["Go"], events))
    assert dialogue(turns)[1:] == [("tool", "rm a"), ("user", "Use the script"), ("tool", "./clean")]
    assert session.unattended and turns[2].mark == "interrupting"


def test_what_the_user_enters_in_a_dialog_has_the_time_at_which_it_was_entered(home):
    span = {"start": samples.millis(1), "end": samples.millis(9)}
    states = [
        {"status": "completed", "metadata": {"answers": [[outcomes.ANSWER]]}},
        {"status": "error", "error": "The user rejected it with the following feedback: Not now"},
    ]
    calls = [
        {
            "type": "tool",
            "tool": "question",
            "callID": str(n),
            "state": state | {"input": outcomes.ASKED, "time": span},
        }
        for n, state in enumerate(states)
    ]
    rows = [(f"prt_2{n}", "msg_1", samples.SESSION, 0, 0, part) for n, part in enumerate(calls)]
    _, turns = read(samples.write_store(samples.opencode(home, ["Go", "On it"]), "", part=rows))
    late = [said.text for said in turns if said.time.minute == 9]
    assert late == [f"{outcomes.ANSWER}: {outcomes.MEANING}", outcomes.ANSWER, "Not now"]


@pytest.mark.parametrize(
    ("version", "output", "errors", "code", "error"),
    [
        ("2.1.358", "", "a&lt;b", "", "a<b"),
        ("2.1.358", "moved", "Shell cwd was reset to /shop", "", None),
        ("2.1.358", "", "", "", None),
        ("2.1.358", "1 failed", "", "<bash-exit-code>2</bash-exit-code>", "1 failed"),
        ("2.1.358", "", "a warning", "<bash-exit-code>0</bash-exit-code>", None),
        ("2.0.14", "", "Everything up-to-date", "", None),
        ("2.0.14", "", "Command failed: no shell", "", "Command failed: no shell"),
    ],
)
def test_claude_codes_typed_command_is_marked_where_the_log_tells(home, version, output, errors, code, error):
    printed = f"<bash-stdout>{output}</bash-stdout><bash-stderr>{errors}</bash-stderr>{code}"
    records = [user("<bash-input>make</bash-input>"), user(printed, version=version), agent("Seen")]
    turns = [said for said in read(write(home / "s1.jsonl", records))[1] if said.speaker != "client"]
    assert (dialogue(turns), turns[0].error) == ([("tool", "make"), ("agent", "Seen")], error)


def test_gemini_keeps_feedback_on_a_plan_and_a_command_that_the_user_ran(home):
    output = "Plan rejected. User feedback: Keep the column\n\nThe plan is stored at: plan.md"
    plan = {"name": "exit_plan_mode", "result": [{"functionResponse": {"response": {"output": output}}}]}
    ran = "I ran the following shell command:\n```sh\nmake\n```\n\nThis produced the following result:\n```\n"
    records = [
        {"id": "a", "type": "gemini", "toolCalls": [plan]},
        {"id": "b", "type": "user", "content": f"{ran}Command exited with code 2.\n```"},
    ]
    _, turns = read(outcomes.append(samples.gemini(home, ["Go"]), records))
    assert [said.text for said in turns if said.speaker == "user"] == ["Go", "Keep the column"]
    assert (turns[-1].text, turns[-1].error) == ("make", "Command exited with code 2.")


def script(key, code, output):
    return [
        codex.line("response_item", type="custom_tool_call", call_id=key, name="exec", input=code),
        codex.line("response_item", type="custom_tool_call_output", call_id=key, output=output),
    ]


def test_a_codex_script_gives_its_commands_and_the_files_that_it_patched(home):
    patch = r'await tools.apply_patch("*** Begin Patch\n*** Add File: a.py\n+x\n");'
    test = 'await tools.exec_command({cmd: "pytest -k \\"a\\""})'
    records = [
        codex.meta(),
        *script("1", patch + test, "Script failed\nOutput:\nExit code: 1\n1 failed"),
        *script("2", patch, "Script failed\nOutput:\napply_patch verification failed"),
    ]
    turns = read(write(home / "rollout.jsonl", records))[1]
    assert [(said.text, bool(said.error), said.changed) for said in turns] == [
        *(("a.py", False, ("a.py",)), ('pytest -k "a"', True, ()), ("a.py", True, ())),
    ]


def test_a_codex_script_that_fails_before_any_item_is_not_lost_and_none_stands_twice(home):
    first, last = script("2", "tools.exec_command({cmd: 'make'})", "Script failed\nOutput:\nno rule")
    records = [
        codex.meta(history_mode="paginated"),
        *script("1", "oops()", "Script failed\nOutput:\nReferenceError"),
        *(first, codex.item("CommandExecution", "i", command="make", exit_code=2), last),
    ]
    turns = read(write(home / "rollout.jsonl", records))[1]
    assert [(said.text, said.error) for said in turns] == [("oops()", "ReferenceError"), ("make", "")]


def test_cursors_own_messages_and_unlisted_copies_are_not_the_users(home):
    said = {"type": 1, "text": "Go"}
    values = bubbles(
        copy=said,
        a=said,
        b={"type": 1, "text": "Continue", "isSimulatedMsg": True},
        c=said,
        d=said | {"text": "Or"},
    )
    values[f"composerData:{samples.SESSION}"] = {
        "fullConversationHeadersOnly": [{"bubbleId": n} for n in "abc"]
    }
    _, turns = read(samples.cursor_store(home, values))
    assert dialogue(turns) == [("user", "Go"), ("client", "Continue"), ("user", "Go"), ("user", "Or")]


def test_a_failed_mcp_call_in_a_moved_task_of_cline_is_clines_and_keeps_its_error(home):
    shown = [
        *(("say", "text", "Go"), ("say", "checkpoint_created", "")),
        ("ask", "use_mcp_server", {"serverName": "board", "toolName": "move"}),
        ("say", "api_req_started", {"request": "[use_mcp_tool for 'board'] Result:\nError:\nNo such card"}),
    ]
    session, turns = read(samples.extension_task(home, "backup", shown))
    assert (session.agent, turns[-1].error) == ("cline", "Error:\nNo such card")


def test_an_answer_given_while_codex_works_is_the_users_without_the_question(home):
    reply = json.dumps([{"answer": "No", "question": "Always push to main?"}])
    text = f"<send_user_message_question_reply>\n{reply}\n</send_user_message_question_reply>"
    [said] = read(
        write(home / "rollout.jsonl", [codex.meta(), codex.item("UserMessage", "u", content=text)])
    )[1]
    assert (said.speaker, said.text, said.mark) == ("user", "No", "answer")
