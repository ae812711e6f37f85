"""The plan: a Markdown file per page and one review of them all, outside the wiki, for a person to edit."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from indexer.errors import MemkitError
from indexer.syntax.compacted import FACTS, KEPT, SECTIONS, WRITTEN
from indexer.syntax.escaping import escape_prose
from indexer.syntax.files import decode, unix_lines
from indexer.syntax.header import is_true, text_of
from indexer.syntax.names import page_name
from indexer.syntax.page import parse_page
from memkit.compaction.checks import Finding
from memkit.compaction.gate import Draft, Verdict
from memkit.compaction.marks import AGEING
from memkit.compaction.material import Material
from memkit.compaction.plan_text import (
    DROP,
    DROPPED,
    FLAGGED,
    KEEP,
    Item,
    handle_of,
    parse_items,
    render_item,
    sources_of,
)
from memkit.format.filenames import safe_name
from memkit.format.headers import Value, render_header
from memkit.llm.citations import Line
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.machine.places import private_folder
from memkit.workspace.workspace import Workspace

_FROM_REVIEW = "From the review"
_SOURCE_CHARACTERS = 300
_HELP = f"""\
Correct, add or delete items below, or start one with `{KEEP}:` or `{DROP}:`. An item ends in the turns \
that it rests on. To keep the page as it is, set `reject: true` above. Then run `memkit compact`."""


class Saved(NamedTuple):
    """One page's part of the plan, with a person's changes to its file and to the review."""

    file: Path
    id: str
    path: str
    digest: str  # of the page when the plan was made
    lines: list[Line]
    dropped: list[Finding]
    flagged: list[Finding]
    own: dict[Line, str]
    edited: bool
    rejected: bool
    reviewed: list[Item]  # the review's items for this page that a person changed

    def draft_for(self, material: Material) -> Draft:
        return Draft(material, self.lines, self.dropped, self.flagged, self.own, self.edited)


class PlanFolder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = workspace.state / local_files.COMPACTION / "plan"
        self.review = self.folder.with_name("review.md")
        # A correction is the user's work, so it outlives its plan and returns with its page.
        self.set_aside = self.folder.with_name("corrected")

    def file_for(self, material: Material) -> Path:
        return (
            self.folder / f"{safe_name(page_name(material.entry.path))} ({safe_name(material.entry.id)}).md"
        )

    def read(self) -> list[Saved]:
        text = unix_lines(decode(self.review.read_bytes()).text) if self.review.is_file() else ""
        return list(self._read_all(self.folder, parse_items(self._workspace.redactor.redact(text))))

    def corrections(self) -> dict[str, Saved]:
        everything = (*self._read_all(self.set_aside, []), *self.read())
        return {saved.id: saved for saved in everything if saved.edited and not saved.rejected}

    def write(self, verdicts: Sequence[Verdict], review: str) -> None:
        self.discard()
        for verdict in verdicts:
            self._save(self.file_for(verdict.draft.material), _render(verdict), durable=verdict.draft.edited)
            if verdict.draft.edited:
                self._aside(verdict.ref).unlink(missing_ok=True)
        if verdicts:
            self._save(self.review, review, durable=False)

    def discard(self) -> None:
        """Remove the whole plan, and set the user's corrections aside."""
        self.remove(self.read(), keep_corrections=True)

    def remove(self, plan: Sequence[Saved], *, keep_corrections: bool) -> None:
        for saved in plan:
            if keep_corrections and saved.edited and not saved.rejected:
                if saved.reviewed:
                    items = "\n".join(render_item(item, []) for item in saved.reviewed)
                    text = unix_lines(decode(saved.file.read_bytes()).text)
                    self._save(saved.file, f"{text}\n## {_FROM_REVIEW}\n\n{items}\n", durable=True)
                private_folder(self.set_aside)
                os.replace(saved.file, self._aside(saved.id))
            else:
                saved.file.unlink(missing_ok=True)
        if not any(self.folder.glob("[!.]*.md")):
            self.review.unlink(missing_ok=True)

    def _save(self, file: Path, text: str, *, durable: bool) -> None:
        private_folder(self.folder)
        text = self._workspace.redactor.redact(text)  # a title is as a person left it
        write_atomically(file, text.encode(), durable=durable, new_mode=0o600)

    def _aside(self, page_id: str) -> Path:
        return self.set_aside / f"{safe_name(page_id)}.md"

    def _read_all(self, folder: Path, review: list[Item]) -> Iterator[Saved]:
        for file in sorted(folder.glob("[!.]*.md")):
            page = parse_page(file.name, file.read_bytes())
            if page.header.problem or not page.id:
                problem = page.header.problem or "the header has no `id`"
                raise MemkitError(f"{file} is not a plan ({problem}). Fix it or delete it.")
            items = parse_items(self._workspace.redactor.redact(page.body))
            earlier = [item for item in items if item.line.section == _FROM_REVIEW]
            items, reviewed = _with_review(page.id, items, [*earlier, *review])
            # A plan from before the lines were recorded counts as all the model's.
            made = text_of(page.fields, "plan-lines").split() if "plan-lines" in page.fields else None
            lines, dropped, flagged, own = _sorted_out(page.id, items, made)
            path, digest, check = (text_of(page.fields, key) for key in ("page", "page-check", "plan-check"))
            rejected = is_true(page.fields, "reject") or text_of(page.fields, "verdict").startswith("reject")
            edited = bool(own) or check != _check(lines)
            yield Saved(file, page.id, path, digest, lines, dropped, flagged, own, edited, rejected, reviewed)


