"""Writes someone's text into a Mermaid diagram, so that it stays text."""

import re

from indexer.text.printable import printable


def mermaid_label(text: str) -> str:
    """Return a node's quoted label. Even in quotes, Mermaid acts on HTML, Markdown, directives and icons."""
    text = " ".join(printable(text).split())
    text = re.sub(r"[^\w ,./()'?!+=…-]|(?<![^\W_])_|_(?![^\W_])", lambda found: f"#{ord(found[0])};", text)
    return '"' + re.sub(r"(?<=direction) ", "#32;", text) + '"'  # it takes `direction LR` anywhere in a line
