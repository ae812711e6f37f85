"""The summary at the top of a session's page, and how a quotation is written there and in overviews."""

from itertools import groupby

from indexer.syntax.compacted import COMPACTED
from indexer.syntax.derived import SUMMARY, derived_in, with_derived
from indexer.syntax.escaping import escape_prose
from indexer.syntax.header import text_of
from indexer.syntax.outcome import (
    BY_GIT,
    BY_MODEL,
    COMMIT,
    FAILING,
    PULL,
    RESULT,
    TICKET,
    Outcome,
    OutcomeQuote,
    outcome_of,
    quote_of,
    standing,
)
from indexer.syntax.page import parse_page
from indexer.syntax.ties import ERROR
from indexer.syntax.turns import RECAP
from indexer.text.phrasing import counted, shortened
from memkit.format.resuming import resume_line
from memkit.format.scaffold import with_block
from memkit.format.titles import MODEL, may_retitle, retitled, title_from

_MOST_OF_A_KIND = 12


def plain(text: str) -> str:
    """Return a page's words as inert Markdown on one line."""
    return escape_prose(" ".join(text.split()).replace("](<", "]( <"))


def code(text: str) -> str:
    return plain(text if "`" in text else f"`{text}`")


def label_of(quote: OutcomeQuote) -> str:
    label = "The client's recap" if quote.kind == RECAP else quote.kind.capitalize()
    return f"{label} ({BY_MODEL})" if quote.by == BY_MODEL else label


def words_of(quote: OutcomeQuote, size: int = 1000) -> str:
    text = shortened(quote.text, size, " …")
    if quote.kind in (COMMIT, FAILING, ERROR):
        return code(text)
    if text.endswith(" …") and text.count("`") % 2:  # it was cut inside a code span
        text += "`"
    return plain(text) if quote.by or quote.kind in (PULL, TICKET) else f"“{plain(text)}”"


def summary_of(outcome: Outcome, agent: str, session: str) -> str:
    """Return a session's summary. An outcome that only names its commits is left to their own lines."""
    quotes = [] if outcome.is_short else [quote for quote in outcome.quotes if quote.by != BY_GIT]
    lines = []
    for kind, group in groupby(quotes, lambda quote: quote.kind):
        same = list(group)
        lines += [
            f"- **{label_of(quote)}:** {words_of(quote)} "
            f"[{quote.time[:16].replace('T', ' ') or '↗'}](#^{quote.turn})"
            for quote in same[:_MOST_OF_A_KIND]
        ]
        if rest := same[_MOST_OF_A_KIND:]:
            lines.append(f"- And {counted(len(rest), f'more {kind}')}.")
    if command := resume_line(agent, session):
        lines.append(f"- **Resume:** {code(command)}")
    return "\n".join(lines)


def with_summary(text: str, summary: str) -> str:
    """Return a page's text with this summary, unless a person has edited the one that it has."""
    block = derived_in(text)
    if block is None:
        return with_block(text, SUMMARY, summary)
    return text if block.edited or block.text == summary else with_derived(text, block, summary)


def with_account(path: str, text: str, title: str, outcome: str, last_turn: str) -> str:
    """Return a session page's text with a model's title and outcome, of the turns up to `last_turn`.

    Redact both first. Either may be empty, and neither replaces what a person wrote.
    """
    page = parse_page(path, text.encode(errors="replace"))
    if (title := title_from(title)) and may_retitle(page, MODEL):
        text = retitled(text, title, MODEL)
    said = standing(page.turns)
    cited = next((turn for turn in said if turn.id == last_turn), said[-1] if said else None)
    if not (cited and outcome.strip()) or COMPACTED in page.fields:
        return text
    account = outcome_of(said, quote_of(RESULT, cited, " ".join(outcome.split()), BY_MODEL))
    return with_summary(
        text, summary_of(account, text_of(page.fields, "agent"), text_of(page.fields, "session"))
    )
