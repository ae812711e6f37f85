"""Runs of tool calls as callouts, which Obsidian shows closed. Each call stays one line for grep.

Failures, commits and pull requests stay outside: a reader looks for them, and summaries link to them.
"""

import re

from indexer.syntax.files import Decoded
from indexer.syntax.turns import FOLD, PULL_REQUEST

_FEWEST_CALLS = 3
_MOST_NAMES = 4
_ITEM = r"[-*+] {1,3}\*\*"  # a formatter may write another bullet
_CALL = rf"{_ITEM}[^*\n]{{1,200}}\*\*[^\n]* \^[a-z0-9]{{8}}\r?\n"
_QUIET_CALL = rf"(?!{_ITEM}(?:[^*\n]* \(failed\)|{PULL_REQUEST})\*\*|[^\n]*\bgit commit\b){_CALL}(?![ \t]+>)"
_RUN = re.compile(rf"\n(?={_ITEM})(?:{_QUIET_CALL}){{{_FEWEST_CALLS},}}")
_FOLDED = re.compile(
    rf"(?m)^(?:{re.escape(FOLD)}[^\n]*\n(?:>[ \r]*\n)*)?(?P<calls>(?:> {_CALL})+)(?:\r?\n(?=(?:> )?{_CALL}))?"
)
_AFTER_A_CALL = re.compile(rf"(?:{_CALL}|  > [^\n]*\n)\r?\n")


def folded(text: str) -> str:
    """Return a page's text with its runs folded afresh."""
    text = unfolded(text)
    newline = Decoded(text).newline

    def callout(run: re.Match[str]) -> str:
        calls = run[0][1:].removesuffix("\n").split("\n")
        names = list(dict.fromkeys(call.split("**")[1] for call in calls))
        shown = ", ".join(names[:_MOST_NAMES]) + (" …" if len(names) > _MOST_NAMES else "")
        before = "" if text.endswith(("\n", "\n\r"), 0, run.start()) else newline
        after = "" if text[run.end() : run.end() + 1] in ("", "\r", "\n") else newline
        lines = "".join(f"> {call}\n" for call in calls)
        return f"\n{before}{FOLD} {len(calls)} tool calls: {shown}{newline}{lines}{after}"

    return _RUN.sub(callout, text)


def unfolded(text: str) -> str:
    """Return a page's text with its calls as plain lists, the form in which turns are added and merged."""
    parts, done = [], 0
    for found in _FOLDED.finditer(text) if re.search(rf"\n> {_ITEM}", text) else ():
        before = text[done : found.start()]
        if _AFTER_A_CALL.fullmatch(before, before.rstrip("\r\n").rfind("\n") + 1):
            before = before[:-1].removesuffix("\r")
        parts += [before, re.sub("(?m)^> ", "", found["calls"])]
        done = found.end()
    return "".join(parts) + text[done:]


def is_folded(text: str) -> bool:
    return f"\n{FOLD}" in text
