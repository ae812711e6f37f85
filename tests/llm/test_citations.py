import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.text.tokens import estimated_tokens
from memkit.llm import Prompt, Reply
from memkit.llm.citations import Line, Quotation, cite, holds_quotation, parse_line, parse_reply
from memkit.llm.turns import batches, prompt_for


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


@pytest.mark.parametrize(
    "row",
    [
        '- Capped at 20. > "cap of 20" [t3] > "keep it" [t4]',
        "- Capped at 20. > “cap of 20” [t3], > „keep it“ (t4).",
        '- Capped at 20.\n  > "cap of 20" [t3]\n  > "keep it" [t4]',
        '1. Capped at 20. [t3, t4] >"cap of 20" [t3] > "keep it" [t4]',
    ],
)
def test_the_ways_that_models_quote(row):
    quotes = (Quotation("cap of 20", (3,)), Quotation("keep it", (4,)))
    assert parse_reply(Reply(row)) == [Line("Capped at 20.", (3, 4), quotes=quotes)]


@pytest.mark.parametrize(
    ("fact", "quoted"),
    [
        ('Run echo > "out file" first.', "the file"),
        ('The map has a => "b" in it.', 'set "mode" to "fast"'),
        ('It prints "<name>" and "<id>".', "the name"),
        ("Labels look odd.", "see [t9] and (t7) there"),
    ],
)
def test_signs_of_the_form_inside_a_fact_or_a_quotation_stay_text(fact, quoted):
    assert parse_line(f'- {fact} > "{quoted}" [t3]') == Line(fact, (3,), quotes=(Quotation(quoted, (3,)),))


@pytest.mark.parametrize(
    ("quotation", "is_held"),
    [
        ("The pool isn’t capped in db/pool.py.", True),
        ("the pool … stays at 20", True),
        ("stays at 20 … the pool", False),
        ("The pool is capped", False),
    ],
)
def test_a_quotation_must_stand_in_its_turn_but_for_markup(quotation, is_held):
    assert (
        holds_quotation("The **pool** isn't capped\nin `db/pool.py`, and stays at 20", quotation) == is_held
    )


WORDS = st.lists(st.sampled_from(["a", "語", '"b"', "x > 1", "it's", "[1]", "`c`"]), min_size=1).map(" ".join)


@given(st.lists(st.tuples(WORDS, st.integers(1, 99)), max_size=3, unique=True))
def test_quotations_come_back_as_they_were_written(quotes):
    line = parse_line("- A fact." + "".join(f' > "{words}" {cite([label])}' for words, label in quotes))
    assert (line.text, list(line.quotes)) == ("A fact.", [(words, (label,)) for words, label in quotes])


def test_the_unfinished_line_of_a_cut_off_reply_is_left_out():
    assert parse_reply(Reply("- One. [t1]\n- [t2] Capped at 2", cut_off=True)) == [Line("One.", (1,))]


@given(st.text(st.sampled_from('-*[]()t12, .\n–a>"')), st.booleans())
def test_any_reply_can_be_read(text, cut_off):
    assert all(line.text and "\n" not in line.text for line in parse_reply(Reply(text, cut_off)))


@given(
    st.lists(st.tuples(st.sampled_from(["a ", "語", "x\n[t9] y", "b. "]), st.integers(1, 900)), max_size=5)
)
def test_every_prompt_fits_and_no_text_is_lost_or_mislabelled(turns):
    shown = {label: text * times for label, (text, times) in enumerate(turns, 1)}
    task = Prompt("Be brief. " * 80, "List the facts.")
    prompts = [prompt_for(task, rows) for rows in batches(task, shown, 768)]
    assert all(estimated_tokens("".join(prompt)) <= 768 for prompt in prompts)
    sent = re.findall(r"(?m)^\[t(\d+)\] (.*)", "\n".join(prompt.message for prompt in prompts))
    for label, text in shown.items():
        assert "".join("".join(piece.split()) for at, piece in sent if int(at) == label) == "".join(
            text.split()
        )
