"""`context`, `pause`, `doctor`, and the work behind a capture and `import --watch`."""

import threading
import time
from datetime import UTC, datetime

import pytest

from indexer.errors import MemkitError
from memkit.agents.connect.doctor import examine
from memkit.agents.context.on_request import keep_in_file
from memkit.agents.hooks import capture
from memkit.agents.hooks import log as hook_log
from memkit.agents.hooks.background import Job
from memkit.format.injected import CLOSE, OPEN
from memkit.importing.report import ImportRequest
from memkit.importing.watch import watch_logs
from memkit.machine import pauses
from memkit.notes.remembering import remember
from memkit.workspace.workspace import Workspace
from tests.kit import events as e
from tests.kit.support import claude_log, configure, git


@pytest.fixture
def workspace(home):
    return e.add_session(home, "old", ["what about the pool?", e.POOL], start=e.TODAY)


def test_context_prints_what_a_hook_injects(memkit, workspace):
    assert memkit("context", "--project", "shop").stdout == e.told(e.start()) + "\n"
    cards = memkit.json("context", "--project", "shop", "--query", e.POOL_PROMPT)
    assert cards["text"] == e.told(e.prompt(e.POOL_PROMPT, session="b")) != ""
    assert memkit("context", "--project", "shop", "--budget", 10).stdout == ""


def test_last_says_what_was_given_and_why_but_keeps_no_text(home, memkit, workspace):
    e.told(e.prompt(e.POOL_PROMPT))
    [injection] = memkit.json("context", "--last")
    [given] = injection["given"]
    assert (injection["session"], given["text"]) == ("new", e.POOL) and "prompt" in given["why"]
    assert not any(b"pool" in file.read_bytes() for file in workspace.state.rglob("*.jsonl"))
    e.told(e.prompt("yes"))
    assert memkit.json("context", "--last") == [injection]
    assert memkit.json("status")["week"] == {"tokens": injection["tokens"], "sessions": 1}
    assert f"about {injection['tokens']} tokens" in memkit("context", "--last").stdout.splitlines()[0]
    next(workspace.root.glob("sessions/**/*.md")).unlink()
    assert "no longer in the wiki" in memkit("context", "--last").stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_keeps_all_but_its_block(home, encoding):
    file, link = home / "AGENTS.md", home / "CLAUDE.md"
    link.symlink_to(file)
    file.write_bytes(f"# Café\r\nNever edit `{OPEN}` by hand.".encode(encoding))
    assert keep_in_file(link, f"{OPEN}\none\n{CLOSE}")
    file.write_bytes((file.read_bytes().decode(encoding) + "After.\r\n").encode(encoding))
    assert keep_in_file(link, f"{OPEN}\ntwo\n{CLOSE}") and not keep_in_file(link, f"{OPEN}\ntwo\n{CLOSE}")
    expected = f"# Café\r\nNever edit `{OPEN}` by hand.\r\n\r\n{OPEN}\r\ntwo\r\n{CLOSE}\r\nAfter.\r\n"
    assert file.read_bytes() == expected.encode(encoding) and link.is_symlink()


def test_a_file_with_half_a_block_is_left_alone(home):
    (file := home / "AGENTS.md").write_text(f"{OPEN}\nMy own words.\n")
    with pytest.raises(MemkitError, match="Correct it"):
        keep_in_file(file, "")
    assert file.read_text() == f"{OPEN}\nMy own words.\n"


def test_what_is_said_in_a_pause_is_never_captured(home, memkit, workspace):
    memkit("pause")
    assert e.run_hook(e.start()) == {}
    time.sleep(1)
    moment = datetime.now(UTC).replace(microsecond=0, tzinfo=None)
    log = claude_log(home / "logs", "live", ["my salary", "a minute later"], start=moment.isoformat())
    assert "on again" in memkit("resume").stdout
    capture.run(Job(str(workspace.root), "claude-code", log=str(log)))
    text = e.wiki_text(workspace.root)
    assert "a minute later" in text and "salary" not in text


