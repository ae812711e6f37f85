"""Writing headers: what memkit writes reads back, and setting a key changes no other byte."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.errors import MemkitError
from indexer.syntax.header import read_header
from memkit.format.headers import render_header, set_fields

words = st.text(max_size=12) | st.sampled_from(
    ["no", "0123", "1.10", "12:30", "a: b", "[[P]]", "#x", "- a", "~"]
)
values = words.filter(bool) | st.lists(words, min_size=1, max_size=3)
ENTRIES = [
    "a: no\n",
    "b: 0123456   # kept\n",
    "c: 1.10\n",
    "d: 12:30\n",
    "# a comment\n",
    "\n",
    "e:\n- one\n-   two\n",
    "f: |\n  🧪 block\n  text\n",
    "g: ['x',   y]\n",
    "h:\n",
    'i: "[[Page]]"\n',
    "j:\n    k: v\n",
]
OLD_FORMS = [
    "",
    "key: old\n",
    "Key:   'old'\n",
    "key:\n",
    "key:\n  - a\n  - b\n",
    "key: >\n  folded\n",
    "key: [a]\n",
]


@given(st.dictionaries(st.sampled_from(["title", "files", "blocked-by"]), values, min_size=1))
def test_a_new_header_reads_back_as_text_in_any_yaml_parser(fields):
    text = render_header(fields)
    assert read_header(text).fields == fields
    assert yaml.safe_load(text[4:-4]) == fields


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"ab: \n\"'#-./,@é\u00a0", "\n  - ", "key: ", "\nk: "]), max_size=10).map(
        "".join
    )
)
def test_the_quick_reader_agrees_with_yaml(tail):
    source = f"key: {tail}\n"
    quick, full = read_header(f"---\n{source}---\n"), read_header(f"---\n{source}# not plain\n---\n")
    assert (quick.fields, bool(quick.problem)) == (full.fields, bool(full.problem)) or quick.problem


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(ENTRIES), unique=True),
    st.integers(0, 12),
    st.sampled_from(OLD_FORMS),
    values,
    st.sampled_from(["\n", "\r\n"]),
)
def test_setting_one_key_changes_no_other_byte(entries, place, old, value, newline):
    place = place if old else len(entries)
    before = ("---\ntype: note\n" + "".join(entries[:place])).replace("\n", newline)
    after = ("".join(entries[place:]) + "---\n  body\n\n---\nkey: not this\n").replace("\n", newline)
    page = before + old.replace("\n", newline) + after
    edited = set_fields(page, {"key": value})
    assert edited.startswith(before) and edited.endswith(after)
    assert read_header(edited).fields == {**read_header(page).fields, "key": value}
    assert edited.count("\n") == edited.count(newline)
    assert set_fields(edited, {"key": None}) == before + after


def test_a_comment_beside_the_key_stays():
    assert set_fields("---\nkey: old  # why\n---\n", {"key": "new"}) == "---\nkey: new  # why\n---\n"


def test_a_page_without_a_header_gets_one_above_its_text():
    assert set_fields("text\r\n", {"pinned": True}) == "---\r\npinned: true\r\n---\r\ntext\r\n"


def test_a_broken_header_is_not_written_over():
    with pytest.raises(MemkitError, match="Fix the page's header"):
        set_fields("---\na: [1\nb: 2\n---\n", {"key": "x"})


@pytest.mark.parametrize("colon", ["：", "： ", ":\u3000", ":\xa0"])
def test_a_header_typed_on_another_keyboard_is_read_and_can_be_set(colon):
    page = f"---\ntype{colon}feedback\ntitle{colon}注意：复用\n---\n正文：不变\n"
    assert read_header(page).fields == {"type": "feedback", "title": "注意：复用"}
    edited = set_fields(page, {"type": "user"})
    assert yaml.safe_load(edited.split("---")[1]) == {"type": "user", "title": "注意：复用"}
    assert edited.endswith("---\n正文：不变\n")
