"""What the tests of released wikis share. A fixture has a `wiki/` and the `logs/` that it came from."""

import shutil

from indexer.syntax.page import read_page
from tests.kit.in_process import InProcess
from tests.kit.support import snapshot


def opened(fixture, home, monkeypatch):
    """Return a runner of commands on a copy of the fixture's wiki."""
    return InProcess(shutil.copytree(fixture / "wiki", home / "released"), monkeypatch)


def search(run, query):
    return run("search", query, "--no-track", "--json")


def text_of(run, ref):
    return run("show", ref, "--no-track", "--json")["text"]


def page_of(run, ref):
    return read_page(run.wiki, run("show", ref, "--no-track", "--json")["path"])


def changed_files(run, fixture):
    """Return the fixture's files that the copy has changed or lost."""
    files = snapshot(run.wiki)
    return {path for path, data in snapshot(fixture / "wiki").items() if files.get(path) != data}


def assert_reads_unchanged(run, fixture):
    assert run("lint", "--strict", "--json") == []
    assert changed_files(run, fixture) == set()


def assert_logs_add_nothing(run, fixture, sessions):
    report = run("import", str(shutil.copytree(fixture / "logs", run.wiki.with_name("logs"))), "--json")
    assert [report[key] for key in ("new", "updated", "unchanged", "failed")] == [0, 0, sessions, 0]


def assert_restores_exactly(run, fixture, page_id):
    (restored,) = run("restore-page", page_id, "--json")
    original = fixture / "wiki" / "archive" / f"{page_id}.original.md"
    assert (run.wiki / restored["path"]).read_bytes() == original.read_bytes()
