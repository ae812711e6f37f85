"""Which files are worth searching, and their text."""

import os
import re
import zlib
from collections.abc import Callable
from typing import NamedTuple

from indexer.syntax.files import decode, unix_lines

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
