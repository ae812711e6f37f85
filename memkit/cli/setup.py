"""Commands on a wiki as a whole: `init`, `status`, `reindex`, `sync` and `demo`."""

import shlex
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from indexer.text.phrasing import counted
from memkit.cli.commands import Json, command, named_wiki
from memkit.cli.common import open_wiki, progress, say, styled, warn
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
        from memkit.sync.run import init_from

        report = init_from(workspace, clone_from)
        _report_conflicts(report.conflicts)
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
    from memkit.cli.learn import learning_status

    workspace = open_wiki()
    with progress() as report_progress:
        found = status_of(workspace, report_progress)
    say(f"Wiki      {found.wiki}\nIndex     {found.index}\nPages     {found.pages:,}")
    for label, counts in (("Types", found.types), ("Projects", found.projects), ("Agents", found.agents)):
        if counts:
            say(f"{label:<10}" + ", ".join(f"{name} {count:,}" for name, count in counts.items()))
    if found.unpushed is not None:
        unpushed = f"{counted(found.unpushed, 'commit')}; run `memkit sync`" if found.unpushed else "nothing"
        say(f"Unpushed  {unpushed}")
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


@command(app)
def sync(
    clean: Annotated[
        bool, typer.Option("--clean", help="First take secrets out of the pages and the unpushed commits.")
    ] = False,
) -> Json:
    """Commit hand edits, merge with the wiki's remote, scan for secrets, and push.

    Example: memkit sync
    """
    from memkit.sync import run

    report = run.sync(open_wiki(), clean=clean)
    _report_conflicts(report.conflicts)
    if report.remote and (report.pulled or report.pushed):
        say(f"Synced with {report.remote}. Files in: {report.pulled:,}. Commits out: {report.pushed:,}.")
    elif report.remote:
        say(f"Already in step with {report.remote}.")
    else:
        say("Committed. This wiki is a subfolder of a larger repository, so pushing is left to you.")
    return asdict(report)


def _report_conflicts(paths: list[str]) -> None:
    for path in paths:
        warn(f"Conflict in {path}: both texts are kept. Choose between them; `memkit lint` shows where.")


@command(app)
def demo() -> Json:
    """Try memkit on made-up logs, in a scratch wiki. Your own logs are not read.

    Example: memkit demo
    """
    from memkit.admin.demo.build import LABEL, PROJECT, QUESTION, build_demo
    from memkit.cli.results import print_found
    from memkit.reading.retrieval import SearchRequest, search
    from memkit.workspace.workspace import Workspace

    workspace = Workspace(named_wiki() or Path(tempfile.mkdtemp(prefix="memkit-demo-")), notify=warn)
    built = build_demo(workspace)
    say(f"Imported {built.sessions} Claude Code and Codex sessions into {workspace.root},")
    say(f"learned {built.facts} facts, and added a note, two tasks and a handoff.")
    say(f"{LABEL}\n")
    print(styled(f'$ memkit search "{QUESTION}"', bold=True))
    results = search(workspace, SearchRequest(QUESTION))
    for number, found in enumerate(results.found, 1):
        print_found(number, found, {term.stem for term in results.ranking.terms.known})
    page = built.answer.partition("#")[0]
    steps = {
        f"show {built.answer} --around 1": "the turn, with its neighbours",
        "log": "what was done",
        "show Refunds": "a topic: what holds now, and what it replaced",
        "entity db/pool.py": "who changed a file, and why",
        f"context --project {PROJECT}": "what a new agent session is told",
        "task ready": "what can start",
        "scores": "which pages have gone cold",
        "compact --yes": "fold one away",
        f"restore-page {page}": "and bring it back",
    }
    say("\nTry next:")
    memkit = f"memkit --wiki {shlex.quote(str(workspace.root))}"
    for step, purpose in steps.items():
        print(f"  {memkit} {step} ", styled(f"# {purpose}", dim=True))
    say(f"\nThe wiki starts at {workspace.root / 'Home.md'}; open its folder in Obsidian.")
    say("For your own history: `memkit import`, then `memkit connect`.")
    return {"wiki": str(workspace.root)}
