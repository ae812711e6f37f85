"""Correcting turns that a page already has: who said them, and whether they stand. No id changes."""

from collections.abc import Container

from indexer.syntax.files import Decoded
from indexer.syntax.header import read_header
from indexer.syntax.turns import CLIENT, LABELS, REWOUND, Turn, parse_turns, render_turn
from memkit.importing.reading import Block
from memkit.store.records import text_check


def may_correct(block: Block, check: str) -> bool:
    """Whether a turn that was imported with this check may have been read wrongly then."""
    if block.speaker == "user":
        return bool(block.mark) or block.check != check
    return block.speaker in (CLIENT, "recap", "plan")


def corrected(text: str, blocks: dict[str, Block], checks: dict[str, str], rewound: Container[str]) -> str:
    """Return the page with its turns as they are read now. One that a person edited is only marked."""
    newline = Decoded(text).newline
    pieces, done = [], 0
    for turn in parse_turns(text, read_header(text).body):
        new = turn
        if turn.id in blocks and checks.get(turn.id) == text_check(turn.text):
            new = _as_read_now(turn, parse_turns(blocks[turn.id].markdown)[0])
        if turn.id in rewound and turn.speaker in LABELS:
            new = new._replace(mark=REWOUND)
        if new != turn:
            old, wanted = text[turn.start : turn.end].rstrip("\r\n"), render_turn(new).removesuffix("\n")
            if new.text == turn.text:  # only the heading
                old, wanted = old.partition(newline)[0], wanted.partition("\n")[0]
            pieces += [text[done : turn.start], wanted.replace("\n", newline)]
            done = turn.start + len(old)
    return "".join(pieces) + text[done:]


def _as_read_now(turn: Turn, now: Turn) -> Turn:
    """Take the new speaker and mark. The text is only ever narrowed, so nothing redacted can come back."""
    if now.speaker == CLIENT:
        return turn._replace(speaker=CLIENT)
    if turn.speaker != "user":
        return turn
    text = now.text if now.text in turn.text else turn.text
    return turn._replace(speaker=now.speaker, mark=turn.mark or now.mark, text=text)
