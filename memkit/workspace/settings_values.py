"""Parses a setting's value as a person types it, and shows it without secrets."""

import math
import re
import tomllib
from collections.abc import Sequence
from typing import Any

from indexer.errors import MemkitError
from memkit.machine.paths import absolute
from memkit.workspace.settings import SETTINGS, checked, unknown_setting

_TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_HIDDEN = "(hidden)"
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=[?&])[^\s]+")


def require_known(name: str) -> None:
    if name not in SETTINGS:
        message = unknown_setting(name)
        raise MemkitError(message[0].upper() + message[1:])


def is_secret(name: str) -> bool:
    return name.endswith(".key")


def shown(name: str, value: Any) -> Any:
    """Return `value` with no key in it."""
    if is_secret(name):
        return _HIDDEN if value else value
    if name.endswith(".url"):
        return _URL_CREDENTIALS.sub(_HIDDEN, value)
    return value


def parse_value(name: str, words: Sequence[str]) -> Any:
    """Return what was typed on the command line as the setting's type."""
    require_known(name)
    default = SETTINGS[name].default
    if isinstance(default, list):
        value = _list_from(words, is_patterns=name.startswith("redact."))
    elif len(words) != 1:
        raise MemkitError(f"`{name}` takes one value. Put quotes around a value that has spaces.")
    elif isinstance(default, bool):
        value = _TRUTHS.get(words[0].lower(), words[0])
    elif isinstance(default, str):
        value = words[0]
    else:
        value = _number_from(words[0])
    checked(name, value, "Not saved")
    _check_meaning(name, value)
    return str(absolute(value)) if name == "wiki" else value


def _list_from(words: Sequence[str], *, is_patterns: bool) -> Any:
    """Return each word as an item, unless the only word is a list as `config get` prints it."""
    if len(words) == 1 and re.fullmatch(r"""\[\s*(["'].*)?\]""", words[0], re.DOTALL):
        try:
            return tomllib.loads(f"items = {words[0]}")["items"]
        except tomllib.TOMLDecodeError:
            if not is_patterns:
                raise MemkitError(f"{words[0]} is not a list. Give each item as a word of its own.") from None
    return [word for word in words if word]


def _number_from(word: str) -> Any:
    try:
        return int(word)
    except ValueError:
        try:
            return float(word) if math.isfinite(float(word)) else word
        except ValueError:
            return word


def _check_meaning(name: str, value: Any) -> None:
    if name == "wiki" and not value:
        raise MemkitError("Not saved: `wiki` needs a folder. For the default: memkit config unset wiki")
    if name == "llm.api" and value not in ("openai", "anthropic"):
        raise MemkitError(f"Not saved: `llm.api` cannot be {value!r}. Give openai or anthropic.")
    if name.endswith(".url") and value and not value.startswith(("http://", "https://")):
        raise MemkitError(f"Not saved: `{name}` is an address. Start it with http:// or https://.")
    if name.startswith("redact."):
        import re2

        options = re2.Options()
        options.log_errors = False
        for number, pattern in enumerate(value, 1):
            try:
                re2.compile(pattern, options)
            except (re2.error, UnicodeError):
                raise MemkitError(f"Not saved: item {number} is not an RE2 pattern. Correct it.") from None
