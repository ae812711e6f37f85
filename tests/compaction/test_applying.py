import json
import os
import re
import shutil

import pytest

from indexer.db.facts import facts_of
from indexer.syntax.page import read_page
from indexer.syntax.turns import Turn, render_turn
from memkit import Wiki
from memkit.admin.lint import lint
from memkit.compaction.planning import carry_out, make_plan, saved_plan
from memkit.llm import configured_model
from memkit.notes.retracting import retract
from memkit.removal.forgetting import Target, forget
from memkit.retention.tracking import record_use
from memkit.store.records import text_check
from memkit.work.tasks import NewTask, TaskEdit, add_task, update_task
from tests.compaction.shop import POOL, extracts
from tests.kit.support import configure, git


def sessions_in(report):
    return [verdict.full.entry.session for verdict in report.passing]


def test_a_compacted_page_cites_its_original_which_search_still_reads(shop, server):
    header = read_page(shop.root, shop.entry("pool").path).fields
    shop.plan()
    commits, calls = int(git(shop.root, "rev-list", "--count", "HEAD")), len(server.requests)
    assert len(shop.apply().passing) == 2
    assert (int(git(shop.root, "rev-list", "--count", "HEAD")), len(server.requests)) == (commits + 1, calls)
    assert not git(shop.root, "status", "--porcelain")
    assert header.items() < read_page(shop.root, shop.entry("pool").path).fields.items()
    assert (shop.root / f"archive/{shop.id}.original.md").read_bytes() == shop.original
    assert "capped at 20" in shop.topics and "capped at 20" in shop.text
    assert POOL[2] not in shop.text and "[[" not in shop.text.split("\n---\n")[1]
    for target, block in re.findall(r"\]\(<([^#>]+)#?([^>]*)>\)", shop.text):
        assert block in (shop.file.parent / target).read_text(encoding="utf-8")
    for turn in re.findall(rf"{shop.file.name}#(\^\w+)", shop.topics):  # where Obsidian lands
        assert f" {turn}\n" in shop.text
    hit = Wiki(shop.root).search("zanzibar")[0]
    assert (hit.archived, shop.root / hit.path) == (True, shop.file)
    assert not lint(shop.workspace)


def test_a_learned_session_needs_no_model_and_its_topics_outlast_a_restore(shop, server, monkeypatch):
    server.answer = lambda message: "Title: Free the pool sooner\nOutcome: It is fixed.\n" + extracts(message)
    shop.learn()
    learned, topics = shop.file.read_bytes(), shop.topics
    monkeypatch.delenv("MEMKIT_LLM_URL")
    assert len(shop.compact().passing) == 2
    assert all(part in shop.text for part in ("# Free the pool sooner", "- It is fixed.", "capped at 20"))
    shop.restore()
    assert (shop.file.read_bytes(), shop.topics) == (learned, topics)


def test_a_session_with_nothing_lasting_is_compacted_and_restored_to_its_bytes(shop, server):
    server.answer = "Title: Look at the checkout\nOutcome: Nothing was changed."
    assert shop.compact("pool").passing
    assert "Look at the checkout: Nothing was changed." in shop.text and "## Facts" not in shop.text
    shop.restore("pool")
    assert shop.file.read_bytes() == shop.original


def test_no_score_moves_with_a_compaction_a_restore_or_a_new_index(shop):
    shop.add(slow=["Why is the payment call slow?", "The payment call waits for a pool connection."])
    shop.write("Outage.md", f"The pool ran dry: [[{shop.file.stem}#^{shop.turns[3]}]].")
    shop.learn()

    def scores():
        queries = ("payment call connection", "pool replica", "blurry thumbnails")
        found = (Wiki(shop.root).search(query, track=False) for query in queries)
        return [[(hit.path, hit.score, hit.excerpt) for hit in hits] for hits in found]

    before = scores()
    assert shop.compact("pool").passing and POOL[3] in shop.text
    assert scores() == before
    shop.workspace.index.discard()
    assert scores() == before
    shop.restore("pool")
    assert scores() == before


def test_what_only_the_short_page_has_is_searched_and_so_is_all_of_it_once_the_original_is_gone(shop):
    shop.write("Outage.md", f"See [[{shop.file.stem}#^{shop.turns[3]}]].")
    shop.compact("pool")
    shop.file.write_text(shop.text.replace("## Facts\n", "## Facts\n\nMind the quokka.\n"), encoding="utf-8")
    assert shop.root / Wiki(shop.root).search("quokka")[0].path == shop.file
    assert all(fact.topic for fact in facts_of(shop.workspace.refresh(), [shop.entry("pool")]))
    shutil.rmtree(shop.root / "archive")
    assert shop.root / Wiki(shop.root).search("zanzibar")[0].path == shop.file


def test_commit_subjects_stay_and_other_commands_do_not(shop):
    calls = [
        Turn("call0000", "tool", "`make lint`", tool="Bash"),
        Turn("call0002", "tool", '`git commit -m "Release early" && git push`', tool="Bash"),
    ]
    shop.file.write_text(shop.text + "\n" + "".join(map(render_turn, calls)), encoding="utf-8")
    with open(shop.root / f"records/imported/{shop.id[:2]}.txt", "a") as record:
        record.write(" ".join([shop.id, *(f"{call.id}:{text_check(call.text)}" for call in calls)]) + "\n")
    shop.compact("pool")
    assert "## Commits\n\n- `Release early` [" in shop.text
    assert not any(part in shop.text for part in ("**Bash", "make lint", "git push"))


