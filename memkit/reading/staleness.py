"""Which of the files that a hit names have changed in the project's repository since it was said."""

import re
from functools import partial

from indexer.db.catalog import fields_of
from indexer.git import ask_git
from indexer.search.hits import Found
from indexer.syntax.header import text_of
from memkit.git.files import Checkout, find_checkout
from memkit.workspace.workspace import Workspace, working_folder

_SECONDS = 1.0  # for each question to git; a slow repository goes without the mark
_MOST_HITS = 10


def changed_files(workspace: Workspace, hits: list[Found], cwd: str = "") -> list[list[str]]:
    """A list for each hit. Empty outside the repository of the hit's project."""
    changed: list[list[str]] = [[] for _ in hits]
    checkout = find_checkout(cwd or working_folder())
    project = workspace.project_at(cwd) if checkout else None
    if not checkout or not project:
        return changed
    from indexer.syntax.entities import entities_in, same_file

    for number, hit in enumerate(hits[:_MOST_HITS]):
        named = [name for kind, name in entities_in(hit.excerpt) if kind == "file"]
        if named and hit.entry.project == project:
            header = fields_of(workspace.index, [hit.entry]).get(hit.entry.path, {})
            since = _changed_since(checkout, text_of(header, "commit"), hit.entry.ended)
            changed[number] = [file for file in since if any(same_file(file, name) for name in named)][:5]
    return changed


def _changed_since(checkout: Checkout, commit: str, time: str) -> list[str]:
    """Since the session's commit, or if the log named none that is here, the last one before its end."""
    ask = partial(ask_git, checkout.top, git_dir=checkout.git_dir, seconds=_SECONDS)

    def differences(base: str) -> str | None:
        if not re.fullmatch(r"[0-9a-f]{7,64}", base):
            return None
        return ask("diff", "--name-only", "--no-renames", "-z", base, "--")

    listing = differences(commit)
    if listing is None and time:
        before = ask("rev-list", "-1", f"--before={time}", "HEAD")
        listing = differences((before or "").strip())
    return (listing or "").split("\0")[:-1]
