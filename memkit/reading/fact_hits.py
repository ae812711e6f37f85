"""Leads a search's hits with the facts that answer it, and goes on to the pages' passages."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

from indexer.db.catalog import OWN_TYPES, Entry, unique_ref
from indexer.db.facts import Fact, successor_of
from indexer.search.answer_passage import Budget
from indexer.search.facts import FactMatch, best_first
from indexer.search.hits import FACT, Found, Quote, found_pages
from indexer.search.pages import Match, Ranking
from indexer.syntax.facts import ABANDONED, PROPOSED, TOPIC
from indexer.syntax.names import join_ref
from indexer.text.phrasing import shortened
from memkit.reading.viewer import Viewer

_SESSION_WEIGHT = 0.5  # of the best fact's score, for a fact of the best session
# How much of the query a fact must hold, against the best passage. Words that are no question are to be seen.
_FOR_A_QUESTION, _FOR_WORDS = 0.3, 0.75
_NEAR_BEST = 0.6
# The most that facts take of the rows, when ranked by words and when by meaning too, and of the text.
_SHARE_OF_ROWS, _SHARE_WITH_MEANING, _SHARE_OF_TEXT = 0.4, 0.6, 0.7
_LONGEST_FACT = 800  # characters; a person's line may be of any length


def facts_to_show(viewer: Viewer, ranking: Ranking) -> list[FactMatch]:
    """Return the ranked facts that are near the best and that the viewer may see, best first."""
    pages = ranking.matches
    least = (_FOR_A_QUESTION if ranking.query.is_question else _FOR_WORDS) * (
        pages[0].coverage if pages else 0
    )
    # A fact's words may not be the asker's where those of its session are.
    support = {page.entry.id: page.score / (pages[0].score or 1) for page in reversed(pages)}
    matches = {}
    for match in ranking.facts:
        if max(match.share, match.closeness) >= least:
            share = support.get(match.fact.source.id, 0.0) if match.fact.source else 0.0
            matches[match.fact.key] = match.with_signal(
                "session", _SESSION_WEIGHT * ranking.facts[0].score * share
            )
    for old in best_first([match for match in matches.values() if match.fact.is_replaced]):
        if later := successor_of(viewer.index, old.fact):  # it goes just ahead, however it is worded
            new = matches.get(later.key) or old._replace(fact=later, signals={})
            matches[later.key] = new.with_signal("replaces", max(0.0, 1.01 * old.score - new.score))
    visible = [
        fact for fact in viewer.visible_facts(m.fact for m in matches.values()) if not fact.is_retracted
    ]
    ranked = best_first([matches[fact.key] for fact in visible])
    best = next((match.score for match in ranked if not match.fact.doubt), 0.0)
    # What answered best before it was replaced is still shown, so that the change can be seen.
    return [match for match in ranked if sum(match.signals.values()) >= _NEAR_BEST * best]


def found_with_facts(viewer: Viewer, ranking: Ranking, limit: int, budget: Budget) -> list[Found]:
    """Return the best `limit` pages. Those with facts lead, unless a note holds as much of the query."""
    homes = {match.fact.page for match in ranking.facts}
    matches = [match for match in ranking.matches if not _is_only_named(match, homes)]
    share = _SHARE_WITH_MEANING if any(match.closeness for match in ranking.facts) else _SHARE_OF_ROWS
    rows, room = max(ceil(share * limit), limit - len(matches)), budget.for_pages(limit).total
    leading = found_facts(viewer, ranking, ranking.facts, rows, _SHARE_OF_TEXT * room)
    # After the best page, sessions that no fact speaks for come first.
    told = {found.source.id for found in leading if found.source}
    matches[1:] = sorted(matches[1:], key=lambda match: match.entry.id in told)
    left = 1 - sum(len(found.excerpt.encode()) for found in leading) / room
    wanted = max(1, limit - len(leading))
    total = budget.total * left * room / budget.for_pages(wanted).total
    budget = budget._replace(total=int(total), first=int(budget.first * left))
    pages = found_pages(viewer.index, ranking._replace(matches=matches), wanted, budget)
    pages = [_marked(viewer, page, ranking.facts) for page in pages]
    ahead = int(bool(pages and leading and _is_ahead(viewer, ranking, pages[0], leading[0])))
    found: dict[Entry, Found] = {}
    for each in [*pages[:ahead], *leading, *pages[ahead:]]:
        found[each.entry] = _joined(found[each.entry], each) if each.entry in found else each
    return list(found.values())[:limit]


def _marked(viewer: Viewer, page: Found, matches: Sequence[FactMatch]) -> Found:
    """Mark the turns that one of these facts rested on before it was replaced."""
    replaced = [match.fact for match in matches if match.fact.is_replaced]
    later = {ref: _as_quote(viewer, fact).changed_later for fact in replaced for ref in fact.said}
    return page._replace(quotes=[replace(q, changed_later=later.get(q.ref, "")) for q in page.quotes])


def _is_ahead(viewer: Viewer, ranking: Ranking, page: Found, facts: Found) -> bool:
    """Tell whether the best page comes before the best facts.

    A person's note is trusted more. Words that are no question find the session that is about them before
    the fact of another, which may only have mentioned them.
    """
    is_note = viewer.is_in_force(page.entry) or page.entry.type not in OWN_TYPES
    is_spoken_for = any(match.fact.source == page.entry for match in ranking.facts)  # perhaps as replaced
    is_about = not (ranking.query.is_question or is_spoken_for) and facts.source is not None
    holds_as_much = page.match.coverage >= facts.match.coverage
    return (
        bool(facts.lead.changed_later)
        or (is_note and holds_as_much)
        or (is_about and page.match.coverage > 0.99)
    )


def _is_only_named(match: Match, homes: set[Entry]) -> bool:
    """Tell a topic that matches by its title alone, which its facts match by too."""
    has_words = match.occurrences and any(match.occurrences.in_body)
    return match.entry.type == TOPIC and match.entry in homes and not has_words


def found_facts(
    viewer: Viewer, ranking: Ranking, matches: Sequence[FactMatch], pages: int, room: float
) -> list[Found]:
    """Return a hit for each page of the best facts that fit. An unconfirmed one only follows another."""
    chosen: dict[Entry, list[FactMatch]] = {}
    for match in sorted(matches, key=lambda match: bool(match.fact.doubt)):
        fact = match.fact
        if room > 0 and (fact.page in chosen or (len(chosen) < pages and not fact.doubt)):
            chosen.setdefault(fact.page, []).append(match)
            room -= len(fact.text[:_LONGEST_FACT].encode())
    found = []
    for page, facts in chosen.items():
        lead, quotes = facts[0], [_as_quote(viewer, match.fact) for match in facts]
        signals = {"fact": ranking.matches[0].score if ranking.matches else 0.0, **lead.signals}
        signals["replaced"] = lead.score - sum(lead.signals.values())
        places: list[tuple[int, ...]] = [(-1, place) for place in range(len(quotes))]
        found.append(
            Found(page, Match(page, signals, lead.share, 0, 0, 0), quotes, places, source=lead.fact.source)
        )
    return found


def _as_quote(viewer: Viewer, fact: Fact) -> Quote:
    """Return a fact as a reader is shown it, with its marks and the refs of its turns."""
    index, page = viewer.index, unique_ref(viewer.index, fact.page)
    marks = {
        fact.kind.lower(): fact.kind in (PROPOSED, ABANDONED),
        "unconfirmed": fact.doubt,
        "from a tool": fact.from_tool,
    }
    later = successor_of(index, fact) if fact.is_replaced else None
    # Where a person moved it under "Earlier", only its page can say what holds now.
    changed_later = later.ref if later and viewer.visible_facts([later]) else page * fact.is_replaced
    origin = ", ".join(mark for mark, applies in marks.items() if applies)
    text = shortened(fact.text, _LONGEST_FACT)
    return Quote(join_ref(page, fact.id), FACT, fact.time, text, "", changed_later, origin, tuple(fact.said))


def _joined(first: Found, second: Found) -> Found:
    """Return one hit for a page that has both facts and other text."""
    shown = {quote.ref for quote in first.quotes}
    more = [place for place, quote in enumerate(second.quotes) if quote.ref not in shown]
    quotes, places = [second.quotes[n] for n in more], [second.places[n] for n in more]
    return first._replace(quotes=first.quotes + quotes, places=first.places + places)
