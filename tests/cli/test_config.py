from memkit.machine import places
from tests.kit.support import git


def test_set_get_and_unset(memkit):
    memkit("config", "set", "capture.exclude_projects", "a", "b")
    memkit("config", "set", "--add", "capture.exclude_projects", "b", "c")
    assert memkit.json("config", "get", "capture.exclude_projects") == ["a", "b", "c"]
    memkit("config", "unset", "capture.exclude_projects")
    assert memkit("config", "get", "capture.exclude_projects").stdout == "[]\n"
    assert "did you mean `llm.model`" in memkit("config", "get", "llm.modle", status=1).stderr


def test_a_key_is_saved_but_never_printed(memkit, monkeypatch):
    monkeypatch.setenv("MEMKIT_EMBED_KEY", "hunter2")
    memkit("config", "bind", "work", "--project", "api")
    runs = [
        memkit("config", "set", "llm.key", "-", stdin="hunter2\n"),
        memkit("config", "set", "llm.key", "hunter2", "--bound", "work"),
        memkit("config", "get", "llm.key"),
        memkit("config"),
        memkit("config", "--json"),
    ]
    assert places.config_file().read_text().count('key = "hunter2"') == 2
    assert not any("hunter2" in done.stdout + done.stderr for done in runs)


def test_shared_settings_are_committed_and_limited(memkit):
    memkit("init")
    memkit("config", "set", "--shared", "decay.session_days", "90")
    assert "+session_days = 90" in git(memkit.wiki, "show", "HEAD")
    row = next(row for row in memkit.json("config") if row["name"] == "decay.session_days")
    assert (row["value"], row["origin"]) == (90, "shared")
    assert "Leave out --shared" in memkit("config", "set", "--shared", "llm.command", "x", status=1).stderr
