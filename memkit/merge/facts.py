"""Merges facts by their ids, whichever page and section each side keeps them in."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from indexer.syntax.facts import EARLIER, NO_KIND, SECTIONS, FactLine
from indexer.syntax.names import is_archived
from memkit.format.topics import facts_of_page, with_lines, without_facts
from memkit.git.objects import is_page
from memkit.merge.lines import Merged, both_changed, changed_one, merge_lines
from memkit.merge.page import merge_page

Texts = Mapping[str, str]  # one side's pages, by a key that is the same on every side


class _Filed(NamedTuple):
    page: str
    section: str  # empty under a heading of a person's own
    line: str
    text: str


class FactMerge:
    """Decides where each fact ends up and how it reads, from the pages that either side changed."""

    def __init__(self, base: Texts, ours: Texts, theirs: Texts) -> None:
        self._texts = (base, ours, theirs)
        self._lines = [{key: facts_of_page(text) for key, text in side.items()} for side in self._texts]
        counts = [Counter(fact.id for facts in side.values() for fact in facts) for side in self._lines]
        copied = {name for count in counts for name, times in count.items() if times > 1}
        self._sides = [
            {f.id: _filed(key, texts[key], f) for key in side for f in side[key] if f.id not in copied}
            for texts, side in zip(self._texts, self._lines, strict=True)
        ]
        self._conflicts: set[str] = set()
        names = dict.fromkeys([*self._sides[2], *self._sides[1], *self._sides[0]])
        self._result = {name: self._settled(*(side.get(name) for side in self._sides)) for name in names}

    def _settled(self, base: _Filed | None, ours: _Filed | None, theirs: _Filed | None) -> _Filed | None:
        if ours is None or theirs is None:
            only = ours or theirs
            return None if base and only and only.text == base.text else only  # a rewording outweighs it
        if base is None:  # both learned it, and one may have replaced it since
            return ours if ours.section == EARLIER != theirs.section else theirs
        page, section, line, text = map(changed_one, base, ours, theirs)
        if both_changed(base.text, ours.text, theirs.text):
            line = merge_lines(None, ours.line, theirs.line).text
            self._conflicts.add(page)
        elif both_changed(base.line, ours.line, theirs.line):  # such as a rewording and a successor's link
            # Each word becomes a line, and a line break within the fact is set aside meanwhile.
            words = merge_lines(
                *(re.sub(r"\b", "\n", s.line.replace("\n", "\0")) for s in (base, ours, theirs))
            )
            reworded = theirs if text == theirs.text else ours
            line = reworded.line if words.conflict else words.text.replace("\n", "").replace("\0", "\n")
        return _Filed(page, EARLIER if ours.section == EARLIER != base.section else section, line, text)

    def page(self, key: str) -> Merged | None:
        """Return the merged text of a page; None if it has no facts, or no side has it."""
        base, ours, theirs = (side.get(key) for side in self._texts)
        present = [side for side, text in ((1, ours), (2, theirs)) if text is not None]
        if not present or not any(side.get(key) for side in self._lines):
            return None
        if len(present) == 2 and not both_changed(base, ours, theirs):
            present = [1 if theirs == base else 2]
        sides = [0, *present] if len(present) == 2 and base is not None else present
        here = {name: fact for name, fact in self._result.items() if fact and fact.page == key}
        at = {name: [s for s in sides if self._sides[s].get(name, ())[:2] == here[name][:2]] for name in here}
        # A fact that the sides do not keep in one place is taken out, and filed again afterwards.
        loose = [n for n, fact in here.items() if at[n] != sides and (fact.section or at[n] in ([], [0]))]
        staying = [{n for n in here if at[n] == sides or (s and s in at[n])} - set(loose) for s in sides]
        texts = [self._rewritten(side, key, names) for side, names in zip(sides, staying, strict=True)]
        merged = Merged(texts[0])
        if len(texts) > 1:
            merged = merge_page(texts[0] if len(texts) == 3 else None, *texts[-2:])
        text = merged.text
        for section in SECTIONS:
            lines = [here[name].line for name in loose if (here[name].section or NO_KIND) == section]
            text = with_lines(text, section, lines)
        return Merged(text, merged.conflict or key in self._conflicts)

    def _rewritten(self, side: int, key: str, staying: set[str]) -> str:
        """Return a side's page with the facts that stay as they now read, and without the others."""
        text, lines = self._texts[side][key], self._lines[side][key]
        going = {fact.id for fact in lines if fact.id in self._result} - staying
        text = without_facts(text, [fact for fact in lines if fact.id in going])
        for fact in reversed(facts_of_page(text)):
            if fact.id in staying and (new := self._result[fact.id]):
                old = self._sides[side][fact.id].line
                text = text[: fact.start] + new.line + text[fact.start + len(old) :]
        return text


def may_hold_facts(path: str, data: bytes) -> bool:
    return is_page(path) and not is_archived(path) and bool(re.search(rb" \^\w{7}\r?(?:\n|\Z)", data))


def _filed(key: str, text: str, fact: FactLine) -> _Filed:
    heading = text[text.rfind("\n#", 0, fact.start) + 1 :].partition("\n")[0]
    section = fact.section if re.fullmatch(rf"## {fact.section}\s*", heading) else ""
    return _Filed(key, section, text[fact.start : fact.end].rstrip("\n"), fact.text)
