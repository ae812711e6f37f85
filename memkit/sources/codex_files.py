"""What Codex keeps beside a session's log: its title, its parent's log, and the list of its imports."""

import glob
import os
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path

from memkit.sources.jsonl import file_log, records
from memkit.sources.model import Log
from memkit.sources.shapes import decoded, mappings, string


def title_of(path: str, session: str) -> str:
    index = _in_home(path, "session_index.jsonl")
    return _titles(index).get(session, "") if index else ""


def imported_from(path: str, session: str) -> str:
    """Return the path of the other agent's log of which Codex made this session."""
    imports = _in_home(path, "external_agent_session_imports.json")
    return _sources(imports).get(session, "") if imports else ""


def has_log(path: str, session: str) -> bool:
    """Whether that session's log is in the same folder or the same home as this one."""
    name = f"rollout-*-{glob.escape(os.path.basename(session))}.jsonl*"
    folders = Path(path).parents
    home = next((folder.parent for folder in folders[:4] if folder.name.endswith("sessions")), None)
    elsewhere = (home.glob(f"sessions/*/*/*/{name}"), home.glob(f"archived_sessions/{name}")) if home else ()
    return any(chain(folders[0].glob(name), *elsewhere))


def _in_home(path: str, name: str) -> Log | None:
    for folder in Path(path).parents[:5]:
        with suppress(OSError):
            return file_log("codex", str(folder / name))
    return None


@lru_cache(maxsize=1)
def _titles(index: Log) -> dict[str, str]:
    with suppress(OSError):
        rows = records(index.path, Counter())
        return {string(row.get("id")): string(row.get("thread_name")) for row in rows}
    return {}


@lru_cache(maxsize=1)
def _sources(imports: Log) -> dict[str, str]:
    with suppress(OSError):
        rows = mappings(decoded(Path(imports.path).read_bytes()).get("records"))
        return {string(row.get("imported_thread_id")): string(row.get("source_path")) for row in rows}
    return {}
