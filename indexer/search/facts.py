"""Ranks facts for a query, by their text, topic, `also` words and files."""

from typing import NamedTuple

import apsw

from indexer.db.catalog import Scope
from indexer.db.facts import PLACE_BITS, Fact, facts_with_keys
from indexer.db.index import AMONG, Index
from indexer.search.candidates import word_groups
from indexer.search.query import Query, match_expression, parse_query, phrase_expression
from indexer.search.terms import Corpus, Term, look_up
from indexer.text.subjects import EMPTY_WORDS, rarity

_CANDIDATES = 40
# Among a handful of facts no word is rare, so rarity is counted as if there were this many more.
_IMAGINED_FACTS = 30
# People ask in other words than a fact has, so one rare word must not outweigh several plain ones.
_RARITY_POWER = 0.7
_EMPTY_SHARE, _FILE_SHARE, _REPLACED_SHARE = 0.3, 0.5, 0.6
_SATURATION = 2.0


class FactMatch(NamedTuple):
    fact: Fact
    signals: dict[str, float]  # what each part of the ranking gave
    share: float  # of the query's weight that the fact holds, from 0 to 1; comparable between queries
    closeness: float = 0.0  # in meaning, from 0 to 1, where vectors were used

    @property
    def score(self) -> float:
        """The sum of the signals, less for a replaced fact. It is comparable within one query."""
        return sum(self.signals.values()) * (_REPLACED_SHARE if self.fact.is_replaced else 1.0)

    def with_signal(self, name: str, value: float) -> "FactMatch":
        return self._replace(signals={**self.signals, name: self.signals.get(name, 0.0) + value})


def best_first(matches: list[FactMatch]) -> list[FactMatch]:
    """Sort by score. Ties go to the later fact, then by id, so every copy of a wiki agrees."""
    return sorted(matches, key=lambda m: (round(m.score, 9), m.fact.time, m.fact.id), reverse=True)


def rank_facts(
    index: Index, text: str, project: str | None = None, *, wanted: int = 30, operators: bool = True
) -> list[FactMatch]:
    """Return the best facts of a project and those that have none. Pass them through a viewer."""
    return matching_facts(index, parse_query(text, operators=operators), Scope(project), wanted)[:wanted]


def matching_facts(
    index: Index, query: Query, scope: Scope, wanted: int, candidates: int = _CANDIDATES
) -> list[FactMatch]:
    """Return the `wanted` best facts in `scope`, or more."""
    if not (count := index.rows("SELECT count(*) FROM facts")[0][0]):
        return []
    count += _IMAGINED_FACTS
    terms = look_up(index, Corpus("fact_words", "fact_vocabulary", count, count), query)
    worth = [_worth(term.word, term.page_weight) for term in terms.known]
    lacking = [_worth(word, rarity(1, count)) for word in terms.unknown if word not in query.date_words]
    keys: dict[int, None] = {}
    wanted = max(candidates, wanted)
    for groups in word_groups(terms.known, [[term.word, *term.relatives] for term in terms.known], count):
        keys |= dict.fromkeys(_top_by_bm25(index, match_expression(*groups, query=query), scope, wanted))
        if len(keys) >= wanted:
            break
    counts = _counts(index, terms.known, list(keys)) if keys else {}
    matches = []
    for fact in facts_with_keys(index, keys):
        held = [(weight, times) for weight, times in zip(worth, counts[fact.key], strict=True) if times]
        score = sum(weight * times * (_SATURATION + 1) / (times + _SATURATION) for weight, times in held)
        share = sum(weight for weight, _ in held) / sum(worth + lacking)
        if scope.project is None or fact.project in scope.projects:
            matches.append(FactMatch(fact, {"words": score}, share))
    return best_first(matches)


def _worth(word: str, weight: float) -> float:
    return float(weight**_RARITY_POWER) * (_EMPTY_SHARE if word in EMPTY_WORDS else 1.0)


def allowed_facts(index: Index, query: Query, scope: Scope) -> list[int]:
    """Return the keys of the facts in `scope` that obey the query's phrases and -words."""
    condition, values = _in_scope(scope)
    tests = [*(("IN", phrase) for phrase in query.phrases), *(("NOT IN", word) for word in query.excluded)]
    condition += "".join(f" AND rowid {test} (SELECT rowid FROM fact_words(?))" for test, _ in tests)
    values += [phrase_expression(phrase) for _, phrase in tests]
    return [key for (key,) in index.rows(f"SELECT rowid FROM fact_words WHERE {condition}", *values)]


def _in_scope(scope: Scope) -> tuple[str, list[object]]:
    """Return a condition on `fact_words`. Project and type are its page's, the rest its session's."""
    page, place = f"fact_words.rowid >> {PLACE_BITS}", f"fact_words.rowid & {(1 << PLACE_BITS) - 1}"
    home, values = Scope(scope.project, scope.types, siblings=scope.siblings).where()
    condition = f"EXISTS (SELECT 1 FROM pages WHERE number = {page} AND {home})"
    if scope.agent or scope.branch or scope.since:
        session, more = Scope(agent=scope.agent, branch=scope.branch, since=scope.since).where()
        source = f"SELECT facts.session FROM facts WHERE page = {page} AND place = {place}"
        condition += f" AND EXISTS (SELECT 1 FROM pages WHERE id = ({source}) AND {session})"
        values += more
    return condition, values


def _top_by_bm25(index: Index, expression: str, scope: Scope, wanted: int) -> list[int]:
    condition, values = _in_scope(scope)
    sql = f"SELECT rowid FROM fact_words(?) WHERE {condition} ORDER BY bm25(fact_words), text LIMIT ?"
    return [key for (key,) in index.rows(sql, expression, *values, wanted)]


def _counts(index: Index, terms: list[Term], keys: list[int]) -> dict[int, list[float]]:
    """Return how often each of these facts holds each term, in any of its forms."""
    forms = [(place, word) for place, term in enumerate(terms) for word in (term.word, *term.relatives)]
    found: dict[int, list[list[list[int]]]] = {}
    collect = f"SELECT collect_positions(fact_words, ?, ?) FROM fact_words(?) WHERE +rowid {AMONG}"
    index.rows(collect, apsw.pyobject(found), len(forms), match_expression(word for _, word in forms), keys)
    counts = {key: [0.0] * len(terms) for key in keys}
    for key, places in found.items():
        for (term, _), (text, topic, also, files) in zip(forms, places, strict=True):
            counts[key][term] += len(text) + len(topic) + len(also) + _FILE_SHARE * bool(files)
    return counts
