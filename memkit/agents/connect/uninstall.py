"""Takes memkit's own files, and its package, off this machine. No wiki is touched."""

import shutil
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from indexer.errors import MemkitError
from memkit.machine import places
from memkit.machine.paths import real
from memkit.workspace.settings import WIKI_FILE, Settings

_DISTRIBUTION = "memkit-wiki"
# A file in the environment -> the installer that made that environment for memkit alone.
_TOOL_INSTALLERS = {
    "uv-receipt.toml": ["uv", "tool", "uninstall"],
    "pipx_metadata.json": ["pipx", "uninstall"],
}


def known_wikis(named: Path | None) -> list[Path]:
    names: list[str | Path] = [named] if named else []
    with suppress(MemkitError):  # broken settings are no reason to stay installed
        settings = Settings()
        names += [settings["wiki"], *(binding["wiki"] for binding in settings.bindings)]
    roots = dict.fromkeys(map(real, names))
    return [root for root in roots if root.is_dir()]


def own_files(wikis: list[Path], *, keep_settings: bool) -> list[Path]:
    """Return the settings, the cache and the state, less any folder that has a wiki in it."""
    folders = [places.cache_folder(), places.state_folder()]
    paths = [] if keep_settings else [places.config_file()]
    paths += [folder for folder in folders if not _holds_wiki(folder, wikis)]
    return [path for path in paths if path.exists()]


def _holds_wiki(folder: Path, wikis: list[Path]) -> bool:
    inside = any(wiki.resolve().is_relative_to(folder.resolve()) for wiki in wikis)
    return inside or any(folder.rglob(WIKI_FILE))


def remove(paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    with suppress(OSError):
        places.config_file().parent.rmdir()


def package_removal() -> tuple[list[str], bool]:
    """Return the command that removes the package, and whether memkit may run it itself.

    It may not in an environment that it shares, nor on Windows, which locks a running program's files.
    """
    for receipt, command in _TOOL_INSTALLERS.items():
        if (Path(sys.prefix) / receipt).exists() and Path(sys.prefix).name == _DISTRIBUTION:
            return [*command, _DISTRIBUTION], sys.platform != "win32" and bool(shutil.which(command[0]))
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "uninstall", _DISTRIBUTION], False
    return ["uv", "pip", "uninstall", "--python", sys.executable, _DISTRIBUTION], False
