"""Logs as they are found on real machines."""

import json
import shutil
import subprocess
import time

import pytest

from indexer.errors import MemkitError
from indexer.syntax.derived import without_block
from indexer.syntax.page import read_page
from memkit import Wiki
from memkit.importing import pages, reading
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.workspace.workspace import Workspace
from tests.kit.support import claude_log, git, snapshot

TALK = ["Why does the pool time out?", "The cap is 5.", "Raise it.", "Raised to 20."]


@pytest.fixture
def logs(home):
    return home / "logs"


@pytest.fixture
def root(home):
    return home / "memkit"


@pytest.fixture
def run(root, logs):
    return lambda **options: import_logs(Workspace(root), ImportRequest([logs], **options))


def session_pages(root):
    paths = (path.relative_to(root).as_posix() for path in sorted(root.rglob("*.md")))
    return [page for path in paths if (page := read_page(root, path)).type == "session"]


def said(page):
    return [turn.text for turn in page.turns if turn.id]


def add_record(log, content, role="user", **more):
    record = {"type": role, "sessionId": log.stem, "message": {"content": content}, **more}
    with log.open("a") as file:
        file.write(json.dumps(record) + "\n")


def test_a_second_import_changes_no_byte_and_makes_no_commit(memkit, logs):
    claude_log(logs, "one", TALK)
    assert (
        memkit.json("import", logs).items() >= {"new": 1, "updated": 0, "unchanged": 0, "failed": 0}.items()
    )
    before = snapshot(memkit.wiki)
    assert memkit.json("import", logs)["unchanged"] == 1
    assert snapshot(memkit.wiki) == before
    assert git(memkit.wiki, "log", "--format=%s") == "Import 1 session"
    assert git(memkit.wiki, "status", "--porcelain") == ""


def test_the_page_and_its_ids_are_the_same_on_every_machine(run, logs, root):
    claude_log(logs, "one", TALK[:2])
    run()
    (page,) = session_pages(root)
    assert page.path == "sessions/shop/2026-03/2026-03-04 Why does the pool time out.md"
    assert [page.id, *(turn.id for turn in page.turns if turn.id)] == ["cy6exs8sbw", "bwzxw2d3", "j09572yc"]
    assert (page.fields["agent"], page.fields["branch"], page.project) == ("claude-code", "main", "shop")


def test_a_dry_run_counts_and_writes_nothing(run, logs, root):
    claude_log(logs, "one", TALK)
    assert run(dry_run=True).new == 1
    assert not root.exists()


def test_a_half_written_line_is_picked_up_once_it_is_whole(run, logs, root):
    log = claude_log(logs, "one", TALK)
    whole = log.read_bytes()
    log.write_bytes(whole[:-30])
    assert not run().skipped_records
    assert said(session_pages(root)[0]) == TALK[:3]
    log.write_bytes(whole)
    assert run().updated == 1
    assert said(session_pages(root)[0]) == TALK


def test_odd_records_are_counted_and_odd_characters_are_searchable(run, logs, root):
    log = claude_log(logs, "one", TALK)
    with log.open("a") as file:
        file.write('not json\n{"type": "from-the-future"}\n')
    add_record(log, None)
    add_record(log, "lone \ud83d walrus\0narwhal \x1b[31mred\x1b[0m line\u2028break")
    assert sum(run().skipped_records.values()) == 3
    assert said(session_pages(root)[0]) == [*TALK, "lone  walrus narwhal red line\nbreak"]
    assert len(Wiki(root).search("narwhal")) == 1


def test_two_logs_of_one_session_are_one_page(run, logs, root):
    claude_log(logs / "old", "one", TALK[:2])
    claude_log(logs / "moved", "one", TALK)
    assert run().new == 1
    assert [said(page) for page in session_pages(root)] == [TALK]


def test_turns_stay_when_the_log_shrinks(run, logs, root):
    claude_log(logs, "one", TALK)
    run()
    before = session_pages(root)
    claude_log(logs, "one", TALK[:1])
    assert run().unchanged == 1
    assert session_pages(root) == before


def test_what_was_deleted_stays_deleted_until_asked_for_again(run, logs, root):
    claude_log(logs, "one", TALK)
    claude_log(logs, "two", ["Another matter", "Indeed."])
    run()
    gone, cut = session_pages(root)
    (root / gone.path).unlink()
    turn = cut.turns[2]
    (root / cut.path).write_text(cut.text[: turn.start] + cut.text[turn.end :], encoding="utf-8")
    shutil.rmtree(root / ".memkit")  # as on another machine
    claude_log(logs, "one", [*TALK, "Thanks."])
    run()
    assert [said(page) for page in session_pages(root)] == [[TALK[0], *TALK[2:], "Thanks."]]
    run(again=True)
    assert [said(page) for page in session_pages(root)] == [["Another matter", "Indeed."], [*TALK, "Thanks."]]


def test_a_fork_links_to_its_origin_and_repeats_no_hit(run, logs, root):
    origin = claude_log(logs, "one", TALK)
    fork = logs / "two.jsonl"
    fork.write_text(origin.read_text().replace('"one"', '"two"'))
    add_record(fork, "Try a queue instead.", timestamp="2026-03-05T10:00:00Z")
    run()
    by_session = {page.fields["session"]: page for page in session_pages(root)}
    assert by_session["one"].path[:-3] + "|" in by_session["two"].fields["parent"]
    assert len(Wiki(root).search("pool time out")) == 1


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_new_turns_follow_a_page_that_was_moved_and_edited(run, logs, root, saved_as):
    claude_log(logs, "one", TALK[:2])
    run()
    (page,) = session_pages(root)
    (root / page.path).unlink()
    edited = (page.text + "\nMy own café note.\n").replace("\n", "\r\n")
    (root / "Pool.md").write_bytes(edited.encode(saved_as))
    claude_log(logs, "one", TALK)
    assert run().updated == 1
    now = (root / "Pool.md").read_bytes().decode(saved_as)
    assert without_block(now).startswith(
        without_block(edited).replace("ended: 2026-03-04T10:01", "ended: 2026-03-04T10:03")
    )
    assert now.endswith("Raised to 20.\r\n") and now.count("\n") == now.count("\r\n")
    assert git(root, "log", "-2", "--format=%s") == "Import 1 session\nEdit Pool.md by hand"
    assert git(root, "status", "--porcelain") == ""


