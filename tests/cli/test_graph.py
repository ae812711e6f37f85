import json
import shlex
from pathlib import Path

from tests.kit.support import Cli, claude_log, snapshot
from tests.kit.vaults import Vault


def test_the_commands_read_a_plain_vault_and_change_nothing(memkit):
    pages = {"A.md": "[[B]] [[Gone]] src/pool.py #db", "B.md": '---\ntitle: say "x" <b>\n---\n[[A]]'}
    Vault(memkit.wiki, pages)
    before = snapshot(memkit.wiki)
    found = {"out": ["B.md"], "in": ["B.md"], "unresolved": ["Gone"], "attachments": [], "tags": ["db"]}
    assert memkit.json("links", "a") == found
    assert 'p1["say #34;x#34; #60;b#62;"]\n  p0 --> p1' in memkit("links", "A", "--format", "mermaid").stdout
    assert r'"B.md" [label="say \"x\" <b>"];' in memkit("links", "A", "--format", "dot").stdout
    assert [(row["path"], row["why"]) for row in memkit.json("related", "A")] == [
        ("B.md", "they link to each other")
    ]
    assert [row["path"] for row in memkit.json("entity", "pool.py")] == ["A.md"]
    assert memkit("lint", "--strict", status=1).stdout.startswith("A.md:1: warning: broken link: [[Gone]]")
    assert "No page is called" in memkit("links", "Nothing", status=1).stderr
    assert snapshot(memkit.wiki) == before


def test_an_import_is_connected_and_lints_clean_until_a_page_is_broken(memkit, home):
    claude_log(home / "logs", "one", ["Why does [[ -f x ]] fail? #bug", "See ![](a.png) in src/pool.py."])
    memkit("import", home / "logs")
    assert memkit.json("lint") == []
    (row,) = memkit.json("entity", "src/pool.py")
    assert memkit.json("links", row["ref"])["out"] == ["projects/shop.md"]
    (memkit.wiki / "Bad.md").write_text("---\na: b: c\n---\n")
    (problem,) = memkit.json("lint", status=1)
    assert (problem["path"], problem["line"], problem["level"]) == ("Bad.md", 2, "error")


def test_entity_gives_the_correction_of_the_words_that_it_quotes(memkit, home):
    turns = [
        {"role": "user", "text": "Raise the cap"},
        {"role": "tool", "tool": "edit", "text": "db/pool.py", "changed": ["db/pool.py"]},
        {"role": "assistant", "text": "db/pool.py now holds twenty."},
    ]
    log = home / "log.jsonl"
    log.write_text("".join(json.dumps({"agent": "bot", "session": "s", **turn}) + "\n" for turn in turns))
    memkit("import", log)
    memkit("retract", memkit.json("search", "twenty")[0]["ref"], "--why", "It holds fifty")
    assert [row["correction"] for row in memkit.json("entity", "db/pool.py")] == ["It holds fifty"]
    assert "twenty.\n   Retracted: It holds fifty" in memkit("entity", "db/pool.py").stdout


def test_the_command_that_a_search_suggests_opens_the_same_wiki(memkit, home):
    Vault(home / "my vault", {"A.md": "The pool timed out."})
    suggested = memkit("search", "pool", "--wiki", home / "my vault").stdout.partition("Open one: memkit")[2]
    assert "The pool timed out." in memkit(*shlex.split(suggested)).stdout


def test_the_projects_own_wiki_has_no_warning():
    assert Cli(Path(__file__).parents[2] / "wiki").json("lint", "--strict") == []


def test_a_vault_that_is_already_kept_keeps_every_file(home):
    Vault(home / "vault").write(
        {
            "Home.md": "# Mine\n\n[[Movies]]\n",
            "Categories/Movies.md": "---\ntags:\n  - categories\n---\n![[Movies.base]]\n",
            "Notes/Heat.md": '---\ncategories:\n  - "[[Movies]]"\ndirector: "[[Unwritten]]"\n---\n',
            "Templates/Movie Template.md": '---\ncategories: ["[[Movies]]"]\ncreated: {{date}}\n---\n',
            "Templates/Bases/Movies.base": "views:\n  - type: table\n",
            ".obsidian/app.json": "{}",
        }
    )
    memkit = Cli(home / "vault")
    before = snapshot(memkit.wiki)
    path = memkit.json("search", "movies")[0]["path"]
    assert any(memkit.json("links", path).values())
    assert memkit.json("related", path)
    assert {problem["level"] for problem in memkit.json("lint")} == {"warning"}
    assert snapshot(memkit.wiki) == before
    memkit("init")
    memkit("import", claude_log(home / "logs", "one", ["Hello", "Hi"]))
    assert before.items() <= snapshot(memkit.wiki).items()
