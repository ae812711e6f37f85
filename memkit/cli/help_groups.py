"""Lists the commands in groups, the everyday ones first."""

from typing import Any

from typer.core import TyperGroup

GROUPS = {
    "Start here": "import ask connect learn",
    "Every day": "search show log why remember review",
    "Setting up": "demo init disconnect doctor status config project uninstall",
    "Exploring": "related entity links history code context",
    "Sharing work": "sync handoff task",
    "Upkeep": "compact restore-page scores tidy lint eval embed reindex",
    "Correcting and removing": "retract forget scrub pause resume",
    "Run by agents": "hook mcp",
}


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in GROUPS.items():
            with formatter.section(heading):
                listed = (name for name in names.split() if name in self.commands)
                formatter.write_dl(
                    [(n.ljust(width), self.commands[n].get_short_help_str(200)) for n in listed]
                )
