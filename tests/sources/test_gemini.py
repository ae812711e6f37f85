import hashlib
import json

import pytest

from indexer.errors import MemkitError
from tests.sources.reading import dialogue, read, write

HEADER = {"sessionId": "g1", "projectHash": hashlib.sha256(b"/srv/shop").hexdigest()}
TOUCH = {"$set": {"lastUpdated": "2026-03-04T10:00:00Z"}}


def message(key, kind, content, **more):
    return {"id": key, "timestamp": "2026-03-04T10:00:00Z", "type": kind, "content": content, **more}


def running(status, output=""):
    result = [{"functionResponse": {"response": {"output": output}}}]
    call = {"id": "c", "name": "run_shell_command", "args": {"command": "make"}, "result": result}
    return message("2", "gemini", "Building", toolCalls=[{**call, "status": status}])


def test_the_last_version_of_a_message_wins_and_hook_text_is_dropped(tmp_path):
    prompt = message("1", "user", [{"text": "<hook_context>a note</hook_context>\n\nGo"}])
    records = [
        HEADER,
        message("0", "user", "<session_context>x</session_context>"),
        prompt,
        running("scheduled"),
    ]
    log = write(tmp_path / "shop/chats/session.jsonl", records)
    (tmp_path / "shop/.project_root").write_text("/srv/shop")
    assert dialogue(read(log)[1]) == [("user", "Go"), ("agent", "Building")]

    session, turns = read(write(log, [*records, running("success", "Output: no rule\nExit Code: 2")]))
    assert dialogue(turns) == [("user", "Go"), ("agent", "Building"), ("tool", "make")]
    assert (turns[2].error, session.id, session.cwd) == ("no rule\nExit Code: 2", "g1", "/srv/shop")


def test_compression_neither_loses_nor_repeats_a_turn(tmp_path):
    records = [
        HEADER,
        *(message("1", "user", "Go"), message("2", "gemini", "Done"), TOUCH),
        message("3", "user", "A summary"),
        message("4", "gemini", "Got it. Thanks for the additional context!"),
        *(message("5", "user", "Go"), message("6", "gemini", "Done")),
        {"$patch": {"removeIds": ["1", "2"]}},
        message("7", "user", "Go"),
    ]
    turns = [(said.key, said.speaker) for said in read(write(tmp_path / "log", records))[1]]
    assert turns == [("1", "user"), ("2", "agent"), ("3", "recap"), ("7", "user")]


@pytest.mark.parametrize("indent", [None, 2])
def test_the_older_single_object_is_read_and_its_folder_found_by_hash(tmp_path, indent):
    edit = {"name": "replace", "args": {"file_path": "/srv/shop/db/pool.py"}, "status": "success"}
    messages = [message("1", "user", "Go"), message("2", "gemini", "", toolCalls=[edit])]
    text = json.dumps({**HEADER, "messages": messages}, indent=indent)
    log = tmp_path / "chat.json"
    log.write_text(text)
    session, turns = read(log)
    assert (session.cwd, dialogue(turns)) == ("/srv/shop", [("user", "Go"), ("tool", "db/pool.py")])
    log.write_text(text[:-9])
    with pytest.raises(MemkitError, match="not complete JSON"):
        read(log)
