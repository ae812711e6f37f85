from pathlib import Path

import pytest

from indexer.syntax.page import read_page
from memkit.importing.claude_memory import import_memory_files
from memkit.importing.report import ImportReport, ImportRequest
from memkit.sources.claude_memory import find_memory_files, slug_of
from memkit.sources.registry import find_logs
from memkit.store.change import writing
from tests.kit.support import claude_log, snapshot

NOTE = "notes/real-database.md"


def memory_file(home, folder, text="Use a real database.", kind="type: feedback"):
    file = home / ".claude/projects" / slug_of(str(folder)) / "memory/feedback_db.md"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"---\nname: real-database\ndescription: No mocks\n{kind}\n---\n\n{text}\n")
    (file.parent / "MEMORY.md").write_text("- [Database](feedback_db.md)\n")
    return file


def found(*paths):
    return find_memory_files((Path(file) for file in find_logs(paths).others if file.endswith(".md")), {})


def imported(wiki, *paths, **options):
    with writing(wiki, "Import") as change:
        import_memory_files(wiki, change, found(*paths), ImportRequest(**options), report := ImportReport())
    return report.notes


@pytest.mark.parametrize("known_from", ["a log", "the disk"])
def test_a_memory_file_becomes_a_typed_note_in_its_project(wiki, home, tmp_path, known_from):
    folder = tmp_path / "my-shop"
    file = memory_file(home, folder, "Use PASSWORD=k8Lm2Qx9vTz4 <b>", "metadata:\n  type: feedback")
    claude_log(file.parent.parent, "s1", ["Hi"], cwd=folder) if known_from == "a log" else folder.mkdir()
    import_memory_files(wiki, None, found(), ImportRequest(), dry_run := ImportReport())
    assert dry_run.notes == {"new": 1}
    assert not wiki.root.exists()
    assert imported(wiki) == {"new": 1}
    page = read_page(wiki.root, NOTE)
    assert (page.type, page.project, page.fields["agent"]) == ("feedback", "my-shop", "claude-code")
    assert "k8Lm2" not in page.text
    before = snapshot(wiki.root)
    assert imported(wiki, home) == imported(wiki, file) == {"unchanged": 1}
    assert snapshot(wiki.root) == before


def test_the_note_follows_its_file_until_a_person_edits_or_deletes_it(wiki, home):
    memory_file(home, "/work/shop")
    imported(wiki)
    memory_file(home, "/work/shop", "Use Postgres.")
    assert imported(wiki) == {"updated": 1}
    note = wiki.root / NOTE
    note.write_text(note.read_text() + "Mine.\n")
    memory_file(home, "/work/shop", "Use MySQL.")
    assert imported(wiki) == {"edited by hand in the wiki": 1}
    assert note.read_text().endswith("Use Postgres.\nMine.\n")
    note.unlink()
    assert imported(wiki) == {"deleted by hand or forgotten": 1}
    assert imported(wiki, again=True) == {"new": 1}
    (wiki.root / "records/forgotten.txt").write_text(f"page {read_page(wiki.root, NOTE).id}\n")
    note.unlink()
    assert imported(wiki, again=True) == {"deleted by hand or forgotten": 1}


@pytest.mark.parametrize(
    "rule", ['exclude_projects = ["big-client"]', 'exclude_paths = ["/work/big-client"]']
)
def test_an_excluded_project_stays_out_although_its_folder_is_gone(wiki, home, rule):
    (home / ".config/memkit").mkdir(parents=True)
    (home / ".config/memkit/config.toml").write_text(f"[capture]\n{rule}\n")
    memory_file(home, "/work/big-client")
    assert ["excluded" in reason for reason in imported(wiki)] == [True]
    assert "client" not in str(snapshot(wiki.root))


def test_the_import_command_takes_a_memory_folder(memkit, home):
    file = memory_file(home, "/work/shop")
    memkit("import", file.parent)
    assert memkit.json("search", "real database", "--type", "feedback")[0]["path"] == NOTE
