"""What clients and their wrappers write in the user's name."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit.sources.client_text import without_client_text
from memkit.sources.model import Said
from tests.sources import test_claude_code as claude
from tests.sources.reading import dialogue, read, write

PREFACE = "<system_instruction>\nYou are in a wrapper.\n</system_instruction>"
FILES = "# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n"


def cleaned(agent, text):
    said = without_client_text(Said("user", text, "key"), agent)
    return said.speaker, said.text


@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("claude-code", "Operation stopped by hook: frozen"),
        ("claude-code", "Stop hook feedback:\n[lint]: failed"),
        ("claude-code", "Unknown skill: revew"),
        ("claude-code", '2 background agents were stopped by the user: "a", "b".'),
        ("claude-code", "<tick>10:00</tick>"),
        ("codex", '<codex_internal_context source="goal">\nGo on.\n</codex_internal_context>'),
        ("codex", f"{FILES}## My request for Codex:\n"),
        ("gemini", "System: Potential loop detected. Details: none"),
        ("hermes", "[Continuing toward your standing goal]\nGoal: speed"),
        ("opencode", PREFACE),
    ],
)
def test_a_notice_is_the_clients(agent, text):
    assert cleaned(agent, text) == ("client", text)


@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("claude-code", f"{PREFACE}\n\n{PREFACE}\nFix it\n\n{PREFACE}"),
        ("claude-code", "<user-memory-input>Fix it</user-memory-input>"),
        ("codex", f"{PREFACE}\n{FILES}## My request:\nFix it"),
        (
            "codex",
            '<in-app-browser-context a="b">\nOne tab\n</in-app-browser-context>\n## My request:\nFix it',
        ),
        (
            "gemini",
            "User steering update:\n<user_input>\nFix it\n</user_input>\nInternal instruction: Think.",
        ),
        ("hermes", "[Note: model was just switched from a to b.]\n\nFix it"),
        ("pi", '<file name="/shop/a.py">\nx = 1\n</file>\nFix it'),
    ],
)
def test_what_stands_around_a_prompt_is_removed(agent, text):
    assert cleaned(agent, text) == ("user", "Fix it")


@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("claude-code", f"Why is\n{PREFACE}\nin every prompt?"),
        ("claude-code", "Unknown skill: revew is what I get"),
        ("claude-code", "Please continue."),
        ("codex", "# Notes\n\n## My request:\nFix it"),
        ("codex", "Review the code changes against the base branch 'main' please"),
    ],
)
def test_a_user_who_quotes_the_client_keeps_every_word(agent, text):
    assert cleaned(agent, text) == ("user", text)


def test_a_plan_or_a_command_that_the_client_expanded_is_what_it_was():
    assert cleaned("codex", "PLEASE IMPLEMENT THIS PLAN:\n# Cap it") == ("plan", "# Cap it")
    expanded = "Review the code changes against the base branch 'main'. Start by finding the diff."
    assert cleaned("codex", expanded) == ("user", "/review main")
    comments = "# Diff comments:\nToo slow\n\n## My request:\nFix it"
    assert cleaned("codex", FILES + comments) == ("user", comments)


def test_the_logs_own_mark_beats_the_wording(tmp_path):
    pasted = "Operation stopped by hook: frozen\n\nWhat does this mean?"
    records = [claude.user(pasted, origin={"kind": "human"}), claude.user("Go on", promptSource="system")]
    assert dialogue(read(write(tmp_path / "log", records))[1]) == [("user", pasted), ("client", "Go on")]


@given(st.lists(st.sampled_from([PREFACE, "<tick>", "</tick>", "\n", " ", "word", "\n<tick>a</tick>"])))
def test_removing_blocks_only_ever_narrows_the_text(pieces):
    text = "".join(pieces)
    assert cleaned("cursor", text)[1] in text
