"""Helpers that tests share."""

import json
import subprocess
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memkit.machine import places


class Cli:
    """Runs `memkit` in a process of its own, on one wiki."""

    def __init__(self, wiki):
        self.wiki = Path(wiki)

    def command(self, *arguments):
        return [sys.executable, "-m", "memkit", "--wiki", str(self.wiki), *map(str, arguments)]

    def __call__(self, *arguments, status=0, stdin="", **options):
        done = subprocess.run(
            self.command(*arguments), input=stdin, capture_output=True, encoding="utf-8", **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


def git(folder, *arguments):
    identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
    command = ["git", "-C", str(folder), *identity, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout.strip()


def configure(text):
    """Replace the user's own settings."""
    places.config_file().parent.mkdir(parents=True, exist_ok=True)
    places.config_file().write_text(text, encoding="utf-8")


def snapshot(folder):
    """Every file's bytes by its relative path, git's own left out."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def claude_log(folder, session, texts, *, cwd="/work/shop", start="2026-03-04T10:00:00"):
    """Write a Claude Code log in which the user and the agent say `texts` by turns, a minute apart."""
    began = datetime.fromisoformat(start).replace(tzinfo=UTC)
    lines = []
    for number, text in enumerate(texts):
        role = "assistant" if number % 2 else "user"
        content = [{"type": "text", "text": text}] if number % 2 else text
        record = {
            "type": role,
            "uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{session}/{number}")),
            "sessionId": session,
            "cwd": str(cwd),
            "gitBranch": "main",
            "timestamp": (began + timedelta(minutes=number)).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
            "message": {"role": role, "content": content},
        }
        lines.append(json.dumps(record) + "\n")
    path = Path(folder) / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines), encoding="utf-8")
    return path
