"""Reads the latest prompts of the sessions that are under way, so that a note can cite the one behind it."""

import os
import time
from contextlib import suppress

from indexer.db.catalog import of_session
from indexer.errors import MemkitError
from indexer.syntax.page import read_page
from indexer.syntax.turns import REWOUND, split_damaged_calls
from memkit.agents.context.given import Injection, recent_sessions
from memkit.agents.hooks.background import Job
from memkit.agents.hooks.capture import capture
from memkit.machine import pauses
from memkit.notes.evidence import Said
from memkit.workspace.workspace import Workspace

_IDLE_SECONDS = 2 * 3600
_MOST_SESSIONS = 4
_LATEST_PROMPTS = 8
# What a client sets for the commands that its agent runs.
_SESSION_VARIABLES = (
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_SESSION_ID",
    "PI_SESSION_ID",
    "QWEN_CODE_SESSION_ID",
    "COPILOT_AGENT_SESSION_ID",
)


def latest_prompts(workspace: Workspace, project: str, agent: str = "") -> list[Said]:
    """Capture the project's live sessions now, and return their last prompts.

    Few clients tell an MCP server which session calls it, so all of the agent's recent ones are read.
    """
    if pauses.is_off():
        return []
    active = [(_last_active(record, moment), record) for moment, record in recent_sessions(workspace)]
    active = [row for row in active if row[1].project == project and time.time() - row[0] < _IDLE_SECONDS]
    if agent:
        active = [row for row in active if row[1].agent == agent]
    heard = []
    for _, record in sorted(active, reverse=True)[:_MOST_SESSIONS]:
        with suppress(MemkitError, OSError):  # the hook after the turn will report it
            capture(workspace, Job(str(workspace.root), record.agent, session=record.session, log=record.log))
        heard += _prompts_of(workspace, record.session)
    return heard


def _prompts_of(workspace: Workspace, session: str) -> list[Said]:
    pages = of_session(workspace.refresh(complete=True), session)[-2:]
    turns = [(page, turn) for page in pages for turn in read_page(workspace.root, page.path).turns]
    return [
        Said(page, turn.id, turn.time, split_damaged_calls(turn.text)[0])
        for page, turn in turns
        if turn.speaker == "user" and turn.mark != REWOUND
    ][-_LATEST_PROMPTS:]


def agent_in_this_shell(workspace: Workspace) -> str:
    """Return the connected agent that is running this command; empty if a person is."""
    ids = {os.environ.get(name) for name in _SESSION_VARIABLES} - {None, ""}
    sessions = recent_sessions(workspace) if ids else []
    return next((record.agent for _, record in sessions if record.session in ids), "")


def _last_active(record: Injection, last_hook: float) -> float:
    with suppress(OSError, ValueError):
        return max(last_hook, os.path.getmtime(record.log))
    return last_hook
