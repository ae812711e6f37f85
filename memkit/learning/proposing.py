"""Turns findings into proposals: each rule once, and never one that is already known or was dismissed."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from indexer.db.catalog import RULE_TYPES, Entry, Scope
from indexer.syntax.reasons import statement_of
from indexer.text.statements import Relation, compare
from memkit.format.headers import Value
from memkit.format.ids import PAGE_ID_LENGTH, derived_id
from memkit.learning.history import RANKING, Finding, record_as_read
from memkit.notes.evidence import UserWords
from memkit.notes.proposals import cited_turns, propose, strengthen
from memkit.reading.waiting import PROPOSED, contradicted, read_proposals
from memkit.store.change import Change, writing
from memkit.trust.standing import WAITING, Note, read_notes
from memkit.workspace.workspace import Workspace


class Proposed(NamedTuple):
    finding: Finding
    contradicts: list[Entry]
    ref: str  # of the proposal; until it is saved, of the turn that says it best
    path: str = ""


class Outcome(NamedTuple):
    proposed: list[Proposed]
    repeated: list[tuple[Note, Finding]]  # known already, and said again
    dismissed: int  # findings that the user has turned down before


class Report(NamedTuple):
    outcome: Outcome
    read: int  # turns
    unsupported: int = 0  # rules that a model gave, and that rest on no words of the user's
    failure: str = ""  # why the model did not get through all the turns


class Rulebook:
    """The wiki's rules and proposals, as they are when it is made."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._notes = [note for note in read_notes(workspace, Scope()) if note.entry.type in RULE_TYPES]
        self._mine = ("", workspace.user)
        self.known = [note for note in self._notes if note.is_rule or note.author in self._mine]
        # One that quotes nobody is an agent's own text, which no model is to be shown.
        self.known += [note for note, quotes in read_proposals(workspace) if quotes or not note.entry.agent]

    def sort_out(self, findings: Iterable[Finding], reader: str) -> Outcome:
        """Tell the new findings from the known."""
        new, repeated, dismissed = [], [], 0
        for finding in findings:
            known = self._match(finding, reader)
            if known is None:
                new.append(finding)
            elif known.state not in ("", PROPOSED, *WAITING):
                dismissed += 1
            elif known.author in self._mine and finding.turns - cited_turns(known.fields):
                repeated.append((known, finding))
        proposed = [Proposed(f, contradicted(f.text, f.project, self._notes), f.said[0].ref) for f in new]
        return Outcome(proposed, repeated, dismissed)

    def _match(self, finding: Finding, reader: str) -> Note | None:
        """Return the page with the same rule, or with the same turns: it may have been reworded since."""
        near = [known for known in self.known if known.entry.project in ("", finding.project)]
        by_text = (
            known for known in near if compare(statement_of(known.text), finding.text) == Relation.SAME
        )
        # A turn can state two rules, so a model's finding needs more in common than one of its turns.
        least = 1 if reader == RANKING else len(finding.turns)
        worded = (known for known in near if reader == RANKING or not _only_quotes(known, finding.said))
        by_turn = (known for known in worded if len(finding.turns & cited_turns(known.fields)) >= least)
        return next(by_text, None) or next(by_turn, None)

    def save(self, outcome: Outcome, reader: str, read: Collection[str], agent: str = "") -> Outcome:
        """Write the proposals and the new citations, and record the turns as read, in one commit."""
        with writing(self._workspace, "Propose rules") as change:
            outcome = self.write(change, outcome, reader, agent)
            record_as_read(change, reader, read)
            self._workspace.refresh(complete=True)
        return outcome

    def write(self, change: Change, outcome: Outcome, reader: str, agent: str = "") -> Outcome:
        saved = []
        for row in outcome.proposed:
            text, said, also = row.finding
            ref = derived_id(PAGE_ID_LENGTH, "proposal", said[0].turn, text)
            fields: dict[str, Value | None] = {"id": ref, "project": row.finding.project, "agent": agent}
            path = propose(change, fields | {"also": also}, text, said, row.contradicts)
            saved.append(row._replace(ref=ref, path=path))
        for known, finding in outcome.repeated:
            strengthen(change, known.entry, finding.said)
        reworded = [said for row in outcome.proposed for said in row.finding.said if reader != RANKING]
        for known in self.known:
            if _only_quotes(known, reworded):
                change.replace(known.entry.path, change.read(known.entry.path), None)
        return outcome._replace(proposed=saved)


def _only_quotes(known: Note, said: Iterable[UserWords]) -> bool:
    """Tell whether this is an open proposal in the bare words of one of `said`, which a model rewords."""
    turns, text = cited_turns(known.fields), " ".join(known.text.split())
    return known.state == PROPOSED and any(s.turn in turns and text in " ".join(s.text.split()) for s in said)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Return one finding for each rule and project, with all its turns, the most repeated first."""
    rules: list[Finding] = []
    for text, turns, also in findings:
        for said in turns:
            project = said.page.project
            rule = next(
                (r for r in rules if r.project == project and compare(r.text, text) == Relation.SAME), None
            )
            if rule is None:
                rules.append(Finding(text, [said], also))
            elif all(said.turn != other.turn for other in rule.said):
                rule.said.append(said)
    return sorted(rules, key=lambda rule: -rule.times)
