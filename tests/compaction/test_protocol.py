import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.text.tokens import estimated_tokens
from memkit.compaction.protocol import batches, prompt_for
from memkit.llm import Reply
from memkit.llm.citations import Line, parse_reply


@pytest.mark.parametrize(
    "row",
    [
        "- Capped at 20. [t3, t4]",
        "* Capped at 20 [t3][t4].",
        "1. Capped at 20. (T3; t4)",
        "Capped at 20. [t3-t4].",
        "- [t3, 4] Capped at 20.",
    ],
)
def test_the_ways_that_models_cite(row):
    assert parse_reply(Reply(f"Here are the facts:\n\n{row}")) == [Line("Capped at 20.", (3, 4))]


def test_the_unfinished_line_of_a_cut_off_reply_is_left_out():
    assert parse_reply(Reply("- One. [t1]\n- [t2] Capped at 2", cut_off=True)) == [Line("One.", (1,))]


@given(st.text(st.sampled_from("-*[]()t12, .\n–a")), st.booleans())
def test_any_reply_can_be_read(text, cut_off):
    assert all(line.text and "\n" not in line.text for line in parse_reply(Reply(text, cut_off)))


@given(
    st.lists(st.tuples(st.sampled_from(["a ", "語", "x\n[t9] y", "b. "]), st.integers(1, 900)), max_size=5)
)
def test_every_prompt_fits_and_no_text_is_lost_or_mislabelled(turns):
    shown = {label: text * times for label, (text, times) in enumerate(turns, 1)}
    prompts = [prompt_for(rows) for rows in batches(shown, 768)]
    assert all(estimated_tokens("".join(prompt)) <= 768 for prompt in prompts)
    sent = re.findall(r"(?m)^\[t(\d+)\] (.*)", "\n".join(prompt.message for prompt in prompts))
    for label, text in shown.items():
        assert "".join("".join(piece.split()) for at, piece in sent if int(at) == label) == "".join(
            text.split()
        )
