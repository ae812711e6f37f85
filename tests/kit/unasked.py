"""Agents end sessions for days, while learning runs unasked, is killed, and meets a failing model.

Each run is a process of its own, forked so that it starts at once and shares the simulated clock.
"""

import multiprocessing
import os
import random
import re
import signal
import time
from collections import Counter
from datetime import UTC, datetime
from unittest.mock import patch

from indexer.db.facts import project_facts
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.learning.budget import spent_by_day, today
from memkit.learning.history import RECORD
from memkit.learning.unasked import learn_what_is_due
from memkit.workspace.workspace import Workspace
from tests.kit.loopback import json_api
from tests.kit.model_server import completion
from tests.kit.support import claude_log, configure, git

HOUR = 3600


class Simulation:
    def __init__(self, folder, *, sessions, agents, daily_tokens, seed=1):
        self.root, self._logs, self._chance = folder / "wiki", folder / "logs", random.Random(seed)
        self._sessions, self._agents, self.daily_tokens = sessions, agents, daily_tokens
        self._fork = multiprocessing.get_context("fork")
        self._ahead = self._fork.RawValue("d", 0.0)
        self._running, self._in_call, self._is_down, self._may_kill = [], 0, False, True
        self.served = Counter()  # tokens by day, as the model's side counts them
        self.failed_calls = self.kills = self.overlaps = 0

    def run(self, hours_apart=4):
        """Return what went wrong."""
        real_time = time.time
        with json_api(self._respond) as url, patch("time.time", lambda: real_time() + self._ahead.value):
            model = f'[llm]\nurl = "{url}"\nmodel = "m"\ncontext_tokens = 4000\n[compact]\nverify = false'
            configure(f"[learn]\nauto = true\ndaily_tokens = {self.daily_tokens}\n{model}")
            for step, first in enumerate(range(0, self._sessions, self._agents)):
                self._is_down = 0 < step * hours_apart <= 24
                self._end_sessions(range(first, min(self._sessions, first + self._agents)))
                self._ahead.value += hours_apart * HOUR
                self._at_once(self._agents)
            self._is_down = self._may_kill = False
            for _ in range(self._sessions):  # a hook a day, until nothing is left
                self._ahead.value += 24 * HOUR
                before = sum(self.served.values())
                self._at_once(1)
                if sum(self.served.values()) == before:
                    break
            return list(self._faults())

    def _end_sessions(self, numbers):
        start = f"{datetime.fromtimestamp(time.time(), UTC):%Y-%m-%dT%H:%M:%S}"
        for n in numbers:
            turns = [f"Why does job{n} hang?", f"The job{n} worker waits for lock{n} in queue{n}."]
            claude_log(self._logs, f"s{n}", turns, start=start)
        workspace = Workspace(self.root)
        import_logs(workspace, ImportRequest(paths=[self._logs], defer=True))
        workspace.index.close()

    def _at_once(self, count):
        self._running = [self._fork.Process(target=self._learn) for _ in range(count)]
        for process in self._running:
            process.start()
        for process in self._running:
            process.join()
        self.kills += any(process.exitcode == -signal.SIGKILL for process in self._running)

    def _learn(self):
        """Run as a hook's process does. Some die at a random write, perhaps in the middle of a commit."""
        chance, replace = random.Random(self._chance.random() + os.getpid()), os.replace
        left = [chance.randrange(40) if self._may_kill and chance.random() < 0.4 else -1]

        def dying(source, target):
            left[0] -= 1
            if left[0] == -1:
                os.kill(os.getpid(), signal.SIGKILL)
            replace(source, target)

        with patch("os.replace", dying):
            learn_what_is_due(Workspace(self.root))

    def _respond(self, path, headers, body):
        if self._is_down:
            self.failed_calls += 1
            return 401, {}, {"error": {"message": "The account is suspended."}}
        self._in_call += 1
        self.overlaps += self._in_call > 1
        time.sleep(0.005)
        said = re.findall(r"(?m)^\[(t\d+)\] Agent: (.*)", body["messages"][-1]["content"])
        reply = "## Jobs\n" + "\n".join(f"- Cause: {text} [{label}]" for label, text in said)
        self.served[today()] += len("".join([reply, *(each["content"] for each in body["messages"])])) // 3
        self._in_call -= 1
        return completion(reply)

    def _faults(self):
        facts = project_facts(Workspace(self.root).refresh(), "shop")
        lines = Counter(re.findall(r"(?m)^- The (job\d+) worker", _text_of(self.root.glob("topics/**/*.md"))))
        records = Counter(re.findall(r"(?m)^facts (\w+)", _text_of([self.root / RECORD])))
        if wrong := [n for n in range(self._sessions) if lines[f"job{n}"] != 1]:
            yield f"not learned exactly once: {wrong}"
        if not len(facts) == len(records) == sum(records.values()) == self._sessions:
            yield f"{len(facts)} facts and {sum(records.values())} records for {self._sessions} sessions"
        for counts in (self.served, spent_by_day()):
            yield from (
                f"{day} spent {tokens}" for day, tokens in counts.items() if tokens > self.daily_tokens
            )
        yield from ["two runs overlapped"] * bool(self.overlaps)
        yield from filter(None, [git(self.root, "status", "--porcelain", "--", "topics", RECORD)])


def _text_of(files):
    return "\n".join(file.read_text(encoding="utf-8") for file in files)
