"""Search, `ask` and the cards show the answer, and the one that still holds."""

import pytest

from indexer.search.questions import Kind, kind_of
from memkit import Wiki
from memkit.agents.context.on_request import context_for
from memkit.reading.asking import ask
from memkit.reading.reader import Reader
from memkit.reading.viewer import Level, Viewer
from tests.kit.vaults import Vault, session_page

CAUSE = "The root cause is that the proxy closes idle sockets after a minute, because keepalive is off."
STALL = "why did the nightly export stall on large invoices?"


def filler(count, about="widget"):
    return " ".join(f"The {about} number {n} was looked at and found in order." for n in range(count))


def note(text, day, **fields):
    header = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return f"---\ntype: decision\ncreated: 2026-03-{day:02}\n{header}---\n{text}\n"


@pytest.fixture
def vault(home):
    stall = session_page(
        "stall",
        "user: Tidy the changelog.",
        f"agent: {filler(40, 'entry')}",
        "user: The nightly export stalls on large invoices. It stalled again on the large invoices today.",
        "agent: Let me look at the nightly export and the large invoices.",
        "Bash: grep -r export jobs/",
        f"agent: {CAUSE} I turned it on:\n\n```toml\nkeepalive = 30\n```",
        "user: Now rename the helpers.",
        f"agent: {filler(40, 'helper')}",
        project="shop",
    )
    other = session_page("other", "user: List the invoices.", f"agent: {filler(40)}", day=2, project="shop")
    return Vault(home / "memkit", {"stall.md": stall, "other.md": other})


def hits(vault, query):
    return Wiki(vault.root).search(query, track=False)


def answer(vault, question):
    vault.workspace.refresh()
    return ask(Reader(Viewer(vault.workspace)), question)


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        ("pool", Kind.LOOK_UP),
        ("pool timeout in checkout", Kind.TOPIC),
        ("what broke the build?", Kind.WHY),
        ("do we still use Redis?", Kind.STATE),
        ("how did the migration turn out", Kind.OUTCOME),
        ("which port does it use", Kind.FACT),
    ],
)
def test_kinds_of_question(query, kind):
    assert kind_of(query) is kind


def test_the_reply_that_shares_no_word_with_the_question_leads(vault):
    first, long_shot = hits(vault, STALL)
    lead = first.passages[0]
    assert (first.ref, lead.speaker, lead.time[:10]) == ("stall#turn0005", "agent", "2026-03-01")
    assert lead.text.startswith(CAUSE) and "```toml\nkeepalive = 30\n```" in lead.text
    assert "Let me look" not in first.excerpt and len(long_shot.excerpt) < 200


def test_ask_and_the_card_lead_with_it_too(vault):
    assert answer(vault, STALL).text.startswith(CAUSE)
    card = context_for(Viewer(vault.workspace, Level.UNASKED, "shop"), STALL).text
    turns = [line for line in card.splitlines() if "[stall#" in line]
    assert CAUSE in turns[0] and "Let me look" not in card
    assert all(line.count("[stall#") == 1 for line in turns)


def test_a_plan_gives_the_section_that_was_asked_for(vault):
    sections = [f"## Step {n}\n{filler(12)}" for n in range(6)]
    sections[4] = "## Rollback\nRestore the snapshot with `db restore`, then replay the queue."
    vault.write({"plan.md": session_page("plan", "user: Plan the move.", "plan: " + "\n\n".join(sections))})
    assert "`db restore`" in hits(vault, "what is the rollback for the move?")[0].excerpt[:300]


def test_five_hits_keep_to_the_budget_in_whole_sentences(vault):
    pages = {
        f"p{n}.md": session_page(f"p{n}", "user: Check it.", f"agent: {filler(90, f'gear{n} gear')}")
        for n in range(6)
    }
    vault.write(pages)
    found = hits(vault, "which gear was found in order?")
    assert len(found) == 5 and 1500 < sum(len(hit.excerpt) for hit in found) <= 3800
    assert all(q.text.startswith("The ") and q.text.endswith(".") for q in found[0].passages[:3])


