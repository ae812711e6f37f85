"""A page's neighbourhood as the source of a diagram. A title stays text, whatever it holds."""

import re

from indexer.graph.related import Neighbourhood
from indexer.text.phrasing import clipped
from indexer.text.printable import printable

_LABEL_CHARACTERS = 60


def mermaid(around: Neighbourhood) -> str:
    names = {page: f"p{number}" for number, page in enumerate(around.pages)}
    lines = ["graph LR"]
    lines += [
        f"  {name}[{mermaid_label(clipped(page.title, _LABEL_CHARACTERS))}]" for page, name in names.items()
    ]
    lines += [f"  {names[source]} --> {names[target]}" for source, target in around.links]
    return "\n".join([*lines, "  style p0 stroke-width:3px"])


def dot(around: Neighbourhood) -> str:
    lines = ["digraph links {", "  rankdir=LR;", "  node [shape=box];"]
    for page in around.pages:
        bold = ", penwidth=3" if page == around.pages[0] else ""
        label = _quoted(
            clipped(page.title, _LABEL_CHARACTERS).replace("&", "&amp;")
        )  # Graphviz reads entities in a label
        lines.append(f"  {_quoted(page.path)} [label={label}{bold}];")
    lines += [f"  {_quoted(source.path)} -> {_quoted(target.path)};" for source, target in around.links]
    return "\n".join([*lines, "}"])


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def mermaid_label(text: str) -> str:
    """Return a node's quoted label. Even in quotes, Mermaid acts on HTML, Markdown, directives and icons."""
    text = " ".join(printable(text).split())
    text = re.sub(r"[^\w ,./()'?!+=…-]|(?<![^\W_])_|_(?![^\W_])", lambda found: f"#{ord(found[0])};", text)
    return '"' + re.sub(r"(?<=direction) ", "#32;", text) + '"'  # it takes `direction LR` anywhere in a line
