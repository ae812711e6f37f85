"""Gives new text its vectors in a detached process, once `memkit embed` has made the first ones."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from memkit.machine.detached import start_detached
from memkit.reading import vectors
from memkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from subprocess import Popen

_NICENESS = 10


def embed_in_background(workspace: Workspace) -> "Popen[bytes] | None":
    """Start embedding what is new. Unasked, nothing is downloaded and nothing is sent to an endpoint."""
    settings = workspace.settings
    is_wanted = settings["embed.auto"] and not settings["embed.url"].strip()
    if is_wanted and os.path.exists(vectors.vector_file(workspace)) and vectors.has_extra():
        return start_detached("memkit.reading.background_embedding", str(workspace.root))
    return None


def embed_if_behind(workspace: Workspace) -> None:
    """Call this after a search, which may have met text without a vector, such as a note typed by hand."""
    if vectors.met_new_text(workspace):
        embed_in_background(workspace)


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(_NICENESS)
    # A fault here goes unseen. The text still lacks its vectors, and `memkit embed` will name the cause.
    vectors.embed_unasked(Workspace(Path(sys.argv[1])))
