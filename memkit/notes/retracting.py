"""Marks a turn, a fact or a page as wrong, with a page that says why. The wrong words stay as they are."""

from typing import NamedTuple

from indexer.db.catalog import RULE_TYPES, Entry, Scope, citations_of, overrides_of, passages, unique_ref
from indexer.db.index import Index, rebuild_on_damage
from indexer.errors import MemkitError
from indexer.search.pages import rank
from indexer.syntax.header import list_of
from indexer.syntax.names import join_ref
from indexer.syntax.reasons import statement_of
from indexer.syntax.turns import TOOL
from indexer.text.sentences import sentences
from indexer.text.statements import Relation, compare, share, telling_stems
from memkit.format.headers import Value
from memkit.format.ids import random_id
from memkit.notes.evidence import PERSON, UserWords, Writer, stating
from memkit.notes.pages import as_markdown, create_note, link_to_turn, note_title
from memkit.notes.proposals import citations, propose
from memkit.reading.showing import Opened, open_ref
from memkit.reading.waiting import PROPOSED, read_proposals
from memkit.store.change import writing
from memkit.store.inputs import clean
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
    waits: bool = False  # it is only an agent's report, until the user approves it


def retract(workspace: Workspace, ref: str, why: str, writer: Writer = PERSON) -> Retraction:
    """Retract what `ref` names. From an agent this is only a report, unless the user's own words say so."""
    why = clean(workspace, why)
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
        targets = [join_ref(wrong.entry.ref, wrong.focus), *facts]
        said = _users_word(wrong, why, writer)
        waits = bool(writer.agent and not said)
        known = _same_correction(workspace.index, wrong, why)
        if known or (waits and (known := _same_report(workspace, targets))):
            return Retraction(known.ref, known.path, wrong.ref, facts, [], known.type != "correction")
        page_id, links = random_id(), [link_to_turn(wrong.entry, wrong.focus)]
        fields: dict[str, Value | None] = {
            "type": "correction",
            "id": page_id,
            "project": wrong.entry.project,
        }
        fields |= {"title": f"Correction: {note_title(why)}", "retracts": targets}
        fields |= citations({"related": links}, said)
        if waits:
            path = propose(change, fields | {"agent": writer.agent}, why, [], [])
        else:
            path = create_note(change, fields, as_markdown(why))
        change.message = f"Add {'report' if waits else 'correction'} {page_id}"
        workspace.refresh(complete=True)
    return Retraction(
        page_id, path, wrong.ref, facts, [] if waits else _repeats(workspace.index, wrong), waits
    )


def _users_word(wrong: Opened, why: str, writer: Writer) -> list[UserWords]:
    """Return the turn that says `why`, if that goes against what is retracted or the turn names its ref.

    Never for a rule: "push to main" may be meant for this once.
    """
    said = stating(why, writer.heard) if wrong.entry.type not in RULE_TYPES else None
    goes_against = compare(statement_of(wrong.text), why) in (Relation.OPPOSITE, Relation.DIFFERS)
    return [said] if said and (goes_against or wrong.ref in said.text) else []


def _same_report(workspace: Workspace, targets: list[str]) -> Entry | None:
    reports = (proposal.note for proposal in read_proposals(workspace) if proposal.note.state == PROPOSED)
    return next((note.entry for note in reports if list_of(note.fields, "retracts") == targets), None)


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
    found: dict[str, tuple[float, Repeat]] = {}
    with index.snapshot():
        for match in rank(index, claim, Scope(), operators=False).matches[:_PAGES_CHECKED]:
            page = match.entry
            retracted = {o.turn for o in overrides_of(index, page) if o.kind == "retracts"}
            if page.type == "correction" or "" in retracted:
                continue
            for passage in passages(index, page.number):
                # A tool call, a question or a lead-in can name the claim's subject, yet states nothing.
                states = passage.speaker != TOOL and not passage.text.rstrip().endswith((":", "?"))
                held = max(share(claim, passage.text), _restates(passage.text, claim) if states else 0.0)
                if held >= _REPEATED and passage.turn not in retracted:
                    ref = join_ref(unique_ref(index, page), passage.turn)
                    found.setdefault(
                        ref, (held, Repeat(ref, page.path, " ".join(passage.text.split())[:200]))
                    )
    return [repeat for _, repeat in sorted(found.values(), key=lambda row: -row[0])][:_MOST_REPEATS]


def _restates(said: str, claim: str) -> float:
    """Return the largest share of `said` that one sentence holds. A whole long claim holds any remark."""
    covered = (sentence for sentence in sentences(claim) if share(sentence, said) >= _REPEATED / 2)
    return max((share(said, part) for part in covered), default=0.0) if len(telling_stems(said)) > 3 else 0.0
