"""Queries as people type them."""

import os
import shutil
import subprocess
import unicodedata
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit import MemkitError, Wiki
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.workspace.workspace import Workspace
from tests.kit.support import claude_log, git

SAID = {
    "snake": "We call get_user_by_id in the handler.",
    "camel": "We call getUserById in the handler.",
    "path": "The retry-loop lives in src/db/pool.py and we don't use std::map or C++ with --force.",
    "words": "The pool and the py launcher have nothing to do with each other.",
    "chinese": "先运行pytest再提交，然后清理缓存目录",
    "japanese": "データベースの接続がタイムアウトします",
    "korean": "캐시를 삭제해 주세요",
    "accents": unicodedata.normalize("NFD", "Meet at the café") + " и пул соединений",
    "ordered": "The streaming parser was dropped for its memory use.",
    "scattered": "A parser is slow. " + "Filler follows here. " * 40 + "Streaming video is out of scope.",
}


def import_talks(home, talks, **options):
    for session, texts in talks.items():
        claude_log(home / "logs", session, [texts] if isinstance(texts, str) else texts, **options)
    import_logs(Workspace(home / "memkit"), ImportRequest([home / "logs"]))
    return Wiki(home / "memkit")


@pytest.fixture
def library(home):
    return import_talks(home, SAID)


def sessions(library, query, **options):
    return [hit.session for hit in library.search(query, track=False, **options)]


def test_the_right_page_is_first(library):
    expected = {
        "getUserById": "camel",
        "get_user_by_id": "snake",
        "pool.py": "path",
        "src/db/pool.py": "path",
        "retry-loop": "path",
        "std::map": "path",
        "C++": "path",
        "--force": "path",
        "缓存": "chinese",
        "缓": "chinese",
        "pytest": "chinese",
        "怎么清理缓存": "chinese",
        "タイムアウト": "japanese",
        "캐시": "korean",
        "cafe": "accents",
        "café": "accents",
        "ПУЛ": "accents",
        "why on earth did the committee drop the streaming parser last spring": "ordered",
    }
    assert {query: sessions(library, query)[0] for query in expected} == expected
    for query in ("getUserById", "get_user_by_id", "user by id"):
        assert set(sessions(library, query)[:2]) == {"snake", "camel"}


def test_no_query_is_a_syntax_error(library):
    odd = [
        "",
        "2026-03-04",
        "2026-02-31",
        "don't",
        "NOT",
        "a AND",
        '"open quote',
        "*",
        "-",
        "NEAR(",
        "\0",
        "\ud83d",
    ]
    pieces = st.sampled_from(
        [*odd, '"', "-pool", "pool", "body:", "^", "缓", "\ue000", " ", "last week", "in May"]
    )

    @given(st.lists(pieces | st.text(max_size=3), max_size=6).map(" ".join))
    def answers(query):
        assert len(sessions(library, query, refresh=False)) <= 5

    answers()
    assert sessions(library, "*") == sessions(library, "zeppelin") == []


def test_phrases_must_occur_and_minus_words_must_not(library):
    assert sessions(library, "streaming parser") == ["ordered", "scattered"]
    assert sessions(library, '"streaming parser"') == ["ordered"]
    assert sessions(library, "streaming parser -video") == ["ordered"]
    assert sessions(library, 'parser -"memory use"') == ["scattered"]
    assert sessions(library, '"清理缓存"') == ["chinese"]


def test_only_a_phrase_that_is_nowhere_falls_back_on_its_words(library, memkit):
    assert sessions(library, '"streaming parser" "parser of streams"') == ["ordered"]
    done = memkit("search", '"parser of streams"', "--json")
    assert 'No page has the phrase "parser of streams"' in done.stderr
    assert "ordered" in done.stdout and "scattered" in done.stdout


@pytest.mark.parametrize(("when", "is_a_time"), [("in May", True), ("on Friday", True), ("in Quito", False)])
def test_a_month_or_a_weekday_is_no_unknown_name(library, memkit, when, is_a_time):
    answer = memkit.json("ask", f"Was the streaming parser dropped {when}?")
    assert answer["answered"] == is_a_time


def test_another_form_of_a_word_counts_but_finds_nothing_alone(home):
    library = import_talks(home, {"a": "We bought the licence.", "b": "We read the licence."})
    assert sessions(library, "buy licence")[0] == "a"
    assert sessions(library, "buy") == []


def test_a_time_in_the_question_picks_among_many_alike(home):
    today = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    claude_log(
        home / "logs", "recent", ["We saw a flaky test at lunch"], start=str(today - timedelta(days=8))
    )
    claude_log(home / "logs", "march", ["We saw a flaky test at night"], start="2025-03-04T10:00:00")
    library = import_talks(home, {f"s{n}": f"flaky test {n}" for n in range(60)}, start="2024-07-01T10:00:00")
    assert sessions(library, "the flaky test last week")[0] == "recent"
    assert (
        sessions(library, "flaky test on 4 March 2025")[0]
        == sessions(library, "flaky test 2025-03-04")[0]
        == "march"
    )


def test_the_excerpt_is_the_passage_that_answers(home):
    long_reply = "Nothing to see here. " * 200 + "The walrus queue stalls on a lock. " + "More filler. " * 200
    (hit,) = import_talks(home, {"one": ["Begin", long_reply]}).search("walrus lock")
    assert "The walrus queue stalls on a lock." in hit.excerpt and len(hit.excerpt) < 300
    assert (hit.speaker, hit.time, hit.agent) == ("agent", "2026-03-04T10:01:00Z", "claude-code")


