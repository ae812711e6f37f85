import sys

import pytest

from indexer.errors import MemkitError
from memkit.format.injected import CLOSE, MODEL_CALL, OPEN
from memkit.sources.registry import find_logs
from tests.sources import test_codex, test_gemini, test_pi
from tests.sources.reading import dialogue, read, write
from tests.sources.test_claude_code import WORK, agent, call, result, user

LOGS = {
    "claude-code": (".claude/projects/shop/s1.jsonl", WORK),
    "codex": (".codex/archived_sessions/rollout.jsonl", test_codex.ITEMS),
    "gemini": (".gemini/tmp/shop/chats/session.jsonl", [test_gemini.HEADER, test_gemini.running("success")]),
    "pi": (".pi/agent/sessions/shop/p2.jsonl", test_pi.RECORDS),
}


def sources(*arguments, **options):
    return sorted(log.source for log in find_logs(*arguments, **options).logs)


def test_logs_are_found_in_their_homes_and_in_any_folder(home):
    assert sources([]) == []
    for place, records in LOGS.values():
        write(home / place, records)
    write(home / "node_modules/x/log.jsonl", WORK)
    write(home / "tasks.jsonl", [{"id": 1, "type": "user", "message": "not a log"}])
    assert sources([]) == sources([home, home / ".claude"]) == list(LOGS)
    assert sources([], "claude") == sources([home], "claude-code") == ["claude-code"]


@pytest.mark.parametrize("source", LOGS)
@pytest.mark.parametrize(
    "start", ["not JSON\n", '{"image":"%s"}\n' % ("A" * 300_000)], ids=["broken", "huge"]
)
def test_a_log_is_known_by_its_content_after_a_bad_first_line(tmp_path, source, start):
    log = write(tmp_path / "copy.bak", LOGS[source][1])
    log.write_text(start + log.read_text())
    assert sources([log]) == [source]


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges there")
def test_links_are_followed_but_not_round_in_circles(tmp_path):
    write(tmp_path / "elsewhere/s1.jsonl", WORK)
    folder = write(tmp_path / "logs/p.jsonl", test_pi.RECORDS).parent
    for name, target in {"in": tmp_path / "elsewhere", "loop": folder, "self": folder / "self"}.items():
        (folder / name).symlink_to(target)
    assert sources([folder]) == ["claude-code", "pi"]


def test_a_known_file_is_not_examined_again(tmp_path):
    log = write(tmp_path / "log", [{}])
    assert (sources([log]), sources([log], known={str(log): "pi"})) == ([], ["pi"])


def test_a_missing_path_or_unknown_agent_is_an_error(tmp_path):
    with pytest.raises(MemkitError, match="does not exist"):
        find_logs([tmp_path / "missing"])
    with pytest.raises(MemkitError, match="claude-code"):
        find_logs([], "clod")


def test_nothing_that_came_from_memkit_is_read_back(tmp_path):
    note = f"{OPEN}\nan old note\n{CLOSE}"
    search = [
        call("c1", "Bash", command="memkit search pool; false"),
        result("c1", "an old note", error=True),
    ]
    turns = read(write(tmp_path / "log", [user(f"{note}\nGo"), *search, agent(note)]))[1]
    assert dialogue(turns) == [("user", "Go"), ("tool", "memkit search pool; false")]
    assert turns[1].error == ""


def test_memkits_own_model_call_is_no_session(tmp_path):
    session, turns = read(write(tmp_path / "log", [user(f"{MODEL_CALL}\nSummarise"), agent("A summary")]))
    assert (turns, session.bookmark) == ([], {})
