"""A project's current decisions, gotchas and procedures, from the facts of its compacted pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from indexer.db.facts import Fact, project_facts
from indexer.syntax.compacted import DECIDED, GOTCHA, PROCEDURE, REPEATED, split_kind
from indexer.text.phrasing import counted
from indexer.text.stemming import stem
from indexer.text.subjects import subject_words
from memkit.knowledge.accounts import Accounts
from memkit.knowledge.lines import Linker, Section, item, plain

_HEADINGS = {DECIDED: "Decided in sessions", GOTCHA: "Gotchas", PROCEDURE: "Procedures", "": "Other facts"}
_MOST_FACTS = 15
_OPENING_WORDS = 5
_NO_TOPICS = frozenset({"user", "agent", "longer", "new", "first", "run", "runs", "must", "every"})


def fact_sections(links: Linker, accounts: Accounts, project: str) -> Iterator[Section]:
    """Yield a section for each kind, with its latest facts that no later one follows."""
    facts = {
        fact.id: fact
        for fact in project_facts(accounts.index, project)
        if fact.page.ref not in accounts.hidden and not fact.from_tool
    }
    times = Counter(_last_repeat(fact, facts) for fact in facts.values())
    by_kind = defaultdict(list)
    for fact in sorted(facts.values(), key=lambda fact: fact.time, reverse=True):
        if fact.successor not in facts:
            by_kind[split_kind(fact.text)[0]].append(fact)

    def line(fact: Fact) -> str:
        said = f"in {counted(times[fact.id], 'session')}" if times[fact.id] > 1 else ""
        return links.fact(fact, split_kind(fact.text)[1], said)

    for kind, heading in _HEADINGS.items():
        items = [
            item(f"**{plain(topic)}**", *map(line, group)) if topic else line(group[0])
            for topic, group in _by_topic(by_kind[kind][:_MOST_FACTS])
        ]
        more = len(by_kind[kind]) - _MOST_FACTS
        yield Section(heading, items, f"And {more:,} earlier, which search finds." if more > 0 else "")


def _last_repeat(fact: Fact, facts: dict[str, Fact]) -> str:
    seen = set()
    while fact.relation == REPEATED and fact.successor in facts and fact.id not in seen:
        seen.add(fact.id)
        fact = facts[fact.successor]
    return fact.id


def _by_topic(facts: list[Fact]) -> Iterator[tuple[str, list[Fact]]]:
    """Yield the facts under the word that most of them share, again and again; then each other one alone."""
    words = {fact: _topic_words(fact) for fact in facts}
    while words:
        counts = Counter(key for held in words.values() for key in held)
        # Of words that are as common, the one that stands earliest in its facts is their subject.
        places = Counter[str]()
        for held in words.values():
            places.update({key: place for place, key in enumerate(held)})
        topic = min(counts, key=lambda key: (-counts[key], places[key], key), default="")
        if counts[topic] < 2:
            break
        group = [fact for fact, held in words.items() if topic in held]
        yield words[group[0]][topic], group
        words = {fact: held for fact, held in words.items() if fact not in group}
    yield from (("", [fact]) for fact in words)


def _topic_words(fact: Fact) -> dict[str, str]:
    """Return the words with which a fact opens, by their stems. Its subject is among them."""
    words = re.findall(r"[^\W\d]\w{2,}", split_kind(fact.text)[1])
    named = [word for word in words if subject_words(word) and word.lower() not in _NO_TOPICS]
    return {stem(word.lower()): word for word in named[:_OPENING_WORDS]}
