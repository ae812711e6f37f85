"""Where VS Code and the editors made from it keep their data."""

from pathlib import Path

from memkit.machine.paths import app_data

VS_CODE = ("Code", "Code - Insiders", "Code - OSS", "VSCodium")
_FORKS = ("Cursor", "Windsurf")
_SERVERS = (".vscode-server", ".vscode-server-insiders", ".cursor-server")  # for SSH, WSL and containers


def user_folder(editor: str) -> Path:
    return app_data() / editor / "User"


def extension_folders(extension: str) -> list[Path]:
    """Return an extension's own folder in each editor that can run it. They need not exist."""
    users = [*map(user_folder, (*VS_CODE, *_FORKS)), *(Path.home() / name / "data/User" for name in _SERVERS)]
    return [user / "globalStorage" / extension for user in users]
