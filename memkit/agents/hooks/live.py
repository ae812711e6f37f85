"""Finds the session of an agent that is writing, so that its text can be checked against it."""

import os
import sys
import time
from contextlib import suppress

from indexer.db.catalog import of_session
from indexer.errors import MemkitError
from indexer.syntax.page import read_page
from indexer.syntax.turns import REWOUND, split_damaged_calls
from memkit.agents.context.given import Injection, recent_sessions
from memkit.agents.hooks.background import Job
from memkit.agents.hooks.capture import capture, request_for, wait_for_log
from memkit.machine import pauses
from memkit.notes.evidence import PERSON, UserWords, Writer, attended
from memkit.sources.model import Log
from memkit.workspace.workspace import Workspace

_FLUSH_SECONDS = 0.3  # a quick model can call a tool before its client has logged the prompt
_IDLE_SECONDS = 2 * 3600
_MOST_SESSIONS = 4
_LATEST_PROMPTS = 8
# What each client sets for the commands that its agent runs. Most hold the session's id.
_VARIABLES = {
    "CLAUDE_CODE_SESSION_ID": "claude-code",
    "CODEX_SESSION_ID": "codex",
    "CODEX_THREAD_ID": "codex",
    "PI_SESSION_ID": "pi",
    "QWEN_CODE_SESSION_ID": "qwen",
    "COPILOT_AGENT_SESSION_ID": "copilot",
    "QWEN_CODE": "qwen",
    "GEMINI_CLI": "gemini",
    "OPENCODE": "opencode",
    "CURSOR_AGENT": "cursor",
}


def agent_in_this_shell() -> str:
    """Return the agent that is running this command; empty if a person is."""
    named = next((agent for name, agent in _VARIABLES.items() if os.environ.get(name)), "")
    # Editors set this one in the user's own terminal too.
    return named or ("claude-code" if os.environ.get("CLAUDECODE") and not sys.stdin.isatty() else "")


def shell_writer(workspace: Workspace, *, hearing: bool = False) -> Writer:
    """Return who is running this command."""
    agent = agent_in_this_shell()
    if not agent:
        return PERSON
    if pauses.is_off():
        raise MemkitError("Nothing was saved: the user has turned memory off for now. Carry on without it.")
    ids = {os.environ.get(name) for name in _VARIABLES}
    own = [record for _, record in recent_sessions(workspace) if record.session in ids]
    return _writer(workspace, agent, own or _live(workspace, agent, workspace.project_at() or ""), hearing)


def live_writer(workspace: Workspace, agent: str, project: str, *, hearing: bool = False) -> Writer:
    """Return an agent with its live sessions in the project, and if `hearing` their last prompts.

    Few clients tell an MCP server which session calls it, so all of the agent's recent ones count.
    """
    return _writer(workspace, agent, _live(workspace, agent, project), hearing)


def _live(workspace: Workspace, agent: str, project: str) -> list[Injection]:
    active = [(_last_active(record, moment), record) for moment, record in recent_sessions(workspace)]
    return [
        record
        for moment, record in sorted(active, reverse=True)
        if (record.agent, record.project) == (agent, project) and time.time() - moment < _IDLE_SECONDS
    ]


def _writer(workspace: Workspace, agent: str, records: list[Injection], hearing: bool) -> Writer:
    jobs, heard = _jobs(workspace, records)[:_MOST_SESSIONS][::-1], []
    if jobs:
        wait_for_log(agent)
        time.sleep(_FLUSH_SECONDS * hearing)
    for job in jobs if hearing else ():
        with suppress(MemkitError, OSError):  # the hook after the turn will report it
            capture(workspace, job)
        if workspace.root.is_dir():  # with the plugin alone, the first capture makes the wiki
            heard += _prompts_of(workspace, job.session)
    return Writer(agent, _logs_of(jobs), heard)


def recent_logs(workspace: Workspace) -> list[Log]:
    """Return the logs of the latest sessions of all connected agents."""
    return _logs_of(_jobs(workspace, [record for _, record in recent_sessions(workspace)]))


def _jobs(workspace: Workspace, records: list[Injection]) -> list[Job]:
    sessions = {record.session.partition("/")[0]: record for record in records}  # less sub-agents' names
    return [Job(str(workspace.root), r.agent, session=session, log=r.log) for session, r in sessions.items()]


def _logs_of(jobs: list[Job]) -> list[Log]:
    from memkit.sources.registry import find_logs

    logs: list[Log] = []
    for request in filter(None, map(request_for, jobs)):
        with suppress(MemkitError):
            logs += [
                log for log in find_logs(request.paths, request.agent).logs if request.key in ("", log.key)
            ]
    return logs


def _prompts_of(workspace: Workspace, session: str) -> list[UserWords]:
    index = workspace.refresh(complete=True)
    pages = attended(index, of_session(index, session)[-2:])
    turns = [(page, turn) for page in pages for turn in read_page(workspace.root, page.path).turns]
    return [
        UserWords(page, turn.id, turn.time, split_damaged_calls(turn.text)[0])
        for page, turn in turns
        if turn.speaker == "user" and turn.mark != REWOUND
    ][-_LATEST_PROMPTS:]


def _last_active(record: Injection, last_hook: float) -> float:
    with suppress(OSError, ValueError):
        return max(last_hook, os.path.getmtime(record.log))
    return last_hook
