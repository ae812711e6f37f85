import itertools

import pytest

from memkit.agents.mcp.server import Memory
from tests.kit import events as e
from tests.kit.model_server import model_server


@pytest.fixture(autouse=True)
def git_user(home):
    (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")


@pytest.fixture
def say(home):
    """Import a session, a day after the last, in which the agent answers each of `prompts`."""
    days = itertools.count(1)

    def add(*prompts, reply="Done.", **options):
        day, texts = next(days), [text for prompt in prompts for text in (prompt, reply)]
        return e.add_session(home, f"s{day}", texts, start=f"2026-03-{day:02}T10:00:00", **options)

    return add


@pytest.fixture
def model(monkeypatch):
    with model_server(monkeypatch) as running:
        yield running


@pytest.fixture
def call():
    memory = Memory()
    return lambda tool, **arguments: memory.call(tool, arguments, "claude-code", e.SHOP)
