"""hit@1, hit@5 and MRR on recall sets, through the real import and search, beside plain FTS5.

python -m evals.recall SET... [--ablate] [--embed] [--misses]
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import apsw
import typer

from evals.harness import RecallSets, print_table, run, scratch_home
from evals.recall_sets import imported, questions_in, rank_of, recall_figures, set_folders
from indexer.db.catalog import Scope, entries
from indexer.search.hits import found_pages
from indexer.search.pages import rank
from indexer.search.ranking import Weights
from memkit import Wiki
from memkit.reading import vectors
from memkit.workspace.workspace import Workspace

Searcher = Callable[[str], list[str]]  # a question -> sessions, best first

_DEPTH = 10
_WITHOUT = {
    "the page's BM25": {"page": 0},
    "the best 100 words": {"window": 0},
    "the best passage": {"passage": 0},
    "words side by side": {"adjacent": 0},
    "words near each other": {"near": 0},
    "the title's extra weight": {"labels": 1},
    "other forms of a word": {"relatives": 0},
    "the lower weight of sub-agents": {"delegated": 1},
    "the exact spelling": {"spelling": 0},
    "the summary's words": {"summary": 0},
    "dates in the question": {"date": 0},
}


def _memkit(wiki: Path, **options: Any) -> Searcher:
    search = partial(Wiki(wiki).search, limit=_DEPTH, track=False, refresh=False, **options)
    return lambda text: [hit.session for hit in search(text)]


def _plain_fts5(wiki: Path) -> Searcher:
    """A row per page, an OR of the question's words, ordered by `bm25`."""
    db = apsw.Connection(":memory:")
    db.execute("CREATE VIRTUAL TABLE pages USING fts5(session UNINDEXED, text, tokenize='porter unicode61')")
    sessions = entries(Workspace(wiki).refresh(), Scope(types=["session"]))
    rows = [(entry.session, (wiki / entry.path).read_text(encoding="utf-8")) for entry in sessions]
    db.executemany("INSERT INTO pages VALUES (?, ?)", rows)

    def search(text: str) -> list[str]:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", text))
        sql = "SELECT session FROM pages WHERE pages MATCH ? ORDER BY bm25(pages) LIMIT ?"
        return [session for (session,) in db.execute(sql, (words, _DEPTH))]

    return search


def _with_weights(wiki: Path, weights: Weights) -> Searcher:
    index = Workspace(wiki).refresh()
    return lambda text: [
        found.entry.session for found in found_pages(index, rank(index, text, weights=weights), _DEPTH)
    ]


def _searchers(wiki: Path, ablate: bool, embed: bool) -> dict[str, Searcher]:
    searchers = {"memkit": _memkit(wiki, mode="lexical"), "FTS5, a row per page": _plain_fts5(wiki)}
    if embed:
        vectors.embed(Workspace(wiki))
        searchers |= {"with vectors": _memkit(wiki), "and `--rerank`": _memkit(wiki, rerank=True)}
    if ablate:
        searchers["memkit's words alone (no links, no decay)"] = _with_weights(wiki, Weights())
        for name, change in _WITHOUT.items():
            searchers[f"… without {name}"] = _with_weights(wiki, Weights(**change))
    return searchers


def _ranks(
    recall_set: Path, home: Path, ablate: bool, embed: bool, misses: bool
) -> dict[str, list[int | None]]:
    ranks: dict[str, list[int | None]] = {}
    for number, folder in enumerate(set_folders(recall_set)):
        wiki = imported(folder, home / f"wiki-{number}")
        for name, searcher in _searchers(wiki, ablate, embed).items():
            for question in questions_in(folder):
                place = rank_of(question, searcher(question.text))
                ranks.setdefault(name, []).append(place)
                if misses and name == "memkit" and place != 1:
                    print(f"{place or '-':>2}  {question.text}")
    return ranks


def main(
    sets: RecallSets,
    ablate: Annotated[bool, typer.Option(help="Also with each part of the ranking off.")] = False,
    embed: Annotated[bool, typer.Option(help="Also with vectors, and the cross-encoder.")] = False,
    misses: Annotated[bool, typer.Option(help="List the questions not answered first.")] = False,
) -> None:
    heads, cells = ["hit@1 / hit@5 / MRR"], {}
    for recall_set in sets:
        with scratch_home() as home:
            ranks = _ranks(recall_set, home, ablate, embed, misses)
        heads.append(f"{recall_set.name}, {len(ranks['memkit'])} questions")
        for name, places in ranks.items():
            cells.setdefault(name, []).append("{:.1f} / {:.1f} / {:.3f}".format(*recall_figures(places)))
    print_table(heads, [[name, *row] for name, row in cells.items()])


if __name__ == "__main__":
    run(main)
