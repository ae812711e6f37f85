"""Goes from a file or a line to the commit, the session and the exchange that explain it."""

import os
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from indexer.db.catalog import Entry, overrides_of, unique_ref
from indexer.db.index import Index, rebuild_on_damage
from indexer.errors import MemkitError, NotFoundError
from indexer.graph.edits import SessionWork, Step, sessions_changing, sessions_during
from indexer.search.exchanges import WEIGHTS, Place
from indexer.search.extracts import Extract, extracts_at
from indexer.search.hits import Quote, correction
from indexer.search.pages import Question, Ranking
from indexer.search.query import parse_query
from indexer.search.terms import all_pages, look_up
from indexer.syntax.files import decode
from indexer.syntax.names import join_ref
from indexer.syntax.passages import Passage
from indexer.text.dates import iso, now
from indexer.text.words import comparable_words
from memkit.git.files import find_checkout
from memkit.git.log import Commit, GitLog
from memkit.reading.attribution import LONGEST_WAIT, SAME_SITTING, SLACK, Attribution, Change, attribute
from memkit.reading.reader import Reader
from memkit.reading.retrieval import Hit
from memkit.trust.authorship import own_pages

_PLACE = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:[:-]L?\d+)?")
_CANDIDATES = 10
_RUNNER_UP = 0.5  # of the best score
_COMMITS_PER_ROW = 4
_FEWEST_WORDS = 5  # a shorter prompt, such as "yes, do it", carries on the one before
_MOST_PROMPTS_BACK, _MOST_EXCHANGES = 3, 12


class Reason(NamedTuple):
    page: Entry
    commit: Commit
    attribution: Attribution
    ref: str  # of the page
    archived: bool
    quotes: list[Quote]  # what was asked, then what the agent said

    @property
    def hit(self) -> Hit:
        """The same as a row of a search."""
        page, last = self.page, (self.quotes or [Quote(self.ref, "page", "", "")])[-1]
        return Hit(
            **{key: getattr(page, key) for key in ("path", "title", "type", "project", "agent", "session")},
            ref=last.ref,
            time=last.time or page.time,
            excerpt="\n".join(quote.text for quote in self.quotes),
            score=round(self.attribution.score, 3),
            speaker=last.speaker,
            archived=self.archived,
            superseded_by="",
            correction=next((quote.correction for quote in self.quotes if quote.correction), ""),
            passages=tuple(self.quotes),
        )


class Reasons(NamedTuple):
    found: list[Reason]
    miss: str  # what to say if there are none


def reasons_for(reader: Reader, place: str, folder: str, limit: int = 5) -> Reasons:
    """Explain `FILE:LINE` by its likeliest sessions, or `FILE` by a session for each of its last changes."""
    name, line = split_place(place, folder)
    history, changes = _changes(name, line, folder, limit)
    found = _reasons(reader.viewer.index, reader, history, changes, bool(line), limit)
    reader.record_search(place, [reason.page for reason in found])
    last = changes[0].commit
    by = f", by {last.author.rpartition(' <')[0]}" if last.hash else ""
    return Reasons(found, f"No session accounts for {place}. Its last change: {last.label}{by}.")


def split_place(place: str, folder: str) -> tuple[str, int | None]:
    """Return the file and the line of `FILE`, `FILE:12`, `FILE:12:5` or `FILE#L12`."""
    found = None if os.path.isfile(os.path.join(folder, place)) else _PLACE.fullmatch(place)
    return (found[1], int(found[2])) if found else (place, None)


def _changes(name: str, line: int | None, folder: str, limit: int) -> tuple[GitLog, list[Change]]:
    checkout = find_checkout(os.path.realpath(folder)) if folder and "\0" not in name else None
    if not checkout:
        raise NotFoundError(f"{folder} is in no git repository. Run this in one, or name one with --root.")
    near, from_top = (os.path.realpath(os.path.join(start, name)) for start in (folder, checkout.top))
    file = near if os.path.exists(near) or not os.path.exists(from_top) else from_top
    if not file.startswith(os.path.join(checkout.top, "")) or os.path.isdir(file):
        raise NotFoundError(f"{name} is not a file in {checkout.top}. Give one file of that repository.")
    path, history = os.path.relpath(file, checkout.top).replace(os.sep, "/"), GitLog(checkout)
    if line is None:
        text, is_committed = "", not history.is_modified(path)
        commits = history.changes_to(path, _COMMITS_PER_ROW * limit + 1)
        if not commits and not os.path.exists(file):
            raise NotFoundError(f"{checkout.top} has no file {path}, and never had. Check the path.")
    else:
        text, blame = _line_of(file, name, line), history.blame(path, line)
        commits, is_committed = history.changes_to(blame.path, 2, blame.hash or "HEAD"), bool(blame.hash)
    if not is_committed or not commits:
        commits.insert(0, (Commit("", now(), now(), "", {path: ""}, {}), path))
    earlier: list[Commit | None] = [commit for commit, _ in commits[1:]]
    wanted = commits[: 1 if line else _COMMITS_PER_ROW * limit]
    return history, [
        Change(commit, then, _previous(history, commit, then, before), text)
        for (commit, then), before in zip(wanted, [*earlier, None], strict=False)
    ]


def _previous(history: GitLog, commit: Commit, path: str, before: Commit | None) -> dict[str, datetime]:
    """Return when a commit's files were last committed. `before` changed `path`, perhaps by another name."""
    changes = [(before.authored, path)] if before else []
    if others := [file for file in commit.files if file != path]:
        recent = history.commits(
            f"--since={iso(commit.authored - LONGEST_WAIT)}", f"{commit.hash}^", paths=others
        )
        changes += [(each.authored, file) for each in recent for file in each.files]
    # A rebase can put an older commit on top of a newer one.
    return {file: time for time, file in sorted(changes) if time < commit.authored}


