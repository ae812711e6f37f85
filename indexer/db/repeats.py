"""Indexes a compacted page without the text that its archived original has too.

Every word is then counted once, as before the compaction, so no page's rank depends on which are compacted.
"""

from typing import Any

from indexer.db.body import body_text
from indexer.db.catalog import passages
from indexer.db.document import Document
from indexer.db.index import Index
from indexer.syntax.passages import SPEAKER_CODES, pack, unpack


def without_repeats(index: Index, document: Document, original: int) -> Document:
    """Return a page's document less what the page numbered `original` holds. That may leave it no words."""
    checksum, labels = index.rows(
        "SELECT checksum, labels FROM pages JOIN details ON page = number WHERE number = ?", original
    )[0]
    known: dict[str, list[str]] = {}
    for passage in passages(index, original):
        known.setdefault(passage.turn, []).extend(passage.text.split())
    texts = {turn: " ".join(words) for turn, words in known.items()}
    own = [
        passage
        for _, chunk in document.rows["chunks"]
        for passage in unpack(chunk)
        if not all(" ".join(line.split()) in texts.get(passage.turn, "") for line in passage.text.split("\n"))
    ]
    speakers, body = "".join(SPEAKER_CODES[passage.speaker] for passage in own), body_text(own)
    labels = document.labels if own or document.labels != labels else ""  # a title that was changed since
    rows: dict[str, list[tuple[Any, ...]]] = {
        "details": [(speakers, document.rows["details"][0][1], labels)],
        "chunks": list(enumerate(pack(own))),
        "repeats": [(checksum,)],
    }
    columns = document.columns | {"length": len(body), "passages": len(own)}
    return document._replace(columns=columns, rows=document.rows | rows, labels=labels, body=body)
