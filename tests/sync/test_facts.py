"""Facts between clones, and when what they rest on is removed."""

from pathlib import Path

import pytest

from indexer.db.facts import project_facts
from memkit.format.titles import MODEL, title_author
from memkit.notes.retracting import retract
from memkit.reading import vectors
from memkit.removal.forgetting import Target, forget
from memkit.removal.scrubbing import scrub
from tests.kit.clones import compact, converge, in_git, long_turns
from tests.kit.support import claude_log, git, snapshot

CAP, LOG = "The pool is capped at twenty sockets.", "The pool logs each slow checkout."
RAISED, IDLE = "The pool is capped at fifty for Quibble.", "The pool drops idle sockets."
POOL = "topics/shop/Pool.md"


def learn(clone, day, *facts, topic="Pool", kind="Decided", more=""):
    """Import a session in which the user states the facts, and learn them."""
    said = [text for fact in facts for text in (fact, "Understood, I will keep to that.")]
    clone.take(claude_log(clone.root.parent / "logs", f"s{day}", said, start=f"2026-03-0{day}T10:00:00"))
    assert clone.learn("\n".join([f"## {topic}", *(f"- {kind}: {fact} {{{fact}}}" for fact in facts), more]))


def replace_cap(clone, topic="Pool"):
    learn(clone, 5, RAISED, topic=topic, more=f"  replaces: {{{CAP}}}")


def line_of(clone, fact):
    return next(line for line in clone.read(POOL).splitlines(keepends=True) if fact in line)


def ref_of(clone, text):
    return next(fact for fact in project_facts(clone.workspace.refresh(), "shop") if fact.text == text)


def anywhere(home, clone, word):
    """In a file's name or bytes, in the wiki or in what the machine derived from it."""
    files = {**snapshot(clone.root), **snapshot(home)}
    return [path for path, data in files.items() if word.encode() in (path.encode() + data).lower()]


@pytest.fixture
def learned(pair):
    learn(pair[0], 1, CAP, LOG)
    converge(*pair)
    return pair


def pulled_by_git(one, two):
    git(one.root, "push", "--quiet", "origin", "HEAD")
    git(two.root, "pull", "--quiet", "--no-rebase", "--no-edit")


@pytest.mark.parametrize("meet", [converge, pulled_by_git])
def test_two_clones_that_begin_one_topic_get_one_page_and_pay_once(pair, meet):
    one, two = pair
    learn(one, 1, CAP, LOG)
    learn(two, 2, IDLE, kind="Gotcha")
    meet(one, two)
    assert two.facts() == {CAP: ("Pool", "Decided"), LOG: ("Pool", "Decided"), IDLE: ("Pool", "Gotcha")}
    assert "<<<<" not in two.read(POOL) and two.learn("") == 0


@pytest.mark.parametrize("meet", [converge, pulled_by_git])
def test_a_replacement_meets_a_rewording_a_deletion_and_a_new_fact(learned, meet):
    one, two = learned
    replace_cap(one)
    two.replace(POOL, "twenty sockets", "twenty connections")
    two.replace(POOL, line_of(two, LOG), "")
    learn(two, 2, IDLE)
    meet(one, two)
    reworded = CAP.replace("sockets", "connections")
    assert two.facts() == {
        reworded: ("Pool", "Earlier"),
        RAISED: ("Pool", "Decided"),
        IDLE: ("Pool", "Decided"),
    }
    assert ref_of(two, reworded).successor == ref_of(two, RAISED).id and "<<<<" not in two.read(POOL)


@pytest.mark.parametrize("first", [0, 1])
def test_a_moved_fact_takes_along_what_the_other_clone_did_to_it(learned, first):
    one, two = learned
    replace_cap(one)
    one.replace(POOL, "each slow", "every slow")
    lines = line_of(two, CAP) + line_of(two, LOG)
    two.replace(POOL, lines, "")
    two.write(
        "topics/shop/Limits.md", f"---\ntype: topic\nproject: shop\n---\n# Limits\n\n## Decided\n\n{lines}"
    )
    assert not learned[first].sync().conflicts + learned[1 - first].sync().conflicts
    converge(one, two)
    assert one.facts() == {
        CAP: ("Limits", "Earlier"),
        LOG.replace("each", "every"): ("Limits", "Decided"),
        RAISED: ("Pool", "Decided"),
    }


def test_two_rewordings_of_one_fact_are_both_kept(learned):
    for clone, word in zip(learned, ("links", "wires"), strict=True):
        clone.replace(POOL, "twenty sockets", f"twenty {word}")
        conflicts = clone.sync().conflicts
    assert conflicts == [POOL] and "twenty links" in clone.read(POOL) and "twenty wires" in clone.read(POOL)


