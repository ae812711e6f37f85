"""Interruptions and rewinds, in each client's own way of logging them."""

import pytest

from tests.sources import test_claude_code as claude
from tests.sources import test_codex as codex
from tests.sources import test_gemini as gemini
from tests.sources import test_pi as pi
from tests.sources.reading import assert_resumes_anywhere, read, write

REFUSAL = "The user doesn't want to proceed with this tool use."


def codex_says(kind, text):
    return codex.line("event_msg", type=f"{kind}_message", message=text)


def chained(records, own, parent, branches):
    """Let each record follow the last, or the one that `branches` gives for its number."""
    parents = (branches.get(number, number - 1) for number in range(len(records)))
    links = ({own: f"r{number}", parent: f"r{up}" if up >= 0 else None} for number, up in enumerate(parents))
    return [record | link for record, link in zip(records, links, strict=True)]


def claude_talk(texts, branches):
    records = [(claude.agent if number % 2 else claude.user)(text) for number, text in enumerate(texts)]
    return chained(records, "uuid", "parentUuid", branches)


INTERRUPTED = {
    "escape": [claude.user("Go"), claude.user("[Request interrupted by user]"), claude.user("No")],
    "refusal": [claude.call("c", "Bash"), claude.result("c", REFUSAL, True), claude.user("No")],
    "reason": [claude.call("c", "Bash"), claude.result("c", f"{REFUSAL} the user said:\nNo", True)],
    "after a queued prompt": [
        *(claude.user("Go"), claude.queue("enqueue", content="And docs"), claude.queue("remove")),
        *(claude.user("[Request interrupted by user]"), claude.user("No")),
    ],
    "codex": [
        *(codex.meta(), codex_says("user", "Go")),
        *(codex.line("event_msg", type="turn_aborted", reason="interrupted"), codex_says("user", "No")),
    ],
    "pi": [
        pi.RECORDS[0],
        pi.entry(1, "assistant", "I will", stopReason="aborted"),
        pi.entry(2, "user", "No"),
    ],
    "gemini": [gemini.HEADER, gemini.running("cancelled"), gemini.message("3", "user", "No")],
}


@pytest.mark.parametrize("kind", INTERRUPTED)
def test_the_turn_after_an_interruption_is_marked(tmp_path, kind):
    turns = read(write(tmp_path / "log", INTERRUPTED[kind]))[1]
    assert [(said.text, said.mark) for said in turns if said.mark] == [("No", "interrupting")]
    if kind != "gemini":  # which is always read whole
        assert_resumes_anywhere(tmp_path / "log", INTERRUPTED[kind])


def test_an_interruption_is_over_once_the_agent_goes_on(tmp_path):
    records = [*INTERRUPTED["escape"][:2], claude.agent("Done"), claude.user("Thanks")]
    assert not any(said.mark for said in read(write(tmp_path / "log", records))[1])


TALK = ["Where?", "Anywhere", "Redis", "Moved", "Postgres"]
ROLES = ["user", "assistant", "user", "assistant", "user"]
PI_TALK = [pi.entry(second, *said) for second, said in enumerate(zip(ROLES, TALK, strict=True))]
CODEX_TALK = [
    codex_says("user" if role == "user" else "agent", t) for role, t in zip(ROLES, TALK, strict=True)
]
GEMINI_TALK = [gemini.message(text, ("user", "gemini")[number % 2], text) for number, text in enumerate(TALK)]
REWOUND = {
    "claude-code": (claude_talk(TALK, {4: 1}), TALK[2:4]),
    "to the start": (claude_talk(TALK, {4: -1}), TALK[:4]),
    "no rewind": (claude_talk(TALK, {}), []),
    "no parents": (claude_talk(TALK, dict.fromkeys(range(5), -1)), []),
    "logged twice": (claude_talk(TALK, {}) + claude_talk(TALK, {})[2:4], []),
    "pi": ([pi.RECORDS[0], *chained(PI_TALK, "id", "parentId", {4: 1})], TALK[2:4]),
    "codex": (
        [codex.meta(), *CODEX_TALK[:4], codex.line("event_msg", type="thread_rolled_back", num_turns=1)],
        TALK[2:4],
    ),
    "gemini": ([gemini.HEADER, *GEMINI_TALK[:4], {"$rewindTo": "Redis"}, GEMINI_TALK[4]], TALK[2:4]),
}


@pytest.mark.parametrize("kind", REWOUND)
def test_a_rewind_is_seen_wherever_the_last_read_stopped(tmp_path, kind):
    records, taken_back = REWOUND[kind]
    whole, turns = read(write(tmp_path / "log", records))
    assert [said.text for said in turns if said.key in whole.rewound] == taken_back
    for count in range(2, len(records)):
        bookmark = read(write(tmp_path / "log", records[:count]))[0].bookmark
        assert read(write(tmp_path / "log", records), bookmark)[0].rewound == whole.rewound
