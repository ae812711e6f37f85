from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.syntax.escaping import escape
from indexer.syntax.turns import parse_turns
from memkit.notes.pages import WIKILINK, as_markdown, note_title, with_dates

WEDNESDAY = datetime(2026, 3, 4, 12).astimezone()


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Freeze next Thursday", "2026-03-05"),
        ("Freeze next Wednesday", "2026-03-11"),
        ("It broke last Wednesday", "2026-02-25"),
        ("Demo on Monday next week", "2026-03-09"),
        ("Ship the day after tomorrow", "2026-03-06"),
        ("Yesterday", "2026-03-03"),
        ("The key lapses two weeks from now", "week of 2026-03-16"),
        ("We moved 3 months ago", "2025-12"),
        ("Audit next week", "week of 2026-03-09"),
        ("Audit next month", "2026-04"),
        ("Due at the end of next month", "2026-04"),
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
        "Keep the Friday build green",
        "Cyber Monday needs more workers",
        "Logs of the last week are kept, and of the past 30 days",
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
    st.lists(
        st.sampled_from(
            ["[[", "]]", "a", " ", "\n", "`", "```", "## User ", "^abcdefgh", "\\", "<", "\U000f0000"]
        )
    )
)
def test_a_notes_text_keeps_its_links_and_never_becomes_a_turn(pieces):
    text = "".join(pieces).strip()
    page = as_markdown(text)
    assert all(link in page for link in WIKILINK.findall(text))
    assert {turn.speaker for turn in parse_turns(page)} <= {"page"}
    assert "\n" not in note_title(text)
