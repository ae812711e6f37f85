"""A folder of pages that a test edits by hand, and reads through the library."""

from indexer.db.catalog import Scope, resolve
from indexer.graph.links import links_of
from indexer.syntax.turns import Turn, join_blocks, render_turn
from memkit.format.headers import render_header
from memkit.reading.retrieval import SearchRequest, search
from memkit.workspace.workspace import Workspace


class Vault:
    def __init__(self, root, pages=None):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.workspace = Workspace(root)
        self.write(pages or {})

    def write(self, pages):
        for path, content in pages.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    @property
    def index(self):
        return self.workspace.refresh()

    def entry(self, ref):
        return resolve(self.index, ref)[0]

    def links(self, ref):
        return links_of(self.index, self.entry(ref))

    def out(self, ref):
        return [page.path for page in self.links(ref).outgoing]

    def back(self, ref):
        return [page.path for page in self.links(ref).incoming]

    def search(self, query, **scope):
        self.workspace.refresh()
        return [hit.path for hit in search(self.workspace, SearchRequest(query, Scope(**scope), 20)).hits]


def session_page(page_id, *turns, day=1, **fields):
    """Each turn is `speaker: text`, or `Tool: subject`. Their ids are turn0000, turn0001 and so on."""
    time, blocks = f"2026-03-{day:02}T10:00:00Z", []
    for number, turn in enumerate(turns):
        who, _, text = turn.partition(": ")
        speaker, tool = ("tool", who.removesuffix("!")) if who[0].isupper() else (who, "")
        blocks.append(render_turn(Turn(f"turn{number:04}", speaker, text, time, tool, who.endswith("!"))))
    header = {"type": "session", "id": page_id, "started": time, "session": page_id, **fields}
    return f"{render_header(header)}\n{join_blocks(blocks)}"
