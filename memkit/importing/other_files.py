"""What an import finds beside logs: Claude Code's memory files, and beads task files."""

from collections.abc import Iterable
from pathlib import Path

from indexer.db.index import Progress
from memkit.importing.report import ImportReport, ImportRequest
from memkit.machine import local_files
from memkit.store.change import Change
from memkit.workspace.workspace import Workspace


def _has_text(file: Path) -> bool:
    """Some clients leave empty logs."""
    return file.is_file() and file.stat().st_size > 0


class OtherFiles:
    """The memory and beads files among `files`. A reader is loaded only if a file may be its own."""

    def __init__(self, files: list[str], request: ImportRequest, projects: Iterable[Path]) -> None:
        self._request = request
        self._memories, self._beads = [], []
        markdown = [Path(file) for file in files if file.endswith(".md")]
        if (markdown or not request.paths) and "claude-code".startswith(request.agent or ""):
            from memkit.sources.claude_memory import find_memory_files, moved_folders

            moved = moved_folders(projects)
            markdown += [] if request.paths else [file for folder in moved for file in folder.rglob("*.md")]
            self._memories = find_memory_files(markdown, moved)
        named = {str(path.absolute()) for path in request.paths}
        lists = [Path(file) for file in files if file.lower().endswith(".jsonl") or file in named]
        self._unknown = {file for file in lists if file.suffix == ".jsonl" and _has_text(file)}
        if lists and request.paths and not request.agent:
            from memkit.sources.beads_files import holds_beads

            self._beads = list(filter(holds_beads, dict.fromkeys(lists)))

    def __bool__(self) -> bool:
        return bool(self._memories or self._beads)

    def run(
        self, workspace: Workspace, change: Change | None, report: ImportReport, progress: Progress | None
    ) -> None:
        request = self._request
        report.unknown_files = sorted(self._unknown - set(self._beads)) if request.paths else []
        if self._memories or (workspace.state / local_files.MEMORY_FILES).exists():
            from memkit.importing.claude_memory import import_memory_files

            import_memory_files(workspace, change, self._memories, request, report)
        if self._beads:
            from memkit.importing.beads import import_beads

            import_beads(workspace, change, self._beads, request, report, progress)
