"""Finds links that lead nowhere, or could lead to several pages."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

from indexer.db.catalog import OWN_TYPES, Entry
from indexer.db.index import Index, rebuild_on_damage
from indexer.errors import MemkitError
from indexer.graph.links import Edge, Links
from indexer.syntax.link_syntax import REF, WIKILINK
from indexer.syntax.markdown import headings_in
from indexer.syntax.names import heading_key, is_archived, name_key, page_name, without_suffix
from indexer.syntax.page import read_page
from memkit.admin.lint.problem import Problem
from memkit.format.folders import OVERVIEWS_FOLDER
from memkit.store.records import Forgotten

_FACT = re.compile(r"\^[a-z0-9]{7}")
_BLOCK_ID = re.compile(r"\^([\w-]{1,64})[ \t]*$", re.MULTILINE)


@rebuild_on_damage
def link_problems(index: Index, pages: list[Entry], forgotten: Forgotten) -> list[Problem]:
    links = Links(index, derived=True)

    @lru_cache(maxsize=512)
    def anchors(page: Entry) -> set[str]:
        return {anchor for part in links.parts(page) for anchor in _anchors(index.root, part.path)}

    with index.snapshot():
        edges = (edge for page in pages if page.type != "template" for edge in links.written_on(page))
        live = (edge for edge in edges if not _cites_forgotten(edge, forgotten))
        return [problem for edge in live for problem in _check(links, edge, anchors)]


def _cites_forgotten(edge: Edge, forgotten: Forgotten) -> bool:
    """Tell whether a link names the id of a forgotten page or turn. That gives nothing away, so it stays."""
    return edge.written in forgotten.pages or edge.anchor.removeprefix("^") in forgotten.turns


def _check(links: Links, edge: Edge, anchors: Callable[[Entry], set[str]]) -> Iterator[Problem]:
    def warning(message: str) -> Problem:
        return Problem(edge.source.path, edge.line, "warning", message)

    if edge.target is None:
        # The archive may be deleted to save space, and git still has it.
        # An overview comes with the next write.
        is_excused = is_archived(without_suffix(edge.written) + ".md") or edge.written.startswith(
            f"{OVERVIEWS_FOLDER}/"
        )
        if not links.attachment(edge) and not is_excused:
            problem = warning(f"broken link: {_shown(edge)} leads to no page. Correct it, or write the page.")
            # In Obsidian one links to pages that are yet to be written; memkit's pages cite what exists.
            is_own = edge.source.id and edge.source.type in OWN_TYPES
            yield problem._replace(level="error") if is_own else problem
        return
    if edge.rivals:
        paths = ", ".join([edge.target.path, *edge.rivals][:8])
        yield warning(f"ambiguous link: {_shown(edge)} could be {paths}. Add the folder.")
    elif not edge.by_name:
        better = f"[[{page_name(edge.target.path)}|{edge.written}]]"
        yield warning(f"Obsidian does not follow {_shown(edge)}, which is not a file's name. Write {better}.")
    # A retracted fact goes when its page is restored, and the correction still holds for its turn.
    is_fact = edge.source.type == "correction" and _FACT.fullmatch(edge.anchor)
    if (
        edge.anchor
        and not is_fact
        and _anchor_key(edge.anchor.rpartition("#")[2]) not in anchors(edge.target)
    ):
        what = "turn or block" if edge.anchor[0] == "^" else "heading"
        yield warning(f"broken link: {edge.target.path} has no {what} `{edge.anchor}`. Correct the link.")


def _shown(edge: Edge) -> str:
    return {WIKILINK: "[[{}]]", REF: "`{}`"}.get(edge.kind, "({})").format(edge.written)


def _anchors(root: str, path: str) -> Iterator[str]:
    with suppress(OSError, MemkitError):
        body = read_page(root, path).body
        yield from (_anchor_key(f"^{block}") for block in _BLOCK_ID.findall(body))
        yield from (heading_key(heading.text) for heading in headings_in(body))


def _anchor_key(anchor: str) -> str:
    return name_key(anchor) if anchor.startswith("^") else heading_key(anchor)
