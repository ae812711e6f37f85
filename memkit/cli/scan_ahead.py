"""Looks over the wiki's files on another core, while a reading command is still loading its modules."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memkit.workspace.workspace import Workspace

_COMMANDS = ("search", "ask", "show", "log")
_children: list[tuple[int, int]] = []  # the process, and the pipe from it


def start(command: str, arguments: list[str]) -> None:
    """Fork the look, if the command only reads. Call it before any thread or database is open."""
    if command not in _COMMANDS or not hasattr(os, "fork"):
        return
    reading, writing = os.pipe()
    try:
        child = os.fork()
    except OSError:
        return
    if not child:
        try:
            os.close(reading)
            os.write(writing, _look(arguments))
        finally:
            os._exit(0)  # after any error, the command looks for itself
    os.close(writing)
    _children.append((child, reading))


def _look(arguments: list[str]) -> bytes:
    from indexer.syntax.files import digest_of, scan

    named = arguments[arguments.index("--wiki") + 1] if "--wiki" in arguments else os.getenv("MEMKIT_WIKI")
    if not named:
        from memkit.workspace.workspace import Workspace

        named = str(Workspace.locate().root)
    root = os.path.realpath(os.path.expanduser(named))
    return os.fsencode(f"{root}\0{digest_of(scan(root))}")


def found_no_change(workspace: "Workspace") -> bool:
    """Tell whether the look found the files as the index has them, and this process has written none."""
    from indexer.db.refresh import holds

    if not _children or workspace.index.held.stamps:
        return False
    child, reading = _children.pop()
    with open(reading, "rb") as pipe:
        root, _, digest = os.fsdecode(pipe.read()).partition("\0")
    with suppress(ChildProcessError):  # a parent may have had children's exits ignored
        os.waitpid(child, 0)
    return root == str(workspace.root) and holds(workspace.index, digest)
