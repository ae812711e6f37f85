"""Merging the contents of one file, in the way that its kind calls for."""

import re
from typing import Any, NamedTuple

from indexer.syntax.files import decode, unix_lines
from memkit.format.folders import USES_FOLDER
from memkit.git.objects import is_page
from memkit.merge.facts import FactMerge, may_hold_facts
from memkit.merge.lines import Merged, both_changed, changed_one, merge_items, merge_lines
from memkit.merge.page import merge_page
from memkit.workspace.settings import WIKI_FILE, flatten, parse_toml

_LISTS = re.compile(r"(?i:records)/.*\.txt|(?:.*/)?\.git(?:ignore|attributes)")


class MergedFile(NamedTuple):
    data: bytes
    conflict: bool = False


def merge_file(path: str, base: bytes | None, ours: bytes, theirs: bytes) -> MergedFile | None:
    """Merge one file in the local encoding and line ends; None if it cannot hold both versions."""
    local = decode(ours)
    old = None if base is None else unix_lines(decode(base).text)
    mine, other = unix_lines(local.text), unix_lines(decode(theirs).text)
    if is_page(path):
        before = {} if old is None else {path: old}
        facts = may_hold_facts(path, ours + theirs) and FactMerge(before, {path: mine}, {path: other})
        merged = (facts and facts.page(path)) or merge_page(old, mine, other)
    elif _LISTS.fullmatch(path):
        lines = merge_items((old or "").splitlines(), mine.splitlines(), other.splitlines())
        lines = sorted(lines) if path.startswith(USES_FOLDER) else lines
        merged = Merged("".join(f"{line}\n" for line in lines))
    elif path == WIKI_FILE:
        merged = _merge_settings(old or "", mine, other)
    elif "\0" in mine + other or old is None or (merged := merge_lines(old, mine, other)).conflict:
        return None  # markers would break a file that a program reads
    return MergedFile(local.encode_lines(merged.text), merged.conflict)


def _merge_settings(base: str, ours: str, theirs: str) -> Merged:
    """Merge by key, so that the result is valid TOML. A local value that loses becomes a comment."""
    import tomlkit

    old, mine, other = map(_settings_in, (base, ours, theirs))
    values, comments = {}, []
    for name in dict.fromkeys([*other, *mine]):
        versions = [side.get(name) for side in (old, mine, other)]
        value = changed_one(*versions)
        if both_changed(*versions):
            if all(isinstance(version, list | None) for version in versions):
                value = merge_items(*(list(map(str, version or ())) for version in versions))
            elif name == "epoch":
                value = max(version for version in [1, *versions] if isinstance(version, int))
            elif name in mine:
                comments.append(f"# conflict, local value: {name} = {mine[name]!r}")
        if value is not None:
            values[name] = value
    by_line = merge_lines(base, ours, theirs)
    if not by_line.conflict and _settings_in(by_line.text) == values:
        return by_line
    document = tomlkit.parse(theirs)
    for name in dict.fromkeys([*other, *values]):
        if values.get(name) != other.get(name):
            _put(document, name, values.get(name))
    own_comments = [line for line in ours.split("\n") if line.startswith("#") and line not in base + theirs]
    lines = [tomlkit.dumps(document).rstrip("\n"), *own_comments, *comments]
    return Merged("\n".join(lines) + "\n", bool(comments))


def _settings_in(text: str) -> dict[str, Any]:
    try:
        return dict(flatten(parse_toml(text.encode())))
    except ValueError:
        return {}


def _put(table: Any, name: str, value: Any) -> None:
    *sections, key = name.split(".")
    for section in sections:
        if not isinstance(table.get(section), dict):
            table[section] = {}
        table = table[section]
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value
