"""Codex's goals and compressed logs, and the sessions that repeat another or that nobody asked for."""

import pytest
import zstandard

from tests.sources.reading import assert_resumes_anywhere, dialogue, read, write
from tests.sources.test_codex import EVENTS, line, meta

PARENT, CHILD = (f"0000000{digit}-0000-7000-a000-000000000000" for digit in "15")
OWN = [("user", "Try an index"), ("agent", "Faster")]


def event(kind, **fields):
    return line("event_msg", type=kind, **fields)


def turn(key, prompt, reply, second=0):
    records = [
        event("task_started", turn_id=key),
        *(event("user_message", message=prompt), event("agent_message", message=reply)),
    ]
    return [record | {"timestamp": f"2026-03-04T10:00:{second:02}Z"} for record in records]


def rollout(home, session, records, day="04"):
    return write(home / f".codex/sessions/2026/03/{day}/rollout-2026-{session}.jsonl", records)


def test_a_compressed_log_gives_the_same_turns(tmp_path):
    log = write(tmp_path / "rollout.jsonl", EVENTS)
    packed = tmp_path / "rollout.jsonl.zst"
    packed.write_bytes(zstandard.compress(log.read_bytes()))
    session, turns = read(log)
    assert read(packed)[1] == read(packed, session.bookmark)[1] == turns != []


@pytest.mark.parametrize(
    ("old", "new", "second"), [(PARENT.replace("1", "2"), CHILD.replace("5", "6"), 0), ("", "", 9)]
)
def test_a_fork_repeats_its_parent_only_if_the_parents_log_is_gone(home, old, new, second):
    inherited = [meta(id=PARENT), *turn(old, "Why slow?", "A scan")]
    records = [
        meta(id=CHILD, forked_from_id=PARENT),
        *inherited,
        *turn(new, "Try an index", "Faster", second),
    ]
    session, turns = read(rollout(home, CHILD, records))
    assert [said.text for said in turns if said.copied] == ["Why slow?", "A scan"]
    assert (dialogue(turns)[2:], session.copied_from) == (OWN, ("codex", PARENT))
    rollout(home, PARENT, inherited, day="01")
    assert dialogue(read(rollout(home, CHILD, records))[1]) == OWN
    assert_resumes_anywhere(rollout(home, CHILD, records), records)


def test_an_imported_session_keeps_what_was_said_since_and_all_if_its_source_is_gone(home):
    source = write(home / "s1.jsonl", [])
    entry = {"source_path": str(source), "imported_thread_id": CHILD}
    write(home / ".codex/external_agent_session_imports.json", [{"records": [entry]}])
    copied = turn("external-import-turn-1", "Why slow?", "A scan")
    mark = event("agent_message", message="<EXTERNAL SESSION IMPORTED>")
    log = rollout(home, CHILD, [meta(id=CHILD), *copied, mark, *turn(CHILD, "Try an index", "Faster")])
    assert dialogue(read(log)[1]) == OWN
    source.unlink()
    session, turns = read(log)
    assert [said.speaker for said in turns if said.copied] == ["user", "agent", "client"]
    assert session.copied_from == ("claude-code", "s1")


@pytest.mark.parametrize(
    "source", [{"subagent": {"other": "guardian"}}, {"subagent": "memory_consolidation"}]
)
def test_the_clients_own_chores_have_no_turns(tmp_path, source):
    assert read(write(tmp_path / "log", [meta(source=source), *turn("1", "Assess this", "Allow")]))[1] == []


GOAL = event("thread_goal_updated", goal={"objective": "be fast"})
TYPED = event("user_message", message="/goal be fast")


@pytest.mark.parametrize(
    ("records", "times"),
    [
        ([GOAL], 1),
        ([GOAL, TYPED], 1),
        ([TYPED, GOAL], 1),
        ([line("event_msg", **GOAL["payload"], turnId="1")], 0),
    ],
)
def test_the_users_goal_is_there_once(tmp_path, records, times):
    reply = event("agent_message", message="On it")
    turns = read(write(tmp_path / "log", [meta(), *records, reply, GOAL, event("task_complete")]))[1]
    assert dialogue(turns) == [*[("user", "/goal be fast")] * times, ("agent", "On it")]


def test_a_compactions_summary_is_a_recap(tmp_path):
    summary = "Another language model started to solve this problem. Its summary:\nPools"
    assert dialogue(read(write(tmp_path / "log", [meta(), line("compacted", message=summary)]))[1]) == [
        ("recap", "Pools")
    ]
