import pytest

from indexer.syntax import page
from memkit.admin.lint import lint
from tests.kit.vaults import Vault, session_page

CONFLICT = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n"
OWN = "---\ntype: decision\nid: one\n---\n"


def task(name, blocker):
    return f'---\ntype: task\nid: {name}\nblocked-by:\n  - "[[{blocker}]]"\n---\n'


@pytest.fixture
def problems(tmp_path):
    return lambda pages: lint(Vault(tmp_path / "vault", pages).workspace)


@pytest.mark.parametrize(
    ("text", "line", "level", "words"),
    [
        ("---\ntitle: a\nbad: b: c\n---\n", 3, "error", "not valid YAML"),
        ("---\ntitle: a\n\nText", 1, "error", "never closed"),
        ("---\na: " + "{b: " * 500 + "}" * 500 + "\n---\n", 2, "error", "nests"),
        ("One\r\n\r\ntwo [[Gone]]", 3, "warning", "[[Gone]]"),
        (OWN + "[[Gone]]", 5, "error", "[[Gone]]"),
        ("---\ntitle: a\nsupersedes: gone\n---\n", 3, "warning", "`gone`"),
        ("![[gone.png]]", 1, "warning", "gone.png"),
        ("\n[[Twin]]", 2, "warning", "a/Twin.md, b/Twin.md"),
        ("[[Target#Nowhere]]", 1, "warning", "no heading"),
        ("[[Target#^nowhere]]", 1, "warning", "no turn or block"),
        ("[[Nickname]]", 1, "warning", "[[Target|Nickname]]"),
        ("Text\n" + CONFLICT, 2, "error", "conflict markers"),
        (f"```\n{CONFLICT.replace('HEAD', 'local')}```", 2, "error", "conflict markers"),
        ("---\nid: a\nconflicts:\n  - 'title: b'\n---\n", 3, "error", "title: b"),
        ("---\ntitle: a\ntype: feedback\n---\nBe brief.", 3, "error", "Why"),
        ("---\ntype: feedback\n---\nBe brief.\n\n**Why:** \n\n**How to apply:** always", 2, "error", "Why"),
        ("---\ntitle: a\nDue: 03/04/2026\n---\n", 3, "warning", "ambiguous"),
        ("---\nid: a\nreview: soon\n---\n", 3, "warning", "not a date"),
        ("\n\npostgres://app:" + "hunter2xyz@db/shop", 3, "error", "secret"),
        (task("a", "Target"), 5, "error", "not a task"),
        (task("a", "Gone"), 5, "error", "[[Gone]]"),
    ],
)
def test_each_problem_is_named_once_with_its_line(problems, text, line, level, words):
    others = {"a/Twin.md": "", "b/Twin.md": "", "Target.md": "---\naliases: [Nickname]\n---\n"}
    (found,) = problems({"Page.md": text, **others})
    assert found[:3] == ("Page.md", line, level)
    assert words in found.message
    assert "hunter2" not in found.message


def test_sound_pages_have_no_problem(problems):
    pages = {
        "Empty.md": "",
        "Rule.md": "---\n\nText under a rule.\n",
        "Session.md": session_page("s", f"user: {CONFLICT}\n```\n{CONFLICT}```\n[[ -f x ]]"),
        "About git.md": f"```\n{CONFLICT}```\nTitle\n=======\n",
        "Links.md": "# C++: why?\n[[#C++ why]] [x](#c-why) [[Session#^turn0000]] [[About git#title]]",
        "Picture.md": "![[a.png]]",
        "a.png": "",
        "Compacted.md": OWN + "[[archive/Deleted.original#^turn0000|↗]]",
        "Bold.md": "---\ntype: feedback\n---\nBe brief.\n\n**Why:** time is short.",
        "Heading.md": "---\ntype: feedback\ndate: 13/04/2026\n---\nBe brief.\n\n## Why\n\nTime is short.",
        "Templates/Note.md": "---\ntype: feedback\ncreated: {{date}}\n---\n[[{{title}}]]",
        "Alien.md": "",
        "Alien 2.md": "# Alien 2\n",
    }
    assert problems(pages) == []


def test_duplicate_ids_name_each_other(problems):
    first, second = problems({"A.md": OWN, "B.md": OWN, "archive/A.original.md": OWN})
    assert (first[:3], second[:3]) == (("A.md", 3, "error"), ("B.md", 3, "error"))
    assert "B.md" in first.message


def test_what_sync_services_leave_is_named(problems):
    copies = ["Page (1).md", "Page (Desk's conflicted copy 2026-03-04).md", "Page 2.md"]
    copies += ["Page.sync-conflict-20260304-101500-ABCDEFG.md"]
    found = problems(dict.fromkeys(["Page.md", *copies, "x/.Away.md.icloud"], "text"))
    assert [problem.path for problem in found] == [*copies, "x/Away.md"]
    assert all("copy of Page.md" in problem.message for problem in found[:-1])


def test_a_page_over_the_limit_is_named(problems, monkeypatch):
    monkeypatch.setattr(page, "MAX_PAGE_BYTES", 10)
    (found,) = problems({"Big.md": "x" * 11, "Small.md": "x"})
    assert (found.path, "skipped" in found.message) == ("Big.md", True)


def test_tasks_that_wait_for_each_other(problems):
    (found,) = problems({"a.md": task("a", "b"), "b.md": task("b", "a")})
    assert "wait for each other" in found.message
