"""The files that a new wiki starts with, and the page that ties a project's sessions together.

The pages hold few words, since every word of theirs can come up in a search.
"""

from collections.abc import Sequence

from indexer.syntax.derived import OVERVIEW, derived_in, render_derived
from indexer.syntax.escaping import escape_prose
from indexer.syntax.files import Decoded
from indexer.syntax.header import read_header
from indexer.syntax.page import FIRST_HEADING, Page
from memkit.format.filenames import safe_name
from memkit.format.folders import OVERVIEWS_FOLDER
from memkit.format.headers import Value, render_header

# What an overview is `about`, unless it is a piece of work.
HOME, PROJECT, RELATED = "home", "project", "related"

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
NO_TEMPLATE = 'note.project == "templates" || !("/" + file.path.lower()).contains("/templates/")'
_LIVE_PAGES = (NO_TEMPLATE, '!file.path.endsWith(".original.md")')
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


def home_page() -> str:
    return _entry_page({"type": "home"}, "", _HOME_VIEWS)


def project_path(project: str) -> str:
    return f"projects/{project}.md"


def project_link(project: str, path: str = "") -> str:
    """Return a link to the project's page, which is at `path` if a person moved it."""
    path = path or project_path(project)
    # A link drops one `.md`, and a repository may be called `agents.md`.
    return f"[[{path if path.endswith('.md.md') else path[:-3]}|{project}]]"


def project_page(project: str) -> str:
    return _entry_page({"type": "hub", "project": project, "up": "[[Home]]"}, project, _PROJECT_VIEWS)


def _entry_page(fields: dict[str, Value], project: str, views: Sequence[str]) -> str:
    """Only Obsidian draws the views, so they come last, and closed."""
    tables = "> [!bases]-\n" + "".join(f">\n> ![[views/{view}]]\n" for view in views)
    title = escape_prose(project or "Home")
    return f"{render_header(fields)}\n# {title}\n\n{overview_embed(project)}\n\n{tables}"


def overview_path(project: str, work: str = "") -> str:
    """Return the path of Home's overview, of a project's, or of one of its pieces of work."""
    folder = f"{OVERVIEWS_FOLDER}/{safe_name(project)}" if project else OVERVIEWS_FOLDER
    return f"{folder}/{'work/' * bool(work)}{safe_name(work or project or 'Home')} overview.md"


def overview_embed(project: str) -> str:
    return f"![[{overview_path(project)[:-3]}]]"


def related_path(topic_id: str) -> str:
    """Return the path of the line that names a topic's related ones. It stays when the topic is moved."""
    return f"{OVERVIEWS_FOLDER}/related topics/{topic_id} overview.md"


def related_embed(topic_id: str) -> str:
    return f"![[{related_path(topic_id)[:-3]}#^{RELATED}]]"


def overview_page(project: str, about: str, text: str, title: str = "") -> str:
    """Return an overview's whole page. One that another page embeds has no title of its own."""
    heading = title and f"# {escape_prose(title)}\n\n"
    header = render_header({"type": OVERVIEW, "project": project, "about": about})
    return f"{header}\n{heading}{render_derived(OVERVIEW, text)}\n"


def typed_lines(text: str, project: str) -> list[str]:
    """Return the lines of Home or a project's page, less its embedded overview and its views."""
    views = (f"![[views/{view}]]" for view in (*_HOME_VIEWS, *_PROJECT_VIEWS))
    generated = ("[!bases]-", overview_embed(project), *views)
    lines = text.split("\n")
    return [line for line in lines if line.lstrip("> ") not in generated and line.strip() != ">"]


def is_only_generated(page: Page) -> bool:
    """Whether a page holds nothing of a person's: only its heading, its overview, views and memkit's keys."""
    lines = [line for turn in page.turns for line in typed_lines(turn.text, page.project)]
    headings = int(bool(lines) and lines[0].startswith("# "))
    return not "".join(lines[headings:]).strip("> ") and page.fields.keys() <= _OVERVIEW_KEYS


def with_block(text: str, kind: str, content: str = "") -> str:
    """Return a page's text with a block under its heading, unless it has a block."""
    return text if derived_in(text) else under_heading(text, render_derived(kind, content))


def under_heading(text: str, paragraph: str) -> str:
    start = read_header(text).body
    heading = FIRST_HEADING.match(text, start)
    place = len(text[: heading.end() if heading else start].rstrip("\r\n"))
    gap = "" if text[place:].replace("\r", "").startswith("\n\n") else "\n"
    return text[:place] + f"\n\n{paragraph}{gap}".replace("\n", Decoded(text).newline) + text[place:]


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
