"""Recall by words, hybrid and reranked, and what each costs.

python -m evals.meaning DATA/coding DATA/locomo [--model NAME] [--reranker NAME] [--skip rerank]
python -m evals.meaning --across-languages
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from evals.harness import (
    RecallSets,
    chosen,
    memkit_command,
    print_table,
    run,
    scratch_home,
)
from evals.recall_sets import imported, questions_in, rank_of, recall_figures, set_folders
from memkit.reading.retrieval import SearchRequest, search
from memkit.workspace.workspace import Workspace

WAYS = {
    "lexical": ("lexical", False),
    "default": (None, False),
    "hybrid": ("hybrid", False),
    "rerank": ("hybrid", True),
}

# Model-written. No question shares a word with any page.
ACROSS_LANGUAGES = {
    "Requests timed out because the database ran out of connections.": "数据库连接不够用导致请求超时",
    "Expired login tokens were still accepted by the server.": "为什么过期的登录令牌还能用",
    "We deploy on Tuesday mornings and never before a weekend.": "我们什么时候发布新版本",
    "The build is slow because dependencies are downloaded every time.": "为什么编译这么慢",
    "Invoices round each line to the nearest cent before adding tax.": "发票金额如何四舍五入",
    "Backups are copied to another region every night.": "多久备份一次",
}


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float


def cost_of(wiki: Path, *arguments: object) -> Cost:
    """Of one real command, start-up included."""
    child = subprocess.Popen(memkit_command(wiki, *arguments), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"memkit {arguments[0]} failed.")
    per_megabyte = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_megabyte)


def configure(home: Path, name: str, value: str) -> None:
    command = memkit_command(home / "unused", "config", "set", name, value)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def command_costs(wiki: Path, question: str, ways: list[str]) -> dict[str, Cost]:
    costs = {}
    for way in ways:
        mode, rerank = WAYS[way]
        flags = [*(["--mode", mode] if mode else []), *(["--rerank"] if rerank else [])]
        costs[way] = min(cost_of(wiki, "search", question, "--no-track", *flags) for _ in range(2))
    return costs


def recall(wikis: dict[Path, Path], way: str) -> list[str]:
    ranks, seconds = [], []
    for folder, wiki in wikis.items():
        workspace = Workspace(wiki)
        workspace.refresh()
        for question in questions_in(folder):
            began = time.process_time()
            hits = search(
                workspace, SearchRequest(question.text, mode=WAYS[way][0], rerank=WAYS[way][1])
            ).hits
            seconds.append(time.process_time() - began)
            ranks.append(rank_of(question, [hit.session for hit in hits]))
    at_1, at_5, _ = recall_figures(ranks)
    halves = " / ".join(f"{recall_figures(ranks[start::2])[0]:.1f}" for start in (0, 1))
    return [f"{at_1:.1f}", halves, f"{at_5:.1f}", f"{1000 * sorted(seconds)[len(seconds) // 2]:.0f}"]


def measure(home: Path, sets: list[Path], ways: list[str]) -> None:
    wikis, costs = {}, {}
    # Commands first: a child's peak memory counts that of this process, which loads the models later.
    for number, data in enumerate(sets):
        folders = set_folders(data)
        wikis[data] = {f: imported(f, home / f"wiki-{number}-{place}") for place, f in enumerate(folders)}
        embedding = [cost_of(wiki, "embed") for wiki in wikis[data].values()]
        seconds, megabytes = sum(c.cpu_seconds for c in embedding), max(c.megabytes for c in embedding)
        print(f"{data.name}: embed took {seconds:.0f} s of CPU and {megabytes:.0f} MB", flush=True)
        costs[data] = command_costs(wikis[data][folders[0]], questions_in(folders[0])[0].text, ways)
    heads = ["set", "way", "hit@1", "odd / even", "hit@5", "median CPU ms, loaded", "command: CPU s", "MB"]
    print_table(heads, [])
    for way in ways:
        for data in sets:
            cost = costs[data][way]
            row = [
                data.name,
                way,
                *recall(wikis[data], way),
                f"{cost.cpu_seconds:.2f}",
                f"{cost.megabytes:.0f}",
            ]
            print(f"| {' | '.join(row)} |", flush=True)


def across_languages(home: Path) -> None:
    wiki = home / "languages"
    wiki.mkdir()
    for number, text in enumerate(ACROSS_LANGUAGES):
        (wiki / f"{number}.md").write_text(text, encoding="utf-8")
    cost_of(wiki, "embed")
    workspace = Workspace(wiki)
    for way in ("lexical", "default", "hybrid"):
        requests = (SearchRequest(text, limit=1, mode=WAYS[way][0]) for text in ACROSS_LANGUAGES.values())
        firsts = [[hit.path for hit in search(workspace, request).hits] for request in requests]
        right = sum(first == [f"{number}.md"] for number, first in enumerate(firsts))
        print(f"{way}: {right} of {len(firsts)} Chinese questions put their English page first")


def main(
    sets: RecallSets = (),
    model: Annotated[str, typer.Option(help="A value for embed.model.")] = "",
    reranker: Annotated[str, typer.Option(help="A value for embed.reranker.")] = "",
    skip: Annotated[list[str] | None, typer.Option(help="A way of searching to leave out.")] = None,
    languages: Annotated[bool, typer.Option("--across-languages")] = False,
) -> None:
    skipped = chosen(skip, WAYS) if skip else []
    with scratch_home() as home:
        if reranker:
            configure(home, "embed.reranker", reranker)
        if model or languages:
            configure(home, "embed.model", model or "multilingual")
        if languages:
            across_languages(home)
        if sets:
            measure(home, sets, [way for way in WAYS if way not in skipped])


if __name__ == "__main__":
    run(main)
