"""What a project knows as a run goes on: its topics and current facts, and those nearest to a session."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from heapq import nsmallest
from itertools import chain
from typing import NamedTuple

from indexer.db.catalog import Entry, entries
from indexer.db.facts import project_facts
from indexer.syntax.facts import TOPIC
from indexer.syntax.names import page_name
from indexer.text.analysis import searchable
from indexer.text.statements import Relation, compare, share
from indexer.text.stemming import indexed_stems, stem, stems
from indexer.text.subjects import rarity
from indexer.text.words import content_words
from memkit.format.filenames import safe_name
from memkit.format.ids import PAGE_ID_LENGTH, derived_id
from memkit.learning.material import withheld
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.workspace import Workspace

# So that a session costs the same among 50,000 facts as among 500, only so many pairs of word and fact count.
_MOST_POSTINGS, _MOST_NEAR = 10_000, 100


class KnownFact(NamedTuple):
    id: str
    text: str
    topic: str
    time: str  # it was said then or later
    session: str  # its page's id
    kind: str
    files: tuple[str, ...]

    @property
    def shown(self) -> str:
        return f"({', '.join(filter(None, (self.topic, self.kind, self.time[:10])))}) {self.text}"


class Known:
    """Only what a model may be shown. Facts are added as they are learned, before any is written."""

    def __init__(self, workspace: Workspace, project: str) -> None:
        viewer = Viewer(workspace, Level.ASKING, project)
        stored = project_facts(workspace.index, project)
        facts = viewer.visible_facts(stored)
        pages = [
            page
            for page in entries(workspace.index, viewer.scope._replace(types=[TOPIC]))
            if page.project == project
        ]
        hidden = withheld(
            workspace, list({*pages, *(page for f in facts for page in (f.page, f.source) if page)})
        )
        self.topics = dict.fromkeys(topic_name(page) for page in pages if page not in hidden)
        self.facts: dict[str, KnownFact] = {}
        self.lapsed = {fact.id for fact in stored if fact.successor}  # and so may come true again
        self._holders = defaultdict[str, list[str]](list)
        self._lengths: dict[str, int] = {}
        for fact in sorted(facts, key=lambda fact: (fact.time, fact.id)):
            if fact.is_current and hidden.keys().isdisjoint((fact.page, fact.source)) and not fact.is_unfiled:
                topic, session = fact.topic and topic_name(fact.page), fact.source.id if fact.source else ""
                time = max(fact.time[:10], fact.source.time if fact.source else "")
                self.add(KnownFact(fact.id, fact.text, topic, time, session, fact.kind, fact.files))

    def add(self, fact: KnownFact) -> None:
        words = indexed_stems(" ".join([fact.text, *fact.files]))
        self.facts[fact.id], self._lengths[fact.id] = fact, len(words)
        self.topics.update({fact.topic: None} if fact.topic else {})
        for word in (*words, fact.session):
            self._holders[word].append(fact.id)

    def drop(self, replaced: Iterable[str]) -> None:
        for fact in replaced:
            self.facts.pop(fact, None)
            self.lapsed.add(fact)

    def repeats(self, text: str) -> bool:
        """Tell whether a current fact says the same. It would hold the rarest words of `text` too."""
        holders = (self._holders.get(word, []) for word in indexed_stems(" ".join(content_words(text))))
        rarest = [set(facts[-_MOST_POSTINGS:]) for facts in nsmallest(3, holders, key=len)]
        alike = set.intersection(*rarest) if rarest else set()
        return any(compare(self.facts[f].text, text) is Relation.SAME for f in alike if f in self.facts)

    def topic_near(self, text: str) -> str:
        """Return the topic of the nearest fact, if that has at least half of the words of `text`."""
        return next((fact.topic for fact in self.nearest(text)[:1] if share(text, fact.text) >= 0.5), "")

    def nearest(self, text: str, session: str = "") -> list[KnownFact]:
        """Return the facts that share rare words with `text`, closest first, after the session's own."""
        counts = Counter(word for _, _, word in stems(searchable(text)) if word in self._holders)
        scores, room = defaultdict[str, float](float), _MOST_POSTINGS
        for word in sorted(counts, key=lambda word: (len(self._holders[word]), word)):
            holders = self._holders[word]
            weight = rarity(len(holders), len(self._lengths)) ** 2 * math.sqrt(counts[word])
            for fact in holders[-room:]:
                scores[fact] += weight / math.sqrt(self._lengths[fact])
            if (room := room - len(holders)) <= 0:
                break
        own = reversed(self._holders.get(session, []) if session else [])
        order = dict.fromkeys(
            chain(own, nsmallest(_MOST_NEAR, scores, key=lambda fact: (-scores[fact], fact)))
        )
        return [self.facts[fact] for fact in order if fact in self.facts]


def topic_key(name: str) -> str:
    """Return what spellings of one topic have in common, such as `Git hooks` and `git-hook`."""
    return " ".join(stem(word) + "+" * word.count("+") + "♯" * word.count("#") for word in name.split())


def topic_id(project: str, name: str) -> str:
    """Return the id of the page that memkit makes for a topic. Every clone makes the same."""
    return derived_id(PAGE_ID_LENGTH, TOPIC, project, topic_key(name))


def topic_name(page: Entry) -> str:
    """Return a topic's heading, or its file's name if a person renamed only that."""
    is_renamed = not page_name(page.path).startswith(safe_name(page.title))
    return (
        page_name(page.path) if is_renamed and page.id == topic_id(page.project, page.title) else page.title
    )


def fitting(texts: Iterable[str], size: float) -> Iterator[str]:
    """Yield the first texts, as many as fit in `size` bytes."""
    for text in texts:
        if (size := size - len(text.encode()) - 6) < 0:
            return
        yield text
