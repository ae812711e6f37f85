"""The protocol side, on the official SDK's low-level server, whose tool list holds only what is declared."""

import os
import re
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from indexer.errors import MemkitError
from memkit.agents.hooks.events import AGENTS
from memkit.agents.hooks.log import describe, log_fault
from memkit.agents.hooks.overlap import is_spare_server
from memkit.agents.hooks.runs import SERVER, record_run
from memkit.agents.mcp.caller import Caller
from memkit.agents.mcp.tools import INSTRUCTIONS, available_tools
from memkit.format.quoting import inert
from memkit.git.files import find_checkout
from memkit.machine import pauses
from memkit.machine.paths import is_same
from memkit.machine.version import __version__
from memkit.workspace.identity import project_name
from memkit.workspace.projects import Projects, bound_wiki
from memkit.workspace.settings import Settings
from memkit.workspace.workspace import Workspace, working_folder

_LAST_ANSWERS_SECONDS = 30
# How the names start that clients give themselves.
_CLIENT_NAMES = {
    **{agent: agent for agent in (*AGENTS, "windsurf", "zed")},
    "github-copilot": "copilot",
}
# These sign their notes with their own names, and `connect` has others for them.
_CONNECTED_AS = {"visual-studio-code": "vscode", "claude-ai": "claude-desktop"}
_ROOTS_SECONDS = 2
_QUESTION = "roots"
# From this revision on a server sends no requests. It asks in a result, and the client calls again.
_ASKS_IN_RESULTS = "2026-07-28"


class Memory:
    """Runs the tools. Settings, bindings and pages are looked at afresh for each call."""

    def __init__(self, wiki: Path | None = None, project: str = "") -> None:
        self.tools = available_tools()
        self.project = project_name(project)
        self._wiki = wiki.expanduser().resolve() if wiki else None

    def call(
        self,
        name: str,
        arguments: dict[str, Any],
        agent: str = "mcp",
        cwd: str = "",
        others: Sequence[str] | None = (),
    ) -> str:
        """Run a tool. `others` are the client's further open folders; None if it would not name any."""
        if name not in self.tools:
            raise MemkitError(f"There is no tool `{name[:40]}`. Call one of: {', '.join(self.tools)}.")
        tool, notices = self.tools[name], list[str]()
        checked = tool.checked(arguments)
        caller = self._caller(agent, cwd or working_folder(), others)
        caller.workspace.notify = notices.append
        if tool.read_only and not caller.workspace.root.is_dir() and name != "code":
            raise MemkitError(
                "There is no memory yet. Carry on without it; the user can run `memkit import`."
            )
        # An index left open could not be deleted on Windows, and elsewhere would keep what was forgotten.
        with closing(caller.workspace.index):
            text = tool.run(caller, **checked)
        return inert(caller.workspace.redactor.redact("\n".join([text, *dict.fromkeys(notices)])))

    def _caller(self, agent: str, cwd: str, others: Sequence[str] | None) -> Caller:
        wiki = self._wiki
        if self.project and not wiki and not os.environ.get("MEMKIT_WIKI"):
            wiki = bound_wiki(Settings(), "", project=self.project) or Path(Settings()["wiki"])
        workspace = Workspace.locate(wiki, cwd=cwd)
        project = Projects(workspace.root).current_name(self.project) or workspace.agent_project(cwd)
        if workspace.is_excluded(cwd, project) or workspace.excludes_any(others or ()):
            raise MemkitError("The user keeps this project out of memory. Carry on without these tools.")
        caller = Caller(workspace, agent, project, cwd if project and not self.project else "")
        caller.hides_folder = others is None
        return caller


def agent_name(client: str) -> str:
    """memkit's name for the agent that calls itself `client`, as in `codex-mcp-client`."""
    name = project_name(client)
    known = (agent for start, agent in _CLIENT_NAMES.items() if re.match(rf"{start}\b", name))
    return next(known, name[:40] or "mcp")


