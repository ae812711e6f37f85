"""The built-in rules, a user's own patterns and the allowed exceptions, applied to a text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memkit.redaction import marks, scanner, views
from memkit.redaction.marks import Span
from memkit.redaction.private import private_spans
from memkit.redaction.scrubbed import KIND as SCRUBBED_KIND
from memkit.redaction.scrubbed import Scrubbed

# Replacing one secret can lay bare another that was joined to it.
_MOST_PASSES = 8
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Finding(NamedTuple):
    """Where a secret is, without its text. Lines count from 1; offsets are in characters."""

    kind: str
    line: int
    start: int
    end: int


class Redactor:
    """Replaces secrets, alike in plain text and on a wiki page, where the text is escaped.

    `patterns` are more secrets: the whole match, or the group named `secret` if there is one.
    A secret in which an `allow` pattern matches is left alone. `scrubbed` are the wiki's records of
    strings that were scrubbed.
    """

    def __init__(
        self, patterns: Iterable[str] = (), allow: Iterable[str] = (), scrubbed: Iterable[str] = ()
    ) -> None:
        self._patterns = [scanner.compile_setting("redact.patterns", pattern) for pattern in patterns]
        self._allow = [scanner.compile_setting("redact.allow", pattern) for pattern in allow if pattern]
        self._scrubbed = Scrubbed(scrubbed)
        self._has_own = bool(self._patterns or self._scrubbed)

    def redact(self, text: str, *, source_file: bool = False) -> str:
        """Replace each secret and each private block with a mark.

        A `source_file` keeps its line numbers, and a lone `<Private>` there is a type's parameter.
        """
        data = original = text.encode("utf-8", "surrogatepass")
        for _ in range(_MOST_PASSES):
            hinted = scanner.hints(views.unescaped_bytes(data))
            if not hinted and not self._has_own:
                break
            hidden = marks.merged(private_spans(data, source_file)) if scanner.PRIVATE in hinted else []
            spans = hidden or self._secrets(data, hinted)
            if not spans:
                break
            data = marks.replace(data, spans, keep_lines=source_file)
        return text if data is original else data.decode("utf-8", "surrogatepass")

    def findings(self, text: str) -> list[Finding]:
        """The secrets in `text`, in order."""
        data = text.encode("utf-8", "surrogatepass")
        found, position, offset, line = [], 0, 0, 1
        for start, end, kind in self._secrets(data, scanner.hints(views.unescaped_bytes(data))):
            offset += _characters(data[position:start])
            line += data.count(b"\n", position, start)
            found.append(Finding(kind, line, offset, offset + _characters(data[start:end])))
            position = start
        return found

    def private_blocks(self, text: str) -> list[tuple[int, str]]:
        """Return the first line's number and the whole text of each `<private>` block."""
        data = text.encode("utf-8", "surrogatepass")
        spans = marks.merged(private_spans(data, False)) if b"<private" in data.lower() else []
        return [
            (data.count(b"\n", 0, a) + 1, data[a:b].decode("utf-8", "surrogatepass")) for a, b, _ in spans
        ]

    def _secrets(self, data: bytes, hinted: Sequence[int]) -> list[Span]:
        plain = views.unescaped(data)
        built_in = [plain.in_whole(span) for span in scanner.secrets(plain.data, hinted)]
        own = list(self._own_secrets(data))
        if self._has_own and plain.data != data:
            own += map(plain.in_whole, self._own_secrets(plain.data))
        if own:
            own = list(marks.without(marks.merged(own), marks.page_structure(data)))
        spans = marks.merged(span for span in built_in + own if not self._is_allowed(data, span))
        return list(marks.without(spans, marks.existing_marks(data))) if spans else []

    def _own_secrets(self, data: bytes) -> Iterator[Span]:
        yield from self._scrubbed.spans(data)
        for pattern in self._patterns:
            group = pattern.groupindex.get(b"secret", 0)
            for match in pattern.finditer(data):
                start, end = match.span(group)
                # A pattern can match nothing, or with \C a part of a character.
                if start < end and not any(_is_inside_character(data, place) for place in (start, end)):
                    yield Span(start, end, "custom")

    def _is_allowed(self, data: bytes, span: Span) -> bool:
        if span.kind == SCRUBBED_KIND:
            return False
        secret = data[span.start : span.end]
        return any(rule.search(secret) or rule.search(views.unescaped_bytes(secret)) for rule in self._allow)


def _characters(data: bytes) -> int:
    return len(data.translate(None, _CONTINUATION_BYTES))


def _is_inside_character(data: bytes, position: int) -> bool:
    return position < len(data) and data[position] in _CONTINUATION_BYTES
