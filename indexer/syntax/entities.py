"""Finds the things that a text names, by their shape alone."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from indexer.syntax.names import name_key

Kind = Literal["file", "symbol", "error", "commit", "issue", "package"]

SHORT_COMMIT = 7
_LONGEST_NAME = 300

_EXTENSIONS = frozenset(
    """astro bash bat bazel c cc cfg cjs clj cmake conf cpp cs csproj css csv cu cxx dart db ejs elm env erb
    erl ex exs fish fs gif go gql gradle graphql groovy h hbs hcl hpp hs htm html ini ipynb java jl jpeg jpg
    js json json5 jsonc jsonl jsx kt kts less lock log lua md mdx mjs mk ml mm mod mts nix parquet pdf pem
    php pl plist png prisma properties proto ps1 py pyi pyx rb rs rst sass scala scss sh sln sol sql sqlite
    sum svelte svg swift tex tf tfvars tmpl toml ts tsv tsx txt vue xml yaml yml zig zsh""".split()  # noqa: SIM905
)
_BARE_FILES = frozenset(
    """Makefile Dockerfile Containerfile Gemfile Rakefile Procfile Jenkinsfile Justfile Vagrantfile Pipfile
    CODEOWNERS .bashrc .dockerignore .editorconfig .env .envrc .eslintrc .gitattributes .gitignore .npmrc
    .nvmrc .prettierrc .zshrc""".split()  # noqa: SIM905
)
# Words that are spelled like a file or a symbol, but are neither.
_LOOKALIKES = frozenset(
    """node.js next.js nuxt.js vue.js react.js express.js three.js d3.js console.log process.env github
    gitlab javascript typescript postgresql mysql mongodb graphql macos ios iphone ipad youtube linkedin
    openai chatgpt powershell paypal wordpress devops oauth pypi""".split()  # noqa: SIM905
)
_STANDARDS = frozenset("AES BSD COVID CRC ECMA GPL GPT HTTP IEEE ISO PEP RFC RSA SHA TLS UTC UTF".split())  # noqa: SIM905

_WORD = re.compile(r"[\w./\\~@:+#=-]+")
_PLACE_IN_FILE = re.compile(r"(?::\d+(?:[:-]\d+)?|#L\d+(?:-L?\d+)?)$")
_PATH = re.compile(r"(?:[A-Za-z]:)?[\w./~@+-]+")
_ERROR = re.compile(
    r"""[A-Z][A-Za-z0-9]+(?:Error|Exception|Warning) | (?:ERR|ERROR)_[A-Z0-9_]+ | 0x[8C][0-9A-Fa-f]{7}
      | (?:[CEFW]|TS|CS|LNK|MSB|NU|SC|RUF)\d{3,5} | (?:ORA|SQLSTATE|ERR|E)-\d{3,5} | CVE-\d{4}-\d+
      | SIG(?:ABRT|BUS|FPE|HUP|ILL|INT|KILL|PIPE|SEGV|TERM)
      | SQLITE_(?:BUSY|CANTOPEN|CONSTRAINT|CORRUPT|FULL|IOERR|LOCKED|READONLY)
      | E(?:ACCES|ADDR[A-Z]+|AGAIN|AI_[A-Z]+|BADF|BUSY|CONN[A-Z]+|EXIST|HOST[A-Z]+|INTR|INVAL|ISDIR|MFILE
         |NET[A-Z]+|NO(?:ENT|MEM|SPC|SYS|TDIR|TEMPTY|TFOUND)|PERM|PIPE|RESOLVE|ROFS|TIMEDOUT|XDEV)""",
    re.VERBOSE,
)
_COMMIT = re.compile(r"(?=.*\d)(?=.*[a-f])(?!\d+e\d+$)(?:[0-9a-f]{7,12}|[0-9a-f]{40})")
_ISSUE = re.compile(
    r"(?:[\w.-]+/[\w.-]+|PR)?(#[1-9]\d{0,5})|https?://.*/(?:issues|pull|merge_requests)/(\d+)"
)
_TICKET = re.compile(r"([A-Z]{2,10})-\d{1,6}")
_DASH_AND_DIGIT = re.compile(r"-\d")
_TICKET_IN_TEXT = re.compile(
    r"(?<![\w-])(?:(?i:(?:linear|jira|ticket|issue) ([a-z]{2,10}))|([A-Z]{2,10}))-(\d{1,6})(?![\w-]|\.\d)"
)
_TICKET_IN_BRANCH = re.compile(r"(?i)(?:^|/)()([a-z]{2,8})-([1-9]\d{1,5})(?![a-z\d.]|-\d)")
_BEFORE_A_NUMBER = frozenset(
    "BUG FEAT FEATURE FIX HOTFIX NODE PART PATCH PHASE PR PYTHON RELEASE REVERT SPRINT STEP TEST WEEK".split()  # noqa: SIM905
)
_PACKAGE = re.compile(
    r"(@[a-z][\w.-]*/[a-z][\w.-]*)(?:@.+)?|([A-Za-z][\w.-]*)(?:==|@)\d+\.[\w.]+"
    r"|((?:github\.com|golang\.org|gopkg\.in)/[\w./-]+)(?:@.+)?"
)
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*(?:::[A-Za-z_]\w*)*", re.ASCII)
_COMPOUND = re.compile(r"[A-Za-z0-9]_+[A-Za-z0-9]|[a-z][A-Z]|[A-Z]{2}[a-z]{3}|::|^__\w+__$")
_IN_CONTEXT = re.compile(
    r"""\b(?:
        (?:HTTP|[Ss]tatus(?:[ ]code)?)[ :]{1,2}(?P<status>[45]\d\d)\b
      | (?:[Ii]ssue|PR|[Pp]ull[ ]request)[ ](?P<issue>[1-9]\d{0,5})\b
      | (?:(?:pip3?|pipx|npm|pnpm|gem|cargo|brew|apt|apt-get)[ ]install
           |(?:uv|poetry|yarn|pnpm|bun|cargo)[ ]add|npm[ ]i|composer[ ]require)
        (?:[ ]-[\w-]+){0,5}[ ]["']?(?<![ ]-[re][ ])(?P<package>[A-Za-z][\w./-]*)
      | No[ ]module[ ]named[ ]'(?P<module>\w+)
    )""",
    re.VERBOSE,
)
_PROSE = frozenset({"a", "and", "again", "failed", "fails", "first", "in", "is", "it", "on", "the", "to"})


class Entity(NamedTuple):
    kind: Kind
    name: str  # as written, but a path with forward slashes and no line number, and an issue as #12

    @property
    def key(self) -> str:
        """What spellings of one thing share: a file's name without its folder, a short hash."""
        if self.kind == "file":
            return name_key(self.name.rpartition("/")[2])
        return name_key(self.name[:SHORT_COMMIT] if self.kind == "commit" else self.name)


def entities_in(text: str) -> list[Entity]:
    """Each entity once, in order of first mention. `text` is as it was said, not escaped."""
    found: list[tuple[int, Entity]] = []
    seen = set()
    for match in _WORD.finditer(text):
        word, called = match[0], text.startswith("()", match.end())
        if (called or not (word.isalpha() and word.islower())) and (word, called) not in seen:
            seen.add((word, called))
            found += [(match.start(), entity) for entity in _in_word(word, called)]
    found += [
        (match.start(), entity) for match in _IN_CONTEXT.finditer(text) for entity in _in_context(match)
    ]
    return list(dict.fromkeys(entity for _, entity in sorted(found, key=lambda pair: pair[0])))


def tickets_in(text: str, *, in_branch: bool = False) -> list[str]:
    """Return the tickets named, such as ENT-53. A branch's name has one in any case, at a part's start."""
    if not _DASH_AND_DIGIT.search(text):
        return []
    found = (_TICKET_IN_BRANCH if in_branch else _TICKET_IN_TEXT).findall(text)
    names = (f"{key or keyed}-{number}".upper() for keyed, key, number in found)
    return [
        name for name in dict.fromkeys(names) if name.partition("-")[0] not in _STANDARDS | _BEFORE_A_NUMBER
    ]


def plain_path(path: str) -> str:
    """Return the path with forward slashes, and without a leading `./` or a line number."""
    return re.sub(r"^(?:\.\.?/)+", "", _PLACE_IN_FILE.sub("", path).replace("\\", "/"))


def same_file(one: str, other: str) -> bool:
    """Whether one path ends with the other, as an absolute path does with a relative one."""
    shorter, longer = sorted((f"/{one.lstrip('/')}", f"/{other.lstrip('/')}"), key=len)
    return name_key(longer).endswith(name_key(shorter))


def _in_word(word: str, called: bool) -> Iterator[Entity]:
    word = word.rstrip(".:-=+/\\").lstrip("-+=:")
    if not 1 < len(word) <= _LONGEST_NAME or word.lower() in _LOOKALIKES:
        return
    if issue := _ISSUE.fullmatch(word):
        yield Entity("issue", issue[1] or f"#{issue[2]}")
    elif "://" in word or word.startswith("www."):
        return
    elif not called and (path := _file(word)):
        yield Entity("file", path)
    elif package := _PACKAGE.fullmatch(word):
        yield Entity("package", package[package.lastindex or 0])
    elif "=" in word or "py::" in word:  # --config=app.toml, or a test's id
        for piece in re.split("=|::", word):
            yield from _in_word(piece, False)
    elif _ERROR.fullmatch(word):
        yield Entity("error", word)
    elif ticket := _TICKET.fullmatch(word):
        yield from [] if ticket[1] in _STANDARDS else [Entity("issue", word)]
    elif all(map(_COMMIT.fullmatch, hashes := word.split(".."))):
        yield from (Entity("commit", commit) for commit in hashes)
    elif not any(mark in word.lstrip("@") for mark in "/\\@-#"):
        yield from _symbols(word, called)


def _file(word: str) -> str:
    path = plain_path(word.lstrip("@"))  # agents take @path as a mention of the file
    name = path.rpartition("/")[2]
    stem, _, extension = name.rpartition(".")
    is_named = name in _BARE_FILES or name.startswith(".env.") or (stem and extension in _EXTENSIONS)
    return path if is_named and _PATH.fullmatch(path) else ""


def _symbols(word: str, called: bool) -> Iterator[Entity]:
    for found in _IDENTIFIER.finditer(word):
        name = found[0]
        if found.start() and word[found.start() - 1].isalnum():
            continue
        if _ERROR.fullmatch(name):
            yield Entity("error", name)
        elif len(name) > 3 and (_COMPOUND.search(name) or (called and found.end() == len(word))):
            yield Entity("symbol", name)


def _in_context(match: re.Match[str]) -> Iterator[Entity]:
    if match["status"]:
        yield Entity("error", match["status"])
    elif match["issue"]:
        yield Entity("issue", f"#{match['issue']}")
    elif (name := (match["package"] or match["module"]).rstrip("./")) not in _PROSE:
        yield Entity("package", name)
