import pytest

from memkit import Wiki
from memkit.admin.lint import lint
from memkit.compaction.reversals import repeats, reverses
from memkit.notes.retracting import retract
from tests.compaction.shop import extracts
from tests.kit.support import git

RAISED = ["Raise the pool.", "The pool is capped at 50 in db/pool.py. Postgres allows it."]
REWORDED = ["Bring the proxy in.", "All traffic goes through pgbouncer now. Transaction mode works."]
QUESTION = "what is the pool capped at?"


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        ("The retry limit is 3.", "Decided: The retry limit is 5.", True),
        ("Deploys wait for a manual approval.", "Deploys no longer wait for approval: CI decides.", True),
        ("Deploys wait for a manual approval.", "Deploys no longer rebuild the image.", False),
        ("Caching is off by default, to save memory.", "Caching is now enabled; it was slow.", True),
        ("Caching is off by default.", "Tracing is now enabled.", False),
        ("Caching is off by default.", "Caching is now disabled in tests too.", False),
        ("Exports are written as gzipped plan files.", "Use Linear instead of plan files.", False),
        ("Cause: The retry limit is 3.", "The retry limit is 5.", False),
    ],
)
def test_reversals_by_their_words(earlier, later, expected):
    assert reverses(earlier, later) == expected


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("Gotcha: The lock is taken before the 3 uploads start.", True),
        ("The lock is taken after the 3 uploads start.", False),
        ("The lock is not taken before the 3 uploads start.", False),
        ("The lock is taken before the 4 uploads start.", False),
    ],
)
def test_repeats_by_their_words(later, expected):
    assert repeats("The lock is taken before the 3 uploads start.", later) == expected


@pytest.mark.parametrize("runs", [[["pool", "raised"]], [["pool"], ["raised"]], [["raised"], ["pool"]]])
def test_the_later_fact_comes_first_in_whatever_order_the_pages_went_cold(shop, runs):
    shop.add("2020-05-01", raised=RAISED)
    for refs in runs:
        shop.compact(*refs)
    assert not git(shop.root, "status", "--porcelain")
    (marked,) = (line for line in shop.text.splitlines() if "superseded by" in line)
    assert "capped at 20" in marked
    new, old = Wiki(shop.root).search(QUESTION)[:2]
    assert (new.session, new.speaker, old.passages[0].changed_later) == ("raised", "fact", new.ref)
    assert Wiki(shop.root).search("is the pool capped at 20 for checkout?", limit=1)[0].session == "raised"
    assert not lint(shop.workspace)


@pytest.fixture
def unmarked(shop):
    """The earlier page as it was compacted, while a later one waits in the plan."""
    shop.add("2020-05-01", raised=RAISED)
    shop.compact("pool")
    shop.plan("raised")
    return shop.file.read_bytes()


def test_a_person_can_drop_the_proposal(shop, unmarked):
    shop.edit_review("- proposed: “The pool is capped at 20", "- drop: “The pool is capped at 20")
    assert shop.apply().passing
    assert shop.file.read_bytes() == unmarked


@pytest.mark.parametrize("command", [["restore-page", "raised"], ["forget", "raised", "--yes"]])
def test_the_mark_goes_with_the_later_page_and_the_fact_stays(shop, unmarked, memkit, command):
    shop.apply()
    assert shop.file.read_bytes() != unmarked
    memkit(*command)
    assert shop.file.read_bytes() == unmarked
    shop.restore("pool")
    assert shop.file.read_bytes() == shop.original
    assert not [notice for notice in shop.notices if "edits" in notice]


def test_the_mark_goes_with_the_turn_behind_the_later_fact(shop, unmarked, memkit):
    shop.apply()
    (turn,) = Wiki(shop.root).search(QUESTION)[0].passages[0].rests_on
    memkit("forget", turn, "--yes")
    assert shop.file.read_bytes() == unmarked


def test_a_retracted_fact_supersedes_nothing(shop, unmarked):
    shop.apply()
    retract(shop.workspace, Wiki(shop.root).search(QUESTION)[0].ref, "It was never raised")
    (old,) = (hit for hit in Wiki(shop.root).search(QUESTION) if hit.session == "pool")
    assert (old.speaker, old.passages[0].changed_later) == ("fact", "")


def test_the_model_finds_a_change_that_is_worded_differently(shop, server):
    def answer(message):
        rows = dict(row.split(" ", 1)[::-1] for row in message.splitlines() if row[:1].isdigit())
        numbers = [number for text, number in rows.items() if "pgbouncer" in text]
        backwards = numbers and f"{numbers[1]} superseded by {numbers[0]}\n99 superseded by 1"
        return f"{backwards}\n{numbers[0]} superseded by {numbers[1]}" if numbers else extracts(message)

    server.answer = answer
    shop.add("2020-05-01", proxy=REWORDED)
    shop.compact("pool", "proxy")
    (marked,) = (line for line in shop.text.splitlines() if "superseded by" in line)
    assert "rejected pgbouncer" in marked
    assert "superseded" not in (shop.root / shop.entry("proxy").path).read_text(encoding="utf-8")


def test_the_projects_page_has_what_is_current_by_topic(shop, server):
    server.answer = lambda message: extracts(message).replace("- ", "- Decided: ")
    again = ["And the proxy?", "We rejected pgbouncer because prepared statements break. As before."]
    shop.add("2020-05-01", raised=[*RAISED, "And idle ones?", "The pool closes idle connections hourly. Ok."])
    shop.add("2020-06-01", again=again)
    shop.compact()
    (hub,) = (shop.root / "projects").glob("*.md")
    decided = hub.read_text(encoding="utf-8").partition("## Decided in sessions")[2].partition("\n## ")[0]
    assert "- **pool**\n  - The pool is capped at 50" in decided
    assert "capped at 20" not in decided
    assert (decided.count("rejected pgbouncer"), decided.count("model, in 2 sessions")) == (1, 1)
    timeline = hub.read_text(encoding="utf-8").partition("## Timeline")[2]
    assert "- Decided: The pool is capped at 50 in db/pool.py. ([2020-05-01]" in timeline
    assert "capped at 20" not in timeline
    shop.restore()
    assert "Decided in sessions" not in hub.read_text(encoding="utf-8")
