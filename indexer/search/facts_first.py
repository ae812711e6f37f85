"""Puts a compacted page's facts ahead of its turns, and a later fact ahead of the one that it supersedes."""

from collections import defaultdict

from indexer.db.catalog import Entry
from indexer.db.facts import Fact, facts_of, successor_of, unretracted
from indexer.db.index import Index
from indexer.search.extracts import Allowed, Extract, Sentence
from indexer.search.questions import Kind, Question
from indexer.syntax.passages import Passage
from indexer.text.stemming import indexed_stems

_MOST_FACTS = 2
# A fact's score is its share of the question, and this much more if it retells the page's best passage.
_RETELLS = 0.4
_LEAST_SCORE, _NEAR_BEST = 0.15, 0.75
_SAID_ALREADY = 0.8  # of a turn's words


def with_facts_first(
    index: Index,
    question: Question,
    picked: dict[Entry, list[Extract]],
    allowed: Allowed | None,
    *,
    total: int,
    label: int,
) -> dict[Entry, list[Extract]]:
    """Return `picked` with the facts that answer, at the cost of the least likely turns."""
    by_page: dict[str, list[Fact]] = defaultdict(list)
    for fact in unretracted(index, facts_of(index, picked)):
        by_page[fact.page.id] += [] if fact.from_tool else [fact]
    if not by_page:
        return picked
    offered = {page: _as_extracts(index, question, page, by_page[page.id], allowed) for page in picked}
    chosen = {page: _best(question, offered[page], picked[page]) for page in picked}
    order = _later_first(chosen, offered)

    def size(extracts: list[Extract]) -> int:
        return sum(extract.size + label for extract in extracts)

    spare, result = max(0, total - sum(map(size, picked.values()))), {}
    for page in order:
        room = size(picked[page]) + spare
        shown = _facts_then_turns(chosen[page], offered[page], picked[page])
        while len(shown) > 1 and size(shown) > room:
            shown.pop()
        result[page], spare = shown, max(0, room - size(shown))
    return result


def _as_extracts(
    index: Index, question: Question, page: Entry, facts: list[Fact], allowed: Allowed | None
) -> list[Extract]:
    def extract(holder: Entry, fact: Fact, number: int, text: str) -> Extract:
        from indexer.syntax.compacted import FACT  # too heavy for a hook that meets no fact

        # Before the page's first passage, so that they sort first.
        key = (holder.number, -1, number)
        sentence = Sentence(key, text, question.terms_in(text), len(text.encode()))
        return Extract(holder, Passage(fact.id, FACT, fact.time, text), [sentence], 0.0, fact=fact)

    texts = {number: Passage(fact.id, "page", fact.time, fact.text) for number, fact in enumerate(facts)}
    extracts = []
    for number, passage in (allowed(page, texts) if allowed and texts else texts).items():
        later = successor_of(index, facts[number])
        changed_by = extract(later.page, later, 0, later.text) if later else None
        extracts.append(extract(page, facts[number], number, passage.text)._replace(changed_by=changed_by))
    return extracts


def _best(question: Question, facts: list[Extract], turns: list[Extract]) -> list[Extract]:
    """Return the facts to show. A fact's words are not the asker's, so the turns that it cites count too."""
    if not facts:
        return []
    stems = [set(indexed_stems(turn.text)) for turn in turns]

    def score(fact: Extract) -> float:
        own, ids = set(indexed_stems(fact.text)), {fact.source.turn, *(fact.fact.cites if fact.fact else ())}
        retold = (
            (1 + len(own & said) / (len(own) or 1)) / 2 / place
            for place, (turn, said) in enumerate(zip(turns, stems, strict=True), 1)
            if turn.source.turn in ids
        )
        return question.share(fact.sentences[0].terms) + _RETELLS * max(retold, default=0)

    if not question.is_asked:  # words are looked up to be seen
        held = question.share(question.terms_in(turns[0].text))
        least = held if question.kind is Kind.LOOK_UP else held / 2
        facts = [fact for fact in facts if 0 < question.share(fact.sentences[0].terms) >= least]
    ranked = sorted((fact._replace(score=score(fact)) for fact in facts), key=lambda fact: -fact.score)
    return [
        fact for fact in ranked[:_MOST_FACTS] if fact.score >= max(_LEAST_SCORE, _NEAR_BEST * ranked[0].score)
    ]


def _later_first(chosen: dict[Entry, list[Extract]], offered: dict[Entry, list[Extract]]) -> list[Entry]:
    """Return the pages in order. One with the successor of a chosen fact moves up, and leads with it."""
    order = list(chosen)
    by_id = {fact.source.turn: fact for facts in offered.values() for fact in facts}
    for old in [fact for facts in chosen.values() for fact in facts]:
        new = by_id.get(old.changed_by.source.turn) if old.changed_by else None
        if new:
            place = min(order.index(old.page), order.index(new.page))
            order.remove(new.page)
            order.insert(place, new.page)
            chosen[new.page] = [new, *(fact for fact in chosen[new.page] if fact.source != new.source)]
    return order


def _facts_then_turns(chosen: list[Extract], offered: list[Extract], turns: list[Extract]) -> list[Extract]:
    """Return the facts, and the turns that add something. A fact that was picked as text becomes a fact."""
    by_id = {fact.source.turn: fact for fact in offered}
    said = {stem for fact in chosen for stem in indexed_stems(fact.text)}
    shown = list(chosen)
    for turn in turns:
        if fact := by_id.get(turn.source.turn):
            shown += [fact] if all(fact.source != other.source for other in shown) else []
        elif not chosen or len(said & (own := set(indexed_stems(turn.text)))) < _SAID_ALREADY * len(own):
            # The turn behind a superseded fact is out of date too.
            stale = (old for old in chosen if old.fact and turn.source.turn in old.fact.cites)
            later = next((old.changed_by for old in stale if old.changed_by), turn.changed_by)
            shown.append(turn._replace(changed_by=later))
    return shown
