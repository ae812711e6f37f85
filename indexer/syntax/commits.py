"""Finds the git commits and the pull requests that a session's tool calls made."""

import re
from typing import NamedTuple

from indexer.text.phrasing import shortened

_COMMAND = re.compile(r"""\bgit(?: -[cC] (?:"[^"]*"|\S+)| --[\w=-]+)* commit(?![\w-])""")
# The message stands after -m, in quotes or not, or in a here-document. A call's line breaks are ⏎.
_MESSAGE = re.compile(
    r"""[^|;&⏎]*?(?:
        <<-?[ ]?['"]?(?P<end>\w+)['"]?[ ⏎]+(?P<document>.*?)(?:[ ⏎](?P=end)\b|$)
      | [ ](?:-[a-z]*m[ ]?|--message[= ])(?!"?\$\(cat)(?:
            "(?P<double>(?:\\.|[^"\\])*) | \$?'(?P<single>(?:'\\''|[^'])*) | (?P<bare>[^\s;&|`]+))
    )""",
    re.VERBOSE,
)
_PRINTED = re.compile(r"(?m)^\[[^\]\n]* (?P<hash>[0-9a-f]{7,64})\] (?P<subject>.+)")
_SUBJECT_END = re.compile(r" ?⏎|\\n| - (?=[A-Z`])| (?:Co-[Aa]uthored-[Bb]y|Signed-off-by):| 🤖")
_IN_A_SCRATCH_REPOSITORY = re.compile(r"\bgit init\b|\bcd (?:/private)?/tmp\b|\bmktemp\b")
_LONGEST_SUBJECT = 100
_PULL_TITLE = re.compile(
    r"""\b(?:gh pr|glab mr) create\b[^|;&⏎]*? (?:--title[= ]|-t )(?:"((?:\\.|[^"\\$])+)"|'([^']+)')"""
)


class MadeCommit(NamedTuple):
    message: str  # on one line, and perhaps cut; empty if the call does not show it
    hash: str = ""  # only if git's own report of the commit was kept

    @property
    def subject(self) -> str:
        """The message's first line, as far as it can be told."""
        return shortened(_SUBJECT_END.split(self.message, maxsplit=1)[0].strip(), _LONGEST_SUBJECT)


def commits_in(call: str) -> list[MadeCommit]:
    """Return the commits in the text of one tool call that worked: its command, then any kept output."""
    if "commit" not in call:
        return []
    command, _, output = call.partition("\n")
    first = _COMMAND.search(command)
    if not first or _IN_A_SCRATCH_REPOSITORY.search(command, 0, first.start()):
        return []
    if printed := [
        MadeCommit(found["subject"].strip(), found["hash"]) for found in _PRINTED.finditer(output)
    ]:
        return printed
    commits, done = [], 0
    while (found := _COMMAND.search(command, done)) is not None:
        message = _MESSAGE.match(command, found.end())
        done = message.end() if message else found.end()
        if not _is_quoted(command[: found.start()]) and "--dry-run" not in command[found.end() : done + 12]:
            commits.append(MadeCommit(_message_text(message) if message else ""))
    return commits


def pull_title_in(call: str) -> str:
    """Return the title of the pull request that a call opened; empty if it opened none."""
    found = _PULL_TITLE.search(call.partition("\n")[0]) if " create" in call else None
    return (
        ""
        if not found or _is_quoted(call[: found.start()])
        else found[2] or re.sub(r"\\(.)", r"\1", found[1])
    )


def _is_quoted(before: str) -> bool:
    """Whether the words stand inside another command's argument, or a comment, and so were not run."""
    start = re.split(r"&&|[;|⏎(]", before.strip("`"))[-1].strip()
    return "  # " in before or not re.fullmatch(
        r"(?:\w+: ?`*)?(?:\s*(?:\w+=\S*|sudo|env|time|then|do))*", start
    )


def _message_text(found: re.Match[str]) -> str:
    text = found["document"] or found["single"] or found["bare"] or ""
    text = text.replace("'\\''", "'") or re.sub(r'\\(["$`\\])', r"\1", found["double"] or "")
    return text.removesuffix("`").removesuffix("…").strip(" ⏎")
