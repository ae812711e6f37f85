"""The path through memkit, from import to the vault: where the user stands on it, and what comes next."""

import shlex
from typing import NamedTuple

from indexer.db.catalog import counts_by
from indexer.text.phrasing import counted
from memkit.agents.connect.ledger import agents_in_use
from memkit.cli.commands import named_wiki
from memkit.cli.common import open_wiki, refreshed_wiki, say, short_path, styled
from memkit.workspace.workspace import Workspace


class Step(NamedTuple):
    name: str
    purpose: str
    done: str = ""  # what there is to show for it
    arguments: str = ""
    first: str = ""  # what it needs beforehand

    @property
    def advice(self) -> str:
        if self.name == "open":
            return f"open {self.purpose}"
        memkit = f"memkit --wiki {shlex.quote(str(wiki))}" if (wiki := named_wiki()) else "memkit"
        return f"`{memkit} {self.name}{self.arguments}` {self.purpose}{self.first}"


def print_overview() -> None:
    """Print each step with its state, and then the next one. This is what a bare `memkit` does."""
    workspace = open_wiki(must_exist=False)
    waits = 0
    if workspace.root.is_dir():
        from memkit.reading.waiting import waiting

        waits = len(waiting(refreshed_wiki()))
    say("memkit turns your coding agents' logs into a Markdown wiki in git.\n")
    for number, step in enumerate(_steps(workspace), 1):
        state = styled(f"done: {step.done}", fg="green") if step.done else styled(step.purpose)
        print(f"  {number}. {styled(f'{step.name:8}', bold=True)} {state}")
    say(f"\n`memkit review` has {counted(waits, 'thing')} for you to decide." if waits else "")
    print_next_step(workspace)
    print(
        styled("`memkit demo` tries it on made-up logs, and `memkit --help` lists every command.", dim=True)
    )


def print_next_step(workspace: Workspace, *, after: str = "") -> None:
    """Print the first step still to do. Asking leaves no trace, so only an import suggests it."""
    steps = [step for step in _steps(workspace) if not step.done and step.name != after]
    if after == "import":
        say(f"\nNext: {steps[0].advice}\nThen: {steps[1].advice}")
    else:
        say(f"Next: {next(step.advice for step in steps if step.name != 'ask')}")


def _steps(workspace: Workspace) -> list[Step]:
    place = short_path(workspace.root)
    pages = counts_by(workspace.ensure_index(), "type") if workspace.root.is_dir() else {}
    sessions, topics = (counted(pages[kind], kind) if kind in pages else "" for kind in ("session", "topic"))
    has_model = any(workspace.settings[f"llm.{part}"] for part in ("command", "model"))
    needs_model = '\n      It needs a model, such as: memkit config set llm.command "claude -p"'
    imported, agents = sessions and f"{sessions} in {place}", ", ".join(agents_in_use())
    return [
        Step("import", f"turns your agents' logs into pages in {place}.", imported),
        Step("ask", "finds the answer in those pages, with the evidence.", arguments=' "why did we …"'),
        Step("connect", "lets your agents use the wiki, and keeps it up to date.", agents),
        Step(
            "learn", "files what was decided on topic pages.", topics, first="" if has_model else needs_model
        ),
        Step("open", f"{place} in Obsidian or any editor, starting at Home.md."),
    ]
