"""Writers and readers on one wiki at once. Whatever a writer was told is saved, a reader must find."""

import json
import random
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from tests.kit.faults.sites import BrokenError, Site, add_remote, expect, imported
from tests.kit.faults.trials import check_repository, marks_in


class Crowd:
    def __init__(self, folder: Path, model_address: str) -> None:
        self._site = Site(folder / "site", model_address)
        imported(self._site)
        add_remote(self._site)
        self._saved = [mark.decode() for mark in sorted(marks_in(self._site.pages()))]
        self._numbers = count(1000)
        self.rounds = Counter[str]()
        self.failures: list[str] = []

    def run(self, seconds: float, each: int = 8) -> None:
        writers = [self._remember, self._import, self._sync, self._forget, self._compact, self._add_task]
        writers += [self._remember, self._import]
        readers = [self._search, self._show, self._search, self._survey] * 2
        people = [*writers[:each], *readers[:each]]
        deadline = time.monotonic() + seconds
        with ThreadPoolExecutor(len(people)) as pool:
            list(pool.map(lambda act: self._repeat(act, deadline), people))
        self._repeat(self._check_at_the_end, 0)

    def _repeat(self, act: Callable[[int], None], deadline: float) -> None:
        while True:
            try:
                act(next(self._numbers))
                self.rounds[act.__name__.strip("_")] += 1
            except BrokenError as error:
                self.failures.append(str(error))
            if time.monotonic() > deadline:
                return

    def _remember(self, number: int) -> None:
        self._site.memkit("remember", f"mark{number}x0")
        self._saved.append(f"mark{number}x0")

    def _add_task(self, number: int) -> None:
        self._site.memkit("task", "add", f"Look into mark{number}x0")
        self._saved.append(f"mark{number}x0")

    def _import(self, number: int) -> None:
        for turns in (2, 4):
            self._site.memkit("import", self._site.write_log(number, turns))
            self._saved.append(f"mark{number}x{turns - 1}")

    def _sync(self, _: int) -> None:
        self._site.memkit("sync")

    def _forget(self, number: int) -> None:
        """This also replaces the index under the readers."""
        note = json.loads(self._site.memkit("remember", f"doomed{number}", "--json"))
        self._site.memkit("forget", note["ref"], "--yes")

    def _compact(self, _: int) -> None:
        self._site.memkit("compact", "--yes", "--limit", 3)
        self._site.memkit("restore-page", "--all")

    def _search(self, number: int) -> None:
        self._find(number)

    def _show(self, number: int) -> None:
        mark, ref = self._find(number)
        expect(mark in self._site.memkit("show", ref), f"{ref} does not show {mark}")

    def _find(self, number: int) -> tuple[str, str]:
        mark = random.Random(number).choice((self._saved[-1], self._saved[number % len(self._saved)]))
        hits = json.loads(self._site.memkit("search", mark, "--json"))
        refs = [hit["ref"] for hit in hits if mark in hit["excerpt"] + hit["title"]]
        expect(refs, f"{mark} was acknowledged and is not found")
        return mark, refs[0]

    def _survey(self, number: int) -> None:
        self._site.memkit(*random.Random(number).choice((["status"], ["scores"], ["task", "list"])))

    def _check_at_the_end(self, _: int) -> None:
        check_repository(self._site)
        lost = set(map(str.encode, self._saved)) - marks_in(self._site.pages())
        expect(not lost, f"lost: {sorted(lost)[:3]}")
