"""A wiki that release 1.0 wrote must open, whole, in every later release. Never regenerate the fixture."""

from pathlib import Path

import pytest

from tests.kit import releases
from tests.kit.model_server import model_server
from tests.kit.releases import search, text_of

FIXTURE = Path(__file__).with_name("format_1")
CLOCK = "sessions/tides/2025-10/2025-10-27 Tide times are an hour out.md"
CACHE = "sessions/tides/2025-09/2025-09-01 Choose a cache for forecasts.md"
RULE = "notes/Never store a local time.md"


@pytest.fixture
def run(home, monkeypatch):
    return releases.opened(FIXTURE, home, monkeypatch)


def test_every_page_is_read_without_a_warning_or_a_change(run):
    status = run("status", "--json")
    notes = {"user": 1, "feedback": 1, "project": 2, "decision": 2, "reference": 2, "correction": 1}
    assert status["types"] == notes | {
        "session": 3,
        "task": 5,
        "handoff": 1,
        "home": 1,
        "hub": 1,
        "template": 6,
    }
    assert [(row["name"], row["folders"]) for row in run("project list", "--json")] == [
        ("tides", ["/demo/tides"])
    ]
    releases.assert_reads_unchanged(run, FIXTURE)


def test_search_finds_each_kind_of_turn_and_page(run):
    expected = {
        "since Sunday": ("sd3ahs4dwr#gbrk4g6v", "user", "claude-code", "2025-10-27T09:01:00Z"),
        "Cádiz": ("sd3ahs4dwr#netw7whf", "agent", "claude-code", "2025-10-27T09:10:00Z"),
        "reproduce the offset": ("sd3ahs4dwr#d9dp7ycg", "plan", "claude-code", "2025-10-27T09:02:00Z"),
        "almanac": ("sd3ahs4dwr#c2jznh9b", "subagent", "claude-code", "2025-10-27T09:07:00Z"),
        "KeyError": ("p8f0qjwnr6#efyx13pb", "tool", "codex", "2026-01-15T10:00:00Z"),
        "batches": ("zybed4kg6a", "page", "codex", "2026-02-02T00:00:00Z"),
        "neap": ("Glossary.md", "page", "", "2026-01-01T00:00:00Z"),
    }
    best = {query: search(run, query)[0] for query in expected}
    found = {query: (hit["ref"], hit["speaker"], hit["agent"], hit["time"]) for query, hit in best.items()}
    assert found == expected
    assert best["KeyError"]["session"] == "eea53058-805a-5606-8635-d864f8a1306f"


def test_turns_come_back_as_they_were_said(run):
    assert text_of(run, "sd3ahs4dwr#gbrk4g6v") == (
        "Since Sunday every high tide is an hour out. The page shows [[height]] and #late beside it: why?"
    )
    assert text_of(run, "sd3ahs4dwr#netw7whf") == (
        "## Cause\n\nDaylight saving ended, and `tides/clock.py` kept local time. It now stores UTC:\n\n"
        "```python\ninstant = moment.astimezone(UTC)\n```\n\nThe label for Cádiz (潮汐) is unchanged."
    )
    assert "expected 06:12, got 07:12" in text_of(run, "sd3ahs4dwr#ewck6b5s")


def test_superseded_and_retracted_text_is_marked(run):
    marks = {hit["ref"]: hit["superseded_by"] for hit in search(run, "forecasts reach")}
    assert (marks["kwk4k6xqat"], marks["rkcqb6wg7z"]) == ("rkcqb6wg7z", "")
    corrections = {hit["ref"]: hit["correction"] for hit in search(run, "polled every 15 minutes")}
    assert corrections["sd3ahs4dwr#tabk47v9"] == "The gauge is polled every 6 minutes."


def test_links_aliases_and_files_resolve(run):
    links = run("links", "yrgzh4shn8", "--json")
    assert (set(links["out"]), links["in"]) == ({CLOCK, "projects/tides.md"}, ["Glossary.md"])
    assert run("links", "Terms", "--json")["out"] == [RULE]
    assert [row["path"] for row in run("entity", "tides/clock.py", "--json")] == [CLOCK]


def test_tasks_keep_their_blockers_and_claims_their_holders(run):
    assert {row["id"]: (row["status"], row["blocked_by"]) for row in run("task list", "--json")} == {
        "v1zynxcz": ("closed", []),
        "qmsmb08x": ("open", ["v1zynxcz"]),
        "gnykgr9c": ("open", ["qmsmb08x"]),
        "xxj890dy": ("open", []),  # its lease of one minute ran out
        "tides-1": ("open", []),
    }
    assert [row["id"] for row in run("task ready", "--json")] == ["qmsmb08x", "xxj890dy", "tides-1"]
    assert run("task close", "qmsmb08x", "--json")["unblocked"] == ["gnykgr9c"]
    (handoff,) = run("handoff list", "--json")
    assert (handoff["id"], handoff["status"], handoff["owner"]) == ("yfdph5mx", "claimed", "codex")
    run("handoff claim", "yfdph5mx", "--as", "pi", status=1)


def test_uses_count_towards_scores(run):
    rows = {row["path"]: row for row in run("scores", "--at", "2026-03-04", "--json")}
    assert [path for path, row in rows.items() if row["cold"]] == [CACHE]
    uses = [(rows[path]["uses"], rows[path]["last_used"]) for path in (CLOCK, "Glossary.md", CACHE)]
    assert uses == [(2, "2026-02-02"), (1, "2026-02-02"), (0, None)]


def test_a_compacted_page_is_found_by_its_original_and_restored_without_git(run):
    hit = search(run, "barometer")[0]
    assert (hit["path"], hit["ref"], hit["archived"]) == (CACHE, "ngsm9f3qkv#mgvjbjr0", True)
    assert "SQLite for the forecast cache because it needs no server" in text_of(run, "ngsm9f3qkv#ny90evx")
    releases.assert_restores_exactly(run, FIXTURE, "ngsm9f3qkv")
    assert releases.page_of(run, "ngsm9f3qkv").path == CACHE


def test_its_facts_join_a_topic_and_the_page_is_still_restored_exactly(run, monkeypatch):
    with model_server(monkeypatch) as model:
        model.answer = "none"
        run("learn", "--yes")
    assert releases.page_of(run, "ngsm9f3qkv#ny90evx").path.startswith("topics/tides/")
    releases.assert_restores_exactly(run, FIXTURE, "ngsm9f3qkv")


def test_importing_the_same_logs_only_migrates(run):
    releases.assert_logs_add_nothing(run, FIXTURE, sessions=4)
    changed = {path.partition("/")[0] for path in releases.changed_files(run, FIXTURE)}
    assert changed == {"memkit.toml", "Home.md", "projects", "views"}
