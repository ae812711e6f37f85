"""What the benchmarks share: their command line, a scratch home, the real command, and tables."""

import os
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

_SET = "A folder with projects/ and questions.jsonl, or a folder of such folders."

RecallSet = Annotated[Path, typer.Argument(exists=True, file_okay=False, help=_SET)]
RecallSets = Annotated[list[Path], typer.Argument(exists=True, file_okay=False, help=_SET)]
Labels = Annotated[Path, typer.Argument(exists=True, help="A file of labels, or a folder of such files.")]
Parts = Annotated[list[str] | None, typer.Argument(help="The parts to run. Default: all.")]
Seed = Annotated[int, typer.Option(help="Seeds the random choices.")]


def run(main: Callable[..., None]) -> None:
    """Run `main` with its parameters read from the command line. Its module's docstring is the help."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    unwrapped = "\b\n" + (sys.modules[main.__module__].__doc__ or "").replace("\n\n", "\n\n\b\n")
    app.command(help=unwrapped)(main)
    app()


def chosen(names: Sequence[str] | None, known: Collection[str]) -> list[str]:
    """Return `names`, or all that are known if there are none. An unknown name is a usage error."""
    if unknown := [name for name in names or () if name not in known]:
        raise typer.BadParameter(f"{unknown[0]} is not one of {', '.join(known)}")
    return list(names or known)


@contextmanager
def scratch_home() -> Iterator[Path]:
    """A throw-away HOME for this process and its children. Downloaded models stay where they are."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="memkit-eval-") as folder:
        os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
        for name in [name for name in os.environ if name.startswith(("MEMKIT_", "XDG_"))]:
            del os.environ[name]
        os.environ["HOME"] = os.environ["USERPROFILE"] = folder
        try:
            yield Path(folder)
        finally:
            os.environ.clear()
            os.environ.update(before)


def memkit_command(wiki: Path, *arguments: object) -> list[str]:
    return [sys.executable, "-m", "memkit", "--wiki", str(wiki), *map(str, arguments)]


def print_table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (heads, ["---"] * len(heads), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
