"""Finds the folders that a client has open. An editor starts servers anywhere, and names these as roots."""

import warnings
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext

from memkit.git.files import find_checkout
from memkit.machine.paths import is_same
from memkit.workspace.workspace import working_folder

_SECONDS = 2
_QUESTION = "roots"
# From this revision on a server sends no requests. It asks in a result, and the client calls again.
_ASKS_IN_RESULTS = "2026-07-28"


async def open_folders(
    context: ServerRequestContext[Any], call: types.CallToolRequestParams
) -> list[str] | types.InputRequiredResult | None:
    """Return the client's folders, or the question for them. None: it has roots, and does not give them."""
    cwd, offers = working_folder(), context.session.client_capabilities
    in_repository = (checkout := find_checkout(cwd)) and not is_same(checkout.top, "~")
    if in_repository or not offers or offers.roots is None:
        return [cwd]
    answer: object = None
    if context.protocol_version < _ASKS_IN_RESULTS:
        try:
            with anyio.fail_after(_SECONDS), warnings.catch_warnings(action="ignore"):
                answer = await context.session.list_roots()
        except (TimeoutError, MCPError, ValueError):
            pass
    elif call.input_responses is None and call.request_state is None:
        question: types.InputRequests = {_QUESTION: types.ListRootsRequest()}
        return types.InputRequiredResult(input_requests=question, request_state=_QUESTION)
    else:
        answer = (call.input_responses or {}).get(_QUESTION)
    if not isinstance(answer, types.ListRootsResult):
        return None
    roots = (urlparse(str(root.uri)) for root in answer.roots)
    return [url2pathname(root.path).rstrip("/\\") for root in roots if root.scheme == "file"] or [cwd]
