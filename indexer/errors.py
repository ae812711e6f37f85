"""The one kind of error that is expected, and so is shown as a line instead of a traceback."""


class MemkitError(Exception):
    """A refusal or failure. The message is one line: the cause, then the next step."""


class NotFoundError(MemkitError):
    """A ref, path or name matches no page or turn."""


class DamagedIndexError(Exception):
    """A value in the index cannot be read. The index is then built again."""
