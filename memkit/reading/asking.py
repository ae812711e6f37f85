"""Answering a question from the wiki, or saying that it holds no answer. Nothing here writes a page."""

import re
from itertools import groupby
from typing import NamedTuple

from indexer.db.catalog import overrides_of, passages, with_id
from indexer.db.index import Index, rebuild_on_damage
from indexer.db.injection import retracted_turns
from indexer.errors import MemkitError
from indexer.search.hits import Found, correction
from indexer.syntax.names import join_ref, split_ref
from indexer.syntax.passages import Passage
from indexer.syntax.turns import TOOL
from indexer.text.analysis import STOP_WORDS
from indexer.text.timewords import CALENDAR_WORDS
from memkit.llm import Model, ModelError
from memkit.reading import retrieval, vectors
from memkit.reading.answering import Claim, Quote, write_answer
from memkit.reading.reader import Reader
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.workspace import Workspace

# The share of the question's weight that one of the best passages must hold. A model can still
# decline, so weaker evidence is worth showing to one.
_BAR, _BAR_FOR_A_MODEL = 0.45, 0.3
_CLOSE_IN_MEANING = 0.45
_JUDGED = 3
_NEAREST = 3
_MOST_CHARACTERS = 1600  # of a page, besides its best passage
_REACH = 8  # passages on each side in which neighbours are sought
_RETRACTED_ELSEWHERE = "It was withdrawn in another session that holds the same turn."
_NAME = re.compile(r"(?<=\w )[A-Z][a-z]{2,}\b")
_NO_NAMES = STOP_WORDS | CALENDAR_WORDS


class Evidence(NamedTuple):
    found: Found
    quotes: list[Quote]  # the best passage and its neighbours, in the page's order


class Answer(NamedTuple):
    answered: bool
    reason: str  # why not
    claims: list[Claim]  # a model's, each checked against what it cites
    evidence: list[Evidence]
    nearest: list[Found]  # misses, only where there is no evidence

    @property
    def text(self) -> str:
        return "\n".join(f"{claim.text} [{', '.join(claim.refs)}]" for claim in self.claims)


def ask(reader: Reader, question: str, *, model: Model | None = None, limit: int = 5) -> Answer:
    """Gather the evidence for a question, and have a `model` word it. A model sees only what an agent may."""
    workspace, viewer = reader.workspace, reader.viewer
    if model:
        viewer = Viewer(workspace, max(viewer.level, Level.ASKING), viewer.project)
    answer = _gather(viewer.index, viewer, question, limit, _BAR_FOR_A_MODEL if model else _BAR)
    if model and answer.answered:
        try:
            answer = _in_words(workspace, model, question, answer)
        except ModelError as error:
            workspace.notify(f"No answer was written, so this is the evidence alone. {error}")
            answer = _gather(viewer.index, viewer, question, limit, _BAR)
    reader.record_search(question, [evidence.found.entry for evidence in answer.evidence])
    return answer


@rebuild_on_damage
def _gather(index: Index, viewer: Viewer, question: str, limit: int, bar: float) -> Answer:
    request = retrieval.SearchRequest(question, limit=max(limit, _JUDGED), operators=False)
    with index.snapshot():
        results = Reader(viewer).search(request)
        found = results.found
        strong = _strong(viewer.workspace, question, found, bar)
        if absent := _absent_names(question, results.ranking.terms.unknown):
            return _abstain(f"No page mentions {' or '.join(absent)}.", found)
        if not any(hit in strong for hit in found[:_JUDGED]):
            return _abstain("No passage holds enough of the question.", found)
        # A later note may word things otherwise than the page that it supersedes.
        later = {hit.superseded_by for hit in strong}
        kept = [hit for hit in found if hit in strong or split_ref(hit.ref)[0] in later]
        kept += [hit for hit in found[:1] if hit not in kept]  # the likeliest page, if there is room
        return Answer(True, "", [], [Evidence(hit, _quotes(index, hit)) for hit in kept[:limit]], [])


