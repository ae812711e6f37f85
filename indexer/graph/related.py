"""The pages around a page: which are related to it and why, and the links between them."""

from bisect import insort
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from indexer.db.catalog import Entry, Scope, fields_of, passages, select, select_in, unique_ref
from indexer.db.index import AMONG, Index, rebuild_on_damage
from indexer.graph.links import Links, tags_of
from indexer.graph.mentions import Spelling, pages_with
from indexer.syntax.derived import OVERVIEW, OVERVIEW_TYPES
from indexer.syntax.entities import Entity, entities_in, same_file
from indexer.syntax.header import list_of
from indexer.syntax.names import name_key, page_name
from indexer.text.phrasing import listed

# What this many pages share says nothing about any two of them.
_CROWD = 30
_ONE_PAGE_IN, _FEW_PAGES = 8, 8  # in a smaller project, the crowd is a share of its pages
_ONE_PASSAGE_IN = 100
_MOST_NEIGHBOURS = 200
_MOST_ENTITIES = 40
_PASSAGES_READ = 400
_MOST_NAMED = 3
_FEW_LINKS = 12  # a page with no more than this counts in full
_SHARE_OF_A_HUB = 0.05
# A direct link's weight and reason, by whether it goes out and whether it comes in.
_DIRECT = {
    (False, False): (0.0, ""),
    (True, False): (1.0, "this page links to it"),
    (False, True): (1.0, "it links to this page"),
    (True, True): (1.5, "they link to each other"),
}


class Related(NamedTuple):
    entry: Entry
    ref: str
    score: float
    reasons: list[str]  # the weightiest first


class Shared(NamedTuple):
    """A node that is not a page: an entity, a tag, or a page that is not written yet."""

    verb: str
    name: str


class Neighbourhood(NamedTuple):
    pages: list[Entry]  # the centre first
    links: list[tuple[Entry, Entry]]
    left_out: int


@rebuild_on_damage
def related(index: Index, entry: Entry, scope: Scope = Scope(), limit: int = 10) -> list[Related]:  # noqa: B008
    """By resource allocation: what two pages share is worth one over the number of pages that have it."""
    import networkx

    with index.snapshot():
        links = Links(index)
        centre = links.live(entry)
        targets, sources = map(set, links.around(centre))
        graph = networkx.Graph(_edges(links, centre, targets | sources))
        others = [node.number for node in graph if isinstance(node, Entry) and node != centre]
        pages = select_in(index, scope, f"number {AMONG} AND type NOT IN ('template', '{OVERVIEW}')", others)
        candidates = []
        for _, page, shared in networkx.resource_allocation_index(graph, [(centre, page) for page in pages]):
            weight, how = _DIRECT[page in targets, page in sources]
            # However much two pages have in common, it counts for less than a link that someone wrote.
            score = round(weight + shared / (1 + shared), 4)
            candidates.append(Related(page, "", score, [how] if how else []))
        rows = _best(links, candidates, limit)
        for row in rows:
            between = networkx.common_neighbors(graph, centre, row.entry)
            ways = sorted((graph.degree[node], _as_shared(node, pages)) for node in between)
            row.reasons.extend(_in_words([way for _, way in ways]))
        return [row._replace(ref=unique_ref(index, row.entry)) for row in rows]


def _edges(links: Links, centre: Entry, linked: set[Entry]) -> list[tuple[Entry | Shared, Entry]]:
    """All within two steps of the centre, but never a step through a hub."""
    near = _newest(linked)[:_MOST_NEIGHBOURS]
    walked = near if len(near) <= _CROWD else []  # a hub has enough pages of its own to list
    hubs = {page for page in walked if _is_hub(links, page)}
    edges: list[tuple[Entry | Shared, Entry]] = [(centre, page) for page in near]
    for page in walked:
        if page not in hubs and page.type != "template":
            edges += [(page, other) for side in links.around(page) for other in side if other not in hubs]
    for node, pages in _shared_things(links, centre):
        if 1 < len(holders := dict.fromkeys([centre, *pages])) <= _CROWD:
            edges += [(node, page) for page in holders]
    return edges


def _best(links: Links, candidates: list[Related], limit: int) -> list[Related]:
    """Distinctness only lowers a score, so it is looked up only for pages that can still make the list."""

    def order(row: Related) -> tuple[float, str]:
        return -row.score, row.entry.path

    best: list[Related] = []
    for row in sorted(candidates, key=order):
        if len(best) >= limit and order(row) > order(best[limit - 1]):
            break
        insort(best, row._replace(score=round(row.score * _distinctness(links, row.entry), 4)), key=order)
    return best[:limit]


def _is_hub(links: Links, page: Entry) -> bool:
    return page.type in OVERVIEW_TYPES or links.count_around(page, _CROWD + 1) > _CROWD


def _distinctness(links: Links, page: Entry) -> float:
    """A page that is linked with everything is related to nothing in particular."""
    share = min(1, (_FEW_LINKS / max(1, links.count_around(page, 10 * _CROWD))) ** 2)
    return min(share, _SHARE_OF_A_HUB) if page.type in OVERVIEW_TYPES else share


