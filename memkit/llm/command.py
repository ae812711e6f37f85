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
from pathlib import Path, PurePath

from memkit.format.injected import MODEL_CALL
from memkit.llm.agents import NAMES, POLICY, POLICY_FILE, agent_in, arguments_for, refusal
from memkit.llm.exchange import ModelError, Prompt, Reply, TooLongError, UnusableModelError

# Codex fails on a feature that it does not know, so only those that it lists are turned off.
_CODEX_TOOLS = re.compile(
    r"(?m)^(apps|plugins|multi_agent\w*|view_image|image_generation|browser_use|computer_use|memories"
    r"|goals|tool_suggest|sleep_tool) "
)
_CODEX_SETTINGS = ("agents.enabled=false", "tools.experimental_request_user_input.enabled=false")
# Codex's catalogue gives each model more tools, which no flag turns off.
_CATALOGUE = "models.json"
_NO_MODEL_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "tool_mode": None,
    "supports_search_tool": False,
    "experimental_supported_tools": [],
}
# Claude Code may refuse to start where CLAUDECODE says that it runs already, as it does under a hook.
_ENVIRONMENT = {"MEMKIT_OFF": "1", "CLAUDECODE": "", "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
# Agents attach the file after an `@` that starts a word, and that file would go out unredacted.
_MENTION = re.compile(r"(?<![\w\\])@")


def _options(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


class CommandBackend:
    def __init__(self, command: str, timeout: float) -> None:
        self._arguments = arguments_for(command)
        self._agent, self._place = agent_in(self._arguments)
        self._files = {POLICY_FILE: POLICY} if self._agent == "gemini" else {}  # for its folder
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
        words, codex = self._arguments, self._arguments[: self._place + 1]
        if self._agent != "codex":
            return words
        off = _options("--disable", _CODEX_TOOLS.findall(self._run([*codex, "features", "list"], "")[1]))
        pairs = list(pairwise(words[self._place :]))  # a profile or a setting may add MCP servers
        profile = _options("-p", (name for flag, name in pairs if flag in ("-p", "--profile")))
        own = _options("-c", (setting for flag, setting in pairs if flag in ("-c", "--config")))
        with suppress(ValueError, LookupError, TypeError):  # an older version has no catalogue to show
            models = json.loads(self._run([*codex, *profile, "debug", "models", *own], "")[1])["models"]
            self._files[_CATALOGUE] = json.dumps({"models": [model | _NO_MODEL_TOOLS for model in models]})
            off += ["-c", f"model_catalog_json={_CATALOGUE}"]
        for extra in (_options("-c", _CODEX_SETTINGS), []):  # a version without them rejects them
            status, listed, _ = self._run([*codex, *profile, "mcp", "list", "--json", *own, *off, *extra], "")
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
        for file, text in self._files.items():
            Path(folder, file).write_text(text, "utf-8")
        if not self._agent:  # a program that starts an agent by itself finds these instead
            (guards := Path(folder, ".bin")).mkdir()
            for agent in NAMES:
                (guards / agent).write_text(f"#!/bin/sh\necho '{refusal(agent)}' >&2\nexit 1\n")
                (guards / agent).chmod(0o700)
            environment["PATH"] = f"{guards}{os.pathsep}{environment.get('PATH', os.defpath)}"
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
