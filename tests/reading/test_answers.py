"""Search, `ask` and the cards show the answer, and the one that still holds."""

import pytest

from memkit import Wiki
from memkit.reading.asking import ask
from memkit.reading.reader import Reader
from memkit.reading.viewer import Viewer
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


def test_the_reply_that_shares_no_word_with_the_question_is_shown_ahead_of_narration(vault):
    first, long_shot = hits(vault, STALL)
    reply = next(quote for quote in first.passages if quote.speaker == "agent")
    assert (reply.ref, reply.time[:10]) == ("stall#turn0005", "2026-03-01")
    assert reply.text.startswith(CAUSE) and "```toml\nkeepalive = 30\n```" in reply.text
    assert len(long_shot.excerpt) < 200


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


def test_wording_alone_marks_nothing_as_changed(vault):
    old = session_page("old", "user: Never mock the queue. It has 4 workers.")
    new = session_page("new", "agent: I mock the queue. It has 16 workers.", day=9)
    vault.write({"old.md": old, "new.md": new, "notes/a.md": note("The queue now has 8 workers.", 12)})
    found = hits(vault, "how many workers has the queue?")
    assert len(found) == 3 and not any(quote.changed_later for hit in found for quote in hit.passages)


@pytest.mark.parametrize(
    ("question", "is_answered"),
    [
        ("why did the nightly export stall on large invoices?", True),
        ("who noticed that the nightly export stalls on large invoices?", False),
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
