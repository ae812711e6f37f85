"""A wiki that release 2.0 wrote must open, whole, in every later release. Never regenerate the fixture."""

from pathlib import Path

import pytest

from indexer.db.facts import project_facts
from memkit.workspace.workspace import Workspace
from tests.kit import releases
from tests.kit.model_server import model_server
from tests.kit.releases import page_of, search, text_of
from tests.kit.support import configure

FIXTURE = Path(__file__).with_name("format_2")
OLD_PUMP, NEW_PUMP, FROST = "emwnskyqqt", "aczf3jf23n", "mg3cjpj1wv"
WATERING, ALARM = "har033cqdg", "m4cf3fvxt8"


@pytest.fixture
def run(home, monkeypatch):
    configure('user = "me"')
    return releases.opened(FIXTURE, home, monkeypatch)


def test_every_page_is_read_without_a_warning_or_a_change(run):
    notes = {"user": 1, "feedback": 1, "decision": 2, "reference": 2, "proposed-rule": 1}
    others = {"session": 3, "topic": 2, "task": 2, "handoff": 1, "home": 1, "hub": 1, "template": 6}
    assert run("status", "--json")["types"].items() >= (notes | others).items()
    releases.assert_reads_unchanged(run, FIXTURE)


def test_facts_keep_their_homes_states_and_turns(run):
    facts = {fact.id: fact for fact in project_facts(Workspace(run.wiki).refresh(), "orchard")}
    assert {id: (fact.page.title, fact.is_current, *fact.said) for id, fact in facts.items()} == {
        "rbjeewy": ("Watering", True, f"{NEW_PUMP}#v8j39aq2"),
        "mpqje0t": ("Watering", False, f"{OLD_PUMP}#vwtv1t1v"),
        "bttfmfk": ("Pump house", True, f"{OLD_PUMP}#vwtv1t1v"),
        "nb407at": ("Frost alarm", True, f"{FROST}#es54rqt4"),
        "czp76dh": ("Frost alarm", True, f"{FROST}#xvyspgmy"),
        "vcm16rw": ("Frost alarm", False, f"{FROST}#xvyspgmy"),
    }
    current = facts["rbjeewy"]
    assert (current.kind, current.files) == ("Decided", ("water/valves.py",))
    assert facts["mpqje0t"].successor == current.id and "only a guess" in facts["vcm16rw"].doubt
    assert search(run, "irrigation duration")[0]["ref"] == f"{WATERING}#rbjeewy"
    assert "wake the foreman by pager" in text_of(run, f"{ALARM}#nb407at")
    assert "relay sticks" in text_of(run, f"{WATERING}#bttfmfk")  # the ref that it had before it was moved


def test_sessions_keep_their_turns_and_what_the_model_said_of_them(run):
    assert text_of(run, f"{FROST}#kahcqdk0").endswith("The page shows [[sensor]] and #cold beside it: why?")
    assert "expected 20, got 45" in text_of(run, f"{NEW_PUMP}#qtykmwnn")
    assert not page_of(run, NEW_PUMP).derived.edited
    row = {row["ref"]: row for row in run("log", "--all", "--json")}[NEW_PUMP]
    assert [row[key] for key in ("title", "branch", "outcome", "commits")] == [
        "Water for longer with the new pump",
        "new-pump",
        "The valves stay open for 45 minutes.",
        ["9d27c4a Open the valves for 45 minutes"],
    ]


def test_a_compacted_page_is_found_by_its_original_and_restored_without_git(run):
    hit = search(run, "lysimeter")[0]
    assert (hit["ref"], hit["archived"]) == (f"{OLD_PUMP}#n0s4f7hk", True)
    releases.assert_restores_exactly(run, FIXTURE, OLD_PUMP)


def test_notes_and_work_keep_their_state(run):
    assert {"xf14rtfapb", f"{ALARM}#vcm16rw"} <= {row["ref"] for row in run("review", "--json")}
    marks = {hit["ref"]: hit["superseded_by"] for hit in search(run, "tank litres")}
    assert marks == {"dzh6mts47v": "ywwjr0w20e", "ywwjr0w20e": ""}
    told = run("context", "--project", "orchard")
    assert "Never open two valves" in told and "Run the valve tests" not in told
    blockers = {row["id"]: row["blocked_by"] for row in run("task list", "--json")}
    assert blockers == {"tmqywpsh": [], "f6dtn2em": ["tmqywpsh"]}
    assert [(row["id"], row["owner"]) for row in run("handoff list", "--json")] == [("gww5rsf2", "codex")]
    assert [row["path"] for row in run("scores", "--json") if row["uses"]] == [page_of(run, FROST).path]


def test_the_records_keep_the_same_logs_from_being_imported_or_learned_again(run, monkeypatch):
    releases.assert_logs_add_nothing(run, FIXTURE, sessions=3)
    with model_server(monkeypatch) as model:
        assert run("learn", "--yes", "--json") == [] and model.requests == []
    assert search(run, "picnic") == []  # its turn was forgotten
    releases.assert_reads_unchanged(run, FIXTURE)
    assert "Watering" in (run.wiki / "overviews/orchard/orchard overview.md").read_text(encoding="utf-8")
