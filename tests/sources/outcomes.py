"""One session in each source's format: a dialog is answered, `make` fails, and an edit is refused."""

import json

from tests.sources import samples
from tests.sources import test_claude_code as claude
from tests.sources.reading import write
from tests.sources.samples import SESSION, iso, millis, parts

PROMPT, QUESTION, ANSWER, MEANING = ["Add refunds"], "Where does the button go?", "Both", "List and detail"
ERROR, FILE = "no rule for heron", "ui.py"
OPTIONS = [{"id": "b", "label": ANSWER, "description": MEANING}, {"label": "None", "description": "Later"}]
ASKED = {"questions": [{"id": "q", "question": QUESTION, "header": "Place", "options": OPTIONS}]}
FORM = {"properties": {"place": {"oneOf": [{"const": "b", "title": ANSWER}]}}}
MAKE, EDIT = {"command": "make"}, {"file_path": FILE}
QUOTED = f'User has answered your questions: "{QUESTION}"="{ANSWER}". You can now continue.'


def append(path, records):
    path.write_text(path.read_text() + samples.as_lines(records))
    return path


def claude_code(home):
    records = [
        claude.user(PROMPT[0]),
        *(claude.call("a", "AskUserQuestion", **ASKED), claude.result("a", QUOTED)),
        *(claude.call("b", "Bash", **MAKE), claude.result("b", ERROR, error=True)),
        claude.call("c", "Edit", **EDIT),
        claude.result("c", "The user doesn't want to proceed", error=True),
    ]
    return write(home / "s1.jsonl", records)


def codex(home):
    script = "text(await tools.exec_command({cmd: 'make'}))"
    printed = ["Script completed\nOutput:\n", json.dumps({"exit_code": 2, "output": ERROR})]
    calls = [
        ("function_call", "request_user_input", ASKED, json.dumps({"answers": {"q": {"answers": [ANSWER]}}})),
        ("custom_tool_call", "exec", script, [{"type": "input_text", "text": text} for text in printed]),
        ("custom_tool_call", "apply_patch", f"*** Add File: {FILE}", "patch rejected by user"),
    ]
    items = []
    for kind, name, given, output in calls:
        field = "input" if isinstance(given, str) else "arguments"
        items.append({"type": kind, "call_id": name, "name": name, field: given})
        items.append({"type": f"{kind}_output", "call_id": name, "output": output})
    records = ({"timestamp": iso(1), "type": "response_item", "payload": item} for item in items)
    return append(samples.codex(home, PROMPT), records)


def gemini(home):
    calls = [
        {"name": name, "args": given, "status": status, "result": [{"functionResponse": {"response": said}}]}
        for name, given, status, said in [
            ("ask_user", ASKED, "success", {"output": json.dumps({"answers": {"0": ANSWER}})}),
            ("run_shell_command", MAKE, "success", {"output": f"{ERROR}\nExit Code: 2"}),
            ("write_file", EDIT, "cancelled", {}),
        ]
    ]
    return append(samples.gemini(home, PROMPT), [{"id": "m", "type": "gemini", "toolCalls": calls}])


def opencode(home, store="opencode/opencode.db"):
    states = [
        ("question", {"status": "completed", "input": ASKED, "metadata": {"answers": [[ANSWER]]}}),
        ("bash", {"status": "completed", "input": MAKE, "output": ERROR, "metadata": {"exit": 2}}),
        ("edit", {"status": "error", "input": EDIT, "error": "The user rejected permission"}),
    ]
    rows = [
        (f"prt_2{n}", "msg_1", SESSION, 0, 0, {"type": "tool", "tool": name, "callID": name, "state": state})
        for n, (name, state) in enumerate(states)
    ]
    return samples.write_store(samples.opencode(home, [*PROMPT, "On it"], store), "", part=rows)


def pi(home):
    messages = []
    for name, given, output in [("question", ASKED, f"User selected: {ANSWER}"), ("bash", MAKE, ERROR)]:
        call = {"type": "toolCall", "id": "0", "name": name, "arguments": given}
        result = {"role": "toolResult", "toolCallId": "0", "content": output, "isError": output == ERROR}
        messages += [{"role": "assistant", "content": [call]}, result]
    call = {"type": "toolCall", "id": "0", "name": "edit", "arguments": EDIT}
    messages.append({"role": "assistant", "content": [call], "stopReason": "aborted"})
    records = ({"type": "message", "timestamp": iso(n), "message": m} for n, m in enumerate(messages))
    return append(samples.pi(home, PROMPT), records)


