import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit.format.injected import CLOSE, OPEN, without_injected, without_own

BLOCK = f"{OPEN}\nan old note\n{CLOSE}"


@pytest.mark.parametrize(
    "block",
    [
        BLOCK,
        html.escape(BLOCK),
        html.escape(html.escape(BLOCK)),
        json.dumps(BLOCK)[1:-1].replace("<", "\\u003c").replace(">", "\\u003e"),
        BLOCK.removesuffix(CLOSE),
        html.escape(BLOCK.removesuffix(CLOSE)),
    ],
)
def test_memkits_own_text_is_removed_however_it_comes_back(block):
    assert without_own(f"Fix the pool {block}") == "Fix the pool"


@pytest.mark.parametrize("text", [f"What does {OPEN} mean here?", "Strip `<system-reminder>` tags", "a < b"])
def test_a_tag_that_is_only_mentioned_stays(text):
    assert without_injected(text) == text


@given(st.text("ab \n>&`").map(str.strip), st.sampled_from([BLOCK, "<ide_selection>x</ide_selection>"]))
def test_the_words_around_a_block_stay(words, block):
    assert without_injected(f"{block}\n{words}\n{block}") == words
