"""Size and nesting: python -m evals.limits [refusals] [growth] [huge] [--megabytes N]. For Linux.

refusals  input past each limit, under a cap on memory
growth    ten times the input: how much more CPU time and memory, beyond those of a tiny input
huge      one very large log, of mostly tool output and of nothing but dialogue
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from evals.harness import Parts, chosen, run
from evals.timing import cost_of
from tests.kit.faults.sites import Site, record

MB = 1 << 20
_CAP_BYTES = 500 * MB
_QUICK_SECONDS = 5  # of CPU
_PEAK_MEGABYTES = 300
_IN_PROPORTION = 15  # times the cost, for ten times the input
_DEEP = 200_000

Arguments = tuple[object, ...]
Setup = Callable[[Site], Arguments]


class Run(NamedTuple):
    output: str
    seconds: float  # of CPU
    megabytes: float  # of its largest process


def _measure(setup: Setup, *, capped: bool = False) -> Run:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (_CAP_BYTES, _CAP_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (4 * _QUICK_SECONDS, 4 * _QUICK_SECONDS))

    with tempfile.TemporaryDirectory(prefix="memkit-limits-") as folder, tempfile.TemporaryFile() as output:
        site = Site(Path(folder))
        site.wiki.mkdir()
        (site.folder / "stdin").touch()
        command = [sys.executable, "-m", "memkit", *map(str, setup(site))]
        with (site.folder / "stdin").open("rb") as stdin:
            streams = {"stdin": stdin, "stdout": output, "stderr": output}
            process = subprocess.Popen(
                command, env=site.environment, cwd=folder, preexec_fn=cap if capped else None, **streams
            )
            _, process.returncode, used = os.wait4(process.pid, 0)
        output.seek(0)
        said = output.read(MB).decode(errors="replace")
        return Run(said, used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)


def _given(path: str, pieces: Callable[[], Iterable[str]], *arguments: object) -> Setup:
    """Written piece by piece, since a child's peak memory starts from its parent's."""

    def setup(site: Site) -> Arguments:
        with (site.folder / path).open("w", encoding="utf-8") as file:
            file.writelines(pieces())
        return arguments

    return setup


def _repeated(before: str, unit: str, times: int, after: str = "") -> Callable[[], Iterator[str]]:
    def pieces() -> Iterator[str]:
        yield before
        yield from (unit * min(10_000, times - done) for done in range(0, times, 10_000))
        yield after

    return pieces


def _page(before: str, unit: str, times: int, after: str = "", command: str = "lint") -> Setup:
    return _given("wiki/a.md", _repeated(before, unit, times, after), command)


def _log(before: str, unit: str, times: int, after: str = "") -> Setup:
    """With one sound turn ahead of it."""
    pieces = _repeated(f"{json.dumps(record(1, 1, 0))}\n{before}", unit, times, after + "\n")
    return _given("a.jsonl", pieces, "import", "a.jsonl")


def _message(unit: str, times: int) -> Setup:
    start = '{"type":"user","uuid":"u","sessionId":"session-1","message":{"role":"user","content":"'
    return _log(start, json.dumps(unit)[1:-1], times, '"}}')


def _stdin(megabytes: int, *arguments: object) -> Setup:
    return _given("stdin", _repeated("", "word ", megabytes * MB // 5), *arguments)


def _aliases(levels: int) -> str:
    rows = (f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 3)}]\n" for n in range(1, levels))
    return "k0: &k0 x\n" + "".join(rows)


# What is done, and the words that must tell the user.
_REFUSALS: dict[str, tuple[Setup, str]] = {
    "a log line of 600 MB": (_message("word ", 120 * MB), "line over 64 MB"),
    "a log line nested 200,000 deep": (_log('{"a":', "[", _DEEP, "]" * _DEEP + "}"), "not a JSON object"),
    "a log line of 20 million values": (_log('{"a":[', "{},", 20_000_000, "{}]}"), "1,000,000 values"),
    "a page of 600 MB": (_page("", "word ", 120 * MB, command="status"), "over 64 MB"),
    "a header of 20 MB": (_page("---\n", "key: value\n", 2_000_000, "---\n"), "over 1,000,000 characters"),
    "a header nested 200,000 deep": (_page("---\na: ", "[", _DEEP, "\n---\n"), "nest"),
    "a header of 3^40 aliased values": (_page("---\n", _aliases(41), 1, "---\n"), "aliases"),
    "quotes nested 200,000 deep": (_page("", ">", _DEEP, " [[b]]", "status"), "Pages"),
    "5 MB of Markdown with links": (_page("", "Some words. " * 80 + "[[a]]\n\n", 5200), "4,000,000"),
    "settings nested 200,000 deep": (
        _given("wiki/memkit.toml", _repeated("a = ", "[", _DEEP), "status"),
        "not valid TOML",
    ),
    "a settings key of 200,000 parts": (
        _given("wiki/memkit.toml", _repeated("a", ".a", _DEEP, " = 1"), "status"),
        "over 20 parts",
    ),
    "a note of 600 MB": (_stdin(600, "remember", "-"), "over "),
    "a handoff of 600 MB": (_stdin(600, "handoff", "new", "-"), "over "),
    "a string of 600 MB to scrub": (_stdin(600, "scrub", "--stdin", "--yes"), "over "),
    "a query of 100,000 characters": (
        _given("wiki/a.md", lambda: ["ab"], "search", '("ab ' * 20_000),
        "a.md",
    ),
}


def refusals(_: int) -> bool:
    held = []
    for name, (setup, words) in _REFUSALS.items():
        cost = _measure(setup, capped=True)
        held.append(words in cost.output and "Traceback" not in cost.output and cost.seconds < _QUICK_SECONDS)
        verdict = "ok" if held[-1] else f"FAILED: {cost.output[-300:]}"
        print(f"{name:36}{cost.seconds:6.1f} s{cost.megabytes:6.0f} MB  {verdict}", flush=True)
    return all(held)


def _dialogue() -> Iterator[str]:
    """Messages of about 700 characters, from a vocabulary of 50,000 words in which a few are common."""
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghiklmnoprstu", k=chance.randint(2, 9))) for _ in range(50_000)]
    common = [words[int(len(words) ** chance.random()) - 1] for _ in range(200_000)]
    for number in count():
        line = record(1, 1, number)
        line["message"]["content"] = " ".join(chance.choices(common, k=110)) + "."
        yield json.dumps(line) + "\n"


def _tool_output() -> Iterator[str]:
    """After each message, a command with 20 KB of output; one in a hundred has 5 MB."""
    for number, message in enumerate(_dialogue()):
        call = {
            "type": "tool_use",
            "id": f"c{number}",
            "name": "Bash",
            "input": {"command": f"make t{number}"},
        }
        output = "compiling one more source file: done\n" * (540 if number % 100 else 135_000)
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
        yield message
        for side, block in ((1, call), (0, result | {"is_error": number % 7 == 0})):
            line = record(1, 2, 2 * number + side)
            line["message"]["content"] = [block]
            yield json.dumps(line) + "\n"


def _up_to(lines: Iterator[str], size: int) -> Iterator[str]:
    while size > 0:
        yield (line := next(lines))
        size -= len(line)


def _sessions(number: int) -> Setup:
    def setup(site: Site) -> Arguments:
        for session in range(number):
            site.write_log(session, 10)
        return "import", site.logs

    return setup


def _turns(lines: Callable[[], Iterator[str]], number: int) -> Setup:
    return _given("a.jsonl", lambda: islice(lines(), number), "import", "a.jsonl")


# How to make an input of some size, and the smaller of the two sizes.
_GROWTH: dict[str, tuple[Callable[[int], Setup], int]] = {
    "sessions": (_sessions, 300),
    "messages in a session": (lambda size: _turns(_dialogue, size), 4000),
    "tool calls in a session": (lambda size: _turns(_tool_output, 3 * size), 300),
    "lines in a message": (lambda size: _message("Run `x` on [[a]] #b <c>\n", size), 30_000),
    "fences in a message": (lambda size: _message("```sh\nx\n```\n", size), 8000),
    "links on a page": (lambda size: _page("", "See [[a]] and [b](a.md).\n", size), 12_000),
    "open brackets on a page": (lambda size: _page("[[a]] ", "[a](", size), 10_000),
    "items in a header": (lambda size: _page("---\nup:\n", "- '[[a]]'\n", size, "---\n"), 9000),
}


def growth(_: int) -> bool:
    held = []
    for name, (setup, size) in _GROWTH.items():
        tiny, small, large = (_measure(setup(each)) for each in (1, size, 10 * size))
        # The floors keep noise in a small difference from passing for growth.
        time = (large.seconds - tiny.seconds) / max(small.seconds - tiny.seconds, 0.2)
        memory = (large.megabytes - tiny.megabytes) / max(small.megabytes - tiny.megabytes, 5)
        held.append(max(time, memory) < _IN_PROPORTION and "Traceback" not in large.output)
        print(
            f"{name:26}{10 * size:9,}{large.seconds:6.1f} s (x{time:4.1f}){large.megabytes:6.0f} MB "
            f"(x{memory:4.1f})  {'ok' if held[-1] else 'FAILED'}",
            flush=True,
        )
    return all(held)


def huge(megabytes: int) -> bool:
    held = []
    for name, lines in (("mostly tool output", _tool_output), ("nothing but dialogue", _dialogue)):
        with tempfile.TemporaryDirectory(prefix="memkit-limits-") as folder:
            site, log = Site(Path(folder)), Path(folder, "a.jsonl")
            last = json.dumps(record(1, 3, 0)) + "\n"
            with log.open("w", encoding="utf-8") as file:
                file.writelines(_up_to(lines(), megabytes * 10**6))
                file.write(last)
            settings = (f"{key}={value}" for key, value in site.environment.items())
            cost = cost_of(["env", "-i", *settings, sys.executable, "-m", "memkit", "import", str(log)])
            held.append(cost.megabytes < _PEAK_MEGABYTES and bool(site.search("mark3x0")))
        verdict = "ok" if held[-1] else "FAILED"
        print(
            f"{megabytes} MB of {name:22}{cost.seconds:6.0f} s{cost.megabytes:6.0f} MB  {verdict}", flush=True
        )
    return all(held)


def main(
    parts: Parts = None, megabytes: Annotated[int, typer.Option(help="The size of the huge log.")] = 500
) -> None:
    known = {part.__name__: part for part in (refusals, growth, huge)}
    outcomes = [known[name](megabytes) for name in chosen(parts, known)]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    run(main)
