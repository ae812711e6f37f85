"""Compares statements by their words, in any language.

One changed word can reverse a statement, so a repeat has the same words, and any doubt keeps two apart. A
denial that is missing from the lists here is therefore never taken for a repeat; it only goes unnamed.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from indexer.text.analysis import STOP_WORDS, normalise
from indexer.text.folding import UNSPACED
from indexer.text.sentences import sentences
from indexer.text.stemming import stem


class Relation(Enum):
    SAME = auto()  # the same words, give or take their form and the order of clauses
    OPPOSITE = auto()  # one denies what the other affirms
    DIFFERS = auto()  # mostly the same words: another value or order, or a wider or narrower statement
    UNRELATED = auto()


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These deny what follows them. The second kind may stand after what it denies, and so takes its whole clause.
_DENIALS = _set_of(
    """not no nor neither avoid kein keine keinen keinem keiner niemals nunca jamás ne pas jamais não non geen
    nooit aldrig nigdy nikdy nem nu tidak jangan không đừng asla не нет нельзя никогда ні ніколи δεν μην
    لا لم لن לא אל"""
)
_LATE_DENIALS = _set_of("nicht nie niet inte ikke değil नहीं मत ない")
_EXCEPTIONS = _set_of("if unless until without except")
_ENDS_DENIAL = _EXCEPTIONS | _set_of("because since so")
# A clause that starts so limits the one beside it.
_LIMITS = _EXCEPTIONS | _set_of("but only for on in while before after wenn falls si se если 如")
_EMPTY = _set_of("a an the please do does is are be you we should must")
# These say who wants something, or that it lasts, and not what is wanted.
_FRAME = (STOP_WORDS - _set_of("if only from or more most all some other can could i my this")) | _set_of(
    """always ever again anymore here prefer prefers wants use uses using need needs remember make let said
    told ok okay yes actually instead"""
)
_SPELLINGS = (
    (r"\b(?:cannot|can't)\b", "can not"),
    (r"\bwon't\b", "will not"),
    (r"\b(?:never|dont|no longer)\b|n't\b|\bstop(?= \w+ing\b)", " not"),
    (r"\b(?:instead of|rather than)\b", "instead not"),
    (r"\b(?:from now on|going forward|in (?:the )?future)\b", "always"),
    (r"\b(?:whenever|when)\b", "if"),
    (r"(?<=\w)'(?:s|m|d|re|ve|ll)\b", ""),
    (r"\bin this (?:project|repo|repository|codebase)\b", "here"),
    (r"\bthe user\b", "i"),
    (r"\bi (?=(?:do(?:es)? not )?(?:prefer|want|said|told))", ""),
    (r"\bn'", "ne "),
    ("不要|不再|禁止|不(?![同过然错仅断管])|没有?|勿|(?<![特区识分级类个])别(?![的人名])|ไม่|อย่า", " not "),
    (r"ないで|ない|ません|않|(?<=지) ?[마말]|\b안\b", " ない "),
)
_CLAUSE_END = r"[,;](?![!-~])|(?<![ -~])[,;]|\s[-–—]\s|\s(?=but\b|because\b|and\s+(?:do\s+)?not\b)"
_WORD = rf"ない|[{UNSPACED}]|[^\s{UNSPACED}]+"
_QUESTION = (
    r"(?i)[?؟吗][\W_]{0,5}$|^\W*(?:¿|(?:why|what|how|which)\b(?!\s+(?:I|we)\b|.*:)"
    r"|(?:should|shall|can|could|would|is|are|do|does|did)(?:n't)?\s+(?:i|we|you|it|there)\b)"
)
_CLOSE, _NEARLY_ALL = 0.6, 0.8
_MOST_PAIRS = 10_000  # of clauses; two long documents are never called opposites


class _Term(NamedTuple):
    stem: str
    denied: bool


class _Clause(NamedTuple):
    words: tuple[str, ...]  # the stems of all but the empty words
    terms: tuple[_Term, ...]  # of the words that tell what it is about
    limits: bool

    def stems(self, *, denied: bool) -> set[str]:
        return {term.stem for term in self.terms if term.denied == denied} - _DENIALS


class _Sentence(NamedTuple):
    clauses: tuple[_Clause, ...]
    asks: bool

    @property
    def terms(self) -> tuple[_Term, ...]:
        return tuple(term for clause in self.clauses for term in clause.terms)

    @property
    def orders(self) -> list[tuple[str, ...]]:
        """Its words, starting from each clause in turn."""
        turned = (self.clauses[start:] + self.clauses[:start] for start in range(len(self.clauses[:8])))
        return [(*(word for clause in order for word in clause.words), "?" * self.asks) for order in turned]


def compare(one: str, other: str) -> Relation:
    """Return how two statements relate. Either may be several sentences."""
    first, second = _sentences(one), _sentences(other)
    if _is_repeat(first, second) if first else one.split() == other.split():
        return Relation.SAME
    pairs = sum(len(s.clauses) for s in first) * sum(len(s.clauses) for s in second)
    if pairs <= _MOST_PAIRS and (_denies(first, second) or _denies(second, first)):
        return Relation.OPPOSITE
    is_close = min(share(one, other), share(other, one)) >= _CLOSE
    return Relation.DIFFERS if is_close else Relation.UNRELATED


def share(text: str, other: str) -> float:
    """Return the share of the telling words of `text` that `other` has too."""
    words = set(telling_stems(text))
    return len(words.intersection(telling_stems(other))) / len(words) if words else 0.0


def telling_stems(text: str) -> list[str]:
    """Return the stems of the words that tell what `text` is about, in order."""
    return [term.stem for sentence in _sentences(text) for term in sentence.terms]


def says(source: str, claim: str) -> bool:
    """Tell whether `source` states all of `claim`: in the same words, with the same sense, as no question.

    The claim may leave out whole clauses, but not a word of a clause that it takes, nor its condition.
    """
    stated = [part for sentence in _sentences(source) if not sentence.asks for part in _parts(sentence)]
    claimed = _sentences(claim)
    for sentence in claimed:
        rest = sentence.terms
        while rest:
            taken = max((len(part) for part in stated if rest[: len(part)] == part), default=0)
            if not taken:
                return False
            rest = rest[taken:]
    return any(sentence.terms for sentence in claimed) and not any(sentence.asks for sentence in claimed)


def _is_question(text: str) -> bool:
    return bool(re.search(_QUESTION, normalise(text).replace("’", "'")))


def has_denial(text: str) -> bool:
    clauses = (clause for sentence in _sentences(text) for clause in sentence.clauses)
    return any(clause.stems(denied=True) or not _DENIALS.isdisjoint(clause.words) for clause in clauses)


def _is_repeat(first: tuple[_Sentence, ...], second: tuple[_Sentence, ...]) -> bool:
    return len(first) == len(second) and all(
        sorted(one.terms) == sorted(other.terms) and not set(one.orders).isdisjoint(other.orders)
        for one, other in zip(first, second, strict=True)
    )


def _denies(first: tuple[_Sentence, ...], second: tuple[_Sentence, ...]) -> bool:
    """Tell whether `second` affirms what a clause of `first` denies, and nowhere denies it too."""
    for one in (sentence for sentence in first if not sentence.asks):
        on_subject = [clause for other in second if _same_case(one, other) for clause in other.clauses]
        for denied in filter(None, (clause.stems(denied=True) for clause in one.clauses)):
            least = _NEARLY_ALL * len(denied)
            senses = {
                s for c in on_subject for s in (True, False) if len(denied & c.stems(denied=s)) >= least
            }
            if senses == {False}:
                return True
    return False


def _same_case(one: _Sentence, other: _Sentence) -> bool:
    """Tell whether `other` states something on the subject of `one`, and under its conditions."""
    mine, theirs = ({term.stem for term in sentence.terms} for sentence in (one, other))
    is_excepted = not _EXCEPTIONS.isdisjoint(
        mine - theirs
    )  # "never commit without tests", "commit with tests"
    return len(mine & theirs) >= _CLOSE * min(len(mine), len(theirs)) and not (other.asks or is_excepted)


def _parts(sentence: _Sentence) -> Iterator[tuple[_Term, ...]]:
    """Yield what can be taken from a sentence: each clause, or if one limits another, all of them."""
    clauses = [clause for clause in sentence.clauses if clause.terms]
    if any(clause.limits for clause in clauses):
        for start in range(len(clauses)):
            yield tuple(term for clause in clauses[start:] + clauses[:start] for term in clause.terms)
    else:
        yield from (clause.terms for clause in clauses)
        # "Run the tests before you commit" is "Before you commit, run the tests".
        for terms in (clause.terms for clause in clauses):
            yield from (terms[at:] + terms[:at] for at, t in enumerate(terms) if t.stem in ("befor", "after"))


@lru_cache(maxsize=4096)
def _sentences(text: str) -> tuple[_Sentence, ...]:
    found, in_denied_list = [], False
    # A prompt's sentences often start in lower case.
    for sentence in (part for whole in sentences(text) for part in re.split(r"(?<=\w\w[.!?]) ", whole)):
        plain, is_item = re.subn(r"^(?:[-*+•]|\d+[.)]) ", "", normalise(sentence).replace("’", "'"))
        for pattern, spelling in _SPELLINGS:
            plain = re.sub(pattern, spelling, plain, flags=re.IGNORECASE)
        # A denial reaches over the commas of a list.
        is_list = re.search(r",[^,;]*\bn?or\b[^,;]*$|,[^,]*,\s*and\b", plain)
        pieces = [plain] if is_list else re.split(_CLAUSE_END, plain, flags=re.IGNORECASE)
        clauses, denied = [], in_denied_list and bool(is_item)
        for piece in pieces:
            clauses.append(_clause(piece, denied))
            denied |= clauses[-1].words[-1:] == ("not",)  # as in "Never, ever push"
        if clauses := [clause for clause in clauses if clause.words]:
            found.append(_Sentence(tuple(clauses), _is_question(sentence)))
        if not is_item:
            in_denied_list = plain.endswith(":") and " not" in plain
    return tuple(found)


def _clause(text: str, denied: bool) -> _Clause:
    # Flags keep their case and dashes; other signs stay within a word, as in `C++`, `>=` or `db/pool.py`.
    bare = (
        word.lstrip("\"'`*_([{“‘«¿¡").rstrip("\"'`*_)]}”’».,;:!?。、") for word in re.findall(_WORD, text)
    )
    words = [word if word.startswith("-") else word.casefold() for word in bare if word]
    denied |= not _LATE_DENIALS.isdisjoint(words)
    kept, terms = [], []
    for word in words:
        key = stem(word) if word.isalpha() and word not in _DENIALS and len(word) > 1 else word
        denied &= word not in _ENDS_DENIAL
        # "Not always" is not "never".
        if word not in _EMPTY and (word != "always" or denied):
            kept.append(key)
        if word in _DENIALS and not denied:
            denied = True
        elif word not in _LATE_DENIALS and (word not in _FRAME or (denied and word in ("always", "not"))):
            terms.append(_Term(key, denied))
    limits = not _LIMITS.isdisjoint(words[:1]) or text.lstrip().startswith(('"', "“"))  # or is a quotation
    return _Clause(tuple(kept), tuple(terms), limits)
