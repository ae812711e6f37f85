import pytest

from indexer.errors import MemkitError, NotFoundError
from memkit.format.work_fields import TASK
from memkit.reading.viewer import Level, Viewer
from memkit.work.items import find_item
from memkit.work.tasks import NewTask, TaskEdit, add_task, update_task
from tests.kit.support import git, snapshot
from tests.work.pages import KEY, board, ready, typed


def add(wiki, title, **more):
    return add_task(wiki, NewTask(title, **more))


def test_a_link_names_the_file_and_survives_a_rename(wiki):
    first = add(wiki, "CI/CD: fix [the] build " + "again " * 40)
    second = add(wiki, "Deploy", blocked_by=[first.id[:5]])
    (link,) = second.fields["blocked-by"]
    assert (wiki.root / "tasks" / f"{link[2:-2]}.md").is_file()
    (wiki.root / first.path).rename(wiki.root / "Renamed.md")
    third = add(wiki, "Announce", blocked_by=["Renamed"])
    assert third.fields["blocked-by"] == [f"[[Renamed|Renamed ({first.id})]]"]
    (wiki.root / "Renamed.md").rename(wiki.root / "Renamed again.md")
    assert board(wiki).blockers == {second.id: [first.id], third.id: [first.id]}


def test_a_cycle_is_refused_with_its_path_and_changes_nothing(wiki):
    a = add(wiki, "A")
    b = add(wiki, "B", blocked_by=[a.id])
    c = add(wiki, "C", blocked_by=[b.id])
    before = snapshot(wiki.root / "tasks")
    with pytest.raises(MemkitError, match=rf"{a.id} \(A\) -> {c.id} \(C\) -> {b.id} \(B\) -> {a.id}"):
        update_task(wiki, a.id, TaskEdit(block=[c.id]))
    for edit in (TaskEdit(block=[a.id]), TaskEdit(parent=a.id)):
        with pytest.raises(MemkitError, match="cycle"):
            update_task(wiki, a.id, edit)
    with pytest.raises(MemkitError, match="cycle"):
        add(wiki, "Part of A", parent=a.id, blocked_by=[c.id])
    assert snapshot(wiki.root / "tasks") == before


def test_an_update_changes_only_its_own_bytes(wiki):
    typed(wiki, "One"), typed(wiki, "Two")
    file = wiki.root / "tasks" / "Mine.md"
    head = "\ufeff---\r\ntype: task # mine\r\nzip: 0123\r\nupdated: {}\r\n"
    file.write_bytes((head.format("2020-01-01") + "depends_on:\r\n  - One\r\n---\r\nText\r\n").encode())
    task = update_task(wiki, "mine", TaskEdit(block=["Two", "One"], priority=1))
    rest = 'depends_on:\r\n  - One\r\n  - "[[tasks/Two]]"\r\npriority: 1\r\n---\r\nText\r\n'
    assert file.read_bytes() == (head.format(task.fields["updated"]) + rest).encode()
    update_task(wiki, "mine", TaskEdit(unblock=["One", "Two"]))
    assert ready(wiki) == ["Mine", "One", "Two"]


def test_a_task_can_be_retitled_parked_and_reopened(wiki):
    task = add(wiki, "Old #words")
    update_task(wiki, task.id, TaskEdit(title="New", status="Deferred", note="Not before May."))
    text = (wiki.root / task.path).read_text()
    assert ready(wiki) == []
    assert "# New\n" in text and "Old" not in text and text.endswith("Not before May.\n")
    assert update_task(wiki, task.id, TaskEdit(status="todo")).fields["status"] == "open"


def test_the_link_to_a_deleted_task_can_be_removed(wiki):
    gone = add(wiki, "Gone")
    task = add(wiki, "Stays", blocked_by=[gone.id])
    (wiki.root / gone.path).unlink()
    assert "blocked-by" not in update_task(wiki, task.id, TaskEdit(unblock=[gone.id])).fields


def test_text_is_redacted_and_inert(wiki):
    task = add(wiki, f"Rotate {KEY}", description=f"---\nstatus: closed\n![](https://x.example) [[y]] {KEY}")
    update_task(wiki, task.id, TaskEdit(note=KEY))
    text = (wiki.root / task.path).read_text()
    assert KEY[4:] not in git(wiki.root, "log", "-p")
    assert task.status == "open" and "[[y]]" not in text and "](https" not in text


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (NewTask(" \n"), "empty"),
        (NewTask("x", priority=9), "priority"),
        (NewTask("x", parent="no"), "No task"),
    ],
)
def test_bad_input_is_refused(wiki, new, cause):
    with pytest.raises(MemkitError, match=cause):
        add_task(wiki, new)


def test_a_new_repository_becomes_the_tasks_project(wiki, home, monkeypatch):
    assert add(wiki, "General").project == ""
    git(home, "init", "shop")
    monkeypatch.chdir(home / "shop")
    task = add(wiki, "Ours")
    assert task.project == wiki.project_at() == "shop"
    with pytest.raises(NotFoundError):
        find_item(wiki.index, TASK, task.id, Viewer(wiki, Level.ASKING, "blog").scope)


def test_the_commands_from_an_empty_home(memkit):
    first = memkit.json("task", "add", "First")["id"]
    second = memkit.json("task", "add", "Second", "--blocked-by", first, "-p", "P1")["id"]
    assert [row["id"] for row in memkit.json("task", "ready")] == [first]
    assert memkit.json("task", "claim", "--as", "codex")["status"] == "in-progress"
    assert "by codex" in memkit("task", "claim", first, "--as", "pi", status=1).stderr
    assert "t1 --> t2" in memkit("task", "graph").stdout
    assert memkit.json("task", "close", first)["unblocked"] == [second]
    assert "1 closed" in memkit("task", "list").stdout
