"""Keys for turns whose log gives them no id that lasts."""

import zlib
from collections import Counter


def fingerprint(text: str) -> str:
    data = text.encode("utf-8", "surrogatepass")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


class Occurrences:
    """Names a turn by its content and by how often that came before, so the whole log must be read."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def key(self, *content: object) -> str:
        """Return the next key for this content. It is short: the importer takes a long one as global."""
        name = fingerprint("\n".join(map(str, content)))
        self._seen[name] += 1
        return fingerprint(f"{name}:{self._seen[name]}")
