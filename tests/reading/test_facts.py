"""Search, `ask`, `show` and MCP lead with current facts, and fit their output to a screen."""

import pytest

from indexer.search.facts import rank_facts
from indexer.syntax.facts import FactLine, render_fact
from memkit import MemkitError, Wiki
from memkit.agents.mcp import reading
from memkit.agents.mcp.caller import Caller
from memkit.reading.asking import ask
from memkit.reading.reader import Reader
from memkit.reading.viewer import Viewer
from tests.kit.vaults import Vault, session_page

OLD, NEW = "The crane lifts at most 20 crates.", "The load was raised to 50, since the new cable holds."
BRAKE = "The brake of the winch is checked by hand on Mondays."


def fact(name, text, session="dock", **more):
    line = FactLine(name, text, "", "2026-03-01", session, ((f"../{session}.md", "turn0001"),), **more)
    return render_fact(line)


def topic(name, *lines, project="port"):
    return (
        f"---\ntype: topic\nid: {name.lower()}\nproject: {project}\n---\n# {name}\n\n"
        + "\n".join(lines)
        + "\n"
    )


@pytest.fixture
def vault(home):
    replaced = fact("old0001", OLD).replace(" <!--", ", replaced [2026-03-09](<#^new0001>) <!--")
    about = {"project": "port", "agent": "codex"}
    pages = {
        "dock.md": session_page("dock", "user: Set up the crane.", "agent: It lifts 20 crates.", **about),
        "cable.md": session_page(
            "cable", "user: Fit the cable.", "agent: Now 50.", day=9, branch="steel", **about
        ),
        "topics/Hoist.md": topic(
            "Hoist", "## Decided", fact("new0001", NEW, "cable"), "## Earlier", replaced
        ),
        "topics/Winch.md": topic(
            "Winch",
            "## Procedure",
            fact("brake01", BRAKE, also=("inspection", "safety")),
            fact("doubt01", "The winch brake is painted mauve.", doubt="not in the session"),
            "## Proposed",
            fact("maybe01", "A second drum could be fitted."),
        ),
    }
    return Vault(home / "memkit", pages)


def hits(vault, query, **options):
    return Wiki(vault.root).search(query, track=False, **options)


def answer(vault, question):
    vault.workspace.refresh()
    return ask(Reader(Viewer(vault.workspace)), question)


def agent(vault, project="port"):
    return Caller(vault.workspace, "codex", project, "")


def test_a_replaced_fact_is_found_and_marked_after_its_successor_however_that_is_worded(vault):
    first, second, *_ = hits(vault, "how many crates can the crane lift?")
    new, old = first.passages
    assert (first.type, first.session, first.agent, first.speaker) == ("topic", "cable", "codex", "fact")
    assert (new.text, new.changed_later, old.text, old.changed_later) == (NEW, "", OLD, "hoist#new0001")
    assert Wiki(vault.root).show(new.rests_on[0]) == "Now 50."
    assert second.session == "dock" and first.score > second.score
    assert f"[changed later: {new.ref}] It lifts 20 crates." in second.excerpt
    assert OLD not in answer(vault, "how many crates can the crane lift at most?").text


def test_also_words_find_a_fact_and_are_never_shown(vault, memkit):
    (hit,) = hits(vault, "safety inspection")
    assert hit.excerpt == BRAKE and answer(vault, "is there a safety inspection?").text.startswith(BRAKE)
    page, line = memkit("show", "Winch").stdout, Wiki(vault.root).show(hit.ref)
    for shown in (
        page,
        line,
        reading.read(agent(vault), "winch"),
        reading.search(agent(vault), "inspection"),
    ):
        assert BRAKE in shown and "dock#turn0001" in shown and "safety" not in shown
    assert "Unconfirmed: The winch brake" in page


def test_an_unconfirmed_fact_never_leads_or_answers(vault):
    assert "mauve" not in hits(vault, "is the winch brake painted mauve?")[0].passages[0].text
    assert "[unconfirmed] The winch brake is painted" in hits(vault, "winch brake")[0].excerpt
    assert not hits(vault, "mauve") and "mauve" not in answer(vault, "is the winch brake painted mauve?").text


