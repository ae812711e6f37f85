"""One reading of time for questions, options and notes, in the user's zone."""

import time
from datetime import UTC, datetime

import pytest

from indexer.errors import MemkitError
from indexer.search.times import time_asked
from indexer.text.dates import iso, local_day
from indexer.text.periods import mention_in, parse_moment, period
from memkit import Wiki
from tests.kit.vaults import Vault, session_page

WEDNESDAY = datetime(2026, 3, 11, 12, tzinfo=UTC)


@pytest.fixture
def zone(monkeypatch):
    def move(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    if not hasattr(time, "tzset"):
        pytest.skip("the zone of a running process cannot be set here")
    move("UTC")
    yield move
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("phrase", "start", "end"),
    [
        ("yesterday", "2026-03-10", "2026-03-11"),
        ("Last  week", "2026-03-02", "2026-03-09"),
        ("a week ago", "2026-03-02", "2026-03-09"),
        ("this week", "2026-03-09", "2026-03-16"),
        ("the last 3 days", "2026-03-08", "2026-03-11"),
        ("last two weeks", "2026-02-25", "2026-03-11"),
        ("last month", "2026-02-01", "2026-03-01"),
        ("ten months ago", "2025-05-01", "2025-06-01"),
        ("last year", "2025-01-01", "2026-01-01"),
        ("Friday", "2026-03-06", "2026-03-07"),
        ("next Wednesday", "2026-03-18", "2026-03-19"),
        ("Monday last week", "2026-03-02", "2026-03-03"),
        ("December", "2025-12-01", "2026-01-01"),
        ("3rd of March", "2026-03-03", "2026-03-04"),
        ("29 February", "2024-02-29", "2024-03-01"),
        ("May 4, 2025", "2025-05-04", "2025-05-05"),
        ("2025-11", "2025-11-01", "2025-12-01"),
        ("25.11.2025", "2025-11-25", "2025-11-26"),
    ],
)
def test_the_days_that_a_phrase_means(zone, phrase, start, end):
    assert [f"{day:%Y-%m-%d}" for day in period(phrase, WEDNESDAY)[:2]] == [start, end]


@pytest.mark.parametrize("phrase", ["31 June", "2026-13", "03/04/2026", "soon", "", "0001-01-01x"])
def test_an_option_refuses_what_is_no_sure_date(phrase):
    with pytest.raises(MemkitError, match="not a date"):
        parse_moment(phrase)


def test_a_day_is_the_users_own_also_when_the_clocks_change(zone):
    zone("PST8PDT,M3.2.0,M11.1.0")
    day = period("8 March 2026", WEDNESDAY)
    assert (iso(day.start), iso(day.end)) == ("2026-03-08T08:00:00Z", "2026-03-09T07:00:00Z")
    assert iso(parse_moment("2026-03-08")) == iso(day.start)
    assert local_day("2026-03-09T03:00:00Z") == local_day("2026-03-08T00:00:00Z") == "2026-03-08"
    assert parse_moment("last week") == mention_in("what broke last week?").period.start


@pytest.mark.parametrize("text", ["it may fail", "a 2048 bit key", "march them in", "the weekly report"])
def test_words_that_only_look_like_a_time(text):
    assert mention_in(text) is None


@pytest.mark.parametrize(
    ("question", "is_listed"),
    [
        ("What have we done this week?", True),
        ("what did I work on on Friday", True),
        ("sessions in the last 3 days", True),
        ("what changed since March 3", True),
        ("what did I do to the pool last week", False),
        ("yesterday", False),
        ("changed since Sunday", False),
        ('what did I do "last week"', False),
        ("what did I do", False),
    ],
)
def test_a_question_that_is_only_about_time(question, is_listed):
    assert bool(time_asked(question)) is is_listed


def test_a_session_belongs_to_the_days_on_which_it_had_turns(zone, home):
    later = (
        session_page("x", "user: Fix the crane again.", day=25)
        .partition("\n---\n")[2]
        .replace("turn0", "turn1")
    )
    resumed = session_page("resumed", "user: Fix the crane.", day=2, ended="2026-03-25T10:00:00Z") + later
    pages = {"resumed.md": resumed, "between.md": session_page("between", "user: Paint the crane.", day=12)}
    wiki = Wiki(Vault(home / "memkit", pages).root)

    def found(query):
        return [hit.session for hit in wiki.search(query, track=False)]

    assert [found(f"what did I do on 2026-03-{day}") for day in (2, 12, 25)] == [
        ["resumed"],
        ["between"],
        ["resumed"],
    ]
    assert found("crane fix on 12 March 2026")[0] == "between"
