"""`doctor` believes what ran, and notices when an agent has changed."""

import os
import time

import pytest

from memkit.agents.connect.changes import connect
from memkit.agents.connect.clients import CLIENTS
from memkit.agents.connect.doctor import examine
from memkit.agents.hooks import capture, runs
from memkit.agents.hooks.background import Job
from tests.kit import events as e
from tests.kit.support import configure
from tests.sources import samples


@pytest.fixture(autouse=True)
def workspace(home):
    return e.add_session(home, "old", ["what about the pool?", e.POOL])


def said(check, level):
    return " ".join(found.message for found in examine() if (found.check, found.level) == (check, level))


def saved_later(path):
    os.utime(path, (time.time() + 5, time.time() + 5))


def test_an_agent_is_connected_only_once_a_hook_has_run():
    runs.record_run("opencode", runs.HOOK)  # of an earlier wiring
    connect(CLIENTS["opencode"])
    assert "has not run" in said("opencode", "warning")
    runs.record_run("opencode", runs.SERVER)
    assert "no hook has run" in said("opencode", "warning")
    e.run_hook(e.start("opencode"), "opencode")
    assert said("opencode", "ok").startswith("connected")


def test_the_server_is_evidence_for_a_client_without_hooks():
    connect(CLIENTS["zed"])
    assert not said("zed", "ok")
    runs.record_run("zed", runs.SERVER)
    assert said("zed", "ok").startswith("connected")


def test_turns_since_the_last_capture_are_reported_until_they_are_imported(home, workspace):
    connect(CLIENTS["qwen"])
    log = samples.qwen(home, ["why", "Because."])
    capture.run(Job(str(workspace.root), "qwen", log=str(log)))
    saved_later(log)  # as when a client writes its closing records
    assert not said("capture", "warning")
    saved_later(samples.qwen(home, ["why", "Because.", "and then?"]))
    assert "qwen was used" in said("capture", "warning")
    e.add_log(home, log)
    assert not said("capture", "warning")


@pytest.mark.parametrize("reason", ["before connect", "excluded", "mid-turn"])
def test_a_session_that_no_hook_should_have_captured_is_not_missed(home, reason):
    connect(CLIENTS["opencode"])
    store = samples.opencode(home, ["why", "Because."])  # its times are long past
    if reason != "before connect":
        row = (samples.SESSION, None, samples.CWD, "Shop", 0, int(time.time() + 5) * 1000)
        samples.write_store(store, "", session=[row])
        assert "opencode was used" in said("capture", "warning")
    if reason == "excluded":
        configure('capture.exclude_projects = ["shop"]')
    elif reason == "mid-turn":
        runs.record_run("opencode", runs.HOOK)
    assert not said("capture", "warning")


def test_a_log_that_is_mostly_of_unknown_kinds_is_reported(home):
    samples.copilot(home, ["why", "Because."] * 10, [("telepathy", {})] * 5)
    assert not said("logs", "warning")
    samples.copilot(home, ["why", "Because."], [("telepathy", {})] * 6)
    assert "copilot: 75% of the records" in said("logs", "warning")


def test_a_store_of_an_unknown_shape_is_reported(home):
    samples.write_store(home / ".local/share/opencode/opencode.db", "CREATE TABLE session_v3 (id)")
    assert "opencode.db is in an unknown format" in said("logs", "warning")
