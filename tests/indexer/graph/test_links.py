import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.graph.links import cited_turns
from indexer.syntax import markup
from indexer.syntax.markdown import parse_markdown
from indexer.syntax.markup import markup_of
from indexer.syntax.page import parse_page
from tests.kit.link_forms import check_forms
from tests.kit.vaults import Vault, session_page


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path / "vault")


def parsed(text):
    return markup_of(parse_page("a.md", text.encode()))


def test_every_form_is_found_in_every_place_and_none_in_code_or_comments(tmp_path):
    tally = check_forms(tmp_path / "forms")
    assert (tally.missed, tally.invented) == ([], [])


@pytest.mark.parametrize(
    ("source", "link", "target"),
    [
        ("a/From.md", "[[Page]]", "a/Page.md"),
        ("b/c/From.md", "[[page]]", "b/c/Page.md"),
        ("b/d/From.md", "[[Page]]", "b/c/Page.md"),
        ("From.md", "[[Page]]", "a/Page.md"),
        ("a/From.md", "[[c/Page]]", "b/c/Page.md"),
        ("a/From.md", "[x](../b/c/Page.md)", "b/c/Page.md"),
        ("a/From.md", "[[Home]]", "Home.md"),
        ("a/From.md", "[[v1.2]]", "v1.2.md"),
        ("a/From.md", "[[z/Page]]", None),
        ("a/From.md", "[[../../Home]]", None),
        ("a/From.md", "[[/Page]]", None),
    ],
)
def test_the_nearest_page_of_a_name_wins(vault, source, link, target):
    vault.write(dict.fromkeys(["a/Page.md", "b/c/Page.md", "Home.md", "a/home.md", "v1.2.md"], ""))
    vault.write({source: link})
    assert vault.out(source) == ([target] if target else [])
    assert bool(vault.links(source).unresolved) == (target is None)


def test_a_name_matches_in_either_unicode_form(vault):
    path = unicodedata.normalize("NFD", "Café.md")
    vault.write({path: "", "From.md": "[[CAFÉ]]"})
    assert vault.back(path) == ["From.md"]


def test_links_follow_their_target_without_the_linking_page_being_read_again(vault):
    vault.write({"a/From.md": "[[Later#Part|text]]"})
    source = vault.entry("From")
    assert vault.links("From").unresolved == ["Later"]
    vault.write({"far/Later.md": ""})
    assert vault.out("From") == ["far/Later.md"]
    vault.write({"a/Later.md": ""})
    assert (vault.out("From"), vault.back("far/Later.md")) == (["a/Later.md"], [])
    (vault.root / "a/Later.md").rename(vault.root / "a/Other.md")
    (vault.root / "far/Later.md").unlink()
    assert (vault.out("From"), vault.links("From").unresolved) == ([], ["Later"])
    assert vault.entry("From") == source


def test_an_alias_counts_only_where_no_file_has_the_name(vault):
    vault.write({"Pool.md": "---\naliases: [DB, CI/CD]\n---\n", "From.md": "[[db]]", "Slash.md": "[[CI/CD]]"})
    assert vault.back("DB") == ["From.md", "Slash.md"]
    vault.write({"DB.md": ""})
    assert (vault.out("From"), vault.back("Pool")) == (["DB.md"], ["Slash.md"])


def test_an_attachment_that_exists_is_not_unresolved(vault):
    vault.write(
        {"img/Plan.png": b"\x89", "LICENSE": "", "A.md": "![[plan.png|200]] ![](no.png) [x](LICENSE) [[#A]]"}
    )
    found = vault.links("A")
    assert (found.outgoing, found.attachments, found.unresolved) == (
        [],
        ["img/Plan.png", "LICENSE"],
        ["no.png"],
    )


def test_each_link_has_its_line():
    text = '---\ntitle: x\nSee:\n  - "[[A]]"\n  - "[[B]]"\n---\n\n`a\nb` [c](C.md)\n[[D]]\n\n> x\n> [[E]]\n'
    assert [(link.target, link.line) for link in parsed(text).links] == [
        *(("A", 4), ("B", 5), ("C.md", 9), ("D", 10), ("E", 13))
    ]


