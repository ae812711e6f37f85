"""Judges a whole plan: it tries the short pages in the index, and refuses those that would cost recall."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from indexer.db.document import Document, content_checksum, describe
from indexer.db.index import Progress
from indexer.db.refresh import on_trial
from indexer.syntax.page import parse_page
from indexer.syntax.turns import PAGE
from indexer.text.phrasing import shortened
from memkit.compaction.questions import Answered, Probe, answer, configured_file, read_questions
from memkit.compaction.selection import FullPage
from memkit.learning.lessons import Lesson
from memkit.retention.tracking import past_queries
from memkit.store.originals import full_text, is_compacted, original_path
from memkit.store.versions import History, Known
from memkit.workspace.workspace import Workspace

_PROMPTS_PER_PAGE, _SEARCHES_PER_PAGE = 2, 5
_PROBE_CHARACTERS = 120
_ALWAYS_SMALL_ENOUGH = 4096


@dataclass
class Verdict:
    full: FullPage
    lesson: Lesson | None = None  # what the session taught, if it had not been learned
    short: bytes = b""
    reasons: list[str] = field(default_factory=list)  # for refusing; none if it passes

    @property
    def ref(self) -> str:
        return self.full.entry.ref


class Recall(NamedTuple):
    """The share of the probes that find a right page among the first five; 1 if there are no probes."""

    before: float = 1.0
    after: float = 1.0  # once the pages that pass are compacted
    probes: int = 0


def judge(workspace: Workspace, verdicts: Sequence[Verdict], progress: Progress) -> Recall:
    """Add to the verdicts the reasons to refuse their short pages. Refresh the workspace first."""
    for verdict in (verdict for verdict in verdicts if not verdict.reasons):
        if secrets := workspace.redactor.findings(verdict.full.page.text):
            verdict.reasons.append(
                f"line {secrets[0].line} of the page holds a secret; run `memkit scrub` first"
            )
        elif len(verdict.short) >= len(verdict.full.data) > _ALWAYS_SMALL_ENOUGH:
            verdict.reasons.append("the short page is no smaller")
    passing, history = [verdict for verdict in verdicts if not verdict.reasons], History(workspace)
    if not (probes := _probes(workspace, passing) if passing else {}):
        return Recall()
    documents = {verdict.ref: _documents(workspace, history, verdict) for verdict in passing}

    def answers(what: str) -> list[Answered]:
        found = []
        for probe in probes:
            found.append(answer(workspace, probe))
            progress(what, len(found), len(probes))
        return found

    before = after = answers("Measuring recall")
    while passing:
        with on_trial(workspace.index, [each for verdict in passing for each in documents[verdict.ref]]):
            after = answers("Trying the short pages")
        lost = [new for old, new in zip(before, after, strict=True) if old.is_found and not new.is_found]
        if not lost:
            break
        for each in lost:
            _refuse_for(each, probes[each.question], passing)
        passing, after = [verdict for verdict in passing if not verdict.reasons], before
    shares = (round(sum(each.is_found for each in found) / len(probes), 4) for found in (before, after))
    return Recall(next(shares), next(shares), len(probes))


def _probes(workspace: Workspace, verdicts: Sequence[Verdict]) -> dict[Probe, str]:
    """Return the searches that must go on finding their pages, each with where it is from."""
    probes = {}
    searches = past_queries(workspace, [verdict.full.entry for verdict in verdicts], _SEARCHES_PER_PAGE)
    for verdict in verdicts:
        page = frozenset([verdict.ref])
        prompts = [turn.text for turn in verdict.full.folded if turn.speaker in ("user", PAGE)]
        for prompt in sorted(prompts, key=len)[-_PROMPTS_PER_PAGE:]:
            probes[Probe(shortened(" ".join(prompt.split()), _PROBE_CHARACTERS, ""), page)] = "its own prompt"
        probes |= {Probe(query, page): "a past search" for query in searches[verdict.full.entry.path]}
    if file := configured_file(workspace):
        probes |= {each: "your question" for each in read_questions(workspace, file) if each.answers}
    return probes


def _refuse_for(lost: Answered, origin: str, passing: list[Verdict]) -> None:
    """Refuse the page that a probe no longer finds, or else those that took its place, or else all."""
    own = [verdict for verdict in passing if verdict.ref in lost.question.answers]
    for verdict in own or [verdict for verdict in passing if verdict.ref in lost.refs] or passing:
        verdict.reasons.append(
            f"{origin} would no longer find {'it' if own else 'its page'}: {lost.question.text}"
        )


def archived_text(workspace: Workspace, history: History, full: FullPage) -> bytes | None:
    """Return what the archive is to hold of a page; None if it is to hold nothing."""
    entry = full.entry
    if not (
        workspace.settings["compact.archive"]
        or (workspace.root / original_path(workspace, entry.id)).exists()
    ):
        return None
    known = Known(entry.id, entry.path, True)
    return (is_compacted(full.data) and full_text(workspace, history, known, full.data)) or full.data


def _documents(workspace: Workspace, history: History, verdict: Verdict) -> list[Document]:
    files = {
        original_path(workspace, verdict.ref): archived_text(workspace, history, verdict.full),
        verdict.full.entry.path: verdict.short,
    }
    return [
        describe(parse_page(path, data), 0, content_checksum(data), "")
        for path, data in files.items()
        if data
    ]
