"""Long-term memory for coding agents: their logs as a Markdown wiki in git.

The names in `__all__` are the public API. Every submodule is internal and may change.
"""

from memkit.machine.version import __version__

__all__ = ["Hit", "MemkitError", "Wiki", "__version__"]

# Loaded on first use, so that a hook does not pay for them.
_HOMES = {"Hit": "memkit.reading.retrieval", "MemkitError": "indexer.errors", "Wiki": "memkit.api"}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from indexer.errors import MemkitError
    from memkit.api import Wiki
    from memkit.reading.retrieval import Hit
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'memkit' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(_HOMES[name]), name)
