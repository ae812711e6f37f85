"""An ai_session_export archive: a Markdown file for each session of some other agent."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from indexer.errors import MemkitError
from indexer.syntax.files import decode, unix_lines
from memkit.format.injected import without_injected
from memkit.sources.model import Log, Occurrences, Said, Session, Source, Speaker
from memkit.sources.plain import agent_name
from memkit.sources.shapes import parse_json, parse_time, string

_AGENTS = {"cursor-cli": "cursor", "dsh": "deepseek", "gemini-cli": "gemini"}
_HEADER = re.compile(r"---[ \t]*\n(.*?\n)---[ \t]*\n", re.DOTALL)
_FIELD = re.compile(r"^(\w+):[ \t]*(.*)$", re.MULTILINE)
_HEADING = r"## (?P<role>User|Assistant)(?: \[(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)\])?[ \t]*$"
_LANDMARK = re.compile(rf"^(?:{_HEADING}| {{0,3}}(?P<fence>`{{3,}}(?!.*`)|~{{3,}}))", re.MULTILINE)


def _split(data: bytes) -> tuple[dict[str, str], str]:
    """Return the header's fields and the body. The exporter writes a field a line, as a bare word or JSON."""
    text = unix_lines(decode(data).text)
    if not (header := _HEADER.match(text)):
        return {}, text
    fields = {name: value.strip() for name, value in _FIELD.findall(header[1])}
    unquoted = {name: string(parse_json(value)) or value.strip("\"'") for name, value in fields.items()}
    return unquoted, text[header.end() :]


def _headings(body: str, count: str) -> list[re.Match[str]]:
    """Find where turns begin. A turn may quote a heading, so the header's count decides."""
    every, unfenced, fence = [], [], ""
    for found in _LANDMARK.finditer(body):
        if found["role"]:
            every.append(found)
            if not fence:
                unfenced.append(found)
        elif found["fence"].startswith(fence):
            fence = "" if fence else found["fence"]
    timed = [heading for heading in every if heading["hour"]]
    fitting = (headings for headings in (every, unfenced, timed) if str(len(headings)) == count)
    return next(fitting, every if fence else unfenced)


def _times(day: date, headings: list[re.Match[str]]) -> Iterator[datetime]:
    """Yield each turn's time, taking the exporter's wall clock to be this machine's."""
    moment, previous = datetime.combine(day, time(), UTC), time()
    for heading in headings:
        if heading["hour"]:
            clock = time(int(heading["hour"]), int(heading["minute"]))
            day += timedelta(days=clock < previous)
            moment, previous = datetime.combine(day, clock).astimezone(UTC), clock
        yield moment


def _day(written: str, log: Log) -> date:
    moment = parse_time(written[:10])
    in_range = moment and 1970 < moment.year < 3000  # where every system can convert local time
    return moment.date() if moment and in_range else datetime.fromtimestamp(log.modified).date()


def _read(log: Log, session: Session) -> Iterator[Said]:
    header, body = _split(Path(log.path).read_bytes())
    agent = agent_name(header.get("source", ""))
    if not agent or not header.get("session_id"):
        raise MemkitError(f"{log.path} has no source or session_id in its header. Export it again.")
    session.agent, session.id, session.secondhand = _AGENTS.get(agent, agent), header["session_id"], True
    session.title, session.cwd = header.get("title", ""), header.get("project_directory", "")
    models = parse_json(header.get("models_used", ""))
    session.model = string(models[0]) if isinstance(models, list) and models else ""
    headings = _headings(body, header.get("message_count", ""))
    ends = [heading.start() for heading in headings[1:]] + [len(body)]
    times = _times(_day(header.get("date", ""), log), headings)
    occurrences = Occurrences()
    for heading, end, moment in zip(headings, ends, times, strict=False):
        speaker: Speaker = "user" if heading["role"] == "User" else "agent"
        text = body[heading.end() : end].strip("\n").rstrip()
        text = without_injected(text) if speaker == "user" else text
        yield Said(speaker, text, occurrences.key(speaker, text.strip()), moment)


def _recognises(path: str, head: bytes) -> bool:
    if not path.lower().endswith(".md"):
        return False
    header, body = _split(head)
    named = bool(header.get("source") and header.get("session_id"))
    return named and any(found["role"] for found in _LANDMARK.finditer(body))


SOURCE = Source("session-export", "ai_session_export", list, _recognises, _read)
