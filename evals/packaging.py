"""Installs the last commit in each supported way, outside the checkout, and uses it as a person would.

    python -m evals.packaging python3.11 python3.15

Needs git, bash, uv and pipx on the PATH, and a package index. Exits with 1 if a check fails.
"""

import itertools
import json
import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from evals.harness import chosen, run
from tests.kit.tour import LIST_TOOLS, QUESTION, SESSION_START, listed_tools, tour

ROOT = Path(__file__).parent.parent
NEXT_VERSION = "99.0.0"
INSTALLERS = ("uv", "pip", "pipx")
# What could lead memkit or an installer out of the throw-away home, or back into the checkout.
_NOT_INHERITED = re.compile(
    r"(MEMKIT|XDG|CLAUDE|CODEX|GEMINI|OPENCODE|PI|CURSOR|PIPX|UV_TOOL)_|PYTHON|VIRTUAL_ENV|NO_COLOR|.*_HOME$"
)


class Failure(Exception):
    pass


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


class Machine:
    """A throw-away home. Only the installers' caches are shared with the others."""

    def __init__(self, scratch: Path) -> None:
        self.home = Path(tempfile.mkdtemp(dir=scratch))
        self.bin = self.home / ".local" / "bin"
        self.environment = {name: text for name, text in os.environ.items() if not _NOT_INHERITED.match(name)}
        self.environment |= {
            "HOME": str(self.home),
            "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            "TERM": "xterm",
            "PIP_CACHE_DIR": str(scratch / "pip-cache"),
            "UV_CACHE_DIR": str(scratch / "uv-cache"),
            "PIPX_DEFAULT_BACKEND": "pip",
        }

    def run(self, *command: object, stdin: str = "", status: int = 0) -> subprocess.CompletedProcess[str]:
        words = list(map(str, command))
        done = subprocess.run(
            words, input=stdin, capture_output=True, encoding="utf-8", cwd=self.home, env=self.environment
        )
        ended_well = done.returncode == status and "Traceback" not in done.stderr
        require(ended_well, f"{shlex.join(words)} exited with {done.returncode}: {done.stderr[-600:]}")
        return done

    def memkit(
        self, *arguments: object, stdin: str = "", status: int = 0
    ) -> subprocess.CompletedProcess[str]:
        return self.run(self.bin / "memkit", *arguments, stdin=stdin, status=status)

    def install(self, installer: str, python: str, source: str) -> None:
        """A second call upgrades."""
        if installer == "uv":
            self.run("uv", "tool", "install", "--force", "--python", python, source)
        elif installer == "pipx":
            self.run("pipx", "install", "--force", "--python", python, source)
        else:
            if not self.bin.exists():
                self.run(python, "-m", "venv", self.bin.parent)
            self.run(self.bin / "pip", "install", "--upgrade", "--no-compile", source)

    def at_a_terminal(self, *arguments: object, **variables: str) -> bytes:
        screen, terminal = pty.openpty()
        command, shown = [str(self.bin / "memkit"), *map(str, arguments)], b""
        with subprocess.Popen(command, stdout=terminal, cwd=self.home, env=self.environment | variables):
            os.close(terminal)
            with suppress(OSError):  # how Linux says that the other end has closed
                while chunk := os.read(screen, 4096):
                    shown += chunk
        os.close(screen)
        return shown


class Release(NamedTuple):
    wheel: str
    git: str


def build_releases(machine: Machine) -> tuple[Release, Release]:
    """The last commit, and the same under a higher version to upgrade to."""
    clone = machine.home / "clone"
    machine.run("git", "clone", "--quiet", ROOT, clone)
    git = ("git", "-C", clone, "-c", "user.name=memkit", "-c", "user.email=memkit@example.com")

    def build() -> Release:
        commit = machine.run(*git, "rev-parse", "HEAD").stdout.strip()
        machine.run("uv", "build", "--out-dir", machine.home / commit, clone)  # by way of the sdist
        return Release(str(next((machine.home / commit).glob("*.whl"))), f"git+{clone.as_uri()}@{commit}")

    current, versioned = build(), clone / "memkit" / "machine" / "version.py"
    versioned.write_text(re.sub(r'(?m)(?<=^__version__ = ")[^"]+', NEXT_VERSION, versioned.read_text()))
    machine.run(*git, "commit", "--all", "--message", "Raise the version")
    return current, build()


def check_wheel(machine: Machine, wheel: str) -> None:
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    tracked = machine.run("git", "-C", machine.home / "clone", "ls-files", "memkit", "indexer").stdout
    require(not (odd := packed ^ set(tracked.splitlines())), f"missing, or not the packages' own: {odd}")
    for ending in ("memkit/py.typed", "indexer/py.typed", ".jsonl", ".js"):
        require(any(name.endswith(ending) for name in packed), f"it holds no {ending}")


