"""Reading a file however it was saved, and saving it the same way."""

import pytest

from indexer.syntax.files import decode
from tests.kit.vaults import Vault

SAVED = [
    ("cp1252", "Café crème", "cafe"),
    ("cp1252", "Price: 5 € for the façade", "facade"),
    ("cp1252", "It’s “done” – a naïve résumé…", "resume"),
    ("cp1252", "Müller ändert die Größe.", "Müller"),
    ("cp1252", "São Paulo: coração e ação", "coração"),
    ("cp1251", "Мука", "мука"),
    ("cp1251", "Заметка о пуле", "заметка"),
    ("cp1251", "Пул соединений увеличили до двадцати, потому что оплата зависала.", "оплата"),
    ("gbk", "数据库连接池", "连接池"),
    ("gbk", "我们把连接池的大小改成了二十，因为结账总是超时。", "超时"),
    ("shift_jis", "接続プール", "プール"),
    ("shift_jis", "決済が遅いので、接続プールの上限を二十に増やしました。", "決済"),
    ("cp949", "결제가 느려서 연결 풀의 크기를 스무 개로 늘렸습니다.", "결제"),
]
ENGLISH = "The pool was raised after the outage.\n" * 300


@pytest.mark.parametrize(("encoding", "said", "word"), SAVED)
@pytest.mark.parametrize(
    "form", ["{0}", "---\r\ntype: note\r\n---\r\n\r\n{0}\r\n", "{1}{0}\n{1}", "{0}\n" * 200]
)
def test_a_code_page_is_read_and_kept(encoding, said, word, form):
    text = form.format(said, ENGLISH)
    decoded = decode(text.encode(encoding))
    assert decoded.text == text
    assert decoded.encode(f"{text}\n{word} 20\n") == f"{text}\n{word} 20\n".encode(encoding)


def test_pages_in_code_pages_are_found_by_their_words(tmp_path):
    vault = Vault(tmp_path / "vault")
    vault.write({f"{number}.md": said.encode(encoding) for number, (encoding, said, _) in enumerate(SAVED)})
    for number, (_, _, word) in enumerate(SAVED):
        assert f"{number}.md" in vault.search(word)


@pytest.mark.parametrize(("encoding", "said", "_"), SAVED)
def test_a_character_that_the_code_page_lacks_turns_the_file_into_utf8(encoding, said, _):
    assert decode(said.encode(encoding)).encode(f"{said} ✅") == f"{said} ✅".encode()


def test_bytes_that_are_no_text_survive_a_write():
    data = bytes(range(256)) * 3
    decoded = decode(data)
    assert decoded.encode(decoded.text) == data
