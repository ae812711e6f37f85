"""`restore-page`, `history`, `scores`, `tidy` and `eval`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from indexer.errors import MemkitError
from indexer.text.phrasing import counted
from memkit.cli.commands import Json, command, fail_if
from memkit.cli.common import (
    RefsArgument,
    YesOption,
    confirm,
    open_wiki,
    progress,
    refreshed_wiki,
    say,
    styled,
    warn,
)

app = typer.Typer()

_ROWS_SHOWN = 40


@command(app, "restore-page")
def restore_page(
    refs: RefsArgument = None,
    everything: Annotated[bool, typer.Option("--all", help="Every compacted page.")] = False,
    to: Annotated[
        str, typer.Option(metavar="REV", help="The version in this commit; see `memkit history`.")
    ] = "",
) -> Json:
    """Bring back a compacted or deleted page, or any earlier version, as a new commit.

    Example: memkit restore-page "Fix the pool timeout"
    """
    from memkit.compaction.restoring import restore_pages

    if bool(refs) == everything:
        raise typer.BadParameter("Name one or more pages, or give --all.")
    paths, failures = restore_pages(open_wiki(), None if everything else refs, to)
    if paths or not failures:
        say("\n".join(f"Restored {path}" for path in paths) or "No page is compacted.")
    for failure in failures:
        warn(failure)
    fail_if(failures)
    return [{"path": path} for path in paths]


@command(app)
def history(
    ref: Annotated[
        str, typer.Argument(metavar="REF", help="A ref, path or page name, also of a deleted page.")
    ],
) -> Json:
    """List a page's versions, newest first, through renames and compactions.

    Example: memkit history "Fix the pool timeout"
    """
    from memkit.store.originals import is_compacted
    from memkit.store.versions import History

    past = History(refreshed_wiki())
    rows: list[dict[str, Any]] = [
        {key: getattr(version, key) for key in ("commit", "time", "author", "message", "path")}
        | {"state": "deleted" if data is None else "compacted" if is_compacted(data) else "full"}
        | {"bytes": len(data or b"")}
        for version, data in past.versions(past.find(ref))
    ]
    for row, newer in zip(rows, [{}, *rows], strict=False):
        if row["path"] != newer.get("path"):
            print(styled(row["path"], bold=True))
        when, size = row["time"][:16].replace("T", " "), f"{row['bytes'] / 1000:6.1f} kB"
        say(f"  {row['commit'][:10]}  {when}  {row['state']:9} {size}  {row['author']}: {row['message']}")
    if not rows:
        say("No version of this page has been committed yet.")
    return rows


@command(app)
def scores(
    at: Annotated[
        str | None, typer.Option(metavar="DATE", help="As of a date, or of a span ahead such as 90d.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option("-n", "--limit", min=1, help="How many pages. Default: 40; with --json, all."),
    ] = None,
) -> Json:
    """List pages, coldest first, with the reason for each score.

    Example: memkit scores --at 90d
    """
    from indexer.text.dates import now
    from indexer.text.periods import parse_moment
    from memkit.retention.scores import page_scores
    from memkit.retention.tracking import record_outside_uses

    day = (parse_moment(at, ahead=True) if at and at.lower() != "today" else now()).date()
    workspace = refreshed_wiki()
    record_outside_uses(workspace)
    rows = page_scores(workspace, day)
    shown = rows[: limit or _ROWS_SHOWN]
    for row in shown:
        mark = styled("cold", fg="blue") if row.cold else "    "
        print(f"{row.score:.2f} {mark}  {styled(row.entry.path)}  {styled(f'({row.why})', dim=True)}")
    more = f" The coldest {len(shown):,} are shown; -n shows more." if len(shown) < len(rows) else ""
    say(f"On {day}, cold pages: {sum(row.cold for row in rows):,} of {len(rows):,}.{more}")
    return [
        {
            "path": row.entry.path,
            "score": float(f"{row.score:.6g}"),
            "cold": row.cold,
            "uses": row.uses,
            "last_used": row.last_used or None,
            "why": row.why,
        }
        for row in rows[:limit]
    ]


@command(app)
def tidy(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the changes, and make none.")] = False,
    yes: YesOption = False,
) -> Json:
    """Bring an older wiki's titles, summaries and overviews up to date, in one commit.

    Example: memkit tidy --dry-run
    """
    from memkit.admin import tidying

    workspace = open_wiki()
    with progress() as report:
        rows = tidying.plan_tidying(workspace, report) if dry_run or not yes else []

    def totals() -> str:
        counts = Counter(change for row in rows for change in row.changes)
        return f"{counted(len(rows), 'page')}: " + ", ".join(f"{what} ({n:,})" for what, n in counts.items())

    if not dry_run and (rows or yes):
        confirm(f"This changes {totals()}. --dry-run lists them. Go ahead?", yes=yes)
        with progress() as report:
            rows = tidying.tidy(workspace, report)
    if not rows:
        say("Every page is up to date.")
    else:
        for row in rows if dry_run else ():
            say(f"{row.path}: {', '.join(row.changes)}")
        say(f"{'Would change' if dry_run else 'Changed'} {totals()}.")
        say("Run it without --dry-run to do so." if dry_run else f'To review: git -C "{workspace.root}" show')
    return [row._asdict() for row in rows]


@command(app, "eval")
def evaluate(
    questions: Annotated[
        Path | None, typer.Argument(metavar="[QUESTIONS]", help="JSON lines. Default: `compact.questions`.")
    ] = None,
) -> Json:
    """Measure how often search finds the right page for your own questions.

    A line is {"question": "…", "refs": ["…"]}, or has "sessions" with the agents' own ids.
    With "answer": "…", a hit must also show those words.

    Example: memkit eval questions.jsonl
    """
    from memkit.compaction.questions import answer, configured_file, read_questions

    workspace = open_wiki()
    file = questions or configured_file(workspace)
    if file is None:
        raise MemkitError(
            "No questions file is set. Name one, or run `memkit config set compact.questions FILE`."
        )
    with progress() as step:
        workspace.refresh(step, complete=True)
        asked, results = read_questions(workspace, file), []
        for question in asked:
            results.append(answer(workspace, question))
            step("Asking", len(results), len(asked))
    if not results:
        raise MemkitError(f"{file} holds no question. Add one; `memkit eval --help` shows the form.")
    if absent := sum(not question.answers for question in asked):
        warn(f"{absent} of the questions name no page that this wiki has; they count as missed.")
    worded = [result for result in results if result.question.wordings]
    ranks = {"hit": [result.rank for result in results], "answer": [result.answer_rank for result in worded]}
    shares = {
        f"{name}@{k}": round(sum(0 < (rank or 0) <= k for rank in found) / len(found), 4)
        for name, found in ranks.items()
        for k in ((1, 5) if found else ())
    }
    missed = [r.question.text for r in results if not r.is_found]
    for text in missed:
        say(f"missed: {text}")
    figures = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    say(f"{counted(len(results), 'question')}: {figures}")
    return {"questions": len(results), **shares, "missed": missed}
