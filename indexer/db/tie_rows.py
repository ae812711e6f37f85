"""A page's rows in `outcomes` and `ties`."""

import json
from typing import Any

from indexer.db.catalog import OWN_TYPES
from indexer.syntax.derived import OVERVIEW, OVERVIEW_TYPES, SUMMARY, checksum_of
from indexer.syntax.header import text_of
from indexer.syntax.outcome import outcome_of
from indexer.syntax.page import Page
from indexer.syntax.passages import packable
from indexer.syntax.ties import ties_of


def tie_rows(page: Page) -> dict[str, list[tuple[Any, ...]]]:
    """Any other page that overviews list or are has one tie, which only serves to mark them as stale."""
    project, page_type = packable(page.project), page.type
    if page_type != "session":
        key = packable(text_of(page.fields, "about")) if page_type == OVERVIEW else ""
        return {"ties": [(key, project, "", "")] if page_type in (*OWN_TYPES, *OVERVIEW_TYPES) else []}
    outcome, block, ref = outcome_of(page.turns), page.derived, page.id or page.path
    summary = checksum_of(block.text) if block and block.kind == SUMMARY and not block.edited else None
    ties = {packable(key): quotes for key, quotes in ties_of(page, outcome).items()}
    return {
        "outcomes": [(json.dumps(outcome.quotes), summary)],
        "ties": [(key, project, ref, json.dumps(quotes) if quotes else "") for key, quotes in ties.items()],
    }
