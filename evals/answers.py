"""Is the answer in what search, `ask` and the cards show, and how much must be read to see it?

    python -m evals.answers CODING_SET ASKED.jsonl [--ablate] [--embed]

A label has a `question`, its `sessions`, and as `answer` a list of alternatives, each a list of phrases.
`stale` is the same for an answer that was later reversed. Without `answer` it asks about what never was.
answers_held_out.jsonl has twenty more, model-written and model-labelled: never tune on them.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import mean, median
from typing import Annotated, NamedTuple

import apsw
import typer

from evals.harness import Labels, RecallSet, print_table, run, scratch_home
from evals.phrases import Alternatives, holds
from evals.recall_sets import imported
from indexer.db.catalog import Entry, Scope, entries, passages
from indexer.search.exchanges import AnswerWeights
from indexer.search.hits import found_pages
from indexer.search.pages import rank
from indexer.text.tokens import estimated_tokens, tokens_in
from memkit.agents.context.on_request import context_for
from memkit.reading import vectors
from memkit.reading.asking import ask
from memkit.reading.reader import Reader
from memkit.reading.retrieval import SearchRequest, search
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.workspace import Workspace

_FIRST, _ALL = 1200, 4000  # characters that count: of the first hit, and of all
_HITS = 5
_CARD_TOKENS = 800
_HELD_OUT = Path(__file__).with_name("answers_held_out.jsonl")


class Label(NamedTuple):
    question: str
    sessions: Sequence[str] = ()
    answer: Alternatives = ()
    stale: Alternatives = ()


class Shown(NamedTuple):
    page: Entry
    excerpt: str


Searcher = Callable[[str], list[Shown]]


def labels_in(file: Path) -> list[Label]:
    rows = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    return [Label(**{key: row[key] for key in Label._fields if row.get(key)}) for row in rows]


def memkit_search(workspace: Workspace, **options: object) -> Searcher:
    return lambda text: [
        Shown(found.entry, found.excerpt) for found in search(workspace, SearchRequest(text, **options)).found
    ]


def _with_weights(workspace: Workspace, weights: AnswerWeights) -> Searcher:
    index = workspace.index
    return lambda text: [
        Shown(found.entry, found.excerpt)
        for found in found_pages(index, rank(index, text), _HITS, weights=weights)
    ]


def _plain_fts5(workspace: Workspace) -> Searcher:
    """Search a row per passage by `bm25`, and show FTS5's longest snippets, enough to fill the budget."""
    db, pages = apsw.Connection(":memory:"), entries(workspace.index, Scope(types=["session"]))
    db.execute("CREATE VIRTUAL TABLE said USING fts5(page UNINDEXED, text, tokenize='porter unicode61')")
    rows = [(n, p.text) for n, page in enumerate(pages) for p in passages(workspace.index, page.number)]
    db.executemany("INSERT INTO said VALUES (?, ?)", rows)
    sql = "SELECT page, snippet(said, 1, '', '', '…', 64) FROM said WHERE said MATCH ? ORDER BY rank LIMIT 20"

    def snippets(text: str) -> list[Shown]:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", text))
        return [Shown(pages[n], snippet) for n, snippet in db.execute(sql, (words,))]

    return snippets


def _within_budget(hits: list[Shown]) -> list[str]:
    texts, left = [], _ALL
    for hit in hits:
        texts.append(f"{hit.page.title}\n{hit.excerpt}"[:left])
        left -= len(texts[-1])
    return texts or [""]


def _tokens_until_seen(workspace: Workspace, label: Label, hits: list[Shown]) -> int:
    """Count what is read: the hits in order, then the first five pages from their starts, until it shows."""

    def reading() -> Iterator[str]:
        yield from _within_budget(hits)
        for page in list(dict.fromkeys(hit.page for hit in hits))[:_HITS]:
            yield from (passage.text for passage in passages(workspace.index, page.number))

    spent, before = 0, ""
    for text in reading():
        spent += estimated_tokens(text)
        if holds(f"{before} {text}", label.answer):
            break
        before = text
    return spent


def _count(outcomes: Sequence[object]) -> str:
    return f"{sum(map(bool, outcomes))} of {len(outcomes)}"


def search_figures(workspace: Workspace, searcher: Searcher, labels: list[Label]) -> list[str]:
    asked = [(label, searcher(label.question)) for label in labels if label.answer]
    firsts = [(label, _within_budget(hits)[0][:_FIRST]) for label, hits in asked]
    tokens = [_tokens_until_seen(workspace, label, hits) for label, hits in asked]
    return [
        _count([hits and hits[0].page.session in label.sessions for label, hits in asked]),
        _count([holds(first, label.answer) for label, first in firsts]),
        _count([any(holds(text, label.answer) for text in _within_budget(hits)) for label, hits in asked]),
        _count([holds(first, q.stale) and not holds(first, q.answer) for q, first in firsts if q.stale]),
        f"{median(tokens):.0f} / {mean(tokens):.0f}",
    ]


def ask_and_card_figures(workspace: Workspace, project: str, labels: list[Label]) -> list[str]:
    answers = [(label, ask(Reader(Viewer(workspace)), label.question, limit=3)) for label in labels]
    answerable = [(label, answer) for label, answer in answers if label.answer]
    viewer = Viewer(workspace, Level.UNASKED, project)
    cards = [(label, context_for(viewer, label.question).text) for label, _ in answerable]
    return [
        _count([holds(answer.text, label.answer) for label, answer in answerable]),
        _count([any(holds(e.found.excerpt, q.answer) for e in answer.evidence) for q, answer in answerable]),
        _count([not answer.answered for _, answer in answerable]),
        _count([not answer.answered for label, answer in answers if not label.answer]),
        _count([holds(text, label.answer) and tokens_in(text) <= _CARD_TOKENS for label, text in cards]),
    ]


def main(
    coding: RecallSet,
    asked: Labels,
    ablate: Annotated[bool, typer.Option(help="Also leave out each of the picker's signals.")] = False,
    embed: Annotated[bool, typer.Option(help="Also search with vectors.")] = False,
) -> None:
    sets = {
        "given": labels_in(asked),
        "held out": labels_in(Path(__file__).with_name("answers_held_out.jsonl")),
    }
    with scratch_home() as home:
        workspace = Workspace(imported(coding, home / "wiki"))
        project = entries(workspace.refresh(), Scope(types=["session"]))[0].project
        rows = [(name, *ask_and_card_figures(workspace, project, labels)) for name, labels in sets.items()]
        heads = [
            "`ask` leads with it",
            "has it in its evidence",
            "declines wrongly",
            "rightly",
            "cards hold it",
        ]
        print_table(["questions", *heads], rows)
        searchers = {"memkit": memkit_search(workspace, mode="lexical"), "FTS5": _plain_fts5(workspace)}
        for signal in AnswerWeights._fields if ablate else ():
            searchers[f"without `{signal}`"] = _with_weights(workspace, AnswerWeights(**{signal: 0.0}))
        if embed:
            vectors.embed(workspace)
            searchers["with vectors"] = memkit_search(workspace)
            searchers["`--mode hybrid`"] = memkit_search(workspace, mode="hybrid")
        rows = [
            (name, search_name, *search_figures(workspace, searcher, labels))
            for name, labels in sets.items()
            for search_name, searcher in searchers.items()
        ]
    print()
    heads = [
        "session first",
        "answer in the first hit",
        "in all",
        "reversed one first",
        "tokens, median / mean",
    ]
    print_table(["questions", "search", *heads], rows)


if __name__ == "__main__":
    run(main)
