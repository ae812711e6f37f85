import json
from pathlib import Path

import pytest
import tomlkit
import yaml
from hypothesis import given
from hypothesis import strategies as st

from memkit.agents.connect.formats import Document

WORDS = st.text('ab/*,]}"\\é #', max_size=5)
VALUES = st.recursive(
    WORDS | st.integers(0, 9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=5,
)
GAPS = st.sampled_from(["", " ", "\n", "\n\t", "\r\n  ", ' /* ,} " */ ', ' // "a", ]\n'])
SERVER = {"command": '/o\'dd "päth"/python', "args": ["-EP", "mcp"]}


@st.composite
def commented_json(draw):
    members = draw(st.dictionaries(WORDS, VALUES, max_size=3)).items()
    items = [f"{draw(GAPS)}{json.dumps(key)}:{draw(GAPS)}{json.dumps(value)}" for key, value in members]
    trailing_comma = draw(st.sampled_from(["", ","])) if items else ""
    return f"{draw(GAPS)}{{{','.join(items)}{trailing_comma}{draw(GAPS)}}}{draw(GAPS)}"


@given(commented_json())
def test_removing_from_json_is_the_inverse_of_adding(text):
    document = Document(Path("a.json"), text)
    before = document.data
    document.put(("servers", "memkit"), SERVER)
    assert document.data == {**before, "servers": {"memkit": SERVER}}
    document.remove(("servers",), text)
    assert document.text == text


@pytest.mark.parametrize(("name", "dump"), [("a.toml", tomlkit.dumps), ("a.yaml", yaml.safe_dump)])
@given(others=st.dictionaries(WORDS, VALUES, min_size=1, max_size=2), rest=VALUES)
def test_removing_a_table_is_the_inverse_of_adding_it(name, dump, others, rest):
    text = dump({"servers": others, "rest": rest})
    document = Document(Path(name), text)
    document.put(("servers", "memkit"), SERVER)
    assert document.data == {"servers": {**others, "memkit": SERVER}, "rest": rest}
    document.remove(("servers", "memkit"), text)
    assert document.text == text


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('{"x": 1, "a": 2}', '{"a": 2}'),
        ('{"a": 1, "x": 2, "b": 3}', '{"a": 1, "b": 3}'),
        ('{\n  "x": 1,\n  "a": 2\n}', '{\n  "a": 2\n}'),
        ('{"a": 1, // why\n "x": 2}', '{"a": 1 // why\n }'),
    ],
)
def test_a_json_item_can_be_removed_from_any_place(text, left):
    document = Document(Path("a.json"), text)
    document.remove(("x",), "")
    assert document.text == left
