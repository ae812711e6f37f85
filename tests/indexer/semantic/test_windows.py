from hypothesis import given
from hypothesis import strategies as st

from indexer.semantic.windows import windows
from indexer.syntax.passages import Passage

pages = st.lists(
    st.builds(
        lambda speaker, letter, length: Passage("", speaker, "", letter * length),
        st.sampled_from(["user", "agent", "tool"]),
        st.sampled_from("abc"),
        st.integers(1, 750),
    ),
    max_size=20,
)


@given(pages)
def test_every_spoken_passage_is_in_exactly_one_window(page):
    cut = windows(page)
    assert [line for window in cut for line in window.text.split("\n")] == [
        passage.text for passage in page if passage.speaker != "tool"
    ]
    for window in cut:
        assert window.first <= window.longest <= window.last
        assert page[window.longest].text in window.text.split("\n")
        assert len(window.text.replace("\n", "")) <= 1000


@given(pages, pages)
def test_a_growing_page_changes_only_its_last_window(page, more):
    settled = windows(page)[:-1]
    assert windows(page + more)[: len(settled)] == settled


def test_short_turns_are_joined_under_the_title():
    page = [Passage("", "user", "", "Shall we?"), Passage("", "agent", "", "Yes, do that.")]
    assert [window.text for window in windows(page, "Plan")] == ["Plan\nShall we?\nYes, do that."]
