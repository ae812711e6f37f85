"""`init`, `status` and `reindex`."""

from dataclasses import asdict
from typing import Annotated

import typer

from indexer.text.phrasing import counted
from memkit.cli.commands import Json, command
from memkit.cli.common import open_wiki, progress, say
from memkit.cli.guide import print_next_step

app = typer.Typer()


@command(app)
def init(
    clone_from: Annotated[str | None, typer.Option("--from", metavar="URL", help="Clone this wiki.")] = None,
) -> Json:
    """Make a wiki, or make one of a vault that you already keep. No existing file is touched.

    Example: memkit init --wiki ~/vault
    """
    from memkit.admin.lifecycle import initialise

    workspace = open_wiki(must_exist=False)
    created = []
    if clone_from is None:
        created = initialise(workspace)
        outcome = f"{workspace.root} is a memkit wiki."
    else:
        from memkit.cli.sync import report_conflicts
        from memkit.sync.run import init_from

        report = init_from(workspace, clone_from)
        report_conflicts(report.conflicts)
        outcome = f"Took {counted(report.pulled, 'file')} from {report.remote}. `memkit sync` keeps in step."
    say(outcome)
    print_next_step(workspace)
    return {"wiki": str(workspace.root), "created": created}


@command(app)
def status() -> Json:
    """Say where the wiki is, what it holds, and what waits for you.

    Example: memkit status --json
    """
    from memkit.admin.lifecycle import status_of
    from memkit.agents.context.given import weeks_tokens
    from memkit.cli.unasked_learning import learning_status

    workspace = open_wiki()
    with progress() as report_progress:
        found = status_of(workspace, report_progress)
    say(f"Wiki      {found.wiki}\nIndex     {found.index}\nPages     {found.pages:,}")
    for label, counts in (("Types", found.types), ("Projects", found.projects), ("Agents", found.agents)):
        if counts:
            say(f"{label:<10}" + ", ".join(f"{name} {count:,}" for name, count in counts.items()))
    if found.unpushed is not None:
        say(
            "Unpushed  "
            + (f"{counted(found.unpushed, 'commit')}; run `memkit sync`" if found.unpushed else "nothing")
        )
    tokens, sessions = weeks_tokens(workspace)
    if sessions:
        say(f"Told      {counted(tokens, 'token')} to {counted(sessions, 'session')} in the last 7 days")
    learning = learning_status(workspace)
    if "compaction plan" in found.needs:  # a dry run writes nothing in the vault, not even the review page
        from memkit.store.overviews import ensure_overviews

        ensure_overviews(workspace)
    say(f"For you   {_described(found.needs)}")
    return asdict(found) | {"week": {"tokens": tokens, "sessions": sessions}, "learning": learning}


@command(app)
def reindex() -> Json:
    """Build the index again from the pages. Never needed after an edit.

    Example: memkit reindex
    """
    from indexer.db.catalog import counts_by
    from indexer.db.refresh import rebuild

    workspace = open_wiki()
    with progress() as report_progress:
        rebuild(workspace.index, report_progress)
    pages = sum(counts_by(workspace.index, "type").values())
    say(f"Indexed {counted(pages, 'page')}.")
    return {"pages": pages}


def _described(needs: dict[str, int]) -> str:
    from memkit.admin.lifecycle import COLD

    waits = ", ".join(counted(number, kind) for kind, number in needs.items() if kind != COLD)
    cold = f"{counted(needs[COLD], COLD)} (`memkit compact --dry-run`)" if COLD in needs else ""
    return "; ".join(filter(None, (waits and f"{waits} (`memkit review`)", cold))) or "nothing"
