"""Code search: whole definitions within a token budget, each with the pages that touched its file."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from indexer.code.grammars import are_installed
from indexer.db.catalog import Scope, overrides_of
from indexer.db.index import Progress
from indexer.errors import MemkitError
from indexer.text.phrasing import counted
from indexer.text.printable import printable
from indexer.text.tokens import estimated_bytes
from memkit.git.files import find_checkout
from memkit.machine import local_files, places
from memkit.machine.version import __version__
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.settings import WIKI_FILE
from memkit.workspace.workspace import Workspace, working_folder

if TYPE_CHECKING:
    from indexer.code.search import Ranking
    from indexer.code.store import Files

DEFAULT_BUDGET = 2000
SMALLEST_BUDGET = 50
_PAGES_PER_FILE = 3
_TITLE_CHARACTERS = 70
_SIGNATURE_BYTES = 120


@dataclass(frozen=True)
class Touch:
    """A session that changed a file, or a note that names it."""

    ref: str
    path: str
    title: str
    type: str
    time: str


@dataclass(frozen=True)
class CodeHit:
    path: str  # relative to the root
    line: int  # of the name; `text` begins at `first_line`, with the comments and decorators
    end_line: int
    symbol: str  # empty for lines outside any definition
    text: str
    first_line: int
    abridged: bool
    touched_by: tuple[Touch, ...]


class CodeResults(NamedTuple):
    root: Path
    hits: list[CodeHit]
    searched: int  # files
    skipped: dict[str, int]  # files, by reason


def require_extra() -> None:
    if not are_installed():
        raise MemkitError(
            "Code search needs the `code` extra of memkit-wiki. "
            'In your clone, run: pip install ".[code]" (or `uv tool install`, if you used that)'
        )


def code_root(named: Path | None = None, cwd: str = "") -> Path:
    """The `named` folder, else the repository around `cwd`, else `cwd`."""
    root = (named.expanduser() if named else Path(cwd or working_folder())).resolve()
    if not root.is_dir():
        raise MemkitError(f"{root} is not a folder. Name the repository with --root.")
    if named:
        return root
    too_wide = (Path.home().resolve(), *Path.home().resolve().parents, Path(root.anchor))
    checkout = find_checkout(root)
    if checkout and Path(checkout.top) not in too_wide:
        return Path(checkout.top)
    if root in too_wide:
        raise MemkitError(f"{root} is not a project. Search from inside one, or name it with --root.")
    return root


def search_code(
    workspace: Workspace,
    query: str,
    *,
    root: Path | None = None,
    cwd: str = "",
    limit: int = 5,
    budget: int = DEFAULT_BUDGET,
    scope: Scope | None = None,
    progress: Progress | None = None,
) -> CodeResults:
    """Up to `limit` hits, which `render` to at most `budget` tokens. The wiki need not exist.

    Only the first hit's place is given even if it does not fit.
    `scope` limits the pages that are named; by default, to what an agent in that repository may see.
    """
    require_extra()
    if budget < SMALLEST_BUDGET:
        raise MemkitError(f"A budget of {budget} tokens holds no code. Give at least {SMALLEST_BUDGET}.")
    from indexer.code.search import search
    from indexer.code.store import CodeIndex

    root = code_root(root, cwd)
    files = _files(workspace, root)
    with closing(CodeIndex(str(root), str(places.cache_folder(root) / local_files.CODE_INDEX))) as index:
        ranking = search(index, files, query, limit, progress)
    paths = {match.path for match in ranking.matches}
    touches: dict[str, tuple[Touch, ...]] = {}
    if paths and workspace.root.is_dir():
        workspace.refresh(progress)
        scope = scope or Viewer(workspace, Level.ASKING, workspace.project_at(str(root)) or "").scope
        touches = {path: _touches(workspace, root, path, scope) for path in paths}
    hits = _within(estimated_bytes(budget), root, files, ranking, touches)
    skipped = dict(ranking.files)
    return CodeResults(root, hits, skipped.pop("", 0), skipped)


def render(results: CodeResults) -> str:
    """The hits as text, for a person or an agent."""
    if not results.hits:
        skipped = ", ".join(f"{count:,} {reason}" for reason, count in results.skipped.items())
        note = f" (left out: {skipped})" if skipped else ""
        files = counted(results.searched, "file")
        return f"Nothing found in {files} of {results.root}{note}. Try other words."
    hits = results.hits
    return "\n\n".join(
        f"{_heading(hit, hits[:place])}\n{hit.text}".rstrip() for place, hit in enumerate(hits)
    )


def _heading(hit: CodeHit, earlier: list[CodeHit]) -> str:
    """A file's pages are named once, at its first hit."""
    lines = [f"{hit.path}:{hit.line}-{hit.end_line} {hit.symbol}".rstrip() + " (abridged)" * hit.abridged]
    if all(other.path != hit.path for other in earlier):
        lines += [f"  ↳ {page.type} {page.ref} {page.time[:10]} {page.title}" for page in hit.touched_by]
    return "\n".join(printable(line).replace("\n", " ") for line in lines)


