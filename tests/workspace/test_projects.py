"""Which project a session is filed under, and which sessions are left out."""

import pytest

from indexer.db.catalog import Scope, entries
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_everywhere
from memkit.machine import places
from memkit.machine.deleting import delete
from memkit.workspace.projects import RECORD, Projects
from memkit.workspace.workspace import Workspace
from tests.kit.support import claude_log, configure, git, snapshot


def repository(folder, remote=""):
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    git(folder, "commit", "-q", "--allow-empty", "-m", "start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def filed(wiki):
    return {
        entry.session: entry.project for entry in entries(Workspace(wiki).refresh(), Scope(types=["session"]))
    }


@pytest.fixture
def projects_of(home):
    def run(chosen="", **folders):
        logs = [
            claude_log(home / "logs" / str(cwd).replace("/", "-"), name, [f"About {name}"], cwd=cwd)
            for name, cwd in folders.items()
        ]
        import_everywhere(Workspace.locate(), ImportRequest(logs, project=chosen))
        return filed(home / "memkit")

    return run


def test_worktrees_subfolders_and_clones_are_one_project(projects_of, tmp_path, home):
    main = repository(tmp_path / "checkout", "git@example.com:acme/Shop.git")
    clone = repository(tmp_path / "elsewhere", "https://me:t0ps3cret@example.com/acme/shop")
    git(main, "worktree", "add", "-q", tmp_path / "feature")
    found = projects_of(a=main, b=main / "src" / "gone", c=tmp_path / "feature", d=clone)
    assert set(found.values()) == {"shop"}
    assert "t0ps3cret" not in repr(snapshot(home / "memkit"))


def test_a_worktree_without_a_remote_goes_by_gits_common_directory(projects_of, tmp_path):
    main = repository(tmp_path / "shop")
    git(main, "worktree", "add", "-q", tmp_path / "feature")
    assert projects_of(a=tmp_path / "feature") == {"a": "shop"}


def test_two_repositories_of_one_name_do_not_mix(projects_of, tmp_path):
    projects_of(a=repository(tmp_path / "one" / "api", "git@example.com:acme/api.git"))
    found = projects_of(b=repository(tmp_path / "two" / "api", "git@example.com:zeta/api.git"))
    assert found == {"a": "api", "b": "zeta-api"}


def test_a_folder_that_is_gone_goes_to_the_project_above_it(projects_of, tmp_path):
    main = repository(tmp_path / "checkout", "git@example.com:acme/shop.git")
    projects_of(a=main)
    delete(main)
    found = projects_of(
        b=main / ".claude/worktrees/fix", c=main / "docs", d=tmp_path / "checkout.worktrees/x"
    )
    assert set(found.values()) == {"shop"}


def test_without_git_a_subfolder_joins_its_parent_in_whatever_order(projects_of):
    found = projects_of(a="/work/shop/src", b="/work/shop", c="/work/shop/docs")
    assert set(found.values()) == {"shop"}


def test_a_home_folder_does_not_swallow_the_projects_in_it(projects_of):
    projects_of(a="/home/dev")
    assert projects_of(b="/home/dev/shop") == {"a": "dev", "b": "shop"}


def test_a_chosen_project_wins_and_is_remembered(projects_of):
    projects_of("My Store", a="/work/shop")
    assert projects_of(b="/work/shop") == {"a": "my-store", "b": "my-store"}


def test_excluded_projects_and_paths_leave_no_trace(projects_of, home):
    configure('[capture]\nexclude_projects = ["payroll"]\nexclude_paths = ["/clients/*"]')
    assert projects_of(a="/work/shop", b="/work/payroll", c="/clients/zeta/app") == {"a": "shop"}
    kept = snapshot(home / "memkit")
    assert "payroll" not in repr(kept) and "zeta" not in repr(kept)
    places.config_file().write_text("")
    assert len(projects_of(b="/work/payroll")) == 2


def test_a_bound_project_goes_to_its_own_wiki_only(projects_of, home):
    configure('[[bind]]\nwiki = "~/zeta-wiki"\nfolders = ["/clients/zeta"]')
    assert projects_of(a="/work/shop", b="/clients/zeta/app") == {"a": "shop"}
    assert filed(home / "zeta-wiki") == {"b": "app"}
    assert Workspace.locate(cwd="/clients/zeta/app/src").root == home / "zeta-wiki"


@pytest.mark.parametrize(
    ("one", "same"),
    [
        (r"C:\work\shop", "c:/Work/Shop/"),
        (r"\\?\C:\work\shop", "/mnt/c/work/shop/src"),
        (r"\\wsl.localhost\Ubuntu\home\dev\shop", "/home/dev/shop"),
        ("/Users/dev/Code/shop", "/Users/dev/code/Shop"),
        ("/work/caf\u00e9/shop", "/work/cafe\u0301/shop"),
        ("/Users/dev/conductor/workspaces/shop/oslo", "/Users/dev/conductor/workspaces/shop/lima/web"),
        ("/Users/dev/conductor/workspaces/shop/oslo", "/Users/dev/code/shop"),
        ("/Users/dev/code/shop", "/Users/dev/.codex/worktrees/4f2a/shop"),
        ("/Users/dev/code/shop/.conductor/oslo", "/Users/dev/.cursor/worktrees/shop/xkq"),
    ],
)
def test_two_spellings_of_a_folder_are_one_project_in_either_order(tmp_path, one, same):
    for first, second in ((one, same), (same.removesuffix("/src"), one)):
        projects = Projects(tmp_path)
        assert [projects.assign(first), projects.assign(second)] == ["shop", "shop"]
        assert projects.assign("/Users/dev/conductor/workspaces/blog/oslo") == "blog"


def test_letter_case_tells_two_linux_folders_apart(tmp_path):
    projects = Projects(tmp_path)
    assert projects.assign("/work/shop") != projects.assign("/work/Shop")


def test_a_link_and_its_folder_are_one_project(projects_of, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "shop")
    assert projects_of(a=tmp_path / "link", b=tmp_path / "shop") == {"a": "shop", "b": "shop"}


def test_workspaces_that_an_older_wiki_filed_apart_keep_their_projects(tmp_path):
    folder = "/Users/dev/conductor/workspaces/shop"
    (tmp_path / "records").mkdir()
    (tmp_path / RECORD).write_text("".join(f"{name}\tfolder:{folder}/{name}\n" for name in ("oslo", "lima")))
    assert [Projects(tmp_path).known_name(f"{folder}/{name}") for name in ("oslo", "lima")] == [
        "oslo",
        "lima",
    ]


@pytest.mark.parametrize("remote", ["git@example.org:globex/api.git", ""])
def test_a_folder_given_to_another_repository_is_another_project(projects_of, tmp_path, remote):
    folder = repository(tmp_path / "api", "git@example.com:acme/api.git")
    projects_of(a=folder)
    delete(folder)
    repository(folder, remote)
    assert Workspace.locate().project_at(str(folder)) is None
    found = projects_of(b=folder)
    assert found["a"] != found["b"] == Workspace.locate().project_at(str(folder))


def test_a_repository_keeps_its_project_when_its_remote_is_renamed(projects_of, tmp_path):
    folder = repository(tmp_path / "checkout", "git@example.com:acme/shop.git")
    projects_of(a=folder)
    git(folder, "remote", "set-url", "origin", "git@example.com:newco/store.git")
    assert projects_of(b=folder) == {"a": "shop", "b": "shop"}


@pytest.mark.parametrize("setting", ["exclude_projects", "bind"])
def test_a_projects_name_covers_its_subfolders_without_git(projects_of, setting):
    bind = '[[bind]]\nwiki = "~/other"\nprojects = ["Payroll"]'
    configure(bind if setting == "bind" else '[capture]\nexclude_projects = ["Payroll"]')
    assert projects_of(a="/work/shop", b="/work/payroll/src") == {"a": "shop"}
