import json
import os
import shutil

import pytest

from indexer.syntax.page import read_page
from indexer.syntax.turns import Turn, render_turn
from memkit import Wiki
from memkit.admin.lint import lint
from memkit.compaction.planning import saved_plan
from memkit.compaction.selection import Selector
from memkit.notes.retracting import retract
from memkit.reading.showing import open_ref
from memkit.retention.tracking import record_use
from memkit.store.records import Imported, text_check
from memkit.work.tasks import NewTask, TaskEdit, add_task, update_task
from tests.compaction.shop import POOL, extracts
from tests.kit.support import configure, git


def sessions_in(report):
    return [verdict.draft.material.entry.session for verdict in report.verdicts]


def test_a_compacted_page_cites_its_original_which_search_still_reads(shop, server):
    header = read_page(shop.root, shop.entry("pool").path).fields
    shop.plan()
    commits, calls = int(git(shop.root, "rev-list", "--count", "HEAD")), len(server.requests)
    assert len(shop.apply().passing) == 2
    assert (int(git(shop.root, "rev-list", "--count", "HEAD")), len(server.requests)) == (commits + 1, calls)
    assert not git(shop.root, "status", "--porcelain")
    assert header.items() < read_page(shop.root, shop.entry("pool").path).fields.items()
    assert (shop.root / f"archive/{shop.id}.original.md").read_bytes() == shop.original
    assert f"db/pool.py. [[archive/{shop.id}.original#^{shop.turns[1]}|" in shop.text
    assert all(carried in shop.text for carried in (POOL[0], "`ECONNRESET`", "`3f9a2c1`"))
    (hit,) = Wiki(shop.root).search("zanzibar")
    assert (hit.archived, shop.root / hit.path) == (True, shop.file)
    fact = Wiki(shop.root).search("pgbouncer rejected prepared statements")[0]
    assert "prepared statements" in open_ref(shop.workspace, fact.ref).text


def test_failures_and_commits_are_carried_by_code_and_routine_commands_are_not(shop):
    calls = [
        Turn("call0000", "tool", "`make lint`", tool="Bash"),
        Turn(
            "call0001", "tool", "`make bench`\nExit code 2\nerror: too many clients", tool="Bash", failed=True
        ),
        Turn("call0002", "tool", '`git commit -m "Release early" && git push`', tool="Bash"),
    ]
    shop.file.write_text(shop.text + "\n" + "".join(map(render_turn, calls)), encoding="utf-8")
    with open(shop.root / f"records/imported/{shop.id[:2]}.txt", "a") as record:
        record.write(" ".join([shop.id, *(f"{call.id}:{text_check(call.text)}" for call in calls)]) + "\n")
    assert "call0001" in Imported(shop.root).turns(shop.id)
    shop.compact("pool")
    assert all(
        line in shop.text for line in ("- Release early [[", "- `make bench`: error: too many clients")
    )
    assert not any(part in shop.text for part in ("**Bash", "make lint"))


def test_a_persons_text_and_linked_turns_stay(shop):
    text = (
        shop.text.replace("\n## User", "\nSee also [[Outage]].\n\n## User", 1) + "\nMy note: watch Fridays.\n"
    )
    shop.file.write_text(text, encoding="utf-8")
    shop.write("Outage.md", f"It was [[{shop.file.stem}#^{shop.turns[3]}]].")
    assert shop.compact("pool").passing
    assert all(kept in shop.text for kept in ("See also [[Outage]].", "My note: watch Fridays.", POOL[3]))
    assert POOL[1] not in shop.text


def test_a_windows_page_keeps_its_encoding(shop):
    saved = b"\xef\xbb\xbf" + shop.original.replace(b"\n", b"\r\n")
    shop.file.write_bytes(saved)
    assert shop.compact("pool").passing
    data = shop.file.read_bytes()
    assert data.startswith(saved[:8])
    assert data.count(b"\n") == data.count(b"\r\n")
    shop.restore("pool")
    assert shop.file.read_bytes() == saved


def test_a_fact_cannot_become_a_link_a_tag_or_a_turn(shop, server):
    said = "**Note** the guard [[ -f lock ]] needs #flock and <script> removed."
    shop.add(shell=["Why does the guard fail?", said])
    assert shop.compact("shell").passing
    page = read_page(shop.root, shop.entry("shell").path)
    assert [turn.speaker for turn in page.turns] == ["page"]
    assert r"[\[ -f lock ]] needs \#flock and \<script>" in page.text


def test_a_correction_survives_another_dry_run_and_is_applied(shop):
    shop.plan("pool")
    shop.edit_plan(
        "- The pool is capped at 20 in", "- Each checkout holds a connection; the pool is capped at 20 in"
    )
    shop.plan("images")
    shop.plan("pool")
    shop.apply()
    assert "- Each checkout holds a connection; the pool" in shop.text


def test_a_correction_must_cite_a_turn_of_the_page(shop):
    shop.plan("pool")
    shop.edit_plan("db/pool.py. [t2]", "db/pool.py. [t92]")
    assert "does not hold up" in shop.apply().verdicts[0].reasons[0]
    assert shop.file.read_bytes() == shop.original


