import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.syntax.derived import render_derived
from indexer.syntax.header import read_header
from indexer.syntax.turns import Turn, join_blocks, parse_turns, render_turn
from memkit.merge.files import merge_file
from memkit.merge.lines import merge_lines
from memkit.merge.page import merge_page


def page(body="text", **fields):
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in fields.items()) + f"---\n{body}\n"


def session(*numbers, edited=()):
    turns = (
        Turn(f"turn{n:04}", "user", f"said {n}" + " again" * (n in edited), f"2026-03-04T10:{n:02}:00Z")
        for n in numbers
    )
    return page(join_blocks(["# Title\n", *map(render_turn, turns)]).rstrip(), type="session")


def test_neighbouring_edits_and_additions_at_one_place_merge():
    assert merge_lines("a\nb\n", "A\nb\nours\n", "a\nB\ntheirs\n") == ("A\nB\ntheirs\nours\n", False)


def test_a_line_changed_on_both_sides_keeps_both_texts():
    merged = merge_lines("a\nb\nc", "a\nmine\nc", "a\nyours\nc")
    assert merged == ("a\n<<<<<<< local\nmine\n=======\nyours\n>>>>>>> remote\nc", True)


@st.composite
def edited_twice(draw):
    base = [f"line {number}" if number % 3 else "" for number in range(draw(st.integers(0, 10)))]
    sides = []
    for name in ("ours", "theirs"):
        lines = list(base)
        for number in range(draw(st.integers(0, 4))):
            start = draw(st.integers(0, len(lines)))
            lines[start : start + draw(st.integers(0, 2))] = [f"{name} {number}"] * draw(st.integers(0, 1))
        sides.append(lines)
    return base, *sides


@given(edited_twice(), st.booleans())
def test_no_line_is_lost_unless_a_side_removed_it(versions, has_base):
    base, ours, theirs = versions
    merged = merge_lines("\n".join(base) if has_base else None, "\n".join(ours), "\n".join(theirs))
    removed = set(base) - (set(ours) & set(theirs)) if has_base else set()
    assert {*ours, *theirs} - removed - {""} <= set(merged.text.split("\n"))


@given(*[st.sets(st.integers(0, 12))] * 3)
def test_turns_merge_by_id_and_stay_in_order(base, ours, theirs):
    merged = merge_page(*(session(*sorted(side)) for side in (base, ours, theirs)))
    expected = (ours | theirs) - (base - (ours & theirs))
    assert merged == (session(*sorted(expected)), False)


def test_an_edit_to_a_turn_outweighs_its_deletion():
    merged = merge_page(session(1, 2), session(1), session(1, 2, 3, edited=[2]))
    assert [turn.text for turn in parse_turns(merged.text) if turn.id] == ["said 1", "said 2 again", "said 3"]


def test_fields_merge_one_by_one_and_keep_their_bytes():
    base = page(a="no  # why", b="0123", tags="[x, y]", nested="\n  deep: 1")
    ours = page(a="yes # why", b="0123", tags="[x, y, mine]", nested="\n  deep: 1")
    theirs = page(a="no  # why", b="1.10", tags="[y, yours]", nested="\n  deep: 2")
    tags = 'tags:\n  - "y"\n  - yours\n  - mine\n'
    assert merge_page(base, ours, theirs) == (
        f"---\na: yes # why\nb: 1.10\n{tags}nested: \n  deep: 2\n---\ntext\n",
        False,
    )


def test_a_field_changed_on_both_sides_keeps_both_values():
    merged = merge_page(page(level=1), page(level=2), page(level=3))
    assert merged.conflict
    assert read_header(merged.text).fields == {"level": "3", "conflicts": ["level: 2"]}


OPEN = {"status": "open"}
MINE = {"status": "in-progress", "owner": "one", "claimed": "A", "expires": "Z"}
YOURS = {"status": "in-progress", "owner": "two", "claimed": "B"}
CLOSED = {"status": "closed", "owner": "one"}


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        (OPEN, MINE, YOURS, YOURS),
        (OPEN, MINE, OPEN, MINE),
        (MINE, MINE | {"expires": "ZZ"}, YOURS, YOURS),
        (MINE, CLOSED, MINE | {"expires": "ZZ"}, CLOSED),
        (MINE, CLOSED, OPEN, CLOSED),
        (OPEN, CLOSED, YOURS, YOURS | {"conflicts": ["status: closed"]}),
    ],
)
def test_a_claim_merges_as_one(base, ours, theirs, expected):
    merged = merge_page(*(page(type="task", **side) for side in (base, ours, theirs)))
    assert read_header(merged.text).fields == {"type": "task", **expected}


def test_a_broken_header_merges_as_text():
    texts = ("---\na: [\n---\n" + body for body in ("x\ny\n", "X\ny\n", "x\nY\n"))
    assert merge_page(*texts).text == "---\na: [\n---\nX\nY\n"


def test_the_local_encoding_and_line_ends_stay():
    ours = "É\r\nb\r\n".encode("utf-16")
    assert merge_file("a.md", b"a\nb\n", ours, b"a\nB\n").data == "É\r\nB\r\n".encode("utf-16")


def test_records_merge_as_a_union():
    assert merge_file("records/x.txt", b"a\nb\n", b"a\nb\nc\n", b"b\nd\nc\n").data == b"b\nd\nc\n"


def test_settings_stay_valid():
    ours = b'format = 1\n[decay]\nnote_days = 1\n[redact]\npatterns = ["a"]\n'
    theirs = b'format = 1\n[decay]\nnote_days = 2\n[redact]\npatterns = ["b"]\n'
    merged = merge_file("memkit.toml", b"format = 1\n", ours, theirs)
    expected = {"format": 1, "decay": {"note_days": 2}, "redact": {"patterns": ["b", "a"]}}
    assert tomllib.loads(merged.data.decode()) == expected
    assert b"decay.note_days = 1" in merged.data


def test_a_summary_that_one_side_emptied_stays_empty():
    base, ours = (f"# A\n\n{render_derived('summary', text)}\n\nSaid.\n" for text in ("- A secret", ""))
    assert merge_page(base, ours, f"{base}\nMore.\n").text == f"{ours}\nMore.\n"
