from tests.sources.reading import assert_resumes_anywhere, dialogue, read, write


def entry(second, role, content, **more):
    message = {"role": role, "content": content, **more}
    return {"type": "message", "timestamp": f"2026-03-04T10:00:{second:02}Z", "message": message}


def bash(second, command):
    call = {"type": "toolCall", "id": "call_0", "name": "bash", "arguments": {"command": command}}
    return entry(second, "assistant", [call])


RECORDS = [
    {"type": "session", "id": "p2", "cwd": "/shop", "parentSession": "/logs/2026-03-04_p1.jsonl"},
    entry(1, "user", '<skill name="review" location="/s">\nLong text\n</skill>\n\nthe pool'),
    {"type": "custom_message", "content": "injected"},
    bash(2, "make"),
    entry(3, "toolResult", "no rule", toolCallId="call_0", isError=True),
    bash(4, "ls"),
    entry(5, "toolResult", "a.py", toolCallId="call_0"),
    entry(6, "assistant", [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Done"}]),
    {"type": "compaction", "summary": "So far"},
    {"type": "session_info", "name": "Pool work"},
]


def test_a_session_gives_its_turns_title_and_parent(tmp_path):
    session, turns = read(write(tmp_path / "log", RECORDS))
    assert dialogue(turns) == [
        ("user", "/skill:review the pool"),
        ("tool", "make"),
        ("tool", "ls"),
        ("agent", "Done"),
        ("recap", "So far"),
    ]
    assert [said.error for said in turns] == [None, "no rule", None, None, None]
    assert (session.id, session.parent, session.title, session.skipped) == ("p2", "p1", "Pool work", {})
    assert_resumes_anywhere(tmp_path / "log", RECORDS)


def test_keys_survive_the_migration_that_gives_entries_ids(tmp_path):
    before = read(write(tmp_path / "log", RECORDS))[1]
    migrated = [{**record, "id": record.get("id", f"e{number}")} for number, record in enumerate(RECORDS)]
    assert read(write(tmp_path / "log", migrated))[1] == before
