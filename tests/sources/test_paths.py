import pytest

from memkit.sources.paths import listed_path, relative


@pytest.mark.parametrize(
    ("path", "cwd", "in_a_call", "in_the_header"),
    [
        ("/home/dev/shop/db/a.py", "/home/dev/shop/", "db/a.py", "db/a.py"),
        ("/home/dev/shop/db/../a.py", "/home/dev/shop", "a.py", "a.py"),
        ("c:/Work/shop/db/a.py", "C:\\work\\shop", "db/a.py", "db/a.py"),
        ("/private/tmp/shop/a.py", "/tmp/shop", "a.py", "a.py"),
        ("/Users/dev/src/shop/cmd/shop/a.go", "/workspace/shop", "cmd/shop/a.go", "cmd/shop/a.go"),
        ("/home/dev/blog/api/a.py", "/home/dev/shop/api", None, "~/blog/api/a.py"),
        ("/Users/dev/.cache/shop/a.py", "/workspace/shop", None, "~/.cache/shop/a.py"),
        ("/home/dev/shop/db/a.py", "/home/dev/shop/api", None, "../db/a.py"),
        ("C:\\Users\\dev\\.claude\\plan.md", "D:\\shop", None, "~/.claude/plan.md"),
        ("/tmp/try.py", "/home/dev/shop", None, ""),
        ("/etc/hosts", "", None, ""),
        ("db/a.py", "/shop", None, "db/a.py"),
    ],
)
def test_a_path_is_written_from_the_project(path, cwd, in_a_call, in_the_header):
    assert relative(path, cwd) == (in_a_call or path)
    assert listed_path(relative(path, cwd), cwd) == in_the_header
