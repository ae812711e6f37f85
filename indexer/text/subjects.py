"""Reduces a rule, a correction or a request to the words that say what it is about."""

from indexer.text.stemming import stem
from indexer.text.words import content_words

# How something is asked for or objected to. The steps of a task, such as "commit", are subjects here.
_MANNER = frozenset(
    """actually again already always anything anywhere aren avoid before after didn doesn don dont double
    else even ever every everything everywhere get go going good got hm hmm instead isn know let like look
    make maybe might must need needs never new no nope now oh ok okay one out over pls prefer pretty probably
    rather remember right said say see seems shouldn something still tell thanks think try unless until up
    use used uses using wait way well without wonder wondering wouldn yeah yep yes yet
    """.split()  # noqa: SIM905
)
_CHARACTERS = 2000


def subject_words(text: str) -> set[str]:
    words = content_words(text[:_CHARACTERS])
    return {stem(word) for word in words if word not in _MANNER and len(word) > 1 and not word.isdigit()}
