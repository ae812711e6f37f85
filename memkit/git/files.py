"""Reads a repository's location, branch and remote from its files, without starting git."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from memkit.machine.paths import folder_in


class Checkout(NamedTuple):
    top: str
    git_dir: str
    common_dir: str  # shared by all of a repository's worktrees

    @property
    def remotes(self) -> dict[str, str]:
        """The address of each remote, by its name."""
        config = _read(os.path.join(self.common_dir, "config"))
        return dict(re.findall(r'(?m)^\s*\[remote "(.*)"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]+)', config))

    @property
    def remote(self) -> str:
        """The address of `origin`, else of the first remote."""
        remotes = self.remotes
        return str(remotes.get("origin") or next(iter(remotes.values()), "")).strip()

    @property
    def branch(self) -> str:
        head = _read(os.path.join(self.git_dir, "HEAD")).strip()
        if head == "ref: refs/heads/.invalid":  # a reftable repository, whose refs only git can read
            from indexer.git import ask_git

            head = (ask_git(self.top, "symbolic-ref", "HEAD", git_dir=self.git_dir) or "").strip()
            return head.removeprefix("refs/heads/")
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else ""

    @property
    def remote_default(self) -> str:
        """The default branch of `origin`, if a clone recorded it."""
        head = _read(os.path.join(self.common_dir, "refs", "remotes", "origin", "HEAD"))
        return head.strip().removeprefix("ref: refs/remotes/origin/")


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1 << 20)
    except (OSError, ValueError):
        return ""


def find_checkout(folder: str | Path) -> Checkout | None:
    """Find the repository around `folder`, which itself may be gone."""
    top = os.fspath(folder)
    while os.path.isabs(top):
        git_dir = os.path.join(top, ".git")
        if (pointer := _read(git_dir) if os.path.isfile(git_dir) else "").startswith("gitdir:"):
            git_dir = os.path.normpath(os.path.join(top, pointer[7:].strip()))
        if os.path.isfile(os.path.join(git_dir, "HEAD")):
            common = _read(os.path.join(git_dir, "commondir")).strip()
            return Checkout(top, git_dir, os.path.realpath(os.path.join(git_dir, common)))
        if top == (top := os.path.dirname(top)):
            break
    return None


def configured_name(folder: Path) -> str:
    """Return git's `user.name` for that folder's repository, else the user's own."""
    checkout = find_checkout(folder)
    xdg = folder_in("XDG_CONFIG_HOME", "~/.config")
    configs = [os.path.join(checkout.common_dir, "config")] if checkout else []
    for config in (*configs, os.path.expanduser("~/.gitconfig"), os.path.join(xdg, "git", "config")):
        if names := re.findall(r'(?im)^\s*\[user\][^\[]*?^\s*name\s*=\s*"?([^"\r\n#;]+)', _read(config)):
            return str(names[-1]).strip()
    return ""
