"""The folders that memkit keeps for itself inside a wiki."""

import re
from pathlib import Path

IMPORTED_FOLDER = "records/imported"
USES_FOLDER = "records/uses"
OVERVIEWS_FOLDER = "overviews"
OVERVIEWS_IGNORE_FILE = f"{OVERVIEWS_FOLDER}/.gitignore"
REVIEW_PAGE = f"{OVERVIEWS_FOLDER}/Review.md"

LOCAL_FOLDER = ".memkit"
BACKUPS_FOLDER = f"{LOCAL_FOLDER}/backups"


def has_overviews(root: Path) -> bool:
    """Whether memkit has made overviews here. A vault may spell the folder with a capital."""
    return any((root / path).exists() for path in (OVERVIEWS_IGNORE_FILE, OVERVIEWS_IGNORE_FILE.capitalize()))


def has_ticks(root: Path) -> bool:
    """Whether a box on the review page may be ticked. Every command and every session's start asks."""
    try:
        return re.search(rb"(?mi)^\s*[-*+] +\[x\] ", (root / REVIEW_PAGE).read_bytes()) is not None
    except OSError:
        return False
