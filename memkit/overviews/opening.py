"""Opens a project's overview by the project's name, for `show` and for MCP's `read`."""

from contextlib import suppress
from typing import NamedTuple

from indexer.errors import MemkitError, NotFoundError
from indexer.syntax.names import page_name
from memkit.format.scaffold import overview_path, typed_lines
from memkit.overviews.updates import overview_for
from memkit.reading.reader import Reader


class Overview(NamedTuple):
    path: str
    text: str


def overview_named(reader: Reader, ref: str) -> Overview | None:
    """Return the overview that `ref` names, if it names one, and what a person wrote on that page."""
    page = None
    with suppress(MemkitError):
        page = reader.page(ref)
    if "#" in ref or (page and page.type != "hub" and page.path != overview_path(page.project)):
        return None
    project = page.project if page else page_name(ref).lower().removesuffix("overview").strip()
    project = project or ("" if page or not ref.strip() else reader.viewer.project or "")
    try:
        text = overview_for(reader.viewer, project)
    except NotFoundError:
        return None
    if page:
        own = [line for line in typed_lines(reader.open(ref).text, project) if line != f"# {page.title}"]
        text = "\n".join([text, *own]).strip()
    return Overview(page.path if page else overview_path(project), text)
