import re

from hypothesis import given
from hypothesis import strategies as st

from indexer.code.search import Match, abridge


@given(st.lists(st.text("ab é数", max_size=30), min_size=1, max_size=120), st.integers(0, 600), st.data())
def test_it_fits_and_accounts_for_every_line(lines, size, data):
    numbers = st.integers(1, len(lines))
    match = Match("a.py", "function", data.draw(numbers), 1, len(lines), "f", "f", 0, 0, 0)
    text = abridge(lines, match, data.draw(st.lists(numbers)), ["ab"], size)
    assert len(text.encode()) <= size
    assert text or size < 150 or not any(lines)
    restored = []
    for line in text.split("\n"):
        gap = re.fullmatch(r"… (\d+)(?:-(\d+))?", line)
        restored += lines[int(gap[1]) - 1 : int(gap[2] or gap[1])] if gap else [line]
    assert restored == lines or not text
