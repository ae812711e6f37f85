import json

import pytest

from memkit.importing.beads import RECORD, import_beads
from memkit.importing.report import ImportReport, ImportRequest
from memkit.sources.beads_files import holds_beads
from tests.kit.beads import expected_ready, generated, import_records
from tests.kit.support import claude_log, git, snapshot
from tests.work.pages import KEY, board, ready, replace_in


def bead(number, title, *blockers, **more):
    links = [{"depends_on_id": f"shop-{other}", "type": "blocks"} for other in blockers]
    record = {"id": f"shop-{number}", "title": title, "status": "open", "priority": 2, "issue_type": "task"}
    return record | {"created_at": "2026-03-04T11:00:00.123456789+01:00", "dependencies": links} | more


def counts(wiki, *records):
    report = import_records(wiki.root, list(records))
    assert not report.failures
    return report.tasks["new"], report.tasks["updated"], report.tasks["unchanged"]


def page(wiki, number):
    return wiki.root / board(wiki).tasks[f"shop-{number}"].path


def test_an_import_keeps_the_graph_and_can_be_repeated(wiki):
    records = generated(60, 0.5)
    assert counts(wiki, *records) == (60, 0, 0)
    assert {task.id for task in board(wiki).ready()} == expected_ready(records)
    before = snapshot(wiki.root)
    assert counts(wiki, *records) == (0, 0, 60)
    assert snapshot(wiki.root) == before


def test_fields_and_texts_arrive_redacted(wiki):
    more = {"description": f"See [[x]] {KEY}", "labels": ["needs:care"], "comments": [{"text": "Why not?"}]}
    counts(
        wiki,
        bead(1, "Busy", status="in_progress", assignee="pi", **more),
        bead(2, "Gone", status="tombstone"),
    )
    busy, gone = board(wiki).listed()
    assert (busy.status, busy.owner, busy.project, gone.status) == ("in-progress", "pi", "shop", "closed")
    assert (busy.created, busy.fields["tags"]) == ("2026-03-04T10:00:00Z", ["needs-care"])
    assert "Why not?" in page(wiki, 1).read_text() and "[[x]]" not in page(wiki, 1).read_text()
    assert KEY[4:] not in git(wiki.root, "log", "-p")


def test_changes_in_beads_arrive_and_hand_edits_win(wiki):
    counts(wiki, bead(1, "One", description="Text"), bead(2, "Two", 1))
    replace_in(page(wiki, 1), "priority: 2", "priority: 0")
    page(wiki, 1).rename(wiki.root / "Moved.md")
    later = [bead(1, "One", status="closed", priority=4, description="More"), bead(2, "Two", 1)]
    assert counts(wiki, *later) == (0, 1, 1)
    assert board(wiki).tasks["shop-1"].priority == 0 and "More" in page(wiki, 1).read_text()
    assert ready(wiki) == ["Two"]
    replace_in(page(wiki, 1), "status: closed", "status: open")
    assert counts(wiki, *later) == (0, 0, 2)
    assert ready(wiki) == ["One"]


def test_an_older_export_undoes_nothing(wiki):
    counts(wiki, bead(1, "One", status="closed", updated_at="2026-03-06T00:00:00Z"))
    assert counts(wiki, bead(1, "One", updated_at="2026-03-05T00:00:00Z")) == (0, 0, 1)
    assert ready(wiki) == []


def test_deleted_and_forgotten_tasks_stay_away(wiki):
    records = [bead(1, "Deleted"), bead(2, "Forgotten")]
    counts(wiki, *records)
    page(wiki, 1).unlink(), page(wiki, 2).unlink()
    (wiki.root / "records" / "forgotten.txt").write_text("page shop-2\n")
    assert import_records(wiki.root, records).tasks == {"deleted": 2}
    import_records(wiki.root, records, again=True)
    assert ready(wiki) == ["Deleted"]


def test_an_import_killed_before_its_record_makes_no_twins(wiki):
    counts(wiki, bead(1, "One"))
    (wiki.root / RECORD).unlink()
    assert counts(wiki, bead(1, "One")) == (0, 0, 1)


def test_one_id_in_two_trackers_is_two_tasks(wiki):
    counts(wiki, bead(1, "Here"), bead(2, "After here", 1))
    other = {"created_at": "2026-05-01T00:00:00Z"}
    assert counts(wiki, bead(1, "There", status="closed", **other), bead(2, "After there", 1, **other)) == (
        2,
        0,
        0,
    )
    assert ready(wiki) == ["Here", "After there"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_are_known_by_content_and_a_dry_run_writes_nothing(wiki, home, encoding):
    file = home / "logs" / ".beads" / "any.jsonl"
    claude_log(file.parent, "one", ['{"id": "x", "title": "y", "priority": 1}'])
    lines = ["<<<<<<< HEAD", json.dumps(bead(1, "Café")), json.dumps(bead(2, None, dependencies=3, labels=7))]
    file.write_bytes("\r\n".join(lines).encode(encoding))
    assert list(filter(holds_beads, home.rglob("*.jsonl"))) == [file]
    import_beads(wiki, None, [file], ImportRequest(), report := ImportReport())
    assert (report.tasks["new"], report.skipped_records.total(), wiki.root.exists()) == (2, 1, False)
