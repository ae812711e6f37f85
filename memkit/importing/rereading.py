"""Updating turns that a page already has: who said them, and whether they stand. No id changes."""

import re
from collections.abc import Container

from indexer.syntax.escaping import escape_command, escape_prose
from indexer.syntax.files import Decoded
from indexer.syntax.folding import folded, is_folded, unfolded
from indexer.syntax.header import list_of, read_header
from indexer.syntax.turns import CLIENT, RECAP, REWOUND, TOOL, Turn, parse_turns, render_turn
from memkit.importing.reading import Block
from memkit.store.page_text import with_fields
from memkit.store.records import text_check

_EDITING = re.compile("(?i)edit|write|creat|patch|replace|diff|delet|insert")  # in a tool's name


def may_differ(block: Block, check: str) -> bool:
    """Whether a turn that was imported with this check may read differently now."""
    if block.speaker == "user":
        return bool(block.mark) or block.check != check
    if block.speaker == TOOL:  # it has an error now, or is a command that earlier releases escaped
        return block.check != check or "|" in block.markdown or "``" in block.markdown
    return block.speaker in (CLIENT, RECAP, "plan")


def reread(text: str, blocks: dict[str, Block], checks: dict[str, str], rewound: Container[str]) -> str:
    """Return the page with its turns as they are read now. One that a person edited is only marked."""
    if failures := _newly_failed(text, blocks, checks):
        text = _with_failures(text, failures)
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


def _newly_failed(text: str, blocks: dict[str, Block], checks: dict[str, str]) -> dict[str, Turn]:
    """Return the unedited calls that stand as if they had worked, each with its error."""
    calls = (turn for turn in parse_turns(text) if turn.speaker == TOOL and not turn.failed)
    pairs = ((turn, parse_turns(blocks[turn.id].markdown)[0]) for turn in calls if turn.id in blocks)
    return {
        turn.id: turn._replace(
            failed=True, text="\n".join([turn.text.partition("\n")[0], *now.text.split("\n")[1:]])
        )
        for turn, now in pairs
        if now.failed and checks.get(turn.id) == text_check(turn.text)
    }


def _with_failures(text: str, failures: dict[str, Turn]) -> str:
    """Mark the calls, and take off the header's list the files that only they would have changed."""
    was_folded, text = is_folded(text), unfolded(text)
    turns, newline = parse_turns(text), Decoded(text).newline
    for turn in reversed([turn for turn in turns if turn.id in failures]):
        text = text[: turn.start] + render_turn(failures[turn.id]).replace("\n", newline) + text[turn.end :]
    undone = [turn for turn in turns if turn.id in failures]
    done = [
        t for t in turns if t.speaker == TOOL and _EDITING.search(t.tool) and not (t.failed or t in undone)
    ]
    files = list_of(read_header(text).fields, "files")
    kept = [f for f in files if any(f in t.text for t in done) or not any(f in t.text for t in undone)]
    text = text if kept == files else with_fields(text, {"files": kept or None})
    return folded(text) if was_folded else text


def _as_read_now(turn: Turn, now: Turn) -> Turn:
    """Take the new speaker and mark. The text is only ever narrowed, so nothing redacted can come back."""
    if now.speaker == CLIENT:
        return turn._replace(speaker=CLIENT)
    if turn.speaker != "user":
        return turn
    text = now.text if now.text in turn.text else turn.text
    return turn._replace(speaker=now.speaker, mark=turn.mark or now.mark, text=text)
