"""A title from the first thing that was said."""

import re
from itertools import islice

_MAX_CHARACTERS = 80
_HEADING = re.compile(r"^#{1,3} +(?:Plan: *)?(.+)", re.MULTILINE)
_LONG_PATH = re.compile(r"(?<![\w:/.@~-])@?/?(?:[\w.@~-]{1,60}/){3,20}([\w.-]+)")
_MARKUP = re.compile(r"[`*]+|\[\[|\]\]|^[#>\s-]+|!(?=\[)|</?[A-Za-z][^<>]{0,80}>")


def title_from(text: str) -> str:
    """Empty if `text` has nothing to make one of."""
    plain = (" ".join(_MARKUP.sub("", raw[:400]).split()) for raw in text[:4000].split("\n"))
    lines = list(islice(filter(None, plain), 2))
    if not lines or re.fullmatch(r"/[\w:-]+", text.strip()):  # a command's name says nothing
        return ""
    # "Implement this plan:" says less than the heading of the plan that follows it.
    if lines[0].endswith(":") and (heading := _HEADING.search(text, 0, len(lines[0]) + 300)):
        lines = [_MARKUP.sub("", heading[1]).strip()]
    runs_on = len(lines[0]) <= 20 or lines[0].endswith(":")
    title = _LONG_PATH.sub(r"\1", " ".join(lines[:2]) if runs_on else lines[0])
    if len(title) <= _MAX_CHARACTERS:
        return title.rstrip(".:")
    if sentence := re.match(rf"(.{{25,{_MAX_CHARACTERS}}}?)[.!?。](?:\s|$)", title):
        return sentence[0].rstrip(". ")
    start = title[:_MAX_CHARACTERS]
    return (start.rpartition(" ")[0] if " " in start[40:] else start).rstrip(",;: ") + "…"
