"""Lists a folder's files as git sees them, and reads those that are worth searching."""

import os
import re
import shutil
import stat
import tempfile
import zlib
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from indexer.errors import MemkitError
from indexer.git import ask_git
from indexer.syntax.files import decode, is_storable, settled_stamp, unix_lines

# Left out unless they are committed, for the folders whose owner never wrote a .gitignore.
_INSTALLED = ("node_modules", "site-packages", "__pycache__", ".venv", ".tox", ".hg", ".svn", ".*_cache")

MAX_SOURCE_BYTES = 1 << 20

# Replaces the secrets in a file's text, and leaves every line at its number.
Redact = Callable[[str], str]

# A secret in these can look like any word, so no rule could be trusted to find them all.
_CREDENTIALS = re.compile(
    r"""(?ix) (?:^|/) (?:
        \.env(?:rc|[._-](?!(?:example|sample|template|dist)$)[^/]*)? | [^/]+\.env | \.dev\.vars
      | [._]netrc | \.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|my\.cnf|vault-token)
      | id_(?:rsa|dsa|ecdsa|ed25519) | kubeconfig
      | \.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt))?
      | [^/]+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|secrets?|tfvars|tfstate|tfstate\.backup)
      | \.(?:ssh|aws|gnupg|kube)/.* | \.docker/config\.json
    )$"""
)
_MACHINE_MADE = re.compile(
    r"(?:\.(?:lock|map|svg|snap|min\.[cm]?js|min\.css)|-lock\.(?:json|yaml)|(?:^|/)go\.sum)$"
)
_GENERATED = re.compile(
    r"(?i)@generated|auto-?generated|generated (?:by|from|with)\b.*do not (?:edit|modify)"
)
_TESTS = re.compile(
    r"(?:^|/)(?:(?:\w+_)?tests?|__tests__|specs?|testdata|fixtures)/|(?:^|/)test_|[_.](?:test|spec)\.\w+$|Tests?\.\w+$"
)
_BORROWED = re.compile(r"(?:^|/)(?:_?vendor|third_party|node_modules|dist)/")
_PROSE = (".md", ".mdx", ".rst", ".txt", ".adoc", ".tex")
_MINIFIED_LINE = 1000


def list_files(root: str) -> dict[str, int]:
    """Each regular file's stamp by its path. Symbolic links are not followed: they can lead anywhere."""

    @cache
    def is_real(folder: str) -> bool:
        return not folder or (
            is_real(folder.rpartition("/")[0]) and not os.path.islink(os.path.join(root, folder))
        )

    stamps = {}
    for path in filter(is_storable, _names(root)):
        path = path.rstrip("/")
        full = os.path.join(root, path)
        try:
            status = os.lstat(full)
        except OSError:  # committed, but deleted since
            continue
        if not is_real(path.rpartition("/")[0]):
            continue
        if stat.S_ISREG(status.st_mode):
            stamps[path] = settled_stamp(status)
        elif stat.S_ISDIR(status.st_mode) and os.path.exists(os.path.join(full, ".git")):
            stamps |= {f"{path}/{inner}": seen for inner, seen in list_files(full).items()}
    return stamps


def _names(root: str) -> list[str]:
    """List the files that git does not ignore. A submodule or a nested repository is one name."""
    untracked = ["-z", "--others", "--exclude-standard", *(f"--exclude={name}/" for name in _INSTALLED)]
    listing = ask_git(root, "ls-files", "--cached", *untracked)
    if listing in (None, "", "./\0"):
        # No repository, or one that ignores this whole folder: an empty one stands in.
        with tempfile.TemporaryDirectory(prefix="memkit-code-") as empty:
            ask_git(empty, "init", "--quiet", "--bare", "--template=")
            listing = ask_git(root, "ls-files", *untracked, git_dir=empty)
    if listing is not None:
        return listing.split("\0")[:-1]
    if not shutil.which("git"):
        raise MemkitError("Code search needs git to read .gitignore files. Install git.")
    raise MemkitError(f"git cannot list the files in {root}. Check the folder's permissions.")


class Source(NamedTuple):
    text: str = ""
    checksum: int = 0
    skipped: str = ""  # why, if it is not to be searched


def read_source(root: str, path: str) -> Source:
    if _CREDENTIALS.search(path):
        return Source(skipped="credentials")
    if _MACHINE_MADE.search(path):
        return Source(skipped="generated")
    try:
        with open(os.path.join(root, path), "rb") as file:
            data = file.read(MAX_SOURCE_BYTES + 1)
    except OSError:
        return Source(skipped="unreadable")
    text = unix_lines(decode(data).text)
    if "\0" in text:
        return Source(skipped="binary")
    if len(data) > MAX_SOURCE_BYTES:
        return Source(skipped="too large")
    if not path.endswith(_PROSE) and _is_minified(text):
        return Source(skipped="minified")
    return Source(text, zlib.crc32(data) | (len(data) << 32))


def _is_minified(text: str) -> bool:
    """Tell whether nearly all of the text is in very long lines, with no page of ordinary code."""
    short = [length for length in map(len, text.split("\n")) if length < _MINIFIED_LINE]
    return sum(short) + len(short) < min(len(text) / 10, _MINIFIED_LINE)


def is_secondary(path: str, text: str) -> bool:
    """Tell whether a file is a test, vendored or generated. These repeat the words of the real code."""
    return bool(_TESTS.search(path) or _BORROWED.search(path) or _GENERATED.search(text[:400]))
