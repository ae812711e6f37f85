"""Turns a page's passages into the text that the full-text table holds for them."""

from indexer.syntax.passages import Passage
from indexer.syntax.turns import TOOL
from indexer.text.analysis import PASSAGE_END, searchable
from indexer.text.languages import language_word, languages_of, marked_stems
from indexer.text.words import words_in

_SAMPLED_PASSAGES = 6
_SAMPLED_CHARACTERS = 200


def body_text(passages: list[Passage]) -> str:
    """Return the text to index. Deleting a row needs exactly this again, so it rests on `passages` alone."""
    # A person often writes in one language while the agent answers in another.
    languages = _languages(passages, ("user", "page")) or _languages(passages, ("agent",))
    if languages:
        texts = (_with_stems(passage, languages) for passage in passages)
        return "".join([*texts, " ".join(map(language_word, languages))])
    text = searchable("".join([f"{passage.text} \x1e " for passage in passages]))
    return text.replace("\x1e", PASSAGE_END)


def _languages(passages: list[Passage], speakers: tuple[str, ...]) -> list[str]:
    said = [passage.text for passage in passages if passage.speaker in speakers]
    sample = [text[:_SAMPLED_CHARACTERS] for text in said[:: len(said) // _SAMPLED_PASSAGES + 1]]
    return languages_of(" ".join(sample).lower().split())


def _with_stems(passage: Passage, languages: list[str]) -> str:
    """Put the stems after the passage's own words, where they part no phrase."""
    words = [] if passage.speaker == TOOL else words_in(passage.text)
    stems = " ".join(stem for language in languages for stem in marked_stems(words, language))
    return f"{searchable(passage.text)} {stems} {PASSAGE_END} "