def test_what_was_only_proposed_says_so(vault):
    assert hits(vault, "second drum")[0].excerpt == "[proposed] A second drum could be fitted."
    assert answer(vault, "was a second drum fitted?").text.startswith("(proposed) ")


def test_a_retracted_turn_takes_its_facts_out_of_search(vault):
    vault.write({"notes/no.md": "---\ntype: correction\nretracts: [dock]\n---\nThat was another port.\n"})
    assert not hits(vault, "safety inspection")
    assert Wiki(vault.root).show("winch#brake01").startswith("Retracted: ")


def test_filters_phrases_and_projects_hold_for_facts(vault):
    assert vault.search("raised load", branch="steel", since="2026-03-05") == ["topics/Hoist.md"]
    assert (
        vault.search('"checked by hand"')
        == vault.search("inspection", types=["topic"])
        == ["topics/Winch.md"]
    )
    for scope in ({"branch": "steel"}, {"since": "2026-03-05"}, {"agent": "pi"}, {"types": ["session"]}):
        assert vault.search("inspection", **scope) == []
    assert vault.search("inspection -brake") == vault.search("inspection", project="farm") == []
    assert reading.search(agent(vault, "farm"), "inspection").startswith("Nothing found")


def test_a_note_and_a_persons_prose_are_not_crowded_out(vault):
    note = "---\ntype: decision\nproject: port\n---\nThe winch brake is checked by the harbour master.\n"
    winch = (vault.root / "topics/Winch.md").read_text() + "\nThe winch brake squeals in frost.\n"
    vault.write({"notes/brake.md": note, "topics/Winch.md": winch})
    first, second = hits(vault, "winch brake checked")
    assert first.path == "notes/brake.md" and BRAKE in second.excerpt and "squeals" in second.excerpt


def test_the_share_of_a_fact_tells_a_match_from_a_stray_word(vault):
    whole, stray = (
        rank_facts(vault.index, text)[0].share for text in ("winch brake", "winch paid in euros online")
    )
    assert whole == 1 and stray < 0.3


@pytest.mark.parametrize(
    "question", ["who sold us the winch?", "what does the brake cost per year in euros?"]
)
def test_a_fact_on_the_same_subject_is_no_answer(vault, question):
    declined = answer(vault, question)
    assert not declined.answered and declined.nearest[0].entry.path == "topics/Winch.md"


def test_a_projects_name_opens_its_overview_for_its_own_agents(vault, memkit):
    assert "Winch [winch]" in reading.read(agent(vault), "port")
    assert "Winch [winch]" in memkit.json("show", "Port")["text"]
    with pytest.raises(MemkitError, match="No page"):
        reading.read(agent(vault, "farm"), "port")


def test_output_fits_a_screen_and_says_what_it_leaves_out(vault, memkit):
    story = " ".join(f"The gantry part {n} was greased with care and then put back." for n in range(60))
    vault.write(
        {
            f"s{n}.md": session_page(f"s{n}", f"user: Do gantry {n}.", f"agent: {story} {n}", day=n)
            for n in range(1, 29)
        }
    )
    question = "why was the gantry greased twice?"
    for command, most in ((["search", question], 40), (["ask", question], 14), (["log"], 40)):
        short, full = memkit(*command).stdout, memkit(*command, "--full").stdout
        assert len(short.splitlines()) <= most and len(short) < len(full) and "--full" in short
        assert "\x1b" not in short and "There is more" not in full
    days = [line.split()[0] for line in memkit("ask", question).stdout.splitlines() if " said · " in line]
    assert len(set(days)) > 1 and days == sorted(days)


def test_a_passing_fact_does_not_overtake_a_session_that_is_not_learned_yet(vault):
    said = "agent: The winch brake needs a new winch brake pad."
    vault.write({"pad.md": session_page("pad", "user: Why does the winch brake slip?", said, day=20)})
    assert [hit.path for hit in hits(vault, "winch brake")] == ["pad.md", "topics/Winch.md"]


def test_a_look_up_leads_with_the_current_fact_and_not_the_session_that_it_replaces(vault):
    assert hits(vault, "lifts crates")[0].passages[0].text == NEW
