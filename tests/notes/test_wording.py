from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.syntax.escaping import escape
from indexer.syntax.turns import parse_turns
from memkit.notes.relative_dates import with_dates
from memkit.notes.wording import WIKILINK, as_markdown, tidy, title_of

WEDNESDAY = date(2026, 3, 4)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Freeze next Thursday", "2026-03-05"),
        ("Freeze next Wednesday", "2026-03-11"),
        ("It broke last Wednesday", "2026-02-25"),
        ("Demo on Monday next week", "2026-03-09"),
        ("The freeze starts on Friday", "2026-03-06"),
        ("Must be merged by Monday", "2026-03-09"),
        ("Ship the day after tomorrow", "2026-03-06"),
        ("Yesterday", "2026-03-03"),
        ("The key lapses in two weeks", "2026-03-18"),
        ("We moved 3 months ago", "2025-12-04"),
        ("Audit next week", "week of 2026-03-09"),
        ("Audit next month", "2026-04"),
        ("Due at the end of next month", "2026-04-30"),
    ],
)
def test_a_relative_date_gets_its_day_once(text, meant):
    dated = with_dates(text + ".", WEDNESDAY)
    assert dated == f"{text} ({meant})."
    assert with_dates(dated, WEDNESDAY) == dated


@pytest.mark.parametrize(
    "text",
    [
        "Standup is every Monday",
        "Never deploy on Friday",
        "No releases on Fridays",
        "Call date.today() or `today` in [[Today]] or docs/today.md",
        "It was ported in two days",
        "Billing runs on the last Friday of the month",
        "Thursday, 2026-03-12",
    ],
)
def test_other_phrases_are_left_alone(text):
    assert with_dates(text, WEDNESDAY) == text


def test_typed_links_work_and_the_rest_is_inert():
    text = "See [[Pool#^abc|it]], not [[ -f x ]] #tag <script> ![](https://example.com/x)"
    assert as_markdown(text) == "See [[Pool#^abc|it]]" + escape(text.partition("]]")[2])


@given(
    st.lists(st.sampled_from(["[[", "]]", "a", " ", "\n", "`", "```", "## User ", "^abcdefgh", "\\", "<"]))
)
def test_a_notes_text_keeps_its_links_and_never_becomes_a_turn(pieces):
    text = tidy("".join(pieces))
    page = as_markdown(text)
    assert all(link in page for link in WIKILINK.findall(text))
    assert {turn.speaker for turn in parse_turns(page)} <= {"page"}
    assert "\n" not in title_of(text)
