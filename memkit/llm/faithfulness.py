"""Checks a model's sentence against the text that it cites. No model takes part.

These checks compare words, so they are a floor: they catch what is invented, misplaced or plainly
turned round, and cannot catch every change of meaning.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from indexer.text.analysis import STOP_WORDS, normalise
from indexer.text.folding import UNSPACED
from indexer.text.languages import languages_of
from indexer.text.phrasing import listed
from indexer.text.statements import Relation, compare, has_denial
from indexer.text.stemming import stem
from indexer.text.subjects import EMPTY_WORDS
from indexer.text.words import words_in
from memkit.llm.swaps import swapped

_SHARE_ANYWHERE = 0.6
_SHARE_TOGETHER = 0.5
_CLOSE_WORDS = 60
_FIRST_NON_LATIN = "\u0370"
_OTHER_SCRIPT_SHARE = 0.25  # the rest may be names from the code
_QUOTATION_CHARACTERS = 40


# How a summary reports on a conversation; the turns themselves need not hold these words.
_REPORTING = frozenset(
    "user agent assistant asked wants wanted noted decided chose chosen agreed confirmed found".split()  # noqa: SIM905
)
_NUMBER_WORDS = {
    word: str(value)
    for value, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
    )
}

_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_THOUSANDS = re.compile(r"(?<=\d)[,_](?=\d{3}(?!\d))")
_TOKEN = re.compile(rf"(?:(?![{UNSPACED}])[\w./\\@$~-])+")
_NAME_LIKE = re.compile(r"\w[./\\@]\w|[^\W_]_|_[^\W_]|^--?[A-Za-z]|[a-z][A-Z]|[A-Za-z]\d|^[A-Z]{3,}$|^[$.]\w")
_CAPITALISED = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_ACRONYM = re.compile(r"[A-Z]{2,5}")
_CODE_SPAN = re.compile(r"`([^`\s]+)`")
_ABBREVIATIONS = ("e.g", "i.e", "and/or")


def _plain(text: str) -> str:
    text = re.sub(r"(?i)n['’]t\b", " not", normalise(text))
    return _THOUSANDS.sub("", text)


def _key(word: str) -> str:
    return _NUMBER_WORDS.get(word) or stem(word)


def _is_content(word: str) -> bool:
    return word not in STOP_WORDS and word not in EMPTY_WORDS and word not in _REPORTING


class _Text:
    def __init__(self, text: str) -> None:
        self.plain = _plain(text)
        self.folded = " ".join(self.plain.casefold().split())
        self.words = words_in(self.plain)
        self.keys = [_key(word) for word in self.words if _is_content(word)]

    @cached_property
    def numbers(self) -> set[str]:
        spelled = {_NUMBER_WORDS[word] for word in self.words if word in _NUMBER_WORDS}
        return {*_NUMBER.findall(self.plain), *spelled}

    @cached_property
    def language(self) -> str:
        """Return the script of most of its prose, or for Latin letters the language; empty for English."""
        foreign = [word for word in self.words if max(word) >= _FIRST_NON_LATIN]
        if foreign and _OTHER_SCRIPT_SHARE * len(self.words) <= len(foreign):
            scripts = Counter(unicodedata.name(max(word), "?").split()[0] for word in foreign)
            return scripts.most_common()[0][0]
        return next(iter(languages_of(self.words)), "")


_analysed = lru_cache(maxsize=512)(_Text)


def why_unsupported(claim: str, evidence: Sequence[str]) -> str:
    """Return why the texts in `evidence` do not support `claim`; empty if they do."""
    if missing := [name for names in missing_names(claim, evidence) for name in names]:
        return f"the text that it cites lacks {in_backticks(missing)}"
    shared = shared_words(claim, evidence)
    return shared.reason if shared.are_few else why_turned_round(claim, evidence)


class Shared(NamedTuple):
    """Counts of a claim's content words."""

    words: int
    anywhere: int  # in the evidence
    together: int  # in one stretch of each text

    @property
    def are_few(self) -> bool:
        return self.anywhere < _SHARE_ANYWHERE * self.words or self.together < _SHARE_TOGETHER * self.words

    @property
    def reason(self) -> str:
        return f"its source holds only {self.together} of its {self.words} words"


def shared_words(claim: str, evidence: Sequence[str]) -> Shared:
    wanted, sources = set(_analysed(claim).keys), [_analysed(text).keys for text in evidence]
    together = {key for keys in sources for key in _closest(wanted, keys)}
    return Shared(len(wanted), len(wanted & {key for keys in sources for key in keys}), len(together))


