"""Takes generated lists out of the pages that git holds, and keeps what a person typed among them."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from indexer.db.catalog import Scope, at_path, entries
from indexer.db.outcomes import generated_pages, linking_summaries
from indexer.errors import MemkitError
from indexer.graph.links import Links
from indexer.syntax.derived import OVERVIEW, Derived, derived_in, with_derived, without_block
from indexer.syntax.files import Decoded, decode
from indexer.syntax.header import text_of
from indexer.syntax.page import Page, parse_page, read_bytes, read_page
from indexer.text.words import words_in
from memkit.format.filenames import Names
from memkit.format.scaffold import (
    HOME,
    NO_TEMPLATE,
    PROJECT,
    home_page,
    is_only_generated,
    overview_embed,
    project_page,
    starting_files,
    under_heading,
)
from memkit.redaction.marks import mark
from memkit.workspace.workspace import Workspace

# Each path, with the bytes that were read there and the new ones. None stands for no file.
Rewrites = Iterator[tuple[str, bytes | None, bytes | None]]

_FIRST_NO_TEMPLATE = '!file.path.lower().contains("templates/")'  # also hid a project `email-templates`
_ADDRESS = re.compile(r"\]\(<(\.\.?/[^<>#\n]+)(?:#\^(\w+))?>\)")
# Release 1.0's `forget` left this mark in place of a link, and kept the words that were quoted beside it.
_FORGOTTEN = mark("forgotten").decode()
_LINK = rf"(?:\[[^\[\]]*\]\(<\.\.?/[^<>]+>\)|(?:[^“”·:]* )?{_FORGOTTEN})"
_DAY = r"\d{4}-\d\d-\d\d"
_SPAN = rf"[\d,]+ sessions?(?:, {_DAY}(?: to {_DAY})?|, the last on (?:{_DAY}|{_LINK}))?"
_NOTE = rf" · (?:\S+|task, P\d|by \S+|until \S+|{_SPAN})"
_LISTED = re.compile(
    rf" *- (?:{_DAY} {_LINK}(?:{_NOTE})*|(?:{_LINK}|`.*`)(?:{_NOTE})+"
    rf"|[A-Z][\w' -]+: (?:“.*”|`.*`|\S+) {_LINK}|.* \({_LINK}(?:, [^()]*)?\))"
)
_FIXED = re.compile(
    "## (?:Projects|Open|Notes for every project|Latest sessions|Rules|Decisions|Notes|Decided in sessions"
    "|Gotchas|Procedures|Other facts|Open tasks and handoffs|Work in progress|Earlier work|Timeline|Story"
    "|Most-changed files|Errors that came back|Where it stands|Changes, latest first)"
    rf"|(?:Changed in |- … )?{_SPAN}(?:\.| …|(?: · (?:`[^`]*`|[A-Z]+-\d+|https?://\S+))*)"
    rf"|Now part of {_LINK}\."
    r"|And [\d,]+ earlier(?:, which search finds)?\.|`memkit log` lists every session: (?:[\d,]+ in \S+ ?)+…?"
    r"|(?:[<>|]{7} .*|={7}|<!-- memkit:overview \w* -->)"
)
_LABELS = """asked first last result outcome decided plan commit left open not finished still failing fixed on
    session sessions the to task handoff p0 p1 p2 p3 p4 by until superseded model in"""


def replace_overviews(workspace: Workspace) -> Rewrites:
    """Put an embed in place of the overview on Home and on each project's page."""
    for page, old, block in _holding_overviews(workspace):
        if page.type != OVERVIEW:
            yield page.path, old, _replaced(workspace, page, decode(old), block)


def retire_overview_pages(workspace: Workspace) -> Rewrites:
    """Delete the pages of work and files. One that a person typed on or links to becomes theirs."""
    for page, old, block in _holding_overviews(workspace):
        entry = at_path(workspace.index, page.path)
        new = _replaced(workspace, page, decode(old), block)
        if entry and Links(workspace.index).incoming(entry):
            yield page.path, old, new
        elif _has_own_text(page) or _typed_lines(workspace, page, block):
            # Out of its folder: git cannot merge an edit with another clone's deletion.
            path = re.sub(r"^(projects/[^/]+)/(?:work|files)/", r"\1/", page.path)
            if not (workspace.root / path).exists():
                yield path, None, new
            elif read_bytes(workspace.root, path) != new:
                yield page.path, old, new
                continue
            yield page.path, old, None
        else:
            yield page.path, old, None


