import json

from tests.sources.reading import dialogue, read
from tests.sources.samples import CWD, SESSION, as_lines, vscode, write
from tests.sources.samples import vscode_request as request


def added(*requests, **more):
    return {"kind": 2, "k": ["requests"], "v": list(requests), **more}


def tool(name, **fields):
    return {"kind": "toolInvocationSerialized", "toolId": name, "toolCallId": "c1", **fields}


def test_changes_are_replayed_and_one_that_does_not_fit_is_counted(home):
    changes = [
        {"kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": [{"value": "Whole."}]},
        {"kind": 1, "k": ["requests", 7, "result"], "v": {}},
        {"kind": 1, "k": ["customTitle"], "v": "Pools"},
        {"kind": 2, "k": ["pendingRequests"], "v": [{"request": request(9, "not sent")}]},
        {"kind": 3, "k": ["pendingRequests"]},
    ]
    session, turns = read(vscode(home, ["Why?", "Wh"], changes))
    assert dialogue(turns) == [("user", "Why?"), ("agent", "Whole.")]
    assert (session.title, session.cwd, session.skipped.total()) == ("Pools", CWD, 1)


def test_the_older_file_and_a_rewritten_log_give_the_same_turns(home):
    path = vscode(home, ["Why?", "So."])
    before = read(path)[1]
    state = {"version": 3, "responderUsername": "Copilot", "sessionId": SESSION}
    state["requests"] = [request(0, "Why?", [{"value": "So."}])]
    assert read(write(path, as_lines([{"kind": 0, "v": state}])))[1] == before
    assert read(write(path.with_suffix(".json"), json.dumps(state, indent=2)))[1] == before


def test_notices_and_buttons_are_not_the_users_words(home):
    notice = request(1, "[Terminal notification: done]", [{"value": "It ended."}], isSystemInitiated=True)
    button = request(2, '@agent Continue: "Continue to iterate?"', confirmation="Continue")
    assert dialogue(read(vscode(home, ["go"], [added(notice, button)]))[1]) == [
        ("user", "go"),
        ("agent", "It ended."),
    ]


def test_a_reply_waits_until_it_ends_and_a_cancelled_one_marks_the_next_prompt(home):
    changes = [added(request(0, "go", [{"value": "Delet"}], modelState={"value": 0}))]
    assert dialogue(read(vscode(home, [], changes))[1]) == [("user", "go")]
    changes += [{"kind": 1, "k": ["requests", 0, "modelState"], "v": {"value": 2}}, added(request(1, "stop"))]
    turns = read(vscode(home, [], changes))[1]
    assert [(said.text, said.mark) for said in turns] == [("go", ""), ("Delet", ""), ("stop", "interrupting")]


def test_an_edited_prompt_takes_the_old_one_back(home):
    session, turns = read(vscode(home, ["use tabs", "Tabs."], [added(request(5, "use spaces"), i=0)]))
    assert [(said.text, said.key in session.rewound) for said in turns] == [
        ("use tabs", True),
        ("Tabs.", True),
        ("use spaces", False),
    ]


def test_a_response_is_its_text_its_calls_and_its_edits(home):
    file = {"scheme": "file", "path": f"{CWD}/a.py"}
    terminal = {
        "commandLine": {"original": "make", "userEdited": "make test"},
        "terminalCommandState": {"exitCode": 2},
        "terminalCommandOutput": {"text": "boom"},
    }
    response = [
        {"kind": "thinking", "value": "hm"},
        {"value": "See "},
        {"kind": "inlineReference", "inlineReference": file},
        {"value": "."},
        tool("copilot_readFile", invocationMessage={"value": f"Reading [](file://{CWD}/a%20b.py#1-1)"}),
        tool("copilot_replaceString"),
        {"value": "\n```\n"},
        {"kind": "codeblockUri", "uri": file},
        {"kind": "textEditGroup", "uri": file},
        {"value": "\n```\n"},
        tool("run_in_terminal", toolSpecificData=terminal),
        tool("runSubagent", toolSpecificData={"kind": "subagent", "prompt": "Look", "result": "Seen."}),
        {
            "kind": "questionCarousel",
            "questions": [{"id": "q", "title": "Which?"}],
            "data": {"q": {"selectedValue": "B", "freeformValue": "but small"}},
        },
    ]
    turns = read(vscode(home, [], [added(request(0, "go", response))]))[1][1:]
    assert [(said.speaker, said.text, said.error, said.changed) for said in turns] == [
        ("agent", "See `a.py`.", None, ()),
        ("tool", "Reading a b.py", None, ()),
        ("tool", "a.py", None, ("a.py",)),
        ("tool", "make test", "boom", ()),
        ("brief", "Look", None, ()),
        ("subagent", "Seen.", None, ()),
        ("agent", "Which?", None, ()),
        ("user", "B, but small", None, ()),
    ]


def test_an_export_takes_its_folder_from_a_response(home):
    reply = {"value": "So.", "baseUri": {"path": "/c:/Users/dev/shop/"}}
    export = {"responderUsername": "Copilot", "requests": [request(0, "Why?", [reply])]}
    session, _ = read(write(home / "chat.json", json.dumps(export, sort_keys=True)))
    assert (session.id, session.cwd) == ("request_0", "c:/Users/dev/shop")
