import json
import re
from pathlib import Path

import pytest

from memkit.sources.registry import find_logs
from tests.sources.reading import dialogue, read
from tests.sources.samples import as_lines, read_all, write


def line(session, text, role="user", **fields):
    return {"agent": "My Bot", "session": session, "role": role, "text": text, **fields}


def test_the_example_in_the_manual_reads_as_it_says(home):
    manual = (Path(__file__).parents[2] / "docs/sources.md").read_text(encoding="utf-8")
    session, turns = read(write(home / "example.jsonl", re.search(r"```jsonl\n(.*?)```", manual, re.S)[1]))
    assert (session.agent, session.title, session.cwd) == ("aider", "Pool timeouts", "/work/shop")
    assert [said.speaker for said in turns] == ["user", "tool", "tool", "agent"]
    assert (turns[1].error, turns[2].changed, session.skipped) == ("1 failed", ("db/pool.py",), {})


def test_sessions_may_interleave(home):
    records = [line("a/1", "one"), line(2, "other"), line("a/1", "two", "assistant")]
    sessions = read_all(write(home / "bot.jsonl", as_lines(records)))
    assert [(session.agent, session.id, dialogue(turns)) for session, turns in sessions] == [
        ("my-bot", "a/1", [("user", "one"), ("agent", "two")]),
        ("my-bot", "2", [("user", "other")]),
    ]


def test_each_kind_of_bad_line_is_counted(home):
    records = [{"text": "whose?"}, line("s", "x", "robot"), line("s", None), line("s", "kept", time="3/4/26")]
    session, turns = read(write(home / "bot.jsonl", as_lines(records)))
    assert (dialogue(turns), list(session.skipped.values())) == ([("user", "kept")], [1, 1, 1, 1])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_written_on_windows_is_read(home, encoding):
    text = "\r\n\r\n".join(json.dumps(line("s", word), ensure_ascii=False) for word in ("café", "naïve"))
    session, turns = read(write(home / "bot.jsonl", text.encode(encoding)))
    assert ([said.text for said in turns], session.skipped) == (["café", "naïve"], {})


def test_turns_that_are_not_one_a_line_are_refused_with_the_cause(home):
    file = home / "turns.json"
    file.write_text(json.dumps([{"agent": "a", "session": "s", "role": "user", "text": "hi"}], indent=2))
    assert "not one on each line" in find_logs([file]).problems[0]
