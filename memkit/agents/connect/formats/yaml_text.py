"""YAML mappings, edited by the positions that the parser gives."""

import json
from typing import Any

import yaml

from memkit.agents.connect.formats.keys import Keys


def parse(text: str) -> Any:
    try:
        data = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    return {} if data is None else data


def _pair(text: str, keys: Keys) -> tuple[Any, Any]:
    """Return the key's node and the value's; None for both if there is no such key."""
    key_node, node = None, yaml.compose(text, yaml.SafeLoader)
    for key in keys:
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        key_node, node = next((pair for pair in reversed(pairs) if pair[0].value == key), (None, None))
    return key_node, node


def _line_end(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def _end(node: Any) -> int:
    """Return where the node's text ends. A block's own end mark lies after the comments below it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _flow(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _insert_block(text: str, position: int, mapping: Any, indent: int, newline: str) -> str:
    lines = yaml.safe_dump(mapping, sort_keys=False, width=10_000).splitlines()
    block = "".join(" " * indent + line + newline for line in lines)
    opening = newline if position and text[position - 1] != "\n" else ""
    return text[:position] + opening + block + text[position:]


def put(text: str, keys: Keys, value: Any, newline: str) -> str:
    key_node, node = _pair(text, keys)
    if node is not None and node.value == "":  # a key with nothing after it
        position = _line_end(text, key_node.end_mark.index)
        return _insert_block(text, position, value, key_node.start_mark.column + 2, newline)
    if node is not None:
        return f"{text[: key_node.end_mark.index]}: {_flow(value)}{text[_end(node) :]}"
    parent = _pair(text, keys[:-1])[1]
    if not isinstance(parent, yaml.MappingNode):
        return _insert_block(text, len(text), {keys[-1]: value}, 0, newline)
    if parent.flow_style:
        position = text.index("{", parent.start_mark.index) + 1
        return f"{text[:position]}{keys[-1]}: {_flow(value)}{', ' if parent.value else ''}{text[position:]}"
    first_line = text[text.rfind("\n", 0, parent.value[0][0].start_mark.index) + 1 :]
    indent = len(first_line) - len(first_line.lstrip(" "))
    return _insert_block(text, _line_end(text, _end(parent) - 1), {keys[-1]: value}, indent, newline)


def remove(text: str, keys: Keys, original: str) -> str:
    key_node, node = _pair(text, keys)
    start, end = key_node.start_mark.index, _end(node)
    if _pair(text, keys[:-1])[1].flow_style:
        return text[:start] + text[end:].removeprefix(",").lstrip(" ")
    return text[: text.rfind("\n", 0, start) + 1] + text[_line_end(text, end - 1) :]
