"""`demo`."""

import shlex
import tempfile
from pathlib import Path

import typer

from memkit.cli.commands import Json, command, named_wiki
from memkit.cli.common import say, styled, warn

app = typer.Typer()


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
