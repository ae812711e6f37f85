import json

import pytest

from indexer.syntax.turns import Turn, render_turn
from memkit.llm import ModelError
from memkit.retention.queries import keep_query
from tests.compaction.shop import POOL, extracts
from tests.kit.model_server import completion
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
    assert "`75`" in verdict.draft.dropped[0].reason
    assert "at 75" not in shop.text


def test_a_dry_run_leaves_the_wiki_and_the_index_alone(shop):
    index = shop.workspace.refresh()
    tables = ("SELECT path, checksum FROM pages", "SELECT * FROM vocabulary")
    before = snapshot(shop.root), [index.rows(sql) for sql in tables]
    assert len(shop.plan().passing) == 2
    assert (snapshot(shop.root), [index.rows(sql) for sql in tables]) == before


def test_a_past_search_protects_the_detail_that_it_found(shop, server):
    keep_query(shop.workspace, "zanzibar replica", [shop.entry("pool")])
    report = shop.plan("pool")
    assert report.verdicts[0].reasons == ["a past search would no longer find it: zanzibar replica"]
    assert "zanzibar replica" not in server.requests[0]["messages"][0]["content"]
    shop.edit_plan("## Facts\n", "## Facts\n- Staging uses the zanzibar replica. [t4]\n")
    assert shop.apply().passing
    assert "zanzibar" in shop.text


def test_the_users_question_needs_more_than_a_shared_word(shop, home):
    (home / "q.jsonl").write_text(
        json.dumps({"question": "staging zanzibar replica pool", "sessions": ["pool"]})
    )
    configure(f"[compact]\nquestions = {json.dumps(str(home / 'q.jsonl'))}")
    assert "your question" in shop.plan("pool").verdicts[0].reasons[0]


@pytest.mark.parametrize(("answer", "passes"), [("prepared statements", True), ("zanzibar", False)])
def test_the_users_question_is_judged_by_its_answer(shop, home, answer, passes):
    row = {"question": "why was pgbouncer rejected", "session": "pool", "answer": answer}
    (home / "q.jsonl").write_text(json.dumps(row))
    configure(f"[compact]\nquestions = {json.dumps(str(home / 'q.jsonl'))}")
    assert bool(shop.plan("pool").passing) == passes


def test_true_facts_that_miss_the_point_are_refused_by_probes(shop, server):
    point = [
        "Kafka rebalances stall the ledger consumer.",
        "The heartbeat thread starves while snappy batches decompress.",
        "Cooperative sticky assignment stops the partition shuffle.",
    ]
    shop.add(
        kafka=["Hello there", " ".join([*point, "The office kettle is broken."]), "Go on", " ".join(point)]
    )
    server.answer = "- The office kettle is broken. [t2]"
    (verdict,) = shop.plan("kafka").verdicts
    assert not verdict.draft.dropped
    assert "recall probes" in verdict.reasons[0]


def test_a_second_call_drops_a_fact_whose_meaning_is_wrong(shop, server):
    configure("[compact]\nverify = true")
    server.queue = [
        lambda m: extracts(m).replace("released before", "released after"),
        "1: yes\n2: yes\n3: no",
    ]
    assert shop.compact("pool").passing
    assert "released after" not in shop.text
    assert len(server.requests) == 2


def test_a_long_page_goes_in_parts_and_is_halved_when_the_server_objects(shop, server):
    configure("[llm]\ncontext_tokens = 1024")
    shop.add(long=[text + " Otherwise nothing changed." * 25 for text in POOL])
    server.queue = [(400, {}, "context length exceeded")]
    (verdict,) = shop.plan("long").verdicts
    assert len(server.requests) > 3
    assert [line.labels for line in verdict.draft.lines if line.section == "Facts"] == [(2,), (4,), (6,)]


def test_a_cut_off_reply_is_asked_for_again_in_halves(shop, server):
    server.queue = [completion("- The pool is capped at 2", "length")]
    assert shop.compact("pool").passing
    assert "now released" in shop.text


def test_one_failed_page_does_not_end_the_run_but_all_failing_does(shop, server):
    server.queue = [(200, {}, {})] * 2
    with pytest.raises(ModelError):
        shop.plan()
    server.queue = [(200, {}, {})]
    assert [bool(verdict.reasons) for verdict in shop.plan().verdicts] == [True, False]


def test_pages_that_a_filter_rejects_never_end_the_run(shop, server):
    shop.add(**{f"more{n}": [f"Why does job {n} hang?", f"Job {n} waits for a lock."] for n in range(2)})
    server.queue = [(400, {}, {"error": {"code": "content_filter", "message": "Filtered."}})] * 3
    assert ["Filtered." in str(verdict.reasons) for verdict in shop.plan().verdicts] == [True] * 3 + [False]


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
    assert len(shop.plan("Diary", "Rule", "pool").refusals) == 3
    assert not server.requests
    assert [verdict.draft.material.entry.session for verdict in shop.plan().verdicts] == ["images"]