def _newest(pages: set[Entry]) -> list[Entry]:
    return sorted(pages, key=lambda page: (page.time, page.path), reverse=True)


def _as_shared(node: Entry | Shared, visible: list[Entry]) -> Shared:
    if isinstance(node, Shared):
        return node
    return Shared("linked with", node.title if node in visible else "another page")


def _in_words(ways: list[Shared]) -> list[str]:
    names: dict[str, list[str]] = {}
    for verb, name in dict.fromkeys(ways):
        names.setdefault(verb, []).append(name)
    return [f"both {verb} {listed(each, _MOST_NAMED)}" for verb, each in names.items()]


def _shared_things(links: Links, centre: Entry) -> Iterator[tuple[Shared, list[Entry]]]:
    def pages_in(table: str, column: str, value: str) -> list[Entry]:
        rows = f"SELECT DISTINCT page FROM {table} WHERE {column} = ? LIMIT {2 * _CROWD}"
        found = select(links.index, f"number IN ({rows}) AND type != 'template'", value)
        return [links.live(page) for page in found]

    for tag in tags_of(links.index, centre)[:_MOST_ENTITIES]:
        yield Shared("tagged", f"#{tag}"), pages_in("tags", "tag", tag)
    missing = {name_key(page_name(edge.written)): edge for edge in links.outgoing(centre) if not edge.target}
    for name, edge in list(missing.items())[:_MOST_ENTITIES]:
        yield Shared("link to", edge.written), pages_in("links", "name", name)
    yield from _shared_entities(links, centre)


def _shared_entities(links: Links, centre: Entry) -> Iterator[tuple[Shared, list[Entry]]]:
    """Yield the files that sessions changed and the names that pages dwell on, if few pages have them.

    Only within one project, since every project has a `main.py`.
    """
    index, scope = links.index, Scope(project=centre.project or None)
    in_project = len(select(index, "project = ? LIMIT ?", centre.project, _CROWD * _ONE_PAGE_IN))
    most_holders = min(_CROWD, max(_FEW_PAGES, in_project // _ONE_PAGE_IN))

    @cache
    def files(page: Entry) -> list[str]:
        return list_of(fields_of(index, [page])[page.path], "files")

    @cache
    def texts(page: Entry) -> list[str]:
        return [*files(page), *(row.text for row in passages(index, page.number, 0, _PASSAGES_READ))]

    def dwells_on(page: Entry, spelling: Spelling) -> bool:
        """A long session names most things once."""
        return len(spelling.places(texts(page))) > len(texts(page)) // _ONE_PASSAGE_IN

    kept = 0
    for entity in _main_entities([text for part in links.parts(centre) for text in texts(part)]):
        spelling, name = Spelling(entity), "/".join(entity.name.split("/")[-3:])
        pages = pages_with(index, spelling, scope, 4 * _CROWD)
        if len(pages) == 4 * _CROWD:
            continue
        changing = [page for page in pages if entity.kind == "file" and spelling.places(files(page))]
        if centre in changing and 1 < len(changing) <= most_holders:
            yield Shared("changed", name), list(map(links.live, changing))
        elif 1 < len(pages) <= most_holders * (2 if entity.kind == "file" else 1):
            yield Shared("name", name), [links.live(page) for page in pages if dwells_on(page, spelling)]
        else:
            continue
        if (kept := kept + 1) == _MOST_ENTITIES:
            return


def _main_entities(texts: list[str]) -> list[Entity]:
    """Those that a page comes back to most. Paths to one file count as the shortest that has a folder."""
    counts = Counter(entity for text in texts for entity in entities_in(text))
    merged: Counter[Entity] = Counter()
    files: dict[str, list[Entity]] = {}
    for entity in sorted(counts, key=lambda entity: ("/" not in entity.name, len(entity.name))):
        known = files.setdefault(entity.key, []) if entity.kind == "file" else []
        same = next((other for other in known if same_file(other.name, entity.name)), None)
        if same is None:
            known.append(entity)
        merged[same or entity] += counts[entity]
    return sorted(merged, key=lambda entity: (-merged[entity], entity))[: 2 * _MOST_ENTITIES]


@rebuild_on_damage
def neighbourhood(index: Index, entry: Entry, depth: int = 1, limit: int = 60) -> Neighbourhood:
    """Up to `limit` pages within `depth` links. A hub is shown, but not walked through."""
    with index.snapshot():
        links = Links(index)
        pages = [links.live(entry)]
        frontier, seen = pages[:], set(pages)
        for _ in range(depth):
            sides = [links.around(page) for page in frontier]
            ways = ({p for side in sides for p in side[way] if p.type != OVERVIEW} for way in (0, 1))
            reached = [page for pages_of_way in ways for page in _newest(pages_of_way - seen)]
            seen.update(reached)
            added = list(dict.fromkeys(reached))[: limit - len(pages)]
            pages += added
            frontier = [page for page in added if not _is_hub(links, page)]
        pairs = [(page, edge.target) for page in pages for edge in links.outgoing(page) if edge.target]
        return Neighbourhood(
            pages, [p for p in dict.fromkeys(pairs) if p[1] in pages], len(seen) - len(pages)
        )
