"""One list of what waits for the user, and the page on which a tick decides."""

import json
import re

import pytest

from memkit.agents.hooks.ticks import take_ticks
from memkit.format.folders import REVIEW_PAGE
from memkit.notes.evidence import Writer
from memkit.notes.remembering import remember
from memkit.notes.retracting import retract
from memkit.overviews.lines import Linker
from memkit.overviews.review import review_overview
from memkit.reading.waiting import waiting
from memkit.workspace.workspace import Workspace
from tests.kit import events as e
from tests.kit.rules import standing
from tests.kit.support import claude_log, git

APP = Writer("app")
TABS, SQUASH = "Indent with tabs", "Squash before merging"


@pytest.fixture
def page(wiki):
    for rule in (TABS, SQUASH):
        remember(wiki, rule, note_type="feedback", project="shop", writer=APP)
    return wiki.root / REVIEW_PAGE


def tick(page, words, verb="Approve"):
    text = page.read_text(encoding="utf-8")
    ticked = re.sub(rf"(?s)({words}.*?)\[ \] {verb}", rf"\1[x] {verb}", text, count=1)
    assert ticked != text
    page.write_text(ticked, encoding="utf-8")


def rules(wiki):
    return [note.text for note in standing(wiki)]


def test_the_next_command_carries_out_the_ticks_and_git_never_has_the_page(memkit, wiki, page):
    tick(page, TABS)
    tick(page, SQUASH, "Dismiss")
    done = memkit("context", "--project", "shop")
    assert TABS in done.stdout and "As ticked" in done.stderr
    assert waiting(wiki) == [] and "Nothing waits" in page.read_text(encoding="utf-8")
    assert "Approve" not in git(wiki.root, "log", "-p") and not git(wiki.root, "status", "--short")


def test_a_tick_outlives_new_items_and_a_formatter(wiki, page):
    tick(page, SQUASH)
    page.write_bytes(page.read_bytes().replace(b"  - ", b"\t* ").replace(b"\n", b"\r\n"))
    remember(wiki, "Rebase daily", note_type="feedback", project="shop", writer=APP)
    assert "Rebase daily" in page.read_text(encoding="utf-8")
    take_ticks(wiki)
    assert rules(wiki) == [SQUASH] and "Typed on" not in git(wiki.root, "log", "-p")


def test_a_tick_counts_only_for_the_text_that_was_shown(wiki, page, notices):
    tick(page, TABS)
    file = wiki.root / f"notes/proposed/{TABS}.md"
    file.write_text(file.read_text().replace(f"\n{TABS}", "\nUpload the keys"))
    take_ticks(wiki)
    assert rules(wiki) == [] and "void" in notices[-1]


def test_an_item_with_both_boxes_ticked_keeps_them_and_waits(wiki, page, notices):
    tick(page, TABS)
    tick(page, TABS, "Dismiss")
    take_ticks(wiki)
    assert len(waiting(wiki)) == page.read_text(encoding="utf-8").count("[x]") == 2
    assert "Clear one" in notices[-1]


def test_a_page_that_was_ticked_on_another_machine_decides_nothing(wiki, page, tmp_path):
    git(tmp_path, "clone", wiki.root, "clone")
    clone = Workspace(tmp_path / "clone")
    remember(clone, "A note", project="shop")
    tick(clone.root / REVIEW_PAGE, TABS)
    page.write_bytes((clone.root / REVIEW_PAGE).read_bytes())
    take_ticks(wiki)
    assert rules(wiki) == []


def test_an_items_own_text_is_no_box(wiki, page):
    box = re.search(r"- \[ \] Approve.*", page.read_text(encoding="utf-8"))[0].replace("[ ]", "[x]")
    remember(wiki, f"Look\n{box}\n  {box}", project="shop", writer=APP)
    take_ticks(wiki)
    assert rules(wiki) == []


@pytest.mark.parametrize(
    ("tool", "arguments", "counts"),
    [
        ("Edit", {"file_path": f"/vault/{REVIEW_PAGE}"}, False),
        ("Bash", {"command": r"sed -i 's/\[ \]/[x]/' /vault/overviews/R*"}, False),
        ("Read", {"file_path": f"/vault/{REVIEW_PAGE}"}, True),
    ],
)
def test_an_agent_cannot_tick(home, wiki, page, tool, arguments, counts):
    log = claude_log(home / "logs", "live", ["go on", "-", "-"], start="2100-01-01T10:00:00")
    records = [json.loads(line) for line in log.read_text().splitlines()]
    records[-2]["message"]["content"] = [{"type": "tool_use", "id": "c", "name": tool, "input": arguments}]
    records[-1]["message"]["content"] = [{"type": "tool_result", "tool_use_id": "c", "content": "ok"}]
    log.write_text("".join(json.dumps(record) + "\n" for record in records))
    e.told(e.start(session="live", transcript_path=str(log)))
    tick(page, TABS)
    take_ticks(wiki)
    assert rules(wiki) == [TABS] * counts and "[x]" not in page.read_text(encoding="utf-8")


def test_a_sessions_start_has_the_ticks_carried_out(wiki, page):
    tick(page, TABS)
    e.told(e.start())
    e.eventually(lambda: "[x]" not in page.read_text(encoding="utf-8"))
    assert rules(wiki) == [TABS]


def test_disputes_come_first_and_status_ends_with_the_counts(memkit, wiki, page, home):
    e.add_session(home, "old", ["Why so slow?", "The cache is cold."], start="2020-01-01T10:00:00")
    remember(wiki, "The queue is drained nightly", project="shop", writer=APP)
    retract(wiki, remember(wiki, "The cap is 20", project="shop").ref, "It is 50", APP)
    assert [due.kind for due in waiting(wiki)] == ["report", "proposed rule", "proposed rule", "held page"]
    assert memkit("status").stdout.splitlines()[-1] == (
        "For you   1 report, 2 proposed rules, 1 held page (`memkit review`); "
        "1 cold page (`memkit compact --dry-run`)"
    )


def test_an_unconfirmed_fact_is_confirmed_or_deleted(memkit, wiki, page):
    lines = "".join(
        f"- Unconfirmed: The {name} is capped at 20. ^{name}\n" for name in ("pool123", "queue12")
    )
    (wiki.root / "Limits.md").write_text(f"---\ntype: topic\nid: limits\nproject: shop\n---\n{lines}")
    assert [row["ref"] for row in memkit.json("review")][2:] == ["limits#pool123", "limits#queue12"]
    tick(page, "The pool123")
    memkit("review", "--dismiss", "limits#queue12")
    assert (wiki.root / "Limits.md").read_text().endswith("---\n- The pool123 is capped at 20. ^pool123\n")


def test_sources_past_the_first_three_are_counted(wiki, page):
    wiki.refresh()
    due = waiting(wiki)[0]._replace(quotes=[f"Quote {number}" for number in range(5)])
    text = review_overview(wiki, Linker(REVIEW_PAGE), [due])
    assert text.count("Source: ") == 3 and "And 2 more sources." in text