def test_the_files_alone_give_the_same_rows(library, home):
    queries = ["parser", "pool py", "handler user", "缓存"]
    library.show(library.search("handler")[1].ref)
    before = [library.search(query) for query in queries]
    shutil.copytree(
        library.path, home / "copy", ignore=shutil.ignore_patterns(".*"), copy_function=shutil.copy
    )
    shutil.rmtree(home / "logs")
    shutil.rmtree(home / ".cache")
    for same in (library, Wiki(home / "copy")):
        assert [same.search(query) for query in queries] == before


@pytest.mark.parametrize("damage", ["empty", "garbage", "middle"])
def test_a_damaged_index_is_built_again(library, damage):
    before = sessions(library, "parser")
    library.close()
    with open(Workspace(library.path).index.file, "r+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(8192 if damage == "middle" else 0)
        file.truncate(0) if damage == "empty" else file.write(b"\x5a" * (size - 8192))
    assert sessions(library, "parser") == before


def test_inside_a_project_search_covers_it_and_says_so(memkit, home, tmp_path):
    for name in ("shop", "blog"):
        (tmp_path / name).mkdir()
        import_talks(home, {name: f"The {name} cache is stale"}, cwd=tmp_path / name)
    (memkit.wiki / "General.md").write_text("A cache hides bugs.")
    inside = {"cwd": tmp_path / "shop"}
    assert {row["project"] for row in memkit.json("search", "cache", **inside)} == {"shop", ""}
    assert len(memkit.json("search", "cache", "--all", **inside)) == len(memkit.json("search", "cache")) == 3
    assert "Searched project shop" in memkit("search", "cache", **inside).stdout
    miss = memkit("search", "cahce", **inside).stdout
    assert "Did you mean: cache?" in miss and "--all" in miss
    assert "Did you mean" not in memkit("search", "cachingx", **inside).stdout  # only the stem is there


def test_filters_and_explain(memkit, library):
    for flags in (
        ["--agent", "codex"],
        ["--branch", "dev"],
        ["--since", "2026-04-01"],
        ["--type", "decision"],
    ):
        assert memkit.json("search", "parser", *flags) == []
    flags = ["--agent", "claude-code", "--branch", "main", "--since", "2026-03-04", "--type", "session"]
    (row,) = memkit.json("search", "parser", *flags, "-n", 1, "--explain")
    assert sum(row["explain"].values()) == pytest.approx(row["score"], abs=0.001)
    assert memkit.json("search", "--force")[0]["session"] == "path"


def test_output_survives_any_locale_and_a_closed_pipe(memkit, library):
    narrow = {**os.environ, "LC_ALL": "C", "PYTHONIOENCODING": "cp1252"}
    assert "缓存" in memkit.json("search", "pytest", env=narrow)[0]["excerpt"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(memkit.command("search", "parser"), **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_ref_survives_a_rename_and_a_wrong_one_says_what_to_do(library):
    hit = library.search("streaming parser")[0]
    (library.path / hit.path).rename(library.path / "Parser.md")
    turn = hit.ref.partition("#")[2]
    for ref in (hit.ref, f"parser#{turn}", f"Parser.md#^{turn}", f"[[Parser#^{turn}]]"):
        assert library.show(ref) == SAID["ordered"]
    with pytest.raises(MemkitError, match="memkit search"):
        library.show("nothing")


def test_a_hit_names_its_files_that_have_changed_since(memkit, home, tmp_path, monkeypatch):
    shop = tmp_path / "shop"
    (shop / "db").mkdir(parents=True)
    for name in ("db/pool.py", "app.py", "other.py"):
        (shop / name).write_text("one\n")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-03-01T00:00:00Z")
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"]):
        git(shop, *step)
    import_talks(home, {"one": "The cap in pool.py is read by app.py"}, cwd=shop)
    assert memkit.json("search", "cap", cwd=shop)[0]["changed_files"] == []
    for name in ("db/pool.py", "other.py"):
        (shop / name).write_text("two\n")
    assert "Changed since: db/pool.py\n" in memkit("search", "cap", cwd=shop).stdout
    assert memkit.json("search", "cap")[0]["changed_files"] == []


def test_a_filter_takes_an_everyday_name_and_names_an_unknown_one(home, memkit):
    import_talks(home, {"pool": "The pool is capped."})
    assert len(memkit.json("search", "pool", "--agent", "Claude", "--type", "sessions")) == 1
    assert "The wiki has: claude-code." in memkit("search", "pool", "--agent", "codex").stderr


def test_pages_are_named_in_utf8_under_an_ascii_locale(home, memkit):
    narrow = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    memkit("import", claude_log(home / "logs", "s1", ["Meet Zoë at the café"]), env=narrow)
    assert "café" in memkit.json("search", "café", env=narrow)[0]["path"]


def test_a_note_called_just_that_is_first(library):
    (library.path / "Retry budget.md").write_text("Three attempts.")
    (library.path / "Why the retry budget grew.md").write_text(
        "The retry budget was small. A retry budget costs."
    )
    assert [hit.path for hit in library.search("retry budget", 2)] == [
        "Retry budget.md",
        "Why the retry budget grew.md",
    ]


def test_a_short_prompt_is_printed_with_its_answer(memkit, home):
    import_talks(home, {"one": ["Why the walrus?", "It was cheap."]})
    assert "It was cheap." in memkit("search", "walrus").stdout
    assert memkit.json("search", "walrus")[0]["excerpt"] == "Why the walrus? [agent:] It was cheap."
