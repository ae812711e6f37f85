"""What every check reports."""

from typing import Literal, NamedTuple


class Problem(NamedTuple):
    path: str
    line: int
    level: Literal["error", "warning"]
    message: str
