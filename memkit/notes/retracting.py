"""Marks a turn, a fact or a page as wrong, with a page that says why. The wrong words stay as they are."""

from typing import NamedTuple

from indexer.db.catalog import Entry, Scope, citations_of, overrides_of, passages, unique_ref
from indexer.db.index import Index, rebuild_on_damage
from indexer.errors import MemkitError
from indexer.search.pages import rank
from indexer.syntax.names import join_ref
from indexer.syntax.reasons import statement_of
from indexer.syntax.turns import TOOL
from indexer.text.sentences import sentences
from memkit.format.ids import random_id
from memkit.notes.likeness import content_words, overlap
from memkit.notes.pages import create_note, link_to_turn
from memkit.notes.wording import as_markdown, tidy, title_of
from memkit.reading.showing import Opened, open_ref
from memkit.store.change import writing
from memkit.workspace.workspace import Workspace

_PAGES_CHECKED = 20
_MOST_REPEATS = 10
_REPEATED = 0.6
_CLAIM_CHARACTERS = 1500


class Repeat(NamedTuple):
    ref: str
    path: str
    excerpt: str


class Retraction(NamedTuple):
    ref: str  # of the correction
    path: str
    retracted: str
    facts: list[str]  # refs of a compacted page's facts that cite the turn, retracted with it
    repeats: list[Repeat]  # other places that seem to say the same


def retract(workspace: Workspace, ref: str, why: str) -> Retraction:
    why = workspace.redactor.redact(tidy(why)).strip()
    if not why:
        raise MemkitError("The reason is empty. Say with --why what is wrong, or what is true instead.")
    workspace.require()
    with writing(workspace, "Retract") as change:
        workspace.refresh(complete=True)
        wrong = open_ref(workspace, ref)
        if wrong.entry.type == "correction":
            raise MemkitError(f"{wrong.entry.path} is itself a correction. To undo it, delete that page.")
        cited = citations_of(workspace.index, wrong.entry)
        facts = [join_ref(wrong.entry.ref, fact) for fact, turn in cited if turn == wrong.focus]
        correction = _same_correction(workspace.index, wrong, why)
        page_id, path = (correction.ref, correction.path) if correction else (random_id(), "")
        if not correction:
            path = create_note(
                change,
                {
                    "type": "correction",
                    "id": page_id,
                    "title": f"Correction: {title_of(why)}",
                    "project": wrong.entry.project,
                    "retracts": [join_ref(wrong.entry.ref, wrong.focus), *facts],
                    "related": [link_to_turn(wrong.entry, wrong.focus)],
                },
                as_markdown(why),
            )
            change.message = f"Add correction {page_id}"
            workspace.refresh(complete=True)
    return Retraction(page_id, path, wrong.ref, facts, _repeats(workspace.index, wrong))


@rebuild_on_damage
def _same_correction(index: Index, wrong: Opened, why: str) -> Entry | None:
    if wrong.corrections.get(wrong.focus) != " ".join(why.split()):
        return None
    overrides = overrides_of(index, wrong.entry)
    return next((o.note for o in reversed(overrides) if (o.kind, o.turn) == ("retracts", wrong.focus)), None)


@rebuild_on_damage
def _repeats(index: Index, wrong: Opened) -> list[Repeat]:
    """Return the passages that hold most of the claim's words, or that restate one of its sentences."""
    claim = statement_of(wrong.text)[:_CLAIM_CHARACTERS]
    words, statements = content_words(claim), [content_words(part) for part in sentences(claim)]
    found: dict[str, tuple[float, Repeat]] = {}
    with index.snapshot():
        for match in rank(index, claim, Scope(), operators=False).matches[:_PAGES_CHECKED]:
            page = match.entry
            retracted = {o.turn for o in overrides_of(index, page) if o.kind == "retracts"}
            if page.type == "correction" or "" in retracted:
                continue
            for passage in passages(index, page.number):
                said = content_words(passage.text)
                # A tool call, a question or a lead-in can name the claim's subject, yet states nothing.
                states = passage.speaker != TOOL and not passage.text.rstrip().endswith((":", "?"))
                share = max(overlap(words, said), _restates(said, statements) if states else 0.0)
                if share >= _REPEATED and passage.turn not in retracted:
                    ref = join_ref(unique_ref(index, page), passage.turn)
                    found.setdefault(
                        ref, (share, Repeat(ref, page.path, " ".join(passage.text.split())[:200]))
                    )
    return [repeat for _, repeat in sorted(found.values(), key=lambda row: -row[0])][:_MOST_REPEATS]


def _restates(said: list[str], statements: list[list[str]]) -> float:
    """Return the largest share of `said` that one statement holds. A whole long claim holds any remark."""
    covered = (statement for statement in statements if overlap(statement, said) >= _REPEATED / 2)
    return max((overlap(said, part) for part in covered), default=0.0) if len(set(said)) > 3 else 0.0
