"""The files that a new wiki starts with, and the page that ties a project's sessions together.

The pages hold few words, since every word of theirs can come up in a search.
"""

from collections.abc import Sequence

from indexer.syntax.derived import OVERVIEW, derived_in, render_derived
from indexer.syntax.escaping import escape_prose
from indexer.syntax.files import Decoded
from indexer.syntax.header import read_header
from indexer.syntax.page import FIRST_HEADING, Page
from memkit.format.headers import Value, render_header

_HOME_VIEWS = ("Projects.base", "Recent sessions.base", "Notes.base", "Open tasks.base")
_PROJECT_VIEWS = tuple(f"This project.base#{view}" for view in ("Notes", "Tasks and handoffs", "Sessions"))
_OVERVIEW_KEYS = {"type", "project", "about", "up"}
_REASONS = "\n\n\n**Why:** \n\n**How to apply:** \n"
_TEMPLATES: dict[str, tuple[dict[str, Value], str]] = {
    "User note": ({"type": "user"}, "\n"),
    "Feedback note": ({"type": "feedback"}, _REASONS),
    "Project note": ({"type": "project"}, _REASONS),
    "Reference note": ({"type": "reference"}, "\n"),
    "Decision note": ({"type": "decision"}, "\n\n\n**Why:** \n\n**Instead of:** \n"),
    "Task": ({"type": "task", "status": "open", "priority": 2}, "\n"),
}

# At any depth, since the wiki may be a folder of a vault. A project's folder may have that name too.
_NO_TEMPLATE = 'note.project == "templates" || !("/" + file.path.lower()).contains("/templates/")'
_FIRST_NO_TEMPLATE = '!file.path.lower().contains("templates/")'  # also hid a project `email-templates`
_LIVE_PAGES = (_NO_TEMPLATE, '!file.path.endsWith(".original.md")')
_SESSION = 'note.type == "session"'
_NOTE = '["user", "feedback", "project", "reference", "decision"].contains(note.type)'
_IN_USE = 'note.status != "retired"'
_UNFINISHED = ('note.status != "closed"', 'note.status != "done"')
_DUE = "(note.review && note.review <= today()) || (note.expires && note.expires < today())"


def starting_files() -> dict[str, str]:
    """Text by path. None replaces a file that is already there."""
    files = {"Home.md": home_page()}
    files |= {f"views/{name}.base": text for name, text in _views().items()}
    for name, (fields, body) in _TEMPLATES.items():
        files[f"templates/{name}.md"] = render_header({**fields, "up": "[[Home]]"}) + body
    return files


def mended_view(view: bytes) -> bytes:
    """Return a view with today's filter for templates in place of the first release's."""
    return view.replace(_FIRST_NO_TEMPLATE.encode(), _NO_TEMPLATE.encode())


def home_page() -> str:
    return _overview({"type": "home"}, "Home", _HOME_VIEWS)


def project_path(project: str) -> str:
    return f"projects/{project}.md"


def project_link(project: str) -> str:
    # A link drops one `.md`, and a repository may be called `agents.md`.
    return f"[[projects/{project}{'.md' * project.endswith('.md')}|{project}]]"


def project_page(project: str) -> str:
    return _overview({"type": "hub", "project": project, "up": "[[Home]]"}, project, _PROJECT_VIEWS)


def overview_page(project: str, key: str, title: str) -> str:
    """Return the page for a piece of work or a file, which `key` names."""
    return _overview({"type": OVERVIEW, "project": project, "about": key, "up": project_link(project)}, title)


def _overview(fields: dict[str, Value], title: str, views: Sequence[str] = ()) -> str:
    """Only Obsidian draws the views, so they come last, and closed."""
    embeds = "".join(f">\n> ![[views/{view}]]\n" for view in views)
    tables = embeds and f"\n> [!bases]-\n{embeds}"
    return f"{render_header(fields)}\n# {escape_prose(title)}\n\n{render_derived(OVERVIEW)}\n{tables}"


def is_only_generated(page: Page) -> bool:
    """Whether a page holds nothing of a person's: only its heading, its block, views and memkit's keys."""
    lines = [line.lstrip("> ") for turn in page.turns for line in turn.text.split("\n")]
    own = ("", "[!bases]-", *(f"![[views/{view}]]" for view in (*_HOME_VIEWS, *_PROJECT_VIEWS)))
    headings = int(bool(lines) and lines[0].startswith("# "))
    return all(line in own for line in lines[headings:]) and page.fields.keys() <= _OVERVIEW_KEYS


def with_block(text: str, kind: str, content: str = "") -> str:
    """Return a page's text with a block under its heading, unless it has a block."""
    start = read_header(text).body
    if derived_in(text, start):
        return text
    heading = FIRST_HEADING.match(text, start)
    place = len(text[: heading.end() if heading else start].rstrip("\r\n"))
    block = f"\n\n{render_derived(kind, content)}" + (
        "" if text[place:].replace("\r", "").startswith("\n\n") else "\n"
    )
    return text[:place] + block.replace("\n", Decoded(text).newline) + text[place:]


def _views() -> dict[str, str]:
    task, work = 'note.type == "task"', '["task", "handoff"].contains(note.type)'
    return {
        "Projects": _base(['note.type == "hub"'], _table("Projects", [], "file.mtime", "file.name ASC")),
        "Recent sessions": _base(
            [_SESSION],
            _table("Recent sessions", [], "project agent date", "ended DESC", limit=20),
            _table("All sessions", [], "project agent branch date compacted", "ended DESC"),
        ),
        "Notes": _base(
            [_NOTE, _IN_USE],
            _table("Notes due for review", [_DUE], "type project review expires", "review ASC"),
            _table("All notes", [], "type project author agent date", "date DESC"),
            _table("Notes by agents", ["note.agent"], "type project agent date", "date DESC"),
        ),
        "Open tasks": _base(
            [task, *_UNFINISHED], _table("Open tasks", [], "status priority owner project", "priority ASC")
        ),
        "This project": _base(
            ["note.project == this.project"],
            _table("Notes", [_NOTE, _IN_USE], "type author agent date review", "date DESC"),
            _table("Tasks and handoffs", [work, *_UNFINISHED], "type status priority owner", "priority ASC"),
            _table("Sessions", [_SESSION], "agent branch date files", "ended DESC"),
        ),
    }


def _base(conditions: Sequence[str], *tables: str) -> str:
    return _filters([*conditions, *_LIVE_PAGES], "") + "views:\n" + "".join(tables)


def _table(name: str, conditions: Sequence[str], columns: str, sort: str, limit: int = 0) -> str:
    key, direction = sort.split()
    return (
        f"  - type: table\n    name: {name}\n"
        + _filters(conditions, "    ")
        + "    order:\n"
        + "".join(f"      - {column}\n" for column in ("file.name", *columns.split()))
        + f"    sort:\n      - property: {key}\n        direction: {direction}\n"
        + (f"    limit: {limit}\n" if limit else "")
    )


def _filters(conditions: Sequence[str], indent: str) -> str:
    lines = ["filters:", "  and:", *(f"    - '{condition}'" for condition in conditions)]
    return "".join(f"{indent}{line}\n" for line in lines) if conditions else ""
