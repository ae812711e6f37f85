"""Recognises a coding agent in `llm.command`, and gives the arguments that leave it no tools.

Old transcripts are untrusted text, so an agent that reads them must only be able to answer.
"""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memkit.llm.exchange import UnusableModelError
from memkit.machine.paths import command_words

POLICY_FILE, POLICY = "policy.toml", '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
_SCRIPT_BYTES = 1 << 16


class _Flags(NamedTuple):
    added: str
    dropped: str  # a pattern for the user's own options that would undo those, or repeat one


_FLAGS = {
    "claude": _Flags(
        "-p --no-session-persistence --safe-mode --strict-mcp-config --tools '' "
        "--system-prompt 'Follow the instructions at the start of the message.'",
        "--(?:tools|allowed-?tools|mcp-config|plugin-dir|agents?|chrome|brief|system-prompt.*)",
    ),
    "codex": _Flags(
        """--ephemeral -c 'web_search="disabled"' --disable hooks --disable shell_tool """
        "--skip-git-repo-check -s read-only",
        "-s.*|--(?:sandbox|enable|search|full-auto|yolo|dangerously-.*|approve-for-me|ephemeral|skip-git-.*)",
    ),
    "gemini": _Flags(
        f"--skip-trust --policy {POLICY_FILE} --admin-policy {POLICY_FILE} -e none "
        "--allowed-mcp-server-names none",
        "-[ey]|--(?:yolo|approval-mode|(?:admin-)?policy|allowed-.*|extensions)",
    ),
    "copilot": _Flags("-s --available-tools none --disable-builtin-mcps", "-s|--(?:silent|available-tools)"),
    "pi": _Flags("-p --no-tools --no-extensions --no-session", "-[te]|--(?:tools|extension)"),
}
# No argument is known to take all of their tools away.
_REFUSED = ("qwen", "opencode", "cursor-agent", "aider", "goose", "cline", "kilo", "hermes", "grok", "amp")
NAMES = (*_FLAGS, *_REFUSED)
# As a program, a package, or a file in the folder that it is installed in.
_AGENT = re.compile(
    rf"(?i)(?:^|[/\\])({'|'.join(NAMES)})"
    r"(?:(?:-code|-cli|-ai|-chat|-coding-agent)?(?:@[^/\\]*|\.(?:exe|cmd|bat|ps1|m?js|sh))?$"
    r"|(?:-code|-cli|-coding-agent)[/\\].*\.m?js$|[/\\]versions[/\\][\d.]+$)"
)


def agent_in(words: Sequence[str]) -> tuple[str, int]:
    """Return the agent that a command starts, behind any launcher, and its place; an empty name if none."""
    for place, word in enumerate(words):
        before = " ".join(words[:place])
        is_value = re.search(r"(?:^| )(?:-m|--model|--provider|\S*ollama run)$", before) or "=" in word
        found = _AGENT.search(word) or _AGENT.search(os.path.realpath(shutil.which(word) or "/"))
        if found and not is_value and not (os.path.isabs(word) and os.path.isdir(word)):
            return found[1].lower(), place
    return "", 0


def arguments_for(command: str) -> list[str]:
    """Return the command as a list that gives an agent no tools, hooks or log, or refuse it."""
    try:
        words = command_words(command)
    except ValueError as error:
        raise UnusableModelError(f"`llm.command` cannot be read ({error}). Fix its quotes.") from None
    agent, place = agent_in(words)
    if agent not in _FLAGS:
        if agent := agent or next(filter(None, map(_agent_in_shell_code, words)), ""):
            raise UnusableModelError(refusal(agent))
        return words
    kept, is_dropping = [], False
    for word in words[place + 1 :]:
        if word.startswith("-") or word in ("exec", "e"):
            is_dropping = bool(re.fullmatch(_FLAGS[agent].dropped, word.partition("=")[0], re.IGNORECASE))
        kept += [] if is_dropping or word in ("-", "--") else [word]
    added = command_words(_FLAGS[agent].added)
    if agent == "codex":
        kept, added = ["exec"] * {"exec", "e"}.isdisjoint(kept) + kept, [*added, "-"]
    return [*words[: place + 1], *kept, *added]


def refusal(agent: str) -> str:
    return (
        f"`llm.command` starts {agent} in a way that leaves it its tools. "
        f"Name one of {', '.join(_FLAGS)} directly, or set `llm.url`."
    )


def _agent_in_shell_code(word: str) -> str:
    """Return the agent that this shell script, or this argument of `sh -c`, would start."""
    file = Path(shutil.which(word) or word)
    if os.path.isfile(file) and file.stat().st_size < _SCRIPT_BYTES:
        text = file.read_text("utf-8", "replace")
        is_shell = re.match(r"#!.*sh\b", text) or file.suffix in (".sh", ".cmd", ".bat", ".ps1")
        word = re.sub(r"(?m)(?:^|\s)#.*", "", text) if is_shell else ""
    starts = (
        r"(?:^|[\n;&|(`])\s*(?:(?:\w+=\S*|exec|env|call|npx|bunx|-\S+|timeout \S+)\s+)*[\"']?([^\s\"';|)]+)"
    )
    return next(filter(None, (agent_in([each])[0] for each in re.findall(starts, word) if each != word)), "")
