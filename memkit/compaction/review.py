"""Renders the review of a plan: its totals, and then only what a person should look at."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from indexer.syntax.compacted import SUPERSEDED, split_kind
from indexer.syntax.escaping import escape_prose
from indexer.text.phrasing import counted, shortened
from memkit.compaction.checks import VAGUE
from memkit.compaction.gate import NOT_VERIFIED, Recall, Verdict
from memkit.compaction.marks import mark_in
from memkit.compaction.material import Material
from memkit.compaction.plan_text import DROP, DROPPED, FLAGGED, KEEP, Item, handle_of, render_item, sources_of
from memkit.compaction.selection import Refusal
from memkit.llm.citations import Line, holds_quotation

_SOURCE_CHARACTERS = 160
_TITLE_CHARACTERS = 60
_HELP = f"""\
To overrule an item, change its first word to `{KEEP}` or `{DROP}`, or correct its text. Left alone, a \
flagged fact goes on the page with a mark. A heading links to all of its page's facts. Then run \
`memkit compact`."""


class Report(NamedTuple):
    verdicts: list[Verdict]  # riskiest first
    refusals: list[Refusal]
    recall: Recall = Recall()

    @property
    def passing(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.reasons]


def totals(report: Report) -> list[str]:
    """Return a line each on the pages, the facts and the recall."""
    passing = [verdict.draft for verdict in report.passing]
    before = sum(len(draft.material.data) for draft in passing) / 1000
    after = sum(len(verdict.rewrite) for verdict in report.passing) / 1000
    pages = counted(len(report.verdicts) + len(report.refusals), "page")
    lines = [
        f"Passed: {len(passing)} of {pages}{f', from {before:,.1f} kB to {after:,.1f} kB' * bool(passing)}."
    ]
    flags = [flag.reason for draft in passing for flag in draft.flagged]
    drops = [drop.reason for draft in passing for drop in draft.dropped]
    ageing = [mark.relation for draft in passing for mark in map(mark_in, draft.lines) if mark]
    superseded = ageing.count(SUPERSEDED)
    counts = {
        "flagged": len(flags) - flags.count(NOT_VERIFIED),
        "unverified, as the verifier's reply could not be read": sum(NOT_VERIFIED in flag for flag in flags),
        "more dropped": len(drops) - drops.count(VAGUE),
        "left out as filler": drops.count(VAGUE),
        "superseded": superseded,
        "merged as repeats": len(ageing) - superseded,
    }
    if passing:
        notes = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
        lines.append(f"Facts: {sum(len(draft.facts) for draft in passing):,}{notes}.")
    if (recall := report.recall).probes:
        lines.append(
            f"Recall over {recall.probes} probes: {recall.before:.0%} before, {recall.after:.0%} after, "
            f"{recall.alone:.0%} without the originals."
        )
    return lines


def items_to_review(verdict: Verdict) -> Iterator[tuple[Item, list[str]]]:
    """Yield each dropped, flagged or superseding line, with the quotations to show beside it."""
    draft = verdict.draft
    items = [Item(line, "dropped", DROPPED, why) for line, why in draft.dropped if why != VAGUE]
    for line, why in draft.flagged:
        if why != NOT_VERIFIED:  # the totals say so once
            items.append(Item(line, "flagged", FLAGGED, why.removesuffix(f"; {NOT_VERIFIED}")))
    marks = ((line, mark_in(line)) for line in draft.lines)
    items += [Item(line, "proposed") for line, mark in marks if mark and mark.relation == SUPERSEDED]
    for item in items:
        sources = sources_of(item.line, draft.material, _SOURCE_CHARACTERS)
        shown = () if _is_verbatim(item.line, draft.material) else sources
        quoted = [f'"{text}" {labels}'.strip() for text, labels in shown]
        yield item._replace(handle=handle_of(verdict.ref, item.line)), quoted


def _is_verbatim(fact: Line, material: Material) -> bool:
    """Tell whether the fact is its own quotation."""
    words = split_kind(fact.text)[1]
    return any(holds_quotation(material.shown.get(label, ""), words) for label in fact.labels)


def render_review(report: Report, file_for: Callable[[Material], Path]) -> str:
    parts = ["# Review", "\n".join(totals(report)), _HELP]
    for verdict in report.verdicts:
        items = [render_item(*row) for row in items_to_review(verdict)]
        if items or verdict.reasons:
            material = verdict.draft.material
            title = shortened(material.entry.title, _TITLE_CHARACTERS).replace("[", "(").replace("]", ")")
            file = file_for(material)
            parts.append(f"## [{escape_prose(title)}]({file.parent.name}/{quote(file.name)})")
            parts += [_refused(verdict.reasons), "\n".join(items)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _refused(reasons: Sequence[str]) -> str:
    return f"Refused: {escape_prose('; '.join(reasons))}" if reasons else ""
