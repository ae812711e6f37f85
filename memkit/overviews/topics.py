"""A project's topics: their list on its overview, and the line on each that links to related ones."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest

from indexer.db.catalog import Entry, Scope, entries
from indexer.db.facts import Fact, facts_on
from indexer.db.outcomes import topic_sizes
from indexer.syntax.facts import TOPIC
from indexer.text.phrasing import counted
from indexer.text.sentences import sentences
from memkit.format.scaffold import RELATED, overview_path, related_path
from memkit.knowledge.accounts import Accounts
from memkit.knowledge.summaries import plain
from memkit.overviews.lines import Linker, Section, dotted, item

_WITH_A_FACT, _LISTED = 6, 100
_MOST_RELATED = 5
_CROWD = 30  # topics; a file or a session that more of them share relates none


def _topics_of(accounts: Accounts, project: str) -> list[Entry]:
    pages = entries(accounts.index, Scope(project=project, types=[TOPIC], shared_folders=()))
    return [page for page in pages if page.project == project and page.ref not in accounts.hidden]


def topics_section(links: Linker, accounts: Accounts, project: str) -> Section:
    """List the topics that changed last, each with the start of its latest fact, then the others by name."""
    topics = _topics_of(accounts, project)
    sizes = defaultdict(lambda: (0, ""), topic_sizes(accounts.index, topics))
    topics.sort(key=lambda page: (sizes[page.number][::-1], page.path), reverse=True)
    facts = _current_facts(accounts, topics[:_WITH_A_FACT])

    def described(page: Entry) -> str:
        count, day = sizes[page.number]
        fact = max(facts[page], key=lambda fact: fact.time, default=None)
        opening = sentences(fact.text)[:1] if fact else []
        return item(dotted(links.page(page), counted(count, "fact"), day), *map(plain, opening))

    items = list(map(described, topics[:_WITH_A_FACT]))
    if others := sorted(topics[_WITH_A_FACT:_LISTED], key=lambda page: page.title.casefold()):
        items.append(dotted(*(f"{links.page(page)} ({sizes[page.number][0]})" for page in others)))
    return Section("Topics", items, len(items) + max(0, len(topics) - _LISTED), "Search finds them.")


def related_lines(accounts: Accounts, project: str) -> Iterator[tuple[Entry, str]]:
    """Yield each topic with its line. A file or a session counts for more, the fewer topics share it."""
    topics = [page for page in _topics_of(accounts, project) if page.id]
    if not topics:
        return
    import networkx

    graph = networkx.Graph()
    graph.add_nodes_from(page.path for page in topics)
    for page, facts in _current_facts(accounts, topics).items():
        graph.add_edges_from((page.path, ("file", file)) for fact in facts for file in fact.files)
        graph.add_edges_from((page.path, ("session", fact.source.ref)) for fact in facts if fact.source)
    by_path = {page.path: page for page in topics}
    graph.remove_nodes_from(
        [node for node, degree in graph.degree if degree > _CROWD and node not in by_path]
    )
    related = networkx.bipartite.collaboration_weighted_projected_graph(graph, by_path)
    links = Linker(related_path("any"))
    for page in topics:
        weights = related[page.path]
        nearest = nlargest(_MOST_RELATED, sorted(weights), key=lambda path: round(weights[path]["weight"], 6))
        names = dotted(*(links.page(by_path[path]) for path in nearest))
        everything = links.file(f"{project} overview", overview_path(project))
        yield page, f"See also: {dotted(names, everything)} ^{RELATED}"


def _current_facts(accounts: Accounts, topics: list[Entry]) -> dict[Entry, list[Fact]]:
    found: dict[Entry, list[Fact]] = defaultdict(list)
    for fact in facts_on(accounts.index, topics):
        is_hidden = fact.source and fact.source.ref in accounts.hidden
        if fact.is_current and not fact.from_tool and not is_hidden:
            found[fact.page].append(fact)
    return found
