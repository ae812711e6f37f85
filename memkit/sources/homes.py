"""The usual places of logs: in an agent's own folder, or in that of VS Code or an editor made from it."""

from collections.abc import Callable
from pathlib import Path

from memkit.machine.paths import app_data, folder_in

VS_CODE = ("Code", "Code - Insiders", "Code - OSS", "VSCodium")
_FORKS = ("Cursor", "Windsurf")
_SERVERS = (".vscode-server", ".vscode-server-insiders", ".cursor-server")  # for SSH, WSL and containers


def homes_in(variable: str, usual: str, *patterns: str) -> Callable[[], list[Path]]:
    """Return a source's `homes`: what matches in the folder that the variable names, or in the usual one."""
    return lambda: [found for each in patterns for found in sorted(folder_in(variable, usual).glob(each))]


def user_folder(editor: str) -> Path:
    return app_data() / editor / "User"


def extension_folders(extension: str) -> list[Path]:
    """Return an extension's own folder in each editor that can run it. They need not exist."""
    users = [*map(user_folder, (*VS_CODE, *_FORKS)), *(Path.home() / name / "data/User" for name in _SERVERS)]
    return [user / "globalStorage" / extension for user in users]
