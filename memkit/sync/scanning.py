"""Scans every file version, file name and message that is about to be pushed."""

import os
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from indexer.errors import MemkitError
from indexer.text.phrasing import listed
from memkit.git.journal import is_inside
from memkit.git.objects import Commit, Objects, beyond
from memkit.machine.paths import command_words
from memkit.removal.epochs import plain_message
from memkit.store.secrets import PRIVATE, secrets_in
from memkit.workspace.workspace import Workspace

_SCANNER_SECONDS = 600
_NAMED = 5


class SecretFoundError(MemkitError):
    """A push was stopped. The message names the places, never the secret."""

    def __init__(self, places: list[str]) -> None:
        advice = (
            "`memkit scrub` to take it out of the pages, then `memkit sync --clean`"
            if all(place.endswith(f"({PRIVATE})") for place in places)
            else "`memkit sync --clean` to take it out of the pages and the unpushed commits, or add a false "
            "alarm to `redact.allow`"
        )
        super().__init__(f"Nothing was pushed: there is a secret in {listed(places, _NAMED)}. Run {advice}.")


def scan(workspace: Workspace, objects: Objects, commit: str, tip: str | None) -> None:
    """Raise unless all that `commit` adds to the remote's `tip` may leave."""
    revisions = beyond(commit, tip)
    commits = objects.commits(*revisions)
    leaving = set(objects.repository.run("rev-list", "--objects", "--no-object-names", *revisions).split())
    paths: dict[str, set[str]] = defaultdict(set)
    for each in commits:
        for path, file in each.files.items():
            if file and file.blob in leaving:
                paths[file.blob].add(path)
    names = {path for each in commits for path, file in each.files.items() if file} - objects.tree(tip).keys()
    if places := _secret_places(workspace, objects, commits, paths, names):
        raise SecretFoundError(places)
    if command := workspace.settings["sync.scanner"]:
        _run_scanner(command, objects, commits, paths)


def _secret_places(
    workspace: Workspace, objects: Objects, commits: list[Commit], paths: dict[str, set[str]], names: set[str]
) -> list[str]:
    redactor = workspace.redactor
    places: dict[str, str] = {}
    for blob, data in objects.stream(list(paths)):
        for path in paths[blob]:
            for found in secrets_in(redactor, path, data)[:1]:
                places[path] = f"{redactor.redact(path)}:{found.line} ({found.kind})"
    for path in sorted(names):
        if secrets_in(redactor, path, path.encode(errors="replace")):
            places.setdefault(path, f"the name of {redactor.redact(path)}")
    messages = (each for each in commits if redactor.findings(plain_message(each)))
    return [*places.values(), *(f"the message of commit {each.id[:8]}" for each in messages)]


def _run_scanner(command: str, objects: Objects, commits: list[Commit], paths: dict[str, set[str]]) -> None:
    """Run the user's scanner on all that would leave. Its output may hold the secret, so is not shown."""
    words = _scanner_words(command)
    with tempfile.TemporaryDirectory(prefix="memkit-") as folder:
        Path(folder, "messages.txt").write_text("\n\n".join(each.message for each in commits), "utf-8")
        for blob, data in objects.stream(list(paths)):
            path = min(paths[blob])
            copy = Path(folder, blob[:12], path if is_inside(path) else "file")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)
        arguments = [word.replace("{}", folder) for word in words] + ([] if "{}" in command else [folder])
        try:
            done = subprocess.run(
                arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SCANNER_SECONDS, cwd=folder
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = error.strerror if isinstance(error, OSError) else "it took too long"
            raise MemkitError(
                f"Nothing was pushed: {words[0]} failed ({cause}). Check `sync.scanner`."
            ) from None
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace")
        named = sorted({min(paths[blob]) for blob in paths if blob[:12] in output})
        where = f" on {listed(named, _NAMED)}" if named else ""
        raise MemkitError(
            f"Nothing was pushed: {words[0]} exited with {done.returncode}{where}. Run it on the wiki to see "
            "why; `memkit scrub --history --stdin` removes a secret that memkit's own rules miss."
        )


def _scanner_words(command: str) -> list[str]:
    try:
        words = command_words(command)
    except ValueError:
        words = []
    program = shutil.which(words[0]) if words else None
    if program is None:
        raise MemkitError(
            f"Nothing was pushed: the scanner `{command}` was not found. Install it, or unset `sync.scanner`."
        )
    return [os.path.abspath(program), *words[1:]]
