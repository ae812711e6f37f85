"""Correcting turns that a page already has: who said them, and whether they stand. No id changes."""

from collections.abc import Container

from indexer.syntax.escaping import escape_command, escape_prose
from indexer.syntax.files import Decoded
from indexer.syntax.header import read_header
from indexer.syntax.turns import CLIENT, RECAP, REWOUND, TOOL, Turn, parse_turns, render_turn
from memkit.importing.reading import Block
from memkit.store.records import text_check


def may_correct(block: Block, check: str) -> bool:
    """Whether a turn that was imported with this check may have been read wrongly then."""
    if block.speaker == "user":
        return bool(block.mark) or block.check != check
    if block.speaker == TOOL:  # earlier releases escaped such commands
        return "|" in block.markdown or "``" in block.markdown
    return block.speaker in (CLIENT, RECAP, "plan")


def corrected(text: str, blocks: dict[str, Block], checks: dict[str, str], rewound: Container[str]) -> str:
    """Return the page with its turns as they are read now. One that a person edited is only marked."""
    newline = Decoded(text).newline
    pieces, done = [], 0
    for turn in parse_turns(text, read_header(text).body):
        written, new = text[turn.start : turn.end], turn
        if turn.speaker == TOOL:
            subject = turn.text.partition("\n")[0]
            written = written.replace(f"** {escape_prose(subject)} ^", f"** {escape_command(subject)} ^", 1)
        elif turn.id:
            if turn.id in blocks and checks.get(turn.id) == text_check(turn.text):
                new = _as_read_now(turn, parse_turns(blocks[turn.id].markdown)[0])
            if turn.id in rewound:
                new = new._replace(mark=REWOUND)
        if new != turn:
            old, wanted = written.rstrip("\r\n"), render_turn(new).removesuffix("\n")
            if new.text == turn.text:  # only the heading
                old, wanted = old.partition(newline)[0], wanted.partition("\n")[0]
            written = wanted.replace("\n", newline) + written[len(old) :]
        pieces += [text[done : turn.start], written]
        done = turn.end
    return "".join(pieces) + text[done:]


def _as_read_now(turn: Turn, now: Turn) -> Turn:
    """Take the new speaker and mark. The text is only ever narrowed, so nothing redacted can come back."""
    if now.speaker == CLIENT:
        return turn._replace(speaker=CLIENT)
    if turn.speaker != "user":
        return turn
    text = now.text if now.text in turn.text else turn.text
    return turn._replace(speaker=now.speaker, mark=turn.mark or now.mark, text=text)
