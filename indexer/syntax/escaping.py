"""Turn text on a page: inert in Obsidian, findable by grep, and exactly reversible.

Code spans and closed code fences stay as they are, since Markdown runs nothing in them. Elsewhere a
backslash goes before whatever would start a link, tag, comment, HTML or fence, and headings move two
levels down, below the turn's own.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f\x85\u2028\u2029\ud800-\udfff"
_ESCAPABLE = r"\\`<\[(:#%$&~^"
# Blank lines around a turn belong to the page; this mark protects any that belong to the text.
_EDGE = "&#8288;"

# One leading character class lets the regex engine skip ordinary text quickly.
_ACTIVE = re.compile(
    rf"""[{_ESCAPABLE}{_CONTROLS}](?:
        (?<=`)(?<!``)(?P<span>[^`\n{_CONTROLS}]+`)(?!`)
      | (?<=`)
      | (?<=\\)(?=[{_ESCAPABLE}{_CONTROLS}])
      | (?<=<)(?=[A-Za-z/!?]|<{{6}})
      | (?<=\[\[) | (?<=\][(:])
      | (?<=^\#)(?P<heading>\#{{0,3}})(?=[ ])
      | (?<=^\#) | (?<=\#)(?<![\w/]\#)(?![\s\#]|\d+(?![\w/-])|\Z)
      | (?<=[<%]%) | (?<=%)(?=%) | (?<=\$)(?=\$) | (?<=\$\$)
      | (?<=&)(?=\#?\w{{1,32}};) | (?<=~)(?=~~) | (?<=\^)(?=[\w-]{{1,64}}[ \t]*$)
      | (?<=[{_CONTROLS}])(?P<control>)
    )""",
    re.VERBOSE | re.MULTILINE,
)
_ESCAPED = re.compile(
    rf"[\\`&#](?:(?<=\\)(?P<plain>[{_ESCAPABLE}])|(?<=`)[^`\n]+`|(?<=&)#(?P<code>\d{{1,5}});"
    r"|(?<=^#)#(?P<heading>#{1,4} ))",
    re.MULTILINE,
)
_CONTROL = re.compile(rf"[\n{_CONTROLS}]")
# In a table, a `|` cuts a span open.
_CUT_SPAN = re.compile(r"^(?=.*\|).*[<\[#%]")
_TABLE_RULE = re.compile(r"^[ \t>|:]*+-[ \t|:-]*+$", re.MULTILINE)
_LONG_SPAN = re.compile(r"(``+) (.*) \1")
_FENCE_OPENER = re.compile(r"^( {0,3})(```+|~~~+)([^`\n]*)\n", re.MULTILINE)
_UNSAFE_IN_FENCE = re.compile(rf"[{_CONTROLS}]|<%")
_BLOCK_ID = re.compile(r"\^(?=[\w-]{1,64}[ \t]*$)", re.MULTILINE)
_ESCAPED_BLOCK_ID = re.compile(r"\\(?=\^[\w-]{1,64}[ \t]*$)", re.MULTILINE)
# Plugins run fences by their language, so any other language is shown as plain text.
_PLAIN = "text "
_INERT_LANGUAGES = frozenset(
    """bash c cmake console cpp cs csharp css csv dart diff dockerfile elixir go golang graphql groovy
    haskell hcl html http ini java javascript js json jsonc jsonl jsx kotlin log lua make makefile markdown
    md nix perl php powershell proto py python r rb rs ruby rust scala scss sh shell sql swift text toml ts
    tsx txt typescript xml yaml yml zig zsh""".split()  # noqa: SIM905
)


def escape(text: str) -> str:
    may_be_table = "|" in text and bool(_TABLE_RULE.search(text))
    escaped = _by_region(text, partial(escape_prose, may_be_table=may_be_table), _escape_fence)
    return (_EDGE if text[:1] == "\n" else "") + escaped + (_EDGE if text[-1:] == "\n" else "")


def unescape(text: str) -> str:
    if text.endswith("\n" + _EDGE):
        text = text.removesuffix(_EDGE)
    return _by_region(text.removeprefix(_EDGE), unescape_prose, _unescape_fence)


def escape_prose(text: str, may_be_table: bool = True) -> str:
    """For a place where no fence can stand, such as a list item or a heading."""
    return _ACTIVE.sub(partial(_disarm, may_be_table), text)


def unescape_prose(text: str) -> str:
    if "\\" not in text and "#" not in text:
        return text
    return _ESCAPED.sub(_restore, text)


def escape_command(text: str) -> str:
    """Escape the subject of a tool call. Backticks of its own go inside a longer code span, as they are."""
    is_span = text.count("`") == 2 and text[0] == text[-1] == "`"
    if is_span or "`" not in text or _is_live(text) or _CONTROL.search(text):
        return escape_prose(text, may_be_table=False)
    marks = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{marks} {text} {marks}"


def unescape_command(text: str) -> str:
    span = _LONG_SPAN.fullmatch(text) if text.startswith("``") else None
    return span[2] if span else unescape_prose(text)


def _is_live(span: str) -> bool:
    """Whether Dataview or Templater would run a code span with this text."""
    return "<%" in span or span.lstrip().startswith(("=", "$="))


def _disarm(may_be_table: bool, found: re.Match[str]) -> str:
    text, kind = found[0], found.lastgroup
    if kind == "span":
        if not _is_live(text[1:-1]) and not (may_be_table and _CUT_SPAN.search(text)):
            return text
        return "\\`" + re.sub(f"[{_ESCAPABLE}]", r"\\\g<0>", text[1:])
    if kind == "heading":
        return "##" + text
    return f"&#{ord(text)};" if kind == "control" else "\\" + text


def _restore(found: re.Match[str]) -> str:
    if found.lastgroup == "code":
        return chr(int(found["code"]))
    return found[found.lastgroup or 0]


def _escape_fence(opening: str, language: str, rest: str) -> str:
    if language and language not in _INERT_LANGUAGES:
        language = _PLAIN + language
    return opening + _BLOCK_ID.sub(r"\\^", language + rest)


def _unescape_fence(opening: str, language: str, rest: str) -> str:
    return opening + _ESCAPED_BLOCK_ID.sub("", language.removeprefix(_PLAIN) + rest)


def _by_region(text: str, prose: Callable[[str], str], fence: Callable[[str, str, str], str]) -> str:
    if "```" not in text and "~~~" not in text:
        return prose(text)
    parts, done = [], 0
    for opener, end in _sound_fences(text):
        parts.append(prose(text[done : opener.start()]))
        parts.append(fence(opener[1] + opener[2], opener[3], text[opener.end() - 1 : end]))
        done = end
    return "".join(parts) + prose(text[done:])


def _sound_fences(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """The fences that every Markdown parser ends at the same line, even inside a list."""
    position = 0
    while opener := _FENCE_OPENER.search(text, position):
        indent, run = opener[1], opener[2]
        closing = re.compile(rf"^([ \t]*){run[0]}{{{len(run)},}}[ \t]*$", re.MULTILINE)
        closer = closing.search(text, opener.end())
        if closer is None:
            return
        position = closer.end()
        inside = text[opener.end() : closer.start()]
        stays_indented = not indent or all(line.startswith(indent) for line in inside.split("\n") if line)
        if closer[1] == indent and stays_indented and not _UNSAFE_IN_FENCE.search(opener[3] + inside):
            yield opener, position
