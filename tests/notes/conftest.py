import pytest


@pytest.fixture(autouse=True)
def git_user(home):
    (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
