"""Answering a question from the wiki, or saying that it holds no answer. Nothing here writes a page."""

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from indexer.db.catalog import overrides_of, passages, with_id
from indexer.db.index import Index, rebuild_on_damage
from indexer.db.injection import retracted_turns
from indexer.errors import MemkitError
from indexer.search.answer_passage import Budget
from indexer.search.hits import Found, Quote, correction
from indexer.search.pages import Ranking
from indexer.search.support import names_in, support
from indexer.search.times import time_asked
from indexer.syntax.names import join_ref, split_ref
from indexer.text.phrasing import shortened
from memkit.llm import Model, ModelError
from memkit.reading import retrieval, vectors
from memkit.reading.answering import Claim, write_answer
from memkit.reading.reader import Reader
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.workspace import Workspace

# The share of the question's weight that one of the best passages must hold. A model can still
# decline, so weaker evidence is worth showing to one.
_BAR, _BAR_FOR_A_MODEL = 0.47, 0.3
_FURTHER_EVIDENCE = 0.7  # of the bar, once one page has cleared it
_CLOSE_IN_MEANING = 0.45
_SEARCHED, _JUDGED = 5, 3
_NEAREST = 3
_PROMPT_CHARACTERS = 300
_FOR_A_MODEL = Budget(total=9000, first=2500, line=400)
_RETRACTED_ELSEWHERE = "It was withdrawn in another session that holds the same turn."


class Evidence(NamedTuple):
    found: Found
    quotes: list[Quote]  # a turn each, in the page's order


class Answer(NamedTuple):
    answered: bool
    reason: str  # why not
    claims: list[Claim]  # a model's, each checked against what it cites
    evidence: list[Evidence]
    nearest: list[Found]  # misses, only where there is no evidence

    @property
    def text(self) -> str:
        """A model's claims or, without them, the likeliest passages. Each ends in its refs."""
        pages = [item.found for n, item in enumerate(self.evidence) if not (n and item.found.is_long_shot)]
        lines = self.claims or [_as_claim(quote, found) for found in pages for quote in found.quotes]
        return "\n".join(f"{claim.text} [{', '.join(claim.refs)}]" for claim in lines)


def _as_claim(quote: Quote, found: Found) -> Claim:
    if quote.correction:
        return Claim(f"Retracted: {quote.correction}", [quote.ref])
    later = found.superseded_by or quote.changed_later
    text = f"{quote.text} ({quote.time[:10]}, {quote.origin})" if quote.origin else quote.text
    return Claim(f"(changed later: {later}) {text}" if later else text, [quote.ref, *quote.rests_on])


def ask(reader: Reader, question: str, *, model: Model | None = None, limit: int = 5) -> Answer:
    """Gather the evidence for a question, and have a `model` word it. A model sees only what an agent may."""
    if time_asked(question):
        return _what_was_done(reader, question, limit)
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


def _what_was_done(reader: Reader, question: str, limit: int) -> Answer:
    """Answer a question that is only about time with the sessions of those days. It needs no model."""
    results = reader.search(retrieval.SearchRequest(question, limit=limit))
    listing = results.ranking.query.listing
    if not results.found:
        return _abstain(listing, [])
    reader.workspace.notify(listing)
    return Answer(True, "", [], [Evidence(hit, hit.quotes) for hit in results.found], [])


@rebuild_on_damage
def _gather(index: Index, viewer: Viewer, question: str, limit: int, bar: float) -> Answer:
    budget = _FOR_A_MODEL if bar == _BAR_FOR_A_MODEL else Budget()
    asked = f"{question}?"  # it is a question, however it was typed
    request = retrieval.SearchRequest(asked, limit=max(limit, _SEARCHED), operators=False, budget=budget)
    with index.snapshot():
        results = Reader(viewer).search(request)
        found = results.found
        held = [_support(index, results.ranking, hit) for hit in found]
        held = _with_meaning(viewer.workspace, question, found, held, bar)
        if absent := _absent_names(
            question, list(set(results.ranking.terms.unknown) - set(results.ranking.query.date_words))
        ):
            return _abstain(f"No page mentions {' or '.join(absent)}.", found)
        if max(held[:_JUDGED], default=0.0) < bar:
            return _abstain("No passage holds enough of the question.", found)
        strong = [
            hit
            for hit, share in zip(found, held, strict=True)
            if share >= (bar if hit.is_long_shot else _FURTHER_EVIDENCE * bar)
        ]
        # What supersedes or changes a page may be worded quite differently.
        later = {hit.superseded_by for hit in strong}
        later |= {split_ref(quote.changed_later)[0] for hit in strong for quote in hit.quotes}
        kept = [hit for hit in found if hit in strong or split_ref(hit.ref)[0] in later]
        return Answer(True, "", [], [Evidence(hit, _quotes(index, hit)) for hit in kept[:limit]], [])


