"""Loads a header's YAML. Slow to import, so only headers that are not in memkit's plain form come here."""

import re
from typing import Any

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler

MAX_NESTING = 50
MAX_ALIASES = 20

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# A template's `created: {{date}}` is not YAML, but Obsidian takes it for text.
_PLACEHOLDER = re.compile(r"(?m)(?<=[:-] )(\{\{[^\n'\"]{0,200}\}\}[^\n'\"]{0,200}?)(?=[ \t]*\r?$)")
# After a key: a Chinese keyboard's colon, or a space as pasted from a web page or as that keyboard types it.
_ODD_COLON = re.compile(r"(?m)^([\w-]+)(?:：|:[\xa0\u3000])")


def fields_in(header: str) -> dict[str, object]:
    """Return the keys and values between a header's two rules, or none if it holds no mapping."""
    return dict(frontmatter.parse(header, handler=HeaderHandler())[0])


def with_yaml_colons(source: str) -> str:
    return _ODD_COLON.sub(r"\1: ", source)


class HeaderHandler(YAMLHandler):
    """Keeps every value as text, and raises `ValueError(problem, line)` for a broken or huge header."""

    FM_BOUNDARY = re.compile(r"(?<![^\r\n])(?:---|\.\.\.)[ \t]*(?:\n|\r|\Z)")

    def load(self, fm: str, **kwargs: object) -> Any:
        fm = _PLACEHOLDER.sub(r"'\1'", with_yaml_colons(fm))
        try:
            self._check_limits(fm)
            return super().load(fm, Loader=_LOADER)
        except (yaml.YAMLError, UnicodeError) as error:
            mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
            if "block mapping" in str(getattr(error, "context", "")):
                mark = getattr(error, "problem_mark", mark)
            cause = getattr(error, "problem", None) or str(error).splitlines()[0]
            raise ValueError(f"the header is not valid YAML ({cause})", mark.line if mark else 0) from None

    def entries(self, fm: str) -> list[tuple[Any, Any]]:
        """Return the nodes of each key and its value, which know their places in `fm`."""
        root = yaml.compose(fm, _LOADER)
        return root.value if root else []

    def _check_limits(self, fm: str) -> None:
        """Count on events, before anything is built: deep nesting would overflow the C parser's stack."""
        if "*" not in fm and sum(map(fm.count, ("[", "{", "- ", ":", "? "))) <= MAX_NESTING:
            return
        depth = aliases = 0
        for event in yaml.parse(fm, Loader=_LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > MAX_NESTING or aliases > MAX_ALIASES:
                limits = f"nests over {MAX_NESTING} levels or has over {MAX_ALIASES} YAML aliases"
                raise ValueError(f"the header {limits}; flatten it", 0)
