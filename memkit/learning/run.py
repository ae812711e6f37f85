"""Runs `learn` with a model: reads sessions, and files what they taught in one commit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from indexer.db.catalog import Entry
from indexer.db.index import Progress
from indexer.errors import MemkitError
from indexer.text.phrasing import counted
from indexer.text.tokens import estimated_tokens
from memkit.learning import asking
from memkit.learning.filing import Filing
from memkit.learning.history import MODEL, History
from memkit.learning.lessons import Lesson, Study
from memkit.learning.proposing import Report, Rulebook, merged
from memkit.learning.starting import LEARNING, holding
from memkit.llm import Model, ModelError, Prompt, Reply
from memkit.store.change import writing
from memkit.workspace.workspace import Workspace

Announce = Callable[[int, int], None]  # is given the calls and tokens before any is sent, and may raise
Item = TypeVar("Item")


class BusyError(MemkitError):
    """Another process is learning from this wiki."""


class Run(NamedTuple):
    report: Report  # on the rules
    lessons: Sequence[Lesson] = ()
    pages: dict[str, tuple[str, str]] | None = None  # after a dry run: each text as it is, and would be
    tokens: int = 0  # sent and received, without replies that were paid for before


class _Meter:
    """A model that counts what it costs, and calls `before_first` before its first paid call."""

    def __init__(self, model: Model, before_first: Callable[[], None] | None) -> None:
        self._model, self._before_first = model, before_first
        self.prompt_tokens, self.tokens = model.prompt_tokens, 0

    def ask(self, prompt: Prompt) -> Reply:
        if reply := self._model.cached(prompt):
            return reply
        if self._before_first:
            self._before_first()
            self._before_first = None
        reply = self._model.ask(prompt)
        self.tokens += estimated_tokens("".join([*prompt, reply.text]))
        return reply


def learn_sessions(
    workspace: Workspace,
    sessions: Sequence[Entry],
    model: Model,
    *,
    rules: bool = True,
    dry_run: bool = False,
    agent: str = "",
    announce: Announce | None = None,
    progress: Progress = lambda what, done, total: None,
) -> Run:
    """Learn the unread turns of these sessions, in their order.

    If the model fails or the user stops it, what was read is kept and the report's `failure` says why.
    """
    with _only_run(workspace):
        meter = _Meter(model, announce and (lambda: announce(*study.cost(sessions))))
        study: Study = Study(workspace, meter, rules=rules)
        lessons, failure = _until_stopped(study.lessons(sessions, progress))
        pages = None
        if dry_run or not lessons:
            filing = Filing(workspace, lessons)
            outcome, pages = filing.rules(), filing.preview()
        else:
            with writing(workspace, f"Learn {counted(len(lessons), 'session')}") as change:
                workspace.refresh(complete=True)
                filing = Filing(workspace, lessons)
                outcome = filing.write(change, agent)
    report = Report(outcome, sum(len(lesson.turns) for lesson in lessons), failure=failure)
    return Run(report, filing.lessons, pages, meter.tokens)


def learn_rules(
    history: History,
    model: Model,
    *,
    dry_run: bool = False,
    agent: str = "",
    announce: Announce | None = None,
    progress: Progress = lambda what, done, total: None,
) -> Run:
    """Look for rules in the unread prompts alone, which is a small part of the cost."""
    with _only_run(history.workspace):
        meter = _Meter(model, announce and (lambda: announce(*search.cost())))
        search: asking.RuleSearch = asking.RuleSearch(history, meter)
        batches, failure = _until_stopped(search.batches_read(progress))
        book = Rulebook(history.workspace)  # a person may have reviewed meanwhile
        outcome = book.sort_out(merged(search.findings), MODEL)
        read = [turn for batch in batches for turn in batch]
        outcome = book.save(outcome, MODEL, read, agent) if read and not dry_run else outcome
    return Run(Report(outcome, len(read), search.unsupported, failure), tokens=meter.tokens)


def _until_stopped(work: Iterable[Item]) -> tuple[list[Item], str]:
    """Return what was done, and why the rest was not."""
    done: list[Item] = []
    try:
        done.extend(work)
    except ModelError as error:
        return done, str(error)
    except KeyboardInterrupt:
        return done, "Stopped."
    return done, ""


@contextmanager
def _only_run(workspace: Workspace) -> Iterator[None]:
    """Keep a second run on this machine from paying for the same sessions."""
    with holding(LEARNING, workspace.root) as is_only:
        if not is_only:
            raise BusyError("Another memkit is learning from this wiki. Try again when it has finished.")
        workspace.refresh(complete=True)
        yield
