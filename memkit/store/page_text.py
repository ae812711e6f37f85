"""Taking turns and secrets out of one page's text, and leaving it a sound page."""

import re
from collections.abc import Callable, Mapping

from indexer.errors import MemkitError
from indexer.syntax.escaping import escape_prose
from indexer.syntax.folding import folded, is_folded, unfolded
from indexer.syntax.header import read_header, text_of
from indexer.syntax.names import Wikilink, name_key, replace_wikilinks, split_ref
from indexer.syntax.page import FIRST_HEADING
from indexer.syntax.turns import TOOL, parse_turns
from memkit.format.headers import Value, set_fields
from memkit.format.scaffold import project_link
from memkit.redaction.marks import mark

FORGOTTEN_MARK = mark("forgotten").decode()


def squeezed(text: str) -> str:
    """Return only the letters and digits, which a text shares with its title and its file name."""
    return re.sub(r"[\W_]+", "", name_key(text))


def without_turns(text: str, goes: Callable[[str], bool]) -> str:
    """Remove the turns whose id `goes` accepts."""
    plain, kept, done = unfolded(text), [], 0
    for turn in parse_turns(plain, read_header(plain).body):
        if turn.id and goes(turn.id):
            kept.append(plain[done : turn.start])
            done = turn.end
    left = "".join(kept) + plain[done:]
    return text if not kept else folded(left) if is_folded(text) else left


def _cited_turn(link: Wikilink) -> str:
    return link.anchor[1:] if link.label and link.anchor.startswith("^") else ""


def said_in(text: str, *, calls: bool = True) -> list[str]:
    """Return the texts of a page's turns, without the heading and the citations, which repeat titles."""
    turns = parse_turns(text, read_header(text).body)
    texts = [turn.text for turn in turns if calls or turn.speaker != TOOL]
    texts = [replace_wikilinks(said, lambda link: "" if _cited_turn(link) else link.text) for said in texts]
    if turns and not turns[0].id:
        texts[0] = re.sub(r"\A\s*# .*", "", texts[0])
    return [said for said in texts if said.strip()]


def with_title(text: str, old: str, new: str) -> str:
    start = read_header(text).body
    heading = FIRST_HEADING.match(text, start)
    if heading and squeezed(heading[1]) == squeezed(old):
        text = text[: heading.start(1)] + escape_prose(new) + text[heading.end(1) :]
    return with_fields(text, {"title": new}) if "title" in read_header(text).fields else text


def in_project(text: str, old: str, new: str) -> str:
    """Move a page, and its link to the project's page, from one project to another."""
    up = split_ref(text_of(read_header(text).fields, "up"))[0]
    link = {"up": project_link(new)} if name_key(up) in (old, f"projects/{old}", f"projects/{old}.md") else {}
    return set_fields(text, {"project": new, **link})


def with_values(text: str, rewrite: Callable[[str, str], str]) -> str:
    """Pass each header value, with its key, through `rewrite`. One that comes back empty is dropped."""
    changes: dict[str, Value | None] = {}
    for key, value in read_header(text).fields.items():
        items = [value] if isinstance(value, str) else value
        new = [rewrite(key, item) if item else item for item in items]
        if new != items:
            changes[key] = (new[0] if isinstance(value, str) else list(filter(None, new))) or None
    return with_fields(text, changes)


def with_fields(text: str, changes: Mapping[str, Value | None]) -> str:
    try:
        return set_fields(text, changes)
    except MemkitError:  # a header that cannot be edited by field is still cleaned as text
        return text
