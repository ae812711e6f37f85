"""Every test gets a throw-away home, and ways to run memkit as a user would."""

import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from memkit.workspace.workspace import Workspace
from tests.kit.clones import Clone, bare
from tests.kit.support import Cli, git

settings.register_profile(
    "quick", max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

_OWN_PREFIXES = (
    "AIDER_",
    "CLINE_",
    "GOOSE_",
    "KILO_",
    "MEMKIT_",
    "XDG_",
    "CLAUDE",
    "COPILOT_",
    "QWEN_",
    "CODEX_",
    "GEMINI_",
    "OPENCODE",
    "PI_",
    "CURSOR_",
    "GIT_",
)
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


@pytest.fixture
def notices():
    """What `wiki` has told the user."""
    return []


@pytest.fixture
def wiki(home, notices):
    """The same wiki as `memkit`'s, through the library. Its folder appears with the first write."""
    return Workspace(home / "memkit", notify=notices.append)


@pytest.fixture
def remote(tmp_path):
    """Empty, and with a HEAD that names a branch which memkit does not use."""
    return bare(tmp_path / "remote.git", "master")


@pytest.fixture
def pair(tmp_path, tmp_path_factory):
    """Two clones in step, beside `remote.git`. Made once, then copied."""
    made = tmp_path_factory.getbasetemp() / "pair"
    if not made.exists():
        making = tmp_path_factory.mktemp("making")
        Clone(making / "one", bare(making / "remote.git", "master")).sync()
        Clone(making / "two", making / "remote.git")
        for name in ("one", "two"):
            git(making / name, "remote", "set-url", "origin", "../remote.git")
        making.rename(made)
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    return Clone(tmp_path / "one"), Clone(tmp_path / "two")
