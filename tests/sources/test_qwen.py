import json

from tests.sources.reading import assert_resumes_anywhere, dialogue, read
from tests.sources.samples import CWD, qwen


def call(name, arguments, **response):
    thought = {"text": "Hm.", "thought": True}
    return [
        {
            "type": "assistant",
            "parts": [thought, {"functionCall": {"id": "0", "name": name, "args": arguments}}],
        },
        {
            "type": "tool_result",
            "parts": [{"functionResponse": {"id": "0", "name": name, "response": response}}],
        },
    ]


CALLS = [
    *call("run_shell_command", {"command": "make"}, error="no rule"),
    *call("run_shell_command", {"command": "make all"}, output="Output: none\nExit Code: 2"),
    *call("run_shell_command", {"command": "ls"}, output="Output: a\nExit Code: 0"),
    *call("edit", {"file_path": f"{CWD}/a.py"}, output="Edited."),
]


def test_calls_keep_their_failures_and_files_and_no_thoughts(home):
    _, (_, *calls) = read(qwen(home, ["build it"], CALLS))
    assert [(said.text, said.error, said.changed) for said in calls] == [
        ("make", "no rule", ()),
        ("make all", "Output: none\nExit Code: 2", ()),
        ("ls", None, ()),
        ("a.py", None, ("a.py",)),
    ]


def test_only_what_a_person_typed_is_the_users(home):
    def user(*texts, **fields):
        return {"type": "user", "parts": [{"text": text} for text in texts], **fields}

    more = [
        user("first", "a hook's text"),
        user("check the build", subtype="cron"),
        user("carry on", provenance="goal_runtime"),
        user("[sent meanwhile] stop", subtype="mid_turn_user_message", systemPayload={"displayText": "stop"}),
        {"type": "system", "parts": [], "systemPayload": {"customTitle": "Build"}},
    ]
    session, turns = read(qwen(home, [], more))
    assert dialogue(turns) == [("user", "first"), ("user", "stop")]
    assert (session.title, session.skipped) == ("Build", {})


def test_a_prompt_on_an_earlier_parent_takes_back_those_between(home):
    again = {"type": "user", "parts": [{"text": "use spaces"}], "parentUuid": "u1"}
    session, _ = read(qwen(home, ["hello", "Hi.", "use tabs", "Done."], [again]))
    assert session.rewound == {"u2", "u3"}


def test_reading_can_resume_after_any_line(home):
    log = qwen(home, ["build it"], CALLS)
    assert_resumes_anywhere(log, [json.loads(line) for line in log.read_text().splitlines()])
