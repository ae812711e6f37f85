"""Any text survives the trip to a page and back, and does nothing there."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from indexer.syntax.markup import markup_of
from indexer.syntax.page import parse_page
from indexer.syntax.turns import LABELS, REWOUND, Turn, join_blocks, parse_turns, render_turn

PIECES = [
    *"`\\<>[]():#%$&~^!|=-* \n\t\r\0\u2028ab缓",
    *(
        "``",
        "`` a ``",
        "`a|<b>`",
        "```",
        "~~~",
        "\n```\n",
        "\n  ```py\n",
        "\n  ```\n",
        "```dataviewjs\n",
        "```text x\n",
        "\n\n",
        "    ",
    ),
    *(
        "[[Page]]",
        "![](https://example.com/x.png)",
        "[a](b.md)",
        "[a]: b.md",
        "<script>",
        "<img src=x>",
        "<%",
    ),
    *("\n---\n", "\n# ", "\n##### ", "#tag", "%%", "&#10;", "&#8288;", "&amp;", "`$= run()`", "\n- ", "\n> "),
    *(
        "\n## User · 2026-03-04 10:00:00 ^abcd1234\n",
        "\n- **Bash** `ls` ^abcd1234\n",
        "\n|a|b|\n|-|-|\n|",
        "\ud83d",
    ),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=14).map("".join)
TIME = "2026-03-04T10:00:00Z"


def page_of(*turns):
    return join_blocks([render_turn(turn) for turn in turns])


@settings(max_examples=600)
@given(st.lists(st.tuples(st.sampled_from([*LABELS, "tool"]), texts), min_size=1, max_size=3))
@example([("user", "\n"), ("agent", "```\nunclosed"), ("tool", "`a`\n\n> b")])
def test_turns_come_back_as_they_were_said(said):
    turns = [Turn(f"turn{n:04}", speaker, text, TIME, "Bash") for n, (speaker, text) in enumerate(said)]
    saved = page_of(*turns).encode()
    for data in (saved, saved.replace(b"\n", b"\r\n")):
        assert [turn[:3] for turn in parse_page("p.md", data).turns] == [turn[:3] for turn in turns]


@settings(max_examples=400)
@given(st.sampled_from(["user", "tool"]), texts)
def test_no_text_makes_html_a_link_an_image_or_swallows_the_next_turn(speaker, text):
    page = page_of(Turn("turn0001", speaker, text, TIME, "Bash"), Turn("turn0002", "agent", "last", TIME))
    tokens = MarkdownIt("commonmark").enable("table").parse(page)
    kinds = {child.type for token in tokens for child in (token, *(token.children or ()))}
    assert not kinds & {"html_block", "html_inline", "image", "link_open"}
    assert all(token.info.split()[:1] != ["dataviewjs"] for token in tokens)
    assert "<%" not in page
    assert [token.content for token in tokens if token.type == "inline"][-2:] == [
        "Agent · 2026-03-04 10:00:00 ^turn0002",
        "last",
    ]


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("if [[ -f x ]]; then", r"if [\[ -f x ]]; then"),
        ("#include <stdio.h>", r"\#include \<stdio.h>"),
        ("100%% sure", r"100\%\% sure"),
        ("```dataviewjs\nrun()\n```", "```text dataviewjs\nrun()\n```"),
        ("## Summary", "#### Summary"),
        ("see `[[ -f x ]]` and #12 in C:\\Users", "see `[[ -f x ]]` and #12 in C:\\Users"),
        ("```c\n#include <stdio.h>\n```", "```c\n#include <stdio.h>\n```"),
    ],
)
def test_escaping_is_light_and_leaves_no_link_or_tag(said, written):
    page = page_of(Turn("turn0001", "user", said, TIME))
    assert page.endswith(f"\n\n{written}\n")
    assert markup_of(parse_page("p.md", page.encode()))[:2] == ([], [])


@pytest.mark.parametrize(
    "command",
    [
        "make 2>&1 | tail # a",
        "grep '^[0-9]' <in | wc",
        "echo `date` | tee ``x``",
        "[[ -f x ]] || a%%b",
    ],
)
def test_a_command_stands_as_it_was_typed_and_does_nothing(command):
    subject = command if "`" in command else f"`{command}`"
    page = page_of(Turn("turn0001", "tool", subject, TIME, "Bash"))
    assert command in page and parse_turns(page)[0].text == subject
    (line,) = (token for token in MarkdownIt("commonmark").enable("table").parse(page) if token.children)
    assert [child.content for child in line.children if child.type == "code_inline"] == [command]


def test_a_span_with_a_pipe_is_escaped_only_where_a_table_would_cut_it():
    span = "`cat <in | head`"
    assert span in page_of(Turn("turn0001", "user", f"Run {span}", TIME))
    assert span not in page_of(Turn("turn0001", "user", f"a|b\n-|-\n{span}", TIME))


def test_a_command_that_an_earlier_release_escaped_is_read():
    assert parse_turns("- **Bash** \\`a | b \\# c\\` ^turn0001\n")[0].text == "`a | b # c`"


@pytest.mark.parametrize("time", [TIME, ""])
def test_a_mark_comes_back(time):
    (turn,) = parse_turns(page_of(Turn("turn0001", "user", "Use Redis", time, mark=REWOUND)))
    assert (turn.speaker, turn.time, turn.mark) == ("user", time, REWOUND)


def test_a_damaged_marker_loses_no_text():
    page = page_of(Turn("turn0001", "user", "first", TIME), Turn("turn0002", "agent", "second", TIME))
    (turn,) = parse_turns(page.replace("^turn0002", "turn0002"))
    assert turn.text.startswith("first") and turn.text.endswith("second")


def test_text_added_below_a_tool_call_is_the_persons_own():
    page = page_of(Turn("turn0001", "tool", "`make`\nboom", TIME, "Bash", True)) + "\nThe disk was full.\n"
    call, added = parse_turns(page)
    assert (call.tool, call.failed, call.text) == ("Bash", True, "`make`\nboom")
    assert (added.speaker, added.text) == ("page", "The disk was full.")
