import pytest

from memkit.sources.calls import failed, runs_memkit, tool_call
from memkit.sources.model import Said


@pytest.mark.parametrize(
    ("name", "arguments", "cwd", "text"),
    [
        ("Grep", {"pattern": "pool", "path": "/shop/db"}, "/shop", "pool in db"),
        ("Read", {"file_path": "/shopping/a.py"}, "/shop", "/shopping/a.py"),
        ("Read", {"file_path": "C:\\shop\\db\\a.py"}, "C:\\shop", "db/a.py"),
        ("shell", {"command": ["grep", "a b"]}, "", "grep 'a b'"),
        ("tracker", {"limit": 3, "ticket": "SHOP-1"}, "", "SHOP-1"),
    ],
)
def test_a_call_is_told_by_what_it_acted_on(name, arguments, cwd, text):
    assert tool_call(name, arguments, cwd).text == text


@pytest.mark.parametrize(
    ("tool", "text", "own"),
    [
        ("mcp__memkit__search", "pool", True),
        ("memkit_search", "pool", True),
        ("Bash", "cd x && .venv/bin/memkit search pool", True),
        ("Bash", "uv run memkit show a", True),
        ("Bash", "pytest memkit tests", False),
        ("Bash", "cd ~/memkit && make", False),
    ],
)
def test_memkits_own_calls_are_known(tool, text, own):
    assert runs_memkit(Said("tool", text, tool=tool)) == own


def test_a_huge_error_keeps_whole_lines_from_both_ends():
    error = failed(Said("tool", "make"), "first\n" + "a whole line\n" * 100_000 + "last").error
    assert len(error) < 201_000
    assert set(error.split("\n")) == {"first", "a whole line", "…", "last"}
