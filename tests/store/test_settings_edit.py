import re
import sys
from pathlib import Path

import pytest

from indexer.errors import MemkitError
from memkit.machine import places
from memkit.store.settings_edit import SettingsDocument, editing_own
from memkit.workspace.settings import SETTINGS, Settings
from memkit.workspace.settings_values import parse_value, shown

COMMENTED = '# mine\nuser = "Zoë"  # me\n\n[context]\n# few\ncards = 2  # for now\n'


def write_settings(content):
    path = places.config_file()
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")])
def test_only_the_value_changes(encoding, newline):
    text = COMMENTED.replace("\n", newline)
    path = write_settings(text.encode(encoding))
    with editing_own() as document:
        document.set("context.cards", 5)
    assert path.read_bytes() == text.replace("= 2", "= 5").encode(encoding)


@pytest.mark.parametrize(
    "layout", ["", "llm.model = 'a'\n", "llm = {model = 'a'}\n", "'llm.url' = 'http://b'\n"]
)
def test_every_setting_can_be_set_read_and_unset(layout):
    write_settings((layout + COMMENTED).encode())
    changed = {bool: lambda old: not old, list: lambda _: ['a"b'], str: lambda _: "x\\y"}
    changed[float] = lambda old: old / 2
    wanted = {
        name: changed.get(type(s.default), lambda old: old + 1)(s.default) for name, s in SETTINGS.items()
    }
    with editing_own() as document:
        for name, value in wanted.items():
            document.set(name, value)
    settings = Settings()
    assert {name: settings[name] for name in SETTINGS} == wanted and not settings.warnings
    with editing_own() as document:
        assert all(document.unset(name) for name in SETTINGS)
    assert SettingsDocument().values() == {}
    assert "# few" in places.config_file().read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "words", "value"),
    [
        ("git.commit", ["Off"], False),
        ("context.bar", ["0.5"], 0.5),
        ("llm.model", ["007"], "007"),
        ("context.folders", ["a, b", "c"], ["a, b", "c"]),
        ("context.folders", ['["a", "b"]'], ["a", "b"]),
        ("context.folders", ["[]"], []),
        ("redact.patterns", ["[a-z]{3,9}[0-9]"], ["[a-z]{3,9}[0-9]"]),
    ],
)
def test_typed_words_become_the_settings_type(name, words, value):
    assert parse_value(name, words) == value


@pytest.mark.parametrize(
    ("name", "word", "message"),
    [
        ("context.card", "2", "did you mean `context.cards`"),
        ("context.cards", "2.5", "a whole number"),
        ("context.cards", "-1", "from 0 up"),
        ("context.bar", "50", "from 0 to 1"),
        ("context.bar", "inf", "a number"),
        ("git.commit", "maybe", "true or false"),
        ("llm.api", "gemini", "openai or anthropic"),
        ("llm.url", "localhost:11434", "http://"),
        ("redact.patterns", "(", "RE2"),
    ],
)
def test_a_mistake_is_named(name, word, message):
    with pytest.raises(MemkitError, match=message):
        parse_value(name, [word])


def test_a_misspelt_name_can_be_removed_from_the_file():
    write_settings(b"[context]\ncrads = 2\n")
    with editing_own() as document:
        assert document.unset("context.crads")
    assert Settings().warnings == []


def test_keys_inside_addresses_are_hidden():
    assert "hunter2" not in shown("llm.url", "https://me:hunter2@example.com/v1?key=hunter2")


@pytest.mark.skipif(sys.platform == "win32", reason="needs modes")
def test_a_file_becomes_private_when_it_gets_a_key():
    path = write_settings(b"")
    path.chmod(0o644)
    with editing_own() as document:
        document.set("llm.key", "k")
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_binding_has_its_own_model_and_a_project_has_one_binding(home):
    work, other = home / "work", home / "other"
    write_settings(COMMENTED.encode())
    with editing_own() as document:
        document.bind(work, ["api", "web"], [Path("code")])
        document.bind(other, ["web"], [])
        document.set("llm.model", "local", work)
        document.set("llm.model", "general")
        document.set("wiki", "/main")
    assert Settings().bindings == [
        {"wiki": str(work), "projects": ["api"], "folders": [str(home / "code")], "llm": {"model": "local"}},
        {"wiki": str(other), "projects": ["web"]},
    ]
    assert (Settings(work)["llm.model"], Settings(other)["llm.model"]) == ("local", "general")
    with editing_own() as document:
        document.unbind(work)
        document.unbind(other)
    assert Settings().bindings == [] and Settings()["wiki"] == "/main"


def test_the_manual_lists_exactly_the_settings():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text("utf-8")
    table = page.partition("## Every setting")[2].partition("\n## ")[0]
    listed = dict(re.findall(r"^\| `(\S+)` \|.*\| ?(\w*) \|$", table, re.MULTILINE))
    assert listed == {name: setting.shared for name, setting in SETTINGS.items()}
