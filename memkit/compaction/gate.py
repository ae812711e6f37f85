"""Judges rewrites: are they faithful to their turns, and do searches still find them?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from indexer.search.trial import Place, trial_rankings
from indexer.syntax.compacted import FACTS
from indexer.syntax.header import list_of
from indexer.syntax.page import parse_page
from memkit.compaction.carried import candidates
from memkit.compaction.material import Dropped, Material
from memkit.compaction.probes import Probe, probes_for
from memkit.compaction.rendering import render_page
from memkit.llm.citations import Line, cite
from memkit.llm.faithfulness import is_vague, why_unsupported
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
_VAGUE = "it could be said of any session"


class Draft(NamedTuple):
    material: Material
    lines: list[Line]
    dropped: list[Dropped]  # by an earlier look
    edited: bool = False  # by the user, in the plan
    failure: str = ""  # why the model gave no reply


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
    def risk(self) -> tuple[bool, float, int]:
        return bool(self.reasons), len(self.lost) / max(1, len(self.probes)), len(self.draft.dropped)


class Recall(NamedTuple):
    """The share of all probes that find a right page in the first five; 1 if there are no probes."""

    before: float = 1.0
    after: float = 1.0  # once the passing rewrites are applied
    alone: float = 1.0  # the same, without their originals
    probes: int = 0


def sift(material: Material, lines: Sequence[Line]) -> tuple[list[Line], list[Dropped]]:
    """Split the lines into those that their turns support, each once, and the others."""
    kept: dict[tuple[str, str], Line] = {}
    dropped = []
    for line in dict.fromkeys(lines):
        if (reason := _fault(material, line)) and not _is_carried(material, line):
            dropped.append(Dropped(line, reason))
        else:
            kept.setdefault((line.section, line.text), line)
    return list(kept.values()), dropped


def _is_carried(material: Material, line: Line) -> bool:
    return line.section != FACTS and line in candidates(material)[line.section]


def _is_quoted(material: Material, line: Line) -> bool:
    """Outside the facts, a line holds only quotations and lists of names."""
    source = " ".join(material.turns[label].text for label in line.labels or material.turns)
    source = " ".join([*source.split(), *list_of(material.page.fields, "files")])
    return all(piece.strip(" ,:…") in source for piece in line.text.split("`"))


def _fault(material: Material, line: Line) -> str:
    if unknown := [label for label in line.labels if label not in material.shown]:
        return f"there is no turn {cite(unknown)}"
    if line.section != FACTS:
        return "" if _is_quoted(material, line) else "its words are not in the page"
    if not line.labels:
        return "it cites no turn"
    if is_vague(line.text):
        return _VAGUE
    return why_unsupported(line.text, [material.shown[label] for label in line.labels])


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
    lines, dropped = sift(material, draft.lines)
    draft = draft._replace(lines=lines, dropped=[*dropped, *draft.dropped])
    facts = sum(line.section == FACTS for line in lines)
    false = sum(drop.reason != _VAGUE for drop in draft.dropped)
    rewrite = render_page(material, lines, original_path(workspace, material.entry.id))
    reasons = []
    if not facts:
        nothing = f"none of its {len(draft.dropped)} facts holds up" if draft.dropped else ""
        reasons.append(draft.failure or nothing or "the reply holds no fact that cites a turn")
    elif not draft.edited and facts < _FACTS_KEPT * (facts + false):
        reasons.append(f"only {facts} of its {facts + false} facts are borne out by their turns")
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
        if not new_rank or (probe.origin != "page" and new_coverage < _COVERAGE_KEPT * coverage):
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
