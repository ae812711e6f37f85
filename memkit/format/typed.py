"""Reads what a user typed in a prompt, apart from what they pasted, where anyone can plant text."""

import re

from indexer.text.sentences import sentences

_LONGEST_PARAGRAPH = 700
_MOST_PARAGRAPHS = 8
_PASTED_THINGS = frozenset(
    """log logs output error errors trace traceback stacktrace says said wrote comment comments review
    feedback message email mail issue ticket readme file page result results response report following
    got get getting shows printed""".split()  # noqa: SIM905
)
# A quotation, a heading, a table, markup, a shell's prompt, indented code, a time, a level or a source line.
_PRINTED = (
    r"\s*(?:[>#|<{}\[$%❯➜⎿⏺●│✗✓]|---|===|\+[+ ]|@@|\d{4}[-/]\d\d|\d\d:\d\d|\S+\.\w+:\d)|\t|    "
    r"|\s*(?:\w*(?:Error|Exception|Warning)|error|warning|fatal|panic|remote):"
    r"|\s*(?:npm )?(?:ERR|WARN|INFO|DEBUG|FAIL|FATAL|Traceback)"
)
# "Always" and "never" demand something at the start of a clause. Elsewhere they mostly report, as in "it
# always fails" or "never called". A language that puts its verb first has them second.
_LASTING = (
    r"(?i)^(?:(?:please|no|and|but|so|also) )*(?:we )?(?:always|never)\b(?! mind| \w+[^e]ed\b)"
    r"|\b(?:should|must) (?:always|never)\b|\bfrom now on\b|\bgoing forward\b|^in (?:the )?future\b"
    r"|^(?:\w+ )?(?:immer(?! noch)|niemals|siempre|nunca|toujours|jamais|sempre|всегда|никогда)\b"
    r"|\b(?:ab jetzt|ab sofort|en adelante|désormais|впредь)\b"
    r"|^以后|今后|永远不要|今後|必ず|앞으로|절대"
)
_CLAUSE_END = r"[,;:] | [-–—] |[，；：]| (?=but )"


def typed_sentences(prompt: str, *, closing: bool = True) -> list[str]:
    """Return the sentences of `typed_paragraphs`, also those that start in lower case."""
    found = sentences("\n".join(typed_paragraphs(prompt[:20_000], closing=closing)))
    return [part for sentence in found for part in re.split(r"(?<=\w\w[.!?]) ", sentence)]


def clauses_of(sentence: str) -> list[str]:
    return [clause.strip() for clause in re.split(_CLAUSE_END, sentence)]


def lasting_part(sentence: str) -> str:
    """Return a sentence from the clause on that states something to last; empty if none does."""
    if not sentence.endswith(("?", "？")):
        for clause in clauses_of(sentence):
            if re.search(_LASTING, clause):
                return sentence[sentence.index(clause) :]
    return ""


def typed_paragraphs(prompt: str, *, closing: bool = True) -> list[str]:
    """Return the paragraphs before the first sign of pasted text, and with `closing` the one after it.

    People often comment below what they pasted, but the paste itself may end in a plain paragraph too.
    """
    paragraphs = re.split(r"\n\s*\n", prompt.strip())
    if len(paragraphs) > _MOST_PARAGRAPHS and "```" not in prompt:
        paragraphs[1:-1] = ["```"]  # a document
    typed = []
    for place, paragraph in enumerate(paragraphs):
        own, is_whole = _before_paste(paragraph)
        typed.append(own)
        if not is_whole:
            last = paragraphs[-1].rpartition("```")[2].strip() if prompt.count("```") % 2 == 0 else ""
            is_apart = place < len(paragraphs) - 1 or "```" in paragraph
            if closing and is_apart and "\n" not in last and not prompt.startswith(("#", "<")):
                typed.append(_before_paste(last)[0])
            break
    return [paragraph for paragraph in typed if paragraph]


def _before_paste(paragraph: str) -> tuple[str, bool]:
    """Return a paragraph's lines up to the first that was pasted, and whether that is all of it."""
    own: list[str] = []
    for line in paragraph.split("\n"):
        before, fence, _ = line.partition("```")
        if len(before) > _LONGEST_PARAGRAPH or (line != paragraph and re.match(_PRINTED, line)):
            return "\n".join(own), False
        if line.startswith((">", "#", "<", "[", "$ ", "+ ")):
            return "\n".join(own), False
        lead, colon, _ = f"{before} ".partition(": ")
        if colon and not _PASTED_THINGS.isdisjoint(lead.lower().split()[-3:]):
            return "\n".join([*own, lead]).strip(), False
        own.append(before)
        if fence:
            return "\n".join(own).strip(), False
    return "\n".join(own).strip(), True