def _greet(context: ServerRequestContext[Any]) -> str:
    """Return the calling agent, and note that it has run the server."""
    client = context.session.client_params
    agent = agent_name(os.environ.get("MEMKIT_CLIENT") or (client.client_info.name if client else ""))
    if not pauses.is_off():
        record_run(
            next((name for own, name in _CONNECTED_AS.items() if agent.startswith(own)), agent), SERVER
        )
    return agent


def build_server(memory: Memory) -> Server[Any]:
    one_at_a_time, is_spare = anyio.Lock(), is_spare_server()

    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        _greet(context)
        read_only, harmless = (
            types.ToolAnnotations(read_only_hint=True),
            types.ToolAnnotations(destructive_hint=False),
        )
        listed = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.schema,
                annotations=read_only if tool.read_only else harmless,
            )
            for tool in memory.tools.values()
        ]
        return types.ListToolsResult(tools=[] if is_spare else listed)

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        agent = _greet(context)
        async with one_at_a_time:
            folders = [""] if memory.project else await _open_folders(context, params)
            if isinstance(folders, types.InputRequiredResult):
                return folders
            text, failed = await anyio.to_thread.run_sync(_answer, memory, params, agent, folders)
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    return Server(
        "memkit",
        version=__version__,
        instructions=None if is_spare else INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _answer(
    memory: Memory, params: types.CallToolRequestParams, agent: str, folders: list[str] | None
) -> tuple[str, bool]:
    cwd, others = (folders[0], folders[1:]) if folders else ("", None)
    try:
        return memory.call(params.name, params.arguments or {}, agent, cwd, others), False
    except MemkitError as error:
        return inert(re.sub(r", or add --force", "", str(error))), True  # only a person may force
    except Exception as error:
        log_fault("mcp", describe(error))
        return f"{inert(describe(error))} Carry on without this call; the user can run `memkit doctor`.", True


async def _serve_stdio(server: Server[Any]) -> None:
    """The SDK drops the calls under way when stdin ends, so the end waits until they are answered."""
    unanswered: set[str] = set()
    to_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_server = anyio.create_memory_object_stream[SessionMessage]()

    async with stdio_server() as (stdin, stdout), anyio.create_task_group() as relays:

        async def relay_input() -> None:
            async with to_server:
                async for item in stdin:
                    message = item.message if isinstance(item, SessionMessage) else None
                    if isinstance(message, types.JSONRPCRequest):
                        unanswered.add(str(message.id))
                    elif isinstance(message, types.JSONRPCNotification) and message.params:
                        unanswered.discard(str(message.params.get("requestId")))
                    await to_server.send(item)
                with anyio.move_on_after(_LAST_ANSWERS_SECONDS):
                    while unanswered:
                        await anyio.sleep(0.02)

        async def relay_output() -> None:
            async with stdout:
                async for item in from_server:
                    await stdout.send(item)
                    if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                        unanswered.discard(str(item.message.id))

        relays.start_soon(relay_input)
        relays.start_soon(relay_output)
        async with outgoing:
            await server.run(incoming, outgoing, server.create_initialization_options())


def serve(wiki: Path | None = None, project: str = "") -> None:
    anyio.run(_serve_stdio, build_server(Memory(wiki, project)))


async def _open_folders(
    context: ServerRequestContext[Any], call: types.CallToolRequestParams
) -> list[str] | types.InputRequiredResult | None:
    """Return the client's folders, or the question for them. None: it has roots, and does not give them.

    An editor starts servers anywhere, and names its open folders as roots.
    """
    cwd, offers = working_folder(), context.session.client_capabilities
    in_repository = (checkout := find_checkout(cwd)) and not is_same(checkout.top, "~")
    if in_repository or not offers or offers.roots is None:
        return [cwd]
    answer: object = None
    if context.protocol_version < _ASKS_IN_RESULTS:
        try:
            with anyio.fail_after(_ROOTS_SECONDS), warnings.catch_warnings(action="ignore"):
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
