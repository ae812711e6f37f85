"""Asks git which files it ignores, and which it stores through a filter such as git-crypt or LFS."""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

from indexer.syntax.files import decode, is_storable
from memkit.git.runner import GitError, Runner, nul_separated
from memkit.machine.atomic import write_atomically

_MANY_PATHS = 200
_FOR_NOW = (b"# Excluded by the settings; memkit sync rewrites these lines", b"# End of the excluded pages")
ATTRIBUTES_FILE = ".gitattributes"
_PLAIN = re.compile(r"[\w-]+", re.ASCII)  # all that a pathspec takes as an attribute's value
_PAGE_START = re.compile(rb"---\r?\n(?:.+\n){0,50}?(?:type|id|title): ")


class FilterError(GitError):
    """A file needs one of git's filters, which is missing or fails."""


def is_attributes_file(path: str) -> bool:
    return path.rpartition("/")[2] == ATTRIBUTES_FILE


def as_pattern(path: str) -> str:
    """Return the line of an ignore or attributes file that matches this path."""
    return "/" + re.sub(r"[^\w./-]", lambda found: "?" if found[0] <= " " else f"\\{found[0]}", path)


def _is_prose(data: bytes) -> bool:
    return b" " in data and b"\0" not in data and not data.startswith(b"-----BEGIN ")


