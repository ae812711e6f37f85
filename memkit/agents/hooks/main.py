"""`memkit hook AGENT`: one event in, at most one JSON object out, exit 0 and in time, whatever happens.

It runs on every prompt, so this module and all that a prompt needs import nothing heavy.
"""

import _thread
import gc
import json
import os
import sys
import time
from pathlib import Path
from typing import NoReturn

from indexer.errors import MemkitError
from memkit.agents.hooks import events, overlap, runs
from memkit.machine import pauses, unattended

_INPUT_SECONDS = 1.0
_SECONDS = 3.0
_START_SECONDS = 4.0  # the plugins give up after 5
_CAPTURE_SECONDS = 9.0  # it only starts a process, and on an overloaded machine late is better than never
_WITHOUT_MESSAGES = ("opencode", "pi", "copilot", "cursor")  # they pass on only what is for the model


def main(arguments: list[str]) -> NoReturn:
    gc.disable()  # the process is gone before its garbage matters
    sys.dont_write_bytecode = False  # compiling memkit anew for each prompt would double its time
    run = _Run()
    try:
        _thread.start_new_thread(run.enforce_deadline, ())
        run.respond(arguments)
    except BaseException as error:
        run.finish(error)
    run.finish()


class _Run:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._limit = _INPUT_SECONDS
        self._finishing = _thread.allocate_lock()
        self._agent = self._notice = ""
        self._reply: dict[str, object] = {}
        self._silence = b""

    def respond(self, arguments: list[str]) -> None:
        payload = events.read_payload()  # also when off: a client may mind a pipe that nobody reads
        if events.sender_of(payload, "") == "cursor":
            self._silence = b"{}\n"  # its CLI has been seen to block a call whose hook printed no JSON
        self._limit = _SECONDS
        self._agent, wiki = _parse_arguments(arguments)
        event = events.parse_event(self._agent, payload)
        if pauses.is_off():
            pauses.note_off(event.session, event.log)
            return
        if event.kind in (events.START, events.PROMPT):
            pauses.note_on(event.session)
        if overlap.is_spare_hook(self._agent, event.agent, event.name):
            return
        self._agent = event.agent
        runs.record_run(event.agent, runs.HOOK)
        if event.kind == events.IGNORED or (
            event.kind == events.TOOL and not (event.text or event.command or event.files)
        ):
            return
        if event.kind in (events.TURN, events.END):
            self._limit = _CAPTURE_SECONDS
        elif event.kind == events.START:
            self._limit = _START_SECONDS
            if event.agent in unattended.CLIENTS and event.source != "compact":
                unattended.note_start(
                    event.session, by_script=event.unattended, resumed=event.source == "resume"
                )
            self._warn_of_failed_captures(event)
        from memkit.agents.hooks.responses import respond

        self._inject(event, respond(event, wiki))

    def _warn_of_failed_captures(self, event: events.Event) -> None:
        """Warn of failing captures. This comes first, because what stops them may stop this hook too."""
        from memkit.agents.hooks.log import capture_warning

        if event.source != "compact" and (warning := capture_warning(event.agent)):
            if event.agent not in _WITHOUT_MESSAGES:
                self._reply["systemMessage"] = warning
            else:
                from memkit.agents.context.blocks import Item, Section, build
                from memkit.format.quoting import one_line

                notice = Section("", [Item("", one_line(warning, 400), "")])
                self._notice = build("Tell the user, in one line:", [notice], 200).text
                self._inject(event, "")

    def _inject(self, event: events.Event, text: str) -> None:
        if text := "\n".join(filter(None, (self._notice, text))):
            self._reply |= events.reply_to(event, text)

    def enforce_deadline(self) -> None:
        while time.monotonic() - self._began < self._limit:
            time.sleep(0.1)
        if self._limit == _INPUT_SECONDS:
            self.finish(MemkitError("No whole event came on stdin in time. The hook takes one JSON object."))
        self.finish(
            MemkitError(f"The hook gave up after {self._limit:g} s. Is the wiki's disk slow or busy?")
        )

    def finish(self, error: BaseException | None = None) -> NoReturn:
        """Print the reply and exit, from either thread, without the cost of Python's own shutdown."""
        self._finishing.acquire()
        try:
            if error and not pauses.is_off():
                from memkit.agents.hooks.log import log_error

                log_error(self._agent, error, capturing=self._limit == _CAPTURE_SECONDS)
            output = json.dumps(self._reply).encode() + b"\n" if self._reply else self._silence
            while output:
                output = output[os.write(1, output) :]
        finally:
            os._exit(0)


def _parse_arguments(arguments: list[str]) -> tuple[str, Path | None]:
    words, wiki = [], ""
    rest = iter(arguments)
    for word in rest:
        if word == "--wiki":
            wiki = next(rest, "")
        elif word.startswith("--wiki="):
            wiki = word.partition("=")[2]
        elif word != overlap.PLUGIN_FLAG:
            words.append(word)
    if len(words) != 1 or words[0] not in events.AGENTS:
        raise MemkitError(
            f"`memkit hook {' '.join(words)[:80]}` is not understood. "
            f"It takes --wiki and one of: {', '.join(events.AGENTS)}."
        )
    return words[0], Path(wiki) if wiki else None
