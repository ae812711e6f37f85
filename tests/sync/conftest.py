import shutil

import pytest

from tests.kit.clones import Clone, bare
from tests.kit.support import git


@pytest.fixture
def remote(tmp_path):
    """Empty, and with a HEAD that names a branch which memkit does not use."""
    return bare(tmp_path / "remote.git", "master")


@pytest.fixture
def pair(tmp_path, tmp_path_factory):
    """Two clones in step, beside `remote.git`. Made once, then copied."""
    made = tmp_path_factory.getbasetemp() / "pair"
    if not made.exists():
        making = tmp_path_factory.mktemp("making")
        Clone(making / "one", bare(making / "remote.git", "master")).sync()
        Clone(making / "two", making / "remote.git")
        for name in ("one", "two"):
            git(making / name, "remote", "set-url", "origin", "../remote.git")
        making.rename(made)
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    return Clone(tmp_path / "one"), Clone(tmp_path / "two")
