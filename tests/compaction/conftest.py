import pytest

from tests.compaction.shop import Shop, extracts
from tests.kit.model_server import model_server


@pytest.fixture
def server(monkeypatch):
    with model_server(monkeypatch) as running:
        running.answer = extracts
        yield running


@pytest.fixture
def shop(home, server):
    return Shop(home)
