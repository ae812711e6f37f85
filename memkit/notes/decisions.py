"""Writes and reads the list in which a person decides on many notes and proposals at once."""

from collections.abc import Mapping
from typing import NamedTuple

from indexer.errors import MemkitError

_HELP = """\
# Change `later` to `approve` (a) or `dismiss` (d). To reword a proposal, edit the text after its ref.
# A line that you leave as `later`, or delete, changes nothing.
"""
_VERBS = {"approve": "approve", "dismiss": "dismiss", "later": ""}


class Decisions(NamedTuple):
    approve: list[str]
    dismiss: list[str]
    wording: Mapping[str, str] = {}  # by ref: the text that a proposal is approved with


def decision_list(rows: list[tuple[str, str, list[str]]]) -> str:
    """Return the list to edit. Each row is a ref, its text, and remarks to show below it."""
    lines = [_HELP]
    for ref, text, remarks in rows:
        lines.append(f"later {ref if ' ' not in ref else f'[{ref}]'} {' '.join(text.split())}")
        lines += [f"#   {' '.join(remark.split())}" for remark in remarks]
        lines.append("")
    return "\n".join(lines)


def read_decisions(text: str) -> Decisions:
    """Read the whole list before anything is done, so that one bad line changes nothing."""
    refs: dict[str, list[str]] = {"approve": [], "dismiss": [], "": []}
    wording = {}
    for number, line in enumerate(text.splitlines(), 1):
        word, rest = [*line.split(maxsplit=1), "", ""][:2]
        if not word or word.startswith("#"):
            continue
        verb = next((verb for name, verb in _VERBS.items() if word.lower() in (name, name[0])), None)
        if verb is None or not rest:
            raise MemkitError(f"Start line {number} with approve, dismiss or later, then a ref.")
        ref, rule = [*(rest[1:].split("]", 1) if rest[0] == "[" else rest.split(maxsplit=1)), ""][:2]
        refs[verb].append(ref)
        if verb == "approve" and rule.strip():
            wording[ref] = rule.strip()
    return Decisions(refs["approve"], refs["dismiss"], wording)
