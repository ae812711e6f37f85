import json

from tests.sources.reading import dialogue, read
from tests.sources.samples import CWD, SESSION, cline, extension_task, parts, write
from tests.sources.test_contract import imported


def user(*texts, **metadata):
    return {"role": "user", "content": [parts(text)[0] for text in texts], "metadata": metadata}


def call(name, arguments, result):
    use = {"type": "tool_use", "id": "c1", "name": name, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": "c1", "name": name, "content": result}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}]


def test_only_the_users_words_are_theirs(home):
    more = [
        user("[SYSTEM] This run is not complete until you call submit_and_exit.", userRunSpan=0),
        user('<hook_context source="PostToolUse">\nlint\n</hook_context>', displayRole="system"),
        user("Previous turn ended unexpectedly.", displayRole="system"),
        user('<user_input mode="act">[TASK RESUMPTION] Please continue.</user_input>'),
        user("Too many mistakes", kind="recovery_notice"),
        user("no, use tabs", userRunSpan=0),  # typed while the agent worked
        user('<user_input mode="act"><mode_notice>The user switched.</mode_notice>\ngo on</user_input>'),
        user('<user_input mode="act"><user_command slash="team">Spawn a team</user_command></user_input>'),
        user("Context summary: tabs", kind="compaction_summary", summary="tabs", displayRole="system"),
    ]
    session, turns = read(cline(home, ["a </user_input> b"], more))
    said = [("user", text) for text in ("a </user_input> b", "no, use tabs", "go on", "/team")]
    assert (dialogue(turns), session.cwd) == ([*said, ("recap", "tabs")], CWD)


def test_each_item_of_a_call_has_its_own_outcome(home):
    outcomes = [{"result": "1 failed", "success": False}, {"result": "ok", "success": True}]
    more = call("run_commands", {"commands": ["pytest", "ls"]}, outcomes)
    more += call("editor", {"path": f"{CWD}/a.py"}, json.dumps({"result": "made", "success": True}))
    more += call("editor", {"path": f"{CWD}/b.py"}, json.dumps({"error": "not found", "success": False}))
    assert [(said.text, said.error, said.changed) for said in read(cline(home, [], more))[1]] == [
        ("pytest", "1 failed", ()),
        ("ls", None, ()),
        ("a.py", None, ("a.py",)),
        ("b.py", "not found", ()),
    ]


def test_questions_answers_and_the_final_summary_are_dialogue(home):
    more = call("ask_question", {"question": "Which?"}, "Postgres")
    more += call("submit_and_exit", {"summary": "Moved."}, "Submission recorded")
    turns = read(cline(home, [], more))[1]
    assert dialogue(turns) == [("agent", "Which?"), ("user", "Postgres"), ("agent", "Moved.")]
    assert turns[1].mark == "answer"


def test_a_sub_agent_has_its_own_page_and_no_user(home):
    session, turns = read(cline(home, ["Find it", "Found."], name="agent_1", agent="subagent"))
    assert dialogue(turns) == [("brief", "Find it"), ("subagent", "Found.")]
    assert (session.id, session.parent, session.cwd) == (f"{SESSION}__agent_1", SESSION, CWD)


def test_a_title_counts_unless_it_is_the_start_of_the_prompt(home):
    path = cline(home, ["Raise the\npool to 20"])
    for title, expected in (("Raise the pool...", ""), ("Pool size", "Pool size")):
        write(path.with_name(f"{SESSION}.json"), json.dumps({"metadata": {"title": title}}))
        assert read(path)[0].title == expected


def test_a_task_that_became_a_session_is_one_page(home):
    imported(home, extension_task(home, "saoudrizwan.claude-dev", [("say", "task", "Fix the walrus")]))
    more = [user("<task>\nFix the walrus\n</task>", "<environment_details>\ntabs\n</environment_details>")]
    _, turns = imported(home, cline(home, [], [*more, user("and the narwhal")]))
    assert dialogue(turns) == [("user", "Fix the walrus"), ("user", "and the narwhal")]
