"""Work that a hook hands to a detached process, which outlives it and the agent."""

import json
import os
import sys
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from subprocess import Popen


class Job(NamedTuple):
    """Without a `session` or a `log`, it only brings the index up to date."""

    wiki: str
    agent: str = ""
    named: bool = False  # the wiki, by the user
    session: str = ""
    log: str = ""
    final: bool = False  # the session has ended
    sync: bool = False


def start(job: Job) -> "Popen[bytes]":
    import subprocess

    flags = "-EP" if sys.flags.ignore_environment else "-P"
    command = [sys.executable, flags, "-m", "memkit.agents.hooks.capture", json.dumps(job)]
    detached = 0
    if sys.platform == "win32":
        detached = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.path.abspath(os.sep),  # holds no folder open that the user may want to remove
        start_new_session=True,
        creationflags=detached,
    )
