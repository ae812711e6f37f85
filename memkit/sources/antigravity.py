"""Antigravity: `brain/<session>/.system_generated/logs/transcript[_full].jsonl`, a step a line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from indexer.errors import MemkitError
from memkit.format.injected import without_injected
from memkit.sources.jsonl import Reader, json_lines
from memkit.sources.model import Log, Said, Session, Source, file_log, sides
from memkit.sources.paths import uri_path
from memkit.sources.shapes import Record, decoded, mappings, parse_json, parse_time, string
from memkit.sources.sqlite_store import first_row, read_only

_FULL, _SHORTENED = "transcript_full.jsonl", "transcript.jsonl"
_SIGNATURE = re.compile(rb'"source"\s*:\s*"USER_EXPLICIT"|"type"\s*:\s*"PLANNER_RESPONSE"')
_ADDED = re.compile(r"<(ADDITIONAL_METADATA|USER_SETTINGS_CHANGE)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_TIMING = re.compile(r"\A(?:(?:Created|Completed) At: .*\n)+")
_COMPLETED = re.compile(r"(?:Created At: .*\n)?Completed At: (\S+)")
_FAILURE = re.compile(r"The command (?:exited with code|failed with exit code:?) -?[1-9]")


def _unquoted(value: object) -> object:
    """Decode an argument, which the shortened transcript holds as JSON text."""
    return (parse_json(value) or value) if isinstance(value, str) and value.startswith(('"', "[{")) else value


def _error(step: Record, content: str) -> str | None:
    is_error = step.get("type") == "ERROR_MESSAGE" or step.get("status") == "ERROR" or step.get("exit_code")
    return (content or string(step.get("error"))) if is_error or _FAILURE.search(content, 0, 300) else None


class _Steps(Reader):
    def take(self, record: Record) -> Iterator[Said]:
        source, kind = string(record.get("source")), record.get("type")
        content, time = _TIMING.sub("", string(record.get("content"))), parse_time(record.get("created_at"))
        if kind == "CONVERSATION_HISTORY":
            return
        if source == "USER_EXPLICIT" and (kind in (None, "USER_INPUT") or "<USER_REQUEST>" in content):
            yield from self.calls.abandon()
            text = self._typed(content)
            yield Said(sides(self.session.parent)[0], text, self._key(record, text), time)
        elif source == "MODEL" and kind in (None, "", "PLANNER_RESPONSE"):
            for key in list(self.calls.waiting):  # not every tool logs a step of its own
                yield from self.calls.finish(key)
            if content:
                yield Said(sides(self.session.parent)[1], content, self._key(record, content), time)
            yield from self._start_calls(record, time)
        elif source == "MODEL" or kind == "ERROR_MESSAGE":
            # A tool's step does not name its call, but steps come in the order of the calls.
            call, ended = next(iter(self.calls.waiting), ""), _COMPLETED.match(string(record.get("content")))
            time = (ended and parse_time(ended[1])) or time
            yield from self.calls.finish(call, _error(record, content), content, time=time)
        elif not source.startswith(("SYSTEM", "USER")):
            self.session.skip_unknown()

    def _key(self, step: Record, text: str) -> str:
        """Make a key from the start of the text, which is the same in both transcripts."""
        return self.key_for(step.get("created_at"), text[:200])

    def _typed(self, content: str) -> str:
        for added in _ADDED.finditer(content):
            self.session.cwd = self.session.cwd or string(decoded(added[2]).get("cwd"))
        before, wrapped, request = _ADDED.sub("", content).partition("<USER_REQUEST>")
        return without_injected((request.rsplit("</USER_REQUEST>", 1)[0] if wrapped else before).strip())

    def _start_calls(self, step: Record, time: datetime | None) -> Iterator[Said]:
        for call in mappings(step.get("tool_calls")):
            name = string(call.get("name"))
            arguments = {argument: _unquoted(value) for argument, value in decoded(call.get("args")).items()}
            if (folder := string(arguments.get("Cwd"))) and not folder.startswith("."):
                self.session.cwd = self.session.cwd or folder
            yield from self.calls.start(self._key(step, name), name, arguments, time)


def _summary(folder: Path) -> Record:
    """Return the row that the client keeps about the session, two folders up. Older versions keep none."""
    path = folder.parent.parent / "conversation_summaries.db"
    if path.is_file():
        with suppress(MemkitError), read_only(str(path)) as store:
            query = "SELECT * FROM conversation_summaries WHERE conversation_id = ?"
            return first_row(store, query, folder.name)
    return {}


def _read(log: Log, session: Session) -> Iterator[Said]:
    path = Path(log.path)
    if path.parent.parent.name == ".system_generated":
        folder = path.parents[2]
        summary = _summary(folder)
        session.id, session.title = folder.name, string(summary.get("title"))
        session.parent = string(summary.get("parent_conversation_id"))
        workspaces = parse_json(string(summary.get("workspace_uris")))
        session.cwd = uri_path(string(workspaces[0])) if isinstance(workspaces, list) and workspaces else ""
    else:
        session.id = path.parent.name if path.name in (_FULL, _SHORTENED) else path.stem
    return _Steps(log, session).read()


def _homes() -> list[Path]:
    """Return the log folders only: a session's folder also holds its screenshots and recordings."""
    return sorted((Path.home() / ".gemini").glob("antigravity*/brain/*/.system_generated/logs"))


def _recognises(path: str, head: bytes) -> bool:
    in_place = Path(path).parent.parent.name == ".system_generated"
    if in_place and Path(path).name not in (_FULL, _SHORTENED):
        return False
    return path.endswith(".jsonl") and any(_SIGNATURE.search(line) for line in json_lines(head))


def _logs(source: str, path: str) -> list[Log]:
    full = Path(path).with_name(_FULL)
    has_full = Path(path).name == _SHORTENED and full.is_file() and full.stat().st_size
    return [file_log(source, str(full) if has_full else path)]


SOURCE = Source("antigravity", "Antigravity", _homes, _recognises, _read, _logs)
