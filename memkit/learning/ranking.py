"""Finds rules with no model: what the user stated to last, and what they asked for in several sessions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from indexer.text.statements import Relation, compare, has_denial
from indexer.text.stemming import stem
from indexer.text.subjects import subject_words
from indexer.text.words import words_in
from memkit.format.typed import clauses_of, lasting_part, typed_sentences
from memkit.learning.history import RANKING, Finding, History, exchanges_on
from memkit.learning.proposing import Report, Rulebook
from memkit.notes.evidence import UserWords

_SEVERAL = 3  # sessions
_FEWEST_WORDS = 2  # "commit" and "go on" are the steps of any task
_LONGEST_OPENING = 12  # words
_DESCRIBES = r"\b(?:is|are|was|were)\b"  # and so asks for nothing


class _Demand(NamedTuple):
    text: str  # the part of a sentence that is compared
    said: UserWords  # the whole sentence


def learn_by_ranking(history: History, *, dry_run: bool) -> Report:
    book, read = Rulebook(history.workspace), history.turns_read_by(RANKING)
    findings = [finding for finding in _stated_rules(history) if finding.turns - read]
    outcome = book.sort_out(findings, RANKING)
    unread = {turn for finding in findings for turn in finding.turns} - read
    return Report(book.save(outcome, RANKING, unread) if unread and not dry_run else outcome, len(unread))


def _stated_rules(history: History) -> list[Finding]:
    """Return a finding for each demand in the user's own words, the most repeated first."""
    by_project = defaultdict[str, dict[str, UserWords]](dict)
    for page in history.sessions:
        for said, *_ in exchanges_on(history.workspace, page):
            if said.turn not in history.retracted and not said.text.startswith("/"):
                by_project[page.project].setdefault(said.turn, said)  # a fork repeats its parent's turns
    findings: list[Finding] = []
    for prompts in by_project.values():
        sentences = [
            said._replace(text=text) for said in prompts.values() for text in typed_sentences(said.text)
        ]
        findings += _lasting(sentences)
        findings += _asked_again([said for said in sentences if not lasting_part(said.text)])
    return sorted(findings, key=lambda finding: -finding.times)


def _lasting(sentences: list[UserWords]) -> Iterator[Finding]:
    """A demand that was made once keeps what leads up to it, which may say where it holds."""
    by_words = defaultdict[frozenset[str], list[list[_Demand]]](list)
    for before, said in pairwise(sentences[:1] + sentences):
        if words := frozenset(subject_words(text := lasting_part(said.text))):
            if (
                before != said and before.turn == said.turn and subject_words(said.text) > words
            ):  # an afterthought
                said = said._replace(text=f"{before.text} {said.text}")
            same = (group for group in by_words[words] if compare(group[0].text, text) is Relation.SAME)
            if group := next(same, None):
                group.append(_Demand(text, said))
            else:
                by_words[words].append([_Demand(text, said)])
    for group in chain(*by_words.values()):
        is_repeated = len({demand.said.text for demand in group}) > 1
        yield _finding(_shortest(group).text if is_repeated else group[0].said.text, group)


def _asked_again(sentences: list[UserWords]) -> Iterator[Finding]:
    """Two sessions must ask in the same words. Others count whose clause opens with those words."""
    exact, opening = (defaultdict[tuple[bool, tuple[str, ...]], list[_Demand]](list) for _ in range(2))
    for said in sentences:
        for clause in clauses_of(said.text):
            subject, denies = subject_words(clause), has_denial(clause)
            words = tuple(word for word in map(stem, words_in(clause)) if word in subject)
            if len(words) + denies >= _FEWEST_WORDS and not re.search(_DESCRIBES, clause):
                exact[denies, words].append(_Demand(clause, said))
                for end in {len(words), *range(_FEWEST_WORDS, min(len(words), _LONGEST_OPENING))}:
                    opening[denies, words[:end]].append(_Demand(clause, said))
    taken: set[_Demand] = set()
    for key in sorted(exact, key=lambda key: len(key[1])):
        if _sessions(exact[key]) > 1 and _sessions(opening[key]) >= _SEVERAL and taken.isdisjoint(exact[key]):
            taken.update(opening[key])
            yield _finding(_shortest(exact[key]).text, opening[key])


def _shortest(group: list[_Demand]) -> _Demand:
    return min(group, key=lambda demand: len(demand.text))


def _sessions(group: list[_Demand]) -> int:
    return len({demand.said.page.ref for demand in group})


def _finding(text: str, group: list[_Demand]) -> Finding:
    return Finding(text, list({demand.said.turn: demand.said for demand in group}.values()))
