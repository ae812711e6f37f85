import pytest

from memkit.workspace.workspace import Workspace


@pytest.fixture
def notices():
    return []


@pytest.fixture
def wiki(home, notices):
    return Workspace(home / "memkit", notify=notices.append)
