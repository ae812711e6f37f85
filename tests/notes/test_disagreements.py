import pytest

from memkit import Wiki
from memkit.notes.reviewing import notes_to_review
from tests.kit.rules import confirm, retire
from tests.kit.vaults import Vault


def note(name, text, day, *fields):
    header = "\n".join(["type: decision", f"id: {name}", f"created: 2026-03-{day:02}", *fields])
    return {f"notes/{name}.md": f"---\n{header}\n---\n{text}\n"}


@pytest.fixture
def vault(home, memkit):
    memkit("init")
    pages = note("old", "The pool is capped at 20.", 1) | note("new", "The pool is capped at 50.", 9)
    return Vault(home / "memkit", pages | note("other", "The pool logs each checkout.", 5))


def listed(vault):
    vault.workspace.refresh()
    return {due.note.entry.id: due.reasons for due in notes_to_review(vault.workspace)}


def test_review_lists_both_notes_until_one_is_retired(vault):
    assert listed(vault) == {"old": ["differs from new (new)"], "new": ["differs from old (old)"]}
    retire(vault.workspace, ["old"])
    assert listed(vault) == {}


def test_confirming_the_earlier_settles_that_pair_only(vault):
    confirm(vault.workspace, ["old"])
    assert listed(vault) == {}
    assert not any(hit.passages[0].changed_later for hit in Wiki(vault.root).search("pool capped"))
    vault.write(note("newer", "The pool is capped at 80.", 12))
    assert listed(vault)["old"] == ["differs from newer (newer)"]


@pytest.mark.parametrize("field", ["supersedes: [old]", "project: blog"])
def test_a_successor_and_a_projects_exception_are_no_disagreement(vault, field):
    vault.write(note("new", "The pool is capped at 50.", 9, field))
    assert listed(vault) == {}
