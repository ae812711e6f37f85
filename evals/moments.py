"""Replays a history through the hooks in time order, and scores what they add.

    python -m evals.moments CODING_SET MOMENTS.jsonl [--facts KNOWLEDGE.jsonl] [--out EVENTS.jsonl]

Each start and prompt meets the wiki as capture would have left it by then. With --facts, `learn` follows each
capture, and a scripted model gives it the facts of that file. A label names a `session` and the `number` of
one of its prompts, the earlier sessions that are `related` to it, and perhaps the phrases that it `needs`.

    quiet    prompts with no related session that got nothing from any session
    related  items that came from a related session; a start counts toward its first prompt
    met      prompts with needs that the session had been told by then
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from evals.facts import Replay, Row
from evals.harness import Labels, RecallSet, print_table, run, scratch_home
from evals.phrases import holds
from indexer.db.catalog import Scope, entries, resolve
from indexer.db.facts import facts_with_ids
from indexer.text.tokens import estimated_tokens
from memkit.admin.lifecycle import initialise
from memkit.agents.context.given import Given
from memkit.agents.hooks.events import parse_event
from memkit.agents.hooks.responses import respond
from memkit.format.injected import without_injected
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.learning.record import Record
from memkit.learning.run import learn_sessions
from memkit.llm import Model
from memkit.workspace.workspace import Workspace
from tests.kit.support import git

_PROMPTS = 6  # of each session
_NOT_TYPED = (
    "<command-",
    "<bash-",
    "<task-notification>",
    "[Request interrupted",
    "[Image",
    "Implement the following plan:",
    "Caveat: ",
)
_NOT_TYPED += ("Operation stopped by hook", "Unknown skill", "Unknown slash command")


class Moment(NamedTuple):
    time: str
    number: int  # of the prompt; 0 is the start
    session: str
    prompt: str
    folder: str
    branch: str


class Told(NamedTuple):
    moment: Moment
    text: str
    sources: list[str]  # the session behind each item


def rows_in(file: Path) -> list[Row]:
    rows = []
    for line in file.read_bytes().splitlines():
        with suppress(ValueError):  # real logs have a few torn lines
            rows.append(json.loads(line))
    return rows


def prompt_in(record: Row) -> str:
    if record.get("type") != "user" or any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary"))):
        return ""
    content = record["message"]["content"]
    texts = [content] if isinstance(content, str) else [block.get("text", "") for block in content]
    return without_injected("\n".join(t for t in texts if not t.lstrip().startswith(_NOT_TYPED))).strip()


class History:
    """The Claude Code logs of a set, moved into `home` and by whole days, so that they end yesterday."""

    def __init__(self, folder: Path, home: Path) -> None:
        self.home, self.workspace = home, Workspace(home / "wiki")
        logs = {file.stem: rows_in(file) for file in sorted(folder.glob("projects/*/*.jsonl"))}
        last = max(record.get("timestamp", "") for records in logs.values() for record in records)
        days = timedelta((datetime.now(UTC) - datetime.fromisoformat(last)).days - 1)
        for records in logs.values():
            time = next((record["timestamp"] for record in records if "uuid" in record), last)
            for record in records:
                time = record.get("timestamp", time)
                record["timestamp"] = f"{datetime.fromisoformat(time) + days:%Y-%m-%dT%H:%M:%S.%fZ}"
        self._waiting = {name: records for name, records in logs.items() if records}
        self.moments = sorted(self._moments())
        self._began = {moment.session: moment.time for moment in self.moments if not moment.number}

    def _moments(self) -> Iterator[Moment]:
        seen: set[str] = set()  # a fork opens with its parent's records
        for session, records in sorted(self._waiting.items(), key=lambda log: _span(log[1])):
            own = [record for record in records if "uuid" in record and record["uuid"] not in seen]
            seen.update(record["uuid"] for record in own)
            prompts = list({record["uuid"]: record for record in own if prompt_in(record)}.values())
            for number, record in enumerate([*prompts[:1], *prompts[:_PROMPTS]]):
                time, prompt = (
                    (record["timestamp"], prompt_in(record)) if number else (own[0]["timestamp"], "")
                )
                yield Moment(time, number, session, prompt, record["cwd"], record.get("gitBranch") or "main")

    def capture(self, moment: Moment) -> bool:
        """Import what the other sessions had written by this moment. False if there was nothing new."""
        grown = []
        for session, records in self._waiting.items():
            due = next((n for n, r in enumerate(records) if r["timestamp"] >= moment.time), len(records))
            if due and session != moment.session and self._began.get(session, "") < moment.time:
                grown.append(self.home / f"{session}.jsonl")
                with grown[-1].open("a", encoding="utf-8") as log:
                    log.writelines(f"{json.dumps(self._moved(record))}\n" for record in records[:due])
                del records[:due]
        if grown:
            import_logs(self.workspace, ImportRequest(grown, defer=True))
        return bool(grown)

    def _moved(self, record: Row) -> Row:
        return record | {"cwd": str(self._checkout(record["cwd"]))} if "cwd" in record else record

    def _checkout(self, folder: str) -> Path:
        checkout = self.home / "work" / Path(folder).name
        if not checkout.exists():
            git(self.home, "init", "--quiet", checkout)
        return checkout

    def hook(self, moment: Moment) -> Told:
        checkout = self._checkout(moment.folder)
        (checkout / ".git/HEAD").write_text(f"ref: refs/heads/{moment.branch}\n", encoding="utf-8")
        name = "UserPromptSubmit" if moment.number else "SessionStart"
        event = {"hook_event_name": name, "session_id": moment.session, "cwd": str(checkout)}
        text = respond(parse_event("claude-code", event | {"prompt": moment.prompt}), self.workspace.root)
        refs = Given(self.workspace, "claude-code", moment.session).injections[-1].reasons if text else {}
        items = (line for line in text.splitlines() if line.startswith("- "))
        firsts = (next((ref for ref in refs if f"[{ref}]" in item), "") for item in items)
        return Told(moment, text, list(filter(None, map(self._session_behind, filter(None, firsts)))))

    def _session_behind(self, ref: str) -> str:
        page, block = resolve(self.workspace.index, ref)
        facts = facts_with_ids(self.workspace.index, [block])
        return facts[0].source.session if facts and facts[0].source else page.session


def _span(records: list[Row]) -> tuple[str, str]:
    times = [record["timestamp"] for record in records if "uuid" in record] or [""]
    return times[0], times[-1]


def scores(events: list[Told], labels: list[Row]) -> list[tuple[str, str]]:
    told = {(event.moment.session, event.moment.number): event for event in events}
    quiet, related, met = [], [], []
    for label in (label for label in labels if (label["session"], label["number"]) in told):
        so_far = [told[label["session"], number] for number in range(label["number"] + 1)]
        counted = so_far if label["number"] == 1 else so_far[-1:]
        related += [source in label["related"] for event in counted for source in event.sources]
        if not label["related"]:
            quiet.append(not so_far[-1].sources)
        if label.get("needs"):
            met.append(any(holds(event.text, label["needs"]) for event in so_far))
    shares = {"quiet": quiet, "related": related, "met": met}
    rows = [(name, f"{sum(hits) / max(1, len(hits)):.0%} of {len(hits)}") for name, hits in shares.items()]
    tokens = sum(estimated_tokens(event.text) for event in events if event.text)
    return [*rows, ("tokens a session", str(tokens // len({session for session, _ in told})))]


def main(
    coding: RecallSet,
    labels: Labels,
    facts: Annotated[Path | None, typer.Option(exists=True, help="Facts for the scripted model.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write every event here, to read.")] = None,
) -> None:
    events = []
    with scratch_home() as home:
        git(home, "config", "--global", "user.name", "Replay")
        git(home, "config", "--global", "user.email", "replay@example.com")
        history = History(coding, home)
        initialise(history.workspace)
        workspace = history.workspace
        model = facts and Model(workspace, Replay([row for row in rows_in(facts) if "quotes" in row]))
        for moment in history.moments:
            if history.capture(moment) and model:
                sessions = entries(workspace.refresh(complete=True), Scope(types=["session"]))
                learn_sessions(workspace, Record(workspace).changed(sessions[::-1]), model)
            events.append(history.hook(moment))
    if out:
        rows = (event.moment._asdict() | {"told": event.text, "from": event.sources} for event in events)
        out.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    print_table(("", "result"), scores(events, rows_in(labels)))


if __name__ == "__main__":
    run(main)
