"""Two sides edit the same topics at random, and every fact ends up once, as the edits ask."""

from collections import Counter
from random import Random

import pytest

from indexer.syntax.facts import EARLIER, FactLine, facts_in, render_fact
from memkit.format.topics import with_lines, without_facts
from memkit.merge.facts import FactMerge
from memkit.merge.page import merge_page
from memkit.store.topics import successor_link, with_replaced


class Side:
    def __init__(self, chance, name, pages):
        self.chance, self.name, self.pages = chance, name, dict(pages)
        self.words, self.deleted, self.replaced, self.remarks = {}, set(), set(), []

    def put(self, section, line):
        key = self.chance.choice("ABC")
        page = self.pages.get(key, f"---\ntype: topic\n---\n\n# {key}\n")
        self.pages[key] = with_lines(page, section, [line])

    def learn(self):
        name = f"{self.name}{self.chance.randrange(10**6):06}"
        fact = FactLine(
            name, f"Fact {name} holds.", day="2026-03-04", session="s", cites=(("../s.md", "turn0001"),)
        )
        self.put(self.chance.choice(("Decided", "Gotcha", "Cause")), render_fact(fact))
        return name

    def edit(self):
        step = self.chance.choice(("learn", "reword", "move", "delete", "replace", "remark"))
        later = self.learn() if step in ("learn", "replace") else ""
        found = [
            (key, fact) for key, text in self.pages.items() for fact in facts_in(text) if fact.id != later
        ]
        key, fact = self.chance.choice(found)
        text, word = self.pages[key], f"word{self.chance.randrange(10**6)}"
        if step == "reword":
            self.pages[key] = f"{text[: fact.start]}- {word} {text[fact.start + 2 :]}"
            self.words[fact.id] = word
        elif step == "remark":
            self.pages[key] = text.replace(f"# {key}\n", f"# {key}\n\nA remark on {word}.\n")
            self.remarks.append(word)
        elif step == "replace":
            self.pages[key] = with_replaced(text, {fact.id: successor_link("", "", later, "2026-04-01")})
            self.replaced.add(fact.id)
        elif step == "move":
            self.pages[key] = text[: fact.start] + text[fact.end :]
            self.put(fact.section, text[fact.start : fact.end].strip())
        elif step == "delete":
            self.pages[key] = without_facts(text, [fact])
            self.deleted.add(fact.id)
            self.words.pop(fact.id, None)

    def facts(self):
        return {fact.id: fact for text in self.pages.values() for fact in facts_in(text)}


@pytest.mark.parametrize("seed", [*range(150), 842, 1093, 2154])
def test_every_fact_ends_up_once(seed):
    chance = Random(seed)
    base = Side(chance, "b", {})
    for _ in range(7):
        base.learn()
    ours, theirs = sides = [Side(chance, name, base.pages) for name in "ot"]
    for side in sides * 5:
        side.edit()
    merge = FactMerge(base.pages, ours.pages, theirs.pages)
    merged = {key: page for key in "ABC" if (page := merge.page(key))}
    for key in (ours.pages | theirs.pages).keys() - merged.keys():  # left with no fact on any side
        merged[key] = merge_page(base.pages.get(key), ours.pages.get(key, ""), theirs.pages.get(key, ""))
    whole = "\n".join(page.text for page in merged.values())
    found = [fact for page in merged.values() for fact in facts_in(page.text)]
    twice = ours.words.keys() & theirs.words.keys()
    deleted = (ours.deleted - theirs.words.keys()) | (theirs.deleted - ours.words.keys())
    assert Counter(fact.id for fact in found) == Counter(
        [*(ours.facts() | theirs.facts()).keys() - deleted, *twice]
    )
    assert all(word in whole for side in sides for word in (*side.words.values(), *side.remarks))
    for fact in (fact for fact in found if fact.id not in twice | ours.deleted | theirs.deleted):
        assert (
            bool(fact.successor) == (fact.section == EARLIER) == (fact.id in ours.replaced | theirs.replaced)
        )
    for key, page in merged.items():
        headings = [line for line in page.text.splitlines() if line.startswith("## ")]
        assert len(headings) == len(set(headings))
        assert not page.conflict or twice or (key not in base.pages and ours.remarks and theirs.remarks)


@pytest.mark.parametrize("is_in_base", [True, False])
def test_two_remarks_under_one_heading_stay_under_it(is_in_base):
    head = "---\ntype: topic\n---\n\n# A\n\n"
    first, second = (
        render_fact(FactLine(name, f"{name} holds.", session="s")) for name in ("fact001", "fact002")
    )
    tail = f"## Gotcha\n\n{second}\n"
    base = head + f"## Decided\n\n{first}\n\n" * is_in_base + tail
    ours, theirs = (f"{head}## Decided\n\n{remark}\n\n{tail}" for remark in ("Ours.", "Theirs."))
    merged = FactMerge({"A": base}, {"A": ours}, {"A": theirs}).page("A")
    assert merged == (f"{head}## Decided\n\nTheirs.\n\nOurs.\n\n{tail}", False)