def _line_of(file: str, name: str, line: int) -> str:
    if not os.path.isfile(file):
        raise NotFoundError(f"There is no file {name}. For one that was deleted, leave the line out.")
    with open(file, "rb") as opened:
        lines = decode(opened.read()).text.removesuffix("\n").split("\n")
    if not 1 <= line <= len(lines):
        raise MemkitError(f"{name} has no line {line}. Give one from 1 to {len(lines)}.")
    return lines[line - 1]


@rebuild_on_damage
def _reasons(
    index: Index, reader: Reader, history: GitLog, changes: list[Change], of_a_line: bool, limit: int
) -> list[Reason]:
    work_of = cache(partial(SessionWork, index))

    def ranked(change: Change) -> Iterator[tuple[SessionWork, Attribution]]:
        time, scope = change.commit.authored, reader.viewer.scope
        end = iso(min(change.commit.committed, time + SAME_SITTING) + SLACK)
        pages = sessions_changing(index, [change.path], scope, end, _CANDIDATES)
        pages += sessions_changing(index, [*change.commit.files], scope, iso(time + SLACK), _CANDIDATES // 2)
        pages += sessions_during(index, scope, iso(time - SAME_SITTING), iso(time + SLACK), _CANDIDATES)
        is_anothers = pages and change.commit.hash and history.is_by_another(change.commit)
        mine = own_pages(reader.workspace, set(pages)) if is_anothers else set()
        works = map(work_of, dict.fromkeys(pages))
        judged = [(work, attribute(work, change, by_another=work.page in mine)) for work in works]
        judged.sort(key=lambda row: -row[1].score)
        if change.line and len(authors := [row for row in judged if row[1].changed_file]) > 1:
            # Several sessions changed the file for this commit, as in a squash: the line's words decide.
            fits = _line_fits([(work, attribution.steps) for work, attribution in authors], change.line)
            return (row for _, row in sorted(zip(fits, authors, strict=True), key=lambda row: -row[0]))
        return (row for row in judged if row[1].score > _RUNNER_UP * judged[0][1].score)

    reasons: dict[Entry, Reason] = {}
    with index.snapshot():
        for change in changes:
            for work, attribution in ranked(change):
                if len(reasons) < limit and work.page not in reasons:
                    subject = f"{change.line}\n{change.commit.subject}\n{change.path.rpartition('/')[2]}"
                    ref = unique_ref(index, work.page)
                    told = _explain(index, work, attribution.steps, subject)
                    reasons[work.page] = Reason(
                        work.page, change.commit, attribution, ref, work.is_compacted, told
                    )
                if change.commit.hash and not of_a_line:
                    break
            if len(reasons) == limit:
                break
    return list(reasons.values())


def _explain(index: Index, work: SessionWork, steps: list[Step], subject: str) -> list[Quote]:
    """Return the prompt and the reply that best fit `subject`, of the exchanges that hold these steps."""
    passages, query = work.passages, parse_query(subject, operators=False)
    question = Question(Ranking(query, look_up(index, all_pages(index), query), [], subject))

    def best(numbers: list[int]) -> list[Extract]:
        """Pick as a search does. A reply's last message sums it up."""
        extracts: list[Extract] = []
        for number in numbers:
            (page, place), turn = work.sources[number], passages[number].turn
            closing = WEIGHTS.message * (turn == passages[numbers[-1]].turn) / 2
            depth = sum(passages[n].turn == turn for n in numbers if n < number)
            extracts += extracts_at(index, question, page, [Place(place, closing, depth)])
        return sorted(extracts, key=lambda extract: -extract.score)[:1]

    def exchange(run: range) -> list[Extract]:
        prompt = [n for n in run if passages[n][:2] == (passages[run[0]].turn, "user")]
        return best(prompt) + best([n for n in run if passages[n].speaker in ("agent", "plan", "page")])

    runs = _exchanges(passages, steps)[-_MOST_EXCHANGES:]
    chosen = max(map(exchange, reversed(runs)), key=lambda found: sum(extract.score for extract in found))
    overrides, ref = overrides_of(index, work.page), unique_ref(index, work.page)
    return [
        Quote(join_ref(ref, turn), speaker, time, text, correction(index, overrides, turn))
        for (turn, speaker, time, _), text in ((extract.source, extract.text) for extract in chosen)
    ]


def _line_fits(sessions: list[tuple[SessionWork, list[Step]]], line: str) -> list[int]:
    """Count, for each session, the words of a line of code that its exchanges around the steps hold.

    One shared word is chance, and counts for nothing.
    """
    wanted, fits = set(comparable_words(line)), []
    for work, steps in sessions:
        text = "\n".join(work.passages[n].text for run in _exchanges(work.passages, steps) for n in run)
        held = len(wanted.intersection(comparable_words(text)))
        fits.append(held if held > 1 else 0)
    return fits


def _exchanges(passages: list[Passage], steps: list[Step]) -> list[range]:
    places = [step.place for step in steps if step.place is not None] or [len(passages) - 1]
    return list(dict.fromkeys(_exchange_around(passages, place) for place in places))


def _exchange_around(passages: list[Passage], place: int) -> range:
    """Return the passages from the last prompt that says something up to the next prompt."""
    prompts = [
        number
        for number, passage in enumerate(passages)
        if passage.speaker == "user" and (not number or passages[number - 1].turn != passage.turn)
    ]
    before = [number for number in prompts if number <= place][-_MOST_PROMPTS_BACK:]
    telling = [
        number for number in before if len(re.findall(r"\w{1,12}", passages[number].text)) >= _FEWEST_WORDS
    ]
    end = next((number for number in prompts if number > place), len(passages))
    return range((telling or before or [0])[-1], end)
