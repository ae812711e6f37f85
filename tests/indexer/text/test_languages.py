"""Finding and comparing words in languages other than English."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.search.excerpts import matched_spans
from indexer.text.folding import RESERVED, fold
from indexer.text.stemming import indexed_stems, stem
from indexer.text.words import comparable_words, content_words, language_of, words_in
from tests.kit.vaults import Vault, session_page

FORMS = [
    ("Мы удалили старые таблицы", "таблица"),
    ("Учёт заказов сломан", "УЧЕТ"),
    ("Помилка з налаштуваннями", "налаштування"),
    ("Οι συνδέσεις έπεσαν", "ΣΥΝΔΕΣΗ"),
    ("تم تحديث الخَادِم", "خادم"),
    ("أُضيف إعداد جديد", "اعداد"),
    ("הַשָּׁרָת נפל", "השרת"),
    ("फ़ाइलों को हटाया", "फाइल"),
    ("Der Fußtext fehlt", "FUSSTEXT"),
    ("Die Verbindungen brechen ab", "Verbindung"),
    ("Wir haben den Schlüssel geändert", "schluessel"),
    ("Las migraciones fallaron", "fallar"),
    ("Nous avons déployé le correctif", "déployer"),
    ("As configurações estão erradas", "configuração"),
    ("Abbiamo cancellato le tabelle", "cancellare"),
    ("Usunęliśmy błędne rekordy z bazy", "rekordów"),
    ("Połączenie zerwane", "polaczenie"),
    ("Dosyaları sildik, İzin yok", "dosya"),
    ("Sınır aşıldı", "SINIR"),
    ("Tietokannassa ei ole tauluja", "taulu"),
    ("Cập nhật đường dẫn", "duong"),
    ("Port ٨٠٨٠", "8080"),
]


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path / "vault")


def test_another_form_of_a_word_finds_its_page_and_no_other(vault):
    vault.write(
        {
            f"{n}.md": session_page(f"p{n}", f"user: {said}", "agent: Noted.")
            for n, (said, _) in enumerate(FORMS)
        }
    )
    assert {query: vault.search(query) for _, query in FORMS} == {
        query: [f"{number}.md"] for number, (_, query) in enumerate(FORMS)
    }


def test_marks_that_spell_another_word_are_kept():
    assert all(stem(one) != stem(other) for one, other in [("かき", "かぎ"), ("कुल", "काल"), ("ป่า", "ป้า")])


def test_the_form_that_was_typed_ranks_first_and_phrases_stay_whole(vault):
    vault.write({"a.md": "Wir haben die Verbindungen geprüft.", "b.md": "Wir haben die Verbindung geprüft."})
    assert vault.search("Verbindungen") == ["a.md", "b.md"]
    assert vault.search("Verbindung") == ["b.md", "a.md"]
    assert vault.search('"Verbindung geprüft"') == ["b.md"]


def test_an_english_page_gets_no_foreign_stems(vault):
    vault.write({"de.md": "Das ist nicht gut", "en.md": "We use the MIT licence for all of the die casts."})
    assert vault.search("Cast") == ["en.md"]
    assert vault.search("casten") == []


def test_an_edited_page_leaves_none_of_its_words_behind(vault):
    vault.write({"a.md": "\n\n".join(said for said, _ in FORMS), "b.md": "Die Verbindungen sind weg"})
    assert vault.search("Verbindung") == ["b.md", "a.md"]
    vault.write({"a.md": "plain", "b.md": "plain"})
    words = [word for (word,) in vault.index.rows("SELECT term FROM vocabulary") if word[0] != "\ue000"]
    assert words == ["a", "b", "plain"]


def test_an_excerpt_marks_the_other_form(vault):
    assert matched_spans("Большие таблицы", {stem("таблица")}) == [(8, 15, stem("таблица"))]


def test_function_words_go_only_where_the_language_is_told():
    assert content_words("Warum haben wir die Verbindung geändert?") == ["verbindung", "geändert"]
    assert content_words("Почему мы откатили миграцию?") == ["откатили", "миграцию"]
    assert content_words("the MIT licence") == ["mit", "licence"]


def test_two_texts_that_say_one_thing_have_the_same_comparable_words():
    assert comparable_words("Не удаляй таблицы") == comparable_words("удалять таблицу")
    assert comparable_words("清理缓存 getUser") == ["清 理", "理 缓", "缓 存", "getus", "get", "user"]
    one, other = "Wir prüfen die Verbindungen", "Verbindung prüfen"
    assert language_of(one) == "german"
    assert sorted(comparable_words(one, "german")) == sorted(comparable_words(other, "german"))


@given(st.text(st.characters(max_codepoint=0xE100, exclude_categories=["Cs", "Cn"]), max_size=8))
def test_no_text_brings_in_the_indexs_own_words(text):
    assert not any(ord(character) in RESERVED for character in fold(text + "\ue000\ue002"))


@given(st.lists(st.sampled_from([word for said, _ in FORMS for word in said.split()]), max_size=5))
def test_every_word_of_a_text_is_asked_for_as_it_was_indexed(words):
    text = " ".join(words)
    assert set(map(stem, words_in(text))) == indexed_stems(text)


def test_english_with_accents_and_arrows_loads_no_stemmer():
    code = "from indexer.text.words import *; import sys; comparable_words('the café → it — naïve')"
    done = subprocess.run(
        [sys.executable, "-c", f"{code}; print('Stemmer' in sys.modules)"], capture_output=True
    )
    assert done.stdout.strip() == b"False"