def test_a_page_that_could_not_be_extended_gets_its_turns_later(run, logs, root):
    claude_log(logs, "one", TALK[:2])
    run()
    file = root / session_pages(root)[0].path
    Workspace(root).refresh()
    placeholder = file.rename(file.with_name(f".{file.name}.icloud"))
    claude_log(logs, "one", TALK)
    assert "placeholder" in run().failures[0]
    placeholder.rename(file)
    run()
    assert said(session_pages(root)[0]) == TALK


def test_any_title_gives_a_safe_and_unique_name(run, logs, root):
    titles = [
        'CI/CD: fix "x"?',
        "🧪",
        "CON",
        "con",
        "../../x",
        "long " * 80,
        "長" * 400,
        "/help",
        "[[a]] #b ^c|d",
    ]
    for number, title in enumerate(titles):
        claude_log(logs, f"s{number}", [title], cwd="/work/CON")
    run()
    names = [page.path.split("/", 3)[3] for page in session_pages(root)]
    assert len({name.casefold() for name in names}) == len(titles)
    assert "2026-03-04 CI-CD fix x.md" in names
    assert not [name for name in names if set(name) & set('/\\:*?"<>|#^[]') or len(name.encode()) > 200]
    assert not (root / "sessions" / "con").exists()


def test_show_returns_a_turn_as_it_was_said(memkit, logs):
    text = "walrus\n---\n# Title\n## User · 2026-03-04 10:00:00 ^abcd1234\n[[ -f x ]] <script>\n```\nopen"
    claude_log(logs, "one", ["Go", text, "Next"])
    memkit("import", logs)
    (hit,) = memkit.json("search", "walrus")
    assert memkit.json("show", hit["ref"])["text"] == text
    around = memkit.json("show", hit["ref"], "--around", 1)["text"]
    assert around.index("Go") < around.index("walrus") < around.index("Next")


def test_a_huge_error_is_cut_after_its_secret_is_replaced(run, logs, root):
    log = claude_log(logs, "one", TALK[:1])
    add_record(
        log, [{"type": "tool_use", "id": "c1", "name": "Bash", "input": {"command": "make"}}], "assistant"
    )
    output = "x " * 112 + "postgres://app:s3cr3tpassw0rd@db/shop\n" + "noise\n" * 500_000 + "the real cause"
    add_record(log, [{"type": "tool_result", "tool_use_id": "c1", "is_error": True, "content": output}])
    run()
    (page,) = session_pages(root)
    assert len(page.text) < 3000 and "the real cause" in page.text and "s3cr" not in page.text


def test_a_secret_reaches_no_title_name_commit_or_index(run, logs, root, home):
    claude_log(logs, "one", ["PASSWORD=hunter22xyz fails", "Noted <private>my address</private>."])
    run()
    files = {**snapshot(root), **snapshot(home / ".cache")}
    everything = repr(files) + git(root, "log", "-p")
    assert "hunter22" not in everything and "my address" not in everything


def test_a_very_long_session_goes_on_over_linked_pages(run, logs, root, monkeypatch):
    for module in (pages, reading):
        monkeypatch.setattr(module, "BATCH_CHARACTERS", 1000)
    talk = [f"turn {number} " + "word " * 60 + "end" for number in range(20)]
    claude_log(logs, "one", talk[:12])
    run()
    claude_log(logs, "one", talk)
    run()
    parts = sorted(session_pages(root), key=lambda page: page.time)
    assert len(parts) > 3 and all("parent" in part.fields for part in parts[1:])
    assert [text for part in parts for text in said(part)] == talk


def test_one_broken_log_stops_no_other(memkit, logs):
    claude_log(logs, "one", TALK)
    (logs / "bad.jsonl").write_text('{"parentUuid": null, "type": "user", "sessionId": "x", "message": 7}\n')
    (logs / "noise.jsonl").write_bytes(bytes(range(256)))
    counts = memkit.json("import", logs, status=1)
    assert (counts["new"], counts["failed"]) == (1, 1)
    assert "no known format: 1" in memkit("import", logs, status=1).stdout


def test_a_path_without_logs_names_the_formats(run, logs, root):
    logs.mkdir()
    (logs / "notes.txt").write_text("hello")
    with pytest.raises(MemkitError, match=r"Expected one of: Claude Code.*Codex"):
        run()
    assert not root.exists()


def test_a_killed_import_is_finished_by_the_next(memkit, logs):
    for number in range(150):
        claude_log(logs, f"s{number}", [f"Matter {number}", *TALK[1:]])
    with subprocess.Popen(memkit.command("import", logs), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(memkit.wiki.glob("sessions/*/*/*.md")):
            time.sleep(0.005)
        process.kill()
    assert all(len(said(page)) == 4 for page in session_pages(memkit.wiki))
    memkit("import", logs)
    assert [len(said(page)) for page in session_pages(memkit.wiki)] == [4] * 150
    assert git(memkit.wiki, "status", "--porcelain") == ""