def _holding_overviews(workspace: Workspace) -> Iterator[tuple[Page, bytes, Derived]]:
    for found in generated_pages(workspace.index, inside=False):
        data = read_bytes(workspace.root, found.path)
        if block := derived_in(decode(data).text):
            yield parse_page(found.path, data), data, block


def _replaced(workspace: Workspace, page: Page, file: Decoded, block: Derived) -> bytes:
    embed = overview_embed(page.project)
    if text_of(page.fields, "about") not in ("", HOME, PROJECT):
        embed = f"Its sessions are in {embed.removeprefix('!')}."
    text = file.text[: block.start] + embed + file.text[block.end :]
    # At the end, the typed lines do not touch what another clone's migration changes.
    if typed := _typed_lines(workspace, page, block):
        text += f"\n{typed}\n".replace("\n", file.newline)
    return file.encode(re.sub(r"(?m)^type: overview\b", "type: page", text, count=1))


def _has_own_text(page: Page) -> bool:
    return not is_only_generated(parse_page(page.path, without_block(page.text).encode()))


def _typed_lines(workspace: Workspace, page: Page, block: Derived) -> str:
    """Return the lines that memkit did not write: their form is another, or their source lacks a word."""
    lines = block.text.split("\n") if block.edited else []
    typed = ["" if _FIXED.fullmatch(line) or _is_listed(workspace, page, line) else line for line in lines]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(typed)).strip("\n")


def _is_listed(workspace: Workspace, page: Page, line: str) -> bool:
    if not _LISTED.fullmatch(line) or _FORGOTTEN in line:
        return bool(_LISTED.fullmatch(line))
    for address, turn in _ADDRESS.findall(line)[-1:]:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(page.path), unquote(address)))
        source = read_page(workspace.root, path).text if at_path(workspace.index, path) else ""
        if source and turn in source:  # else it quotes what has been removed since
            words = words_in(_ADDRESS.sub("]", line))
            return {word for word in words if not word.isdigit()} <= set(words_in(f"{source} {_LABELS}"))
    return bool(_ADDRESS.search(line))


def embed_overviews(workspace: Workspace) -> Rewrites:
    """Give release 1.0's Home and project pages their overview."""
    for entry in entries(workspace.index, Scope(types=["home", "hub"])):
        old = read_bytes(workspace.root, entry.path)
        file, page = decode(old), parse_page(entry.path, old)
        embed = overview_embed(entry.project if entry.type == "hub" else "")
        if "![[views/" in page.text and embed not in page.text:  # a vault's own page may have that type too
            fresh = home_page() if entry.type == "home" else project_page(entry.project)
            is_untouched = is_only_generated(page) and f"\n# {page.title}\n" in fresh
            yield entry.path, old, file.encode(fresh if is_untouched else under_heading(file.text, embed))


def unlink_summaries(workspace: Workspace) -> Rewrites:
    """Take out the line in which a summary names another session, which git may be told to ignore."""
    for path in linking_summaries(workspace.index):
        old = read_bytes(workspace.root, path)
        file = decode(old)
        if (block := derived_in(file.text)) and not block.edited:
            text = re.sub(r"(?m)^- \*\*Planned in:\*\* .*\n?", "", block.text).rstrip("\n")
            yield path, old, file.encode(with_derived(file.text, block, text))


def mend_views(workspace: Workspace) -> Rewrites:
    """Give release 1.0's views today's filter for templates."""
    names = Names(workspace.root)
    for path in (names.existing_spelling(path) for path in starting_files() if path.endswith(".base")):
        with suppress(FileNotFoundError, MemkitError):
            old = read_bytes(workspace.root, path)
            yield path, old, old.replace(_FIRST_NO_TEMPLATE.encode(), NO_TEMPLATE.encode())
