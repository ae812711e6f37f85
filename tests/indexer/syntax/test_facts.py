import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.syntax.facts import FactLine, fact_lines, facts_in, render_fact
from indexer.syntax.markup import markup_of
from indexer.syntax.page import parse_page

PIECES = [
    *(
        "a",
        "缓存",
        "`x`",
        "`",
        "<!--",
        "-->",
        "--force",
        "[[Page]]",
        "[2026-01-02](a.md#^abcdefgh)",
        "; also: b",
    ),
    *("`<!-- c -->`", "^abc", "%%", "#tag", "1.", "-", ">", "[x]", "\\", ",", "%41", "replaced", "**b**"),
]
words = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map(" ".join)
CAP = FactLine(
    "k3v9x2m", "The cap is 50.", "Decided", "2026-05-02", "sgvaw90g7p", (("../s (1).md", "d41mz8pc"),)
)


def page_with(body, kind="topic"):
    return parse_page("topics/shop/Pool.md", f"---\ntype: {kind}\n---\n\n{body}".encode())


@given(text=words, also=words, doubt=st.just("") | words, from_tool=st.booleans())
def test_any_words_come_back_and_add_no_link_or_tag(text, also, doubt, from_tool):
    fact = CAP._replace(text=text, also=(also, "b"), files=(also,), doubt=doubt, from_tool=from_tool)
    page = page_with(f"## Decided\n\n{render_fact(fact)}\n")
    assert [found._replace(start=0, end=0) for found in fact_lines(page)] == [fact]
    assert ([link.target for link in markup_of(page).links], markup_of(page).tags) == (["../s (1).md"], [])


@pytest.mark.parametrize(
    "line",
    [
        "* The cap\r\n  is 50. [2026-05-02](../s%20(1).md#%5Ed41mz8pc)\r\n  ^k3v9x2m\r\n",
        "1. The cap is 50. [[s (1)#^d41mz8pc|2026-05-02]] ^k3v9x2m\nMy own remark.\n",
        "  - The cap [2026-05-02](<../s (1).md#^d41mz8pc>) is 50. ^k3v9x2m",
    ],
)
def test_a_line_is_read_however_an_editor_rewrote_it(line):
    [fact] = facts_in(f"## decided\n### Limits\n{line}")
    assert (fact.text, fact.kind, fact.day, fact.cites[0][1]) == (CAP.text, "Decided", CAP.day, "d41mz8pc")


def test_a_line_under_earlier_or_with_a_successor_is_replaced():
    found = facts_in("- One., replaced [2026-06-01](#^bbbbbbb) ^aaaaaaa\n## Earlier\n- Two. ^ccccccc\n")
    assert [(f.text, f.is_replaced, f.successor) for f in found] == [
        ("One.", True, "bbbbbbb"),
        ("Two.", True, ""),
    ]


def test_on_other_pages_only_a_line_that_names_its_source_is_a_fact():
    body = f"- Buy milk ^abcdefg\n{render_fact(CAP)}\n\n```\n{render_fact(CAP._replace(id='x3v9x2m'))}\n```\n"
    assert [fact.id for fact in fact_lines(page_with(body, "page"))] == [CAP.id]
    assert [fact.id for fact in fact_lines(page_with(body))] == ["abcdefg", CAP.id]


@pytest.mark.parametrize("typed", [" Since May.", "（五月起）", ", since May  "])
def test_words_typed_after_a_facts_id_are_part_of_it(typed):
    (fact,) = facts_in(f"## Decided\n\n{render_fact(CAP)}{typed}\n")
    assert (fact.id, fact.cites, fact.text) == (CAP.id, CAP.cites, f"The cap is 50.{typed}".strip())


def test_no_break_spaces_from_a_paste_are_spaces():
    text = f"#  Pool\n\n## Decided \n\n{render_fact(CAP)} \n".replace(" ", "\xa0")
    assert [fact._replace(start=0, end=0) for fact in facts_in(text)] == [CAP]
    assert parse_page("P.md", text.encode()).title == "Pool"
