import pytest

from memkit.format.resuming import resume_line


def test_a_session_is_resumed_in_its_own_client():
    assert resume_line("codex", "0199-ab") == "codex resume 0199-ab"
    assert resume_line("aider", "0199-ab") == ""


@pytest.mark.parametrize("session", ["", "--yolo", "a b", "a;b", "$(a)", "a`b`", "a\n", "../a", "%A%", "é"])
def test_an_id_that_a_shell_or_the_client_could_misread_gives_no_line(session):
    assert resume_line("claude-code", session) == ""
