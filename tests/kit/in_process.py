"""Runs many commands without paying for a process each."""

import io
import json
import subprocess
import sys
from collections import defaultdict
from contextlib import redirect_stdout

import pytest

from memkit.cli import app, commands


class InProcess:
    """Runs commands with `--wiki` as word number `place`, and keeps what each prints."""

    def __init__(self, wiki, monkeypatch, place=0):
        self.wiki, self.monkeypatch, self.place = wiki, monkeypatch, place
        self.printed, self.values = {}, defaultdict(list)

    def __call__(self, command, *arguments, stdin="", status=0, extra=""):
        words = command.split()
        words[self.place : self.place] = ["--wiki", str(self.wiki)]
        run = self._apart if command in ("hook", "mcp") else self._here  # these take over the process
        ended, self.printed[command] = run([*words, *arguments], stdin)
        assert ended == status, (command, arguments)
        if "--json" not in arguments or not self.printed[command]:
            return self.printed[command]
        self.values[command].append(json.loads(self.printed[command]))
        return self.values[command][-1]

    def _here(self, arguments, stdin):
        self.monkeypatch.setattr(commands._current, "wiki", None)
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with redirect_stdout(io.StringIO()) as output, pytest.raises(SystemExit) as ending:
            app.run(arguments)
        return ending.value.code, output.getvalue()

    def _apart(self, arguments, stdin):
        command = [sys.executable, "-m", "memkit", *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
        return done.returncode, done.stdout