def check_life(machine: Machine, installer: str, python: str, first: str, second: str) -> None:
    """Install, demo, connect, MCP, upgrade and uninstall."""
    wiki = machine.home / "memkit"
    machine.install(installer, python, first)
    require("lost rows" in machine.memkit("demo", "--wiki", wiki).stdout, "the demo found no answer")
    machine.memkit("connect", "claude-code", "opencode", "pi")
    settings, servers = machine.home / ".claude" / "settings.json", machine.home / ".claude.json"
    hook = json.loads(settings.read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    server = json.loads(servers.read_text())["mcpServers"]["memkit"]

    def check_agent(when: str) -> None:
        told = machine.run("sh", "-c", hook, stdin=SESSION_START.replace("tour", when)).stdout
        require("Never mock the database" in told, f"{when} the upgrade, the hook gave {told!r}")
        tools = listed_tools(machine.run(server["command"], *server["args"], stdin=LIST_TOOLS).stdout)
        require("search" in [tool["name"] for tool in tools], f"{when} the upgrade, MCP has no search")

    check_agent("before")
    machine.install(installer, python, second)
    require(machine.memkit("--version").stdout == f"memkit {NEXT_VERSION}\n", "the upgrade did not take")
    check_agent("after")
    before = _files_in(wiki)
    advice = machine.memkit("uninstall", "--yes").stdout
    if installer == "pip":  # memkit leaves an environment that it may share to its owner
        machine.run(*shlex.split(advice.rpartition("Remove it with: ")[2]), "--yes")
    require(not (machine.bin / "memkit").exists(), "uninstall left the command")
    require(not settings.exists() or "memkit" not in settings.read_text(), "uninstall left the hooks")
    orphan = machine.run("sh", "-c", hook, stdin=SESSION_START)
    require(not orphan.stdout + orphan.stderr, "a hook spoke after the package was gone")
    require(before and _files_in(wiki) == before, "uninstall changed the wiki")


def _files_in(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def check_base_install(machine: Machine, python: str, wheel: str) -> None:
    """Without extras, each command works or names its extra in one line."""
    machine.install("uv", python, wheel)
    wiki = machine.home / "wiki"

    def run(command: str, *arguments: str, stdin: str = "", extra: str = "") -> Any:
        done = machine.memkit(
            "--wiki", wiki, *command.split(), *arguments, stdin=stdin, status=1 if extra else 0
        )
        if extra:
            named = re.fullmatch(rf".*\[{extra}\].*\n", done.stderr)
            require(named, f"{command} does not name its extra in one line: {done.stderr}")
        return json.loads(done.stdout) if "--json" in arguments and not extra else done.stdout

    tour(run, wiki, machine.home)


def check_shell(machine: Machine, python: str, wheel: str) -> None:
    """`--version`, completion in bash, and `NO_COLOR`."""
    machine.install("uv", python, wheel)
    version = Path(wheel).name.split("-")[1]
    require(machine.memkit("--version").stdout == f"memkit {version}\n", "--version is not the wheel's")
    machine.run("bash", "-c", "memkit --install-completion; exit $?")  # bash must stay its parent
    script = """source ~/.bashrc; COMP_WORDS=(memkit "$@"); COMP_CWORD=$#
        $(complete -p memkit | sed 's/.*-F \\([^ ]*\\).*/\\1/') memkit; echo "${COMPREPLY[*]}" """
    for typed, wanted in {"sea": "search", "task rea": "ready", "search --no-t": "--no-track"}.items():
        offered = machine.run("bash", "-c", script, "bash", *typed.split()).stdout.strip()
        require(offered == wanted, f"`memkit {typed}` completes to {offered!r}")
    machine.memkit("demo", "--wiki", machine.home / "memkit")
    for command in (["search", QUESTION], ["scores"], ["task", "list"], ["doctor"]):
        colour = re.compile(rb"\x1b\[[\d;]*m")
        require(colour.search(machine.at_a_terminal(*command)), f"{command[0]} has no colour at a terminal")
        plain = machine.at_a_terminal(*command, NO_COLOR="1")
        require(plain and not colour.search(plain), f"{command[0]} ignores NO_COLOR")


def main(
    pythons: Annotated[list[str], typer.Argument(help="The interpreters to install for.")],
    only: Annotated[list[str] | None, typer.Option("--installer", help="Default: all.")] = None,
) -> None:
    installers = chosen(only, INSTALLERS)
    programs = {"git", "bash", "uv", *installers, *pythons} - {"pip"}
    if missing := sorted(program for program in programs if not shutil.which(program)):
        raise typer.BadParameter(f"not found: {', '.join(missing)}")
    passed = []

    def check(label: str, steps: Callable[..., None], *arguments: object) -> None:
        try:
            steps(*arguments)
        except Failure as failure:
            print(f"FAILED  {label}: {failure}", flush=True)
            passed.append(False)
        else:
            print(f"ok      {label}", flush=True)
            passed.append(True)

    with tempfile.TemporaryDirectory(prefix="memkit-packaging-") as folder:
        scratch = Path(folder)
        builder = Machine(scratch)
        current, later = build_releases(builder)
        check("the wheel's contents", check_wheel, builder, current.wheel)
        for python in (os.path.abspath(shutil.which(name) or name) for name in pythons):
            name = builder.run(python, "--version").stdout.strip()
            check(
                f"{name}: version, completion, colour", check_shell, Machine(scratch), python, current.wheel
            )
            check(
                f"{name}: every command, no extras",
                check_base_install,
                Machine(scratch),
                python,
                current.wheel,
            )
            for installer, source in itertools.product(installers, Release._fields):
                life = (Machine(scratch), installer, python, getattr(current, source), getattr(later, source))
                check(f"{name}: {installer}, from {source}", check_life, *life)
    print(f"{sum(passed)} of {len(passed)} checks passed.")
    sys.exit(not all(passed))


if __name__ == "__main__":
    run(main)
