"""Writes and reads proposed rules: pages that quote the user, and reach no agent until they are approved."""

import re
from collections.abc import Sequence

from indexer.db.catalog import PROPOSAL, Entry
from indexer.syntax.escaping import escape_prose
from indexer.syntax.files import unix_lines
from indexer.syntax.header import Fields, list_of, read_header
from indexer.syntax.names import wikilink
from indexer.syntax.reasons import SAID, statement_of
from indexer.text.phrasing import shortened
from memkit.format.headers import Value, set_fields
from memkit.notes.evidence import UserWords
from memkit.notes.pages import FOLDER, as_markdown, create_note, link_to_turn, note_title
from memkit.store.change import Change
from memkit.trust.standing import Note, times_said

PROPOSED_FOLDER = f"{FOLDER}/proposed"
_QUOTE_CHARACTERS = 400
_HINT = "To approve this rule, set its `type` to `feedback`. To dismiss it, add `status: dismissed`."
_UNSAID, _CONTRADICTS = "No turn of yours was found that says this.", "It contradicts the standing rule"
# What `propose` writes below the rule, however an editor has wrapped it.
_WRITTEN_EVIDENCE = re.compile(
    r"(?m)^[-*+] +[\d-]*\s*“.*(?:\n[ \t]+\S.*)*|"
    + "|".join(r"\s+".join(map(re.escape, words.split())) for words in (_HINT, _UNSAID, _CONTRADICTS))
    + r"\s+(?:\[\[[^\]]*\]\]|\S+)\."
)


def propose(
    change: Change,
    fields: dict[str, Value | None],
    rule: str,
    said: Sequence[UserWords],
    against: Sequence[Entry],
) -> str:
    """Create a proposal's page and return its path."""
    lines = [_quote_line(words) for words in said] or [_UNSAID]
    lines += [f"\n{_CONTRADICTS} {link_to_turn(page, '')}." for page in against]
    lines += [] if "retracts" in fields else ["", _HINT]
    body = "\n".join([as_markdown(rule), "", SAID, "", *lines])
    header = {"title": _title(rule), **citations({}, said), **fields, "type": PROPOSAL}
    return create_note(change, header, body, PROPOSED_FOLDER)


def strengthen(change: Change, page: Entry, said: Sequence[UserWords], *, again: bool = True) -> None:
    """Cite more turns that state a note or a proposal, and count their sessions if it was said `again`.

    With no turns it counts one more time. A note's text stays as it is, and so does any approval of it.
    """

    def rewrite(text: str) -> str:
        fields = read_header(text).fields
        new = [words for words in said if words.turn not in cited_turns(fields)]
        if said and not new:
            return text
        if page.type == PROPOSAL:
            text = text.replace(f"{SAID}\n\n", "\n".join([SAID, "", *map(_quote_line, new), ""]), 1)
        cited = citations(fields, new, times_said(fields) + (not said) - (not again))
        return set_fields(text, cited)

    change.edit(page.path, rewrite)


def cited_turns(fields: Fields) -> set[str]:
    return {ref.partition("#")[2] for ref in list_of(fields, "cites")}


def citations(fields: Fields, said: Sequence[UserWords], times: int = 0) -> dict[str, Value | None]:
    """Return the keys that cite `said` as well. Each session that is new to `fields` adds to `times`."""
    cites, links = list_of(fields, "cites"), list_of(fields, "related")
    times += len({words.page.ref for words in said} - {ref.partition("#")[0] for ref in cites})
    links = [*links, *(link_to_turn(words.page, words.turn) for words in said)]
    return {
        "cites": list(dict.fromkeys([*cites, *(words.ref for words in said)])) or None,
        "related": list(dict.fromkeys(links)) or None,
        "times": times if times > 1 else None,
    }


def _title(rule: str) -> str:
    """The user's own words often open with an answer, as in "Yes. But never…"."""
    return note_title(re.sub(r"^\w+[.!] +(?=\w)", "", rule))


def _quote_line(said: UserWords) -> str:
    words = escape_prose(shortened(" ".join(said.text.split()), _QUOTE_CHARACTERS))
    return f"- {said.time[:10]} “{words}” {wikilink(said.page.path, '↗', f'^{said.turn}')}"


def _added_by_hand(evidence: str) -> list[str]:
    """Return the paragraphs that a person wrote among or below a proposal's quotations."""
    rest = _WRITTEN_EVIDENCE.sub("", unix_lines(evidence))
    return [part.strip() for part in re.split(r"\n\s*\n", rest) if part.strip()]


def approve_proposal(change: Change, proposal: Note, rule: str = "") -> str:
    """Make it a rule, or a report a correction, with `rule` as its text if given. Return its new path."""
    page = proposal.entry
    title = _title(rule or statement_of(proposal.text))

    def rewrite(text: str) -> str:
        start = read_header(text).body
        body, _, evidence = map(str.strip, text[start:].partition(SAID))
        body = as_markdown(rule) + body.removeprefix(statement_of(body)) if rule else body
        body = "\n\n".join([body, *_added_by_hand(evidence)])
        changes: dict[str, Value | None] = {"type": "feedback", "title": title, "status": None}
        if "retracts" in proposal.fields:  # with no agent named, it counts on the user's other machines too
            changes |= {"type": "correction", "agent": None}
        return set_fields(f"{text[:start]}\n{body}\n", changes)

    change.edit(page.path, rewrite)
    if not page.path.startswith(f"{PROPOSED_FOLDER}/"):
        return page.path
    path, data = change.names.free_path(FOLDER, title.removesuffix("…"), page.id), change.read(page.path)
    change.replace(path, None, data)
    change.replace(page.path, data, None)
    return path
