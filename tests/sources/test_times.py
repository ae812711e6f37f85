from datetime import UTC, datetime

import pytest

from memkit.sources.shapes import parse_time


@pytest.mark.parametrize(
    "value", ["2026-03-04T12:00:00+02:00", "2026-03-04 10:00", 1772618400, 1772618400000]
)
def test_every_notation_gives_the_same_moment(value):
    assert parse_time(value) == datetime(2026, 3, 4, 10, tzinfo=UTC)


@pytest.mark.parametrize("value", [None, "soon", True, -1, float("nan"), 10**400, "0001-01-01T00:00+09:00"])
def test_nonsense_is_no_time(value):
    assert parse_time(value) is None
