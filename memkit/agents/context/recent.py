"""Where a project's last sessions stopped."""

import os

from indexer.db.catalog import Entry, entries, fields_of, passages, unique_ref
from indexer.db.injection import last_passages
from indexer.syntax.header import list_of, text_of
from indexer.syntax.names import join_ref
from indexer.syntax.passages import Passage
from memkit.agents.context.blocks import Item, quote
from memkit.agents.context.relevance import subject_of
from memkit.format.quoting import one_line, quoted
from memkit.git.files import find_checkout
from memkit.reading.viewer import Viewer

_CONSIDERED = 40
_DETAILED = 3
_LISTED = 5
_TAIL_PASSAGES = 96
_FILES = 4


def last_sessions(viewer: Viewer) -> tuple[list[Item], list[Item]]:
    """A few with their last words, and some more by title."""
    items: list[Item] = []
    for page, why in _nearest_first(viewer):
        if len(items) == _DETAILED + _LISTED:
            break
        if viewer.injectable_page(page) and (item := _describe(viewer, page, why, len(items) < _DETAILED)):
            items.append(item)
    return items[:_DETAILED], items[_DETAILED:]


def _nearest_first(viewer: Viewer) -> list[tuple[Entry, str]]:
    """This branch and worktree first, but the newest of all is always among the first few."""
    checkout = find_checkout(viewer.cwd)
    branch = checkout.branch if checkout else ""
    scope = viewer.scope._replace(types=["session"])
    pages = entries(viewer.index, scope, _CONSIDERED)
    pages += entries(viewer.index, scope._replace(branch=branch), _CONSIDERED) if branch else []
    pages = [page for page in dict.fromkeys(pages) if page.project]
    headers = fields_of(viewer.index, pages)

    def nearness(page: Entry) -> tuple[bool, bool]:
        folder = text_of(headers[page.path], "folder")
        around = find_checkout(folder) if checkout else None
        in_worktree = bool(checkout and around and around.top == checkout.top and os.path.isdir(folder))
        return bool(branch) and page.branch == branch, in_worktree

    near = {page: nearness(page) for page in pages}
    ordered = sorted(pages, key=near.__getitem__, reverse=True)
    if pages and pages[0] not in ordered[:_DETAILED]:
        ordered.remove(pages[0])
        ordered.insert(_DETAILED - 1, pages[0])
    places = ("on this branch", "in this worktree")
    return [
        (
            page,
            " ".join(
                ["a recent session", *(p for p, is_so in zip(places, near[page], strict=True) if is_so)]
            ),
        )
        for page in ordered
    ]


def _describe(viewer: Viewer, page: Entry, why: str, detailed: bool) -> Item | None:
    ref = unique_ref(viewer.index, page)
    first = passages(viewer.index, page.number, 0, 1)
    # The title is made of the first prompt, so it goes when that does.
    has_title = all(p.speaker == "tool" for p in first) or viewer.injectable_passages(page, first)
    source = one_line(f"{page.agent} on {page.branch}" if page.branch else page.agent, 80)
    head = f"{page.ended[:10]} {source} [{one_line(ref, 400)}] {quoted(page.title, 110) if has_title else ''}"
    lines = _last_words(viewer, page) if detailed else []
    if not has_title and not lines:
        return None
    files = list_of(fields_of(viewer.index, [page])[page.path], "files") if detailed else []
    if files:
        names = dict.fromkeys("/".join(file.split("/")[-3:]) for file in files[-_FILES:])
        more = f" and {len(files) - _FILES} more" if len(files) > _FILES else ""
        lines.append((None, f"changed: {one_line(', '.join(names), 200)}{more}"))
    turns = tuple(join_ref(ref, turn) for turn, _ in lines if turn)
    return Item(ref, "\n  ".join([head.rstrip(), *(line for _, line in lines)]), why, turns)


def _last_words(viewer: Viewer, page: Entry) -> list[tuple[str | None, str]]:
    """The last prompt that says more than "yes", and the last reply; or a summary's last facts."""
    turns: dict[tuple[str, str], Passage] = {}
    for passage in viewer.injectable_passages(page, last_passages(viewer.index, page, _TAIL_PASSAGES)):
        key = passage.turn, passage.speaker
        before = turns.get(key)
        turns[key] = passage._replace(text=f"{before.text} {passage.text}") if before else passage
    said = list(turns.values())
    prompts = [turn for turn in said if turn.speaker == "user"]
    prompts = [turn for turn in prompts if subject_of(turn.text)] or prompts
    replies = [turn for turn in said if turn.speaker == "agent"]
    chosen = [(turn, "user asked", 260) for turn in prompts[-1:] if turn.text != page.title]
    chosen += [(turn, "agent said", 420) for turn in replies[-1:]]
    if not chosen:
        chosen = [(turn, "summary", 220) for turn in said[-3:] if turn.speaker == "page"]
    chosen.sort(key=lambda choice: said.index(choice[0]))
    quotes = [(turn, label, quote(viewer, turn, turn.text, size)) for turn, label, size in chosen]
    # A turn that was cut has not been given: the rest of it may still come as a card.
    return [(None if text.endswith("…”") else turn.turn, f"{label}: {text}") for turn, label, text in quotes]
