"""The folders that memkit keeps for itself inside a wiki."""

from pathlib import Path

IMPORTED_FOLDER = "records/imported"
USES_FOLDER = "records/uses"
OVERVIEWS_FOLDER = "overviews"
OVERVIEWS_IGNORE_FILE = f"{OVERVIEWS_FOLDER}/.gitignore"

LOCAL_FOLDER = ".memkit"
BACKUPS_FOLDER = f"{LOCAL_FOLDER}/backups"


def has_overviews(root: Path) -> bool:
    """Whether memkit has made overviews here. A vault may spell the folder with a capital."""
    return any((root / path).exists() for path in (OVERVIEWS_IGNORE_FILE, OVERVIEWS_IGNORE_FILE.capitalize()))
