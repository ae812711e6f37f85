"""The page on which the user decides by ticking a box.

Each box carries a seal of what it decides, made with a key that stays on this machine. So a tick counts
for no other text, and a page that came from elsewhere decides nothing.
"""

import hmac
import json
import secrets
from pathlib import Path

from indexer.text.phrasing import counted
from memkit.knowledge.summaries import plain
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.machine.places import private_folder
from memkit.overviews.lines import Linker, Section, dotted, item, render_sections
from memkit.reading.waiting import PLAN, Due
from memkit.workspace.workspace import Workspace

APPROVE, DISMISS = "Approve", "Dismiss"
_LEAD = "Tick a box. memkit carries it out with its next command, or after an agent's next turn."
_QUOTES_SHOWN = 3


def review_overview(workspace: Workspace, links: Linker, rows: list[Due]) -> str:
    items: dict[str, list[str]] = {}
    for due in rows:
        note, page = due.note, due.note.entry
        turn = page.id.partition("#")[2]
        source = "" if page.type == PLAN else links.file("open", page.path, turn)
        about = dotted(plain(page.project or "every project") * bool(source), plain(note.label), source)
        boxes = [f"[ ] {verb} <!-- {seal(workspace, due, verb)} -->" for verb in (APPROVE, DISMISS)]
        # No line starts with the item's own text, which therefore cannot pass for a box.
        more = due.quotes[_QUOTES_SHOWN:]
        details = [
            dotted(plain("; ".join(due.reasons)), about),
            *(f"Source: {plain(quote)}" for quote in due.quotes[:_QUOTES_SHOWN]),
            f"And {counted(len(more), 'more source')}." if more else "",
        ]
        text = item(f"“{plain(note.text)}”", *details, *boxes)
        items.setdefault(due.kind, []).append(text)
    sections = [Section(counted(len(found), kind), found) for kind, found in items.items()]
    return render_sections(sections, _LEAD if rows else "Nothing waits for you.")


def seal(workspace: Workspace, due: Due, verb: str) -> str:
    note, page = due.note, due.note.entry
    if not key_file(workspace).exists():
        private_folder(workspace.state)
        write_atomically(key_file(workspace), secrets.token_bytes(32), new_mode=0o600)
    targets = [note.fields.get(key) for key in ("supersedes", "retracts")]
    covered = json.dumps([verb, page.ref, page.type, page.project, note.text, note.digest, targets])
    return hmac.new(key_file(workspace).read_bytes(), covered.encode(), "sha256").hexdigest()[:16]


def key_file(workspace: Workspace) -> Path:
    return workspace.state / local_files.REVIEW_KEY
