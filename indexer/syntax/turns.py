"""How turns stand on a page, in both directions. `docs/format.md` is the specification."""

import re
from typing import NamedTuple

from indexer.syntax.derived import derived_in
from indexer.syntax.escaping import (
    escape,
    escape_command,
    escape_prose,
    unescape,
    unescape_command,
    unescape_prose,
)
from indexer.syntax.files import unix_lines

RECAP = "recap"  # the client's summary of the conversation so far
CLIENT = "client"  # the client's own text, where an earlier import took it for the user's
LABELS = {
    "user": "User",
    "agent": "Agent",
    "brief": "Brief",
    "subagent": "Sub-agent",
    "plan": "Plan",
    RECAP: "Recap",
    CLIENT: "Client",
}
TOOL = "tool"
PULL_REQUEST = "Pull request"  # in a tool's place, with the address as the subject
FOLD = "> [!tools]-"  # opens a callout of calls; see `folding`
# Text under no marker: a note's body, a compacted page's facts, or what a person added.
PAGE = "page"

# A turn's mark.
INTERRUPTING = "interrupting"  # the user had stopped the agent, or had refused a call
ANSWER = "answer"  # to the agent's question in a dialog, often in the agent's wording
REWOUND = "rewound"  # the user took it back

_MARK = re.compile(f"{INTERRUPTING}|{ANSWER}|{REWOUND}")
_SPEAKERS = {label.lower(): speaker for speaker, label in LABELS.items()}
_FAILED = " (failed)"
_QUOTE = "  > "
# A line that an editor wrapped off the one before it. It is not blank, and starts no turn or conflict.
_WRAPPED = r"\n(?!(?:>[ ])?[-*+][ ]+\*\*|>[ ]\[!tools|\#[^\n]*\^|[<=>|]{7}|[ \t]+>)[ \t]*[^\s][^\n]*"
_MARKER = re.compile(
    rf"""\n(?:
        \#{{1,6}}[ ]+(?P<label>{"|".join(LABELS.values())})\b(?P<when>[^\n^]{{0,60}})
          [ ]\^(?P<id>[a-z0-9]{{8}})[ \t\r]*(?=\n|\Z)
      | (?:(?:{re.escape(FOLD)}[^\n]*\n(?:>[ \r]*\n)?)?>[ ])?
          [-*+][ ]{{1,3}}\*\*(?P<tool>[^*\n]{{1,200}})(?P<failed>(?<=\(failed\)))?\*\*
          (?P<subject>[^\n]*(?:{_WRAPPED}){{0,60}}?)
          (?:[ ]|\n[ \t]*)\^(?P<call>[a-z0-9]{{8}})[ \t\r]*(?=\n|\Z)
          (?P<output>(?:(?:\r?\n[ \t]*(?=\r?\n))?\r?\n[ \t]+>[^\n]*(?:{_WRAPPED})*
            |(?(failed){_WRAPPED}|(?!)))*)
    )""",
    re.VERBOSE,
)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d)(:\d\d)?")
_QUOTE_MARK = re.compile(r"(?:\n[ \t\r]*(?=\n))?\n[ \t]+> ?|\n> ?|\A\n")
_LINE_BREAK = re.compile(r"\s*\n\s*")
_FAILED_CALL = re.compile(r"(?m)(?:^[-*+] +)?\*\*[^*\n]{1,200}\s\(failed\)\*\*.*(?:\n.*\S.*|\n\s*>.*)*")


class Turn(NamedTuple):
    id: str  # empty for unmarked text
    speaker: str
    text: str  # for a tool call: what it acted on, then the lines of its error
    time: str = ""  # 2026-03-04T10:00:00Z; a tool call has that of the turn before it
    tool: str = ""
    failed: bool = False
    start: int = 0  # where it stands in the page's text, marker included
    end: int = 0
    mark: str = ""


def render_turn(turn: Turn) -> str:
    """The turn's block, ending in one newline."""
    if turn.speaker == TOOL:
        subject, *output = turn.text.split("\n")
        name = re.sub(r"[^\w.:/ -]", "", turn.tool).strip()[:80] or "Tool"
        line = f"- **{name}{_FAILED if turn.failed else ''}** {escape_command(subject)} ^{turn.id}\n"
        return line + "".join(f"{_QUOTE}{escape_prose(row)}\n" for row in output)
    if turn.speaker == PAGE:
        return turn.text + "\n"
    when = f" · {turn.time[:10]} {turn.time[11:19]}" if turn.time else ""
    mark = f" · {turn.mark}" if turn.mark else ""
    return f"## {LABELS[turn.speaker]}{when}{mark} ^{turn.id}\n\n{escape(turn.text)}\n"


def join_blocks(blocks: list[str]) -> str:
    """Rendered turns with a blank line between them, except within a list of tool calls."""
    parts: list[str] = []
    in_list = False
    for block in blocks:
        is_call = block.startswith("- **")
        parts.append(block if not parts or (in_list and is_call) else "\n" + block)
        in_list = is_call
    return "".join(parts)


def parse_turns(text: str, start: int = 0) -> list[Turn]:
    """Everything in `text` from `start` on. Text whose marker is damaged joins the turn before it."""
    padded = "\n" + text  # a marker's match starts at the newline before it
    markers = list(_MARKER.finditer(padded, start))
    ends = [marker.start() for marker in markers] + [len(text)]
    turns = _unmarked(text, start, ends[0], "")
    time = ""
    for marker, end in zip(markers, ends[1:], strict=True):
        after = marker.end() - 1
        if marker["call"]:
            after = min(after + 1, end)
            turns.append(_tool_turn(marker, time, after))
            turns += _unmarked(text, after, end, time)
            continue
        when = _TIME.search(marker["when"])
        time = f"{when[1]}T{when[2]}{when[3] or ':00'}Z" if when else ""
        said = unescape(unix_lines(text[after:end]).strip("\n"))
        speaker = _SPEAKERS[marker["label"].lower()]
        mark = "".join(_MARK.findall(marker["when"])[-1:])
        turns.append(Turn(marker["id"], speaker, said, time, "", False, marker.start(), end, mark))
    return turns


def split_damaged_calls(text: str) -> tuple[str, list[str]]:
    """Return a turn's text apart from the failed calls that joined it when their markers were damaged."""
    if "(failed)**" not in text:
        return text, []
    return _FAILED_CALL.sub("", text).rstrip(), _FAILED_CALL.findall(text)


def _tool_turn(marker: re.Match[str], time: str, end: int) -> Turn:
    lines = [marker["subject"].removeprefix(" "), *_QUOTE_MARK.split(marker["output"])[1:]]
    subject, *output = (_LINE_BREAK.sub(" ", line).rstrip("\r") for line in lines)
    text = "\n".join([unescape_command(subject), *map(unescape_prose, output)])
    tool = marker["tool"].removesuffix(_FAILED)
    return Turn(marker["call"], TOOL, text, time, tool, tool != marker["tool"], marker.start(), end)


def _unmarked(text: str, start: int, end: int, time: str) -> list[Turn]:
    """What memkit derived is no part of what a page says, until a person edits it."""
    if end > start and (block := derived_in(text, start, end)) and not block.edited:
        return _unmarked(text, start, block.start, time) + _unmarked(text, block.end, end, time)
    prose = unix_lines(text[start:end]).strip("\n")
    return [Turn("", PAGE, prose, time, "", False, start, end)] if prose.strip() else []