def test_what_is_not_a_tag():
    text = "# Title\n#yes, #a/b. #日本語 #123 a#b `#code` \\#not [[P#head]] https://x.org/#y %% #no %% (#1a)"
    assert parsed(text).tags == ["yes", "a/b", "日本語"]


def test_a_stray_comment_mark_hides_nothing():
    assert [link.target for link in parsed("Print 100%% of it.\n\n[[A]]").links] == ["A"]


PIECES = [
    "[[A]]",
    "![](B.md)",
    "[x]: C.md\n",
    " #tag",
    "`",
    "```\n",
    "\n",
    "\n\n",
    "    ",
    "%%",
    "\\",
    "- ",
    "> ",
]


@given(st.lists(st.sampled_from([*PIECES, "abcdefghjk#mnpqrstv ", "[", "]", "(", "x"])).map("".join))
def test_what_was_said_in_a_session_is_never_a_link_or_a_tag(text):
    said = text.strip("\n").rstrip()
    page = session_page("s1", f"user: {said}", f"Bash: {' '.join(said.split())}", title=said[:40])
    assert parsed(page)[:2] == ([], [])


@given(st.lists(st.sampled_from([*PIECES, "[", "]", "(", ")", "!", "$$", "<", "#", "|"])).map("".join))
def test_a_link_is_on_the_line_that_is_given(text):
    for link in parsed(text).links:
        assert "[" in text.split("\n")[link.line - 1]


def test_a_link_that_a_person_adds_to_a_session_counts(vault):
    page = session_page("s1", "user: test [[ -f x ]]", "agent: Done.")
    vault.write({"S.md": page + "\nSee [[Note]]. #keep\n", "Note.md": ""})
    found = vault.links("S")
    assert (vault.out("S"), found.unresolved, found.tags) == (["Note.md"], [], ["keep"])


def test_an_archived_original_is_part_of_its_page(vault):
    original = session_page("abcdefghjk", "user: one", "agent: two", see="[[Note]]")
    vault.write(
        {
            "archive/S.original.md": original,
            "S.md": session_page("abcdefghjk") + "- A fact [[archive/S.original#^turn0000|↗]]\n",
            "Note.md": "[[S.original#^turn0001]]",
        }
    )
    assert vault.out("S") == vault.back("S") == ["Note.md"]
    assert vault.out("Note") == vault.back("Note") == ["S.md"]
    assert cited_turns(vault.index, vault.entry("S")) == {"turn0001"}


def test_citations_by_ref_survive_a_rename(vault):
    vault.write(
        {
            "S.md": session_page("abcdefghjk", "user: one"),
            "A.md": "---\ncites: [abcdefghjk#turn0001]\n---\n",
            "B.md": "As in abcdefghjk#turn0002 and `abcdefghjk#turn0003`, not zzzzzzzzzz#turn0004.",
            "C.md": "[[S#^turn0005]] [[S#Heading]]",
        }
    )
    assert cited_turns(vault.index, vault.entry("S")) == {"turn0001", "turn0002", "turn0003", "turn0005"}
    (vault.root / "S.md").rename(vault.root / "Renamed.md")
    assert vault.back("abcdefghjk") == ["A.md", "B.md"]


def test_parsing_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(markup, "MAX_PARSED_CHARACTERS", 20)
    found = parsed("[[A]]" + " word" * 10 + "[[B]]")
    assert ([link.target for link in found.links], found.complete) == (["A"], False)


@pytest.mark.parametrize("bullet", ["", "- "])
def test_links_keep_their_lines_in_a_huge_paragraph_or_list(bullet):
    text = "".join(f"{bullet}{'word ' * 20}`[[no]]` [[{number}]]\n" for number in range(500))
    assert [(mark.text, mark.line) for mark in parse_markdown(text)] == [(f"[[{n}]]", n) for n in range(500)]