class Attributes:
    """Paths are relative to the wiki; `prefix` leads there from the repository's top."""

    def __init__(self, git: Runner, prefix: str) -> None:
        self._git = git
        self._prefix = prefix

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Return those of `paths` that are untracked and ignored, or that lie in another repository."""
        wiki = Path(self._git.checkout.top, self._prefix)

        @cache
        def is_nested(folder: str) -> bool:
            return bool(folder) and (
                (wiki / folder / ".git").exists() or is_nested(folder.rpartition("/")[0])
            )

        nested = {path for path in paths if is_nested(path.rpartition("/")[0])}
        rest = set(paths) - nested
        if len(rest) > _MANY_PATHS:  # git would go through its whole index for each
            rest = self.matching_ignore_rules(rest, "--no-index")
        return nested | (self.matching_ignore_rules(rest) if rest else set())

    def matching_ignore_rules(self, paths: Collection[str], *options: str) -> set[str]:
        # `./` keeps a leading colon from being read as pathspec magic.
        start = f"./{self._prefix}"
        asked = nul_separated(start + path for path in paths)
        try:
            listing = self._git.run(
                "check-ignore", *options, "-z", "--stdin", stdin=asked, GIT_LITERAL_PATHSPECS="0"
            )
        except GitError as error:
            if error.status != 1:  # which means that none is
                raise
            return set()
        return {path.removeprefix(start) for path in listing.split("\0")[:-1]}

    def private_places(self, readers: Collection[str]) -> list[str]:
        """Return the ignored pages and folders, and those with a filter that not all `readers` have."""
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        wiki = f":(literal){self._prefix}" if self._prefix else "."
        ignored = self._git.run(*listing, "--ignored", "--directory", "--", wiki, GIT_LITERAL_PATHSPECS="0")
        filtered = ""
        if self._commands:
            names = set(map(self.filters(readers).get, readers))
            shared = [f"filter={name}" for name in names if len(names) == 1 and _PLAIN.fullmatch(name or "")]
            others = [f":(exclude,attr:{rule})" for rule in ("!filter", "-filter", *shared)]
            filtered = self._git.run(*listing, "--cached", "--", wiki, *others, GIT_LITERAL_PATHSPECS="0")
        places = (path.removeprefix(self._prefix) for path in f"{ignored}{filtered}".split("\0"))
        return [place for place in places if place.lower().endswith(("/", ".md")) and is_storable(place)]

    def filters(self, paths: Collection[str], files: Mapping[str, str] | None = None) -> dict[str, str]:
        """Return the name of the filter of each path that has one.

        `files` gives the blob of each `.gitattributes` of a commit, to use in place of those on disk.
        """
        if not paths:
            return {}
        ask = ("check-attr", "-z", "--stdin", "filter")
        asked = nul_separated(self._prefix + path for path in paths)
        if files is None:
            listing = self._git.run(*ask, stdin=asked)
        else:
            rows = nul_separated(f"100644 {blob}\t{path}" for path, blob in files.items())
            with self._git.scratch_index(rows) as env:
                listing = self._git.run(*ask, "--cached", stdin=asked, **env)
        words = listing.split("\0")
        named = zip(words[0::3], words[2::3], strict=False)
        return {
            path.removeprefix(self._prefix): name
            for path, name in named
            if name not in ("unspecified", "unset", "set")
        }

    def files_in(self, commit: str) -> dict[str, str]:
        """Return the blob of each `.gitattributes` in a commit."""
        return {path: blob for path, blob, _ in self._git.listed_files(commit) if is_attributes_file(path)}

    @cached_property
    def _commands(self) -> set[tuple[str, str]]:
        listing = self._git.attempt("config", "--get-regexp", r"^filter\.") or ""
        return set(re.findall(r"(?m)^filter\.(.+?)\.(clean|smudge|process) \S", listing))

    @property
    def any_set_up(self) -> bool:
        return bool(self._commands)

    def is_set_up(self, name: str) -> bool:
        return any(name == known for known, _ in self._commands)

    def strict_options(self, filters: Mapping[str, str], direction: str) -> list[str]:
        """Return the options that make git stop when one of these filters fails; refuse a missing one.

        Left to itself git carries on, and stores plain text or writes cipher text into the page.
        """
        for path, name in filters.items():
            if not self.is_set_up(name):
                raise FilterError(f"{path} needs git's `{name}` filter, which is not set up on this machine")
        if not filters:
            return []
        running = {name for name, kind in self._commands if kind in (direction, "process")}
        required = sorted(running.intersection(filters.values()))
        return [word for name in required for word in ("-c", f"filter.{name}.required=true")]

    def smudged(self, path: str, name: str, blob: str) -> bytes:
        """Return a blob as a checkout through the filter `name` gives it."""
        with self._filtering(path, name, "smudge") as options:
            try:
                plain = self._git.run_bytes(*options, "cat-file", "--filters", self._option(path), blob)
            except GitError as error:
                stored = self._git.run_bytes("cat-file", "blob", blob)
                if stored.startswith((b"---\n", b"---\r\n")):  # a page from before the filter was set
                    return stored
                raise FilterError(f"git's `{name}` filter cannot read {path} ({error})") from None
        if plain.strip():
            return plain
        # A filter may make nothing of a page from before it was set, and report no error.
        stored = self._git.run_bytes("cat-file", "blob", blob)
        return stored if _is_prose(stored) and decode(stored).encoding.startswith("utf") else plain

    def is_cipher(self, path: str, name: str, blob: str, stored: bytes) -> bool:
        """Tell whether a blob went through the filter, by whether undoing that makes it readable."""
        if _PAGE_START.match(stored):
            return False
        try:
            plain = self.smudged(path, name, blob)
        except FilterError:
            return False
        return bool(_PAGE_START.match(plain)) or (_is_prose(plain) and not _is_prose(stored))

    def cleaned(self, path: str, name: str, data: bytes) -> str:
        """Store a file's bytes through the filter `name`, and return the blob."""
        with self._filtering(path, name, "clean") as options:
            return self._git.run(*options, "hash-object", "-w", self._option(path), "--stdin", stdin=data)

    def _option(self, path: str) -> str:
        return f"--path={self._prefix}{path}"

    @contextmanager
    def _filtering(self, path: str, name: str, direction: str) -> Iterator[list[str]]:
        """Yield the options that apply a filter which the files on disk may not name yet, or any more."""
        options = self.strict_options({path: name}, direction)
        if (current := self.filters([path]).get(path)) == name:
            yield options
            return
        if current:
            raise FilterError(f"{path} has git's `{current}` filter here and `{name}` in another commit")
        with tempfile.TemporaryDirectory(prefix="memkit-") as folder:
            file = Path(folder, "attributes")
            file.write_bytes(os.fsencode(f"* filter={name}\n"))
            yield [*options, "-c", f"core.attributesFile={file}"]

    def exclude(self, paths: Iterable[str]) -> None:
        """Have git ignore these paths in this clone."""
        self._edit_exclusions(lambda old: old + b"\n" + self._patterns(paths))

    def exclude_for_now(self, paths: Collection[str]) -> None:
        """Have git ignore these paths in this clone, in place of those that were last given here."""
        block = b"\n%b\n%b%b\n" % (_FOR_NOW[0], self._patterns(paths), _FOR_NOW[1]) if paths else b""
        self._edit_exclusions(lambda old: re.sub(rb"(?s)\n%b\n.*?%b\n" % _FOR_NOW, b"", old) + block)

    def merge_by_memkit(self, patterns: Iterable[str]) -> None:
        """Have a plain `git pull` in this clone merge these files with memkit, or else by line."""
        file = Path(self._git.checkout.common_dir, "info", "attributes")
        old = file.read_bytes() if file.exists() else b""
        if b"merge=memkit" not in old:
            python = shlex.quote(Path(sys.executable).as_posix())
            driver = f"{python} -P -m memkit.merge %O %A %B %P || git merge-file %A %O %B"
            self._git.run("config", "merge.memkit.driver", driver)
            write_atomically(file, old + "".join(f"\n{each} merge=memkit\n" for each in patterns).encode())

    def _patterns(self, paths: Iterable[str]) -> bytes:
        return os.fsencode("".join(f"{as_pattern(self._prefix + path)}\n" for path in sorted(paths)))

    def _edit_exclusions(self, edit: Callable[[bytes], bytes]) -> None:
        file = Path(self._git.checkout.common_dir, "info", "exclude")
        old = file.read_bytes() if file.exists() else b""
        if edit(old) != old:
            write_atomically(file, edit(old))
