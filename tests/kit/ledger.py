"""What a simulation typed, forgot and kept private, and the checks of where each word is now."""

import base64
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from memkit.machine import places
from memkit.workspace.workspace import Workspace
from tests.kit.support import git, snapshot


class Ledger:
    def __init__(self) -> None:
        self.typed: dict[str, set[str]] = {}  # each turn and word, with the ids of the page and turn it is in
        self.replaced: set[str] = set()  # by a restore; they must be in git or a backup
        self.local: dict[str, Path] = {}  # in an ignored page of that clone
        self.unshared: set[str] = set()  # ignored, excluded or on a side branch
        self.excluded: set[str] = set()
        self.copied: set[str] = set()  # a person's copy may keep these after their page is forgotten
        self.forgotten: set[str] = set()  # words
        self.forgotten_ids: set[str] = set()

    @property
    def wanted(self) -> set[str]:
        return {text for text, ids in self.typed.items() if not ids & self.forgotten_ids} - self.replaced

    def held_by(self, clone: Workspace) -> set[str]:
        text = "\n".join(working_files(clone).values())
        return {wanted for wanted in self.wanted if wanted in text}

    def losses(self, clones: list[Workspace], *, archive: bool) -> list[str]:
        faults = []
        for clone in clones:
            files = working_files(clone)
            text = "\n".join(
                text for path, text in files.items() if archive or not _is_shared_original(clone, path)
            )
            expected = (each for each in self.wanted if self.local.get(each, clone.root) == clone.root)
            faults += [f"lost: {each[:40]}" for each in expected if each not in text]
        kept = "".join(_objects(clone.root) + _bytes_under(clone.root / ".memkit") for clone in clones)
        replaced = (word for word in self.replaced if not self.typed[word] & self.forgotten_ids)
        return sorted(
            {*faults, *(f"in no commit or backup: {word}" for word in replaced if word not in kept)}
        )

    def leaks(self, clones: list[Workspace], remote: Path, *, encrypted: bool, scrubbed: bool) -> list[str]:
        """Until the history is `scrubbed`, git may hold what was forgotten."""
        gone = (self.forgotten - self.copied) | self.excluded
        in_git = gone if scrubbed else self.excluded
        texts = [
            ("the remote", _objects(remote), in_git | self.unshared),
            ("the remote, in the clear", _objects(remote, decrypt=False), self.typed if encrypted else ()),
            ("a cache", _bytes_under(places.cache_folder()) + _bytes_under(places.state_folder()), gone),
            *((f"the files of {clone.root.name}", _bytes_under(clone.root), gone) for clone in clones),
            *((f"the history of {clone.root.name}", _objects(clone.root), in_git) for clone in clones),
        ]
        found = ((place, sorted(word for word in words if word in text)) for place, text, words in texts)
        return [f"{words[0][:40]} is in {place}" for place, words in found if words]


def working_files(clone: Workspace) -> dict[str, str]:
    files = snapshot(clone.root).items()
    return {path: data.decode() for path, data in files if not path.startswith(".memkit/")}


def shared_files(clone: Workspace) -> dict[str, str]:
    listed = git(clone.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return {path: text for path, text in working_files(clone).items() if path in listed}


def _is_shared_original(clone: Workspace, path: str) -> bool:
    return path.startswith("archive/") and bool(git(clone.root, "ls-files", path))


def _bytes_under(folder: Path) -> str:
    return "\n".join(f"{path}\n{data.decode('latin-1')}" for path, data in snapshot(folder).items())


def _objects(folder: Path, *, decrypt: bool = True) -> str:
    command = ["git", "-C", str(folder), "cat-file", "--batch-all-objects", "--batch"]
    data = subprocess.run(command, check=True, capture_output=True).stdout
    for cipher in re.findall(rb" blob \d+\n([A-Za-z0-9+/=\n]+\n)\n", data) if decrypt else ():
        with suppress(ValueError):
            data += base64.b64decode(cipher)
    return data.decode("latin-1")
