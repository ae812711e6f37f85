"""Keys for turns whose log gives them no id that lasts."""

from collections import Counter

from memkit.sources.shapes import fingerprint


class Occurrences:
    """Names a turn by its content and by how often that came before, so the whole log must be read."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def key(self, *content: object) -> str:
        """Return the next key for this content. It is short: the importer takes a long one as global."""
        name = fingerprint("\n".join(map(str, content)))
        self._seen[name] += 1
        return fingerprint(f"{name}:{self._seen[name]}")
