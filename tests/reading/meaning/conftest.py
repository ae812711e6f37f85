import pytest

from tests.kit.vaults import Vault, session_page


@pytest.fixture
def vault(home):
    """The default wiki, with a session on each of four subjects. What it tells the user is in `notices`."""
    pages = {
        "auth.md": session_page("auth", "user: Fixed the login auth hole.", day=1, project="shop"),
        "pool.md": session_page(
            "pool",
            "user: Why do requests hang?",
            "Bash: grep -r timeout db/",
            "agent: The pool is capped at 20 connections in db/pool.py.",
            "user: Leave it so.",
            day=2,
            project="shop",
        ),
        "ship.md": session_page("ship", "user: We deploy on Tuesdays, after a check.", day=3, project="blog"),
        "bill.md": session_page("bill", "user: Each invoice rounds to the cent.", day=4, project="blog"),
    }
    made = Vault(home / "memkit", pages)
    made.notices = []
    made.workspace.notify = made.notices.append
    return made
