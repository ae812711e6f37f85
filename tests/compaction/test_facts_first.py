from indexer.search.questions import Question
from memkit import Wiki
from memkit.agents.context.cards import cards
from memkit.notes.retracting import retract
from memkit.reading.asking import ask
from memkit.reading.reader import Reader
from memkit.reading.viewer import Level, Viewer

QUESTION = "why did we reject pgbouncer on staging?"


def card_text(shop):
    viewer = Viewer(shop.workspace, Level.UNASKED)
    ranking = Reader(viewer).rank(QUESTION)
    return " ".join(item.text for item in cards(viewer, Question(ranking), ranking.matches[:1], 600, ()))


def test_a_hit_leads_with_the_fact_and_the_turn_follows_if_it_adds_something(shop, memkit):
    shop.compact("pool")
    hit = Wiki(shop.root).search(QUESTION)[0]
    fact, turn = hit.passages[:2]
    assert (hit.speaker, hit.archived, hit.time[:10]) == ("fact", False, "2020-03-04")
    assert (fact.text, fact.origin) == ("We rejected pgbouncer because prepared statements break.", "model")
    assert fact.rests_on == (f"{shop.id}#{shop.turns[3]}",)
    assert "zanzibar" in hit.excerpt and turn.speaker != "fact"
    assert f"2020-03-04 · fact (model) · {fact.ref}" in memkit("search", QUESTION).stdout
    assert Wiki(shop.root).search("zanzibar")[0].speaker == "agent"


def test_a_turn_that_says_no_more_is_left_out(shop):
    shop.compact("images")
    assert [quote.speaker for quote in Wiki(shop.root).search("vips")[0].passages] == ["fact"]


def test_ask_and_cards_lead_with_the_fact_unless_its_turn_was_retracted(shop):
    shop.compact("pool")
    answer = ask(Reader(Viewer(shop.workspace)), QUESTION)
    assert answer.text.startswith(
        "We rejected pgbouncer because prepared statements break. (2020-03-04, model)"
    )
    assert card_text(shop).startswith("2020-03-04 fact (model) [")
    retract(shop.workspace, f"{shop.id}#{shop.turns[3]}", "It works")
    shop.workspace.refresh()
    assert "prepared" not in card_text(shop)