def why_turned_round(claim: str, evidence: Sequence[str]) -> str:
    """Return how `claim` negates `evidence`, or which two words it swaps; empty if it does neither."""
    if any(compare(claim, text) is Relation.OPPOSITE for text in evidence):
        return (
            "it denies what its source affirms" if has_denial(claim) else "it affirms what its source denies"
        )
    pair = swapped(claim, evidence)
    return f"{pair[0]} and {pair[1]} stand the other way round in its source" if pair else ""


class Missing(NamedTuple):
    exact: list[str]  # paths, identifiers, figures and proper names, which must be copied
    loose: list[str]  # acronyms and counts in words, which a faithful summary may bring in


def missing_names(claim: str, evidence: Sequence[str]) -> Missing:
    """Return the names and numbers in `claim` that no text of `evidence` holds."""
    said, sources = _analysed(claim), [_analysed(text) for text in evidence]

    def absent(numbers: Iterable[str]) -> list[str]:
        return [n for n in dict.fromkeys(numbers) if not any(n in source.numbers for source in sources)]

    names = []
    quoted = said.folded.rstrip(".…")
    if len(quoted) < _QUOTATION_CHARACTERS or not any(quoted in source.folded for source in sources):
        names = [part for name in _names(said.plain) for part in _missing_parts(name, sources)]
        # German gives every noun a capital, and a translation may spell a name its own way.
        is_plain = said.language != "german" and not is_translated(claim, evidence)
        proper = _CAPITALISED.findall(said.plain) if is_plain else ()
        names += [
            word
            for word in proper
            if _is_content(word.lower()) and not any(_key(word.lower()) in s.keys for s in sources)
        ]
    acronyms = [name for name in names if _ACRONYM.fullmatch(name)]
    counts = absent(_NUMBER_WORDS[word] for word in said.words if word in _NUMBER_WORDS and word != "one")
    exact = [*(name for name in names if name not in acronyms), *absent(_NUMBER.findall(said.plain))]
    return Missing(list(dict.fromkeys(exact)), acronyms + counts)


def in_backticks(names: Sequence[str]) -> str:
    return listed([f"`{name}`" for name in names], 4)


def is_translated(claim: str, evidence: Sequence[str]) -> bool:
    """Return whether `claim` is in another script or language than each text of `evidence`."""
    return all(_analysed(claim).language != _analysed(text).language for text in evidence)


def _names(text: str) -> list[str]:
    """Return the paths, flags, identifiers and whatever stands alone in backticks."""
    tokens = (token.rstrip("./\\-") for token in _TOKEN.findall(text))
    named = [t for t in tokens if _NAME_LIKE.search(t) and not re.fullmatch(r"[\d.]+[a-z]{0,3}", t)]
    spans = [token.rstrip("./\\-") for span in _CODE_SPAN.findall(text) for token in _TOKEN.findall(span)]
    return [name for name in dict.fromkeys(named + spans) if name and name.lower() not in _ABBREVIATIONS]


def _missing_parts(name: str, sources: list[_Text]) -> list[str]:
    """Return the name if no source has it. Prose joins names to words, as in `GPU-bound` or `get/set`."""
    if _occurs(name, sources):
        return []
    if re.fullmatch(r"\w+(?:/\w+)+", name) and all(_occurs(part, sources) for part in name.split("/")):
        return []
    if re.fullmatch(r"\w+(?:-[^\W\d_]+)+", name) and _NAME_LIKE.search(first := name.partition("-")[0]):
        return _missing_parts(first, sources)
    return [name]


def _occurs(name: str, sources: list[_Text]) -> bool:
    """Return whether a source holds the whole name: `pool.py` is in `db/pool.py`, not in `spool.py`."""
    name = name.casefold().removeprefix("./")
    whole = re.compile(rf"{re.escape(name)}(?<![a-z0-9_].{{{len(name)}}})(?![a-z0-9_])")
    return any(whole.search(source.folded) for source in sources)


def _closest(wanted: set[str], keys: list[str]) -> set[str]:
    """Return the most of `wanted` that one stretch of `keys` holds. A long turn has any word somewhere."""
    hits = [(place, key) for place, key in enumerate(keys) if key in wanted]
    best: set[str] = set()
    held: Counter[str] = Counter()
    left = 0
    for place, key in hits:
        held[key] += 1
        while hits[left][0] <= place - _CLOSE_WORDS:
            held -= Counter([hits[left][1]])
            left += 1
        if len(held) > len(best):
            best = set(held)
    return best
