"""Brings a wiki that an earlier release wrote to today's format, at the first write and in one commit.

A step looks at the wiki and yields the files to change, which are written before the next step runs. It must
yield nothing for what it has already done, since a killed migration starts again from the first step. It must
depend only on the wiki's files, so that two clones which migrate separately make the same changes.
"""

import re
from collections.abc import Callable

from indexer.syntax.files import decode
from memkit.migrations.overviews import (
    Rewrites,
    embed_overviews,
    mend_views,
    replace_overviews,
    retire_overview_pages,
    unlink_summaries,
)
from memkit.workspace.settings import WIKI_FILE
from memkit.workspace.workspace import FORMAT, Workspace

Step = Callable[[Workspace], Rewrites]


def raise_format(workspace: Workspace) -> Rewrites:
    old = (workspace.root / WIKI_FILE).read_bytes()
    file = decode(old)
    text, found = re.subn(
        r"""(?m)^([ \t]*["']?format["']?[ \t]*=[ \t]*)[^\s#]+""", rf"\g<1>{FORMAT}", file.text, count=1
    )
    yield WIKI_FILE, old, file.encode(text if found else f"format = {FORMAT}{file.newline}{text}")


# These run again whenever a merge with an older clone, or a person, puts an overview where git takes it.
LEAVING_GIT: list[Step] = [replace_overviews, retire_overview_pages]
# Add a step before the last, which marks the migration as done.
STEPS: list[Step] = [*LEAVING_GIT, embed_overviews, unlink_summaries, mend_views, raise_format]
