import json

from indexer.syntax.turns import INTERRUPTING
from memkit.sources.model import UNKNOWN_RECORD
from tests.sources.reading import assert_resumes_anywhere, dialogue, read
from tests.sources.samples import CWD, copilot


def call(name, arguments, output="", **outcome):
    result = {"toolCallId": "call_0", "success": True, "result": {"content": output}, **outcome}
    start = {"toolCallId": "call_0", "toolName": name, "arguments": arguments}
    return [("tool.execution_start", start), ("tool.execution_complete", result)]


CALLS = [
    *call(
        "bash",
        {"command": "make"},
        'no rule\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\nTry again.',
        shellExecution={"exitCode": 2},
    ),
    *call("create", {"path": f"{CWD}/a.py"}, "Created", fileEdits=[{"path": f"{CWD}/a.py"}]),
    *call("apply_patch", "*** Begin Patch\n*** Update File: b.py\n"),
    *call("view", {"path": "c.py"}, success=False, error={"message": "No such file"}),
]


def test_calls_keep_their_failures_and_files_also_when_their_ids_repeat(home):
    _, (_, *calls) = read(copilot(home, ["build it"], CALLS))
    assert [(said.text, said.error, said.changed) for said in calls] == [
        ("make", "no rule", ()),
        ("a.py", None, ("a.py",)),
        ("b.py", None, ("b.py",)),
        ("c.py", "No such file", ()),
    ]
    assert len({said.key for said in calls}) == 4


def test_only_a_persons_prompts_are_the_users(home):
    more = [
        ("user.message", {"content": "a skill's text", "source": "skill-pdf"}),
        ("user.message", {"content": "go on", "isAutopilotContinuation": True}),
        ("user.message", {"content": "find the pool"}, ("agentId", "a1")),
        ("assistant.message", {"content": "In db.py.", "parentToolCallId": "c"}),
        ("session.usage_record", {}),
        ("telepathy", {}),
        ("abort", {}),
        ("user.message", {"content": "not that", "transformedContent": "not that, and a reminder"}),
    ]
    session, turns = read(copilot(home, [], more))
    assert dialogue(turns) == [("brief", "find the pool"), ("subagent", "In db.py."), ("user", "not that")]
    assert turns[-1].mark == INTERRUPTING and session.skipped == {UNKNOWN_RECORD: 1}


def test_vs_codes_transcript_is_a_second_copy_of_its_chat(home):
    session, _ = read(copilot(home, ["hello"], vscodeVersion="1.112.0"))
    assert (session.agent, session.secondhand) == ("vscode", True)


def test_reading_can_resume_after_any_line(home):
    log = copilot(home, ["build it", "Building."], [*CALLS, ("assistant.message", {"content": "Done."})])
    assert_resumes_anywhere(log, [json.loads(line) for line in log.read_text().splitlines()])
