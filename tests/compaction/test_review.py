import json

import pytest

from memkit.compaction.plans import PlanFolder
from memkit.retention.queries import keep_query
from tests.compaction.shop import extracts
from tests.compaction.test_gate import SECRET

WRONG = '- The pool is capped at 75. > "capped at 20" [t2]'
DOUBTFUL = '- Staging does not use the zanzibar replica. > "Staging uses the zanzibar replica" [t4]'


@pytest.fixture
def review(shop, server):
    server.queue = [lambda message: "\n".join([extracts(message), WRONG, DOUBTFUL])]
    shop.plan("pool")
    return PlanFolder(shop.workspace).review.read_text(encoding="utf-8")


def test_the_review_has_the_totals_and_only_what_needs_a_look(shop, review):
    assert "Facts: 4; 1 flagged; 1 more dropped." in review
    assert all(
        part in review for part in ('> "capped at 20" [t2]', "`75` is nowhere", "denies what its source")
    )
    assert "pgbouncer" not in review
    shop.apply()
    assert "at 75" not in shop.text
    assert shop.text.count("(2020-03-04, model)") == 3
    assert shop.text.count("(2020-03-04, model, flagged)") == 1


def test_keep_and_drop_overrule_the_checks_and_outlive_another_plan(shop, review):
    shop.edit_review("- dropped:", "- keep:")
    shop.edit_review("- flagged:", "- **Drop:**")
    shop.plan("images")
    shop.plan("pool")
    assert shop.apply().passing
    (kept,) = (line for line in shop.text.splitlines() if "at 75" in line)
    assert "model, kept by a person" in kept
    assert "does not use" not in shop.text


@pytest.mark.parametrize(("edit", "old"), [("edit_review", "at 75"), ("edit_plan", "at 20 in db/pool.py")])
def test_a_correction_wins_over_the_word_checks_and_is_the_persons(shop, review, edit, old):
    getattr(shop, edit)(old, "at 90")
    assert shop.apply().passing
    (line,) = (line for line in shop.text.splitlines() if "at 90" in line)
    assert "written by a person" in line


def test_a_correction_never_brings_a_secret_in(shop, review):
    shop.edit_review("at 75", f"by {SECRET}")
    shop.apply()
    assert "capped by" in shop.text
    assert SECRET not in shop.text


def test_a_correction_never_wins_over_the_recall_gate(shop, review):
    keep_query(shop.workspace, "zanzibar replica", [shop.entry("pool")])
    shop.edit_review("- flagged:", "- drop:")
    assert "past search" in shop.apply().verdicts[0].reasons[0]
    assert shop.file.read_bytes() == shop.original


def test_json_lists_the_dropped_and_the_flagged(shop, server, memkit):
    server.queue = [lambda message: "\n".join([extracts(message), WRONG]), "Looks fine to me!"]
    (page,) = json.loads(memkit("compact", "pool", "--dry-run", "--json").stdout)["pages"]
    assert [row["fact"] for row in page["dropped"]] == ["The pool is capped at 75."]
    assert [row["reason"].split(":")[0] for row in page["flagged"]] == ["unverified"] * 3
