"""Starts the detached process that does a hook's slow work, and outlives it and the agent."""

import json
from typing import TYPE_CHECKING, NamedTuple

from memkit.machine.detached import start_detached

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
    return start_detached("memkit.agents.hooks.capture", json.dumps(job))
