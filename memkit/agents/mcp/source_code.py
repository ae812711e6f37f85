"""The `code` tool, which is offered only where its extra is installed."""

from memkit.agents.mcp.caller import Caller
from memkit.reading import code_search

_MOST_HITS = 20


def is_installed() -> bool:
    return code_search.is_available()


def code(caller: Caller, query: str, limit: int = 5) -> str:
    limit = min(max(limit, 1), _MOST_HITS)
    results = code_search.search_code(
        caller.workspace, query, cwd=caller.cwd, limit=limit, scope=caller.viewer.scope
    )
    return code_search.render(results)
