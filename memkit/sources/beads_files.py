"""Finding and reading the JSONL files that the beads issue tracker exports."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from indexer.syntax.files import decode, unix_lines
from indexer.text.dates import iso, parse_date
from memkit.format.work_fields import DEFAULT_PRIORITY, priority_named
from memkit.sources.shapes import Record, mappings, parse_json, parse_time, string

_HEAD_BYTES = 1 << 18
_BLOCKING = ("blocks", "conditional-blocks", "waits-for")
_SECTIONS = {
    "description": "",
    "design": "Design",
    "acceptance_criteria": "Acceptance criteria",
    "notes": "Notes",
    "external_ref": "Reference",
    "close_reason": "Why it was closed",
}


class Bead(NamedTuple):
    """One task as the file has it, not yet redacted."""

    id: str
    title: str
    status: str
    priority: int
    category: str
    author: str
    owner: str
    created: str
    updated: str
    labels: list[str]
    parent: str
    blockers: list[str]
    related: list[str]
    sections: list[tuple[str, str]]  # heading and text


def read_beads(file: Path, skipped: Counter[str]) -> Iterator[Bead]:
    text = _text(file.read_bytes())
    whole = parse_json(text) if text.startswith("[") else None  # as `bd list --json` prints them
    records = (
        whole if isinstance(whole, list) else (parse_json(row) for row in text.split("\n") if row.strip())
    )
    for record in records:
        if isinstance(record, dict) and string(record.get("id")).strip() and "title" in record:
            yield _bead(record)
        else:
            skipped["line that is not a bead"] += 1


def _text(data: bytes) -> str:
    return unix_lines(decode(data).text).strip()


def holds_beads(file: Path) -> bool:
    try:
        if not file.is_file():
            return False
        with file.open("rb") as stream:
            head = _text(stream.read(_HEAD_BYTES))
        if '"title"' not in head or ('"issue_type"' not in head and '"priority"' not in head):
            return False
        whole = parse_json(_text(file.read_bytes())) if head.startswith("[") else None
    except OSError:  # the search for logs names files that cannot be read
        return False
    records = mappings(whole if isinstance(whole, list) else list(map(parse_json, head.split("\n", 20)[:20])))
    return any(
        {"id", "title"} <= record.keys()
        and ("issue_type" in record or {"priority", "status"} <= record.keys())
        for record in records[:20]
    )


def _time(value: object) -> str:
    moment = parse_time(value) or parse_date(string(value))
    return iso(moment) if moment else ""


def _bead(record: Record) -> Bead:
    links = [
        (string(row.get("type") or row.get("dependency_type")) or "blocks", target)
        for row in mappings(record.get("dependencies"))
        if (target := string(row.get("depends_on_id") or row.get("id")).strip())
    ]
    parents = [target for kind, target in links if kind == "parent-child"]
    blockers = [target for kind, target in links if kind in _BLOCKING]
    priority, labels = priority_named(str(record.get("priority"))), record.get("labels")
    created = _time(record.get("created_at"))
    return Bead(
        id=record["id"].strip(),
        title=str(record["title"] or ""),
        status=string(record.get("status")),
        priority=DEFAULT_PRIORITY if priority is None else priority,
        category=string(record.get("original_type") or record.get("issue_type")),
        author=string(record.get("created_by")),
        owner=string(record.get("assignee") or record.get("owner")),
        created=created,
        updated=max(created, *(_time(record.get(f"{what}_at")) for what in ("updated", "closed", "deleted"))),
        labels=list(filter(None, map(string, labels))) if isinstance(labels, list) else [],
        parent=parents[0] if parents else "",
        blockers=blockers,
        related=[target for _, target in links if target not in (*parents[:1], *blockers)],
        sections=_sections(record),
    )


def _sections(record: Record) -> list[tuple[str, str]]:
    sections = [(heading, string(record.get(key))) for key, heading in _SECTIONS.items()]
    for comment in mappings(record.get("comments")):
        who = ", ".join(filter(None, (string(comment.get("author")), _time(comment.get("created_at"))[:10])))
        sections.append(("Comment", f"{who}: {string(comment.get('text'))}".removeprefix(": ")))
    if record.get("status") == "tombstone":
        sections.append(("Deleted in beads", string(record.get("delete_reason")) or "No reason was given."))
    return sections
