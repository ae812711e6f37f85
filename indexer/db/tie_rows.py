"""A page's rows in `outcomes` and `ties`."""

import json
from typing import Any, NamedTuple

from indexer.db.catalog import OWN_TYPES
from indexer.syntax.derived import OVERVIEW, OVERVIEW_TYPES, SUMMARY, checksum_of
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
        key = packable(text_of(page.fields, "about")) if page.type == OVERVIEW else ""
        return {"ties": [(key, project, "", "")] if page.type in (*OWN_TYPES, *OVERVIEW_TYPES) else []}
    ties, ref = dict.fromkeys(map(packable, family_keys(page)), "") | story.ties, page.id or page.path
    return {
        "outcomes": [(story.quotes, story.is_short, story.summary)],
        "ties": [(key, project, ref, quotes) for key, quotes in ties.items()],
    }
