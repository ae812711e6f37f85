"""Code search on Python's standard library, with every docstring removed from what is searched.

python -m evals.code_search [FOLDER] [--sample N] [--seed S] [--with-tests]
"""

import ast
import random
import re
import sys
import sysconfig
import time
import tokenize
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from evals.harness import Seed, print_table, run, scratch_home
from evals.recall_sets import recall_figures
from memkit.reading.code_search import CodeResults, search_code
from memkit.workspace.workspace import Workspace

_LIBRARY = Path(sysconfig.get_paths()["stdlib"])
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_TEST_FOLDERS = {"test", "tests", "idle_test"}
_FEWEST_WORDS = 3


class Definition(NamedTuple):
    path: str
    line: int
    symbol: str
    summary: str  # the first sentence of a function's docstring

    @property
    def name(self) -> str:
        return self.symbol.rpartition(".")[2]

    @property
    def qualified(self) -> str:
        return f"{self.path.removesuffix('.py').removesuffix('/__init__').replace('/', '.')}.{self.symbol}"


def definitions_in(node: ast.AST, path: str, prefix: str = "") -> Iterator[Definition]:
    """By Python's own parser, so the right answers do not depend on the code that is measured."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _DEFINITIONS):
            docstring = (ast.get_docstring(child) or "") if isinstance(child, _FUNCTIONS) else ""
            summary = re.split(r"(?<=\.)\s", " ".join(docstring.split("\n\n")[0].split()))[0]
            yield Definition(path, child.lineno, prefix + child.name, summary)
            yield from definitions_in(child, path, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions_in(child, path, prefix)


def without_docstrings(text: str, tree: ast.Module) -> bytes:
    """Each becomes an empty string, and every line keeps its number."""
    lines = text.encode().split(b"\n")
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, *_DEFINITIONS)) and ast.get_docstring(node) is not None:
            found = node.body[0]
            first, last = found.lineno - 1, found.end_lineno - 1
            emptied = lines[first][: found.col_offset] + b'""' + lines[last][found.end_col_offset :]
            lines[first : last + 1] = [emptied] + [b""] * (last - first)
    return b"\n".join(lines)


def prepare(library: Path, copy: Path, with_tests: bool) -> list[Definition]:
    definitions = []
    for file in sorted(library.rglob("*.py")):
        path = file.relative_to(library)
        if "site-packages" in path.parts or (not with_tests and _TEST_FOLDERS & set(path.parts)):
            continue
        try:
            with tokenize.open(file) as source:
                text = source.read()
            tree = ast.parse(text)
        except (SyntaxError, ValueError):  # the library's tests hold broken files on purpose
            continue
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        (copy / path).write_bytes(without_docstrings(text, tree))
        definitions += definitions_in(tree, path.as_posix())
    return definitions


def rank_of(results: CodeResults, right: list[Definition]) -> int | None:
    places = {(definition.path, definition.line) for definition in right}
    return next((rank for rank, hit in enumerate(results.hits, 1) if (hit.path, hit.line) in places), None)


def recall_row(label: str, ranks: list[int | None]) -> list[object]:
    at_1, at_5, _ = recall_figures(ranks)
    return [label, len(ranks), f"{at_1:.1f}", f"{at_5:.1f}"]


def report(ask: Callable[[str], CodeResults], everything: list[Definition], size: int, seed: int) -> None:
    own = [found for found in everything if not _TEST_FOLDERS & set(found.path.split("/"))]
    documented = [found for found in own if len(found.summary.split()) >= _FEWEST_WORDS]
    described = random.Random(seed).sample(documented, min(size, len(documented)))
    named = random.Random(seed).sample(own, min(size, len(own)))
    uses = Counter(found.name for found in everything)
    answers = [(found, ask(found.name)) for found in named]
    questions = {
        "docstring summary": [rank_of(ask(found.summary), [found]) for found in described],
        "name: any definition of it": [
            rank_of(results, [other for other in everything if other.name == found.name])
            for found, results in answers
        ],
        "name that is defined once": [
            rank_of(results, [found]) for found, results in answers if uses[found.name] == 1
        ],
        "name: the very one sampled": [rank_of(results, [found]) for found, results in answers],
        "module.Class.name": [rank_of(ask(found.qualified), [found]) for found in named],
    }
    print_table(["question", "asked", "hit@1", "hit@5"], [recall_row(*row) for row in questions.items()])


def main(
    folder: Annotated[Path, typer.Argument(help="Python source.")] = _LIBRARY,
    sample: Annotated[int, typer.Option(help="Questions of each kind.")] = 500,
    seed: Seed = 0,
    with_tests: Annotated[bool, typer.Option(help="Index its own tests too.")] = False,
) -> None:
    with scratch_home() as home:
        root, workspace = home / "library", Workspace(home / "no-wiki")
        definitions = prepare(folder, root, with_tests)
        if not definitions:
            sys.exit(f"{folder} holds no Python definitions.")
        seconds = []
        for _ in range(3):
            began = time.perf_counter()
            files = search_code(workspace, "open a file", root=root).searched
            seconds.append(time.perf_counter() - began)
        print(f"{files:,} files, {len(definitions):,} definitions.")
        print(f"First search {seconds[0]:.1f} s, a later one {seconds[-1] * 1000:.0f} ms.\n")
        report(lambda query: search_code(workspace, query, root=root), definitions, sample, seed)


if __name__ == "__main__":
    run(main)
