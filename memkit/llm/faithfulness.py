"""Checks a model's sentence against the text that it cites. No model takes part.

These checks compare words, so they are a floor: they catch what is invented, misplaced or plainly
turned round, and cannot catch every change of meaning.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import combinations, pairwise

from indexer.text.analysis import STOP_WORDS, identifier_parts, normalise
from indexer.text.folding import UNSPACED
from indexer.text.stemming import stem

_SHARE_ANYWHERE = 0.6
_SHARE_TOGETHER = 0.5
_CLOSE_WORDS = 60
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
_CLAUSE_END = re.compile(r"[.!?;:,](?:\s|$)|\s[-–—|]\s|[\n()。，]|\bbut\b")
_TOKEN = re.compile(rf"(?:(?![{UNSPACED}])[\w./\\@$~-])+")
_NAME_LIKE = re.compile(r"\w[./\\@]\w|[^\W_]_|_[^\W_]|^--?[A-Za-z]|[a-z][A-Z]|[A-Za-z]\d|^[A-Z]{3,}$|^[$.]\w")
_CAPITALISED = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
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
    def stances(self) -> set[tuple[str, str, bool]]:
        """Return each two neighbouring content words, and whether they are negated."""
        found: set[tuple[str, str, bool]] = set()
        for clause in _CLAUSE_END.split(self.plain):
            marked, negated = [], False
            for word in words_of(clause):
                negated |= word in _NEGATIONS
                if _is_content(word):
                    marked.append((_key(word), negated))
                    negated = False
            found.update(
                (left, right, before or between) for (left, before), (right, between) in pairwise(marked)
            )
        return found

    @cached_property
    def number_places(self) -> set[tuple[str, str]]:
        """Return each number with the word before it, and with the word after it."""
        tokens = re.findall(r"\d+(?:\.\d+)*|[^\W\d_]+", self.folded)
        places = {(f"{left} _", right) for left, right in pairwise(tokens) if right[0].isdigit()}
        return places | {(f"_ {right}", left) for left, right in pairwise(tokens) if left[0].isdigit()}


_analysed = lru_cache(maxsize=512)(_Text)


def why_unsupported(claim: str, evidence: Sequence[str]) -> str:
    """Return why the texts in `evidence` do not support `claim`; empty if they do."""
    said, sources = _Text(claim), [_analysed(text) for text in evidence]
    if missing := _missing_specifics(said, sources):
        return f"{', '.join(f'`{name}`' for name in missing[:4])} not in the text that it cites"
    wanted = set(said.keys)
    anywhere = wanted & {key for source in sources for key in source.keys}
    together = {key for source in sources for key in _closest(wanted, source.keys)}
    if len(anywhere) < _SHARE_ANYWHERE * len(wanted) or len(together) < _SHARE_TOGETHER * len(wanted):
        return f"only {len(together)} of its {len(wanted)} words stand together in the text that it cites"
    return _reversal(said, sources) or _swap(said, sources)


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


def _missing_specifics(said: _Text, sources: list[_Text]) -> list[str]:
    spelled = [_NUMBER_WORDS[word] for word in said.words if word in _NUMBER_WORDS and word != "one"]
    numbers = [*_NUMBER.findall(said.plain), *spelled]
    missing = [number for number in numbers if not any(number in source.numbers for source in sources)]
    quoted = said.folded.rstrip(".…")
    if len(quoted) < _QUOTATION_CHARACTERS or not any(quoted in source.folded for source in sources):
        known = {key for source in sources for key in source.keys}
        proper = [word for word in _CAPITALISED.findall(said.plain) if _is_content(word.lower())]
        absent = [name for name in _names(said.plain) if not _occurs(name, sources)]
        missing = [*absent, *missing, *(word for word in proper if _key(word.lower()) not in known)]
    return list(dict.fromkeys(missing))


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


def _reversal(said: _Text, sources: list[_Text]) -> str:
    if all(_NEGATIONS.isdisjoint(text.words) for text in (said, *sources)):
        return ""
    stances = set().union(*(source.stances for source in sources))
    for left, right, negated in sorted(said.stances - stances):
        if (left, right, not negated) in stances:
            return f"it {'denies what its source affirms' if negated else 'affirms what its source denies'}"
    return ""


def _swap(said: _Text, sources: list[_Text]) -> str:
    if len(said.numbers) < 2:
        return ""
    places = set().union(*(source.number_places for source in sources))
    for (here, first), (there, second) in combinations(sorted(said.number_places - places), 2):
        if first != second and {(here, second), (there, first)} <= places:
            return f"{first} and {second} stand the other way round in the text that it cites"
    return ""