def test_a_later_turn_comes_first_and_the_earlier_is_marked(vault):
    turns = [
        "user: What should the upload timeout be?",
        "agent: The upload timeout is 30 seconds.",
        "user: That is too short.",
        "agent: Raised the upload timeout from 30 to 90 seconds.",
    ]
    vault.write({"up.md": session_page("up", *turns)})
    quotes = hits(vault, "what is the upload timeout?")[0].passages
    assert quotes[0].ref == "up#turn0003"
    assert {q.ref: q.changed_later for q in quotes if q.changed_later} == {"up#turn0001": "up#turn0003"}


@pytest.mark.parametrize(
    "query", ["queue", "queue workers", "the queue workers count", "how many queue workers?"]
)
@pytest.mark.parametrize("kind", ["notes", "sessions"])
def test_a_later_page_comes_first_however_it_is_asked(vault, query, kind):
    old, new = "The queue has 4 workers.", "The queue has 16 workers."
    if kind == "notes":
        pages = note(old, 1, id="old", title="Queue workers count"), note(new, 9, id="new")
    else:
        pages = (
            session_page("old", f"agent: {old}", title="Queue workers count"),
            session_page("new", f"agent: {new}", day=9),
        )
    vault.write({"notes/a.md": pages[0], "notes/b.md": pages[1]})
    later, earlier = hits(vault, query)[:2]
    assert (later.excerpt, earlier.excerpt) == (new, f"[changed later: {later.ref}] {old}")
    assert answer(vault, query).text.startswith(new)


def test_another_projects_page_changes_nothing(vault):
    old, new = (
        note("The queue has 4 workers.", 1, project="shop"),
        note("The queue has 16 workers.", 9, project="blog"),
    )
    vault.write({"notes/a.md": old, "notes/b.md": new})
    assert [hit.passages[0].changed_later for hit in hits(vault, "queue workers")] == ["", ""]


def test_ask_leads_with_a_change_that_is_worded_otherwise(vault):
    moved = "We moved sessions from Redis to Postgres, because they were lost on restart."
    vault.write({"notes/a.md": note("Sessions are stored in Redis.", 1), "notes/b.md": note(moved, 9)})
    assert answer(vault, "where are sessions stored?").text.startswith(moved)


@pytest.mark.parametrize(
    ("question", "is_answered"),
    [
        ("how long did the nightly export actually stall?", True),
        ("how do we encrypt and sign the nightly export?", False),
        ("why did we move the nightly export to SFTP?", False),
        ("why did the nightly export stall on large invoices in Kafka?", False),
    ],
)
def test_sharing_the_subject_is_no_answer(vault, question, is_answered):
    assert answer(vault, question).answered is is_answered


def test_a_long_session_opens_as_an_outline_whose_refs_open(vault, memkit):
    turns = [
        t
        for n in range(12)
        for t in (f"user: Check batch {n}.", f"agent: Batch {n} is quite sound. {filler(40)}")
    ]
    vault.write({"long.md": session_page("long", *turns)})
    whole, shown = memkit.json("show", "long")["text"], memkit("show", "long").stdout
    assert whole.count("found in order") == 480 and len(shown) < 0.11 * len(whole)
    assert "[long#turn0014] Check batch 7." in shown and "#turn0015 Batch 7 is quite sound." in shown
    assert Wiki(vault.root).show("long#turn0015") == turns[15].removeprefix("agent: ")
    assert memkit("show", "long", "--full").stdout.count("found in order") == 480


def test_a_look_up_that_finds_a_short_prompt_shows_the_reply(vault):
    turns = "user: Warum läuft der Pool leer? 连接池", "agent: It is capped because pgbouncer drops sockets."
    vault.write({"pool.md": session_page("pool", *turns)})
    excerpt = hits(vault, "连接池 pgbouncer")[0].excerpt
    assert (
        excerpt == "Warum läuft der Pool leer? 连接池 [agent:] It is capped because pgbouncer drops sockets."
    )