def _with_review(page_id: str, items: list[Item], review: list[Item]) -> tuple[list[Item], list[Item]]:
    """Return a page's items as the review changes them, and the review's items that do."""
    by_handle = {item.handle: item for item in review}
    result, used = [], []
    for item in items:
        other = by_handle.get(handle_of(page_id, item.line)) if item.line.section != _FROM_REVIEW else None
        if other and (other.word in (KEEP, DROP) or handle_of(page_id, other.line) != other.handle):
            line = item.line._replace(text=other.line.text, labels=other.line.labels or item.line.labels)
            result.append(item._replace(line=line, word=DROP if other.word == DROP else KEEP))
            used.append(other._replace(reason=""))
        else:
            result.append(item)
    return result, used


def _sorted_out(
    page_id: str, items: list[Item], made: list[str] | None
) -> tuple[list[Line], list[Finding], list[Finding], dict[Line, str]]:
    """Return the lines for the page, the dropped and flagged ones, and those that a person answers for.

    `made` has the handles of memkit's lines, with a minus before those that it dropped.
    """
    lines, dropped, flagged, own = [], [], [], {}
    for item in items:
        section, handle = item.line.section, handle_of(page_id, item.line)
        line = item.line._replace(section=FACTS) if section == DROPPED else item.line
        is_known = made is None or handle in made or f"-{handle}" in made
        if item.word == DROP:
            dropped += [Finding(line, "you dropped it")] if line.section == FACTS else []
        elif section == DROPPED and item.word != KEEP and is_known:
            dropped.append(Finding(line, item.reason or f"it stands under {DROPPED} in the plan"))
        elif line.section in (*SECTIONS, AGEING):
            lines.append(line)
            if item.word == KEEP or (made is not None and handle not in made):
                own[line] = KEPT if is_known else WRITTEN
            elif item.status == FLAGGED:
                flagged.append(Finding(line, item.reason))
    return lines, dropped, flagged, own


def _check(lines: Sequence[Line]) -> str:
    return hashlib.sha256(repr(sorted(line[:3] for line in lines)).encode()).hexdigest()[:16]


def _render(verdict: Verdict) -> str:
    draft, material = verdict.draft, verdict.draft.material
    made = [handle_of(verdict.ref, line) for line in draft.lines if draft.own.get(line) != WRITTEN]
    made += [f"-{handle_of(verdict.ref, line)}" for line, _ in draft.dropped]
    header: dict[str, Value] = {
        "reject": False,
        "verdict": "refused" if verdict.reasons else "pass",
        "reasons": verdict.reasons,
        "page": material.entry.path,
        "id": material.entry.id,
        "page-check": material.digest,
        "plan-check": "corrected" if draft.edited else _check(draft.lines),
        "plan-lines": " ".join(["made", *made]),
    }
    flags = dict(draft.flagged)
    parts = [f"# {escape_prose(material.entry.title)}", _HELP]
    for section in (*SECTIONS, AGEING):
        lines = [line for line in draft.lines if line.section == section]
        items = [Item(line, KEEP * (line in draft.own), FLAGGED, flags.get(line, "")) for line in lines]
        if items or section == FACTS:
            parts += [f"## {section}", _listed(items, material)]
    if draft.dropped:
        parts += [
            f"## {DROPPED}",
            _listed([Item(line, "", DROPPED, why) for line, why in draft.dropped], material),
        ]
    if verdict.lost:
        searches = [f"- {escape_prose(probe.query)} (from a {probe.origin})" for probe in verdict.lost]
        parts += ["## Searches that would not find the rewrite", "\n".join(searches)]
    return render_header(header) + "\n" + "\n\n".join(filter(None, parts)) + "\n"


def _listed(items: list[Item], material: Material) -> str:
    """Return the items with their sources. Only a quotation has quotation marks, and is read back."""

    def quoted(line: Line) -> list[str]:
        sources = sources_of(line, material, _SOURCE_CHARACTERS)
        return [
            f'"{text}" {labels}'.strip() if line.quotes else f"{labels} {text}" for text, labels in sources
        ]

    return "\n".join(render_item(item, quoted(item.line)) for item in items)
