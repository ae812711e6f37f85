import json

import pytest

from indexer.errors import MemkitError
from memkit.agents.mcp.caller import Caller
from memkit.agents.mcp.reading import related
from memkit.reading.reader import Reader
from memkit.reading.viewer import Level, Viewer
from memkit.reading.why import reasons_for
from tests.kit.code_repository import CodeRepository
from tests.kit.support import git
from tests.kit.vaults import Vault, session_page

CAP = "The pool now stops at 20 connections, because the database refuses more than that."
RETRY = "Retries wait twice as long each time, so that a restart is not swamped."


@pytest.fixture
def vault(home):
    def page(name, day, *turns):
        return session_page(name, *turns, day=day, project="shop", files=["db/pool.py"])

    pages = {
        "cap.md": page(
            "cap",
            2,
            "user: Rename the helper in the pool module",
            "Edit: `db/pool.py`",
            "agent: Renamed it.",
            "user: Checkout times out under load, so cap the connections",
            "agent: Let me look.",
            "user: go on",
            "Edit: `/elsewhere/shop/db/pool.py`",
            f"agent: {CAP}",
        ),
        "retry.md": page(
            "retry",
            9,
            "user: Make the pool retry with a backoff",
            "Edit: `db/pool.py`",
            f"agent: {RETRY}",
            'Bash: `git commit -am "Retry connections with a backoff"`',
        ),
    }
    return Vault(home / "memkit", pages)


@pytest.fixture
def code(tmp_path):
    repository = CodeRepository(tmp_path / "shop")
    repository.commit("Start", 1, {"db/pool.py": "import db\n"})
    return repository


def why(vault, code, place, *viewer):
    vault.workspace.refresh()
    return reasons_for(Reader(Viewer(vault.workspace, *viewer)), place, str(code.root)).found


def both_changes(code):
    code.commit("Cap the connections", 2, {"db/pool.py": "import db\nLIMIT = 20\n"})
    code.commit("Retry connections with a backoff", 9, {"db/pool.py": "import db\nLIMIT = 20\nBACKOFF = 2\n"})


def test_a_line_leads_to_the_exchange_that_explains_it(vault, code):
    both_changes(code)
    [reason] = why(vault, code, "db/pool.py:2")
    assert [(said.ref, said.speaker) for said in reason.quotes] == [
        ("cap#turn0003", "user"),
        ("cap#turn0007", "agent"),
    ]
    assert (reason.commit.subject, reason.quotes[1].text) == ("Cap the connections", CAP)
    assert why(vault, code, "db/pool.py#L3")[0].attribution.evidence == "it made the commit"


def test_a_line_that_no_session_wrote_names_none(vault, code):
    both_changes(code)
    code.commit("Tune it by hand", 28, {"db/pool.py": "import db\nLIMIT = 25\nBACKOFF = 2\n"})
    assert why(vault, code, "db/pool.py:1") == why(vault, code, "db/pool.py:2") == []


def test_a_file_gives_its_changes_newest_first_also_after_a_rename(vault, code):
    both_changes(code)
    (code.root / "db/pool.py").rename(code.root / "db/my pool é.py")
    code.commit("Rename it", 20, {})
    assert [reason.page.id for reason in why(vault, code, "db/my pool é.py")] == ["retry", "cap"]
    assert [reason.page.id for reason in why(vault, code, "db/my pool é.py:2")] == ["cap"]


def test_a_squash_leads_to_the_session_that_fits_the_line(vault, code):
    message = "Harden the pool (#12)\n\n* Cap the connections\n\n* Retry connections with a backoff"
    code.commit(
        message,
        15,
        {"db/pool.py": "import db\nCONNECTIONS = 20  # the database refuses more\nwait *= 2  # retries\n"},
    )
    assert [reason.page.id for reason in why(vault, code, "db/pool.py:2")] == ["cap", "retry"]
    assert why(vault, code, "db/pool.py:3")[0].page.id == "retry"


def test_an_uncommitted_line_leads_to_the_last_edit_since_the_last_commit(vault, code):
    code.commit("Cap the connections", 2, {"db/pool.py": "import db\nLIMIT = 20\n"})
    (code.root / "db/pool.py").write_text("import db\nLIMIT = 20\nBACKOFF = 2\n")
    assert [(r.page.id, r.commit.hash) for r in why(vault, code, "db/pool.py:3")] == [("retry", "")]


def test_an_agent_gets_only_its_own_projects_sessions(vault, code):
    both_changes(code)
    assert why(vault, code, "db/pool.py:2", Level.ASKING, "shop")
    assert why(vault, code, "db/pool.py:2", Level.ASKING, "blog") == []


@pytest.mark.parametrize(
    ("place", "told"),
    [
        ("db/pool.py:9", "Give one from 1 to 1"),
        ("db/pool.py:0", "has no line 0"),
        ("db/none.py", "never had"),
        ("db/none.py:1", "There is no file"),
        ("db", "Give one file"),
        ("../home/memkit/cap.md:1", "Give one file"),
    ],
)
def test_a_wrong_place_is_named(vault, code, place, told):
    with pytest.raises(MemkitError, match=told):
        why(vault, code, place)


