"""Cuts a file into its definitions, and into runs of lines where there are none."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from indexer.code.grammars import language_of, load

if TYPE_CHECKING:
    from tree_sitter import Node

FUNCTION, TYPE, VALUE, SCOPE, LINES = "function", "type", "value", "scope", "lines"

# Looking at a node's parent or sibling takes a walk from the root, so both are bounded.
_DEEPEST_NODE = 100
_MOST_PREAMBLE_LINES = 200
_RUN_LINES = 30
_RUN_CHARACTERS = 1500
# Nodes that add a decorator, `export`, `const` or the like to the one definition in them.
_WRAPPERS = frozenset(
    """decorated_definition export_statement lexical_declaration variable_declaration expression_statement
    type_declaration const_declaration var_declaration ambient_declaration""".split()  # noqa: SIM905
)
_PREAMBLES = frozenset({"comment", "line_comment", "block_comment", "attribute_item", "decorator"})
_IMPORT = re.compile(r"=\s*require\(")


class Piece(NamedTuple):
    """A definition or a run of lines. Lines count from 1, and both ends are included."""

    kind: str
    line: int  # where the name stands
    first_line: int  # with the comments and decorators above
    end_line: int
    name: str = ""
    owners: tuple[str, ...] = ()  # the classes and functions around it, outermost first
    is_local: bool = False  # inside a function

    @property
    def symbol(self) -> str:
        return ".".join((*self.owners, self.name))


def pieces_of(path: str, text: str) -> list[tuple[Piece, list[int]]]:
    """Return each piece with the lines that find it: a class is not found by its methods' bodies."""
    language = language_of(path, text)
    definitions = list(_definitions(language, text)) if language else []
    lines = text.split("\n")
    holder = [-1] * (len(lines) + 1)
    for place, piece in enumerate(definitions):  # outer ones come first, and are overwritten
        holder[piece.first_line : piece.end_line + 1] = [place] * (piece.end_line - piece.first_line + 1)
    own: dict[int, list[int]] = {}
    for number in range(1, len(lines) + 1):
        own.setdefault(holder[number], []).append(number)
    found = [(piece, own.get(place) or [piece.line]) for place, piece in enumerate(definitions)]
    return found + [(Piece(LINES, run[0], run[0], run[-1]), run) for run in _runs(own.get(-1, []), lines)]


def _definitions(language: str, text: str) -> Iterator[Piece]:
    around: list[tuple[int, str, str]] = []  # the end, name and kind of each enclosing definition
    for node, kind, named, owner in _matches(language, text):
        while around and around[-1][0] <= node.start_byte:
            around.pop()
        name = _name(named)
        is_local = any(outer == FUNCTION for _, _, outer in around)
        if not name or (kind == VALUE and (is_local or _IMPORT.search(_text(node)[:200]))):
            continue
        if kind != SCOPE:
            owners = (_name(owner),) if owner else tuple(outer for _, outer, _ in around)
            whole = _with_wrappers(node)
            line = named.start_point[0] + 1
            yield Piece(kind, line, _first_row(whole) + 1, _last_row(whole) + 1, name, owners, is_local)
        if language != "c" or kind == FUNCTION:  # C's types hold no names of their own
            around.append((node.end_byte, name, kind))


def _matches(language: str, text: str) -> list[tuple["Node", str, "Node", "Node | None"]]:
    """Return each definition's node, kind, name and owner, outer before inner."""
    from tree_sitter import Parser, QueryCursor

    grammar, query = load(language)
    tree = Parser(grammar).parse(text.encode(errors="replace"))
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(_DEEPEST_NODE)
    found = {}
    # Of two patterns that match one name, the earlier decides: `const f = () => 1` is a function.
    for _, captures in sorted(cursor.matches(tree.root_node), key=lambda match: -match[0]):
        kind = next(kind for kind in (FUNCTION, TYPE, VALUE, SCOPE) if kind in captures)
        named = captures["name"][0]
        owner = next(iter(captures.get("owner", ())), None)
        found[named.start_byte] = (captures[kind][0], kind, named, owner)
    return sorted(found.values(), key=lambda match: (match[0].start_byte, -match[0].end_byte))


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _name(node: "Node") -> str:
    """Return the bare name in `*pool`, `Pool<T>` or `*(*open)(int)`."""
    while node.named_child_count:
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("type")
        node = inner or node.child_by_field_name("name") or node.named_children[0]
    return _text(node)[:200]


def _with_wrappers(node: "Node") -> "Node":
    while (parent := node.parent) and parent.type in _WRAPPERS:
        is_group = parent.named_child_count > 1 and parent.type.endswith("_declaration")
        if is_group:
            break
        node = parent
    return node


def _first_row(node: "Node") -> int:
    """Return the row where a definition's comments and attributes start, less one that ends a line."""
    row = node.start_point[0]
    above = _before(node)
    while above and above.type in _PREAMBLES and _last_row(above) >= row - 1:
        earlier = _before(above)
        ends_a_line = (
            earlier and earlier.type not in _PREAMBLES and _last_row(earlier) == above.start_point[0]
        )
        if ends_a_line or _text(above).startswith("#!") or node.start_point[0] - row > _MOST_PREAMBLE_LINES:
            break
        row, above = above.start_point[0], earlier
    return row


def _before(node: "Node") -> "Node | None":
    """Return the previous node. Python's grammar puts a block's opening comment outside the block."""
    parent = node.parent
    return node.prev_sibling or (parent.prev_sibling if parent and parent.type == "block" else None)


def _last_row(node: "Node") -> int:
    row, column = node.end_point
    return row - 1 if column == 0 and row > node.start_point[0] else row


def _runs(numbers: list[int], lines: list[str]) -> Iterator[list[int]]:
    """Yield consecutive lines in runs of a screen at most, cut at a blank line where there is one."""
    for _, group in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        run: list[int] = []
        size = 0
        for _, number in group:
            if lines[number - 1].strip():
                run.append(number)
                size += len(lines[number - 1])
            fullness = max(size / _RUN_CHARACTERS, (number - run[0] + 1) / _RUN_LINES) if run else 0
            if fullness >= 1 or (fullness >= 0.5 and run[-1] != number):
                yield run
                run, size = [], 0
        if run:
            yield run
