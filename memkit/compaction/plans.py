"""The plan: a Markdown file per page, outside the wiki, that the user may correct or reject."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from indexer.errors import MemkitError
from indexer.syntax.compacted import FACTS, SECTIONS
from indexer.syntax.escaping import escape_prose, unescape_prose
from indexer.syntax.header import is_true, text_of
from indexer.syntax.names import page_name
from indexer.syntax.page import parse_page
from memkit.compaction.gate import Verdict
from memkit.compaction.material import Dropped, Material
from memkit.format.filenames import safe_name
from memkit.format.headers import Value, render_header
from memkit.llm.citations import Line, cite, parse_line
from memkit.llm.faithfulness import closest_words
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.machine.places import private_folder
from memkit.workspace.workspace import Workspace

_DROPPED = "Dropped"
_WHY = "  > Dropped: "
_HELP = """\
Correct, add or delete items below; an item ends in the turns that it rests on, and quotations are only \
for you to read. To keep the page as it is, set `reject: true` above. Then run `memkit compact`."""
_ITEM = re.compile(r"[-*+] +(.*?)((?: \[t\d+(?:, ?t\d+)*\])?)\s*")


class Saved(NamedTuple):
    """One file of the plan."""

    file: Path
    id: str
    path: str
    digest: str  # of the page when the plan was made
    lines: list[Line]
    dropped: list[Dropped]
    edited: bool
    rejected: bool


class PlanFolder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = workspace.state / local_files.COMPACTION / "plan"
        # A correction is the user's work, so it outlives its plan and returns with its page.
        self.set_aside = self.folder.with_name("corrected")

    def read(self) -> list[Saved]:
        return list(self._read_all(self.folder))

    def corrections(self) -> dict[str, Saved]:
        everything = (*self._read_all(self.set_aside), *self._read_all(self.folder))
        return {saved.id: saved for saved in everything if saved.edited and not saved.rejected}

    def write(self, verdicts: Sequence[Verdict]) -> None:
        self.discard()
        for verdict in verdicts:
            entry = verdict.draft.material.entry
            file = (
                private_folder(self.folder) / f"{safe_name(page_name(entry.path))} ({safe_name(entry.id)}).md"
            )
            text = self._workspace.redactor.redact(_render(verdict))  # the title is as a person left it
            write_atomically(file, text.encode(), durable=verdict.draft.edited, new_mode=0o600)
            if verdict.draft.edited:
                self._aside(entry.id).unlink(missing_ok=True)

    def discard(self) -> None:
        """Remove the whole plan, and set the user's corrections aside."""
        self.remove(self.read(), keep_corrections=True)

    def remove(self, plan: Sequence[Saved], *, keep_corrections: bool) -> None:
        for saved in plan:
            if keep_corrections and saved.edited and not saved.rejected:
                private_folder(self.set_aside)
                os.replace(saved.file, self._aside(saved.id))
            else:
                saved.file.unlink(missing_ok=True)

    def _aside(self, page_id: str) -> Path:
        return self.set_aside / f"{safe_name(page_id)}.md"

    def _read_all(self, folder: Path) -> Iterator[Saved]:
        for file in sorted(folder.glob("[!.]*.md")):
            page = parse_page(file.name, file.read_bytes())
            if page.header.problem or not page.id:
                problem = page.header.problem or "the header has no `id`"
                raise MemkitError(f"{file} is not a plan ({problem}). Fix it or delete it.")
            lines, dropped = _parse(self._workspace.redactor.redact(page.body))
            path, digest, made = (text_of(page.fields, key) for key in ("page", "page-check", "plan-check"))
            rejected = is_true(page.fields, "reject") or text_of(page.fields, "verdict").startswith("reject")
            yield Saved(file, page.id, path, digest, lines, dropped, made != _check(lines), rejected)


def _check(lines: Sequence[Line]) -> str:
    return hashlib.sha256(repr(sorted(map(tuple, lines))).encode()).hexdigest()[:16]


def _render(verdict: Verdict) -> str:
    draft, material = verdict.draft, verdict.draft.material
    header: dict[str, Value] = {
        "reject": False,
        "verdict": "refused" if verdict.reasons else "pass",
        "reasons": verdict.reasons,
        "page": material.entry.path,
        "id": material.entry.id,
        "page-check": material.digest,
        "plan-check": "corrected" if draft.edited else _check(draft.lines),
    }
    parts = [f"# {escape_prose(material.entry.title)}", _HELP]
    for section in SECTIONS:
        items = [_item(line, material) for line in draft.lines if line.section == section]
        if items or section == FACTS:
            parts += [f"## {section}", "\n".join(items)]
    if draft.dropped:
        items = [f"{_item(line, material)}\n{_WHY}{escape_prose(reason)}" for line, reason in draft.dropped]
        parts += [f"## {_DROPPED}", f"To keep one, correct it and move it under {FACTS}.", "\n".join(items)]
    if verdict.lost:
        items = [f"- {escape_prose(probe.query)} (from a {probe.origin})" for probe in verdict.lost]
        parts += ["## Searches that would not find the rewrite", "\n".join(items)]
    return render_header(header) + "\n" + "\n\n".join(filter(None, parts)) + "\n"


def _item(line: Line, material: Material) -> str:
    rows = [f"- {escape_prose(line.text)} {cite(line.labels)}".rstrip()]
    for label in line.labels if line.section == FACTS else ():
        if label in material.shown:
            rows.append(f"  > t{label}: {escape_prose(closest_words(line.text, material.shown[label]))}")
    return "\n".join(rows)


def _parse(body: str) -> tuple[list[Line], list[Dropped]]:
    lines: list[Line] = []
    dropped: list[Dropped] = []
    section = ""
    # An editor may wrap a long item onto indented lines.
    for row in re.sub(r"\n[ \t]+(?=[^\s>])(?![-*+] )", " ", body).split("\n"):
        if row.startswith("## "):
            section = row[3:].strip().capitalize()
        elif row.startswith(_WHY) and section == _DROPPED and dropped:
            dropped[-1] = dropped[-1]._replace(reason=unescape_prose(row.removeprefix(_WHY)))
        elif item := _ITEM.fullmatch(row.lstrip()):
            text, labels = unescape_prose(item[1]), tuple(map(int, re.findall(r"\d{1,7}", item[2])))
            line = parse_line(text) if section == FACTS and not labels else Line(text, labels)
            if section == _DROPPED:
                dropped.append(Dropped(line, "it stands under Dropped in the plan"))
            elif section in SECTIONS:
                lines.append(line._replace(section=section))
    return lines, dropped
