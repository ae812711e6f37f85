"""Harming the index. The next command must answer as if nothing had happened."""

import json
import random
import shutil
from collections.abc import Callable
from pathlib import Path

from tests.kit.faults.sites import JOBS, Site, copy_over, expect

_BLOCK = 4096
_QUESTIONS = (
    ("search", "mark3x1 setting", "--no-track", "--json"),
    ("search", "lighthouse", "--no-track", "--json"),
    ("show", "The lighthouse is called mark900x0", "--no-track", "--json"),
    ("scores", "--json"),
    ("lint", "--json"),
    ("status", "--json"),
)


def _overwrite(index: Path, chance: random.Random, filling: bytes) -> None:
    with index.open("r+b") as file:
        file.seek(chance.randrange(index.stat().st_size // len(filling)) * len(filling))
        file.write(filling)


def _flip_bytes(index: Path, chance: random.Random) -> None:
    data = bytearray(index.read_bytes())
    for place in chance.sample([place for place, byte in enumerate(data) if byte], 20):
        data[place] ^= 1 << chance.randrange(8)
    index.write_bytes(data)


HARMS: dict[str, Callable[[Path, random.Random], object]] = {
    "deleted": lambda index, _: index.unlink(),
    "its folder deleted": lambda index, _: shutil.rmtree(index.parent),
    "emptied": lambda index, _: index.write_bytes(b""),
    "cut short": lambda index, chance: index.write_bytes(
        index.read_bytes()[: chance.randrange(index.stat().st_size)]
    ),
    "replaced by noise": lambda index, chance: index.write_bytes(chance.randbytes(50_000)),
    "noise as its log": lambda index, chance: Path(f"{index}-wal").write_bytes(chance.randbytes(50_000)),
    "a block of noise": lambda index, chance: _overwrite(index, chance, chance.randbytes(_BLOCK)),
    "a block of zeros": lambda index, chance: _overwrite(index, chance, bytes(_BLOCK)),
    "twenty bits flipped": _flip_bytes,
}


class IndexTrial:
    def __init__(self, folder: Path) -> None:
        self._site, self._sound = Site(folder / "site"), folder / "sound"
        JOBS["first import"].prepare(self._site)
        self._site.memkit("import", self._site.logs)
        self._site.memkit("remember", "The lighthouse is called mark900x0")
        self._index = Path(json.loads(self._site.memkit("status", "--json"))["index"])
        self._answers = {question: self._site.memkit(*question) for question in _QUESTIONS}
        copy_over(self._site.cache, self._sound)

    def harm(self, name: str, chance: random.Random) -> None:
        copy_over(self._sound, self._site.cache)
        self._site.memkit("status")
        HARMS[name](self._index, chance)
        for question in chance.sample(_QUESTIONS, 2):
            expect(
                self._site.memkit(*question) == self._answers[question], f"`{question[0]}` answers wrongly"
            )