def test_a_pause_can_run_out(memkit):
    assert "30m, 2h" in memkit("pause", "soon", status=1).stderr
    pauses.pause(3600)
    assert pauses.is_off()
    pauses.pause(0)
    assert not pauses.is_off() and not pauses.resume()


def test_a_session_without_a_log_is_no_failure(home):
    capture.run(Job(str(home / "memkit"), "claude-code", session="s", log=str(home / "no.jsonl"), final=True))
    capture.run(Job(str(home / "memkit"), "codex", session="s"))
    assert hook_log.faults() == [] and not (home / "memkit").exists()


def test_no_wiki_is_started_on_a_missing_disk(home):
    log = claude_log(home / "logs", "live", ["hello", "hi"])
    capture.run(Job(str(home / "disk/wiki"), "claude-code", log=str(log)))
    assert "no wiki" in hook_log.captures_of("claude-code").problem and not (home / "disk").exists()
    (home / "disk").mkdir()
    capture.run(Job(str(home / "disk/wiki"), "claude-code", log=str(log)))
    assert hook_log.captures_of("claude-code").failures == 0


def test_a_long_session_is_committed_when_that_is_due(home):
    configure("capture.commit_minutes = 0")
    capture.run(Job(str(home / "memkit"), "claude-code", log=str(claude_log(home, "s", ["hello", "hi"]))))
    assert "hello" in git(home / "memkit", "ls-files")


def test_watch_imports_as_logs_grow_and_commits_at_the_end(home):
    (home / "logs").mkdir()
    stop, reports, root = threading.Event(), [], home / "memkit"
    arguments = (Workspace(root), ImportRequest([home / "logs"]), reports.append, stop)
    watcher = threading.Thread(target=watch_logs, args=arguments)
    watcher.start()
    try:
        for texts in (["first words"], ["first words", "second words"]):
            claude_log(home / "logs/deeper", "s", texts)
            e.eventually(lambda texts=texts: len(reports) == len(texts))
    finally:
        stop.set()
        watcher.join()
    assert "second words" in git(root, "show", "HEAD") and git(root, "rev-list", "--count", "HEAD") == "1"


def test_doctor_gives_a_fix_for_each_fault(home, memkit, workspace):
    assert {finding.level for finding in examine() if finding.check in ("git", "wiki", "index")} == {"ok"}
    (home / ".codex").mkdir()
    (workspace.root / ".obsidian/plugins/obsidian-git").mkdir(parents=True)
    hook_log.log_fault("pi", "The hook's input was empty.")
    pauses.pause()
    for _ in range(3):
        hook_log.record_capture("codex", "The disk is full.")
    output = memkit("doctor", status=1).stdout
    wanted = ("connect codex", "not scanned", "input was empty", "memkit resume", "import --agent codex")
    assert [part for part in wanted if part not in output] == []


def test_doctor_carries_on_past_a_missing_wiki_and_broken_settings(home):
    assert any(f.check == "wiki" and f.level == "error" and "memkit init" in f.fix for f in examine())
    configure("wiki = ")
    findings = {finding.check: finding for finding in examine()}
    assert "not valid TOML" in findings["settings"].message and "hook log" in findings


def test_a_file_that_git_would_take_gets_no_personal_note(home, memkit):
    git(home, "init", "--quiet", "shop")
    (home / "shop/.gitignore").write_text("LOCAL.md\n")
    for text, kind, project in (
        ("I see a dentist on Fridays", "user", "shop"),
        ("My landlord dislikes noise", "feedback", ""),
        ("Prices are kept in cents", "feedback", "shop"),
    ):
        remember(Workspace(memkit.wiki), text, note_type=kind, project=project, why="It matters")
    for name in ("AGENTS.md", "LOCAL.md"):
        memkit("context", "--project", "shop", "--write", home / "shop" / name)
    shared, local = ((home / "shop" / name).read_text() for name in ("AGENTS.md", "LOCAL.md"))
    assert "cents" in shared and "dentist" not in shared and "landlord" not in shared
    assert "dentist" in local and "landlord" in local