def _files(workspace: Workspace, root: Path) -> "Files":
    """A wiki's pages are left out, or those of other projects would reach an agent as code."""
    import hashlib

    from indexer.code.sources import list_files
    from indexer.code.store import Files

    stamps = list_files(str(root))
    wikis = [path.removesuffix(WIKI_FILE) for path in stamps if f"/{path}".endswith(f"/{WIKI_FILE}")]
    if workspace.root.is_relative_to(root):
        wikis.append(f"{workspace.root.relative_to(root).as_posix()}/".removeprefix("./"))
    elif root.is_relative_to(workspace.root):
        wikis.append("")
    folders, records = tuple(wikis), tuple(f"{wiki}records/" for wiki in wikis)
    code = {
        path: stamp
        for path, stamp in stamps.items()
        if not path.startswith(folders if path.lower().endswith(".md") else records)
    }
    rules = repr([__version__, workspace.settings["redact.patterns"], workspace.settings["redact.allow"]])
    return Files(
        code, partial(workspace.redactor.redact, source_file=True), hashlib.sha256(rules.encode()).hexdigest()
    )


def _touches(workspace: Workspace, root: Path, path: str, scope: Scope) -> tuple[Touch, ...]:
    from indexer.graph.mentions import touching

    checkout = find_checkout(root)
    name = (root / path).relative_to(checkout.top if checkout else root).as_posix()
    # A bare name would stand for every file that is called so.
    name = name if "/" in name else (root / path).as_posix()
    found = []
    for mention in touching(workspace.index, name, scope, 4 * _PAGES_PER_FILE):
        page, turn = mention.entry, mention.ref.rpartition("#")[2]
        if not any(override.turn in ("", turn) for override in overrides_of(workspace.index, page)):
            title = workspace.redactor.redact(page.title)[:_TITLE_CHARACTERS]
            found.append(Touch(mention.ref, page.path, title, page.type, mention.time))
    # A note was written to give a reason, so a run of later sessions does not push it out.
    notes = [page for page in found if page.type != "session"][: _PAGES_PER_FILE - 1]
    return tuple(dict.fromkeys([*notes, *found]))[:_PAGES_PER_FILE]


def _within(
    room: int, root: Path, files: "Files", ranking: "Ranking", touches: dict[str, tuple[Touch, ...]]
) -> list[CodeHit]:
    """In order of rank, each hit is whole if it fits in the `room` left, and else gets half of it."""
    from indexer.code.search import abridge
    from indexer.code.sources import read_source

    @cache
    def lines_of(path: str, checksum: int) -> list[str]:
        source = read_source(str(root), path)
        is_as_indexed = source.checksum == checksum
        return list(map(printable, files.redact(source.text).split("\n"))) if is_as_indexed else []

    hits: list[CodeHit] = []
    for match, landmarks in zip(ranking.matches, ranking.landmarks, strict=True):
        if not (lines := lines_of(match.path, match.checksum)):
            continue
        text = "\n".join(lines[match.first_line - 1 : match.end_line])
        pages = touches.get(match.path, ())
        hit = CodeHit(
            match.path, match.line, match.end_line, match.symbol, text, match.first_line, False, pages
        )
        if _size(hit, hits) > room:
            hit = replace(hit, text="", abridged=True)
            if not hits and _size(hit, hits) + _SIGNATURE_BYTES > room:
                hit = replace(hit, touched_by=())
            left = room - _size(hit, hits)
            share = left if match is ranking.matches[-1] else min(left, max(left // 2, _SIGNATURE_BYTES))
            hit = replace(hit, text=abridge(lines, match, landmarks, ranking.terms, share))
            if hits and not hit.text:
                break
        room -= _size(hit, hits)
        hits.append(hit)
    return hits


def _size(hit: CodeHit, earlier: list[CodeHit]) -> int:
    return len(f"{_heading(hit, earlier)}\n{hit.text}\n\n".encode())
