"""A wiki that release 1.1 wrote must open, whole, in every later release. Never regenerate the fixture."""

from pathlib import Path

import pytest

from tests.kit import releases
from tests.kit.model_server import model_server
from tests.kit.releases import page_of
from tests.kit.support import configure

FIXTURE = Path(__file__).with_name("format_1_1")
REFUND, TABS, OLD_CAP, NEW_CAP = "f54wtapp0f", "a6pttxsr13", "zjsvbq8axg", "hkg3njaj0x"


@pytest.fixture
def run(home, monkeypatch):
    configure('user = "me"')
    return releases.opened(FIXTURE, home, monkeypatch)


def test_every_page_is_read_without_a_warning_or_a_change(run):
    types = {"session": 6, "overview": 2, "feedback": 1, "proposed-rule": 1}
    assert run("status", "--json")["types"].items() >= types.items()
    releases.assert_reads_unchanged(run, FIXTURE)


def test_marks_recaps_and_folded_calls_are_read_as_such(run):
    page = page_of(run, REFUND)
    assert page.derived.kind == "summary" and not page.derived.edited
    assert [turn.text for turn in page.turns if turn.mark == "answer"] == ["Whole orders only"]
    assert [turn.tool for turn in page.turns if turn.tool].count("Write") == 2
    assert page_of(run, TABS).turns[-1].speaker == "recap"
    rows = {row["ref"]: row for row in run("log", "--all", "--json")}
    assert rows[REFUND]["commits"] == ["7c41e9a Refund an order from the admin page"]


def test_a_superseded_fact_is_marked_until_its_successor_is_restored(run):
    first, second, *_ = run("search", "what is the checkout pool capped at?", "--no-track", "--json")
    assert (first["ref"], first["speaker"]) == (f"{NEW_CAP}#w229wwf", "fact")
    assert second["passages"][0]["changed_later"] == first["ref"]
    releases.assert_restores_exactly(run, FIXTURE, NEW_CAP)
    assert "superseded" not in page_of(run, OLD_CAP).text


def test_a_page_is_restored_exactly_after_the_migration_and_after_its_facts_join_a_topic(run, monkeypatch):
    run("remember", "Invoices go out on Fridays")
    releases.assert_restores_exactly(run, FIXTURE, OLD_CAP)
    with model_server(monkeypatch) as model:
        model.answer = "none"
        run("learn", "--yes")
    releases.assert_restores_exactly(run, FIXTURE, NEW_CAP)
    assert page_of(run, f"{NEW_CAP}#w229wwf").path.startswith("topics/shop/")


def test_rules_and_proposals_keep_their_state(run):
    assert page_of(run, "I said dont mock the database").fields["times"] == "2"
    assert any(row["path"].startswith("notes/proposed/No, never") for row in run("review", "--json"))
    assert run("learn", "--dry-run", "--json") == []


def test_the_same_logs_add_nothing_and_typed_text_stays_beside_an_overview(run):
    releases.assert_logs_add_nothing(run, FIXTURE, sessions=6)
    run("remember", "Invoices go out on Fridays", "--project", "shop")
    assert "The shop opens at nine." in (run.wiki / "projects" / "shop.md").read_text(encoding="utf-8")
    assert "Invoices go out" in (run.wiki / "overviews/shop/shop overview.md").read_text(encoding="utf-8")
