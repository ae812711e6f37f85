import json

import pytest

from indexer.errors import MemkitError
from indexer.syntax.header import read_header
from memkit.admin.lint import lint
from memkit.notes.remembering import remember
from memkit.notes.retracting import retract
from memkit.reading.retrieval import SearchRequest, search
from memkit.redaction.scrubbed import Scrubbed, record_of
from memkit.removal.forgetting import Target, forget
from memkit.removal.scrubbing import scrub
from memkit.work.handoffs import NewHandoff, new_handoff
from tests.kit.clones import KEY, Clone, compact, converge, in_git, long_turns
from tests.kit.support import Cli, claude_log, git, snapshot

SECRET = "Quillfeather"
TEXTS = [f"invoice {SECRET} for the harbour survey", "drafted the invoice", "now send it", "it is sent"]


def traces_of(text, home, *clones):
    """Every file, file name and git object that holds `text`, indexes and their logs included."""
    files = {
        f"{folder}/{p}": data
        for folder in (home, *(c.root for c in clones))
        for p, data in snapshot(folder).items()
    }
    found = [
        path for path, data in files.items() if text.lower().encode() in path.lower().encode() + data.lower()
    ]
    return found + [f"git of {clone.root.name}" for clone in clones if in_git(clone.root, text)]


def turn_ref(page, number):
    return f"{page.id}#{[turn for turn in page.turns if turn.id][number].id}"


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path / "wiki")


@pytest.mark.parametrize("what", ["page", "turn", "project", "string"])
def test_removed_text_is_nowhere_and_nothing_brings_it_back(tmp_path, home, pair, what):
    one, old = pair
    folder = f"/work/{SECRET}" if what in ("project", "string") else "/work/shop"
    log = claude_log(tmp_path / "logs", "s1", TEXTS, cwd=folder)
    one.take(log)
    (page,) = one.sessions()
    citing = remember(one.workspace, "Surveys are billed monthly", project="", cites=[turn_ref(page, 0)])
    search(one.workspace, SearchRequest(SECRET))
    converge(one, old)
    old.write("Pushed.md", "pushed, but never seen by the one who scrubs\n")
    old.sync()
    old.take(claude_log(tmp_path / "logs", "s1", [*TEXTS, "one more turn"], cwd=folder))
    old.write("Own.md", f"unpushed, see [[{page.path[:-3]}]]\n")

    targets = {"page": Target(page.id), "turn": Target(turn_ref(page, 0)), "project": Target(project=SECRET)}
    if what in targets:
        assert forget(one.workspace, targets[what]).cited_by == [citing.path]
        assert traces_of(SECRET, tmp_path / "nothing", one) == ["git of one"]
    done = scrub(one.workspace, SECRET if what == "string" else "", history=True)
    assert done.epoch == 2
    with pytest.raises(MemkitError, match="--force"):
        one.sync()
    assert not in_git(one.root, SECRET)
    git(one.root, "push", "--force", "origin", "HEAD")
    converge(old, one)
    one.take(log, again=True)
    one.take(claude_log(tmp_path / "logs", "s1", [*TEXTS, "one more turn", "resumed"], cwd=folder))

    assert traces_of(SECRET, home, one, old) == []
    assert {"Pushed.md", "Own.md", citing.path} < one.files().keys()
    if what in ("turn", "string"):
        assert one.said()[-5:] == [*TEXTS[1:], "one more turn", "resumed"]
        assert f"[[{one.sessions()[0].path[:-3]}]]" in one.read("Own.md")
    else:
        assert one.sessions() == []


def test_tombstones_bind_what_another_clone_sends(tmp_path, pair):
    one, two = pair
    log = claude_log(tmp_path / "logs", "s1", TEXTS)
    one.write("Plain.md", f"about {SECRET}\n")
    converge(one, two)
    for clone in pair:
        clone.take(log)
    two.write("Plain.md", f"about {SECRET}, edited\n")
    forget(one.workspace, Target(turn_ref(one.sessions()[0], 0)))
    forget(one.workspace, Target("Plain"))
    converge(two, one)
    assert SECRET not in repr(two.files())
    assert two.said() == TEXTS[1:]
    one.write("Plain.md", "a new page of the same name\n")
    converge(one, two)
    assert "Plain.md" in two.files()


def test_a_forgotten_turn_leaves_the_facts_and_the_archive_and_the_rest_restores(tmp_path, home, clone):
    texts = long_turns(4)
    texts[0] = f"The {SECRET} service keeps its queue on disk. {texts[0]}"
    clone.take(claude_log(tmp_path / "logs", "s1", texts))
    (page,) = clone.sessions()
    compact(clone, page.id)
    assert SECRET in clone.sessions()[0].body
    forget(clone.workspace, Target(turn_ref(page, 0)))
    scrub(clone.workspace, history=True)
    assert traces_of(SECRET, home, clone) == []
    Cli(clone.root)("restore-page", page.id)
    assert clone.said() == texts[1:]


def test_a_fork_loses_its_parents_turns_but_a_parent_keeps_its_own(tmp_path, clone):
    parent = claude_log(tmp_path / "logs", "s1", TEXTS[:2])
    for name in ("s2", "s3"):
        fork = claude_log(tmp_path / "logs", name, [*TEXTS[:2], f"only in {name}"])
        inherited = parent.read_text().replace('"s1"', f'"{name}"')
        fork.write_text(inherited + fork.read_text().splitlines(keepends=True)[2])
    clone.take(parent.parent)
    forget(clone.workspace, Target("s3"))
    assert [SECRET in page.body for page in clone.sessions()] == [True, True]
    forget(clone.workspace, Target("s1"))
    assert clone.said() == ["only in s2"]
    assert SECRET not in repr(clone.files())


