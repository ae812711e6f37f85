"""Starts a module of memkit in a process that outlives this one and its terminal."""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen


def start_detached(module: str, *arguments: str) -> "Popen[bytes]":
    import subprocess

    flags = "-EP" if sys.flags.ignore_environment else "-P"
    detached = 0
    if sys.platform == "win32":
        detached = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        [sys.executable, flags, "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.path.abspath(os.sep),  # holds no folder open that the user may want to remove
        start_new_session=True,
        creationflags=detached,
    )
