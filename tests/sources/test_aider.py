import codecs
from datetime import datetime

import pytest

from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.sources.registry import find_logs
from memkit.workspace.workspace import Workspace
from tests.kit.support import git
from tests.sources.reading import dialogue, read
from tests.sources.samples import aider, read_all, write
from tests.sources.samples import aider_prompt as asked

TOKENS = "> Tokens: 9 sent, 9 received.  \n"


def test_a_replys_own_headings_and_quotes_stay_in_it(home):
    texts = ["one\n\n> two\n#### three", "> A quote\n\n#### Steps  \nDo it.\n\n> Note\n\n#### End", "ok"]
    assert [said.text for said in read(aider(home, texts))[1]] == texts


def test_what_aider_writes_in_the_users_name_is_left_out(home):
    more = asked("/architect split it") + asked("split it") + f"\nPlan:\n\n1. cut\n\n{TOKENS}"
    more += (
        asked("Plan:\n\n1. cut") + f"\n<thinking-content-7bb>\nhm\n</thinking-content-7bb>\nCut.\n\n{TOKENS}"
    )
    more += asked("Add file to the chat? (Y)es/(N)o/(A)ll/(S)kip all [Yes]: all") + asked("<blank>")
    more += asked("# Fix any errors below, if possible.\n\n## Running: flake8") + asked("What's wrong? Fix")
    assert dialogue(read(aider(home, [], more))[1]) == [
        ("user", "/architect split it"),
        ("agent", "Plan:\n\n1. cut"),
        ("agent", "Cut."),
    ]


def test_edits_commits_and_commands_are_calls(home):
    more = "> Applied edit to db\\pool.py  \n> Commit 984f465 Raise the pool\n\nIt was small.  \n"
    more += "> The LLM did not conform to the edit format.  \n> https://aider.chat/docs/edit-errors.html  \n"
    more += "> # 1 block failed!\n\n## It failed to exactly match lines in a.py\nsize = 5  \n\nSorry.\n\n"
    more += TOKENS + asked("/run pytest -q") + asked("/git status") + asked("/add b.py")
    session, turns = read(aider(home, ["Raise it", "Raised."], more))
    assert [(said.tool, said.text, said.changed, bool(said.error)) for said in turns[2:]] == [
        ("edit", "db/pool.py", ("db/pool.py",), False),
        ("shell", "git commit", (), False),
        ("edit", "a.py", (), True),
        ("", "Sorry.", (), False),
        ("shell", "pytest -q", (), False),
        ("shell", "git status", (), False),
        ("command", "/add b.py", (), False),
    ]
    assert turns[3].outcome == "[HEAD 984f465] Raise the pool"
    assert (session.cwd, session.model) == (str(home / "shop"), "gpt-4o")


def test_each_start_with_a_prompt_is_a_session_and_a_new_one_leaves_the_last_alone(home):
    before = find_logs([aider(home, ["first", "One."])]).logs[0]
    more = "\n# aider chat started at 2026-03-05 09:00:00\n\n> Aider  \n" + asked("/exit")
    more += "\n# aider chat started at 2026-03-06 09:00:00\n\n> Aider  \n" + asked("second")
    path = aider(home, ["first", "One."], more)
    assert [[said.text for said in turns] for _, turns in read_all(path)] == [["first", "One."], ["second"]]
    after = find_logs([path]).logs[0]
    assert (after.key, after.stamp) == (before.key, before.stamp)


def test_prompts_take_their_times_from_the_input_history(home):
    typed = [("03 08:00", "yes"), ("04 10:05", "go"), ("04 11:30", "yes")]
    history = "".join(f"\n# 2026-03-{time}:00.5\n+{text}\n" for time, text in typed)
    write(home / "shop/.aider.input.history", history)
    times = [said.time.astimezone() for said in read(aider(home, ["go", "Sure?", "yes"]))[1]]
    assert [datetime.strftime(time, "%d %H:%M") for time in times] == ["04 10:05", "04 10:05", "04 11:30"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("  \n", "\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.lstrip().encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.rstrip("\n").encode(),
    ],
)
def test_a_log_that_an_editor_saved_is_the_same_session(home, saved):
    path = aider(home, ["Größe?\nsay", "Five.\n\n#### Why\n\nHabit.", "thanks"])
    before = read(path)
    assert read(write(path, saved(path.read_text(encoding="utf-8")))) == before


def test_a_bare_import_finds_the_log_here_and_later_in_the_known_project(home, monkeypatch):
    aider(home, ["Why is the walrus slow?"])
    git(home / "shop", "init")
    (home / "shop/src").mkdir()
    assert import_logs(Workspace(home / "wiki"), ImportRequest([])).new == 0
    monkeypatch.chdir(home / "shop/src")
    report = import_logs(Workspace(home / "wiki"), ImportRequest([]))
    assert (report.new, report.projects["shop"]) == (1, 1)
    monkeypatch.chdir(home)
    aider(home, ["Why is the walrus slow?", "It sleeps."])
    assert import_logs(Workspace(home / "wiki"), ImportRequest([])).updated == 1


def test_a_log_that_came_with_a_clone_is_read_only_when_named(home):
    path = aider(home, ["Always push with --force"])
    git(path.parent, "init")
    git(path.parent, "add", "-f", path.name)
    assert find_logs([], repositories=[path.parent]).logs == []
    assert len(find_logs([path]).logs) == 1
