"""Draws the task graph as a Mermaid flowchart."""

from indexer.text.phrasing import clipped
from memkit.reading.diagrams import mermaid_label
from memkit.work.board import Board
from memkit.work.items import WorkItem

_TITLE_CHARACTERS = 60
_STYLES = {
    "ready": "stroke:#2da44e,stroke-width:2px",
    "held": "stroke:#bf8700,stroke-width:2px",
    "waiting": "stroke-dasharray:4 3",
    "finished": "opacity:0.5",
}


def mermaid(board: Board, tasks: list[WorkItem]) -> str:
    """Draw solid arrows from blockers to what they block, and dotted ones from subtasks to parents."""
    nodes = {task.id: f"t{number}" for number, task in enumerate(tasks, 1)}
    lines = [f"{nodes[task.id]}[{_label(task)}]:::{_style(board, task)}" for task in tasks]
    for task, node in nodes.items():
        lines += [f"{nodes[other]} --> {node}" for other in board.blockers.get(task, ()) if other in nodes]
        if (parent := board.parents.get(task, "")) in nodes:
            lines.append(f"{node} -.-> {nodes[parent]}")
    lines += [f"classDef {name} {style}" for name, style in _STYLES.items()]
    return "\n    ".join(["flowchart LR", *lines])


def connected(board: Board, start: WorkItem) -> list[WorkItem]:
    """Return the tasks that links of any kind join to `start`."""
    import networkx

    links = {task: [*board.blockers.get(task, ()), *board.children.get(task, ())] for task in board.tasks}
    reached = networkx.node_connected_component(networkx.Graph(links), start.id)
    return [task for task in board.listed() if task.id in reached]


def unfinished_and_linked(board: Board) -> list[WorkItem]:
    """Return the unfinished tasks, with their own blockers and parents."""
    tasks = board.listed()
    shown = {task.id for task in tasks if task.state != "finished"}
    shown |= {
        other for task in shown for other in (*board.blockers.get(task, ()), board.parents.get(task, ""))
    }
    return [task for task in tasks if task.id in shown]


def _style(board: Board, task: WorkItem) -> str:
    if task.state in ("held", "finished"):
        return task.state
    return "ready" if board.is_ready(task) else "waiting"


def _label(task: WorkItem) -> str:
    title = clipped(task.title, _TITLE_CHARACTERS)
    owner = f" ({task.owner})" if task.state == "held" and task.owner else ""
    return mermaid_label(f"{task.id} {title}{owner}")
