"""Runs the rules on RE2, which takes linear time whatever the text."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from indexer.errors import MemkitError
from memkit.redaction import private, views
from memkit.redaction.marks import Span
from memkit.redaction.rules import KEY_RULES, RULES, Rule

# What `hints` can return beside the numbers of rules.
SEAM, PRIVATE = len(RULES), len(RULES) + 1
# A refused value can hold a secret of its own (`secret=a&password=...`), so it is searched again:
# but only its end, or a text of nothing but names would take quadratic time.
_SEARCHED_AGAIN = 300
# Not a part of a longer name, nor the value of some other key.
_WORD_WITH_DIGIT = (
    rb"""(?<![^\s"'`(])(?<![=:]["'])(?<!": ")(?=[^\s"'`]{0,64}\d)[^\s"'`=:(,;.\x80-\xff]{8,64}+"""
    rb"(?![=:(\x80-\xc2]|\.\w)"
)


def _options(*, bytewise: bool) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = 64 << 20
    if bytewise:
        options.encoding = re2.Options.Encoding.LATIN1
    return options


@cache
def _compiled(rule: Rule) -> Any:
    import re2

    return re2.compile(rule.pattern.encode(), _options(bytewise=True))


@cache
def _all_hints() -> Any:
    import re2

    patterns = re2.Set.SearchSet(_options(bytewise=True))
    for hint in [*(rule.hint for rule in RULES), views.SEAM_HINT, private.HINT]:
        patterns.Add(hint.encode())
    patterns.Compile()
    return patterns


def hints(data: bytes) -> Sequence[int]:
    """The numbers of the rules that can match, found in one pass."""
    return _all_hints().Match(data) or ()


def compile_setting(setting: str, pattern: str) -> Any:
    import re2

    try:
        return re2.compile(pattern.encode(errors="surrogatepass"), _options(bytewise=False))
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").partition(":")[0]
        raise MemkitError(
            f"`{setting}` holds {pattern!r}, which is not an RE2 pattern ({cause}). Correct it; "
            "RE2 has no lookaround and no back-references."
        ) from None


def secrets(data: bytes, hinted: Sequence[int]) -> Iterator[Span]:
    """What the hinted rules find, the more specific rules first."""
    for number in sorted(hinted):
        if number < len(RULES):
            yield from (_nearby if RULES[number].reach else _matches)(RULES[number], data)
    if SEAM in hinted:
        joined = views.joined(data)
        keys = [number for number in hints(joined.data) if number < len(KEY_RULES)]
        yield from map(joined.in_whole, secrets(joined.data, keys))


def _matches(rule: Rule, data: bytes) -> Iterator[Span]:
    search, position = _compiled(rule).search, 0
    while match := search(data, position):
        start, end = match.span(match.lastindex)
        value, before = (
            part.decode(errors="replace") for part in (data[start:end], data[match.start() : start])
        )
        if value and rule.check(value, before):
            yield Span(start, end, rule.kind)
            position = end
        else:
            position = max(start, end - _SEARCHED_AGAIN, match.start() + 1)


def _nearby(rule: Rule, data: bytes) -> Iterator[Span]:
    done = 0
    for hint in _compiled(rule).finditer(data):
        start, end = max(done, hint.start() - rule.reach), hint.end() + rule.reach
        start = max(start, data.rfind(b"\n", start, hint.start()))
        if data.endswith(b"redacted:", 0, hint.start()):
            continue
        for word in re.compile(_WORD_WITH_DIGIT).finditer(data, start, end + _SEARCHED_AGAIN):
            if word.start() > end or b"\n" in data[hint.end() : word.start()]:
                break
            value, done = word[0].rstrip(b")"), word.end()
            if rule.check(value.decode(), ""):
                yield Span(word.start(), word.start() + len(value), rule.kind)