@pytest.mark.parametrize(("what", "archive"), [("turn", "true"), ("fact", "true"), ("turn", "false")])
def test_forgetting_takes_a_fact_off_the_short_page_and_leaves_the_others(shop, what, archive):
    configure(f"[compact]\narchive = {archive}")
    shop.compact("pool")
    (fact,) = [f for f in facts_of(shop.workspace.refresh(), [shop.entry("pool")]) if "pgbouncer" in f.text]
    forget(shop.workspace, Target(fact.said[0] if what == "turn" else fact.ref))
    assert "We rejected pgbouncer" not in shop.text and "capped at 20" in shop.text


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
    assert not page.derived.edited
    assert r"[\[ -f lock ]] needs \#flock and \<script>" in page.text


def test_edits_of_the_plan_survive_another_dry_run_and_are_applied(shop):
    shop.plan("pool")
    shop.edit_plan("[x] The pool is capped at 20 in", "[x] The *pool*\n    holds 20 at most, in")
    shop.edit_plan("[x] We rejected", "[ ] We rejected")
    shop.plan("pool")
    shop.apply()
    for text in (shop.text, shop.topics):
        assert "The *pool* holds 20 at most" in text and "We rejected" not in text


def test_a_part_of_the_plan_is_applied_and_the_rest_waits(shop):
    shop.plan()
    assert sessions_in(carry_out(shop.workspace, saved_plan(shop.workspace, ["images"]))) == ["images"]
    assert not saved_plan(shop.workspace, project="other")
    assert sessions_in(shop.apply()) == ["pool"]
    assert not saved_plan(shop.workspace)


def test_a_rejection_is_remembered(shop):
    shop.plan()
    shop.edit_plan("[x] Checkout", "[ ] Checkout")
    assert sessions_in(shop.apply()) == ["images"]
    assert not shop.plan().verdicts
    assert shop.file.read_bytes() == shop.original


def test_a_page_that_changed_is_skipped(shop):
    shop.plan()
    shop.file.write_bytes(shop.original + b"\nLater.\n")
    report = shop.apply()
    assert (sessions_in(report), "changed" in str([v.reasons for v in report.verdicts])) == (["images"], True)
    assert shop.text.endswith("Later.\n")


def test_only_the_unused_page_is_offered(shop):
    record_use(shop.workspace, "open", [shop.entry("pool")])
    assert sessions_in(shop.plan()) == ["images"]


def test_refused_pages_make_way_for_others(shop, server):
    server.answer = ""
    plans = [make_plan(shop.workspace, configured_model(shop.workspace), limit=1) for _ in range(2)]
    assert {report.verdicts[0].full.entry.session for report in plans} == {"pool", "images"}


@pytest.mark.parametrize("writes", range(1, 5))
def test_an_interruption_leaves_each_page_old_or_new(shop, monkeypatch, writes):
    versions = {v.full.entry.path: (v.full.data, v.short) for v in shop.plan().verdicts}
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
    text += "\n# Export\n\nInvoices export as Parquet nightly.\n\nAsk Ops.\n\nIt is done.\n"
    shop.write("tasks/Export.md", text)
    assert bool(shop.compact("job").passing) == compacted
    assert ("Ask Ops" in (shop.root / "tasks/Export.md").read_text(encoding="utf-8")) != compacted
    if compacted:
        shop.restore("job")
        assert (shop.root / "tasks/Export.md").read_text() == text
        assert not (shop.root / "archive/job.original.md").exists()


def test_a_compacted_task_keeps_what_a_person_added(shop):
    task = add_task(shop.workspace, NewTask("Export", description="Invoices export as Parquet.\n\nAsk Ops."))
    file, committed, pending = shop.root / task.path, "Dates are UTC. Mind Lisbon.", "- call [[Finance]]"
    file.write_text(f"{file.read_text(encoding='utf-8')}\n{committed}\n", encoding="utf-8")
    note = "The Parquet export runs nightly. It took a while."
    update_task(shop.workspace, task.id, TaskEdit(status="closed", note=note))
    file.write_text(f"{file.read_text(encoding='utf-8')}\n{pending}\n", encoding="utf-8")
    before = file.read_bytes()

    assert shop.compact(task.id).passing
    text = file.read_text(encoding="utf-8")
    assert [part in text for part in (committed, pending, "Ask Ops", "a while")] == [True, True, False, True]
    shop.restore(task.id)
    assert file.read_bytes() == before


def test_a_retracted_turn_is_still_marked_and_leaves_no_broken_link(shop):
    shop.compact("pool")
    retract(shop.workspace, f"{shop.id}#{shop.turns[1]}", "The cap is 50")
    assert Wiki(shop.root).search("pool capped 20")[0].correction == "The cap is 50"
    shop.restore(shop.id)
    assert not lint(shop.workspace)


def test_a_new_fact_in_passing_does_not_lead_the_session_that_is_about_the_words(shop):
    chores = " ".join(f"Step {n} renamed helper{n}." for n in range(60))
    shop.add(chores=["Tidy the jobs", f"I left the zanzibar staging replica alone. {chores}"])
    first = Wiki(shop.root).search("staging zanzibar replica", track=False)[0].path
    assert shop.compact("chores").passing and "replica alone" in shop.topics
    assert Wiki(shop.root).search("staging zanzibar replica", track=False)[0].path == first
