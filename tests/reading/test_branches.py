import pytest

from memkit.reading.staleness import work_states
from memkit.workspace.projects import RECORD, Projects
from tests.kit.code_repository import CodeRepository
from tests.kit.support import git
from tests.kit.vaults import Vault, session_page

SUBJECT = "Cap the pool at twenty connections"
POOL = "import db\n" + "\n" * 9


@pytest.fixture(params=["the agent commits", "the person commits"])
def shop(request, home, tmp_path):
    """A repository whose branch `cap` holds a session's work, and a function that gives that work's state."""
    code = CodeRepository(tmp_path / "shop")
    code.commit("Start", 1, {"db/pool.py": POOL})
    git(code.root, "switch", "--create", "cap")
    code.commit(SUBJECT, 2, {"db/pool.py": POOL + "LIMIT = 20\n"})
    git(code.root, "switch", "main")
    code.commit("Something else", 4, {"README": "Shop\n"})
    turns = ["user: Cap the pool", "Edit: `db/pool.py`"]
    turns += [f'Bash: `git commit -am "{SUBJECT}"`'] * (request.param == "the agent commits")
    page = session_page("cap", *turns, day=2, project="shop", branch="cap", files=["db/pool.py"])
    vault = Vault(
        home / "memkit", {"cap.md": page, "talk.md": session_page("talk", "user: Hm", project="shop")}
    )
    projects = Projects(vault.root)
    projects.assign(str(code.root))
    vault.write({RECORD: "".join(f"{line}\n" for line in projects.new_lines)})

    def state(ref="cap", cwd=code.root):
        return work_states(vault.workspace, [vault.entry(ref)], str(cwd))[0].sentence

    return code, state


def test_unmerged_work_is_on_its_branch_until_that_is_deleted(shop, home):
    code, state = shop
    code.commit("Change the same file", 6, {"db/pool.py": "import os\n" + POOL})
    assert state() == "Its work is still on branch cap."
    assert state("talk") == state(cwd=home) == ""
    git(code.root, "branch", "-D", "cap")
    assert state() == "Whether main has its work cannot be told."


@pytest.mark.parametrize("how", ["merge", "rebase", "squash", "squash with subjects"])
def test_work_reaches_the_default_branch_however_it_is_merged(shop, how):
    code, state = shop
    if how != "squash":
        code.commit("Change the same file", 6, {"db/pool.py": "import os\n" + POOL})
    if how.startswith("squash"):
        git(code.root, "merge", "--squash", "cap")
        code.commit("Harden the pool (#12)" + f"\n\n* {SUBJECT}" * (how != "squash"), 8, {})
    else:
        git(code.root, *(("merge", "--no-edit") if how == "merge" else ("cherry-pick",)), "cap")
    assert state() == "Its work reached main."
