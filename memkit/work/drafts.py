"""Drafts a handoff from a session with no model: the session's words, chosen by rule and cited."""

from collections.abc import Sequence
from typing import NamedTuple

from indexer.db.catalog import Entry, Scope, entries, overrides_of, with_id
from indexer.db.index import Index
from indexer.errors import MemkitError
from indexer.syntax.escaping import escape, escape_prose
from indexer.syntax.header import list_of
from indexer.syntax.names import is_block_id, join_ref, wikilink
from indexer.syntax.outcome import lasting_failures, requests_in, standing
from indexer.syntax.page import read_page
from indexer.syntax.turns import Turn
from memkit.store.inputs import clean
from memkit.work.pages import list_item
from memkit.workspace.workspace import Workspace

_QUOTE_CHARACTERS = 700
_LINE_CHARACTERS = 160
_MOST_FAILURES, _MOST_FILES = 5, 30


class Draft(NamedTuple):
    """The parts of a drafted handoff, as Markdown."""

    title: str = ""
    project: str = ""
    link: str = ""
    goal: str = ""
    failures: Sequence[str] = ()
    files: Sequence[str] = ()
    next_step: str = ""
    source: str = ""  # the session's path


def latest_session(index: Index, scope: Scope, project: str | None) -> Entry | None:
    """Return the newest session of `project` (None: of any) that was not retracted as a whole."""
    sessions = entries(index, scope._replace(types=["session"]))
    fitting = (entry for entry in sessions if project in (None, entry.project))
    return next((entry for entry in fitting if "" not in _retracted(index, entry)), None)


def citation(entry: Entry, turn: str = "") -> str:
    return wikilink(entry.path, join_ref(entry.id or "page", turn), f"^{turn}" if is_block_id(turn) else turn)


def draft_from(workspace: Workspace, session: Entry) -> Draft:
    if session.type != "session":
        raise MemkitError(f"{session.path} is not a session. Name one that `memkit search` shows.")
    whole = next(iter(with_id(workspace.index, session.id, archived=True)), session)
    page, retracted = read_page(workspace.root, session.path), _retracted(workspace.index, session)
    # A compacted page may have gained turns since its original was archived.
    found = [*(read_page(workspace.root, whole.path).turns if whole != session else ()), *page.turns]
    turns = list({turn.id: turn for turn in standing(found) if turn.id not in retracted}.values())
    quoter = _Quoter(workspace, session)
    return Draft(
        session.title,
        session.project,
        citation(session),
        _goal(quoter, turns) or escape_prose(clean(workspace, session.title)),
        _last_of(list(map(quoter.failure, lasting_failures(turns))), _MOST_FAILURES, bullet="- "),
        _last_of(list_of(page.fields, "files"), _MOST_FILES),
        _next_step(quoter, turns),
        session.path,
    )


def _last_of(items: list[str], most: int, bullet: str = "") -> list[str]:
    return items if len(items) <= most else [*items[-most:], f"{bullet}And {len(items) - most:,} earlier."]


def _retracted(index: Index, session: Entry) -> set[str]:
    return {override.turn for override in overrides_of(index, session) if override.kind == "retracts"}


class _Quoter(NamedTuple):
    workspace: Workspace
    session: Entry

    def quote(self, label: str, turn: Turn) -> str:
        text = escape(_shortened(clean(self.workspace, turn.text), _QUOTE_CHARACTERS))
        lines = "\n".join(f"> {line}".rstrip() for line in text.split("\n"))
        return f"{label} {citation(self.session, turn.id)}\n\n{lines}"

    def failure(self, call: Turn) -> str:
        subject, _, error = clean(self.workspace, call.text).partition("\n")
        said = f"{call.tool} {_shortened(subject, _LINE_CHARACTERS)}"
        if error.strip():
            said += f": {_shortened(error, _LINE_CHARACTERS)}"
        return f"{list_item(said)} {citation(self.session, call.id)}"


def _shortened(text: str, size: int) -> str:
    """Cut out the middle: a message opens with its subject and closes with its conclusion."""
    if len(text) <= size:
        return text
    head, tail = text[: size // 2], text[-size // 2 :]
    return f"{head.rpartition(' ')[0] or head} … {tail.partition(' ')[2] or tail}"


def _goal(quoter: _Quoter, turns: list[Turn]) -> str:
    requests = list(requests_in(turns))
    quotes = [quoter.quote("First asked:", turn) for turn in requests[:1]]
    return "\n\n".join(quotes + [quoter.quote("Last asked:", turn) for turn in requests[1:][-1:]])


def _next_step(quoter: _Quoter, turns: list[Turn]) -> str:
    latest = {turn.speaker: turn for turn in turns}
    labels = {"plan": "The last plan:", "agent": "The agent's last message:"}
    quotes = [quoter.quote(label, latest[speaker]) for speaker, label in labels.items() if speaker in latest]
    spoken = [turn for turn in turns if turn.speaker in ("user", "agent")]
    if spoken and spoken[-1].speaker == "user":
        quotes.append(f"The last request got no answer: {citation(quoter.session, spoken[-1].id)}")
    return "\n\n".join(quotes)
