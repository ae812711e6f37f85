import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit.format.work_fields import TASK, Lease, priority_named, state_named
from memkit.work.board import Board
from memkit.work.diagram import connected, mermaid, unfinished_and_linked
from memkit.work.items import WorkItem
from tests.kit.beads import expected_ready
from tests.work.pages import board, ready, typed


def task(name, status="open", title="", **fields):
    state, lease = state_named(status), Lease(status)
    return WorkItem(
        TASK, name, f"tasks/{name}.md", name, title or name, "", "", state, lease, 2, True, fields
    )


@pytest.mark.parametrize(
    ("state", "spellings"),
    [
        ("open", ["", "Open", "to do", "TODO", "[ ]", "not-started"]),
        ("held", ["in-progress", "In Progress", "in_progress", "🚧 doing", "[[Claimed]]"]),
        ("finished", ["closed", "Done", "✅ completed", "won't fix", "cancelled", "[x]"]),
        ("paused", ["blocked", "someday", "on hold", "❓"]),
    ],
)
def test_statuses_as_people_type_them(state, spellings):
    assert {state_named(spelling) for spelling in spellings} == {state}


def test_priorities_as_people_type_them():
    assert [priority_named(text) for text in ("0", "P1", " High ", "3.0", "soon")] == [0, 1, 1, 3, None]


@pytest.mark.parametrize(
    "header",
    [
        'blocked-by: "[[First step]]"',
        "blocked-by: [[first step]]",
        "Blocked_By:\n  - [[tasks/First step.md|the start]]",
        'depends-on: ["[[First step#Notes]]"]',
        "blocked-by: [[Gone]], [[First step]]",
        "blocked by: gone, abc1",
        'blocked-by: "[text](First%20step.md)"',
        'blocked-by: "[[Its old name (abc1)]]"',
    ],
)
def test_links_as_people_type_them(wiki, header):
    first = typed(wiki, "First step", "id: abc1")
    typed(wiki, "Second", header)
    assert ready(wiki) == ["First step"]
    first.write_text("---\ntype: Task\nid: abc1\nStatus: Done\n---\n")
    assert ready(wiki) == ["Second"]


def test_ready_is_ordered_by_priority_and_then_age(wiki):
    typed(wiki, "Young", "created: 2026-03-05")
    typed(wiki, "Old", "created: 4 March 2026")
    typed(wiki, "Urgent", "priority: high\ncreated: 2026-03-06")
    typed(wiki, "Parked", "priority: 0\nstatus: someday")
    assert ready(wiki) == ["Urgent", "Old", "Young"]


def test_a_parent_waits_for_its_subtasks_and_passes_its_blockers_down():
    def ready_with(design, part):
        tasks = [task("design", design), task("epic", **{"blocked-by": ["design", "part"]})]
        tasks += [task("part", part, parent="epic"), task("piece", part, parent="part")]
        return [found.id for found in Board(tasks).ready()]

    assert ready_with("open", "open") == ["design"]
    assert ready_with("closed", "open") == ["piece"]
    assert ready_with("closed", "closed") == ["epic"]


@given(st.data())
def test_ready_agrees_with_an_independent_calculation(data):
    names, records, tasks = [f"t{number}" for number in range(8)], [], []
    for number, name in enumerate(names):
        status = data.draw(st.sampled_from(["open", "open", "closed", "in_progress", "deferred"]))
        parent = data.draw(st.sampled_from(["", *names[:number]]))
        blockers = data.draw(st.lists(st.sampled_from([*names, "gone"]), max_size=2))
        links = [("blocks", other) for other in blockers] + ([("parent-child", parent)] if parent else [])
        dependencies = [{"type": kind, "depends_on_id": other} for kind, other in links]
        records.append({"id": name, "status": status, "dependencies": dependencies})
        tasks.append(task(name, status, parent=parent, **{"blocked-by": blockers}))
    assert {found.id for found in Board(tasks).ready()} == expected_ready(records)


def test_a_chain_longer_than_the_stack_is_no_trouble():
    tasks = [task("t0"), *(task(f"t{n}", **{"blocked-by": f"t{n - 1}"}) for n in range(1, 3000))]
    closed_up = Board([task("t0", **{"blocked-by": "t2999"}), *tasks[1:]])
    assert [found.id for found in Board(tasks).ready()] == ["t0"]
    assert len(closed_up.new_cycle(Board(tasks))) == 3001
    assert len(closed_up.problems()[0][1]) < 1000


def test_a_typed_cycle_and_a_dead_link_are_named(wiki):
    typed(wiki, "Hen", 'blocked-by: "[[Egg]]"')
    typed(wiki, "Egg", 'blocked-by: "[[Hen]]"')
    typed(wiki, "Lone", 'blocked-by: "[[Typo]]"')
    dead, cycle = (problem for _, problem in board(wiki).problems())
    assert ready(wiki) == ["Lone"]
    assert "[[Typo]]" in dead
    assert "Hen" in cycle and "Egg" in cycle


def test_a_copied_page_is_a_task_of_its_own(wiki):
    typed(wiki, "Plan", "id: abc1")
    typed(wiki, "Plan 1", "id: abc1")
    assert sorted(board(wiki).tasks) == ["tasks/Plan 1.md", "tasks/Plan.md"]


def test_the_diagram_shows_unfinished_work_and_its_links():
    tasks = Board(
        [task("a", "closed"), task("b", parent="c", **{"blocked-by": "a"}), task("c"), task("d", "done")]
    )
    lines = [line.strip() for line in mermaid(tasks, unfinished_and_linked(tasks)).split("\n")]
    assert lines[:4] == ["flowchart LR", 't1["b b"]:::ready', 't2["c c"]:::waiting', 't3["a a"]:::finished']
    assert lines[4:6] == ["t3 --> t1", "t1 -.-> t2"]
    assert [found.id for found in connected(tasks, tasks.tasks["a"])] == ["b", "c", "a"]


@given(
    st.lists(
        st.sampled_from([*'"]\n<>`%#;:&|*\\$', "%%{", "direction TB", "fa:fa-x", "é"]), min_size=1, max_size=4
    )
)
def test_a_title_stays_text_in_the_diagram(pieces):
    title = "x" + "".join(pieces) + "x"
    tasks = Board([task("a", title=title)])
    label = re.fullmatch(
        r'    t1\["((?:[\w -]|#\d+;)*)"\]:::ready', mermaid(tasks, tasks.listed()).split("\n")[1]
    )[1]
    assert "direction " not in label
    assert re.sub(r"#(\d+);", lambda found: chr(int(found[1])), label) == "a " + " ".join(title.split())
