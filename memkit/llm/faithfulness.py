"""Checks a model's sentence against the text that it cites. No model takes part.

These checks compare words, so they are a floor: they catch what is invented, misplaced or plainly
turned round, and cannot catch every change of meaning.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from indexer.text.analysis import STOP_WORDS, identifier_parts, normalise
from indexer.text.folding import UNSPACED
from indexer.text.languages import languages_of
from indexer.text.statements import Relation, compare, has_denial
from indexer.text.stemming import stem
from memkit.llm.swaps import swapped

FEW_WORDS = "its source holds only"

_SHARE_ANYWHERE = 0.6
_SHARE_TOGETHER = 0.5
_CLOSE_WORDS = 60
_FIRST_NON_LATIN = "\u0370"
_OTHER_SCRIPT_SHARE = 0.25  # the rest may be names from the code
_QUOTATION_CHARACTERS = 40


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# How a summary reports on a conversation; the turns themselves need not hold these words.
_REPORTING = _set_of(
    """user agent assistant developer asked asks wanted wants requested said says noted explained decided
    decision chose chosen agreed confirmed found reason must needs need needed now also since due via
    using used uses use let lets"""
)
# True of nearly any session, so a sentence of these alone tells nothing.
_FILLER = _set_of(
    """various several many multiple number general overall thing stuff topic matter aspect detail item
    discuss discussion talk conversation session chat cover review consider explore look check work task
    issue problem bug error change update improve improvement fix make made address resolve handle complete
    finish perform progress help provide code codebase project file software system feature implement
    implementation functionality solution approach step result outcome success successfully important
    relevant necessary appropriate different related question answer information summary good fine well
    okay ok great perfect thanks yes sure went go done run ran test pass everything something happen take
    took place way forward plan next team technical development idea point new first see get got along
    continue expected future reach around"""
)
_NEGATIONS = _set_of("not no never cannot without neither nor avoid avoided avoids instead rather")
_NUMBER_WORDS = {
    word: str(value)
    for value, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
    )
}

_WORD = re.compile(rf"[{UNSPACED}]+|[^\W_{UNSPACED}]+")
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_THOUSANDS = re.compile(r"(?<=\d)[,_](?=\d{3}(?!\d))")
SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n+")
_TOKEN = re.compile(rf"(?:(?![{UNSPACED}])[\w./\\@$~-])+")
_NAME_LIKE = re.compile(r"\w[./\\@]\w|[^\W_]_|_[^\W_]|^--?[A-Za-z]|[a-z][A-Z]|[A-Za-z]\d|^[A-Z]{3,}$|^[$.]\w")
_CAPITALISED = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_ACRONYM = re.compile(r"[A-Z]{2,5}")
_CODE_SPAN = re.compile(r"`([^`\s]+)`")
_ABBREVIATIONS = _set_of("e.g i.e and/or")


def _plain(text: str) -> str:
    text = re.sub(r"(?i)n['’]t\b", " not", normalise(text))
    return _THOUSANDS.sub("", text)


def words_of(text: str) -> list[str]:
    """Return the words in lower case, with identifiers split and unspaced scripts in pairs."""
    words: list[str] = []
    for run in _WORD.findall(text):
        if run.isascii():
            words += [run] if run.islower() else map(str.lower, identifier_parts(run))
        elif re.match(f"[{UNSPACED}]", run):
            words += [run[start : start + 2] for start in range(max(1, len(run) - 1))]
        else:
            words.append(run.lower())
    return words


def _key(word: str) -> str:
    return _NUMBER_WORDS.get(word) or stem(word)


def _is_content(word: str) -> bool:
    return word not in STOP_WORDS and word not in _REPORTING and word not in _NEGATIONS


class _Text:
    def __init__(self, text: str) -> None:
        self.plain = _plain(text)
        self.folded = " ".join(self.plain.casefold().split())
        self.words = words_of(self.plain)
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
        return f"{listed(missing)} not in the text that it cites"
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
        return f"{FEW_WORDS} {self.together} of its {self.words} words"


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
        # German gives every noun a capital.
        proper = () if "german" in languages_of(said.words) else _CAPITALISED.findall(said.plain)
        names += [
            word
            for word in proper
            if _is_content(word.lower()) and not any(_key(word.lower()) in s.keys for s in sources)
        ]
    acronyms = [name for name in names if _ACRONYM.fullmatch(name)]
    counts = absent(_NUMBER_WORDS[word] for word in said.words if word in _NUMBER_WORDS and word != "one")
    exact = [*(name for name in names if name not in acronyms), *absent(_NUMBER.findall(said.plain))]
    return Missing(list(dict.fromkeys(exact)), acronyms + counts)


def listed(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names[:4])


def is_translated(claim: str, evidence: Sequence[str]) -> bool:
    """Return whether `claim` is in another script or language than each text of `evidence`."""
    return all(_analysed(claim).language != _analysed(text).language for text in evidence)


def is_negated(claim: str) -> bool:
    return not _NEGATIONS.isdisjoint(_analysed(claim).words)


def has_names(claim: str) -> bool:
    return bool(_names(_plain(claim)) or _NUMBER.search(claim))


def is_vague(claim: str) -> bool:
    """Return whether it could be said of nearly any session."""
    said = _Text(claim)
    telling = set(said.keys) - _filler_stems()
    return len(telling) < (1 if _names(said.plain) else 2) or len(said.words) < 3


def telling_words(text: str) -> dict[str, str]:
    """Return the words that someone might search for, by their stems, in order."""
    return dict(pair for run in _WORD.findall(normalise(text)) for pair in _telling_in(run))


@lru_cache(maxsize=1 << 16)
def _telling_in(run: str) -> list[tuple[str, str]]:
    words = (word for word in words_of(run) if _is_content(word) and not word.isdigit())
    pairs = ((stem(word), word) for word in words if len(word) > (2 if word.isascii() else 1))
    return [(key, word) for key, word in pairs if key not in _filler_stems()]


@cache
def _filler_stems() -> frozenset[str]:
    return frozenset(map(stem, _FILLER))


def closest_words(claim: str, text: str, size: int = 300) -> str:
    """Return about `size` characters of `text`, where it has most in common with `claim`."""
    wanted = set(_Text(claim).keys)
    sentences = SENTENCE_END.split(text)
    pieces = [s[start : start + size] for s in sentences for start in range(0, len(s), size // 2)] or [""]
    return max(pieces, key=lambda piece: len(wanted.intersection(map(_key, words_of(piece)))))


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