@pytest.mark.parametrize("what", ["session", "turn", "fact", "topic"])
def test_the_fact_that_a_forgotten_one_replaced_is_current_again(home, learned, what):
    one, two = learned
    replace_cap(one, topic="Quibble limits")
    fact = ref_of(one, RAISED)
    refs = {"session": fact.source.ref, "turn": fact.said[0], "fact": fact.ref, "topic": fact.page.ref}
    forget(one.workspace, Target(refs[what]))
    learn(two, 2, IDLE)
    converge(one, two)
    assert one.facts().keys() == {CAP, LOG, IDLE} and ref_of(one, CAP).is_current
    assert "replaced" not in one.read(POOL) and not in_git(one.root.parent / "remote.git", "quibble limits")
    assert not anywhere(home, one, "quibble" if what in ("session", "turn") else "quibble limits")


def test_what_the_model_made_of_a_forgotten_turn_goes_with_it(home, learned):
    one, _ = learned
    said = ["Quibble is our secret client.", "Noted.", IDLE, "Understood."]
    one.take(claude_log(home.parent / "logs", "s2", said, start="2026-03-02T10:00:00"))
    one.learn(
        f"Title: Help the hushed customer\nOutcome: The hushed customer is served.\n## Quibble sockets\n"
        f"- {IDLE} {{{IDLE}}}\n  also: quibble, timeout"
    )
    assert anywhere(home, one, "hushed")
    page = one.sessions()[1]
    forget(one.workspace, Target(f"{page.id}#{page.turns[1].id}"))
    assert not anywhere(home, one, "quibble") + anywhere(home, one, "hushed")
    fact = ref_of(one, IDLE)
    assert (fact.topic, fact.also) == ("Sockets", ("timeout",))
    assert f"(<../../{fact.source.path}#^" in one.read(fact.page.path)
    scrub(one.workspace, history=True)
    assert not in_git(one.root, "quibble") and not in_git(one.root, "hushed")


def test_a_scrubbed_word_leaves_facts_their_topics_names_and_their_links(home, learned):
    one, _ = learned
    replace_cap(one, topic="Quibble (limits)")
    scrub(one.workspace, "Quibble", history=True)
    assert not anywhere(home, one, "quibble") and not in_git(one.root, "quibble")
    later = ref_of(one, RAISED.replace("Quibble", "‹redacted:scrubbed›"))
    assert f"(<{later.page.path.rpartition('/')[2]}#^{later.id}>)" in one.read(POOL)
    assert f"(<../../{later.source.path}#^" in one.read(later.page.path)


def test_the_facts_of_a_session_that_is_ignored_later_are_not_pushed(learned):
    one, two = learned
    replace_cap(one)
    one.write(".gitignore", "sessions/**/*Quibble*\n")
    one.sync(), two.sync()
    assert two.facts().keys() == {CAP, LOG} and not in_git(one.root.parent / "remote.git", "fifty")


def test_a_forgotten_topics_name_can_be_used_again(learned):
    one, two = learned
    forget(one.workspace, Target(POOL))
    learn(one, 2, IDLE)
    converge(one, two)
    scrub(two.workspace)
    assert two.facts() == {IDLE: ("Pool", "Decided")}


def test_a_retracted_fact_replaces_nothing(learned):
    one, _ = learned
    replace_cap(one)
    retract(one.workspace, ref_of(one, RAISED).source.ref, "It was never agreed")
    assert ref_of(one, CAP).is_current


def test_a_fact_goes_with_the_words_that_were_marked_private(home, learned):
    one, _ = learned
    learn(one, 2, IDLE, RAISED)
    page = one.sessions()[1]
    one.replace(page.path, f"\n{RAISED}", f"\n<private>{RAISED}</private>")
    scrub(one.workspace)
    one.sync()
    assert one.facts().keys() == {CAP, LOG, IDLE} and not in_git(one.root.parent / "remote.git", "quibble")


@pytest.mark.parametrize("what", ["turn", "fact", "topic"])
def test_a_compacted_page_repeats_nothing_that_was_forgotten(home, pair, what):
    one, _ = pair
    one.take(claude_log(home.parent / "logs", "s1", [CAP, "Noted.", RAISED, *long_turns(7)]))
    one.learn(
        f"Title: Size the pool\nOutcome: The hushed customer is served.\n## Pool\n- {CAP} {{{CAP}}}\n"
        f"## Customer limits\n- Fifty is the cap of the pool for Quibble. {{{RAISED}}}"
    )
    (page,) = one.sessions()
    compact(one, page.id)
    assert "Fifty is" in one.sessions()[0].text
    fact = ref_of(one, "Fifty is the cap of the pool for Quibble.")
    forget(one.workspace, Target({"turn": fact.said[0], "fact": fact.ref, "topic": fact.page.ref}[what]))
    assert CAP in one.sessions()[0].text
    for words in ("fifty is", "customer limits", *["hushed", "quibble"] * (what == "turn")):
        assert not anywhere(home, one, words)


@pytest.mark.parametrize("first", [0, 1])
def test_edits_hold_against_a_clone_that_learned_the_same_session(pair, first):
    one, two = pair
    for clone in pair:
        learn(clone, 1, CAP, LOG)
    one.replace(POOL, line_of(one, LOG), "")
    one.replace(POOL, f"- {CAP}", "- Twenty is the cap.")
    replace_cap(two)
    converge(pair[first], pair[1 - first])
    assert one.facts() == {"Twenty is the cap.": ("Pool", "Earlier"), RAISED: ("Pool", "Decided")}


