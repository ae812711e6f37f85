"""Records when each agent last ran a hook or the server: the evidence that it is connected."""

from contextlib import suppress
from pathlib import Path

from memkit.machine import local_files, places

HOOK, SERVER = "hook", "server"


def _file(agent: str, what: str) -> Path:
    return places.state_folder() / local_files.RUNS / f"{agent}.{what}"


def record_run(agent: str, what: str) -> None:
    file = _file(agent, what)
    with suppress(OSError):
        if not file.parent.is_dir():
            places.private_folder(file.parent.parent)
            places.private_folder(file.parent)
        file.touch()


def last_run(agent: str, what: str) -> float:
    """Return the time, or 0 if it has not run."""
    try:
        return _file(agent, what).stat().st_mtime
    except OSError:
        return 0.0


def forget_runs(agent: str) -> None:
    for what in (HOOK, SERVER):
        with suppress(OSError):
            _file(agent, what).unlink()
