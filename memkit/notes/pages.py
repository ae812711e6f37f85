"""Turns a note's text into a body and a title, and creates its page."""

import re
from datetime import datetime, timedelta

from indexer.db.catalog import Entry
from indexer.syntax.escaping import escape
from indexer.syntax.names import WIKILINK_PATTERN, is_block_id, page_name, parse_wikilink, wikilink
from indexer.text.dates import iso, now
from indexer.text.periods import RELATIVE, period
from indexer.text.phrasing import shortened
from memkit.format.headers import Value, render_header
from memkit.store.change import Change

FOLDER = "notes"
REVIEW_AFTER = timedelta(days=30)
# The links that stay live: not a shell's `[[ -f x ]]`, and nothing that a plugin would run.
WIKILINK = re.compile(rf"(?=\[\[(?![\s:])[^\[\]`<>%$\\]{{1,300}}(?<!\s)\]){WIKILINK_PATTERN.pattern}")

_STAND_IN = "\U000f0000"  # a private-use character, which escaping leaves alone
_TITLE_CHARACTERS = 70
_CODE_OR_LINK = rf"```[\s\S]*?```|`[^`\n]*`|{WIKILINK_PATTERN.pattern}"
# Not part of a name or a path, not "the last Friday", and not followed by its date already.
_BEFORE = r"(?<![\w/.=-])(?!(?<=the )(?:last|next))"
_AFTER = r"(?![\w/('’-]|\.\w| of\b|,? \(?(?:week of )?\d{4}\b|,? (?:the )?\d\d?(?:st|nd|rd|th)\b)"
_FORMS = {"day": "%Y-%m-%d", "week": "week of %Y-%m-%d", "month": "%Y-%m", "year": "%Y"}


def link_to_turn(page: Entry, turn: str) -> str:
    """Return a wikilink for Obsidian. memkit goes by refs, which survive a rename made anywhere."""
    return wikilink(page.path, page_name(page.path), f"^{turn}" if is_block_id(turn) else "")


def create_note(change: Change, fields: dict[str, Value | None], body: str, folder: str = FOLDER) -> str:
    """Create the page and return its path. `fields` has at least type, id and title."""
    moment, project = iso(now()), str(fields.get("project") or "")
    header: dict[str, Value | None] = {key: fields[key] for key in ("type", "id", "title")}
    header |= {"date": moment[:10], "updated": moment, "author": change.workspace.user}
    header |= fields
    header["up"] = change.link_to_project(project) if project else "[[Home]]"
    path = change.names.free_path(folder, str(fields["title"]).removesuffix("…"), str(fields["id"]))
    change.create(path, f"{render_header(header)}\n{body}\n")
    return path


def as_markdown(text: str) -> str:
    """Escape cleaned text so that only its wikilinks work in Obsidian."""
    kept = re.compile(f"{WIKILINK.pattern}|{_STAND_IN}")
    links = iter(kept.findall(text))
    return re.sub(_STAND_IN, lambda _: next(links), escape(kept.sub(_STAND_IN, text)))


def note_title(text: str) -> str:
    """Return the first sentence, cut at a word if it is long."""
    labelled = WIKILINK.sub(lambda link: parse_wikilink(link[0]).label or link[0][2:-2], text)
    plain = labelled.replace("[[", "[ [")
    first_line = next((line for line in plain.splitlines() if re.search(r"\w", line)), plain)
    sentence = re.split(r"(?<=[^.\s]{3})[.!。](?:\s|\Z)", first_line.lstrip("#>*- "), maxsplit=1)[0]
    return re.sub("[,;:]+…$", "…", shortened(" ".join(sentence.split()), _TITLE_CHARACTERS)) or "Note"


def with_dates(text: str, present: datetime) -> str:
    """Put the date after each phrase like "tomorrow", which would mean something else when read later.

    A weekday alone gets none: it may mean every week.
    """

    def annotated(found: re.Match[str]) -> str:
        named = found["phrase"] and found[0] != found["weekday"] and period(found[0], present)
        return f"{found[0]} ({named.start:{_FORMS[named.unit]}})" if named and named.unit else found[0]

    return re.sub(f"(?i){_CODE_OR_LINK}|{_BEFORE}(?P<phrase>{RELATIVE}){_AFTER}", annotated, text)
