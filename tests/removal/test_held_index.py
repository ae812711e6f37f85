"""Removal and `reindex` while another program has the index open, where an open file cannot be deleted."""

import gc
import os
import re
from pathlib import Path

import psutil
import pytest

from indexer.db.refresh import rebuild
from memkit import Wiki
from memkit.agents.mcp.server import Memory
from memkit.removal.forgetting import Target, forget
from memkit.removal.scrubbing import scrub
from memkit.workspace.workspace import Workspace
from tests.kit import events

WORD = "zanzibar"


@pytest.fixture
def workspace(home):
    events.add_session(home, "kept", ["What about the pool?", events.POOL])
    return events.add_session(home, "gone", [f"Who is {WORD}?", "A customer."])


@pytest.mark.parametrize("command", ["forget", "scrub", "reindex"])
def test_the_index_is_emptied_in_place(workspace, monkeypatch, command):
    def unlink(path, *, real=os.unlink, **options):
        if re.search(r"index\.sqlite(-wal|-shm)?$", str(path)):
            raise PermissionError(13, "The file is being used by another process")
        real(path, **options)

    holder = Wiki(workspace.root)
    (hit,) = holder.search(WORD, track=False)
    workspace.index.close()
    monkeypatch.setattr(os, "unlink", unlink)
    other = Workspace(workspace.root)
    if command == "forget":
        forget(other, Target(hit.path))
    elif command == "scrub":
        scrub(other, WORD, history=False)
    else:
        (workspace.root / hit.path).unlink()
        rebuild(other.index)
    assert not holder.search(WORD, track=False, refresh=False)
    assert holder.search("pgbouncer", track=False, refresh=False)
    files = [file for file in Path(other.index.file).parent.glob("index.sqlite*") if file.suffix != ".lock"]
    on_disk = b"".join(file.read_bytes() for file in files if not file.name.endswith("-shm"))
    assert b"pgbounc" in on_disk and (WORD.encode() not in on_disk or command == "reindex")


def test_the_server_holds_no_index_between_calls(workspace):
    workspace.index.close()
    gc.collect()  # the fixture's imports opened it too
    memory = Memory()
    assert WORD in memory.call("search", {"query": WORD}, "codex", events.SHOP)
    assert workspace.index.file not in [file.path for file in psutil.Process().open_files()]
