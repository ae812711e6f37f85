"""Tells a rewritten history from the one that it replaces.

Each rewritten commit carries a fingerprint of the commit that it stands for. From those, any clone can
work out which of its own commits the new history already holds. The old hash itself is not given, since
some hosts serve a dropped commit to whoever knows it.
"""

import re
from collections.abc import Iterable

from indexer.syntax.files import decode
from memkit.format.ids import derived_id
from memkit.git.objects import Commit
from memkit.workspace.settings import parse_toml

_TRAILER = re.compile(r"\n*^Memkit-Replaces: ([\w ]+)$", re.MULTILINE)


def epoch_in(settings: bytes | None) -> int:
    try:
        epoch = parse_toml(settings or b"").get("epoch", 1)
    except ValueError:
        return 1
    return epoch if type(epoch) is int else 1


def with_epoch(settings: bytes, epoch: int) -> bytes:
    import tomlkit

    decoded = decode(settings)
    document = tomlkit.parse(decoded.text)
    document["epoch"] = epoch
    return decoded.encode(tomlkit.dumps(document))


def fingerprints(commit: Commit) -> list[str]:
    """Return the fingerprints of the commit and of all its earlier forms."""
    return [*" ".join(_TRAILER.findall(commit.message)).split(), derived_id(12, "commit", commit.id)]


def plain_message(commit: Commit) -> str:
    return _TRAILER.sub("", commit.message)


def replacing(commit: Commit, message: str) -> str:
    """Return `message` with a trailer that names the commit that it replaces."""
    return f"{message}\n\nMemkit-Replaces: {' '.join(fingerprints(commit))}"


def held_by(commits: Iterable[Commit], others: Iterable[Commit]) -> set[str]:
    """Return the ids of the `commits` that are among `others` in some form."""
    known = {fingerprint for other in others for fingerprint in fingerprints(other)}
    return {commit.id for commit in commits if not known.isdisjoint(fingerprints(commit))}