def _support(index: Index, ranking: Ranking, hit: Found) -> float:
    """A compacted page may hold the question in its facts or in its original."""
    twins = [match for match in ranking.matches if hit.match.entry.archived and match.entry == hit.entry]
    return max(support(index, ranking, match) for match in (hit.match, *twins))


def _abstain(reason: str, found: list[Found]) -> Answer:
    return Answer(False, reason, [], [], found[:_NEAREST])


def _with_meaning(
    workspace: Workspace, question: str, found: list[Found], held: list[float], bar: float
) -> list[float]:
    """Return the shares `held`, raised to the bar for each page that vectors find close in meaning."""
    hits = list(zip(found, held, strict=True))
    if not any(hit.match.signals.get("meaning") and share < bar for hit, share in hits):
        return held
    close = _close_pages(workspace, question, [hit.match.entry.number for hit in found])
    return [max(share, bar) if hit.match.entry.number in close else share for hit, share in hits]


def _close_pages(workspace: Workspace, question: str, pages: list[int]) -> set[int]:
    try:
        comparison = vectors.compared(workspace, question)
    except MemkitError:  # it served the search a moment ago, so words will do
        return set()
    windows = {page: comparison and comparison.best_window(page) for page in pages}
    return {page for page, window in windows.items() if window and window.closeness >= _CLOSE_IN_MEANING}


def _absent_names(question: str, unknown: list[str]) -> list[str]:
    """The question's proper names, if the wiki has heard of none of them."""
    names = [name for name in names_in(question) if name.istitle() and len(name) > 2]  # not "DB" or "URL"
    return names if all(name.lower() in unknown for name in names) else []


def _quotes(index: Index, found: Found) -> list[Quote]:
    """Return a hit's quotes, a turn each and in the order said, with their prompt and corrections."""
    retracted, overrides, quotes = retracted_turns(index), overrides_of(index, found.entry), []
    placed = _prompt(index, found) | dict(zip(found.places, found.quotes, strict=True))
    for _, same_turn in groupby(map(placed.__getitem__, sorted(placed)), lambda quote: quote.ref):
        first, *rest = same_turn
        elsewhere = _RETRACTED_ELSEWHERE if split_ref(first.ref)[1] in retracted else ""
        text = " … ".join(quote.text for quote in (first, *rest))
        later = max(quote.changed_later for quote in (first, *rest))
        quotes.append(
            replace(first, text=text, correction=first.correction or elsewhere, changed_later=later)
        )
    # A summary's fact and the turn behind it have different ids, so either comes with the other's correction.
    if overrides and with_id(index, found.entry.id, archived=True):
        for turn in sorted({override.turn for override in overrides} - {split_ref(q.ref)[1] for q in quotes}):
            if turn and (why := correction(index, overrides, turn)):
                quotes.append(Quote(join_ref(split_ref(found.ref)[0], turn), "correction", "", "", why))
    return quotes


def _prompt(index: Index, found: Found) -> dict[tuple[int, ...], Quote]:
    """Return, by its place, the prompt that the best quote replies to, unless it is quoted already."""
    page = None if found.lead.origin else found.match.occurrences  # a fact makes sense alone
    place = page.speakers.rfind("u", 0, found.places[0][0]) if page and found.lead.speaker != "user" else -1
    if place < 0:
        return {}
    (said,) = passages(index, found.match.entry.number, place, place + 1)
    ref = join_ref(split_ref(found.ref)[0], said.turn)
    why = correction(index, overrides_of(index, found.entry), said.turn)
    quote = Quote(ref, said.speaker, said.time, shortened(said.text, _PROMPT_CHARACTERS), why)
    return {} if any(other.ref == ref for other in found.quotes) else {(place, 0): quote}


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
