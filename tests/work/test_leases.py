from datetime import timedelta

import pytest

from indexer.errors import MemkitError
from indexer.text.dates import now
from memkit.format.work_fields import HANDOFF, TASK
from memkit.sync.remote import OfflineError
from memkit.work import leases
from memkit.work.leases import Asker, TakenError
from memkit.work.tasks import NewTask, add_task
from memkit.workspace.workspace import Workspace
from tests.kit.races import race
from tests.kit.support import git
from tests.work.pages import KEY, ready, typed


@pytest.mark.parametrize("kind", [HANDOFF, TASK])
def test_the_life_of_a_claim(wiki, kind):
    typed(wiki, "Job", kind=kind.name)
    claimed = leases.claim(wiki, kind, "Job", Asker("codex", 5))
    assert (claimed.status, claimed.owner) == (kind.held, "codex")
    for step, name in (
        (leases.claim, "codex"),
        *((s, "pi") for s in (leases.claim, leases.renew, leases.release, leases.finish)),
    ):
        with pytest.raises(TakenError, match="by codex"):
            step(wiki, kind, "Job", Asker(name))
    assert leases.renew(wiki, kind, "Job", Asker("Codex")).lease.expires > claimed.lease.expires
    assert leases.release(wiki, kind, "Job", Asker()).lease == ("open", "", "", "")
    leases.claim(wiki, kind, "Job", Asker("pi"))
    finished = leases.finish(wiki, kind, "Job", Asker(), note="Merged.")
    assert (finished.status, finished.owner, finished.lease.expires) == (kind.finished, "pi", "")
    with pytest.raises(TakenError, match=f"already {kind.finished}"):
        leases.claim(wiki, kind, "Job", Asker("codex", force=True))


def test_a_claim_that_ran_out_goes_to_the_next_and_its_old_holder_is_told(wiki, monkeypatch):
    typed(wiki, "Job")
    with monkeypatch.context() as earlier:
        earlier.setattr(leases, "now", lambda: now() - timedelta(minutes=10))
        leases.claim(wiki, TASK, "Job", Asker("codex", 9))
    assert ready(wiki) == ["Job"]
    assert leases.claim(wiki, TASK, "Job", Asker("pi")).owner == "pi"
    with pytest.raises(TakenError, match="by pi"):
        leases.renew(wiki, TASK, "Job", Asker("codex"))


def test_a_claim_typed_by_hand_holds_until_it_is_taken_by_force(wiki):
    typed(wiki, "Job", 'status: In Progress\nowner: "[[lead]]"')
    with pytest.raises(TakenError, match="by lead"):
        leases.claim(wiki, TASK, "Job", Asker("pi"))
    assert leases.claim(wiki, TASK, "Job", Asker("pi", force=True)).owner == "pi"


def test_a_blocked_task_is_refused_and_the_next_ready_one_is_taken(wiki):
    typed(wiki, "Later", 'priority: 0\nblocked-by: "[[Sooner]]"')
    typed(wiki, "Sooner")
    with pytest.raises(TakenError, match=r"blocked by .*Sooner"):
        leases.claim(wiki, TASK, "Later", Asker("pi"))
    assert leases.claim_next(wiki, Asker("pi")).title == "Sooner"
    with pytest.raises(MemkitError, match="No task is ready"):
        leases.claim_next(wiki, Asker("pi"))


def test_a_broken_header_is_named_and_left_alone(wiki):
    file = typed(wiki, "Job", "title: a: b")
    before = file.read_bytes()
    with pytest.raises(MemkitError, match=r"tasks/Job\.md: Line 3"):
        leases.claim(wiki, TASK, "Job", Asker("pi"))
    assert file.read_bytes() == before


def test_in_a_subfolder_of_a_repository_a_claim_says_that_it_is_local(home, notices):
    git(home, "init", "code")
    git(home / "code", "remote", "add", "origin", home / "nowhere.git")
    wiki = Workspace(home / "code" / "wiki", notify=notices.append)
    task = add_task(wiki, NewTask("Job"))
    assert leases.claim(wiki, TASK, task.id, Asker("pi")).owner == "pi"
    assert "The claim is local" in notices[-1]


@pytest.mark.parametrize(("kind", "clones"), [("handoff", 0), ("task", 2)])
def test_of_racing_processes_one_wins(tmp_path, kind, clones):
    assert race(tmp_path, kind, rounds=1, processes=4, clones=clones) == []


@pytest.fixture
def clones(wiki, home, notices):
    add_task(wiki, NewTask("Job"))
    git(home, "clone", "--bare", wiki.root, "remote.git")
    for name in ("one", "two"):
        git(home, "clone", "remote.git", name)
    both = [Workspace(home / name, notify=notices.append) for name in ("one", "two")]
    for clone in both:
        clone.refresh()
    return both


def test_a_claim_pushes_itself_and_nothing_else(clones, home):
    one, two = clones
    add_task(one, NewTask("Not synced yet"))
    start = git(home / "remote.git", "rev-parse", "HEAD")
    task = leases.claim(one, TASK, "Job", Asker("codex"))
    assert git(home / "remote.git", "diff", "--name-only", start, "HEAD") == task.path
    with pytest.raises(TakenError, match="by codex"):
        leases.release(two, TASK, "Job", Asker())  # it has not seen the claim, so cannot mean to end it
    leases.release(one, TASK, "Job", Asker())
    leases.claim(two, TASK, "Job", Asker("pi"))
    leases.finish(two, TASK, "Job", Asker("pi"), note=f"Used {KEY}.")
    page = git(home / "remote.git", "show", f"HEAD:{task.path}")
    assert "status: closed" in page and page.count("Used") == 1 and KEY not in page


def test_offline_a_claim_is_refused_unless_local_and_closing_still_works(clones, home, notices):
    one, _ = clones
    (home / "remote.git").rename(home / "away.git")
    with pytest.raises(OfflineError, match="--local"):
        leases.claim(one, TASK, "Job", Asker("codex"))
    assert ready(one) == ["Job"]
    leases.claim(one, TASK, "Job", Asker("codex", local=True))
    assert "The claim is local" in notices[-1]
    assert leases.finish(one, TASK, "Job", Asker()).status == "closed"
    assert "on this machine only" in notices[-1]


def test_a_local_claim_loses_to_one_that_the_remote_accepted(clones):
    one, two = clones
    leases.claim(one, TASK, "Job", Asker("codex", local=True))
    leases.claim(two, TASK, "Job", Asker("pi"))
    with pytest.raises(TakenError, match="by pi"):
        leases.renew(one, TASK, "Job", Asker("codex"))
