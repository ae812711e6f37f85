import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit.sources import jsonl
from memkit.sources.model import file_log
from tests.sources import test_claude_code, test_codex, test_gemini, test_pi
from tests.sources.reading import read, read_log, write
from tests.sources.test_claude_code import user


def line(text):
    return json.dumps(user(text)).encode() + b"\n"


def said_in(path, data, bookmark=None):
    path.write_bytes(data)
    session, turns = read(path, bookmark)
    return session, [said.text for said in turns]


def test_a_half_written_line_is_picked_up_once_it_is_whole(tmp_path):
    first, second = line("one"), line("two")
    session, texts = said_in(tmp_path / "log", first + second[:-20])
    assert (texts, session.skipped) == (["one"], {})
    assert said_in(tmp_path / "log", first + second, session.bookmark)[1] == ["two"]


@pytest.mark.parametrize("rewritten", [["new"], ["a longer first line", "new"]])
def test_a_shrunk_or_rewritten_log_is_read_from_the_start(tmp_path, rewritten):
    session, _ = said_in(tmp_path / "log", line("one") + line("two"))
    assert said_in(tmp_path / "log", b"".join(map(line, rewritten)), session.bookmark)[1] == rewritten


def test_bad_lines_are_counted_and_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE_BYTES", 1000)
    stump = line("lost")[:30]
    data = b'oops\n[1]\n{"type":"novel"}\n' + line(None) + line("x" * 5000) + stump + line("kept")
    session, texts = said_in(tmp_path / "log", data)
    assert texts == ["kept"]
    assert session.skipped == {
        "line that is not a JSON object": 3,
        "unknown record type": 1,
        "message without content": 1,
        "line over 64 MB": 1,
    }


def test_odd_characters_and_windows_files_are_read(tmp_path):
    text = "a\ud83d b\0 \x1b[31m c\u2028d"
    data = codecs.BOM_UTF8 + line(text).replace(b"\\u2028", "\u2028".encode()).replace(b"\n", b"\r\n")
    assert said_in(tmp_path / "log", data)[1] == [text]


_LOGS = {
    "claude-code": test_claude_code.WORK,
    "codex": test_codex.EVENTS + test_codex.ITEMS,
    "gemini": [test_gemini.HEADER, test_gemini.running("error", "no rule")],
    "pi": test_pi.RECORDS,
}


def _damaged(value, random):
    if random.random() < 0.08:
        return random.choice([None, 7, "", "\ud83d", [], [None, {}], {}, {"type": []}, True])
    if isinstance(value, dict):
        return {key: _damaged(inner, random) for key, inner in value.items()}
    return [_damaged(inner, random) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize("source", _LOGS)
@given(random=st.randoms(use_true_random=True))
def test_no_shape_of_record_stops_a_read(tmp_path, source, random):
    path = write(tmp_path / "log.jsonl", [_damaged(record, random) for record in _LOGS[source]])
    session, turns = read_log(file_log(source, str(path)))
    assert session.id or not turns
    assert all(isinstance(value, str) for said in turns for value in (said.text, said.key, said.tool))


def test_a_huge_result_keeps_its_outcome(tmp_path):
    output = "no rule\n" * 200_000
    records = [test_claude_code.call("c", "Bash"), test_claude_code.result("c", output, True, stdout=output)]
    (said,) = read(write(tmp_path / "log", records))[1]
    assert said.error.startswith("no rule\n")
    assert len(said.error) < 201_000


@given(st.lists(st.sampled_from([b"\n", b"", b" ", b"\0\0", b"\r\n"]), min_size=1, max_size=5))
def test_records_that_share_a_line_are_all_read(tmp_path, gaps):
    texts = [f'{number} }}{{"type":' for number in range(len(gaps))]
    data = b"".join(line(text).rstrip() + gap for text, gap in zip(texts, gaps, strict=True))
    session, said = said_in(tmp_path / "log", line("first") + data + b"\n")
    assert (said, session.skipped) == (["first", *texts], {})


def test_no_bookmark_passes_over_an_open_call_that_shares_its_line(tmp_path):
    call = json.dumps(test_claude_code.call("c", "Bash", command="make")).encode()
    data = line("one") + line("two").rstrip() + call + b"\n"
    session, _ = said_in(tmp_path / "log", data)
    assert "make" in said_in(tmp_path / "log", data + line("three"), session.bookmark)[1]
