"""What was withdrawn, or never offered, does not reach the remote."""

import pytest

from indexer.errors import MemkitError
from memkit.notes.remembering import remember
from memkit.removal.forgetting import Target, forget
from memkit.removal.scrubbing import scrub
from memkit.sync.run import init_from
from memkit.sync.scanning import SecretFoundError
from memkit.work.board import Board
from memkit.work.tasks import NewTask, add_task
from tests.kit.clones import Clone, bare, converge, in_git
from tests.kit.support import claude_log, configure, git

SAID = ["Draft the quibble letter", "Here it is.", "Then tune the pool", "It has ten sockets."]


@pytest.fixture
def shared(tmp_path):
    return tmp_path / "remote.git"


@pytest.mark.parametrize("what", ["page", "turn", "project"])
def test_what_was_forgotten_before_its_first_push_is_not_pushed(tmp_path, pair, shared, what):
    one, two = pair
    one.take(claude_log(tmp_path, "s1", SAID))
    two.take(claude_log(tmp_path, "s2", ["other words"], cwd="/work/bank"))
    two.sync()
    (page,) = one.sessions()
    refs = {"page": page.id, "turn": f"{page.id}#{page.turns[1].id}"}
    forget(one.workspace, Target(refs[what]) if what in refs else Target(project="shop"))
    converge(one, two)
    assert not in_git(shared, "quibble") and in_git(shared, "ten sockets") == (what == "turn")


def test_a_teammates_forget_also_holds_for_my_unpushed_import(tmp_path, pair, shared):
    for clone in pair:
        clone.take(claude_log(tmp_path, "s1", SAID))
    forget(pair[0].workspace, Target(pair[0].sessions()[0].id))
    converge(*pair)
    assert not in_git(shared, "quibble")


@pytest.mark.parametrize("rule", ["exclude_projects = ['payroll']", "exclude_paths = ['/work/payroll']"])
def test_a_project_excluded_after_its_import_stays_here_until_it_is_let_in(tmp_path, pair, shared, rule):
    one, _ = pair
    one.take(claude_log(tmp_path, "s1", SAID, cwd="/work/payroll"))
    one.take(claude_log(tmp_path, "s2", ["other words"]))
    remember(one.workspace, "The quibble bonus is due", note_type="decision", project="payroll")
    configure(f"[capture]\n{rule}\n")
    for _ in range(2):
        one.sync()
    assert in_git(shared, "other words") and not in_git(shared, "quibble") and not in_git(shared, "payroll")
    assert len(one.sessions()) == 2 and git(one.root, "status", "--porcelain") == ""
    configure("")
    one.sync()
    assert in_git(shared, "quibble letter") and in_git(shared, "quibble bonus")


def test_an_excluded_sessions_later_turns_are_not_pushed(tmp_path, pair, shared):
    one, two = pair
    one.take(claude_log(tmp_path, "s1", SAID[:2]))
    one.sync()
    one.take(claude_log(tmp_path, "s1", SAID))
    configure("[capture]\nexclude_projects = ['shop']\n")
    converge(one, two)
    assert two.said() == SAID[:2] and not in_git(shared, "sockets")


@pytest.mark.parametrize("untracked", [False, True])
def test_a_page_that_git_is_told_to_ignore_later_is_not_pushed_or_named(tmp_path, pair, shared, untracked):
    one, _ = pair
    one.take(claude_log(tmp_path, "s1", SAID))
    (page,) = one.sessions()
    one.write("Plan.md", f"See [[{page.path[:-3]}]] first.\n")
    one.write(".gitignore", "sessions/\n")
    if untracked:
        git(one.root, "rm", "--quiet", "--cached", page.path)
    one.sync()
    assert not in_git(shared, "quibble") and in_git(shared, " first.") and one.said() == SAID


def test_a_page_with_a_private_block_waits_while_the_rest_is_pushed(pair, shared):
    one, _ = pair
    one.write("Supplier.md", "It renews in April.\n<private>The quibble rebate.</private>\n")
    one.write("Tags.md", "Wrap such text in `<private>` tags.\n")
    one.sync()
    assert in_git(shared, "Wrap such") and not in_git(one.root, "quibble")
    assert "Supplier.md:2 holds a <private> block" in one.notices[-1]


@pytest.mark.parametrize("remedy", ["scrub", "by hand"])
def test_text_marked_private_after_its_commit_is_not_pushed(tmp_path, pair, shared, remedy):
    one, _ = pair
    one.take(claude_log(tmp_path, "s1", SAID))
    (page,) = one.sessions()
    one.replace(page.path, "ten sockets", "<private>ten sockets</private>")
    with pytest.raises(SecretFoundError, match="memkit scrub"):
        one.sync()
    scrub(one.workspace) if remedy == "scrub" else one.replace(
        page.path, "<private>ten sockets</private>", ""
    )
    one.sync()
    assert in_git(shared, "tune the pool") and not in_git(shared, "ten sockets")


def test_a_wiki_with_pages_of_its_own_does_not_join_another(tmp_path, pair, shared):
    mine = Clone(tmp_path / "mine")
    mine.take(claude_log(tmp_path, "s1", SAID))
    with pytest.raises(MemkitError, match="new folder"):
        init_from(mine.workspace, str(shared))
    assert git(mine.root, "remote") == "" and mine.said() == SAID


def test_sync_goes_to_the_remote_that_the_branch_tracks(tmp_path, pair, shared):
    one, _ = pair
    git(one.root, "remote", "add", "team", bare(tmp_path / "team.git"))
    git(one.root, "push", "--quiet", "--set-upstream", "team", "HEAD")
    one.write("Plan.md", "The quibble plan.\n")
    one.sync()
    assert in_git(tmp_path / "team.git", "quibble") and not in_git(shared, "quibble")


def test_ignoring_a_copy_leaves_its_original_alone(tmp_path, pair, shared):
    one, two = pair
    one.take(claude_log(tmp_path, "s1", SAID))
    one.sync()
    one.write("drafts/Copy.md", one.sessions()[0].text + "\nA zebra remark.\n")
    git(one.root, "add", "drafts")
    git(one.root, "commit", "--quiet", "--message", "Draft")
    one.write(".gitignore", "drafts/\n")
    one.sync(), two.sync()
    assert two.said() == SAID and not in_git(shared, "zebra") and "zebra" in one.read("drafts/Copy.md")


def test_a_link_that_memkit_writes_names_an_ignored_page_by_its_id(pair):
    one, _ = pair
    one.write(".gitignore", "tasks/Ask*\n")
    first = add_task(one.workspace, NewTask("Ask about the quibble", project=""))
    second = add_task(one.workspace, NewTask("Sign", project="", blocked_by=[first.id]))
    assert not in_git(one.root, "quibble") and first.id in one.read(second.path)
    assert [task.id for task in Board.load(one.workspace.refresh()).ready()] == [first.id]


def test_a_record_in_another_encoding_does_not_stop_a_page_from_being_kept_back(tmp_path, pair, shared):
    one, two = pair
    two.write("records/projects.txt", "café\tpath:/work/café\n".encode("cp1252"))
    converge(two, one)
    one.take(claude_log(tmp_path, "s1", SAID), project="shop")
    one.write(".gitignore", "sessions/\n")
    assert one.sessions() and one.sync().pushed and not in_git(shared, "quibble")
