"""Links rules to the work that they bear on, where the two share no word.

"Look for existing code first" bears on "write a function that…". Each practice of software work has the
words that name it, and the further words of a request, a command or a file name that call for it.
"""

from collections.abc import Iterable
from functools import cache

from indexer.text.stemming import stem

_WRITING_CODE = "add write implement create build fix refactor extend function helper method class"
_PRACTICES = {
    "commits": (
        "commit push merge rebase amend squash pr",
        "git gh wrap finish ship done ready land conflict",
    ),
    "tests": (
        "test tdd mock coverage assert fixture",
        "pytest jest vitest rspec spec cover reproduce regression bug",
    ),
    "checks": (
        "lint linter fmt formatter ci typecheck",
        "commit push wrap finish ship done ready ruff eslint mypy prettier clippy",
    ),
    "reuse": (
        "duplicate duplication reuse replicate repeat reinvent redundant existing dry",
        f"{_WRITING_CODE} utility",
    ),
    "design": (
        "abstraction abstract hardcode hardcoded generic interface simple simplify overengineer complex",
        f"{_WRITING_CODE} support design",
    ),
    "names": ("rename naming abbreviation term terminology", "name refactor variable field message"),
    "types": ("typed type cast annotation enum struct", "function method field parameter argument signature"),
    "failures": (
        "error fail failure exception panic swallow silently warn log logging",
        "crash catch retry handle invalid malformed corrupt missing fallback reject validate parse timeout",
    ),
    "prose": ("comment docstring doc documentation readme changelog", "document describe md"),
    "libraries": (
        "dependency library licence license vendor",
        "install package import upgrade npm pnpm yarn pip uv cargo",
    ),
    "leftovers": (
        "unused dead deprecate legacy backwards compatibility",
        "remove delete rename replace migrate cleanup drop",
    ),
    "paths": ("path cwd directory folder", "file dir"),
    "tickets": ("ticket issue milestone jira backlog epic", "story task"),
    "secrets": ("secret password credential token permission", "env auth authenticate login key deploy"),
    "releases": ("release changelog semver publish", "version tag bump ship deploy"),
    "output": ("wording ux ui emoji verbose", "print show display message output render"),
    "settings": ("config configuration configurable", "setting option flag toggle env"),
    "data": ("database migration schema sql", "table column query db"),
}


@cache
def _by_stem(*, calling: bool) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for practice, (naming, further) in _PRACTICES.items():
        for word in (f"{naming} {further}" if calling else naming).split():
            table.setdefault(stem(word), []).append(f"#{practice}")
    return table


def practices_named(stems: Iterable[str]) -> set[str]:
    """Return the practices that a rule or a correction is about, each as `#name`."""
    return {practice for word in stems for practice in _by_stem(calling=False).get(word, ())}


def practices_called_for(stems: Iterable[str]) -> set[str]:
    """Return the practices that a request, a command or a file's name calls for."""
    return {practice for word in stems for practice in _by_stem(calling=True).get(word, ())}
