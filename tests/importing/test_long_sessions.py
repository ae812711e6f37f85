"""A capture does only the work of its new turns, and the result is that of one import."""

import json
import random

from indexer.db.catalog import of_session
from indexer.db.injection import is_current
from memkit import Wiki
from memkit.agents.hooks.background import Job
from memkit.agents.hooks.capture import capture
from memkit.workspace.workspace import Workspace
from tests.kit.support import Cli, claude_log


def captured(root, log, *, final=False):
    capture(Workspace(root), Job(str(root), "claude-code", True, log.stem, str(log), final=final))


def test_a_long_page_waits_for_its_next_reader_and_is_then_found(home):
    root, texts = (
        home / "wiki",
        [f"Step {number}. " + "The cart total is rounded. " * 40 for number in range(100)],
    )
    captured(root, claude_log(home / "logs", "long", texts))
    captured(root, claude_log(home / "logs", "long", [*texts, "What about the quokka?", "It is fed."]))
    index = Workspace(root).index
    assert not is_current(index, of_session(index, "long")[0])
    assert [hit.session for hit in Wiki(root).search("quokka")] == ["long"]


def test_captures_of_any_size_give_the_page_of_one_import(home):
    chance, records = random.Random(7), []
    for number in range(60):
        if number > 1 and chance.random() < 0.65:
            call = {
                "type": "tool_use",
                "id": f"c{number}",
                "name": "Bash",
                "input": {"command": f"ls {number}"},
            }
            result = {"type": "tool_result", "tool_use_id": f"c{number}", "is_error": chance.random() < 0.1}
            records += [("assistant", [call]), ("user", [result | {"content": "done"}])]
        else:
            text = f"Rework the basket, part {number}\n\n```md\n## A heading in a fence\n```"
            records.append((("user", "assistant")[number % 2], [{"type": "text", "text": text}]))
    about = {"sessionId": "grown", "cwd": "/work/shop", "timestamp": "2026-03-04T10:00:00Z"}
    lines = [
        json.dumps(
            {"type": role, "uuid": f"u{number}", **about, "message": {"role": role, "content": content}}
        )
        for number, (role, content) in enumerate(records)
    ]
    log, end = home / "grown.jsonl", 0
    while end < len(lines):
        end += chance.randint(1, 12)
        log.write_text("\n".join(lines[:end]) + "\n")
        captured(home / "stepwise", log, final=end >= len(lines))
    Cli(home / "at once")("import", log)
    stepwise, at_once = (next((home / name).glob("sessions/**/*.md")) for name in ("stepwise", "at once"))
    assert "[!tools]" in at_once.read_text() and stepwise.read_text() == at_once.read_text()
