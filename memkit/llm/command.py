"""The back end that runs a program: the prompt on its stdin, the reply on its stdout."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import PurePath

from memkit.format.injected import MODEL_CALL
from memkit.llm.exchange import ModelError, Prompt, Reply, TooLongError, UnusableModelError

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
    ("--disable", "hooks", "--disable", "shell_tool"),
    ("--skip-git-repo-check",),
    ("-s", "read-only"),
)
_SAME_FLAG = {"--sandbox": "-s", "--bare": "--safe-mode", "--print": "-p"}


def arguments_for(command: str) -> list[str]:
    """Return the command as a list, with the flags that make `claude -p` or `codex exec` a plain model."""
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise UnusableModelError(f"`llm.command` cannot be read ({error}). Fix its quotes.") from None
    program = PurePath(words[0]).stem.lower()
    given = {_SAME_FLAG.get(flag, flag) for flag in (word.partition("=")[0] for word in words[1:])}
    if program == "claude" and "-p" in given:
        return words + [word for row in _CLAUDE_FLAGS if row[0] not in given for word in row]
    if program == "codex" and words[1:2] == ["exec"]:
        added = [word for row in _CODEX_FLAGS if row[0] not in given - {"--disable"} for word in row]
        return [*(word for word in words if word != "-"), *added, "-"]
    return words


class CommandBackend:
    def __init__(self, command: str, timeout: float) -> None:
        self._arguments = arguments_for(command)
        self._timeout = timeout
        self.destination = f"the command `{PurePath(self._arguments[0]).name}`"

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        text = f"{MODEL_CALL}\n{prompt.instructions}\n\n{prompt.message}\n"
        # An empty folder, so that an agent finds no project's files, settings or hooks.
        with tempfile.TemporaryDirectory(prefix="memkit-", ignore_cleanup_errors=True) as folder:
            status, output, complaint = self._run(text.encode(errors="replace"), folder)
        if status == 0:
            return Reply(output)
        cause = ((complaint.strip() or output.strip()).splitlines() or ["no message"])[-1][:200]
        kind = TooLongError if re.search("too long|context window", cause, re.I) else ModelError
        raise kind(f"`llm.command` ended with status {status} ({cause}). Check that it works by hand.")

    def _run(self, prompt: bytes, folder: str) -> tuple[int, str, str]:
        name, *rest = self._arguments
        program = shutil.which(os.path.expanduser(name))
        if program is None:
            raise UnusableModelError(
                f"`{name}` is not a program on the PATH. Install it or fix `llm.command`."
            )
        pipe = subprocess.PIPE
        command, environment = [os.path.abspath(program), *rest], os.environ | {"MEMKIT_OFF": "1"}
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
