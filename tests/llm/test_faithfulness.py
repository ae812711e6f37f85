import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit.llm.faithfulness import why_unsupported

SAID = (
    "The pool is capped at 20 in src/db/pool.py, with a timeout of 5 seconds. Don't use Redis for the cache. "
    "We picked SQLite instead of Postgres. Three workers call getUserById for 1,500 rows. "
    "清理缓存目录之后构建成功。"
)


@pytest.mark.parametrize(
    "claim",
    [
        "The pool is capped at 20 in db/pool.py.",
        "The agent confirmed a cap of 20 on the pool (`pool.py`).",
        "The user asked to avoid using Redis for caching.",
        "SQLite was chosen instead of Postgres.",
        "3 workers call `getUserById` for 1500 rows.",
        "清理缓存目录后构建成功",
    ],
)
def test_a_faithful_claim_passes(claim):
    assert why_unsupported(claim, ["Unrelated.", SAID]) == ""


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        ("The pool is capped at 2 in db/pool.py.", "`2`"),
        ("The pool is capped at 20 in lib/pool.py.", "`lib/pool.py`"),
        ("The pool is capped at 20 in ool.py.", "`ool.py`"),
        ("Four workers call getUserById.", "`4`"),
        ("Three workers call getUserByName.", "`getUserByName`"),
        ("Don't use Memcached for the cache.", "`Memcached`"),
        ("Invoices are archived monthly by the pool.", "of its 4 words"),
        ("The pool is not capped at 20.", "denies"),
        ("Use Redis for the cache.", "affirms"),
        ("We picked Postgres instead of SQLite.", "its source"),
        ("The pool is capped at 5, with a timeout of 20 seconds.", "other way round"),
    ],
)
def test_an_unfaithful_claim_is_told_why(claim, reason):
    assert reason in why_unsupported(claim, [SAID])


def test_words_scattered_over_a_long_turn_are_no_support():
    padding = " ".join(f"word{number}" for number in range(80))
    assert why_unsupported(
        "cache keys expire nightly", [f" {padding} ".join(["cache", "keys", "expire", "nightly"])]
    )


@given(st.text())
def test_any_text_supports_itself(text):
    assert why_unsupported(text, [text]) == ""
