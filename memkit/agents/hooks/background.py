"""Starts the detached process that does a hook's slow work, and outlives it and the agent."""

import json
import os
import sys
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from subprocess import Popen


class Job(NamedTuple):
    """What the process is to do. Without a `session` or a `log`, it only updates the index."""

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
