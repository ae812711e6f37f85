"""What becomes of facts, and of their topic's name, when a turn, a session or another fact goes."""

import re
from collections.abc import Callable, Collection
from urllib.parse import unquote

from indexer.syntax.facts import EARLIER, NO_KIND, TOPIC, FactLine, fact_lines
from indexer.syntax.page import Page
from indexer.text.words import content_words, words_in
from memkit.format.topics import facts_of_page, with_lines, without_facts
from memkit.store.page_text import squeezed

_MARK = r",?\s*replaced\s+(?:\[[^\[\]]*\]\([^\n]*?#(?:\^|%5[Ee]){0}>?\)|\[\[[^\[\]]*#\^{0}[^\[\]]*\]\])"
_LISTS = re.compile(r"(;\s+(?:also|files|doubt):)([^;>]*?)(?=;|\s*-->)")
_STEM_LETTERS = 5


class Facts:
    """Learns every page's facts, then cleans each page of those that go.

    `rests_on_gone` tells that a fact, its session or a turn that it cites goes. `lost` gives the words
    that only the removed turns of a session said, by its page's id: the model read those turns too.
    """

    def __init__(self, rests_on_gone: Callable[[FactLine], bool], lost: Callable[[str], set[str]]) -> None:
        self._rests_on_gone = rests_on_gone
        self._lost = lost
        self.topics: dict[str, Page] = {}  # the newest at each path
        self._newest: dict[str, FactLine] = {}

    def note(self, page: Page) -> None:
        for fact in fact_lines(page):
            self._newest.setdefault(fact.id, fact)
            if page.type == TOPIC:
                self.topics.setdefault(page.path, page)

    def goes(self, fact: FactLine) -> bool:
        return self._rests_on_gone(fact) or not self._lost(fact.session).isdisjoint(content_words(fact.text))

    def cleaned(self, page: Page, text: str) -> str:
        """Return the text without the facts that go. One that such a fact replaced is current again."""
        if not fact_lines(page):
            return text
        going = [fact for fact in facts_of_page(text) if self.goes(fact)]
        text = without_facts(text, going) if going else text
        revived = []
        for fact in reversed(facts_of_page(text)):
            line = _without_words(text[fact.start : fact.end], self._lost(fact.session))
            later = self._newest.get(fact.successor, FactLine(fact.successor, ""))
            if fact.successor and self.goes(later):
                line = re.sub(_MARK.format(re.escape(fact.successor)), "", line)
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
        """Return a topic's title. If the fact that began it goes, so do the words that nothing else says."""
        facts = fact_lines(page)
        first = min((fact.day for fact in facts if fact.day), default="")
        if not any(self.goes(fact) for fact in facts if fact.day <= first):
            lost = set().union(*(self._lost(fact.session) for fact in facts))
            words = [word for word in page.title.split() if lost.isdisjoint(words_in(word))]
        else:
            left = squeezed(" ".join(f"{f.text} {f.also} {f.files}" for f in facts if not self.goes(f)))
            words = [word for word in page.title.split() if squeezed(word)[:_STEM_LETTERS] in left]
        title = " ".join(words) or "Topic"
        return page.title if words == page.title.split() else title[0].upper() + title[1:]


def _without_words(line: str, lost: Collection[str]) -> str:
    """Drop each of a fact's hidden values that holds one of these words."""

    def kept(found: re.Match[str]) -> str:
        values = [each for each in found[2].split(",") if not set(words_in(unquote(each))).intersection(lost)]
        return found[1] + ",".join(values) if values else ""

    return _LISTS.sub(kept, line) if lost else line
