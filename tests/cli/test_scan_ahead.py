"""The look that runs beside a reading command's start never hides a change."""

from tests.kit.support import Cli


def test_an_edit_is_found_whichever_wiki_the_look_took(memkit, home):
    other = Cli(home / "other")
    for each in (memkit, other):
        each("remember", "The pool is capped at twenty")
        assert each.json("search", "pool") and each.json("search", "pool")
    for word, wiki, more in (("quokka", memkit.wiki, ()), ("wombat", other.wiki, ("--wiki", other.wiki))):
        (wiki / "Animals.md").write_text(f"A {word} was here.\n")
        assert [hit["path"] for hit in memkit.json("search", word, *more)] == ["Animals.md"]
