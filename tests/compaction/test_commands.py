import json

import pytest

from indexer.errors import MemkitError
from memkit.compaction.planning import saved_plan
from memkit.compaction.questions import read_questions
from memkit.format.folders import REVIEW_PAGE
from tests.kit.support import snapshot


def test_plan_apply_history_and_restore_with_no_terminal(shop, memkit):
    planned = memkit("compact", "pool", "--dry-run", "--json")
    assert "tokens" in planned.stderr
    report = json.loads(planned.stdout)
    (page,) = report["pages"]
    assert (page["verdict"], page["reasons"], page["bytes_before"]) == ("pass", [], len(shop.original))
    assert report["recall"]["before"] == report["recall"]["after"] == 1
    assert "Compacted 1 page." in memkit("compact").stdout
    assert shop.file.stat().st_size == page["bytes_after"]
    assert [row["state"] for row in memkit.json("history", page["path"])] == ["compacted", "full"]
    memkit("restore-page", "--all")
    assert shop.file.read_bytes() == shop.original


def test_a_plan_that_nobody_approved_is_not_kept(shop, memkit):
    assert "--yes" in memkit("compact", status=1).stderr
    assert not saved_plan(shop.workspace)
    assert "Compacted 2 pages." in memkit("compact", "--yes").stdout


def test_without_a_model_the_cold_pages_are_listed(shop, memkit, monkeypatch):
    monkeypatch.delenv("MEMKIT_LLM_URL")
    done = memkit("compact")
    assert shop.file.name in done.stdout
    assert "llm.url" in done.stderr


def test_eval_reads_sessions_and_refs_however_the_lines_fall(shop, memkit, home):
    rows = [{"question": "zanzibar", "sessions": ["pool"]}, {"question": "blurry", "refs": [shop.id]}]
    (home / "q.jsonl").write_text("".join(map(json.dumps, rows)) + "\r\n\r\n", encoding="utf-16")
    assert memkit.json("eval", "q.jsonl") == {
        "questions": 2,
        "hit@1": 0.5,
        "hit@5": 0.5,
        "missed": ["blurry"],
    }


@pytest.mark.parametrize("row", ["{broken", '{"question": "no pages"}', "7"])
def test_a_bad_question_is_named_by_its_line(shop, home, row):
    (home / "q.jsonl").write_text(f'{{"question": "a", "ref": "b"}}\n{row}\n')
    with pytest.raises(MemkitError, match=r"q\.jsonl:2 "):
        read_questions(shop.workspace, home / "q.jsonl")


def test_eval_scores_a_question_by_its_answer_where_it_gives_one(shop, memkit, home):
    answers = ["zanzibar", ["staging", "Zanzibar"], [["kiwi"], ["zanzibar"]], ["zanzibar", "kiwi"], None]
    rows = [{"question": "which replica?", "session": "pool", "answer": answer} for answer in answers]
    (home / "q.jsonl").write_text(json.dumps(rows))
    scores = memkit.json("eval", "q.jsonl")
    assert (scores["hit@1"], scores["answer@1"], len(scores["missed"])) == (1, 0.75, 1)


def test_the_plan_can_be_approved_in_the_edited_list(shop, memkit):
    memkit("compact", "pool", "--dry-run")
    (row,) = [row for row in memkit.json("review") if row["ref"] == "plan"]
    memkit("review", "--edit", stdin=f"approve plan {row['text']}")
    assert len(shop.file.read_bytes()) < len(shop.original)


def test_a_dry_run_changes_no_file_and_the_next_status_lists_its_plan(shop, memkit):
    memkit("status")
    before = snapshot(shop.root)
    memkit("compact", "pool", "--dry-run")
    assert snapshot(shop.root) == before
    memkit("status")
    assert "Compact 1 page" in (shop.root / REVIEW_PAGE).read_text(encoding="utf-8")
