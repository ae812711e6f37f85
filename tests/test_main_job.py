"""What memkit is for, from start to end in real processes. It uses nothing that only one system has."""

import json
import subprocess
from contextlib import contextmanager

from tests.kit import events
from tests.kit.clones import long_turns
from tests.kit.histories import change, session_log
from tests.kit.scripted_models import as_reply, central, serving
from tests.kit.support import claude_log, git, snapshot
from tests.kit.tour import LIST_TOOLS


@contextmanager
def mcp_search(memkit):
    """Yield a function that searches through one server, which runs until the block ends."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(memkit.command("mcp", "--project", "shop"), **pipes) as server:

        def send(lines, replies):
            server.stdin.write(lines)
            server.stdin.flush()
            return [json.loads(server.stdout.readline()) for _ in range(replies)][-1]["result"]

        def search(query):
            params = {"name": "search", "arguments": {"query": query}}
            request = {"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": params}
            return send(json.dumps(request) + "\n", 1)["content"][0]["text"]

        assert send(LIST_TOOLS, 2)["tools"]
        yield search


def test_import_recall_compact_restore_and_forget(memkit, home, monkeypatch):
    shop = home / "shop"
    shop.mkdir()
    claude_log(home / "logs", "pool", ["Warum läuft der Pool leer? 连接池", events.POOL], cwd=shop)
    stocks = [("agent" if number % 2 else "user", text) for number, text in enumerate(long_turns(24))]
    session_log(home / "logs", "walrus", change("walrus") + stocks, cwd=shop)
    assert memkit.json("import", home / "logs")["new"] == 2
    assert "连接池" in memkit.json("search", "连接池 lauft")[0]["excerpt"]
    assert events.POOL in json.dumps(events.run_hook(events.prompt(events.POOL_PROMPT, cwd=shop)))

    (hit,) = memkit.json("search", "walrus")
    original = (memkit.wiki / hit["path"]).read_bytes()
    with serving({"central": lambda turns: as_reply(central(turns))}) as address:
        monkeypatch.setenv("MEMKIT_LLM_URL", address)
        monkeypatch.setenv("MEMKIT_LLM_MODEL", "central")
        assert [page["verdict"] for page in memkit.json("compact", hit["path"], "--yes")["pages"]] == ["pass"]
    assert len((memkit.wiki / hit["path"]).read_bytes()) < len(original)
    memkit("restore-page", hit["path"])
    assert (memkit.wiki / hit["path"]).read_bytes() == original

    with mcp_search(memkit) as search:
        assert "queue" in search("walrus")
        memkit("forget", hit["path"], "--yes")
        assert "Nothing found" in search("walrus") and "pgbouncer" in search("sockets")
        memkit("scrub", "--stdin", "--yes", stdin="pgbouncer")
        memkit("reindex")
        assert "capped at twenty" in search("sockets") and "pgbouncer" not in search("sockets")
    kept = b"".join([*snapshot(memkit.wiki).values(), *snapshot(home / ".cache").values()])
    assert b"walrus queue" not in kept and b"pgbouncer" not in kept
    assert git(memkit.wiki, "status", "--porcelain", "--", ".", ":!records/uses") == ""
