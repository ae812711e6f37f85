"""`log`, searches that are only about time, and what a session is told about the work."""

from datetime import UTC, datetime, timedelta

from memkit import Wiki
from memkit.agents.mcp.caller import Caller
from memkit.agents.mcp.reading import search
from memkit.notes.remembering import remember
from memkit.notes.retracting import retract
from tests.kit import events
from tests.kit.histories import change, session_log
from tests.kit.support import git


def test_log_lists_sessions_and_notes(memkit, shop):
    rows = memkit.json("log", "--branch", "shop-17-queues", "-n", 2)
    assert [row["commits"] for row in rows] == [["Drain the otter queue"], ["Drain the heron queue"]]
    assert rows[0]["asked"].startswith("Checkout stalls") and rows[0]["outcome"] == "Drain the otter queue"
    old = remember(shop.workspace, "The cap is ten", note_type="decision", project="shop")
    new = remember(
        shop.workspace, "The cap is twenty", note_type="decision", project="shop", supersedes=[old.ref]
    )
    notes = {row["outcome"]: row["superseded_by"] for row in memkit.json("log", "--type", "notes")}
    assert notes == {"The cap is ten": new.ref, "The cap is twenty": ""}
    retract(shop.workspace, rows[0]["ref"], "It was another cause.")
    shown = memkit("log", "--since", "2026-03-04", "--full").stdout
    assert "Retracted: It was another cause." in shown and "left open: the otter" in shown
    assert "heron" not in shown


def test_a_search_that_is_only_about_time_lists_the_work(shop, home):
    for word, days, folder in (("lynx", 7, "shop"), ("stoat", 7, "blog"), ("vole", 30, "shop")):
        began = datetime.now(UTC) - timedelta(days=days)
        shop.take(session_log(home / "logs", word, change(word), began=began, cwd=f"/work/{folder}"))
    hits = Wiki(shop.root).search("what did I do last week?", track=False)
    assert sorted(hit.session for hit in hits) == ["lynx", "stoat"]
    told = search(Caller(shop.workspace, "codex", "shop", ""), "what did I do last week?")
    assert "The lynx queue drains again" in told and "stoat" not in told and "vole" not in told
    assert search(Caller(shop.workspace, "codex", "shop", ""), "what did I do in 2019").startswith(
        "0 sessions"
    )


def test_ask_answers_a_question_about_time_with_the_sessions_of_those_days(memkit, shop, home):
    for word, day in (("lynx", 20), ("stoat", 20), ("vole", 22)):
        began = datetime(2025, 6, day, 12, tzinfo=UTC)
        shop.take(session_log(home / "logs", word, change(word), began=began))
    answer = memkit.json("ask", "what did I do on 2025-06-20")
    assert sorted(row["session"] for row in answer["evidence"]) == ["lynx", "stoat"]
    assert "The lynx queue drains again" in answer["answer"] and "The stoat queue" in answer["answer"]
    assert "2 sessions in the time" in memkit("ask", "-n", 1, "what did I do on 2025-06-20").stderr
    for day, reason in (
        ("2025-06-21", "0 sessions"),
        ("2025-06-31", "no such day"),
        ("31 June", "no such day"),
    ):
        answer = memkit.json("ask", f"what did I do on {day}")
        assert reason in answer["reason"] and not (answer["answered"] or answer["nearest"])
    assert "no such day" not in memkit.json("ask", "why did parsing 2025-06-31 fail")["reason"]


def test_a_session_is_told_where_its_branch_stands(shop, home):
    folder = home / "code" / "shop"
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", "--initial-branch=feed")
    for day, (word, branch) in enumerate([("lynx", "feed"), ("stoat", "feed"), ("vole", "other")], 10):
        shop.take(session_log(home / "logs", word, change(word), branch=branch, day=day, cwd=folder))
    work = events.told(events.start(cwd=folder))
    assert work.index("left open: “the stoat") < work.index("Drain the lynx queue")
    assert "vole" not in work
