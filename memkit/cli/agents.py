"""`context`, `hook`, `mcp`, `pause`, `resume` and `doctor`."""

import gc
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from indexer.errors import MemkitError
from memkit.cli.commands import Json, command, fail_if, named_wiki
from memkit.cli.common import refreshed_wiki, say, styled, warn

if TYPE_CHECKING:
    from memkit.agents.context.blocks import Block
    from memkit.workspace.workspace import Workspace

app = typer.Typer()

_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@command(app)
def context(
    project: Annotated[str | None, typer.Option(help="This project. Default: the one you are in.")] = None,
    query: Annotated[str | None, typer.Option(help="Print what this prompt would get.")] = None,
    budget: Annotated[int | None, typer.Option(min=0, metavar="TOKENS", help="At most this many.")] = None,
    write: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write it to a marked block of this file.")
    ] = None,
    last: Annotated[bool, typer.Option("--last", help="What the latest session was given, and why.")] = False,
    session: Annotated[str, typer.Option(help="With --last: a session's id, or its start.")] = "",
) -> Json:
    """Print what an agent is told at the start of a session, or on a prompt.

    Example: memkit context --write AGENTS.md
    """
    from indexer.text.tokens import tokens_in
    from memkit.agents.context.on_request import keep_in_file, personal_pages

    if (last or session) and (write or query is not None or budget is not None or project):
        raise typer.BadParameter("--last goes only with --session and --json")
    workspace = refreshed_wiki()
    if last or session:
        return _print_last(workspace, session)
    hidden = personal_pages(workspace, write) if write else []
    block = _block(workspace, project, query, budget, hidden)
    if hidden:
        warn(f"Git would take {write}, so it gets no personal or general note. A file that git ignores does.")
    if write:
        warn(f"{'Updated' if keep_in_file(write, block.text) else 'Nothing new for'} {write}.")
    given = [{"ref": ref, "why": why} for ref, why in block.reasons.items()]
    if block.text and not write:
        say(block.text)
    return {"text": block.text, "tokens": tokens_in(block.text), "given": given}


def _block(
    workspace: "Workspace", project: str | None, query: str | None, budget: int | None, hidden: list[str]
) -> "Block":
    from memkit.agents.context.blocks import Block
    from memkit.agents.context.on_request import context_for
    from memkit.cli.results import chosen_project
    from memkit.reading.viewer import Level, Viewer
    from memkit.workspace.workspace import working_folder

    here = workspace.agent_project(working_folder())
    name = chosen_project(workspace, project, False) if project else here
    cwd = working_folder() if name == here else ""
    if workspace.is_excluded(cwd, name):
        warn("This project is excluded, so agents are told nothing in it. See `memkit config`.")
        return Block()
    block = context_for(Viewer(workspace, Level.UNASKED, name or "", cwd=cwd, hidden=hidden), query, budget)
    if not block.text:
        where = f"in project {name}" if name else "outside a project"
        warn(f"Nothing would be injected {where}." + ("" if project else " --project names another."))
    return block


def _print_last(workspace: "Workspace", session: str) -> Json:
    from memkit.agents.connect.doctor import ago
    from memkit.agents.context.given import last_given
    from memkit.agents.context.on_request import remind_of, rules_left_out

    def rows_of(reasons: dict[str, str]) -> list[dict[str, str]]:
        return [
            {"ref": r, "why": why, **remind_of(workspace.index, r)._asdict()} for r, why in reasons.items()
        ]

    injections = last_given(workspace, session)
    left_out = rows_of(rules_left_out(workspace, injections))
    injections = [done for done in injections if done.tokens or done is injections[0]]  # less quiet prompts
    rows = [rows_of(done.reasons) for done in injections]
    if not injections:
        say(f"No {'such ' if session else ''}session was given anything. `memkit doctor` checks the hooks.")
        return []
    first, cost = injections[0], sum(done.tokens for done in injections)
    print(styled(f"Session {first.session} of {first.agent}: about {cost:,} tokens", bold=True))
    for done, given in zip(injections, rows, strict=True):
        size = f"about {done.tokens:,} tokens" if done.tokens else "nothing"
        say(f"\n{done.event}, {ago(done.time)}: {size}")
        for row in given:
            print(f"  {styled(row['ref'], fg='cyan')}  {styled(row['why'], dim=True)}")
            say(f"    {row['text']}")
    for why in dict.fromkeys(row["why"] for row in left_out):
        say(f"\nRules left out, because {why}:")
        for row in (row for row in left_out if row["why"] == why):
            print(f"  {styled(row['ref'], fg='cyan')}  {styled(row['text'])}")
    return [
        {
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(done.time)),
            **{key: getattr(done, key) for key in ("agent", "session", "event", "tokens")},
            "given": given,
            "left_out": left_out if done is injections[0] else [],
        }
        for done, given in zip(injections, rows, strict=True)
    ]


@command(app, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def hook(agent: Annotated[str, typer.Argument(help="The agent, as `connect` names it.")] = "") -> None:
    """Handle one event of an agent, given as JSON on stdin. `connect` sets this up.

    Example: memkit hook claude-code < event.json
    """
    from memkit.agents.hooks.main import main

    main([agent, f"--wiki={named_wiki() or ''}"])


@command(app)
def mcp(
    project: Annotated[str, typer.Option(help="This project. Default: the client's folder decides.")] = "",
) -> None:
    """Serve the wiki to an agent over MCP, on stdin and stdout. `connect` sets this up.

    Example: memkit mcp --project shop
    """
    gc.disable()  # clients hardly wait for a server, and collecting during the SDK's import only slows it
    from memkit.agents.mcp.server import serve

    gc.freeze()
    gc.enable()
    serve(named_wiki(), project)


@command(app)
def pause(
    duration: Annotated[str, typer.Argument(help="Such as 30m, 2h or 1d. Default: until `resume`.")] = "",
) -> None:
    """Stop capture and injection for every agent. What is said meanwhile is not imported later.

    Example: memkit pause 2h
    """
    from memkit.machine import pauses

    found = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?([mhdw])", duration.strip().lower())
    if duration and not found:
        raise MemkitError(f"`{duration}` is not a length of time. Give one such as 30m, 2h or 1d.")
    pauses.pause(float(found[1]) * _UNIT_SECONDS[found[2]] if found else pauses.FOREVER)
    say(f"Capture and injection are paused {f'for {found[0]}, or ' if found else ''}until `memkit resume`.")


@command(app)
def resume() -> None:
    """End a pause.

    Example: memkit resume
    """
    from memkit.machine import pauses

    say("Capture and injection are on again." if pauses.resume() else "memkit was not paused.")
    if pauses.is_switched_off():
        warn("MEMKIT_OFF is set, and keeps them off for agents started from here. Unset it.")


@command(app)
def doctor() -> Json:
    """Check git, the wiki, the index, the agents and their hooks. Exits 1 on an error.

    Example: memkit doctor
    """
    from memkit.agents.connect.doctor import examine

    findings = examine(named_wiki())
    width = max(len(finding.check) for finding in findings)
    for finding in findings:
        level = styled(f"{finding.level:7}", fg=_COLOURS[finding.level])
        print(f"{level}  {finding.check:{width}}  {styled(finding.message)}")
        if finding.fix:
            say(f"{'':{width + 11}}{finding.fix}")
    fail_if(any(finding.level == "error" for finding in findings))
    return [finding._asdict() for finding in findings]
