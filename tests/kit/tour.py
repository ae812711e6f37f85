"""Every command, run for real on the demo's wiki, for the packaging check and the public-surface test."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, Protocol

QUESTION = "why did we drop the streaming parser"
SESSION_START = json.dumps({"hook_event_name": "SessionStart", "session_id": "tour", "cwd": "/demo/shop"})
_GREETING = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "pi", "version": "1"},
}
_LIST_TOOLS = [
    {"id": 1, "method": "initialize", "params": _GREETING},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
]
LIST_TOOLS = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in _LIST_TOOLS)


class Run(Protocol):
    def __call__(self, command: str, *arguments: str, stdin: str = "", extra: str = "") -> Any:
        """Run one command on the tour's wiki; `extra` is what it needs. Gives the output, parsed if JSON."""


def listed_tools(replies: str) -> list[dict[str, Any]]:
    """The tools in a server's replies to LIST_TOOLS."""
    return next(reply for reply in map(json.loads, replies.splitlines()) if reply["id"] == 2)["result"][
        "tools"
    ]


def tour(run: Run, wiki: Path, scratch: Path) -> None:
    """`wiki` does not exist yet."""
    run("demo", "--json")
    run("init", "--json")
    turn = run("search", QUESTION, "--type", "session", "--json")[0]["ref"]
    page = turn.partition("#")[0]
    _compaction(run, page, scratch)
    _reading(run, turn, wiki, scratch)
    _learning(run)
    _notes(run, turn)
    _work(run)
    _extras(run, scratch)
    _upkeep(run, turn, wiki, scratch)
    _agents(run)


def _compaction(run: Run, page: str, scratch: Path) -> None:
    run("compact", "--yes", "--json")
    run("history", page, "--json")
    run("restore-page", page, "--json")
    questions = scratch / "questions.jsonl"
    questions.write_text(
        "".join(json.dumps({"question": q, "refs": [page]}) + "\n" for q in (QUESTION, "zebra"))
    )
    run("eval", str(questions), "--json")


def _reading(run: Run, turn: str, wiki: Path, scratch: Path) -> None:
    log = scratch / "log.jsonl"
    said = {"role": "user", "content": "Is the zeppelin in db/pool.py needed? Never fly it at night."}
    record = {"type": "user", "uuid": "u1", "sessionId": "s1", "cwd": "/demo/blog", "message": said}
    log.write_text(json.dumps(record | {"timestamp": "2026-03-05T10:00:00Z"}) + "\n")
    run("import", str(log), "--json")
    (wiki / "Loose end.md").write_text("---\ntype: reference\n---\nSee [[Nowhere]] and [[Home]]. #idea\n")
    run("status", "--json")
    run("reindex", "--json")
    run("search", "pool", "--explain", "--json")
    run("show", turn, "--around", "1", "--json")
    run("ask", QUESTION, "--json")
    run("ask", "which zeppelin won the regatta in Norway", "--json")
    run("links", "Loose end", "--json")
    run("links", "Home", "--format", "mermaid")
    run("related", turn, "--json")
    run("entity", "db/pool.py", "--json")
    run("lint", "--json")
    run("scores", "--json")
    run("log", "--all", "--json")
    (wiki / "projects" / "blog.md").unlink()
    run("tidy", "--yes", "--json")
    run("learn", "--dry-run", "--json")
    run("context", "--project", "shop", "--json")


def _learning(run: Run) -> None:
    """A model gives one fact that it is then unsure of, and one that it made up."""
    facts = '## Flights\n- It flies only by day. > "Never fly it at night" [t1]\n- It has 9000 moons. [t1]'
    script = f"import sys; print('1: unsure' if 'Claim 1:' in sys.stdin.read() else {facts!r})"
    run("config set", "llm.command", shlex.join([Path(sys.executable).as_posix(), "-c", script]))
    page = run("log", "--project", "blog", "--json")[0]["ref"]
    run("compact", page, "--limit", "1", "--dry-run", "--json")
    run("learn", "--project", "blog", "--dry-run", "--json")
    run("config unset", "llm.command")


def _notes(run: Run, turn: str) -> None:
    note = run("remember", "We dropped the streaming parser.", "--cite", turn, "--project", "shop", "--json")
    run("review", "--at", "90d", "--json")
    run("review", "--approve", note["ref"], "--json")
    run("remember", "We dropped the streaming parser!", "--type", "decision", "--project", "shop")
    run("retract", note["ref"], "--why", "It was only switched off.", "--json")


def _work(run: Run) -> None:
    for group, make, finish in (("handoff", "new", "done"), ("task", "add", "close")):
        item = run(f"{group} {make}", "Measure the pool", "--project", "shop", "--json")["id"]
        run(f"{group} list", "--json")
        run(f"{group} show", item, "--json")
        for step in ("claim", "renew", "release", finish):
            run(f"{group} {step}", item, "--as", "codex", "--json")
    ready = run("task ready", "--json")[0]["id"]
    run("task update", ready, "--priority", "1", "--json")
    run("task graph")


def _extras(run: Run, scratch: Path) -> None:
    source = scratch / "shop" / "db" / "pool.py"
    source.parent.mkdir(parents=True)
    source.write_text("def acquire():\n    return None\n")
    run("code search", "acquire", "--root", str(scratch / "shop"), "--json", extra="code")
    subprocess.run(["git", "init", "--quiet"], cwd=scratch / "shop", check=True)
    run("why", "db/pool.py:1", "--root", str(scratch / "shop"), "--project", "shop", "--json")
    run("embed", "--json", extra="semantic")
    run("search", "pool", "--mode", "hybrid", "--explain", "--json", extra="semantic")
    run("embed", "--clear", "--json")


def _upkeep(run: Run, turn: str, wiki: Path, scratch: Path) -> None:
    run("project", "--json")
    run("project list", "--json")
    run("project merge", "blog", "shop", "--json")
    run("config", "--json")
    run("config list", "--json")
    run("config get", "git.commit", "--json")
    run("config bind", str(scratch / "other"), "--project", "other")
    run("config unbind", str(scratch / "other"))
    run("forget", turn, "--yes", "--json")
    run("scrub", "--stdin", "--history", "--yes", "--json", stdin="the zeppelin in")
    remote = str(scratch / "remote.git")
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
    subprocess.run(["git", "-C", str(wiki), "remote", "add", "origin", remote], check=True)
    run("sync", "--json")


def _agents(run: Run) -> None:
    run("hook", "claude-code", stdin=SESSION_START)
    run("context", "--last", "--json")
    run("mcp", stdin=LIST_TOOLS)
    run("pause", "1h")
    run("resume")
    run("doctor", "--json")
    run("connect", "codex", "--no-import")
    run("disconnect", "codex")
    run("uninstall", "--dry-run")
