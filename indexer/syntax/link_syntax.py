"""The ways in which one page names another."""

import re

WIKILINK, MARKDOWN, REF = "wikilink", "markdown", "ref"

WIKILINK_TEXT = re.compile(r"!?\[\[((?:[^\[\]\n]{1,1000}+|\[[^\[\]\n]{0,200}+\]){1,9}+)\]\]")
# A turn's ref as search prints it: the page's id, then the turn's.
TURN_REF = re.compile(r"(?<![\w/#.-])([a-z][a-z0-9]{9})#[a-z][a-z0-9]{7}(?![\w-])")
BEFORE_TURN = 10
