import pytest

from memkit.workspace.workspace import Workspace


@pytest.fixture
def wiki(home):
    (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
    return Workspace(home / "memkit")
