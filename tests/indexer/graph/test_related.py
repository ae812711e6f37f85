import pytest

from indexer.db.catalog import Scope
from indexer.graph.neighbours import with_neighbours
from indexer.graph.related import neighbourhood, related
from indexer.search.pages import rank
from tests.kit.vaults import Vault, session_page


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path / "vault")


def why(vault, ref, **options):
    return {row.entry.title: row.reasons for row in related(vault.index, vault.entry(ref), **options)}


def test_related_says_why_and_is_not_swamped_by_a_hub(vault):
    vault.write({f"Member {number}.md": "[[Hub]] #common common_name" for number in range(70)})
    vault.write(
        {
            "Hub.md": "",
            "Centre.md": "[[Hub]] [[Friend]] [[Unwritten]] #common #rare src/pool.py common_name",
            "Friend.md": "[[Hub]] [[Far]]",
            "Far.md": "",
            "Tagged.md": "#rare",
            "Waiting.md": "[[unwritten]]",
            "Same file.md": "/home/a/src/pool.py",
            "Other file.md": "tests/pool.py",
            "templates/T.md": "#rare [[Centre]]",
        }
    )
    found = why(vault, "Centre", limit=50)
    assert found == {
        "Friend": ["this page links to it"],
        "Far": ["both linked with Friend"],
        "Tagged": ["both tagged #rare"],
        "Waiting": ["both link to Unwritten"],
        "Same file": ["both name src/pool.py"],
        "Hub": ["this page links to it"],
    }
    assert (next(iter(found)), list(found)[-1]) == ("Friend", "Hub")


def test_sessions_are_related_by_files_within_a_project_and_not_by_its_page(vault):
    def session(name, project, file):
        return session_page(name, f"Edit: `{file}`", files=[file], project=project, up="[[shop]]")

    vault.write({"shop.md": "---\ntype: hub\n---\n", "a.md": session("a", "shop", "src/main.py")})
    vault.write({"b.md": session("b", "shop", "src/main.py"), "c.md": session("c", "shop", "x.py")})
    vault.write({"d.md": session("d", "blog", "src/main.py")})
    assert list(why(vault, "a")) == ["b", "shop"]


def test_a_page_outside_the_scope_is_neither_listed_nor_named(vault):
    vault.write(
        {"A.md": "[[Secret]]", "Secret.md": "---\nproject: blog\n---\n[[B]]", "B.md": "", "Alone.md": ""}
    )
    assert why(vault, "A", scope=Scope(project="shop")) == {"B": ["both linked with another page"]}
    assert why(vault, "Alone") == {}


def test_an_embedded_overview_is_neither_related_nor_drawn(vault):
    vault.write({"A.md": "![[List]] [[B]]", "B.md": "", "overviews/List.md": "---\ntype: overview\n---\n"})
    assert list(why(vault, "A")) == ["B"]
    assert [page.title for page in neighbourhood(vault.index, vault.entry("A")).pages] == ["A", "B"]


def test_a_neighbourhood_grows_by_depth_up_to_its_limit(vault):
    vault.write({"A.md": "[[B]]", "B.md": "[[C]]", "C.md": "[[A]] [[D]]", "D.md": ""})
    near, far = (neighbourhood(vault.index, vault.entry("A"), depth) for depth in (1, 2))
    assert [source.title + target.title for source, target in near.links] == ["AB", "BC", "CA"]
    assert [page.title for page in far.pages] == ["A", "B", "C", "D"]
    assert neighbourhood(vault.index, vault.entry("A"), 2, limit=3).left_out == 1


class TestNeighboursInSearch:
    @pytest.fixture(autouse=True)
    def pages(self, vault):
        vault.write(
            {
                "Hit.md": "Checkout timeout in drain_queue. [[Cap]] [[Home]] [[shop]] [[S]] [[List]]",
                "Cap.md": "Twenty connections.",
                "Back.md": "---\nproject: blog\n---\nFrom [[Hit]].",
                "Pill.md": "drain_queue needs None.",
                "Home.md": "---\ntype: home\n---\n",
                "shop.md": "---\ntype: hub\n---\n",
                "S.md": session_page("s", "user: Hello"),
                "List.md": "".join(f"[[Item {number}]] " for number in range(40)),
            }
        )

    def found(self, vault, query, **scope):
        ranking = with_neighbours(vault.index, rank(vault.index, query, Scope(**scope)), Scope(**scope))
        return {match.entry.title: match.coverage for match in ranking.matches}

    def test_notes_surface_below_the_hit_but_hubs_and_sessions_do_not(self, vault):
        found = self.found(vault, "checkout timeout")
        assert list(found.items()) == [("Hit", 1), ("Cap", 0), ("Back", 0), ("Pill", 0)]

    def test_the_scope_and_the_operators_hold(self, vault):
        assert "Back" not in self.found(vault, "checkout timeout", project="shop")
        assert list(self.found(vault, "checkout timeout -twenty")) == ["Hit", "Back", "Pill"]
        assert list(self.found(vault, '"checkout timeout"')) == ["Hit"]

    def test_a_weak_hit_brings_nothing(self, vault):
        assert list(self.found(vault, "checkout zebra giraffe")) == ["Hit"]
