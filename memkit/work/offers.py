"""Lists the work that a new session is told about. Hooks import this, so it stays light and only reads."""

from collections.abc import Collection
from typing import NamedTuple

from indexer.db.catalog import Scope, at_path, overrides_of
from indexer.db.index import Index, rebuild_on_damage
from memkit.work.board import Board
from memkit.work.items import Item, list_handoffs


class Offers(NamedTuple):
    handoffs: list[Item]  # open, newest first
    claimed: list[Item]  # handoffs and tasks that someone holds
    ready: list[Item]  # tasks, the most urgent first


@rebuild_on_damage
def offers(index: Index, scope: Scope, names: Collection[str] = ()) -> Offers:
    """Return the open work. With `names` (the agent's and the user's), others' handoffs are left out."""
    known = {"", *(name.casefold() for name in names)}
    handoffs = [item for item in list_handoffs(index, scope) if item.state in ("open", "held")]
    handoffs = [item for item in handoffs if not _is_withdrawn(index, item)]
    board = Board.load(index, scope)
    return Offers(
        [
            item
            for item in handoffs
            if item.state == "open" and (not names or item.addressee.casefold() in known)
        ],
        [item for item in (*handoffs, *board.listed()) if item.state == "held"],
        board.ready(),
    )


def _is_withdrawn(index: Index, item: Item) -> bool:
    """Tell whether the page was retracted or superseded as a whole."""
    page = at_path(index, item.path)
    return page is not None and any(not override.turn for override in overrides_of(index, page))
