"""A page's rows in `outcomes`, `ties` and `generated`."""

import json
from typing import Any, NamedTuple

from indexer.db.catalog import OWN_TYPES
from indexer.syntax.derived import OVERVIEW, SUMMARY, checksum_of
from indexer.syntax.header import text_of
from indexer.syntax.outcome import Outcome
from indexer.syntax.page import Page
from indexer.syntax.passages import packable
from indexer.syntax.ties import family_keys, ties_of


class Story(NamedTuple):
    """A session's outcome and ties, with their quotations as JSON."""

    quotes: str
    is_short: bool
    summary: int | None  # the checksum of its summary, while that is as memkit wrote it
    ties: dict[str, str]


def story_of(page: Page, outcome: Outcome) -> Story:
    block = page.derived
    return Story(
        json.dumps(outcome.quotes),
        outcome.is_short,
        checksum_of(block.text) if block and block.kind == SUMMARY and not block.edited else None,
        {
            packable(key): json.dumps(quotes) if quotes else ""
            for key, quotes in ties_of(page, outcome).items()
        },
    )


def tie_rows(page: Page, story: Story | None) -> dict[str, list[tuple[Any, ...]]]:
    """A page with no story has at most one tie, which only serves to mark the overviews as stale."""
    project = packable(page.project)
    if story is None:
        block, about = page.derived, packable(text_of(page.fields, "about"))
        has_overview = bool(block and block.kind == OVERVIEW)
        is_generated = has_overview or (page.type == OVERVIEW and about)
        is_typed_on = not block or block.edited or any(t.text != f"# {page.title}" for t in page.turns)
        return {
            "ties": [(page.type, project, "", "")] if page.type in (*OWN_TYPES, "hub") else [],
            "generated": [(about, has_overview, is_typed_on)] if is_generated else [],
        }
    ties, ref = dict.fromkeys(map(packable, family_keys(page)), "") | story.ties, page.id or page.path
    return {
        "outcomes": [(story.quotes, story.is_short, story.summary)],
        "ties": [(key, project, ref, quotes) for key, quotes in ties.items()],
    }
