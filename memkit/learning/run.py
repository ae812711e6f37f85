"""Runs `learn`: by ranking, with the user's model, or a batch at a time with the agent that asks."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from indexer.db.index import Progress
from indexer.errors import MemkitError
from indexer.syntax.reasons import statement_of
from indexer.text.tokens import estimated_bytes, estimated_tokens
from memkit.learning import asking
from memkit.learning.history import MODEL, Exchange, Finding, History
from memkit.learning.proposing import Report, Rulebook, merged
from memkit.llm import Model, ModelError, Prompt, Reply
from memkit.llm.citations import parse_reply
from memkit.llm.turns import batches, lines_about, prompt_for
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically

_KNOWN_SHARE = 0.15  # of a prompt, for the rules found so far
_AGENT_TOKENS = 6000  # clients cut a longer result


class _Batch(NamedTuple):
    project: str
    exchanges: dict[int, Exchange]  # by label

    @property
    def lines(self) -> dict[int, str]:
        return {label: asking.shown(exchange) for label, exchange in self.exchanges.items()}

    @property
    def turns(self) -> list[str]:
        return [exchange.said.turn for exchange in self.exchanges.values()]


def learn_with_model(
    history: History,
    model: Model,
    *,
    dry_run: bool,
    before_sending: Callable[[int, int], None] = lambda calls, tokens: None,
    progress: Progress = lambda what, done, total: None,
) -> Report:
    """Put the unread prompts to the model. `before_sending` gets the calls and tokens, and may raise.

    If the model fails midway, what it has read is kept, and the next run goes on from there.
    """
    book, work = Rulebook(history.workspace), list(_batches(history, model.prompt_tokens))
    findings: list[Finding] = []
    read: list[str] = []
    unsupported, failure, is_announced = 0, "", False
    for number, batch in enumerate(work):
        task = _task(book, batch.project, findings, model.prompt_tokens)
        if not is_announced and model.cached(prompt_for(task, batch.lines.items())) is None:
            prompts = (prompt_for(task, later.lines.items()) for later in work[number:])
            before_sending(len(work) - number, sum(estimated_tokens("".join(prompt)) for prompt in prompts))
            is_announced = True
        progress("Reading", number, len(work))
        try:
            found, dropped = asking.findings_in(lines_about(model, task, batch.lines), batch.exchanges)
        except ModelError as error:
            if not read:
                raise
            failure = str(error)
            break
        findings, unsupported = merged([*findings, *found]), unsupported + dropped
        read += batch.turns
    book = Rulebook(history.workspace)  # a person may have reviewed meanwhile
    outcome = book.sort_out(findings, MODEL)
    outcome = book.save(outcome, MODEL, read) if read and not dry_run else outcome
    return Report(outcome, len(read), unsupported, failure)


def next_batch_for_agent(history: History) -> tuple[Prompt, int] | None:
    """Return the task with the next prompts, and the number of batches left; None when all are read."""
    work = list(_batches(history, _AGENT_TOKENS))
    if not work:
        return None
    file = history.workspace.state / local_files.LEARNING
    write_atomically(file, json.dumps(work[0].turns).encode(), durable=False, new_mode=0o600)
    task = _task(Rulebook(history.workspace), work[0].project, [], _AGENT_TOKENS)
    return prompt_for(task, work[0].lines.items()), len(work)


def learn_from_agent(history: History, reply: str, agent: str) -> Report:
    """Propose the rules that an agent found in the batch that it was given last."""
    turns: list[str] = []
    with suppress(OSError, ValueError):
        turns = json.loads((history.workspace.state / local_files.LEARNING).read_bytes())
    unread = {exchange.said.turn: exchange for exchange in history.unread_exchanges()}
    batch = _Batch("", {label: unread[turn] for label, turn in enumerate(turns, 1) if turn in unread})
    if not batch.exchanges:
        raise MemkitError("No prompts wait for these rules. Call learn without `rules` to get some.")
    lines = parse_reply(Reply(history.workspace.redactor.redact(reply)))
    if not lines and reply.strip(" \n.-").lower() != "none":
        raise MemkitError('No rule could be read. Give lines like `- RULE > "words" [t3]`, or `none`.')
    findings, unsupported = asking.findings_in(lines, batch.exchanges)
    book = Rulebook(history.workspace)
    outcome = book.save(book.sort_out(merged(findings), MODEL), MODEL, batch.turns, agent)
    return Report(outcome, len(batch.turns), unsupported)


def _batches(history: History, tokens: int) -> Iterator[_Batch]:
    """Yield the unread prompts, a project at a time, in runs that leave room for the known rules."""

    def project_of(exchange: Exchange) -> str:
        return exchange.said.page.project

    unread = sorted(filter(asking.is_worth_reading, history.unread_exchanges()), key=project_of)
    for project, group in groupby(unread, project_of):
        whole = _Batch(project, dict(enumerate(group)))
        for rows in batches(asking.task_with([], 0), whole.lines, int(tokens * (1 - _KNOWN_SHARE))):
            exchanges = (whole.exchanges[place] for place in dict(rows))
            yield _Batch(project, dict(enumerate(exchanges, 1)))


def _task(book: Rulebook, project: str, findings: Sequence[Finding], tokens: int) -> Prompt:
    """Return the task with the rules so far, so that one rule gets one wording across batches."""
    known = [finding.text for finding in findings if finding.project == project]
    known += [statement_of(rule.text) for rule in book.known if rule.entry.project in ("", project)]
    return asking.task_with(dict.fromkeys(known), estimated_bytes(int(tokens * _KNOWN_SHARE)))
