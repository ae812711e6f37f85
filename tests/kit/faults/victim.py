"""Runs one memkit command, and kills it in the middle of a chosen write.

    python victim.py WHOM KIND NUMBER DELAY ARGUMENT…

The kill comes DELAY seconds after step NUMBER of KIND begins. Counting steps, not seconds since the start,
keeps kills out of Python's start-up and spreads them alike on any machine. WHOM is `process`, `group`
or `nobody`, which lists the steps on stderr.
"""

import os
import signal
import sys
import threading
from collections import Counter
from typing import Any

STEP = "step: "
_WRITING_GIT = frozenset(
    "init update-index write-tree commit-tree update-ref repack hash-object fetch push config".split()  # noqa: SIM905
)


def _kind(event: str, details: tuple[Any, ...]) -> str:
    if event == "subprocess.Popen":
        return next((f"git {word}" for word in details[1] if word in _WRITING_GIT), "")
    if event in ("os.rename", "os.remove") and str(details[0]).startswith(os.getcwd()):
        return "page" if str(details[event == "os.rename"]).endswith(".md") else "other file"
    return ""


def _kill(whom: str) -> None:
    (os.killpg if whom == "group" else os.kill)(os.getpid(), signal.SIGKILL)


def main() -> None:
    whom, kind, number, delay, *arguments = sys.argv[1:]
    os.setsid()  # its group holds nothing but itself and its children
    own_id, seen = os.getpid(), Counter[str]()

    def watch(event: str, details: tuple[Any, ...]) -> None:
        if not (step := _kind(event, details)) or os.getpid() != own_id:
            return
        seen[step] += 1
        if whom == "nobody":
            print(STEP + step, file=sys.stderr)
        elif (step, seen[step]) == (kind, int(number)):
            timer = threading.Timer(float(delay), _kill, [whom])
            timer.daemon = True  # a command that finishes first does not count as killed
            timer.start() if float(delay) else _kill(whom)

    sys.addaudithook(watch)
    from memkit.cli.app import run

    run(arguments)


if __name__ == "__main__":
    main()
