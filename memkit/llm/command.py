"""The back end that runs a program: the prompt on its stdin, the reply on its stdout."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath

from memkit.format.injected import MODEL_CALL
from memkit.llm.exchange import ModelError, Prompt, Reply, TooLongError, UnusableModelError
from memkit.machine.paths import command_words

# Old transcripts are untrusted text, so an agent that reads them gets no tools, no hooks and no log.
# Each row is added unless the user's command already has its first word.
_CLAUDE_FLAGS = (
    ("--no-session-persistence",),
    ("--safe-mode",),
    ("--tools", ""),
    ("--system-prompt", "Follow the instructions at the start of the message."),
)
_CODEX_FLAGS = (
    ("--ephemeral",),
    ("-c", 'web_search="disabled"'),
    ("--disable", "hooks", "--disable", "shell_tool"),
    ("--skip-git-repo-check",),
    ("-s", "read-only"),
)
# Codex fails on a feature that it does not know, so only those that it lists are turned off.
_CODEX_TOOLS = re.compile(
    r"(?m)^(apps|plugins|multi_agent\w*|view_image|image_generation|browser_use|computer_use|memories) "
)
_ENVIRONMENT = {"MEMKIT_OFF": "1", "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
# Agents attach the file after an `@` that starts a word, and that file would go out unredacted.
_MENTION = re.compile(r"(?<![\w\\])@")
_SAME_FLAG = {"--sandbox": "-s", "--bare": "--safe-mode", "--print": "-p"}


def arguments_for(command: str) -> list[str]:
    """Return the command as a list, with the flags that make `claude -p` or `codex exec` a plain model."""
    try:
        words = command_words(command)
    except ValueError as error:
        raise UnusableModelError(f"`llm.command` cannot be read ({error}). Fix its quotes.") from None
    program = PurePath(words[0]).stem.lower()
    given = {_SAME_FLAG.get(flag, flag) for flag in (word.partition("=")[0] for word in words[1:])}
    if program == "claude" and "-p" in given:
        return words + [word for row in _CLAUDE_FLAGS if row[0] not in given for word in row]
    if _is_codex(words):
        added = [word for row in _CODEX_FLAGS if row[0] not in given - {"--disable", "-c"} for word in row]
        return [*(word for word in words if word != "-"), *added, "-"]
    return words


def _is_codex(words: Sequence[str]) -> bool:
    return PurePath(words[0]).stem.lower() == "codex" and not {"exec", "e"}.isdisjoint(words)


def _options(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


class CommandBackend:
    def __init__(self, command: str, timeout: float) -> None:
        self._arguments = arguments_for(command)
        self._timeout = timeout
        self.destination = f"the command `{PurePath(self._arguments[0]).name}`"

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        message = _MENTION.sub(r"\\@", prompt.message)
        status, output, complaint = self._run(
            self._command, f"{MODEL_CALL}\n{prompt.instructions}\n\n{message}\n"
        )
        if status == 0:
            return Reply(output.replace("\\@", "@"))
        cause = ((complaint.strip() or output.strip()).splitlines() or ["no message"])[-1][:200]
        kind = TooLongError if re.search("too long|context window", cause, re.I) else ModelError
        raise kind(f"`llm.command` ended with status {status} ({cause}). Check that it works by hand.")

    @cached_property
    def _command(self) -> list[str]:
        """Return the arguments, for Codex with its other tools and the user's MCP servers turned off.

        `--ignore-user-config` would also drop the user's provider, and so send the text somewhere else.
        """
        words = self._arguments
        if not _is_codex(words):
            return words
        off = _options("--disable", _CODEX_TOOLS.findall(self._run([words[0], "features", "list"], "")[1]))
        profile = _options("-p", (name for flag, name in pairwise(words) if flag in ("-p", "--profile")))
        for extra in (["-c", "agents.enabled=false"], []):  # a version without that setting rejects it
            status, listed, _ = self._run([words[0], *profile, "mcp", "list", "--json", *off, *extra], "")
            with suppress(ValueError, LookupError, TypeError):
                servers = [] if "--ignore-user-config" in words else json.loads(listed)
                settings = [f"mcp_servers.{server['name']}.enabled=false" for server in servers]
                if status == 0:
                    return [*words[:-1], *off, *extra, *_options("-c", settings), "-"]
        raise UnusableModelError(
            "`codex mcp list --json` failed, so Codex's MCP servers cannot be turned off. "
            "Check that it works by hand."
        )

    def _run(self, arguments: Sequence[str], text: str) -> tuple[int, str, str]:
        """Run it in an empty folder, where an agent finds no project's files, settings or hooks."""
        with tempfile.TemporaryDirectory(prefix="memkit-", ignore_cleanup_errors=True) as folder:
            return self._run_in(folder, arguments, text.encode(errors="replace"))

    def _run_in(self, folder: str, arguments: Sequence[str], prompt: bytes) -> tuple[int, str, str]:
        name, *rest = arguments
        program = shutil.which(name)
        if program is None:
            raise UnusableModelError(
                f"`{name}` is not a program on the PATH. Install it or fix `llm.command`."
            )
        pipe = subprocess.PIPE
        command, environment = [os.path.abspath(program), *rest], os.environ | _ENVIRONMENT
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, env=environment)
        try:
            output, complaint = process.communicate(prompt, timeout=self._timeout or None)
        except subprocess.TimeoutExpired:
            raise ModelError(
                f"`llm.command` gave no reply in {self._timeout:g} s. Raise `llm.timeout`."
            ) from None
        finally:
            if process.poll() is None:
                _end_with_children(process)
        return process.returncode, output.decode(errors="replace"), complaint.decode(errors="replace")


def _end_with_children(process: "subprocess.Popen[bytes]") -> None:
    import psutil

    with suppress(psutil.Error):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    process.kill()
    process.wait()
