"""The summary at the top of a session's page."""

from collections.abc import Callable, Sequence

from indexer.db.catalog import Entry
from indexer.syntax.derived import SUMMARY
from indexer.syntax.outcome import Outcome
from memkit.format.scaffold import with_block
from memkit.knowledge.lines import Linker, label_of, words_of


def summary_of(outcome: Outcome, path: str = "", planned_in: Sequence[Entry] = ()) -> str:
    """Return the summary of the page at `path`. `planned_in` made the plan that the session carried out."""
    lines = [
        f"- **{label_of(quote)}:** {words_of(quote)} "
        f"[{quote.time[:16].replace('T', ' ') or '↗'}](#^{quote.turn})"
        for quote in (() if outcome.is_short else outcome.quotes)
    ]
    lines[1:1] = [f"- **Planned in:** {Linker(path).link(page.title, page.path)}" for page in planned_in]
    return "\n".join(lines)


def with_summary(text: str, outcome: Outcome, redact: Callable[[str], str]) -> str:
    """Return the text of a page that has no summary yet with that of its `outcome`."""
    return with_block(text, SUMMARY, redact(summary_of(outcome)))
