"""The manual is true: its commands run, its links lead somewhere, and its reference is the help."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memkit.admin.demo.build import LOGS
from memkit.cli.app import COMMANDS
from tests import command_reference

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"


@pytest.fixture
def shell(home):
    """A user whose agents have left the demo's logs, and whose model finds nothing lasting in them."""
    shutil.copytree(LOGS, home / ".claude" / "projects" / "-demo-shop")
    model = home / "bin" / "claude"
    model.parent.mkdir()
    model.write_text(
        "#!/bin/sh\ncat >/dev/null\nprintf 'Title: Work on the shop\\nOutcome: It was done.\\n'\n"
    )
    model.chmod(0o755)
    path = os.pathsep.join([os.path.dirname(sys.executable), str(model.parent), os.environ["PATH"]])

    def run(line):
        options = {
            "env": {**os.environ, "PATH": path, "TMPDIR": str(home), "COLUMNS": "100"},
            "stdin": subprocess.DEVNULL,
        }
        done = subprocess.run(["bash", "-c", line], capture_output=True, encoding="utf-8", **options)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout

    return run


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [README, ROOT / "docs" / "getting-started.md"], ids=lambda page: page.name)
def test_the_commands_run(shell, page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [line for line in lines if line.startswith(("memkit", "git "))]
    assert commands
    for line in commands:
        shell(line)


def test_the_readmes_output_is_real(shell):
    shell("memkit demo --wiki ~/memkit")
    runs = [run for block in blocks(README, "console") for run in re.split(r"(?m)^\$ ", block)[1:]]
    assert len(runs) >= 2
    for command, _, shown in (run.partition("\n") for run in runs):
        # A line of … stands for output that is left out.
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in re.split(r"(?m)^ *…$", shown))
        assert re.fullmatch(pattern, " ".join(shell(command).split())), command


def test_what_the_demo_suggests_works(shell):
    output = shell("memkit demo")
    assert "We dropped the streaming parser" in output
    assert "learned 16 facts" in output
    results = [shell(line) for line in output.splitlines() if line.startswith("  memkit")]
    assert "Compacted 1 page" in results[-2] and "Restored" in results[-1]


def test_the_reference_is_the_help_and_each_command_has_an_example():
    contexts = command_reference.all_commands()
    assert [context.command_path for context in contexts if "Example:" not in context.command.help] == []
    assert command_reference.FILE.read_text(encoding="utf-8") == command_reference.reference()


def test_the_help_lists_each_command_once_and_the_everyday_ones_first(shell):
    listed = re.findall(r"(?m)^  ([a-z-]+)  ", shell("memkit --help").partition("Start here:")[2])
    assert sorted(listed) == sorted(name for names in COMMANDS.values() for name in names)
    assert listed[:4] == ["import", "ask", "connect", "learn"]


def test_the_manual_is_short():
    pages = [README, *(page for page in (ROOT / "docs").glob("*.md") if page != command_reference.FILE)]
    assert sum(len(page.read_text("utf-8").split()) for page in pages) <= 16_000


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = sorted((ROOT / "docs").glob("*.md"))
    for page in (README, ROOT / "SECURITY.md", *pages):
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
        assert [target for target in targets if not (page.parent / target).exists()] == [], page
    assert [
        page.name for page in pages if f"docs/{page.name}" not in README.read_text(encoding="utf-8")
    ] == []
