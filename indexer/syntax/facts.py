"""How a fact stands on a page, in both directions. `docs/format.md` is the specification.

- The cap is 50. [2026-05-02](<../../sessions/….md#^d41mz8pc>) <!-- session: sgvaw90g7p --> ^k3v9x2m
"""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from indexer.syntax.page import Page

TOPIC = "topic"  # the type of page on which memkit files facts
DECIDED, DONE, CAUSE, GOTCHA = "Decided", "Done", "Cause", "Gotcha"
PROCEDURE, PROPOSED, ABANDONED = "Procedure", "Proposed", "Abandoned"
KINDS = (DECIDED, DONE, CAUSE, GOTCHA, PROCEDURE, PROPOSED, ABANDONED)
NO_KIND, EARLIER = "Facts", "Earlier"
SECTIONS = (*KINDS, NO_KIND, EARLIER)  # a topic page's headings, in order
# One less than a turn's id, so that a fact in bold is never read as a tool call.
FACT_ID_LENGTH, _TURN_ID_LENGTH = 7, 8

UNCONFIRMED, FROM_TOOL = "Unconfirmed: ", "From a tool: "
_FURTHER_TURN = "↗"

# The patterns are compiled on first use, since a hook imports this module for its names alone.
_BLOCKS = r"""(?mx)
    ^(?P<fence>`{3,}|~{3,}) .*\n (?:.*\n)*? (?P=fence)
  | ^(?P<level>\#{1,6})[ \t\xa0]+ (?P<heading>.*)
  | ^[ \t]*(?:[-*+]|\d{1,3}[.)])[ \t\xa0]+ (?P<item>.*
    (?:\n(?![ \t]*(?:[-*+]|\d{1,3}[.)]|\#+)[ \t\xa0]|```|~~~|[<=>]{7}).*\S.*)*)\n?
"""
# At a line's end or, where a person typed on after it, straight after the comment.
_ID = r"""(?mx)
    (?: (?<=-->)\s\^(?P<inner>[a-z0-9]{7}) (?P<typed>[^a-z0-9\n-].*)
      | \s\^(?P<last>[\w-]{1,64})[^\S\n]*
    )$\n?
"""
_LABEL = rf"\d{{4}}-\d\d-\d\d|{_FURTHER_TURN}"
_MARKS = rf"""(?x)
    \\. | `[^`]+`
  | [ ]?<!--(?P<details>.*?)-->
  | (?P<replaced>,?[ ]?replaced[ ])?[ ]?(?:
        \[(?P<label>{_LABEL})\]\(<?(?P<target>[^<>\#]*?)\#(?:\^|%5[Ee])(?P<block>[\w-]+)>?\)
      | \[\[(?P<name>[^\[\]\#|]*)\#\^(?P<anchor>[\w-]+)\\?\|(?P<alias>{_LABEL})\]\]
    )
"""
# These would end a value or its comment, or mean something to Obsidian there.
_UNSAFE_IN_COMMENT = r"[,;%<>`\[#$^]|(?<=-)-"


class FactLine(NamedTuple):
    id: str
    text: str
    kind: str = ""
    day: str = ""
    session: str = ""  # the id of the session's page
    cites: tuple[tuple[str, str], ...] = ()  # each turn's page, as its link spells it, and its id
    files: tuple[str, ...] = ()
    also: tuple[str, ...] = ()  # other words that someone might look for it by
    doubt: str = ""  # why it is unconfirmed, if it is
    from_tool: bool = False
    replaces: tuple[str, ...] = ()  # the facts that it will replace once it is confirmed
    is_replaced: bool = False
    successor: str = ""
    start: int = 0  # where it stands in the page's text, its line end included
    end: int = 0

    @property
    def section(self) -> str:
        return EARLIER if self.is_replaced else self.kind or NO_KIND


def render_fact(fact: FactLine) -> str:
    """Return a current fact's line, without a line end."""
    from indexer.syntax.escaping import escape_prose

    labels = [fact.day or _FURTHER_TURN, *[_FURTHER_TURN] * len(fact.cites)]
    links = [block_link(label, *cited) for label, cited in zip(labels, fact.cites, strict=False)]
    details = {
        "session": [fact.session],
        "files": fact.files,
        "also": fact.also,
        "doubt": [fact.doubt],
        "replaces": fact.replaces,
    }
    comment = "; ".join(
        f"{key}: {', '.join(map(encoded_detail, row))}" for key, row in details.items() if any(row)
    )
    text = UNCONFIRMED * bool(fact.doubt) + FROM_TOOL * fact.from_tool + escape_prose(fact.text)
    text = re.sub(r"^(\d*)(?=[-+*>=] |[.)] |\[.\] )", r"\1\\", text)  # or it would open a list or a quotation
    return " ".join(["-", text, *links, f"<!-- {comment} -->", f"^{fact.id}"])


