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
    ("cp1250", "Połączenia z bazą danych są zbyt wolne.", "połączenia"),
    ("cp1254", "Bağlantı havuzu yirmiye çıkarıldı, çünkü ödeme yavaştı.", "ödeme"),
    ("cp1255", "הגדלנו את מאגר החיבורים לעשרים", "מאגר"),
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


@pytest.mark.parametrize(
    ("encoding", "said", "_"), [row for row in SAVED if row[0] != "gbk"]
)  # it lacks none
def test_a_character_that_the_code_page_lacks_turns_the_file_into_utf8(encoding, said, _):
    assert decode(said.encode(encoding)).encode(f"{said} ✅") == f"{said} ✅".encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["# Pool\r\n\r\nThe cap is 20.\r\n", "数据库连接池\n上限\n"])
def test_a_byte_order_mark_is_no_text_and_is_kept(encoding, text):
    data = f"\ufeff{text}".encode(encoding)
    assert decode(data).text == text and decode(data).encode(text) == data


@pytest.mark.parametrize("text", ["Пул соединений", "The pool is at 20 ✅", "数据库连接池"])
def test_utf8_that_is_cut_inside_a_character_is_still_utf8(text):
    assert decode(text.encode()[:-1]).text.startswith(text[:-1])


def test_bytes_that_are_no_text_survive_a_write():
    data = bytes(range(256)) * 3
    decoded = decode(data)
    assert decoded.encode(decoded.text) == data
