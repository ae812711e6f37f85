import pytest

from memkit.reading.code_search import search_code
from memkit.workspace.workspace import Workspace


class Project:
    """A folder of source, and searches in it."""

    def __init__(self, root, wiki):
        self.root, self.wiki = root, wiki
        root.mkdir()

    def write(self, files):
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(content.encode() if isinstance(content, str) else content)

    def search(self, query, **options):
        return search_code(Workspace(self.wiki), query, cwd=str(self.root), **options)

    def symbols(self, query, **options):
        return [hit.symbol for hit in self.search(query, **options).hits]

    def paths(self, query, **options):
        return [hit.path for hit in self.search(query, **options).hits]


@pytest.fixture
def project(tmp_path, home):
    pytest.importorskip("tree_sitter")
    return Project(tmp_path / "shop", home / "memkit")
