"""Claude Code: `projects/<folder>/<session id>.jsonl`, with the logs of the session's sub-agents."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from memkit.machine.paths import absolute
from memkit.sources import claude_files, qwen
from memkit.sources.claude_transcript import Transcript
from memkit.sources.jsonl import json_lines
from memkit.sources.model import Log, Said, Session, Source, file_log

_NAME = "claude-code"
_MESSAGE = re.compile(rb'"type"\s*:\s*"(?:user|assistant)"')
_SIGNATURE = re.compile(rb'"parentUuid"\s*:|"leafUuid"\s*:|"type"\s*:\s*"file-history-snapshot"')


def _read(log: Log, session: Session) -> Iterator[Said]:
    delegated: set[str] = set()
    for said in _with_subagents(log, session):
        if said.key not in delegated:
            yield said
        if said.speaker in ("brief", "subagent"):
            delegated.add(said.key)


def _with_subagents(log: Log, session: Session) -> Iterator[Said]:
    files = claude_files.subagent_logs(log.path)
    changed = {path: max(status.st_mtime_ns, status.st_ctime_ns) for path, status in files.items()}
    state = [max(changed.values(), default=0), sum(status.st_size for status in files.values())]
    before = session.bookmark.get("subagents", [0, 0])
    transcript = Transcript(log, session, {claude_files.stem(p).removeprefix("agent-"): p for p in files})
    yield from transcript.read()
    for agent, path in list(transcript.unread_subagents.items()):
        is_news = not transcript.resumed or (state != before and changed[path] >= before[0])
        if is_news and session.id:
            yield from transcript.subagent(agent)
    if files and session.bookmark:
        session.bookmark = {**session.bookmark, "subagents": state}


def _homes() -> list[Path]:
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    folders = [absolute(moved)] if moved else [Path.home() / ".claude", Path.home() / ".config" / "claude"]
    return [folder / "projects" for folder in folders]


def _recognises(path: str, head: bytes) -> bool:
    return not qwen.recognises(path, head) and any(
        _SIGNATURE.search(line) or (b'"sessionId"' in line and b'"message"' in line and _MESSAGE.search(line))
        for line in json_lines(head)
    )


def _logs(path: str) -> list[Log]:
    main = claude_files.main_log(path)
    return [file_log(_NAME, main, claude_files.subagent_logs(main).values())]


SOURCE = Source(_NAME, "Claude Code", _homes, _recognises, _read, _logs)
