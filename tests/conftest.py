"""Every test gets a throw-away home, and ways to run memkit as a user would."""

import os

import pytest
from hypothesis import HealthCheck, settings

from tests.kit.support import Cli

settings.register_profile(
    "quick", max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

_OWN_PREFIXES = ("MEMKIT_", "XDG_", "CLAUDE_", "CODEX_", "GEMINI_", "OPENCODE_", "PI_", "CURSOR_", "GIT_")
_OWN_NAMES = ("DSH_HOME", "GROK_HOME", "HERMES_HOME", "APPDATA", "LOCALAPPDATA", "NO_COLOR")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith(_OWN_PREFIXES) or name in _OWN_NAMES:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def memkit(home):
    """The real command, on the default wiki of the throw-away home."""
    return Cli(home / "memkit")
