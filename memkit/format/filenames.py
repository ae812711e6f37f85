"""File names that are safe on every system, readable, and usable in a wikilink."""

import os
import re
import unicodedata
from pathlib import Path

from indexer.syntax.names import is_reserved, name_key
from indexer.text.printable import printable

_MAX_CHARACTERS = 80
_MAX_BYTES = 180


def safe_name(title: str) -> str:
    name = unicodedata.normalize("NFC", printable(title))
    name = re.sub(r"[\"'`*?]", "", re.sub(r"(?<=\w)[/\\](?=\w)", "-", name))
    name = " ".join(re.sub(r"[/\\:<>|#^\[\]%]|\.\.+", " ", name).split())
    short = name[:_MAX_CHARACTERS].encode()[:_MAX_BYTES].decode(errors="ignore")
    if short != name and " " in short[_MAX_CHARACTERS // 2 :]:
        short = short.rpartition(" ")[0]
    short = short.strip(" .,-") or "Untitled"
    return f"_{short}" if is_reserved(short) else short


class Names:
    """Chooses paths as if the disk ignored case, so that the wiki can be cloned onto one that does."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[str, dict[str, str]] = {}

    def existing_spelling(self, path: str) -> str:
        """`notes/x.md` as `Notes/x.md` in a vault that already has `Notes`."""
        spelled = ""
        for part in path.split("/"):
            spelled += self._listing(spelled).get(name_key(part), part) + "/"
        return spelled[:-1]

    def free_path(self, folder: str, title: str, page_id: str) -> str:
        """An unused path for a new page. A taken name gets some of the id, the same on every machine."""
        folder = self.existing_spelling(folder) + "/"
        taken, name = self._listing(folder), safe_name(title)
        suffixes = ("", f" ({page_id[-4:]})", f" ({page_id})", f" ({page_id}-{os.urandom(3).hex()})")
        files = (f"{name}{suffix}.md" for suffix in suffixes)
        file = next(f for f in files if not {name_key(f), name_key(f".{f}.icloud")} & taken.keys())
        taken[name_key(file)] = file
        return folder + file

    def _listing(self, folder: str) -> dict[str, str]:
        if folder not in self._listings:
            there = self._root / folder
            names = sorted(os.listdir(there)) if there.is_dir() else []
            self._listings[folder] = {name_key(name): name for name in names}
        return self._listings[folder]
