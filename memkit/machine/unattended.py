"""Which sessions a script drives, for clients whose logs do not tell. Their hooks note it at the start."""

import os
import re
import zlib
from contextlib import suppress
from pathlib import Path

from memkit.machine import local_files, places

CLIENTS = ("gemini", "qwen", "pi")
# Not those of its SDKs: editors and other front ends send a person's prompts through them.
CLAUDE_ENTRY_POINTS = ("sdk-cli", "claude-code-github-action", "mcp")


def _file(session: str) -> Path:
    name = f"{zlib.crc32(session.encode(errors='replace')):08x}.unattended"
    return places.cache_folder() / local_files.JOBS / name


def note_start(session: str, *, by_script: bool, resumed: bool) -> None:
    file = _file(session)
    if (by_script and not resumed) or (not by_script and file.exists()):
        places.private_folder(file.parent)
        file.write_bytes(b"script" if by_script else b"person")


def is_unattended(session: str) -> bool | None:
    """Answer as `Session.unattended` does."""
    with suppress(OSError):
        return _file(session).read_bytes() == b"script"
    return None


def runs_headless(client: str) -> bool:
    """Tell whether Gemini CLI or Qwen Code, as this hook's parent, has neither a terminal nor an editor."""
    import psutil

    is_client = re.compile(rf"(?:^|[/\\]){client}(?:(?:\.js)?$|-(?:cli|code)[/\\])").search
    with suppress(psutil.Error):
        for process in psutil.Process().parents()[:3]:
            program, *words = process.cmdline() or [""]
            script = next((word for word in words if not word.startswith("-")), "")
            if is_client(os.path.basename(program)) or is_client(script):
                flags = {word.partition("=")[0] for word in words}
                has_terminal = not hasattr(process, "terminal") or process.terminal()
                has_editor = flags & {"--acp", "--experimental-acp", "--input-format"}
                return bool(flags & {"-p", "--prompt"}) or not (has_terminal or has_editor)
    return False
