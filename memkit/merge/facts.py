"""Merges facts by their ids, whichever page and section each side keeps them in."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from indexer.syntax.facts import EARLIER, NO_KIND, SECTIONS, FactLine
from indexer.syntax.header import read_header
from indexer.syntax.names import is_archived
from indexer.syntax.page import Page
from memkit.format.topics import (
    facts_of_page,
    with_lines,
    without_empty,
    without_facts,
    without_successor,
    wording_hash,
)
from memkit.git.objects import is_page
from memkit.merge.lines import DIVIDER, Merged, both_changed, changed_one, merge_lines
from memkit.merge.page import merge_page

Texts = Mapping[str, str]  # one side's pages, by a key that is the same on every side


class _Filed(NamedTuple):
    page: str
    section: str  # empty under a heading of a person's own
    line: str
    text: str
    entry: str  # the word that lists it in the record, if it still reads as it was learned


class FactMerge:
    """Decides where each fact ends up and how it reads, from the pages that either side changed.

    `records` are the three sides' records of learning. They stand in for the base where both sides learned
    one session since they last met.
    """

    def __init__(
        self, base: Texts, ours: Texts, theirs: Texts, records: Sequence[str] = ("", "", "")
    ) -> None:
        self._learned = [set(record.split()) - set(records[0].split()) for record in records[1:]]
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
            lacking = self._learned[theirs is None]
            is_deleted = only and (only.text == base.text if base else only.entry in lacking)
            return None if is_deleted else only  # a rewording outweighs a deletion
        if base is None:
            first = theirs if theirs.entry in self._learned[1] and ours.text != theirs.text else ours
            is_known = ours.text == theirs.text or any(first.entry in words for words in self._learned)
            base = first._replace(section="", line=without_successor(first.line), text=first.text * is_known)
        page, section, line, text, entry = map(changed_one, base, ours, theirs)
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
        return _Filed(
            page, EARLIER if ours.section == EARLIER != base.section else section, line, text, entry
        )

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
            # Or a heading that the sides kept, and the base has just lost, would read as added by both.
            used = {fact.section for side in sides for fact in self._lines[side][key]}
            texts = [without_empty(text, used) for text in texts]
            merged = merge_page(texts[0] if len(texts) == 3 else None, *texts[-2:])
            merged = _with_sections_joined(merged, texts)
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


def _with_sections_joined(merged: Merged, sides: Sequence[str]) -> Merged:
    """Where each side brought the same section, move what is under the second heading to the first."""
    text = merged.text
    for section in SECTIONS:
        whole = re.compile(rf"(?ms)^## {section}[ \t]*\n+(.*?)(?=^##? |\Z)")
        found = list(whole.finditer(text))
        if len(found) == 2 and all(len(whole.findall(side)) < 2 for side in sides):
            first, second = found
            if DIVIDER not in text[first.start() : second.end()]:  # a conflict shows each side as it is
                moved = second[1].rstrip("\n") + "\n\n" if second[1] else ""
                between = text[first.end() : second.start()]
                text = text[: first.end()] + moved + between + text[second.end() :]
    return merged._replace(text=text)


def may_hold_facts(path: str, data: bytes) -> bool:
    return is_page(path) and not is_archived(path) and bool(re.search(rb" \^\w{7}\b", data))


def _filed(key: str, text: str, fact: FactLine) -> _Filed:
    heading = text[text.rfind("\n#", 0, fact.start) + 1 :].partition("\n")[0]
    section = fact.section if re.fullmatch(rf"## {fact.section}\s*", heading) else ""
    entry = f"{fact.id}:{wording_hash(Page('', text, read_header(text), []).project, fact.text)}"
    return _Filed(key, section, text[fact.start : fact.end].rstrip("\n"), fact.text, entry)
