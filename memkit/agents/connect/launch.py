"""The commands that agents run to reach memkit."""

import os
import re
import shlex
import sys
from pathlib import Path

# -E and -P keep PYTHONPATH and the project's directory off the import path, so that a `memkit` or
# `indexer` folder in a project is never run. They also mark a command as one that `connect` wrote.
_MODULE = ("-EP", "-m", "memkit")
SIGNATURE = " ".join(_MODULE)
PLACE_VARIABLES = ("MEMKIT_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME")


def python() -> str:
    """Return the environment's interpreter, by the name that outlasts upgrades. Links are not followed."""
    running = Path(sys.executable)
    plain = running.with_name("python" + (".exe" if sys.platform == "win32" else ""))
    in_environment = sys.prefix != sys.base_prefix and plain.exists()
    return (plain if in_environment else running).as_posix()


def command(*arguments: str) -> list[str]:
    return [python(), *_MODULE, *arguments]


def hook_line(agent: str) -> str:
    """Return a shell line that exits 0 with no reply even when memkit, or its environment, is gone."""
    if sys.platform == "win32" and agent == "claude-code":
        # It uses Git Bash if it finds that, else PowerShell. Both run a path that is quoted after its start.
        quote = '"' if "'" in python() else "'"
        return f"{python()[:3]}{quote}{python()[3:]}{quote} {SIGNATURE} hook {agent}; exit 0"
    if sys.platform == "win32":
        quoted = python().replace("'", "''")
        if agent == "cursor":  # it pipes the event into the line, which must then be one command
            return f"& '{quoted}' {SIGNATURE} hook {agent} 2>$null"
        return f"try {{ & '{quoted}' {SIGNATURE} hook {agent} 2>$null }} catch {{}}; exit 0"
    return f"{shlex.join(command('hook', agent))} 2>/dev/null || true"


def pinned_places() -> dict[str, str]:
    """Return the variables that move memkit's files, for desktop apps, which do not start from a shell."""
    return {name: os.environ[name] for name in PLACE_VARIABLES if os.environ.get(name)}


def is_temporary() -> bool:
    """Tell whether this is an environment of `uvx` or `pipx run`, which their caches throw away."""
    return bool(re.search(r"/(archive-v\d+|\.cache/pipx|Caches/pipx|pipx/\.cache)/", python()))
