"""Finds a wiki's pages, and reads their bytes as text however an editor saved them."""

import os
import re
import time
import zlib
from operator import methodcaller
from typing import NamedTuple

MAX_PAGE_BYTES = 64 * 1024 * 1024
UNSETTLED = 0  # the stamp of a file that must be read again
SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__"})
TOOL_FOLDERS = SKIPPED_FOLDERS | {".git", ".venv"}  # for a search that enters other hidden folders
# What editors save, commonest first. With every encoding on offer, short Western text is misread.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1251", "gb18030", "cp932", "cp949", "big5hkscs"),
    *("cp1250", "cp1253", "cp1254", "cp1255", "cp1256"),
]
_ASCII_LINE = rb"(?m)^[\t\r -~]*\n"
_BYTE_ORDER_MARK = "\ufeff"


class Decoded(NamedTuple):
    """A file's text with its line ends as they are, and what it takes to save it the same way."""

    text: str
    encoding: str = "utf-8"
    bom: bytes = b""

    @property
    def newline(self) -> str:
        end = self.text.find("\n")
        if end < 0:
            return "\r" if "\r" in self.text else "\n"
        return "\r\n" if self.text[end - 1 : end] == "\r" else "\n"

    def encode(self, text: str) -> bytes:
        """Encode as the file was, or as UTF-8 if its code page lacks one of the characters."""
        try:
            return self.bom + text.encode(self.encoding)
        except UnicodeEncodeError:
            return text.encode("utf-8", "replace")

    def encode_lines(self, text: str) -> bytes:
        """Encode a text that has Unix line ends, giving it the file's."""
        return self.encode(text.replace("\n", self.newline))


def decode(data: bytes) -> Decoded:
    """Decode a person's file: as UTF-8 if it is that, else as chardet reads it."""
    try:
        encoding, text = "utf-8", data.decode()
    except UnicodeDecodeError:
        import chardet

        # Lines of plain ASCII say nothing of the encoding, and would drown the few that do.
        sample = re.sub(_ASCII_LINE, b"", data)
        fits = chardet.detect_all(sample, True, include_encodings=_ENCODINGS, compat_names=False)
        # A few words often fit several about equally.
        close = {fit["encoding"] for fit in fits if 2 * fit["confidence"] >= fits[0]["confidence"]}
        encoding = next((name for name in _ENCODINGS if name in close), "latin-1").removesuffix("-sig")
        if encoding in ("utf-16", "utf-32"):  # these codecs would write the mark in this machine's order
            encoding += "-le" if data[0] == 0xFF else "-be"
        text = data.decode(encoding, "replace")
    if text.startswith(_BYTE_ORDER_MARK):
        return Decoded(text[1:], encoding, _BYTE_ORDER_MARK.encode(encoding))
    return Decoded(text, encoding)


def lines_of(file: os.PathLike[str]) -> list[str]:
    """Read a file's lines, or none if it is missing."""
    try:
        with open(file, "rb") as opened:
            return decode(opened.read()).text.splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return []


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def stamp(status: os.stat_result) -> int:
    """Return a number that differs after any write. An editor can keep size and mtime, but not ctime."""
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size))


def settled_stamp(status: os.stat_result) -> int:
    """Return the stamp, or UNSETTLED for a file so fresh that it could change again and keep it."""
    tick = 2.0 if status.st_mtime_ns % 10_000_000 == status.st_ctime_ns % 10_000_000 == 0 else 0.01
    return UNSETTLED if 0 <= time.time() - status.st_ctime < tick else stamp(status)


def is_storable(path: str) -> bool:
    """Whether the name is valid UTF-8, without which it cannot go into SQLite, JSON or a link."""
    return path.isascii() or path.encode(errors="ignore").decode() == path


def scan(root: str) -> dict[str, int]:
    """Return each page's stamp by its path. Symbolic links are skipped: they can lead out of the wiki."""
    stamps: dict[str, int] = {}
    folders = [""]
    by_descriptor = os.scandir in os.supports_fd  # spares the kernel a walk down the path for each file
    while folders:
        prefix = folders.pop()
        folder = os.path.join(root, prefix)
        try:
            if by_descriptor:
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                try:
                    _scan_folder(descriptor, prefix, stamps, folders)
                finally:
                    os.close(descriptor)
            else:
                _scan_folder(folder, prefix, stamps, folders)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue
    return stamps


def _scan_folder(folder: int | str, prefix: str, stamps: dict[str, int], folders: list[str]) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            if name[0] == ".":
                continue
            if name.endswith((".md", ".MD", ".Md")) and entry.is_file(follow_symlinks=False):
                try:
                    stamps[prefix + name] = stamp(entry.stat())
                except FileNotFoundError:
                    continue
            elif entry.is_dir(follow_symlinks=False) and name not in SKIPPED_FOLDERS:
                folders.append(f"{prefix}{name}/")


def digest_of(stamps: dict[str, int], of_same_paths: str = "") -> str:
    """Return a short text that changes with any path or stamp. An earlier one spares reading the paths."""
    encoded = map(methodcaller("encode", "utf-8", "surrogatepass"), stamps)
    return f"{of_same_paths.partition(' ')[0] or sum(map(zlib.crc32, encoded))} {sum(stamps.values())}"


def is_placeholder(root: str, path: str) -> bool:
    """Whether iCloud has swapped the page for `.Name.md.icloud`. Such a page still exists."""
    folder, _, name = path.rpartition("/")
    return os.path.exists(os.path.join(root, folder, f".{name}.icloud"))
