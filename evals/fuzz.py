"""Fuzzes the parsers with atheris: python -m evals.fuzz [TARGET…] [--seconds N]. Needs `pip install atheris`.

A finding is an exception other than `MemkitError`, a broken promise, or a second of CPU for one input.
The search goes on after one, and its input is saved. With `--seconds 0`, only the inputs that the search
starts from are checked, which needs no atheris.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from evals.harness import Parts, chosen, run, scratch_home

ROOT = Path(__file__).parent.parent
_SLOW_SECONDS = 1.0
_ODD_VALUES = (
    None,
    True,
    0,
    -1,
    1e308,
    10**30,
    "",
    "\ud83d",
    "0001-01-01T00:00:00+23:59",
    [],
    {},
    [[]],
    [{}],
)
_SIGNS = r"""
    [[ ]] ![[ ]( ``` ~~~ %% $$ <% \\ &#8288; &#55357; ^abcd1234 --- ... {{ }} &a *a !!set ? - > # | "
    [t1] t3-t5 【t2】 NEAR( AND NOT * 2026-02-30 0000 9999 yesterday last week ago 缓存 İ ² ٣ \ud83d
""".split()  # noqa: SIM905
_PAGE = """---
type: decision
title: "Pool: size" # why
tags: [a, b/c]
aliases:
  - Pool
date: 2026-03-04
up: "[[Shop]]"
---
"""
_LINKS = """# Pool

[[Page#^b|text]] ![[a.png]] [t](My%20Page.md#h) #tag `[[no]]` %% [[c]] %%

> - [r]

[r]: <x.md>
"""
_TURNS = """## User · 2026-03-04 10:00:00 ^abcd1234

Run `[[ -f x ]]`
```py
x ^id
```

- **Bash** `ls` ^efgh5678
  > no
"""


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: list[bytes]
    mutate: Callable[[bytes, int, int], bytes] | None = None


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def logs(folder: Path) -> Target:
    """The first byte picks the format. Records are also mutated as JSON, which byte flips rarely keep."""
    from memkit.importing.reading import Rules, read_batches
    from memkit.sources.model import Session
    from memkit.sources.registry import SOURCES, find_logs
    from tests.sources.samples import SAMPLES

    files = [build(folder, ["Why is it slow?", "The pool is small."]) for build in SAMPLES.values()]
    words = sorted(
        {
            word
            for source in (ROOT / "memkit" / "sources").glob("*.py")
            for word in re.findall(r'"([\w$/.<>-]{2,40})"', source.read_text(encoding="utf-8"))
        }
    )

    def check(data: bytes) -> None:
        file = files[data[0] % len(files) if data else 0]
        file.write_bytes(data[1:])
        for log in find_logs([file]).logs:
            if any("report this" in batch.failure for batch in read_batches(log, {}, Rules((), ()))):
                list(SOURCES[log.source].read(log, Session(log.source)))  # for the traceback
                raise AssertionError("a turn cannot be rendered")

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        import atheris

        chance, lines = random.Random(seed), data[1:].split(b"\n")
        with suppress(ValueError, RecursionError):
            if chance.random() < 0.7:
                place = chance.randrange(len(lines))
                changed = _changed(json.loads(lines[place]), chance, words)
                lines[place : place + chance.randrange(2)] = [json.dumps(changed, separators=",:").encode()]
                return (data[:1] + b"\n".join(lines))[:most]
        return atheris.Mutate(data, most)

    seeds = [bytes([number]) + file.read_bytes() for number, file in enumerate(files)]
    return Target(check, [*seeds, bytes([list(SAMPLES).index("claude-code")]) + _tool_call()], mutate)


def _tool_call() -> bytes:
    call = {"type": "tool_use", "id": "c", "name": "Edit", "input": {"file_path": "a.py"}}
    result = {"type": "tool_result", "tool_use_id": "c", "is_error": True, "content": "failed"}
    records = (
        {"type": role, "uuid": role, "sessionId": "s", "message": {"role": role, "content": [block]}}
        for role, block in (("assistant", call), ("user", result))
    )
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def _containers(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _containers(inner)


def _changed(record: Any, chance: random.Random, words: list[str]) -> Any:
    container, word = chance.choice(list(_containers(record)) or [[]]), chance.choice(words)
    value = chance.choice((chance.choice(_ODD_VALUES), word, word, {word: chance.choice(words)}))
    if isinstance(container, dict):
        container[chance.choice([*container, chance.choice(words)])] = value
    else:
        container.append(value)
    return record


def headers(_: Path) -> Target:
    from indexer.db.document import describe
    from indexer.syntax.header import read_header
    from indexer.syntax.page import parse_page
    from memkit.format.headers import render_header, set_fields

    def check(data: bytes) -> None:
        text, page = _text(data), parse_page("a.md", data)
        _storable(describe(page, 1, 1, ""))
        assert read_header(render_header({"title": text})).fields.get("title", "") == text, "a value changed"
        edited = parse_page("a.md", set_fields(page.text, {"tags": ["x"]}).encode())
        assert edited.body == page.body, "setting a key changed the body"
        assert edited.fields["tags"] == ["x"], "the key was not set"

    return Target(check, [_PAGE.encode(), _PAGE.replace("\n", "\r\n").encode("utf-16")])


def _storable(value: object) -> None:
    """SQLite refuses a lone surrogate."""
    json.dumps(value, ensure_ascii=False, default=repr).encode()


def turns(_: Path) -> Target:
    from indexer.db.document import describe
    from indexer.syntax.markup import markup_of
    from indexer.syntax.page import parse_page
    from indexer.syntax.turns import Turn, render_turn

    def check(data: bytes) -> None:
        _storable(describe(parse_page("a.md", data), 1, 1, ""))
        page = parse_page("a.md", render_turn(Turn("abcd1234", "user", _text(data))).encode())
        assert [turn.text for turn in page.turns] == [_text(data)], "a turn did not come back as it was said"
        assert not markup_of(page).links, "a turn's text became a link"

    return Target(check, [_TURNS.encode(), _LINKS.encode()])


def links(_: Path) -> Target:
    from indexer.db.document import describe
    from indexer.syntax.markup import markup_of
    from indexer.syntax.page import parse_page
    from memkit.format.relinking import Relinker

    def check(data: bytes) -> None:
        page = parse_page("a.md", data)
        _storable(describe(page, 1, 1, ""))
        last = page.text.count("\n") + 1
        assert all(0 < link.line <= last for link in markup_of(page).links), "a link is on no line"
        Relinker({"Page.md": "b/New.md", "My Page.md": None}, set())(page.text)

    return Target(check, [_LINKS.encode(), (_PAGE + _LINKS).encode()])


def queries(folder: Path) -> Target:
    from memkit.reading.retrieval import SearchRequest, search
    from memkit.reading.showing import open_ref
    from memkit.workspace.workspace import Workspace

    (folder / "wiki").mkdir()
    (folder / "wiki" / "Pool.md").write_text(_PAGE + _LINKS + _TURNS + "getUserById 缓存 café", "utf-8")
    workspace = Workspace(folder / "wiki")
    workspace.refresh().healing = True  # or a query that SQLite refuses would pass for damage

    def check(data: bytes) -> None:
        typed = os.fsdecode(data.replace(b"\0", b" "))  # as an argument arrives
        search(workspace, SearchRequest(typed))
        open_ref(workspace, typed, 1)

    seeds = ('"pool size" -page src/db.py', "getUserById 缓存 on 4 March 2026", "3 days ago", "Pool#abcd1234")
    return Target(check, [seed.encode() for seed in seeds])


def replies(_: Path) -> Target:
    from memkit.learning.protocol import parse_answer
    from memkit.llm import Reply
    from memkit.llm.citations import parse_reply
    from memkit.llm.faithfulness import why_unsupported

    def check(data: bytes) -> None:
        reply = Reply(_text(data), cut_off=len(data) % 2 == 1)
        parse_answer(reply)
        for line in parse_reply(reply):
            assert line.text and "\n" not in line.text, "a fact is not one line"
            why_unsupported(line.text, ["The pool is not capped at 20 in db/pool.py.", reply.text[::2]])

    return Target(check, [b"- The pool is capped at 20 in `db/pool.py`. [t3, t5]\n1. No (t1-t4)\n2: yes"])


TARGETS = {target.__name__: target for target in (logs, headers, turns, links, queries, replies)}


def _fuzz(name: str, seconds: int, folder: Path) -> None:
    """Never returns: libFuzzer ends the process."""
    import atheris

    with atheris.instrument_imports(include=["memkit", "indexer"]):
        import indexer.syntax.markdown  # noqa: F401  (otherwise loaded later, and not instrumented)
        from indexer.errors import MemkitError

        target = TARGETS[name](folder)
    (folder / "corpus").mkdir()
    for number, seed in enumerate(target.seeds):
        (folder / "corpus" / str(number)).write_bytes(seed)
    quoted = ("".join(f"\\x{byte:02x}" for byte in sign.encode()) for sign in _SIGNS)
    (folder / "signs").write_text("".join(f'"{sign}"\n' for sign in quoted))
    found: set[str] = set()

    def one_input(data: bytes) -> None:
        began = time.process_time()
        try:
            with suppress(MemkitError):
                target.check(data)
            assert time.process_time() - began < _SLOW_SECONDS or data in target.seeds, "slow"
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (place := f"{Path(frame.filename).name}:{frame.lineno}") not in found:
                found.add(place)
                with tempfile.NamedTemporaryFile(prefix=f"memkit-fuzz-{name}-", delete=False) as saved:
                    saved.write(data)
                print(f"  {place} {error!r:.150}; input in {saved.name}", flush=True)

    flags = [
        f"-max_total_time={seconds}",
        f"-dict={folder}/signs",
        f"-artifact_prefix={tempfile.gettempdir()}/",
    ]
    mutator = {"custom_mutator": target.mutate} if target.mutate else {}
    atheris.Setup([name, *flags, "-timeout=30", str(folder / "corpus")], one_input, **mutator)
    atheris.Fuzz()


def _check_seeds(name: str) -> None:
    from indexer.errors import MemkitError

    with scratch_home() as folder:
        target = TARGETS[name](folder)
        for seed in target.seeds:
            with suppress(MemkitError):
                target.check(seed)
    print(f"{name}: {len(target.seeds)} inputs")


def _found_nothing(name: str, seconds: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="memkit-fuzz-") as folder:
        command = [sys.executable, "-m", "evals.fuzz", name, f"--seconds={seconds}", f"--inside={folder}"]
        environment = os.environ | {"HOME": folder, "MEMKIT_HOME": folder}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    runs = re.search(r"Done (\d+) runs", done.stderr)
    outcome = f"{int(runs[1]):,} inputs" if runs else f"stopped: {done.stderr[-1500:]}"
    print(f"{name}: {outcome}, {len(done.stdout.splitlines())} findings\n{done.stdout}", end="", flush=True)
    return bool(runs) and not done.stdout


def main(
    targets: Parts = None,
    seconds: Annotated[int, typer.Option(help="For each target.")] = 60,
    inside: Annotated[Path | None, typer.Option(hidden=True)] = None,
) -> None:
    targets = chosen(targets, TARGETS)
    if not seconds:
        for name in targets:
            _check_seeds(name)
        return
    if inside:
        _fuzz(targets[0], seconds, inside)
    outcomes = [_found_nothing(name, seconds) for name in targets]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    run(main)
