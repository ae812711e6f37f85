import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit.learning.protocol import parse_answer
from memkit.llm import Reply


@pytest.mark.parametrize(
    "reply",
    [
        '## Pool\n- Gotcha: Capped at 20. > "cap it" [t3]\n  files: db/pool.py\n  replaces: [f2]',
        'Sure!\n\n**Pool**\n* **gotcha:** Capped at 20.\n  > "cap it" [t3]\n'
        "  - Files: `db/pool.py`\n  - Replaces: f2",
        "Topic: Pool\r\n1. (Gotcha) Capped at 20. (replaces [f2]) [t3]\r\nfile：db/pool.py",
    ],
)
def test_the_ways_that_models_lay_out_a_fact(reply):
    [fact] = parse_answer(Reply(reply)).statements
    assert (fact.topic, fact.kind, fact.line.text, fact.line.labels) == (
        "Pool",
        "Gotcha",
        "Capped at 20.",
        (3,),
    )
    assert (fact.files, fact.replaces) == (("db/pool.py",), (2,))


def test_a_heading_that_is_a_kind_names_no_topic():
    [fact] = parse_answer(Reply("## Gotchas\n- Capped at 20. [t3]")).statements
    assert (fact.topic, fact.kind) == ("", "Gotcha")


PIECES = ["Title:", "## ", "- ", "Rule:", "also:", "replaces:", "[f1]", "[t2]", '> "', '"', "a", " ", "\n"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_any_reply_can_be_read(text, cut_off):
    answer = parse_answer(Reply(text, cut_off))
    assert "\n" not in "".join([answer.title, *(each.line.text + each.topic for each in answer.statements)])