@pytest.mark.parametrize("what", ["session", "turn", "fact", "topic", "scrub"])
def test_the_vector_of_a_removed_fact_is_overwritten_in_every_clone(home, learned, what):
    pytest.importorskip("onnxruntime", reason="needs the semantic extra")
    from indexer.semantic.store import open_store
    from indexer.semantic.windows import page_windows
    from tests.kit.toy_models import configure, toy_embedder

    def stored(clone):
        with open_store(vectors.vector_file(clone.workspace)) as store:
            return dict(store.db.execute("SELECT key, code FROM vectors"))

    def keys_of(clone, text):
        windows = page_windows(clone.workspace.refresh(), ref_of(clone, text).page)
        return {window.key for window in windows if text in window.text}

    def is_on_disk(clone, key):
        return key.to_bytes(8, "big", signed=True) in Path(vectors.vector_file(clone.workspace)).read_bytes()

    one, two = learned
    said = "Each invoice for Quibble is slow to ship."
    configure(one, embed_model=toy_embedder(home.parent / "toy"))
    learn(one, 5, said, topic="Billing")
    converge(one, two)
    going, staying, fact = keys_of(one, said), keys_of(one, CAP), ref_of(one, said)
    for clone in learned:
        vectors.embed(clone.workspace)
        assert going and staying and all(is_on_disk(clone, key) for key in going | staying)
    before = stored(one)

    refs = {"session": fact.source.ref, "turn": fact.said[0], "fact": fact.ref, "topic": fact.page.ref}
    if what == "scrub":
        scrub(one.workspace, "Quibble")
    else:
        forget(one.workspace, Target(refs[what]))
    assert going.isdisjoint(stored(one))
    converge(one, two)
    for clone in learned:
        assert not any(is_on_disk(clone, key) for key in going)
        assert all(stored(clone)[key] == before[key] for key in staying)


@pytest.mark.parametrize("what", ["session", "turn"])
@pytest.mark.parametrize("has_remark", [False, True])
def test_a_topic_is_said_to_cite_what_goes_only_if_a_person_did(learned, what, has_remark):
    one, _ = learned
    learn(one, 2, IDLE)
    fact = ref_of(one, IDLE)
    link = f"[[{fact.source.path[:-3]}#^{fact.said[0].rpartition('#')[2]}|this talk]]"
    one.replace(POOL, "# Pool\n", "# Pool\n" + f"\nSee {link}.\n" * has_remark)
    done = forget(one.workspace, Target(fact.source.ref if what == "session" else fact.said[0]))
    assert POOL in done.changed and done.cited_by == [POOL] * has_remark


@pytest.mark.parametrize("field", ["aliases: [{}, Sockets]", "conflicts: ['title: {}']"])
def test_a_title_that_gave_way_in_a_merge_goes_with_its_turn(home, pair, field):
    one, _ = pair
    one.take(claude_log(home.parent / "logs", "s1", [CAP, "Noted.", RAISED, "Noted again."]))
    (page,) = one.sessions()
    one.replace(page.path, "\nid: ", f"\n{field.format('Raise the cap for Quibble')}\nid: ")
    forget(one.workspace, Target(f"{page.id}#{page.turns[3].id}"))
    assert not anywhere(home, one, "quibble")
    assert one.sessions()[0].fields.get("aliases", []) == ["Sockets"] * ("Sockets" in field)


def test_a_title_that_forget_made_gives_way_to_a_models(home, pair):
    one, two = pair
    said = [CAP, "Noted.", RAISED, "Noted again."]
    for clone, turns, title in ((one, said, "Serve Quibble"), (two, said[:2], "Size the pool")):
        clone.take(claude_log(home.parent / "logs", "s1", turns))
        clone.learn(f"Title: {title}\n## Pool\n- {CAP} {{{CAP}}}")
    (page,) = one.sessions()
    forget(one.workspace, Target(f"{page.id}#{page.turns[3].id}"))
    converge(one, two)
    (page,) = one.sessions()
    assert (page.title, title_author(page), page.fields.get("aliases")) == ("Size the pool", MODEL, None)


@pytest.mark.parametrize("title, stays", [("Size the pool", True), ("Serve Quibble", False)])
def test_a_title_that_the_model_chose_again_after_a_forget_stays_unless_it_tells(home, pair, title, stays):
    one, two = pair
    said = [CAP, "Noted.", RAISED, "Noted again."]
    one.take(claude_log(home.parent / "logs", "s1", said))
    one.learn(f"Title: {title}\n## Pool\n- {CAP} {{{CAP}}}")
    converge(one, two)
    (page,) = one.sessions()
    forget(one.workspace, Target(f"{page.id}#{page.turns[3].id}"))
    one.take(claude_log(home.parent / "logs", "s1", [*said, IDLE, "Understood."]))
    one.learn(f"Title: {title}\n## Pool\n- {IDLE} {{{IDLE}}}")
    assert one.sessions()[0].title == title
    one.sync(), two.sync()
    assert (two.sessions()[0].title == title) == stays
