import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.syntax.entities import entities_in, same_file


@pytest.mark.parametrize(
    ("text", "kind", "name"),
    [
        ("see src/db/pool.py.", "file", "src/db/pool.py"),
        ("(`./src/pool.py:12:4`)", "file", "src/pool.py"),
        ("in C:\\code\\app\\main.rs", "file", "C:/code/app/main.rs"),
        ("read @docs/plan.md", "file", "docs/plan.md"),
        ("run --config=app.toml", "file", "app.toml"),
        ("edit the Makefile", "file", "Makefile"),
        ("copy .env.local", "file", ".env.local"),
        ("call getUserById now", "symbol", "getUserById"),
        ("self.max_size is", "symbol", "max_size"),
        ("pool.acquire() blocks", "symbol", "acquire"),
        ("a std::map", "symbol", "std::map"),
        ("the HTTPServer", "symbol", "HTTPServer"),
        ("got ECONNRESET", "error", "ECONNRESET"),
        ("error TS2345: no", "error", "TS2345"),
        ("raises json.JSONDecodeError", "error", "JSONDecodeError"),
        ("gave HTTP 503", "error", "503"),
        ("ORA-00942 again", "error", "ORA-00942"),
        ("since 9fceb02,", "commit", "9fceb02"),
        ("closes #42", "issue", "#42"),
        ("see issue 42", "issue", "#42"),
        ("https://example.com/a/b/pull/42", "issue", "#42"),
        ("ticket SHOP-12", "issue", "SHOP-12"),
        ("pip install --upgrade httpx", "package", "httpx"),
        ("pin flask==3.0.1", "package", "flask"),
        ("use @types/node", "package", "@types/node"),
    ],
)
def test_each_shape_is_found(text, kind, name):
    assert entities_in(text) == [(kind, name)]


@pytest.mark.parametrize(
    "text",
    [
        "Either and/or, e.g. on 03/04/2026, i.e. 3.14 or 1234567.",
        "Node.js and JavaScript on GitHub, in UTF-8 with SHA-256",
        "https://example.com/guide/index.html and ann@example.com",
        "a defaced facade, EVERY time; npm install failed",
        "123e4567-e89b-12d3-a456-426614174000",
    ],
)
def test_prose_names_nothing(text):
    assert entities_in(text) == []


def test_each_is_given_once_in_order():
    names = [entity.name for entity in entities_in("HTTP 502 in tests/a.py::test_b, then tests/a.py")]
    assert names == ["502", "tests/a.py", "test_b"]


def test_paths_are_compared_by_whole_parts():
    assert same_file("/home/a/shop/src/pool.py", "src/pool.py")
    assert not same_file("src/pool.py", "tests/pool.py")
    assert not same_file("threadpool.py", "pool.py")


@given(st.text("aZ_9./\\:#@=-() é`"))
def test_no_name_is_invented(text):
    for entity in entities_in(text):
        assert entity.name in text.replace("\\", "/")