def copilot(home):
    events = []
    for name, given, kind, outcome in [
        (
            "ask_user",
            {"message": QUESTION, "requestedSchema": FORM},
            "human_response.recorded",
            {"response": {"content": {"place": "b"}}},
        ),
        ("bash", MAKE, "tool.execution_complete", {"success": False, "error": {"message": ERROR}}),
        ("edit", EDIT, "permission.completed", {"result": {"kind": "denied-interactively-by-user"}}),
    ]:
        events.append(("tool.execution_start", {"toolCallId": "0", "toolName": name, "arguments": given}))
        events.append((kind, {"toolCallId": "0", **outcome}))
    return samples.copilot(home, PROMPT, events)


def qwen(home):
    records = []
    for name, given, output, status in [
        ("ask_user_question", ASKED, f"User has provided the following answers:\n\n**Place**: {ANSWER}", ""),
        ("run_shell_command", MAKE, f"{ERROR}\nExit Code: 2", "success"),
        ("edit", EDIT, "", "cancelled"),
    ]:
        result = {"functionResponse": {"id": "0", "name": name, "response": {"output": output}}}
        records.append(
            {"type": "assistant", "parts": [{"functionCall": {"id": "0", "name": name, "args": given}}]}
        )
        records.append({"type": "tool_result", "parts": [result], "toolCallResult": {"status": status}})
    return samples.qwen(home, PROMPT, records)


def cursor(home):
    calls = [
        ("ask_question", ASKED, {"result": {"answers": [{"questionId": "q", "selectedOptionIds": ["b"]}]}}),
        ("run_terminal_cmd", MAKE, {"result": {"exitCodeV2": 2, "output": ERROR}}),
        ("edit_file_v2", EDIT, {"userDecision": "rejected"}),
    ]
    bubbles = {
        f"bubbleId:{SESSION}:{name}": {
            "type": 2,
            "toolFormerData": {"name": name, "params": given, **outcome},
        }
        for name, given, outcome in calls
    }
    return samples.cursor_store(home, bubbles)


def antigravity(home):
    steps = []
    for name, given, status, content in [
        ("ask_question", ASKED, "DONE", f"A1: {ANSWER}"),
        ("run_command", MAKE, "DONE", f"The command exited with code 2\n{ERROR}"),
        ("write_to_file", EDIT, "ERROR", "User denied permission"),
    ]:
        steps.append(
            {"source": "MODEL", "type": "PLANNER_RESPONSE", "tool_calls": [{"name": name, "args": given}]}
        )
        steps.append({"source": "MODEL", "type": name.upper(), "status": status, "content": content})
    return samples.antigravity(home, PROMPT, steps)


def deepseek(home):
    events = []
    for name, given, output in [
        ("ask_user_question", ASKED, json.dumps({"answers": [{"id": "q", "selected": [ANSWER]}]})),
        ("bash", MAKE, f"{ERROR}\n[exit code: 2]"),
        ("edit", EDIT, "rejected"),
    ]:
        result = {"toolCallId": "0", "content": parts(output), "isError": name == "edit"}
        events.append({"type": "tool/call", "data": {"callId": "0", "name": name, "arguments": given}})
        events.append({"type": "tool/result", "data": {"message": result}})
    return samples.deepseek(home, PROMPT, events)


def grok(home):
    updates = [
        samples.grok_update(
            1, "tool_call", toolCallId=name, title=name, rawInput=given, status=status, rawOutput=output
        )
        for name, given, status, output in [
            ("ask_user_question", ASKED, "completed", QUOTED),
            ("run_terminal_cmd", MAKE, "completed", {"exit_code": 2, "output_for_prompt": ERROR}),
            ("search_replace", EDIT, "failed", "User rejected the execution"),
        ]
    ]
    return samples.grok(home, PROMPT, updates)


def hermes(home):
    rows = []
    for name, given, result in [
        ("clarify", {"question": QUESTION}, {"question": QUESTION, "user_response": ANSWER}),
        ("terminal", MAKE, {"exit_code": 2, "output": ERROR}),
        ("write_file", EDIT, {"error": "denied"}),
    ]:
        call = {"id": "0", "function": {"name": name, "arguments": json.dumps(given)}}
        rows += [("assistant", None, None, [call], millis(1) / 1000), ("tool", result, "0", None, None)]
    return samples.hermes(home, PROMPT, rows)


