import json

import pytest

from indexer.errors import MemkitError
from indexer.syntax.turns import Turn, render_turn
from memkit.retention.tracking import keep_query
from tests.compaction.shop import extracts
from tests.kit.support import configure, snapshot

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I'm sorry, I can't help with that.",
        "- The user and the agent discussed several issues. [t1, t2]",
        "- Thumbnails are now rendered at double density by vips. [t2]",
        "- The pool is capped at 75 in lib/limits.py. [t2]",
        "- The pool is capped at 20 in db/pool.py. [t99]",
        "- The pool is capped at 20 in db/pool.py.",
    ],
)
def test_a_bad_reply_is_refused_and_the_page_stays(shop, server, reply):
    server.answer = reply
    (verdict,) = shop.compact("pool").verdicts
    assert verdict.reasons
    assert shop.file.read_bytes() == shop.original


def test_one_unsupported_fact_is_dropped_and_shown(shop, server):
    server.answer = lambda message: extracts(message) + "\n- The pool is capped at 75. [t2]"
    (verdict,) = shop.compact("pool").passing
    assert "`75`" in verdict.lesson.dropped[0][1]
    assert "at 75" not in shop.text


def test_a_dry_run_leaves_the_wiki_and_the_index_alone(shop):
    index = shop.workspace.refresh()
    tables = ("SELECT path, checksum FROM pages", "SELECT * FROM vocabulary")
    before = snapshot(shop.root), [index.rows(sql) for sql in tables]
    assert len(shop.plan().passing) == 2
    assert (snapshot(shop.root), [index.rows(sql) for sql in tables]) == before


def ask(home, settings="archive = false", **row):
    (home / "q.jsonl").write_text(json.dumps(row))
    configure(f"[compact]\n{settings}\nquestions = {json.dumps(str(home / 'q.jsonl'))}")


def test_without_the_archive_a_past_search_protects_the_detail_that_it_found(shop):
    configure("[compact]\narchive = false")
    keep_query(shop.workspace, "zanzibar replica", [shop.entry("pool")])
    report = shop.compact()
    reasons = {verdict.full.entry.session: verdict.reasons for verdict in report.verdicts}
    assert reasons == {"pool": ["a past search would no longer find it: zanzibar replica"], "images": []}
    assert (report.recall.after, shop.file.read_bytes()) == (report.recall.before, shop.original)


@pytest.mark.parametrize(
    ("settings", "answer", "passes"),
    [
        ("archive = false", "prepared statements", True),
        ("archive = false", "zanzibar", False),
        ("", "zanzibar", True),
    ],
)
def test_the_users_question_is_judged_by_its_answer(shop, home, settings, answer, passes):
    ask(home, settings, question="why was pgbouncer rejected", session="pool", answer=answer)
    assert bool(shop.plan("pool").passing) == passes


def test_a_short_page_that_would_push_another_out_of_the_results_is_refused(shop, server, home):
    query, filler = "warehouse export timeout", " ".join(f"Step {n} renamed helper{n}." for n in range(60))
    shop.add(**{f"top{n}": [f"The {query} {n}?", f"The {query} is {n}."] for n in range(4)})
    shop.add(answer=["Why so slow?", f"The {query} is short. {filler[:700]}"])
    shop.add(aside=["Tidy the jobs", f"I left the export, the warehouse and any timeout alone. {filler * 3}"])
    ask(home, question=query, session="answer")
    server.answer = f"Title: Tidy jobs\nOutcome: The {query} stays, and the {query} is as it was."
    assert shop.plan("aside").verdicts[0].reasons == [f"your question would no longer find its page: {query}"]


def test_a_model_that_fails_midway_leaves_a_plan_of_what_it_has_read(shop, server):
    server.queue = [(200, {}, {})]
    with pytest.raises(MemkitError):
        shop.plan()
    server.queue = [extracts, extracts, (200, {}, {})]
    report = shop.plan()
    assert (len(report.passing), len(report.verdicts), bool(report.failure)) == (1, 2, True)


def test_pages_that_a_filter_rejects_never_end_the_run(shop, server):
    shop.add(**{f"more{n}": [f"Why does job {n} hang?", f"Job {n} waits for a lock."] for n in range(2)})
    server.queue = [(400, {}, {"error": {"code": "content_filter", "message": "Filtered."}})] * 3
    assert sum("Filtered." in str(verdict.reasons) for verdict in shop.plan().verdicts) == 3


def test_a_secret_typed_into_a_page_reaches_neither_model_plan_nor_archive(shop, server):
    shop.file.write_text(shop.text.replace("under load", f"with {SECRET}", 3), encoding="utf-8")
    assert "scrub" in shop.plan("pool").verdicts[0].reasons[0]
    assert SECRET not in str(server.requests) + str(snapshot(shop.workspace.state))


def test_a_retracted_turn_is_not_sent_and_cannot_be_cited(shop, server):
    shop.write(
        "notes/no.md", f"---\ntype: correction\nretracts:\n  - {shop.id}#{shop.turns[3]}\n---\nWrong.\n"
    )
    server.answer = lambda message: (
        extracts(message) + "\n- We rejected pgbouncer because prepared statements break. [t4]"
    )
    assert shop.compact("pool").passing
    assert "prepared" not in str(server.requests) + shop.text


def test_notes_and_pinned_pages_never_reach_the_model(shop, server):
    shop.write(
        "Diary.md",
        "---\ntype: session\ndate: 2019-01-01\n---\n" + render_turn(Turn("abcdefgh", "user", "Mine.")),
    )
    shop.write(
        "notes/Rule.md", "---\ntype: decision\nid: rule\ndate: 2019-01-01\n---\nAlways sign commits.\n"
    )
    shop.file.write_text(shop.text.replace("---\n", "---\npinned: true\n", 1), encoding="utf-8")
    assert [bool(v.reasons) for v in shop.plan("Diary", "Rule", "pool").verdicts] == [True] * 3
    assert not server.requests
    assert [verdict.full.entry.session for verdict in shop.plan().verdicts] == ["images"]
