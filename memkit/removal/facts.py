"""What becomes of facts, and of their topic's name, when a turn, a session or another fact goes."""

import re
from collections.abc import Callable, Collection, Iterable
from urllib.parse import unquote

from indexer.syntax.facts import EARLIER, NO_KIND, TOPIC, FactLine, fact_lines
from indexer.syntax.page import Page
from indexer.syntax.turns import Turn
from indexer.text.words import content_words, words_in
from memkit.format.topics import facts_of_page, with_lines, without_facts, without_successor

_LISTS = re.compile(r"(;\s+(?:also|files|doubt):)([^;>]*?)(?=;|\s*-->)")


class FactCleaner:
    """Learns every page's facts, then cleans each page of those that go.

    `rests_on_gone` tells that a fact, its session or a turn that it cites goes. The model also read the
    turns that a fact does not cite, so their words count too, once no session says them any more.
    """

    def __init__(self, rests_on_gone: Callable[[FactLine], bool], *, sees_all: bool) -> None:
        self._rests_on_gone = rests_on_gone
        self._sees_all = sees_all
        self._newest: dict[str, FactLine] = {}
        self._said: set[str] = set()
        self.lost: dict[str, set[str]] = {}  # by a session's id: the words that only its withdrawn text said
        self.topics: dict[str, Page] = {}  # the newest at each path

    def note(self, page: Page, staying: Iterable[Turn]) -> None:
        self._said.update(words_in("\n".join(turn.text for turn in staying if turn.id)))
        for fact in fact_lines(page):
            self._newest.setdefault(fact.id, fact)
            if page.type == TOPIC:
                self.topics.setdefault(page.path, page)

    def goes(self, fact: FactLine) -> bool:
        return self._rests_on_gone(fact) or not self._unsaid(fact).isdisjoint(words_in(fact.text))

    def _unsaid(self, fact: FactLine) -> set[str]:
        return self.lost.get(fact.session, set()) - self._said if self._sees_all else set()

    def cleaned(self, page: Page, text: str) -> str:
        """Return the text without the facts that go. One that such a fact replaced is current again."""
        if not fact_lines(page):
            return text
        going = [fact for fact in facts_of_page(text) if self.goes(fact)]
        text = without_facts(text, going) if going else text
        revived = []
        for fact in reversed(facts_of_page(text)):
            line = _without_words(text[fact.start : fact.end], self.lost.get(fact.session, ()))
            later = self._newest.get(fact.successor, FactLine(fact.successor, ""))
            if fact.successor and self.goes(later):
                line = without_successor(line)
                is_outdated = not self.goes(self._newest.get(later.successor, later))
                revived += [fact.id] * (page.type == TOPIC and not is_outdated)
            text = text[: fact.start] + line + text[fact.end :]
        moving = [fact for fact in facts_of_page(text) if fact.id in revived and fact.section == EARLIER]
        lines = [text[fact.start : fact.end].strip() for fact in moving]
        return with_lines(without_facts(text, moving), NO_KIND, lines) if moving else text

    def is_emptied(self, page: Page) -> bool:
        """Tell whether this is a topic page on which nothing but its heading would be left."""
        facts = fact_lines(page) if page.type == TOPIC else []
        if not facts or not all(map(self.goes, facts)):
            return False
        left = without_facts(page.text, facts)[page.header.body :]
        return not re.search(r"(?m)^(?!#|!\[\[overviews/).*\S", left)

    def title_of(self, page: Page) -> str:
        """Return a topic's title without unsaid words; if its first fact goes, with only those still said."""
        facts = fact_lines(page)
        unsaid = set().union(*map(self._unsaid, facts))
        if self._sees_all and self.goes(min(facts, key=lambda fact: fact.day or "~")):
            left = " ".join(" ".join([f.text, *f.also]) for f in facts if not self.goes(f))
            unsaid |= set(content_words(page.title)) - self._said - set(words_in(left))
        words = [word for word in page.title.split() if unsaid.isdisjoint(words_in(word))]
        title = " ".join(words) or "Topic"
        return page.title if words == page.title.split() else title[0].upper() + title[1:]


def _without_words(line: str, lost: Collection[str]) -> str:
    """Drop each of a fact's hidden values that holds one of these words."""

    def kept(found: re.Match[str]) -> str:
        values = [each for each in found[2].split(",") if not set(words_in(unquote(each))).intersection(lost)]
        return found[1] + ",".join(values) if values else ""

    return _LISTS.sub(kept, line) if lost else line