def _abstain(reason: str, found: list[Found]) -> Answer:
    return Answer(False, reason, [], [], found[:_NEAREST])


def _strong(workspace: Workspace, question: str, found: list[Found], bar: float) -> list[Found]:
    """Those that hold enough of the question's words or, where there are vectors, of its meaning."""
    close: set[int] = set()
    if any(hit.match.signals.get("meaning") and hit.match.coverage < bar for hit in found):
        close = _close_pages(workspace, question, [hit.match.entry.number for hit in found])
    return [hit for hit in found if hit.match.coverage >= bar or hit.match.entry.number in close]


def _close_pages(workspace: Workspace, question: str, pages: list[int]) -> set[int]:
    try:
        comparison = vectors.compared(workspace, question)
    except MemkitError:  # it served the search a moment ago, so words will do
        return set()
    windows = {page: comparison and comparison.best_window(page) for page in pages}
    return {page for page, window in windows.items() if window and window.closeness >= _CLOSE_IN_MEANING}


def _absent_names(question: str, unknown: list[str]) -> list[str]:
    """The question's proper names, if the wiki has heard of none of them."""
    names = [name for name in dict.fromkeys(_NAME.findall(question)) if name.lower() not in _NO_NAMES]
    return names if all(name.lower() in unknown for name in names) else []


def _quotes(index: Index, found: Found) -> list[Quote]:
    match, page_ref = found.match, found.ref.removesuffix(f"#{found.passage.turn}")
    start = max(0, match.passage - _REACH)
    nearby = dict(enumerate(passages(index, match.entry.number, start, match.passage + _REACH + 1), start))
    chosen = _neighbours(nearby or {match.passage: found.passage}, match.passage, match.first, match.last)
    overrides, retracted = overrides_of(index, found.entry), retracted_turns(index)
    quotes = []
    for (turn, speaker, time), pieces in groupby(chosen, key=lambda passage: passage[:3]):
        text = "\n".join(piece.text for piece in pieces)
        why = correction(index, overrides, turn) or (_RETRACTED_ELSEWHERE if turn in retracted else "")
        quotes.append(Quote(join_ref(page_ref, turn), speaker, time or found.entry.time, text, why))
    # A summary's fact and the turn behind it have different ids, so either comes with the other's correction.
    if overrides and with_id(index, found.entry.id, archived=True):
        for turn in sorted({override.turn for override in overrides} - {passage.turn for passage in chosen}):
            if turn and (why := correction(index, overrides, turn)):
                quotes.append(Quote(join_ref(page_ref, turn), "correction", "", "", why))
    return quotes


def _neighbours(nearby: dict[int, Passage], best: int, first: int, last: int) -> list[Passage]:
    """The run of words that matched, with what was said next and before. Tool calls only from the run."""
    spoken = [number for number, passage in nearby.items() if passage.speaker != TOOL]
    wanted = [number for number in nearby if first <= number <= last]
    wanted += [number for number in spoken if number > last][:2]
    wanted += [number for number in spoken if number < first][-1:]
    chosen, room = [best], _MOST_CHARACTERS
    # Nearest first, and what follows before what precedes: an answer comes after its question.
    for number in sorted(set(wanted) - {best}, key=lambda number: abs(number - best - 0.25)):
        room -= len(nearby[number].text)
        if room < 0:
            break
        chosen.append(number)
    return [nearby[number] for number in sorted(chosen)]


def _in_words(workspace: Workspace, model: Model, question: str, answer: Answer) -> Answer:
    written = write_answer(model, question, [(item.found, item.quotes) for item in answer.evidence])
    if written.claims:
        if written.faults:
            count = len(written.faults)
            workspace.notify(
                f"Left out {count} of the model's claims; the first because {written.faults[0]}."
            )
        return answer._replace(claims=written.claims)
    if written.faults:
        reason = f"The model's answer was withheld: {written.faults[0]}."
    else:
        reason = "The model found no answer in the best passages."
    return _abstain(reason, [item.found for item in answer.evidence])