def vscode(home):
    call = {"kind": "toolInvocationSerialized"}
    terminal = {**MAKE, "terminalCommandState": {"exitCode": 2}, "terminalCommandOutput": {"text": ERROR}}
    question = {"id": "q", "title": QUESTION, "options": OPTIONS}
    response = [
        {"kind": "questionCarousel", "questions": [question], "data": {"q": {"selectedValue": "b"}}},
        {**call, "toolId": "vscode_get_terminal_confirmation", "toolSpecificData": MAKE},
        {**call, "toolId": "run_in_terminal", "toolSpecificData": terminal},
        {**call, "toolId": "copilot_createFile", "invocationMessage": FILE, "isConfirmed": False},
    ]
    return samples.vscode(home, PROMPT, [{"kind": 2, "k": ["requests", 0, "response"], "v": response}])


def cline(home):
    messages = []
    for name, given, output in [
        ("ask_question", {"question": QUESTION}, ANSWER),
        ("run_commands", {"commands": ["make"]}, [{"success": False, "error": ERROR}]),
        ("editor", EDIT, '{"error": "denied", "success": false}'),
    ]:
        result = {"type": "tool_result", "tool_use_id": name, "name": name, "content": output}
        messages.append(
            {"role": "assistant", "content": [{"type": "tool_use", "id": name, "name": name, "input": given}]}
        )
        messages.append({"role": "user", "content": [result]})
    return samples.cline(home, PROMPT, messages)


def roo(home):
    def request(result):
        return "say", "api_req_started", {"request": f"[tool] Result:\n{result}"}

    shown = [
        ("say", "text", PROMPT[0]),
        *(("ask", "followup", {"question": QUESTION}), ("say", "user_feedback", ANSWER)),
        *(("ask", "command", "make"), request(f"Command executed in '/w'. Exit code: 2\n{ERROR}")),
        ("ask", "tool", {"tool": "appliedDiff", "path": FILE}),
        request("The user denied this patch operation."),
    ]
    return samples.extension_task(home, "zoocodeorganization.zoo-code", shown)


def goose(home):
    form = {"actionType": "elicitation", "message": QUESTION, "requested_schema": FORM}
    filled = {"actionType": "elicitationResponse", "user_data": {"place": "b"}}
    said = [
        ("assistant", {"type": "actionRequired", "data": form}),
        ("user", {"type": "actionRequired", "data": filled}),
    ]
    for name, given, output in [
        ("shell", MAKE, ERROR),
        ("edit", EDIT, "The user has declined to run this tool"),
    ]:
        result = {"value": {"content": parts(output), "isError": output == ERROR}}
        call = {"value": {"name": name, "arguments": given}}
        said.append(("assistant", {"type": "toolRequest", "id": name, "toolCall": call}))
        said.append(("user", {"type": "toolResponse", "id": name, "toolResult": result}))
    return samples.goose(home, PROMPT, [(role, [block], 1, None) for role, block in said])


def aider(home):
    more = (
        "\nOn it\n\n> The LLM did not conform to the edit format.  \n> https://example.org  \n"
        f"> {ERROR}: no match lines in make  \n> Applied edit to {FILE}  \n> Commit 0a1b2c3 Add it  \n"
        "\n#### /undo  \n> Removed: 0a1b2c3 Add it  \n"
    )
    return samples.aider(home, PROMPT, more)


def specstory(home):
    calls = {
        "AskUserQuestion": f"</summary>\n{QUESTION}\n\n- **{ANSWER}** - {MEANING}\n\n**Answer:** {ANSWER}",
        "Bash": f"</summary>\n`make`\n\n**Error:**\n\n```\n{ERROR}\n```",
        "Edit": f" `{FILE}`</summary>\n**Error:**\n\n```\nThe user doesn't want to proceed\n```",
    }
    reply = "\n\n".join(
        f'<tool-use data-tool-name="{name}"><details>\n<summary>Tool use: **{name}**{rest}\n'
        "</details></tool-use>"
        for name, rest in calls.items()
    )
    return samples.specstory(home, [*PROMPT, reply])


def plain(home):
    call = {"agent": "aider", "session": SESSION, "role": "tool"}
    lines = [{**call, "text": "make", "error": ERROR}, {**call, "text": FILE, "error": "", "changed": [FILE]}]
    return append(samples.plain(home, PROMPT), lines)


OUTCOMES = {
    "kilo": lambda home: opencode(home, "kilo/kilo.db"),
    **{
        build.__name__.replace("_", "-"): build
        for build in (
            *(aider, antigravity, claude_code, cline, codex, copilot, cursor, deepseek, gemini, goose),
            *(grok, hermes, opencode, pi, plain, qwen, roo, specstory, vscode),
        )
    },
}
