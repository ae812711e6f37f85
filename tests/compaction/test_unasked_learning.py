import json
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from memkit.cli.learn import offer_learning
from memkit.learning.budget import Attempts
from memkit.learning.starting import learn_in_background
from memkit.learning.unasked import learn_what_is_due
from tests.compaction.shop import extracts
from tests.kit.support import claude_log, configure, git
from tests.kit.unasked import Simulation

ON = "[compact]\nverify = false\n[learn]\nauto = true\n"
CACHE = ["Why is the cache cold?", "The cache is emptied by the nightly redis restart."]


@pytest.fixture(autouse=True)
def turned_on(home):
    configure(ON)


def add_recent(shop, name, turns, minutes_ago):
    start = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    claude_log(shop.logs, name, turns, start=f"{start:%Y-%m-%dT%H:%M:%S}")
    shop.add()


def subjects(shop):
    return [line for line in git(shop.root, "log", "--format=%s").splitlines() if line.startswith("Learn")]


def test_only_the_users_own_setting_turns_it_on(shop, server):
    configure("")
    with open(shop.root / "memkit.toml", "a") as file:
        file.write("\n[learn]\nauto = true\n")
    learn_what_is_due(shop.workspace)
    assert not server.requests


def test_an_active_session_waits_until_it_ends_and_new_work_has_a_commit_before_the_backlog(
    shop, server, monkeypatch
):
    add_recent(shop, "idle", ["Why is mail late?", "Mail waits for the hourly postfix flush."], 90)
    add_recent(shop, "cache", CACHE, 5)
    assert 0 < learn_what_is_due(shop.workspace) <= 20 * 60
    assert "postfix" in str(server.requests[0]) and "redis" not in str(server.requests)
    assert subjects(shop) == ["Learn 2 sessions", "Learn 1 session"]
    monkeypatch.setattr("memkit.learning.starting.start_detached", lambda *_: None)
    learn_in_background(shop.workspace, ended="cache")
    assert learn_what_is_due(shop.workspace) is None
    assert "redis restart" in shop.topics


def test_a_run_that_was_undone_stays_undone(shop):
    learn_what_is_due(shop.workspace)
    git(shop.root, "revert", "--no-edit", "HEAD")
    learn_what_is_due(shop.workspace)
    assert not shop.topics


def test_a_session_that_no_day_could_pay_for_is_reported_and_holds_up_no_other(shop, memkit):
    configure(f"{ON}daily_tokens = 12000")
    add_recent(shop, "long", ["Explain the ledger", "The ledger is long. " * 3000], 90)
    learn_what_is_due(shop.workspace)
    assert "capped at 20" in shop.topics or "Thumbnails" in shop.topics
    assert "Too long for a day's budget: 1 session" in memkit("status").stdout
    assert 0 < memkit.json("status")["learning"]["spent_today"] <= 12000


def test_a_failing_model_is_reported_and_left_alone_for_longer_each_time(shop, server, memkit, monkeypatch):
    server.answer, real_time, pauses = (401, {}, {}), time.time, []
    for hours in (0, 0, 1):
        monkeypatch.setattr(time, "time", lambda hours=hours: real_time() + 3600 * hours)
        learn_what_is_due(shop.workspace)
        pauses.append(round((Attempts.of(shop.workspace).retry_at - time.time()) / 60))
    assert (len(server.requests), pauses[::2]) == (2, [5, 10])
    assert "refused the key" in memkit("status").stdout
    server.answer = extracts
    monkeypatch.setattr(time, "time", lambda: real_time() + 7200)
    learn_what_is_due(shop.workspace)
    assert "capped at 20" in shop.topics and not Attempts.of(shop.workspace).error


def test_a_sessions_end_puts_its_facts_on_a_topic_page_with_no_command(shop, memkit):
    log = claude_log(
        shop.logs, "cache", CACHE, start=f"{datetime.now(UTC) - timedelta(minutes=3):%Y-%m-%dT%H:%M:%S}"
    )
    event = {"hook_event_name": "SessionEnd", "session_id": "cache", "transcript_path": str(log), "cwd": "/"}
    memkit("hook", "claude-code", stdin=json.dumps(event))
    for _ in range(600):
        if len(subjects(shop)) == 2:
            break
        time.sleep(0.1)
    assert "redis restart" in shop.topics


@pytest.mark.parametrize("is_wanted", [True, False])
def test_the_offer_names_the_cost_and_is_made_once(shop, monkeypatch, capsys, is_wanted):
    configure("")
    asked = []
    monkeypatch.delenv("MEMKIT_LLM_URL")
    monkeypatch.setattr("shutil.which", lambda name: name == "codex")
    monkeypatch.setattr("typer.confirm", lambda _, default, err: asked.append(default) or is_wanted)
    monkeypatch.setattr("memkit.learning.starting.start_detached", lambda *_: None)
    for _ in range(2):
        offer_learning(shop.workspace)
    settings = shop.workspace.settings
    assert (asked, settings["learn.auto"], settings["llm.command"]) == (
        [False],
        is_wanted,
        "codex exec" * is_wanted,
    )
    assert "tokens a session, and at most 200,000 a day. The 2 sessions" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform == "win32", reason="The simulation forks.")
def test_each_session_is_learned_once_within_the_budget_despite_kills_and_an_outage(home):
    trial = Simulation(home, sessions=9, agents=3, daily_tokens=6000)
    assert trial.run(hours_apart=13) == []
    assert trial.failed_calls and len(trial.served) > 1
