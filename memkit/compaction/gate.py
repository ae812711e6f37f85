"""Judges rewrites: are they faithful to their turns, and do searches still find them?"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from indexer.search.trial import Place, trial_rankings
from indexer.syntax.compacted import FACTS, FLAGGED, UNVERIFIED
from indexer.syntax.files import decode
from indexer.syntax.page import parse_page
from memkit.compaction.checks import VAGUE, Finding, fault_in
from memkit.compaction.material import Material
from memkit.compaction.probes import Probe, probes_for
from memkit.compaction.rendering import render_page
from memkit.llm.citations import Line, citation_fault, cite
from memkit.llm.faithfulness import FEW_WORDS
from memkit.store.originals import original_path
from memkit.workspace.workspace import Workspace

FOUND_WITHIN = 5
# A search returns five pages, and it led to only those near the top that hold most of its words.
_LED_TO_WITHIN, _LED_TO_COVERAGE = 3, 0.5
# Among few pages, one shared word is enough to be in the first five; that is not an answer.
_COVERAGE_KEPT = 0.6
# Probes from the page predict real searches only roughly, so only a clear loss refuses it.
_PAGE_PROBES_KEPT = 1 / 3
_FACTS_KEPT = 1 / 3
_ALWAYS_SMALL_ENOUGH = 4096

NOT_VERIFIED = "unverified: the verifier's reply could not be read"


class Draft(NamedTuple):
    material: Material
    lines: list[Line]
    dropped: list[Finding]  # by an earlier look
    flagged: Sequence[Finding] = ()  # of the `lines`
    own: Mapping[Line, str] = {}  # the lines that a person answers for, as KEPT or WRITTEN
    edited: bool = False  # by the user, in the plan
    failure: str = ""  # why the model gave no reply

    @property
    def facts(self) -> list[Line]:
        return [line for line in self.lines if line.section == FACTS]

    @property
    def origins(self) -> dict[Line, str]:
        """Return who answers for each fact that is not simply the model's."""
        flags = {line: UNVERIFIED if why == NOT_VERIFIED else FLAGGED for line, why in self.flagged}
        return flags | dict(self.own)


@dataclass
class Verdict:
    draft: Draft
    rewrite: bytes
    reasons: list[str]  # for refusing; none if it passes
    probes: list[Probe] = field(default_factory=list)  # that found the page as it is
    lost: list[Probe] = field(default_factory=list)

    @property
    def ref(self) -> str:
        return self.draft.material.entry.ref

    @property
    def risk(self) -> tuple[bool, int, float]:
        doubted = len(self.draft.dropped) + sum(flag.reason != NOT_VERIFIED for flag in self.draft.flagged)
        return bool(self.reasons), doubted, len(self.lost) / max(1, len(self.probes))


class Recall(NamedTuple):
    """The share of all probes that find a right page in the first five; 1 if there are no probes."""

    before: float = 1.0
    after: float = 1.0  # once the passing rewrites are applied
    alone: float = 1.0  # the same, without their originals
    probes: int = 0


def sift(
    material: Material, lines: Sequence[Line], own: Collection[Line] = ()
) -> tuple[list[Line], list[Finding]]:
    """Split the lines into the sound ones, each once, and the others. A person's `own` need only cite."""
    kept: dict[tuple[str, str], Line] = {}
    dropped = []
    for line in dict.fromkeys(lines):
        if reason := _fault(material, line, is_own=line in own):
            dropped.append(Finding(line, reason))
        else:
            kept.setdefault((line.section, line.text), line)
    return list(kept.values()), dropped


def _fault(material: Material, line: Line, *, is_own: bool) -> str:
    if line.section == FACTS:
        return (
            citation_fault(line._replace(quotes=()), material.shown) if is_own else fault_in(material, line)
        )
    if unknown := [label for label in line.labels if label not in material.turns]:
        return f"there is no turn {cite(unknown)}"
    return ""


def judge(workspace: Workspace, drafts: Sequence[Draft]) -> tuple[list[Verdict], Recall]:
    """Return a verdict for each draft, riskiest first. Refresh the workspace first."""
    verdicts = [_judge_text(workspace, draft) for draft in drafts]
    on_trial = [verdict for verdict in verdicts if not verdict.reasons]
    probes = probes_for(workspace, [verdict.draft.material for verdict in on_trial]) if drafts else []
    rankings = trial_rankings(
        workspace.index,
        [parse_page(verdict.draft.material.entry.path, verdict.rewrite) for verdict in on_trial],
        [probe.query for probe in probes if probe.origin != "page"],
        [probe.query for probe in probes if probe.origin == "page"],
    )
    for verdict in on_trial:
        _judge_recall(verdict, probes, rankings)
    passing = {verdict.ref for verdict in verdicts if not verdict.reasons}
    recall = _recall(probes, rankings, passing, archive=workspace.settings["compact.archive"])
    return sorted(verdicts, key=lambda verdict: verdict.risk, reverse=True), recall


