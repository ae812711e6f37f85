"""Does what a hook should for each kind of event, from current pages and without a long wait."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from indexer.db.index import Index, IndexUnavailableError, rebuild_on_damage
from indexer.db.injection import count_changes
from indexer.text.tokens import BYTES_PER_TOKEN, tokens_in
from memkit.agents.context.blocks import Block, joined
from memkit.agents.context.given import Given
from memkit.agents.hooks import events
from memkit.agents.hooks.events import Event
from memkit.agents.hooks.overlap import is_plugin
from memkit.format.folders import has_ticks
from memkit.machine.unattended import is_unattended
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.workspace import Workspace, working_folder

# Past this many bytes, these clients cut injected text or swap it for a file.
_CLIENT_BYTES = {"claude-code": 9900, "codex": 9900, "cursor": 9900}
_START_PATIENCE, _TICKS_PATIENCE = 2.5, 1.2
_PUT_OFF = "SessionStart, put off"
Answer = TypeVar("Answer")

_FEW_PAGES = 20


def respond(event: Event, wiki: Path | None = None) -> str:
    """Return the text to inject, if any."""
    cwd = event.cwd or working_folder()
    workspace = Workspace.locate(wiki, cwd=cwd, patient=False)
    project = workspace.agent_project(cwd)
    if workspace.is_excluded(cwd, project) or workspace.excludes_any(event.other_folders):
        return ""
    if event.kind in (events.START, events.TURN) and has_ticks(workspace.root):
        _take_ticks(workspace)
    if event.kind in (events.TURN, events.END):
        _capture(workspace, event)
        return ""
    if is_plugin() and not workspace.root.exists():  # nothing has set it up: the first capture will
        if event.kind == events.START:  # so that a rule in this very turn can be checked against its log
            Given(workspace, event.agent, event.session, project or "", _log_of(event)).record(
                event.name, 0, {}
            )
        return ""
    workspace.require()
    viewer = Viewer(workspace, Level.UNASKED, project, cwd=cwd, agent=event.agent, session=event.session)
    responder = _Responder(viewer, event)
    if event.kind == events.TOOL:
        return responder.on_tool()
    return responder.on_prompt() if event.kind == events.PROMPT else responder.on_start()


def _take_ticks(workspace: Workspace) -> None:
    """Have the review page's ticks carried out. If that is quick, this session gets what was approved."""
    from subprocess import TimeoutExpired

    from memkit.machine.detached import start_detached

    with suppress(TimeoutExpired):
        start_detached("memkit.agents.hooks.ticks", str(workspace.root)).wait(_TICKS_PATIENCE)


def _capture(workspace: Workspace, event: Event) -> None:
    from memkit.agents.hooks.background import Job, start

    log, final = _log_of(event), event.kind == events.END
    sync = final and workspace.settings["sync.auto"]
    if log or event.session:
        start(Job(str(workspace.root), event.agent, workspace.named, event.session, log, final, sync))


def _log_of(event: Event) -> str:
    return os.path.abspath(os.path.expanduser(event.log)) if event.log else ""


