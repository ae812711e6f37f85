"""The summary at the top of a session's page, and how a quotation is written there and in overviews."""

from collections.abc import Callable

from indexer.syntax.derived import SUMMARY, derived_in, with_derived
from indexer.syntax.escaping import escape_prose
from indexer.syntax.outcome import COMMIT, FAILING, PULL, TICKET, Outcome, Quote
from indexer.syntax.ties import ERROR
from indexer.syntax.turns import RECAP
from indexer.text.phrasing import shortened
from memkit.format.scaffold import with_block


def plain(text: str) -> str:
    """Return a page's words as inert Markdown on one line."""
    return escape_prose(" ".join(text.split()).replace("](<", "]( <"))


def code(text: str) -> str:
    return plain(text if "`" in text else f"`{text}`")


def label_of(quote: Quote) -> str:
    return "The client's recap" if quote.kind == RECAP else quote.kind.capitalize()


def words_of(quote: Quote, size: int = 1000) -> str:
    text = shortened(quote.text, size, " …")
    if quote.kind in (COMMIT, FAILING, ERROR):
        return code(text)
    if text.endswith(" …") and text.count("`") % 2:  # it was cut inside a code span
        text += "`"
    return plain(text) if quote.kind in (PULL, TICKET) else f"“{plain(text)}”"


def summary_of(outcome: Outcome) -> str:
    return "\n".join(
        f"- **{label_of(quote)}:** {words_of(quote)} "
        f"[{quote.time[:16].replace('T', ' ') or '↗'}](#^{quote.turn})"
        for quote in (() if outcome.is_short else outcome.quotes)
    )


def with_summary(text: str, outcome: Outcome, redact: Callable[[str], str]) -> str:
    """Return a page's text with the summary of its `outcome`, unless a person has edited the one it has."""
    block, summary = derived_in(text), redact(summary_of(outcome))
    if block is None:
        return with_block(text, SUMMARY, summary)
    return text if block.edited or block.text == summary else with_derived(text, block, summary)