def test_the_command_gives_search_rows_with_their_commit(vault, code, memkit):
    both_changes(code)
    vault.write(
        {"notes/fix.md": "---\ntype: correction\nid: fix\nretracts:\n  - cap#turn0007\n---\nIt is 50.\n"}
    )
    [row] = json.loads(memkit("why", "pool.py:2", "--json", cwd=code.root / "db").stdout)
    assert (row["session"], row["commit"]) == ("cap", git(code.root, "rev-parse", "HEAD^"))
    assert CAP in row["excerpt"] and row["correction"] == "It is 50."
    assert "No session accounts for" in memkit("why", "db/pool.py:1", "--root", code.root).stdout
    assert "in no git repository" in memkit("why", "db/pool.py", status=1).stderr


def test_an_agent_gets_the_same_through_related(vault, code):
    both_changes(code)
    told = related(Caller(vault.workspace, "codex", "shop", str(code.root)), "db/pool.py:2")
    assert f"[cap#turn0007] agent: {CAP}" in told and "retry" not in told
    with pytest.raises(MemkitError, match="No page of this project"):
        related(Caller(vault.workspace, "codex", "blog", str(code.root)), "db/pool.py")


def one_session(vault, *turns, name="solo", day=12, files=("db/tax.py",), **fields):
    opening = "user: Round the sales tax to whole cents"
    page = session_page(name, opening, *turns, day=day, project="shop", files=list(files), **fields)
    vault.write({f"{name}.md": page})


@pytest.mark.parametrize(
    ("command", "stands"),
    [
        ("git checkout -- db/tax.py", False),
        ("git restore db/", False),
        ("git reset --hard HEAD", False),
        ("git stash", False),
        ("git stash && make test && git stash pop", True),
        ("git stash list", True),
        ("git restore --staged db/tax.py", True),
        ("git checkout -b cents", True),
        ("git checkout -- db/pool.py", True),
    ],
)
def test_an_edit_that_was_undone_accounts_for_nothing(vault, code, command, stands):
    one_session(vault, "Edit: `db/tax.py`", f"Bash: `{command}`")
    code.commit("Round the sales tax to cents", 12, {"db/tax.py": "PLACES = 2\n"})
    assert bool(why(vault, code, "db/tax.py:1")) == stands


@pytest.mark.parametrize(
    ("subject", "is_named"), [("Round sales tax to cents", True), ("Exempt books from customs duty", False)]
)
def test_a_commit_days_after_an_edit_must_be_on_its_subject(vault, code, subject, is_named):
    one_session(vault, "Edit: `db/tax.py`")
    code.commit(subject, 15, {"db/tax.py": "X = 2\n"})
    assert bool(why(vault, code, "db/tax.py:1")) == is_named


def test_a_teammates_commit_is_not_credited_to_the_users_session(vault, code, memkit):
    git(code.root, "config", "user.name", "Me")
    git(code.root, "config", "user.email", "me@example.com")
    git(code.root, "commit", "--amend", "--no-edit", "--author=Me <me@example.com>")
    one_session(vault, "Edit: `db/tax.py`")
    code.commit("Round the sales tax to cents", 12, {"db/tax.py": "PLACES = 2\n"})
    git(code.root, "commit", "--amend", "--no-edit", "--author=Me <other-address@example.com>")
    assert why(vault, code, "db/tax.py:1")
    git(code.root, "commit", "--amend", "--no-edit", "--author=Teammate <t@example.com>")
    assert "by Teammate" in memkit("why", "db/tax.py:1", "--root", code.root).stdout


def test_namesakes_in_other_folders_neither_hide_the_session_nor_pass_for_it(vault, code):
    one_session(vault, "Edit: `db/tax.py`", day=11)
    for number in range(12):
        one_session(vault, "Edit: `tax.py`", name=f"n{number}", files=[f"x{number}/tax.py"], folder="/shop/x")
    code.commit("Save work", 12, {"db/tax.py": "X = 2\n"})
    assert [reason.page.id for reason in why(vault, code, "db/tax.py:1")] == ["solo"]


@pytest.mark.parametrize(
    ("committed", "is_named"), [("2026-03-12T10:05:00Z", True), ("2026-03-20T10:00:00Z", False)]
)
def test_an_edit_after_a_commit_counts_if_it_was_amended_but_not_if_rebased(
    vault, code, monkeypatch, committed, is_named
):
    one_session(vault, "Edit: `db/tax.py`")
    code.commit("Exempt books from customs duty", 12, {"db/tax.py": "X = 2\n"})
    monkeypatch.setenv("GIT_COMMITTER_DATE", committed)
    git(code.root, "commit", "--amend", "--no-edit", "--date=2026-03-12T09:30:00Z")
    assert bool(why(vault, code, "db/tax.py:1")) == is_named


@pytest.mark.parametrize("was_taken", [False, True])
def test_edits_of_most_of_a_commits_files_count_unless_an_earlier_commit_took_them(vault, code, was_taken):
    files = ["db/tax.py", "db/cart.py", "db/bill.py"]
    one_session(vault, *(f"Edit: `{file}`" for file in files), files=files)
    if was_taken:
        code.commit("Round the sales tax to cents", 12, dict.fromkeys(files, "X = 1\n"))
    code.commit("Tidy leftover odds and ends", 12, dict.fromkeys([*files, "deps.lock"], "X = 2\n"))
    git(code.root, "commit", "--amend", "--no-edit", "--date=2026-03-12T12:00:00Z")
    told = "it edited 3 of the commit's 4 files, but shows no edit of this one"
    assert [reason.attribution.evidence for reason in why(vault, code, "deps.lock:1")] == [told] * (
        not was_taken
    )
