import random

from indexer.syntax.compacted import SUPERSEDED, parts_of, with_successor, without_successors, wording_of
from indexer.syntax.escaping import escape_prose
from memkit.compaction.plan_text import FLAGGED, Item, parse_items, render_item
from memkit.llm.citations import Line, Quotation

WORDS = [
    *("pool", "20", "池", "größer", "`a b`", "[[x]]", "#tag", "<b>", "**", '"q"', ">", "-", "^id", "\\", "|"),
    *("[t3]", "keep:", "(model)", "(superseded by [[a#^abcdefg|b]])", "Flagged:", "%%", "$x$"),
]


def sentences(count):
    chance = random.Random(1)
    return [" ".join(["The", *chance.choices(WORDS, k=chance.randrange(1, 7))]) for _ in range(count)]


def test_an_item_reads_back_as_it_was_written():
    for text in sentences(400):
        item = Item(Line(text, (2, 5), quotes=(Quotation(text, (2,)),)), "keep", FLAGGED, text, "abc1234")
        written = render_item(item, [f'"{text}" [t2]'])
        assert parse_items(f"## Facts\n\n{written}\n") == [item]


def test_a_mark_comes_and_goes_and_no_wording_passes_for_one():
    for text in sentences(400):
        page = f"## Facts\n\n- {escape_prose(text)} [[archive/a#^turn0001|↗]] (2020-03-04, model) ^fact001"
        marked = with_successor(page, "fact001", SUPERSEDED, "Later page", "fact002", "2020-05-01")
        assert without_successors(marked, lambda _: True) == page
        for version, successor in (
            (page, ""),
            (marked, "fact002"),
            (marked.replace(" by ", "\n  by "), "fact002"),
        ):
            (fact,) = parts_of(version)
            assert (wording_of(fact), fact.successor, fact.date) == (text, successor, "2020-03-04")
