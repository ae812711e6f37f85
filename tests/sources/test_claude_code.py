from itertools import count

import pytest

from memkit.sources.registry import find_logs
from tests.sources.reading import assert_resumes_anywhere, dialogue, read, write

_numbers = count()


def record(role, content, **more):
    message = {
        "role": role,
        "content": content,
        "id": f"m{next(_numbers)}",
        "model": more.pop("model", "big"),
    }
    place = {"sessionId": "s1", "cwd": "/shop", "gitBranch": "main", "timestamp": "2026-03-04T10:00:00Z"}
    return {"type": role, "uuid": f"u{next(_numbers)}", **place, "message": message, **more}


def user(content, **more):
    return record("user", content, **more)


def agent(text, **more):
    return record(
        "assistant", [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": text}], **more
    )


def call(key, name, **arguments):
    return record("assistant", [{"type": "tool_use", "id": key, "name": name, "input": arguments}])


def result(key, output, error=False, **details):
    block = {"type": "tool_result", "tool_use_id": key, "content": output, "is_error": error}
    return user([block], toolUseResult=details)


def queue(operation, **more):
    return {"type": "queue-operation", "operation": operation, "timestamp": "2026-03-04T10:00:01Z", **more}


def attached(prompt):
    return {"type": "attachment", "uuid": "a1", "attachment": {"type": "queued_command", "prompt": prompt}}


WORK = [
    user("Fix the pool"),
    call("c1", "Bash", command="make test"),
    queue("enqueue", content="and the docs"),
    result("c1", "Exit code 2\npool exhausted", error=True),
    queue("remove"),
    call("c2", "Edit", file_path="/shop/db/pool.py"),
    result("c2", "bulk output"),
    agent("Fixed."),
    user("Thanks"),
]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "project" / "s1.jsonl"


def test_a_session_gives_its_dialogue_calls_and_place(log):
    session, turns = read(write(log, WORK))
    assert [(said.speaker, said.text, said.error, said.changed) for said in turns] == [
        ("user", "Fix the pool", None, ()),
        ("tool", "make test", "Exit code 2\npool exhausted", ()),
        ("user", "and the docs", None, ()),
        ("tool", "db/pool.py", None, ("db/pool.py",)),
        ("agent", "Fixed.", None, ()),
        ("user", "Thanks", None, ()),
    ]
    assert (session.id, session.cwd, session.branch, session.model) == ("s1", "/shop", "main", "big")
    assert not session.skipped


def test_a_growing_log_is_read_from_its_bookmark(log):
    assert_resumes_anywhere(log, WORK)


@pytest.mark.parametrize(
    "delivery",
    [
        [queue("remove"), attached("wait")],
        [attached("wait"), queue("remove")],
        [queue("dequeue"), user("wait")],
    ],
)
def test_a_prompt_typed_in_mid_turn_is_there_once(log, delivery):
    records = [user("Go"), queue("enqueue", content="wait"), *delivery, agent("Done")]
    assert dialogue(read(write(log, records))[1]) == [("user", "Go"), ("user", "wait"), ("agent", "Done")]
    assert_resumes_anywhere(log, records)


@pytest.mark.parametrize(
    "injected",
    [
        user("<system-reminder>Be brief</system-reminder>"),
        user([{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}]),
        user("<task-notification>done</task-notification>\nRead the output file to retrieve it: /x"),
        user("<command-name>/clear</command-name><command-args></command-args>"),
        user("<command-name>/model</command-name><command-args>small</command-args>"),
        user("<local-command-stdout>Bye</local-command-stdout>"),
        user("[Request interrupted by user]"),
        user("A skill's text", isMeta=True),
        user("A build ended", origin={"kind": "task-notification"}),
        agent("No response requested.", model="<synthetic>"),
        {"type": "api-request-blob", "message": {"role": "user", "content": "a copy " * 999}},
    ],
)
def test_what_the_client_wrote_is_not_a_turn(log, injected):
    session, turns = read(write(log, [injected, user("Hello")]))
    assert (dialogue(turns), session.skipped) == ([("user", "Hello")], {})


def test_a_compactions_summary_is_a_recap(log):
    whole = (
        "This session is being continued from a previous conversation.\n\nAnalysis:\nHm.\n\nSummary:\nPools"
        "\nPlease continue the conversation from where we left it off."
    )
    records = [user("So far: pools", isCompactSummary=True), user(whole), user("Hello")]
    session, turns = read(write(log, records))
    assert dialogue(turns) == [("recap", "So far: pools"), ("recap", "Pools"), ("user", "Hello")]
    assert not session.skipped


def test_words_typed_into_commands_and_dialogs_are_the_users(log):
    refusal = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nkeep it"
    records = [
        user("<command-name>/review</command-name>\n<command-args>the pool</command-args>"),
        call("c1", "Write", file_path="/shop/a.py"),
        result("c1", refusal, error=True),
        call("c2", "AskUserQuestion", questions=[]),
        result("c2", "answered", questions=[], answers={"Which size?": "twenty"}),
        call("c3", "Bash", command="cat old.log"),
        result("c3", refusal),
    ]
    turns = read(write(log, records))[1]
    assert [said.text for said in turns if said.speaker == "user"] == [
        "/review the pool",
        "keep it",
        "twenty",
    ]
    assert not any(said.changed for said in turns)


def test_a_plan_is_kept_and_a_checklist_only_when_its_steps_change(log):
    ticks = [call(state, "TodoWrite", todos=[{"content": "Cap it", "status": state}]) for state in "ab"]
    turns = read(write(log, [call("c1", "ExitPlanMode", plan="# Plan"), *ticks]))[1]
    assert dialogue(turns) == [("plan", "# Plan"), ("plan", "- Cap it")]


def test_a_call_without_a_result_waits_until_the_conversation_moves_on(log):
    records = [user("Go"), call("c1", "Bash", command="sleep 9")]
    assert dialogue(read(write(log, records))[1]) == [("user", "Go")]
    assert ("tool", "sleep 9") in dialogue(read(write(log, [*records, user("Stop")]))[1])


def test_the_title_is_the_users_else_a_summary_of_this_very_session(log):
    prompt = user("Go")
    own = {"type": "summary", "summary": "Pool work", "leafUuid": prompt["uuid"]}
    foreign = {"type": "summary", "summary": "Other work", "leafUuid": "elsewhere"}
    assert read(write(log, [own, prompt, foreign]))[0].title == "Pool work"
    named = {"type": "custom-title", "customTitle": "Mine"}
    assert read(write(log, [prompt, named, own]))[0].title == "Mine"


def test_a_continuation_has_its_own_id_and_a_copy_keeps_the_original(log):
    session = read(write(log, [user("Go", sessionId="s0"), agent("Done")]))[0]
    assert (session.id, session.parent) == ("s1", "s0")
    assert read(write(log.with_name("copy.txt"), WORK))[0].id == "s1"


@pytest.mark.parametrize("place", ["s1/subagents/agent-x.jsonl", "agent-x.jsonl"])
def test_a_sub_agent_is_part_of_its_parent_with_or_without_its_file(log, place):
    delegation = [call("c1", "Task", prompt="Check it"), result("c1", "It holds", agentId="x")]
    write(log, [user("Go"), *delegation, agent("Done")])
    stamp = find_logs([log]).logs[0].stamp
    session, alone = read(log)
    side = {"isSidechain": True, "agentId": "x"}
    own = [user("Check it", **side), agent("Looking", **side), agent("It holds", **side)]
    write(log.parent / place, own)
    write(log.parent / "agent-w.jsonl", [user("Warmup", isSidechain=True), agent("Ready", isSidechain=True)])

    turns = read(log.parent)[1]
    assert dialogue(turns)[1:4] == [("brief", "Check it"), ("subagent", "Looking"), ("subagent", "It holds")]
    assert [said for said in turns if said.text != "Looking"] == alone
    assert find_logs([log]).logs[0].stamp != stamp
    session, late = read(log, session.bookmark)
    assert ("subagent", "Looking") in dialogue(late)
    assert read(log, session.bookmark)[1] == []


NOTICE = "<task-notification>done</task-notification>"


@pytest.mark.parametrize(
    "around",
    [
        ([queue("enqueue", content=NOTICE), user(NOTICE)], [queue("remove")]),
        ([queue("enqueue", content=NOTICE)], [queue("remove"), queue("dequeue"), user(NOTICE)]),
        ([queue("enqueue", content=NOTICE)], [queue("dequeue"), user(NOTICE), queue("remove")]),
        (
            [queue("enqueue", content=NOTICE)],
            [queue("remove", content=NOTICE), queue("dequeue"), user("wait")],
        ),
        ([queue("enqueue", content='{"task_id": "b1"}')], [queue("remove"), queue("remove")]),
    ],
)
def test_the_clients_entries_in_the_queue_neither_hide_a_prompt_nor_pass_for_one(log, around):
    records = [user("Go"), *around[0], queue("enqueue", content="wait"), *around[1], agent("Done")]
    records.append(user("Thanks"))
    turns = read(write(log, records))[1]
    assert [said.text for said in turns if said.speaker == "user"] == ["Go", "wait", "Thanks"]
    assert_resumes_anywhere(log, records)


def test_a_bare_command_is_a_prompt_only_if_the_agent_answers_it(log):
    records = [
        *(
            user("<command-name>/cost</command-name>"),
            user("<local-command-stdout>$1</local-command-stdout>"),
        ),
        *(user(NOTICE), agent("Built"), user("<command-name>/review</command-name>")),
        *(user("Read the diff", isMeta=True), agent("Fine")),
    ]
    assert dialogue(read(write(log, records))[1]) == [
        ("agent", "Built"),
        ("user", "/review"),
        ("agent", "Fine"),
    ]
    assert_resumes_anywhere(log, records)


def test_notes_on_answers_and_plans_are_the_users(log):
    answered = 'User has answered your questions: "Which?"="Redis" user notes: for now. You can now go on.'
    left = 'The user wants to clarify these questions.\nQuestions asked:\n- "Size?"\n  Answer: twenty'
    footer = "If you need specific details from before exiting plan mode"
    records = [
        result("c1", answered),
        result("c2", "", questions=[], answers={"Port?": "80"}, annotations={"Port?": {"notes": "no TLS"}}),
        result("c3", f"The user doesn't want to proceed. the user said:\n{left}", error=True),
        user(
            f"Implement the following plan:\nCap it\n{footer}.\n\nUser feedback on this plan: skip the docs"
        ),
    ]
    assert [(said.text, said.mark) for said in read(write(log, records))[1] if said.speaker == "user"] == [
        *(("Redis", "answer"), ("for now", ""), ("80", "answer"), ("no TLS", "")),
        *(("twenty", "answer"), ("skip the docs", "")),
    ]


def test_commits_and_the_pull_request_are_kept_of_a_calls_output(log):
    url = "https://example.com/dev/shop/pull/7"
    records = [
        *(call("c1", "Bash", command="git commit -am Cap"), result("c1", "[main 1a2b3c4] Cap\n 1 file")),
        *(call("c2", "Bash", command="gh pr view 6"), result("c2", url.replace("7", "6"))),
        *(call("c3", "Bash", command="gh pr create --fill"), result("c3", f"Creating\n{url}\n")),
        *[{"type": "pr-link", "prUrl": url}] * 2,
    ]
    commit, _, _, printed, linked = read(write(log, records))[1]
    assert commit.outcome == "[main 1a2b3c4] Cap"
    assert (printed.tool, printed.text, printed.key) == ("Pull request", url, linked.key)
