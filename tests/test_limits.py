"""Input past a limit is named and refused; input just within one is taken."""

import json

import pytest

from indexer.errors import MemkitError
from memkit.removal.epochs import epoch_in
from memkit.sync.incoming import shared_settings
from memkit.workspace.settings import read_toml
from tests.kit.support import claude_log
from tests.sources.reading import read


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a" + ".a" * 3000 + " = 1", "over 20 parts"),
        ("[a" + ' . "\\""' * 3000 + "]", "over 20 parts"),
        ("a = " + "[" * 3000, "nests too deeply"),
        ("#" * (2 << 20), "over 1 MB"),
        ("epoch = " + "9" * 5000, "digits"),
    ],
    ids=lambda value: value[:12],
)
def test_settings_past_a_limit_are_refused_here_and_from_a_remote(home, text, cause):
    (home / "memkit.toml").write_text(text)
    with pytest.raises(MemkitError, match=cause):
        read_toml(home / "memkit.toml")
    with pytest.raises(MemkitError, match=cause):
        shared_settings(text.encode())
    assert epoch_in(text.encode()) == 1


def test_a_log_line_of_countless_values_is_skipped_and_one_of_countless_commas_is_not(home):
    log = claude_log(home, "s", ["Read this table.", "1," * 1_100_000])
    log.write_text(log.read_text() + json.dumps({"type": "user", "rows": [0] * 1_100_000}) + "\n")
    session, turns = read(log)
    assert [len(turn.text) for turn in turns] == [16, 2_200_000]
    assert session.skipped == {"line of over 1,000,000 values": 1}


def test_endless_input_is_refused_before_it_is_read(memkit):
    assert "over 4 MB" in memkit("handoff", "new", "-", stdin="word " * 1_000_000, status=1).stderr
    assert not (memkit.wiki / "handoffs").exists()