class _Responder:
    def __init__(self, viewer: Viewer, event: Event) -> None:
        self._viewer = viewer
        self._event = event
        self._settings = viewer.workspace.settings
        # A sub-agent has a context of its own, and has seen nothing of its parent's.
        listener = f"{event.session}/{event.subagent}" if event.subagent else event.session
        self._given = Given(viewer.workspace, event.agent, listener, viewer.project or "", _log_of(event))

    def _tokens(self, setting: str) -> int:
        limit = _CLIENT_BYTES.get(self._event.agent)
        tokens: int = self._settings[f"context.{setting}_tokens"]
        return min(tokens, limit // BYTES_PER_TOKEN) if limit else tokens

    def on_start(self) -> str:
        event = self._event
        try:
            # A headless Gemini CLI glues this text to the prompt, and a resume drops both.
            if event.agent == "gemini" and event.unattended:
                self._given.record(_PUT_OFF, 0, {})
                return ""
            return self._opening()
        finally:
            if self._settings["sync.auto"] and event.kind == events.START and event.source != "compact":
                from memkit.agents.hooks.background import Job, start

                start(Job(str(self._viewer.workspace.root), event.agent, sync=True))

    def _opening(self) -> str:
        from memkit.agents.context.opening import opening

        event, is_subagent = self._event, self._event.kind == events.SUBAGENT
        # Codex keeps the first text through a resume. Claude Code drops a repeat itself; the rest lose it.
        given = self._given.refs if (event.agent, event.source) == ("codex", "resume") else ()
        tokens = self._tokens("prompt" if is_subagent else "start")
        block = _from_current_pages(
            self._viewer,
            lambda: opening(self._viewer, tokens, given, rules_only=is_subagent),
            whole_wiki=not is_subagent,
            patience=_START_PATIENCE,
        )
        self._record(block)
        return block.text

    def on_prompt(self) -> str:
        from memkit.agents.context.prompts import analyse, for_request
        from memkit.format.injected import MODEL_CALL, without_injected

        if MODEL_CALL in self._event.text or self._event.text.startswith("<task-notification>"):
            return ""
        earlier = self._given.injections
        opened = self._opening() if earlier and earlier[-1].event == _PUT_OFF else ""
        request, given = analyse(without_injected(self._event.text[:100_000])), self._given
        if request.states_rule and (self._event.unattended or is_unattended(self._event.session)):
            request = request._replace(states_rule=False)  # a script's words are not the user's
        block = _from_current_pages(
            self._viewer,
            lambda: for_request(self._viewer, request, self._tokens("prompt"), given.refs, given.topic),
        )
        self._record(block, request.topic - given.topic)  # also when quiet: the next prompt is no first one
        return "\n".join(filter(None, (opened, block.text)))

    def on_tool(self) -> str:
        """Give what is known of a failure, and of the call's files and rules."""
        event, viewer, tokens, given = self._event, self._viewer, self._tokens("prompt"), self._given.refs

        def compose() -> Block:
            from memkit.agents.context.calls import for_call

            known = Block()
            if event.text:
                from memkit.agents.context.failures import for_failure

                is_sure = event.agent not in ("codex", "vscode")  # these never say whether a command failed
                known = for_failure(viewer, event.text, tokens, given, is_sure=is_sure)
            room, had = tokens - tokens_in(known.text), {*given, *known.reasons}
            return joined(known, for_call(viewer, event.command, event.files, room, had))

        block = _from_current_pages(viewer, compose)
        if block.text or block.left_out:
            self._record(block)
        return block.text

    def _record(self, block: Block, topic: Iterable[int] = ()) -> None:
        self._given.record(self._event.name, tokens_in(block.text), block.reasons, topic, block.left_out)


def _from_current_pages(
    viewer: Viewer, compose: Callable[[], Answer], *, whole_wiki: bool = False, patience: float = 0.0
) -> Answer:
    """Return `compose()` once the notes, or the `whole_wiki`, and each page that it quotes are indexed.

    Larger work goes to a detached process, and is waited for at most `patience` seconds.
    """
    workspace = viewer.workspace
    try:
        if count_changes(workspace.index) if whole_wiki else _notes_changed(workspace):
            _catch_up(workspace)
        answer = _in_snapshot(workspace.index, compose)
        if not viewer.met_stale_page:
            return answer
        _catch_up(workspace)
    except IndexUnavailableError:
        _start_repair(viewer, patience)
        workspace.index.close()
        # An index that is behind can still answer, unless it may have missed a retraction.
        if _notes_changed(workspace):
            raise
    viewer.reset()
    return _in_snapshot(workspace.index, compose)


def _notes_changed(workspace: Workspace) -> bool:
    """Tell whether a note has changed. A vault may spell the folder in its own way."""
    with os.scandir(workspace.root) as found:
        names = [f.name for f in found if f.name.lower() == "notes" and f.is_dir(follow_symlinks=False)]
    return any(count_changes(workspace.index, f"{name}/") for name in names or ["notes"])


@rebuild_on_damage
def _in_snapshot(index: Index, compose: Callable[[], Answer]) -> Answer:
    with index.snapshot():
        return compose()


def _catch_up(workspace: Workspace) -> None:
    if count_changes(workspace.index, "", _FEW_PAGES) >= _FEW_PAGES:
        raise IndexUnavailableError("Many pages have changed. They are being indexed in the background.")
    workspace.refresh()


def _start_repair(viewer: Viewer, seconds: float) -> None:
    from subprocess import TimeoutExpired

    from memkit.agents.hooks.background import Job, start

    repair = start(Job(str(viewer.workspace.root), viewer.agent))
    with suppress(TimeoutExpired):
        repair.wait(seconds)
