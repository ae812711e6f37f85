import pytest

from tests.kit.clones import Clone
from tests.kit.histories import history


@pytest.fixture
def logs(home):
    return history(home / "logs")


@pytest.fixture
def shop(home, logs):
    """The default wiki, with the five sessions of `history`."""
    clone = Clone(home / "memkit")
    clone.take(home / "logs")
    return clone
