"""What memkit costs an agent's context, measured on a real MCP server over stdio.

    python -m evals.tokens RECALL_SET [--tokenizer tokenizer.json]

Without a tokenizer, tokens are memkit's own cautious estimate of three bytes each.
"""

import json
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evals.harness import RecallSet, memkit_command, print_table, run, scratch_home
from evals.recall_sets import imported, questions_in
from indexer.db.catalog import counts_by
from indexer.text.tokens import tokens_in
from memkit.agents.context.on_request import context_for
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.workspace import Workspace


class Client:
    def __init__(self, server: "subprocess.Popen[str]") -> None:
        self._server = server
        self._sent = 0
        client = {"name": "evals", "version": "1"}
        self.greeting = self.request(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client
        )
        self._send({"method": "notifications/initialized"})

    def _send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._server.stdin, flush=True)

    def request(self, method: str, **params: Any) -> Any:
        self._sent += 1
        self._send({"id": self._sent, "method": method, "params": params})
        assert self._server.stdout
        return json.loads(self._server.stdout.readline())["result"]

    def call(self, tool: str, **arguments: Any) -> tuple[str, bool]:
        """The text, and whether it is an error."""
        result = self.request("tools/call", name=tool, arguments=arguments)
        return result["content"][0]["text"], result.get("isError", False)


def _counter(tokenizer: Path | None) -> Callable[[str], int]:
    if tokenizer is None:
        return tokens_in
    from tokenizers import Tokenizer

    loaded = Tokenizer.from_file(str(tokenizer))
    return lambda text: len(loaded.encode(text).ids)


def main(folder: RecallSet, tokenizer: Path | None = None) -> None:
    count, questions = _counter(tokenizer), [q.text for q in questions_in(folder)]
    with scratch_home() as home:
        workspace = Workspace(imported(folder, home / "wiki"))
        projects = counts_by(workspace.refresh(), "project")
        project = max(filter(None, projects), key=projects.__getitem__)
        viewer = Viewer(workspace, Level.UNASKED, project)
        texts = {"start of a session": [context_for(viewer).text]}
        texts["prompt that gets cards"] = [text for q in questions if (text := context_for(viewer, q).text)]
        command = memkit_command(workspace.root, "mcp", "--project", project)
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        ) as server:
            client = Client(server)
            tools = client.request("tools/list")
            texts["search"] = [client.call("search", query=question)[0] for question in questions]
            lines = (line for found in texts["search"] for line in found.splitlines())
            refs = [line[1:].partition("]")[0] for line in lines if line.startswith("[")]
            opened = [client.call("read", ref=ref) for ref in refs]
    texts["read of a search's ref"] = [text for text, _ in opened]
    sizes = {name: list(map(count, group)) or [0] for name, group in texts.items()}
    rows = [
        (name, len(texts[name]), round(statistics.median(size)), max(size)) for name, size in sizes.items()
    ]
    print_table(("text", "count", "median tokens", "most tokens"), rows)
    listed = len(json.dumps(tools, separators=(",", ":")))
    print(f"\ntools/list: {listed:,} characters for {len(tools['tools'])} tools.")
    print(f"Refs from search that read opened: {sum(not failed for _, failed in opened)} of {len(refs)}.")


if __name__ == "__main__":
    run(main)
