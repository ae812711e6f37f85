"""Rules about imported names. The layers themselves are import-linter's contracts in pyproject.toml."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent


def imported_names(package, sources=("memkit", "indexer")):
    """Each file of `package`, with each name that it takes from a module in `sources`."""
    for file in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(sources):
                yield from ((file, alias.name) for alias in node.names)


def test_only_the_indexer_writes_conditions_on_the_index():
    assert [file for file, name in imported_names("memkit") if name in ("select", "select_in")] == []


def test_private_names_stay_in_their_module():
    names = (found for package in ("memkit", "indexer", "evals") for found in imported_names(package))
    assert [(file, name) for file, name in names if name[0] == "_" and name != "__version__"] == []


def test_tests_take_nothing_from_the_evals():
    assert list(imported_names("tests", ("evals",))) == []