def test_a_rejection_is_remembered(shop):
    shop.plan()
    shop.edit_plan("reject: false", "reject: true")
    assert sessions_in(shop.apply()) == ["images"]
    assert not shop.plan().verdicts
    assert shop.file.read_bytes() == shop.original


def test_a_page_that_changed_is_skipped(shop):
    shop.plan()
    shop.file.write_bytes(shop.original + b"\nLater.\n")
    report = shop.apply()
    assert (sessions_in(report), "changed" in report.refusals[0].reason) == (["images"], True)
    assert shop.text.endswith("Later.\n")


def test_only_the_unused_page_is_offered(shop):
    record_use(shop.workspace, "open", [shop.entry("pool")])
    assert sessions_in(shop.plan()) == ["images"]


def test_refused_pages_make_way_for_others(shop, server):
    first = Selector(shop.workspace).coldest(1)[0].entry
    server.answer = "No."
    shop.compact(first.path)
    assert Selector(shop.workspace).coldest(1)[0].entry.path != first.path


@pytest.mark.parametrize("writes", range(1, 4))
def test_an_interruption_leaves_each_page_old_or_new(shop, monkeypatch, writes):
    versions = {v.draft.material.entry.path: (v.draft.material.data, v.rewrite) for v in shop.plan().verdicts}
    replace, left = os.replace, iter(range(writes))

    def dying(source, target):
        if str(target).endswith(".md") and next(left, None) is None:
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", dying)
        shop.apply()
    assert all((shop.root / path).read_bytes() in pair for path, pair in versions.items())
    shop.apply()
    assert not saved_plan(shop.workspace)
    shop.restore()
    assert all((shop.root / path).read_bytes() == pair[0] for path, pair in versions.items())


def test_originals_are_hidden_without_touching_the_users_files(shop):
    shutil.rmtree(shop.root / "archive", ignore_errors=True)
    own = {"Archive/.ignore": "mine\n", ".obsidian/app.json": json.dumps({"vimMode": True})}
    for path, text in own.items():
        shop.write(path, text)
    shop.compact("pool")
    assert all((shop.root / path).read_text() == text for path, text in own.items())
    assert "*.original.md" in (shop.root / "Archive/.rgignore").read_text()
    assert any("Excluded files" in notice for notice in shop.notices)


def test_without_archive_and_git_nothing_is_thrown_away(shop):
    configure("[compact]\narchive = false\n[git]\ncommit = false")
    shop.file.write_bytes(shop.original + b"\nUncommitted.\n")
    assert not shop.compact("pool").passing
    assert POOL[1] in shop.text


@pytest.mark.parametrize(("status", "compacted"), [("closed", True), ("open", False)])
def test_a_task_is_compacted_once_it_is_closed(shop, server, status, compacted):
    text = f"---\ntype: task\nid: job\nstatus: {status}\n---\n"
    text += "\n# Export\n\nInvoices export as Parquet nightly. Ask Ops.\n"
    shop.write("tasks/Export.md", text)
    server.answer = extracts
    assert bool(shop.compact("job").passing) == compacted
    assert ("Ask Ops" in (shop.root / "tasks/Export.md").read_text(encoding="utf-8")) != compacted
    if compacted:
        shop.restore("job")
        assert (shop.root / "tasks/Export.md").read_text() == text
        assert not (shop.root / "archive/job.original.md").exists()


def test_a_compacted_task_keeps_what_a_person_added(shop):
    task = add_task(shop.workspace, NewTask("Export", description="Invoices export as Parquet. Ask Ops."))
    file, committed, pending = shop.root / task.path, "Dates are UTC. Mind Lisbon.", "- call [[Finance]]"
    file.write_text(f"{file.read_text(encoding='utf-8')}\n{committed}\n", encoding="utf-8")
    note = "The Parquet export runs nightly. It took a while."
    update_task(shop.workspace, task.id, TaskEdit(status="closed", note=note))
    file.write_text(f"{file.read_text(encoding='utf-8')}\n{pending}\n", encoding="utf-8")
    before = file.read_bytes()

    assert shop.compact(task.id).passing
    text = file.read_text(encoding="utf-8")
    assert [part in text for part in (committed, pending, "Ask Ops", "a while")] == [True, True, False, False]
    shop.restore(task.id)
    assert file.read_bytes() == before


def test_retracting_a_turn_retracts_the_facts_that_cite_it(shop):
    shop.compact("pool")
    (fact,) = retract(shop.workspace, f"{shop.id}#{shop.turns[1]}", "The cap is 50").facts
    opened = open_ref(shop.workspace, fact)
    assert opened.text.startswith("- The pool is capped at 20")
    assert opened.corrections == {opened.focus: "The cap is 50"}
    assert Wiki(shop.root).search("pool capped 20")[0].correction == "The cap is 50"
    shop.restore(shop.id)
    assert not lint(shop.workspace)
