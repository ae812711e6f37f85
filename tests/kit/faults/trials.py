"""A command that meets a fault, held against the same command left alone."""

import re
import sys
from collections import Counter
from pathlib import Path

from tests.kit.faults import victim
from tests.kit.faults.sites import JOBS, MARK, Done, Site, copy_over, expect

# A fork's parent and a summary come in a second write, and a compaction's time differs from run to run.
_LATER_LINES = re.compile(rb"(?m)^(?:parent|compacted): .*\n|^<!-- memkit:(?s:.*?)^<!-- /memkit -->")
_TIME = re.compile(rb"(?m)^compacted: .*\n")


def marks_in(pages: dict[str, bytes]) -> set[bytes]:
    return {mark for data in pages.values() for mark in MARK.findall(data)}


def check_repository(site: Site) -> None:
    site.git("fsck", "--strict", "--no-dangling")
    left = site.git("status", "--porcelain", "--untracked-files=all", "--", ".", ":!records/uses/*.txt")
    expect(not left, f"left uncommitted: {left[:300]}")


class Trial:
    def __init__(self, name: str, folder: Path, model_address: str) -> None:
        self.name, self.arguments = name, JOBS[name].arguments
        self.site = Site(folder / "site", model_address)
        self._start = folder / "start"
        JOBS[name].prepare(self.site)
        copy_over(self.site.folder, self._start)
        self.before = self.site.pages()
        done = self.run_killing("nobody")
        self.after = self.site.pages()
        expect(not done.returncode and self.after != self.before, f"{name} did nothing: {done.stderr[-400:]}")
        self.steps = Counter(re.findall(f"(?m)^{victim.STEP}(.*)", done.stderr))

    def reset(self) -> None:
        copy_over(self._start, self.site.folder)

    def run_killing(self, whom: str, kind: str = "", number: int = 0, delay: float = 0) -> Done:
        command = (sys.executable, "-P", victim.__file__, whom, kind, number, delay)
        return self.site.attempt(*command, *self.arguments)

    def check_nothing_torn_or_lost(self) -> None:
        """Straight after the fault, before any repair."""
        pages = self.site.pages()
        for path, data in pages.items():
            whole = {_LATER_LINES.sub(b"", side[path]) for side in (self.before, self.after) if path in side}
            expect(_LATER_LINES.sub(b"", data) in whole, f"torn: {path}")
        gone = (self.before.keys() & self.after.keys()) - pages.keys()
        expect(not gone, f"gone: {sorted(gone)[:3]}")
        lost = (marks_in(self.before) & marks_in(self.after)) - marks_in(pages)
        expect(not lost, f"lost: {sorted(lost)[:3]}")

    def check_recovery(self, next_command: str) -> None:
        """`search`, `remember` or nothing comes first. Then the command is run again, and must finish."""
        site, note = self.site, ""
        if next_command == "search" and self.before:
            expect(site.search("mark900x0"), "an acknowledged note is not found")
        elif next_command == "remember":
            site.memkit("remember", "Written after the fault")
            note = "notes/Written after the fault.md"
        self._repeat()
        self.check_finished(note)

    def _repeat(self) -> None:
        said = self.site.memkit(*self.arguments)
        if "Compacted" in said and self.site.pages().keys() != self.after.keys():
            self.site.memkit(*self.arguments)  # the first run applied the part of a plan that had been saved

    def check_finished(self, note: str = "") -> None:
        pages = self.site.pages()
        expect(not note or pages.pop(note, None), "the next command's note is gone")
        found, wanted = ({p: _TIME.sub(b"", data) for p, data in s.items()} for s in (pages, self.after))
        # A plan that waited after the fault leaves an empty review page behind, to which Home links.
        waited = b"Nothing waits for you" in pages.get("overviews/Review.md", b"")
        listing = {"overviews/Home overview.md"} if note or waited else set()
        listing |= {"overviews/Review.md"} if waited else set()
        differing = sorted({path for path, _ in found.items() ^ wanted.items()} - listing)
        expect(not differing, f"not as after an undisturbed run: {differing[:3]}")
        check_repository(self.site)
        if self.name == "sync":
            self.site.git("fsck", "--strict", "--no-dangling", folder=self.site.remote)
            tips = {self.site.git("rev-parse", "main", folder=f) for f in (self.site.wiki, self.site.remote)}
            expect(len(tips) == 1, "the remote lacks commits")
