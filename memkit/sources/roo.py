"""Roo Code: the tasks of its extension."""

from memkit.sources import extension_tasks
from memkit.sources.jsonl import file_log
from memkit.sources.model import Source

_NAME = "roo"

SOURCE = Source(
    _NAME,
    "Roo Code",
    lambda: extension_tasks.homes(_NAME),
    lambda path, head: extension_tasks.owner(path, head) == _NAME,
    lambda path: [file_log(_NAME, path)],
    extension_tasks.read,
)