def block_link(label: str, target: str, block: str) -> str:
    return f"[{label}](<{target}#^{block}>)"


def relative_target(page: str, target: str) -> str:
    """Return how a link on `page` spells the path `target`, so that a git host can follow it too."""
    relative = "" if page == target else posixpath.relpath(f"/{target}", f"/{posixpath.dirname(page)}")
    return re.sub(r"[%<>#]", lambda found: f"%{ord(found[0]):02X}", relative)


def encoded_detail(value: str) -> str:
    return re.sub(_UNSAFE_IN_COMMENT, lambda found: f"%{ord(found[0]):02X}", " ".join(value.split()))


def fact_lines(page: "Page") -> list[FactLine]:
    """Return a page's facts. Outside a topic page, only a line that names its session or turn is one."""
    if page.archived or page.type == "template":
        return []
    is_topic = page.type == TOPIC
    own_text = [(turn.start, turn.end) for turn in page.turns if not turn.id and "^" in turn.text]
    found = (fact for span in own_text for fact in _facts_between(page.text, *span))
    return [f for f in found if is_topic or (len(f.id) == FACT_ID_LENGTH and (f.session or f.day))]


def facts_in(text: str) -> list[FactLine]:
    """Return every list item with a block id in `text`, whatever its line ends, read as a fact."""
    return list(_facts_between(text, 0, len(text)))


def _facts_between(text: str, start: int, end: int) -> Iterator[FactLine]:
    section = ""
    for block in re.compile(_BLOCKS).finditer(text, start, end):
        if block["level"] and (section_named(block["heading"]) or len(block["level"]) < 3):
            section = section_named(block["heading"])
        elif block["item"] and (mark := re.compile(_ID).search(text, *block.span())):
            line = text[block.start("item") : mark.start()] + (mark["typed"] or "")
            fact = _parsed(mark["inner"] or mark["last"], " ".join(line.split()))
            kind, is_replaced = section * (section in KINDS), fact.is_replaced or section == EARLIER
            yield fact._replace(kind=kind, is_replaced=is_replaced, start=block.start(), end=mark.end())


def section_named(heading: str) -> str:
    name = heading.strip(" \t\r\xa0#").capitalize()
    return name if name in SECTIONS else ""


def _parsed(fact_id: str, line: str) -> FactLine:
    from urllib.parse import unquote

    from indexer.syntax.escaping import unescape_prose

    details: dict[str, tuple[str, ...]] = {}
    cites, days, successors = [], [], []

    def take(mark: re.Match[str]) -> str:
        block, label = mark["block"] or mark["anchor"], mark["label"] or mark["alias"]
        if mark["details"] is not None:
            for key, _, values in (part.partition(":") for part in mark["details"].split(";")):
                details[key.strip()] = tuple(filter(None, (unquote(v.strip()) for v in values.split(","))))
        elif block and len(block) == _TURN_ID_LENGTH:
            cites.append((mark["target"] or mark["name"] or "", block))
            days.extend([label] * (label != _FURTHER_TURN))
            return (mark["replaced"] or "").rstrip()  # the fact's own last word
        elif mark["replaced"]:
            successors.append(block)
        else:
            return mark[0]
        return ""

    text = re.sub(_MARKS, take, line).strip()
    doubt = text.startswith(UNCONFIRMED) and (", ".join(details.get("doubt", ())) or "it is marked so")
    text = text.removeprefix(UNCONFIRMED)
    return FactLine(
        fact_id,
        unescape_prose(re.sub(r"^(\d*)\\(?=[-+*>=] |[.)] |\[.\] )", r"\1", text.removeprefix(FROM_TOOL))),
        day=max(days, default=""),
        session="".join(details.get("session", ())[:1]),
        cites=tuple(dict.fromkeys(cites)),
        files=details.get("files", ()),
        also=details.get("also", ()),
        doubt=doubt or "",
        from_tool=text.startswith(FROM_TOOL),
        replaces=details.get("replaces", ()),
        is_replaced=bool(successors),
        successor="".join(successors[-1:]),
    )
