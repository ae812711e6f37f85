"""The task graph: which task waits for which, and so what can start."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, takewhile
from typing import Any

from indexer.db.catalog import Scope
from indexer.db.index import Index
from indexer.syntax.header import list_of, text_of
from indexer.syntax.names import name_key, page_name, split_ref, without_suffix
from memkit.format.work_fields import BLOCKER_KEYS, TASK, links_in
from memkit.work.items import EVERYWHERE, WorkItem, by_urgency, load_items

Edges = dict[str, list[str]]

_LONGEST_PATH = 40
_BLOCKER_KEYS = frozenset(BLOCKER_KEYS)
_ID_IN_LINK = re.compile(r"\(([\w.-]{1,64})\)(?:\.md)?\]\]$")


class Board:
    """All tasks by id. A task waits for its blockers, its subtasks, and the blockers of its parents."""

    def __init__(self, tasks: list[WorkItem]) -> None:
        self.tasks = {task.id: task for task in tasks}
        self.blockers: Edges = {}
        self.parents: dict[str, str] = {}
        self.children: Edges = defaultdict(list)
        self._dangling: list[tuple[WorkItem, str]] = []
        self._by_name: dict[str, list[WorkItem]] = defaultdict(list)
        for task in tasks:
            self._by_name[task.name].append(task)
        # Most links are exactly what memkit wrote, and one look-up spares parsing them.
        self._by_link = {
            f"[[{page_name(task.path)}]]": task.id for task in tasks if len(self._by_name[task.name]) == 1
        }
        for task in tasks:
            if keys := _BLOCKER_KEYS.intersection(task.fields):
                self.blockers[task.id] = self._targets(task, sorted(keys))
            if "parent" in task.fields and (found := self._targets(task, ["parent"])):
                self.parents[task.id] = found[0]
                self.children[found[0]].append(task.id)

    @classmethod
    def load(cls, index: Index, scope: Scope = EVERYWHERE) -> "Board":
        return cls(load_items(index, TASK, scope))

    def listed(self) -> list[WorkItem]:
        return sorted((task for task in self.tasks.values() if task.in_scope), key=by_urgency)

    def ready(self) -> list[WorkItem]:
        """Return the tasks that can start now, the most urgent first."""
        return sorted(filter(self.is_ready, self.tasks.values()), key=by_urgency)

    def is_ready(self, task: WorkItem) -> bool:
        return task.in_scope and task.state == "open" and not self.waiting[task.id]

    def open_blockers(self, task_id: str) -> list[str]:
        """Return what it waits for, apart from its own subtasks."""
        return [other for other in self.waiting.get(task_id, ()) if task_id not in self._ancestors(other)]

    def row(self, task: WorkItem) -> dict[str, Any]:
        """Return the task's row for `--json`."""
        row = task.row()
        row["parent"] = self.parents.get(task.id, "")
        row["blocked_by"] = self.blockers.get(task.id, [])
        row["waits_for"] = self.waiting.get(task.id, [])
        return row

    @cached_property
    def waiting(self) -> Edges:
        """For each unfinished task, the unfinished tasks that it waits for."""
        return self._edges({task.id for task in self.tasks.values() if task.state != "finished"})

    def problems(self) -> list[tuple[WorkItem, str]]:
        """Return what hand edits or a merge have left wrong among the unfinished tasks."""
        problems = [
            (task, f"{link} is not a task, so it holds nothing up. Correct or remove the link.")
            for task, link in self._dangling
            if task.in_scope and task.state != "finished"
        ]
        if cycle := _any_cycle(self.waiting):
            advice = f"these tasks wait for each other: {self.describe(cycle)}. Remove one of the links."
            problems += [(self.tasks[task], advice) for task in cycle if self.tasks[task].in_scope][:1]
        return problems

    def new_cycle(self, before: "Board") -> list[str]:
        """Return a cycle that `before` did not have. Closed tasks count, since they can be reopened."""
        import networkx

        edges, old = self._edges(set(self.tasks)), before._edges(set(before.tasks))
        graph = networkx.DiGraph(edges)
        for task, other in graph.edges:
            if other not in old.get(task, ()):
                with suppress(networkx.NetworkXNoPath):
                    return [task, *networkx.shortest_path(graph, other, task)]
        return []

    def describe(self, path: list[str]) -> str:
        """Write a path of tasks as text, without titles if it is long or a task is out of scope."""
        if len(path) > _LONGEST_PATH:
            ends = (
                path[: _LONGEST_PATH // 2],
                [f"{len(path) - _LONGEST_PATH:,} more"],
                path[-_LONGEST_PATH // 2 :],
            )
            return " -> ".join(step for part in ends for step in part)
        tasks = [self.tasks[task] for task in path]
        return " -> ".join(f"{task.id} ({task.title[:40]})" if task.in_scope else task.id for task in tasks)

    def linked_id(self, link: str) -> str:
        """Return the id of the task that a link means, even if that task is gone or not yet written."""
        carried = _ID_IN_LINK.search(link)
        if carried:
            return carried[1]
        task = self.target("", link)
        return task.id if task else link

    def target(self, source: str, link: str) -> WorkItem | None:
        """Resolve a link on the page at `source`: by file name, as in Obsidian, else by the id in it."""
        written = split_ref(link)[0]
        if written == link and written in self.tasks:
            return self.tasks[written]
        if named := self._by_name.get(name_key(page_name(written))):
            return named[0] if len(named) == 1 else _nearest(source, written, named)
        carried = _ID_IN_LINK.search(link)
        others = self._by_other_names
        return (others.get(name_key(carried[1])) if carried else None) or others.get(name_key(written))

    @cached_property
    def _by_other_names(self) -> dict[str, WorkItem]:
        """Tasks by id, else alias, else title; of a page and its copy, the one with the shorter path."""
        tasks = sorted(self.tasks.values(), key=lambda task: (len(task.path), task.path), reverse=True)
        names = [(task.title, task) for task in tasks]
        names += [(alias, task) for task in tasks for alias in list_of(task.fields, "aliases")]
        names += [(text_of(task.fields, "id"), task) for task in tasks]
        return {name_key(name): task for name, task in names if name}

    def _targets(self, task: WorkItem, keys: list[str]) -> list[str]:
        found = []
        for key in keys:
            value = task.fields[key]
            try:
                found += (
                    [self._by_link[value]] if isinstance(value, str) else [self._by_link[v] for v in value]
                )
            except KeyError:
                found += self._parsed_targets(task, key)
        return found if len(found) < 2 else list(dict.fromkeys(found))

    def _parsed_targets(self, task: WorkItem, key: str) -> Iterator[str]:
        for link in links_in(task.fields, key):
            if other := self.target(task.path, link):
                yield other.id
            else:
                self._dangling.append((task, link))

    def _ancestors(self, task_id: str) -> Iterator[str]:
        seen = {task_id}
        while (task_id := self.parents.get(task_id, "")) and task_id not in seen:
            seen.add(task_id)
            yield task_id

    def _edges(self, among: set[str]) -> Edges:
        """Return what each of these tasks waits for, among themselves."""
        edges: Edges = {task: [] for task in self.tasks if task in among}
        for task, others in self.blockers.items():
            if task in among:
                edges[task] += filter(among.__contains__, others)
        for parent, children in self.children.items():
            if parent in among:
                subtasks = [child for child in children if child in among]
                edges[parent] = list(dict.fromkeys(edges[parent] + subtasks))
                if inherited := list(self._inherited_blockers(parent, among)):
                    edges.update({child: list(dict.fromkeys(edges[child] + inherited)) for child in subtasks})
        return edges

    def _inherited_blockers(self, parent: str, among: set[str]) -> Iterator[str]:
        for ancestor in takewhile(among.__contains__, chain([parent], self._ancestors(parent))):
            # A parent that lists its own subtasks as blockers must not make them wait for themselves.
            blockers = filter(among.__contains__, self.blockers.get(ancestor, ()))
            yield from (other for other in blockers if ancestor not in self._ancestors(other))


def _nearest(source: str, written: str, named: list[WorkItem]) -> WorkItem:
    ending, folder = "/" + name_key(without_suffix(written)), source.rpartition("/")[0]

    def distance(task: WorkItem) -> tuple[bool, bool, int, str]:
        fits = ("/" + name_key(without_suffix(task.path))).endswith(ending)
        return not fits, task.path.rpartition("/")[0] != folder, len(task.path), task.path

    return min(named, key=distance)


def _any_cycle(edges: Edges) -> list[str]:
    """Return a path that ends where it starts, if any. Importing networkx would slow each `task ready`."""
    arrivals = dict(Counter(chain.from_iterable(edges.values())))
    free = [node for node in edges if node not in arrivals]
    for node in free:  # grows as nodes lose their last arrival
        for other in edges[node]:
            arrivals[other] -= 1
            if not arrivals[other]:
                free.append(other)
    if len(free) == len(edges):
        return []
    # Each node that is left has a predecessor that is left, so walking backwards must come round.
    before = {other: node for node in edges if arrivals.get(node) for other in edges[node]}
    node, walked = min(before), dict[str, int]()
    while node not in walked:
        walked[node] = len(walked)
        node = before[node]
    return [node, *list(walked)[walked[node] :][::-1]]
