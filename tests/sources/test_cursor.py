import json

from memkit.sources.registry import find_logs
from tests.sources import samples
from tests.sources.reading import dialogue, read
from tests.sources.samples import SESSION, as_lines, cursor_store, iso, parts, write


def bubbles(**values):
    return {f"bubbleId:{SESSION}:{name}": value for name, value in values.items()}


def test_a_chat_without_a_header_is_read_past_null_and_broken_rows(home):
    paragraphs = [{"type": "paragraph", "children": [{"type": "text", "text": text}]} for text in "ab"]
    tree = json.dumps({"root": {"type": "root", "children": paragraphs}})
    values = bubbles(
        late={"type": 2, "rawText": "raw", "timestamp": samples.millis(1)},
        null=None,
        broken=b"\xff{not json",
        early={"type": 1, "richText": tree, "createdAt": iso(0), "modelInfo": {"modelName": "m1"}},
    )
    session, turns = read(cursor_store(home, values))
    assert dialogue(turns) == [("user", "a\nb"), ("agent", "raw")]
    assert (session.model, session.started, session.skipped.total()) == ("m1", samples.START, 2)


def test_the_chats_own_order_holds_and_a_reply_being_written_waits(home):
    about = {
        "fullConversationHeadersOnly": [{"bubbleId": name} for name in "zam"],
        "status": "generating",
        "generatingBubbleIds": ["m"],
    }
    values = bubbles(
        a={"type": 2, "text": "second"},
        m={"type": 2, "text": "thi", "bubbleId": "m"},
        z={"type": 1, "text": "first"},
    )
    _, turns = read(cursor_store(home, {**values, f"composerData:{SESSION}": about}))
    assert [said.text for said in turns] == ["first", "second"]


def test_early_versions_keep_messages_in_the_chat_and_its_folder_in_the_workspace(home):
    about = {"name": "Old", "conversation": [{"type": 1, "text": "hello"}]}
    path = cursor_store(home, {f"composerData:{SESSION}": about, "composerData:empty": {"conversation": []}})
    workspace = samples.cursor_user_folder(home) / "workspaceStorage/1f"
    write(workspace / "workspace.json", '{"folder": "file:///c%3A/my%20shop"}')
    chats = [("composer.composerData", {"allComposers": [{"composerId": SESSION}]})]
    samples.write_store(workspace / "state.vscdb", "CREATE TABLE ItemTable (key, value)", ItemTable=chats)
    session, turns = read(path)
    assert (session.title, session.cwd, dialogue(turns)) == ("Old", "c:/my shop", [("user", "hello")])


def test_the_header_table_gives_the_title_and_folder_and_marks_a_subagent(home):
    path = samples.cursor(home, ["survey", "done"])
    header = {"name": "Survey", "workspaceIdentifier": {"uri": {"fsPath": "/work/api"}}}
    schema = "CREATE TABLE composerHeaders (composerId, isSubagent, value)"
    session, turns = read(samples.write_store(path, schema, composerHeaders=[(SESSION, 1, header)]))
    assert (session.title, session.cwd) == ("Survey", "/work/api")
    assert dialogue(turns) == [("brief", "survey"), ("subagent", "done")]


def test_tool_calls_keep_their_outcome(home):
    def call(name, status, params, result):
        details = {"name": name, "status": status, "params": json.dumps(params), "result": json.dumps(result)}
        return {"type": 2, "toolFormerData": details}

    values = bubbles(
        a=call("run_terminal_cmd", "completed", {"command": "make"}, {"output": "no rule", "exitCodeV2": 2}),
        b=call("edit_file_v2", "completed", {"relativeWorkspacePath": "db.py"}, {}),
        c=call("edit_file_v2", "cancelled", {"relativeWorkspacePath": "ui.py"}, {}),
        d=call("run_terminal_cmd", "loading", {"command": "sleep 9"}, {}),
    )
    _, turns = read(cursor_store(home, values))
    outcomes = [(said.text, said.error, said.changed) for said in turns]
    assert outcomes == [
        ("make", "no rule", ()),
        ("db.py", None, ("db.py",)),
        ("ui.py", "Stopped by the user.", ()),
    ]


def test_a_new_message_changes_only_its_own_chats_stamp(home):
    path = cursor_store(home, {"bubbleId:a:1": {"type": 1, "text": "x"}, "bubbleId:b:1": {"type": 1}})
    before = {log.key: log.stamp for log in find_logs([path]).logs}
    cursor_store(home, {"bubbleId:b:2": {"type": 2, "text": "y"}})
    assert [log.key for log in find_logs([path]).logs if log.stamp != before[log.key]] == ["b"]


def test_a_transcript_keeps_only_what_was_typed_and_the_time_in_its_prompt(home):
    prompt = (
        "<timestamp>Wednesday, Mar 4, 2026, 3:30 PM (UTC+5:30)</timestamp>\n<user_query>\nfix</user_query>"
    )
    edit = {"type": "tool_use", "name": "StrReplace", "input": {"path": "/work/shop/db.py"}}
    records = [
        {"role": "user", "message": {"content": "<user_info>OS: linux</user_info>"}},
        {"role": "user", "message": {"content": parts(prompt)}},
        {"role": "assistant", "message": {"content": [*parts("On it.\n\n[REDACTED]"), edit]}},
        {"type": "turn_ended"},
    ]
    path = write(samples.cursor_cli(home, []), as_lines(records))
    write(home / ".cursor/chats/9a" / SESSION / "meta.json", '{"cwd": "/work/shop"}')
    session, turns = read(path)
    assert dialogue(turns) == [("user", "fix"), ("agent", "On it."), ("tool", "db.py")]
    assert {said.time for said in turns} == {samples.START} == {session.started}
    assert turns[2].changed == ("db.py",)
    assert not session.skipped


def test_a_transcripts_folder_is_found_again_from_its_name(home):
    project = home / "my-shop.v2" / "api"
    project.mkdir(parents=True)
    (home / "my").mkdir()
    name = "-".join(project.parts).replace(".", "-").replace("_", "-").replace(":\\", "").strip("/-")
    log = samples.cursor_cli(home, ["hi"]).read_bytes()
    session, _ = read(write(home / ".cursor/projects" / name / "agent-transcripts/chat.jsonl", log))
    assert session.cwd == str(project)


def test_a_subagents_transcript_is_not_the_users_words(home):
    parent = samples.cursor_cli(home, ["survey"])
    session, turns = read(write(parent.parent / "subagents/child.jsonl", parent.read_bytes()))
    assert (session.parent, dialogue(turns)) == (SESSION, [("brief", "survey")])


def test_the_editors_transcript_of_a_chat_has_the_same_turns_as_its_store(home):
    texts = ["again", "ok", "again"]
    transcript = samples.cursor_cli(home, texts)
    assert not read(transcript)[0].secondhand
    _, stored = read(samples.cursor(home, texts))
    session, turns = read(transcript)
    assert session.secondhand
    assert [said.key for said in turns] == [said.key for said in stored]
