import re

import pytest

from indexer.errors import MemkitError, NotFoundError
from indexer.syntax.turns import Turn, join_blocks, render_turn
from memkit.reading.showing import open_ref
from memkit.reading.viewer import Level, Viewer
from memkit.work.handoffs import NewHandoff, new_handoff
from tests.kit.support import git
from tests.work.pages import KEY, typed

TURNS = [
    Turn("turn0001", "user", "Make the export stream its rows"),
    Turn("turn0002", "tool", "make lint\nunused import", tool="Bash", failed=True),
    Turn("turn0003", "tool", "make test\nMemoryError in [[export]]", tool="Bash", failed=True),
    Turn("turn0004", "tool", "make lint", tool="Bash"),
    Turn("turn0005", "agent", "Some detail. " * 200 + "Next, close the cursor."),
    Turn("turn0006", "user", "go on"),
]


@pytest.fixture
def sessions(wiki):
    header = "id: {}\nproject: {}\nended: {}\nfiles: [export.py]"
    body = join_blocks([render_turn(turn) for turn in TURNS])
    typed(wiki, "Streaming", header.format("shop2", "shop", "2026-03-05"), "session", body)
    typed(wiki, "Earlier", header.format("shop1", "shop", "2026-03-04"), "session", "Nothing.")
    typed(wiki, "Elsewhere", header.format("blog1", "blog", "2026-03-06"), "session", "Nothing.")


def sections(wiki, item):
    parts = re.split(r"(?m)^## (.+)\n", (wiki.root / item.path).read_text(encoding="utf-8"))
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def test_a_draft_quotes_and_cites_the_projects_latest_session(wiki, sessions):
    item = new_handoff(wiki, NewHandoff(project="shop"))
    said = sections(wiki, item)
    assert (item.title, item.project, item.status) == ("Streaming", "shop", "open")
    assert "stream its rows" in said["Goal"] and "go on" not in said["Goal"]
    assert "MemoryError" in said["Tried and failed"] and "lint" not in said["Tried and failed"]
    assert "[[export]]" not in said["Tried and failed"]
    assert said["Files touched"].strip() == "- export.py"
    assert "close the cursor" in said["Next step"] and len(said["Next step"]) < 1000
    links = re.findall(r"\[\[.+?\]\]", "".join(said.values()))
    assert [open_ref(wiki, link).focus for link in links] == ["turn0001", "turn0003", "turn0005", "turn0006"]


def test_a_draft_leaves_out_what_was_retracted(wiki, sessions):
    typed(wiki, "Wrong", "retracts: shop2#turn0005", "correction")
    assert "cursor" not in sections(wiki, new_handoff(wiki, NewHandoff(session="shop2")))["Next step"]


def test_another_projects_session_is_never_used(wiki, sessions, home, monkeypatch):
    with pytest.raises(NotFoundError):
        new_handoff(wiki, NewHandoff("Go on", cites=["blog1"]), Viewer(wiki, Level.ASKING, "shop").scope)
    git(home, "init", "fresh")
    monkeypatch.chdir(home / "fresh")
    with pytest.raises(MemkitError, match="no session of this project"):
        new_handoff(wiki, NewHandoff())


def test_a_written_handoff_has_each_part_and_no_secret(wiki, sessions):
    wanted = NewHandoff(
        f"Finish with {KEY}", [f"token {KEY}"], ["a.py"], "Test it", ["shop2#turn0003"], to="pi"
    )
    item = new_handoff(wiki, wanted)
    assert list(sections(wiki, item)) == ["Goal", "Tried and failed", "Files touched", "Next step", "Sources"]
    assert item.addressee == "pi"
    assert KEY[4:] not in git(wiki.root, "log", "-p")


def test_the_commands_from_an_empty_home(memkit):
    assert memkit.json("handoff", "list") == []
    handoff = memkit.json("handoff", "new", "-", stdin="Finish the café export\n")["id"]
    assert [(row["id"], row["status"]) for row in memkit.json("handoff", "list")] == [(handoff, "open")]
    assert "café export" in memkit("handoff", "claim", handoff, "--as", "codex").stdout
    assert memkit.json("handoff", "release", handoff)["status"] == "open"
    memkit("handoff", "done", handoff)
    assert memkit.json("handoff", "list") == []
