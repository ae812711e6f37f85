"""Gives a session's page the file name of its new title, where that breaks no link."""

from indexer.db.catalog import at_path
from indexer.graph.links import Links
from indexer.syntax.page import Page
from indexer.text.gist import names_a_subject
from memkit.format.titles import has_name_of_title
from memkit.store.change import Change


def rename_after_title(change: Change, page: Page, title: str) -> str:
    """Move a page whose name says nothing and was memkit's choice, and return its path.

    `page` is as the index has it, with its old title.
    """
    index, day = change.workspace.index, page.time[:10]
    entry, data = at_path(index, page.path), change.read(page.path)
    if (
        not has_name_of_title(page)
        or names_a_subject(page.title)
        or not entry
        or Links(index).incoming(entry)
    ):
        return page.path
    path = change.names.free_path(page.path.rpartition("/")[0], f"{day} {title}", page.id)
    if change.is_less_private(path, page.path):  # a rule for git names this very file
        return page.path
    change.keep_hand_edits([page.path])
    change.replace(path, None, data)
    change.replace(page.path, data, None)
    return path
