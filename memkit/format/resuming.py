"""The command that resumes a session in its own client."""

import re

_COMMANDS = {
    "claude-code": "claude --resume {}",
    "cline": "cline --id {}",
    "codex": "codex resume {}",
    "copilot": "copilot --resume={}",
    "gemini": "gemini --resume {}",
    "grok": "grok --resume {}",
    "hermes": "hermes --resume {}",
    "kilo": "kilo --session {}",
    "opencode": "opencode --session {}",
    "pi": "pi --session {}",
    "qwen": "qwen --resume {}",
}
# One word in every shell, and never an option. A wiki can come from someone else.
_SAFE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}")


def resume_line(agent: str, session: str) -> str:
    """Return the command to run in the session's folder, or "" if there is none or the id is not plain."""
    return _COMMANDS.get(agent, "").format(session) if _SAFE_ID.fullmatch(session) else ""
