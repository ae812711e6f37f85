"""Records hooks' faults and how captures went, since a hook may not disturb the agent.

Neither record holds anything that was said in a session.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from indexer.errors import MemkitError
from memkit.machine import local_files, places

FAILURES_BEFORE_WARNING = 3
_MAX_BYTES = 100_000


class Fault(NamedTuple):
    time: float
    agent: str
    message: str


class Captures(NamedTuple):
    succeeded: float = 0.0  # when one last did
    failures: int = 0  # since then
    problem: str = ""


def log_file() -> Path:
    return places.state_folder() / local_files.HOOK_LOG


def describe(error: BaseException) -> str:
    """Return a line for the log. An unexpected error gives only its kind and place: it can quote a prompt."""
    if isinstance(error, MemkitError):
        return str(error)
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}. Check the path, its permissions and the free space."
    trace, place = error.__traceback__, ""
    while trace:
        place = f" at {os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}"
        trace = trace.tb_next
    return f"Unexpected {type(error).__name__}{place}. Please report this."


def log_fault(agent: str, message: str) -> None:
    with suppress(OSError):
        file = log_file()
        places.private_folder(file.parent)
        if file.exists() and file.stat().st_size > _MAX_BYTES:
            file.replace(file.with_suffix(".log.old"))
        with file.open("a", encoding="ascii") as log:
            log.write(json.dumps(Fault(int(time.time()), agent[:40], message[:500])._asdict()) + "\n")


def faults() -> list[Fault]:
    """Return the logged faults, oldest first."""
    found = []
    with suppress(OSError):
        for line in log_file().read_bytes().splitlines():
            with suppress(ValueError, TypeError, KeyError):
                row = json.loads(line)
                found.append(Fault(float(row["time"]), str(row["agent"]), str(row["message"])))
    return found


def _captures_file(agent: str) -> Path:
    return places.state_folder() / local_files.CAPTURES / f"{agent}.json"


def captures_of(agent: str) -> Captures:
    try:
        succeeded, failures, problem = json.loads(_captures_file(agent).read_bytes())
        return Captures(float(succeeded), int(failures), str(problem))
    except (OSError, ValueError, TypeError):
        return Captures()


def log_error(agent: str, error: BaseException, *, capturing: bool) -> None:
    """Log the error, and count it as a failed capture if it stopped one."""
    log_fault(agent, describe(error))
    if capturing:
        record_capture(agent, describe(error))


def record_capture(agent: str, problem: str = "") -> None:
    from memkit.machine.atomic import write_atomically

    before = captures_of(agent)
    now = Captures(before.succeeded, before.failures + 1, problem) if problem else Captures(time.time())
    with suppress(OSError):
        write_atomically(_captures_file(agent), json.dumps(now).encode(), durable=False, new_mode=0o600)


def capture_warning(agent: str) -> str:
    """Return a line for the user, once captures keep failing."""
    captures = captures_of(agent)
    if captures.failures < FAILURES_BEFORE_WARNING:
        return ""
    cause = " ".join(captures.problem.split())[:200]
    return f"memkit: the last {captures.failures} captures failed. {cause} See `memkit doctor`."