def _judge_text(workspace: Workspace, draft: Draft) -> Verdict:
    material = draft.material
    lines, dropped = sift(material, draft.lines, draft.own)
    flagged = [flag for flag in draft.flagged if flag.line in lines and flag.line not in draft.own]
    draft = draft._replace(lines=lines, dropped=[*dropped, *draft.dropped], flagged=flagged)
    facts = len(draft.facts)
    supported = facts - sum(FEW_WORDS in flag.reason for flag in flagged)
    stated = facts + sum(drop.reason != VAGUE for drop in draft.dropped)
    rewrite = render_page(material, lines, draft.origins, original_path(workspace, material.entry.id))
    reasons = []
    if not facts:
        nothing = f"none of its {len(draft.dropped)} facts holds up" if draft.dropped else ""
        reasons.append(draft.failure or nothing or "the reply holds no fact that cites a turn")
    elif not draft.edited and supported < _FACTS_KEPT * stated:
        reasons.append(f"only {supported} of its {stated} facts are borne out by their turns")
    elif len(rewrite) >= len(material.data) > _ALWAYS_SMALL_ENOUGH:
        reasons.append("the rewrite is no smaller than the page")
    if material.secret_line:
        reasons.append(f"line {material.secret_line} of the page holds a secret; run `memkit scrub` first")
    return Verdict(draft, rewrite, reasons)


def _rank_of(
    places: Sequence[Place], refs: frozenset[str], counts: Callable[[Place], bool]
) -> tuple[int, float]:
    """Return the rank and coverage of the first of `refs` among the places that count; 0 past the fifth."""
    ahead: set[str] = set()
    for place in filter(counts, places):
        if place.ref in refs:
            return len(ahead) + 1, place.coverage
        ahead.add(place.ref)
        if len(ahead) == FOUND_WITHIN:
            break
    return 0, 0.0


def _judge_recall(verdict: Verdict, probes: Sequence[Probe], rankings: dict[str, list[Place]]) -> None:
    def rank_as(probe: Probe, version: str) -> tuple[int, float]:
        """Rank one version of the page among the other pages as they are."""
        return _rank_of(
            rankings[probe.query],
            frozenset([verdict.ref]),
            lambda place: (
                place.version == version if place.ref == verdict.ref else place.version != "rewrite"
            ),
        )

    for probe in (probe for probe in probes if verdict.ref in probe.answers):
        (rank, coverage), (new_rank, new_coverage) = rank_as(probe, "live"), rank_as(probe, "rewrite")
        if not rank or (probe.origin == "search" and (rank > _LED_TO_WITHIN or coverage < _LED_TO_COVERAGE)):
            continue
        verdict.probes.append(probe)
        if probe.question and probe.question.is_answered_by(verdict.draft.material.page.body):
            is_kept = probe.question.is_answered_by(decode(verdict.rewrite).text)
        else:
            is_kept = probe.origin == "page" or new_coverage >= _COVERAGE_KEPT * coverage
        if not (new_rank and is_kept):
            verdict.lost.append(probe)
    names = {"search": "a past search", "question": "your question"}
    verdict.reasons += [
        f"{names[probe.origin]} would no longer find it: {probe.query}"
        for probe in verdict.lost
        if probe.origin in names
    ]
    made, lost = (sum(probe.origin == "page" for probe in group) for group in (verdict.probes, verdict.lost))
    if made - lost < _PAGE_PROBES_KEPT * made:
        verdict.reasons.append(f"{lost} of {made} recall probes from the page would no longer find it")


def _recall(
    probes: Sequence[Probe], rankings: dict[str, list[Place]], passing: set[str], *, archive: bool
) -> Recall:
    def share(counts: Callable[[Place], bool]) -> float:
        found = sum(_rank_of(rankings[probe.query], probe.answers, counts)[0] > 0 for probe in probes)
        return round(found / len(probes), 4)

    if not probes:
        return Recall()
    alone = share(lambda place: (place.version == "rewrite") == (place.ref in passing))
    after = share(lambda place: place.version != "rewrite" or place.ref in passing) if archive else alone
    return Recall(share(lambda place: place.version != "rewrite"), after, alone, len(probes))
