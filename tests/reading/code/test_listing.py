import os

import pytest

from indexer.code.sources import list_files
from tests.kit.support import git, snapshot


def listed(folder):
    return {path for path in list_files(str(folder)) if not path.endswith(".gitignore")}


@pytest.mark.parametrize("is_repository", [True, False])
def test_ignore_rules_hold_with_or_without_a_repository(project, is_repository):
    ignored = ["a.log", "build/out.py", "src/local.py", "node_modules/x/index.js"]
    kept = ["keep.log", "local.py", "src/build/real.py", "src/año nuevo.py", ".github/ci.yml"]
    project.write(dict.fromkeys(ignored + kept, "x"))
    project.write({".gitignore": "*.log\r\n!keep.log\r\n/build/\r\n", "src/.gitignore": "local.py\n"})
    if is_repository:
        git(project.root, "init")
    before = snapshot(project.root)
    assert listed(project.root) == set(kept)
    assert snapshot(project.root) == before


def test_a_subfolder_obeys_the_rules_above_it_unless_they_ignore_it_whole(project):
    project.write({".gitignore": "*.log\nthird/\n", "src/a.py": "", "src/a.log": "", "third/lib/b.py": ""})
    git(project.root, "init")
    assert listed(project.root / "src") == {"a.py"}
    assert listed(project.root / "third") == {"lib/b.py"}
    assert listed(project.root / "third/lib") == {"b.py"}


def test_a_nested_repository_has_its_own_rules(project):
    project.write({"inner/.gitignore": "b.py\n", "inner/a.py": "", "inner/b.py": ""})
    git(project.root / "inner", "init")
    assert listed(project.root) == {"inner/a.py"}


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links and pipes")
def test_links_pipes_and_deleted_files_are_left_out(project, tmp_path):
    project.write({"a.py": "", "gone.py": "", "moved/b.py": ""})
    git(project.root, "init")
    git(project.root, "add", ".")
    (project.root / "gone.py").unlink()
    (project.root / "moved").rename(tmp_path / "outside")
    (project.root / "moved").symlink_to(tmp_path / "outside")
    (project.root / "link.py").symlink_to(tmp_path / "outside/b.py")
    (project.root / "loop").symlink_to(project.root)
    os.mkfifo(project.root / "pipe.py")
    assert listed(project.root) == {"a.py"}


def test_a_program_named_by_the_repository_is_not_run(project):
    project.write({"a.py": ""})
    git(project.root, "init")
    git(project.root, "add", ".")
    git(project.root, "config", "core.fsmonitor", "touch ran #")
    assert listed(project.root) == {"a.py"}
    assert not (project.root / "ran").exists()
