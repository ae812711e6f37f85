"""Puts the absolute date beside a relative one, which would mean something else when read later."""

import re
from datetime import datetime

from indexer.syntax.names import WIKILINK_PATTERN
from indexer.text.periods import RELATIVE, period

_KEPT = rf"```[\s\S]*?```|`[^`\n]*`|{WIKILINK_PATTERN.pattern}"
# Not part of a name or a path, not "the last Friday", and not followed by its date already.
_BEFORE = r"(?<![\w/.=-])(?!(?<=the )(?:last|next))"
_AFTER = r"(?![\w/('’-]|\.\w| of\b|,? \(?(?:week of )?\d{4}\b|,? (?:the )?\d\d?(?:st|nd|rd|th)\b)"
_FORMS = {"day": "%Y-%m-%d", "week": "week of %Y-%m-%d", "month": "%Y-%m", "year": "%Y"}


def with_dates(text: str, present: datetime) -> str:
    """Add the date after each phrase that names one. A weekday alone does not: it may mean every week."""

    def annotated(found: re.Match[str]) -> str:
        named = found["phrase"] and found[0] != found["weekday"] and period(found[0], present)
        return f"{found[0]} ({named.start:{_FORMS[named.unit]}})" if named and named.unit else found[0]

    return re.sub(f"(?i){_KEPT}|{_BEFORE}(?P<phrase>{RELATIVE}){_AFTER}", annotated, text)