def test_the_commands_ask_first_and_name_the_logs(tmp_path, clone):
    log = claude_log(tmp_path / "logs", "s1", TEXTS)
    clone.take(log)
    memkit, before = Cli(clone.root), clone.files()
    assert "To be removed" in memkit("forget", "s1", status=1).stdout
    assert "To be changed" in memkit("scrub", "--stdin", stdin=SECRET, status=1).stdout
    assert clone.files() == before
    done = memkit("scrub", "--stdin", "--yes", "--json", stdin=f"{SECRET.upper()}\r\n")
    assert json.loads(done.stdout)["logs"] == [str(log)]
    assert "--history" in done.stderr
    assert clone.said()[0] == "invoice ‹redacted:scrubbed› for the harbour survey"


def test_a_hand_edit_is_cleaned_without_being_committed_first(clone):
    clone.write(".gitignore", "private/\n")
    remember(clone.workspace, "Start the wiki")
    clone.write("Keys.md", f'---\nkey: "{KEY}"\nlevel: 010\n---\r\nuse {KEY}\r\n')
    clone.write("private/Mine.md", KEY)
    clone.write("settings.json", KEY)
    clone.write(".github/Deploy.md", KEY)
    done = scrub(clone.workspace)
    assert done.changed == ["Keys.md", "private/Mine.md"]
    assert done.left == [".github/Deploy.md", "settings.json"]
    assert read_header(clone.read("Keys.md")).fields["level"] == "010"
    assert clone.read("Keys.md").endswith("›\r\n") and KEY not in clone.read("Keys.md")
    assert not in_git(clone.root, KEY) and not in_git(clone.root, "Mine.md")


def test_cleaning_unpushed_commits_keeps_the_epoch(pair, remote):
    one, _ = pair
    one.write("Keys.md", KEY)
    git(one.root, "add", "Keys.md")
    git(one.root, "commit", "--quiet", "-m", "Add")
    git(one.root, "tag", "--annotate", "-m", f"with {KEY}", "kept")
    assert scrub(one.workspace, history=True).epoch is None
    assert one.sync().pushed
    assert not in_git(one.root, KEY) and not in_git(remote, KEY)
    assert git(one.root, "tag") == "kept"


@pytest.mark.parametrize("folder", ["wiki", "."])
def test_a_repository_that_holds_code_is_not_rewritten(tmp_path, folder):
    code = Clone(tmp_path / "code")
    code.write("main.py", "print()")
    git(code.root, "init", "--quiet")
    git(code.root, "add", "main.py")
    clone = Clone(code.root / folder)
    remember(clone.workspace, "Start the wiki")
    with pytest.raises(MemkitError, match="more than the wiki"):
        scrub(clone.workspace, history=True)


@pytest.mark.parametrize("text", ["abc", "session"])
def test_a_string_that_would_break_the_wiki_is_refused(clone, text):
    clone.write("Page.md", "abc")
    with pytest.raises(MemkitError, match="too short, or"):
        scrub(clone.workspace, text)


def test_a_record_finds_its_string_and_does_not_hold_it():
    record = record_of("Café Noir")
    assert "noir" not in record.lower()
    assert [span[:2] for span in Scrubbed([record, "damaged"]).spans("a CAFé NOIR, café".encode())] == [
        (2, 12)
    ]


@pytest.mark.parametrize("what", ["page", "turn"])
def test_a_drafted_handoff_loses_what_it_copied_from_a_forgotten_turn(tmp_path, home, clone, what):
    clone.take(claude_log(tmp_path / "logs", "s1", TEXTS))
    (page,) = clone.sessions()
    new_handoff(clone.workspace, NewHandoff(session=page.id, tried=["Asked the post office"]))
    forget(clone.workspace, Target(page.id if what == "page" else turn_ref(page, 0)))
    assert traces_of(SECRET, home, clone) == ["git of wiki"]
    (handoff,) = snapshot(clone.root / "handoffs").values()
    assert b"Asked the post office" in handoff
    assert (b"it is sent" in handoff) == (what == "turn")


@pytest.mark.parametrize("what", ["page", "turn", "page without an id"])
def test_forgetting_leaves_nothing_for_lint_in_the_pages_that_cited_it(tmp_path, clone, what):
    clone.take(claude_log(tmp_path / "logs", "s1", TEXTS))
    (page,) = clone.sessions()
    clone.write(f"notes/{SECRET}.md", "The survey is late.\n")
    ref = {"page": page.id, "turn": turn_ref(page, 1)}.get(what, f"notes/{SECRET}.md")
    retract(clone.workspace, ref, f"Not so, see {turn_ref(page, 1)}")
    remember(clone.workspace, "Surveys are billed monthly", project="", cites=[ref])
    new_handoff(clone.workspace, NewHandoff("Go on", cites=[ref], project="shop"))
    assert lint(clone.workspace) == []
    forget(clone.workspace, Target(ref))
    assert lint(clone.workspace) == []
    notes = [data for path, data in clone.files().items() if path.startswith("notes/Correction")]
    assert notes and (what != "page without an id" or SECRET.encode() not in notes[0])
