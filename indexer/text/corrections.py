"""Finds the sentences in which a user corrects an agent or states a preference, by their wording alone.

The prompt hook runs this, so the cues are looked up in tables: large patterns take too long to compile.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from indexer.text.typed import typed_paragraphs

# From this weight on, a sentence reads as a correction. A weaker one counts only if it comes back.
CLEAR = 2.0

# The ways in which people correct, each with its weight. `^` is the start of a clause.
_KINDS = (
    (  # it is meant to last
        3.0,
        """from now on, going forward, in future, in the future, next time, ^ always, ^ never, should always,
        should never, we always, we never, must always, must never, to always, to never, every time,
        each time, whenever, ^ remember, keep in mind, as a rule, in general, our convention, the convention,
        i prefer, we prefer, ^ prefer, i'd prefer, i would prefer, i'd rather, i would rather, i don't like,
        i do not like, i hate, not a fan, we don't use, we don't do, we do not use, in this repo,
        in this project, in this codebase, by convention, rule of thumb, source of truth, our policy,
        ^ tests first, ^ test first, write tests first, write the test first, write the tests first,
        before each, before every, after each, after every,
        ab jetzt, ab sofort, in zukunft, immer, niemals, siempre, nunca, de ahora en adelante,
        a partir de ahora, toujours, jamais, désormais, dorénavant, sempre, всегда, никогда, впредь""",
    ),
    (  # the agent went against what was said, or beyond it
        3.0,
        """i said, i told you, i asked you, i didn't say, i did not say, i didn't ask, i did not ask,
        i didn't tell, i never said, i never asked, who asked, how many times, you keep, you forgot,
        you always, you never, you ignored, you should have, you shouldn't, you should not, you must,
        supposed to, without asking, as i said, like i said, i already said, i already told, last time i,
        please stop, ^ quit, ask me, why did you, why are you, why do you, why would you,
        why didn't you, why aren't you""",
    ),
    (  # a prohibition
        2.0,
        """^ don't, ^ do not, let's not, ^ avoid, ^ stop, ^ we don't, ^ we do not, ^ no more, no need,
        we don't need, we don't want, i don't want, i do not want, we do not need, should not, shouldn't,
        must not, mustn't, not allowed, bitte nicht, bitte keine, no uses, no hagas, не надо, не нужно""",
    ),
    (  # a doubt, put as a question
        1.5,
        """shouldn't we, shouldn't it, shouldn't this, shouldn't that, should we not, do we need,
        do we really, do we still, do we even, don't we, can't we, couldn't we, why not, why do we,
        why are we, why is this, why is there, isn't, aren't, wouldn't, did you, have you, is this really,
        is that really, what's the point, i doubt, are you sure, are you using, would have thought,
        would have expected, i expected, pretty sure""",
    ),
    (  # a replacement, or a plain demand
        1.5,
        """^ use, ^ we use, ^ not, rather than, you should, you need to, you have to, like you to,
        want you to, i want all, i want every, that's wrong, this is wrong, that is wrong""",
    ),
    (  # one way over another, or an order of work
        1.0,
        """instead, let's use, just use, can we use, could we use, ^ only, do not,
        ^ keep, and not, should, must, always, never, don't, belong, belongs, make sure,
        ensure, before you, after you, when you, first, we already,
        already have, reuse, consistent, like we do,
        statt, en vez de, au lieu, вместо""",
    ),
    (  # displeasure
        1.0,
        """^ no ^, ^ hmm, ^ hm, ^ nope, ^ wait, hold on, wrong, that's not, this is not, not what, too much,
        too many, too long, too verbose, too complex, unnecessary, useless, pointless, overkill, hacky,
        ugly, duplicate, duplicated, duplication, duplicates, redundant, confusing, really,
        incorrect, not correct, not right, not good, not great, not useful, not so, not ok, not acceptable,
        messy, weird, strange, sloppy, yuck, ugh, wtf, omg, omfg, ffs, stupid, undo,
        revert, made up, make it up, nein, нет""",
    ),
    (  # it has come up before
        1.0,
        "again, still, same, double check, everywhere, anywhere, other places, more places, multiple times",
    ),
    (0.5, "can we, could we, i think, i feel, maybe, i wonder, wondering, not sure"),  # a suggestion
    (  # thinking aloud, or asking to be told
        -1.0,
        """^ if, what if, in theory, i guess, i assume, let's say, might, alternatively, brainstorm,
        summarize, can you explain, help me understand, ^ what, ^ when do, ^ where, ^ how do, ^ how does,
        ^ which""",
    ),
    (  # for this once
        -2.0,
        "for now, this time, just once, for this one, right now, yet",
    ),
)
_WITHOUT_SPACES = ["以后", "今后", "永远", "总是", "每次", "不要", "记住", "我说过", "今後", "必ず", "常に"]
_WITHOUT_SPACES += ["ないで", "禁止", "앞으로", "항상", "절대", "하지 마"]
_IDIOMS = ["never mind", "dont worry", "dont know", "dont care", "dont mind", "remember when", "immer noch"]
_IDIOMS += ["first one", "stop that"]
_LEAD_INS = frozenset("please pls and but so also just then now ok okay yes yeah actually".split())  # noqa: SIM905
_PERSONS = frozenset(("i", "me", "my", "we", "us", "our", "you", "your", "please", "let"))
_CUES = {
    " ".join(cue.replace("'", "").split()): kind
    for kind, (_, cues) in enumerate(_KINDS)
    for cue in cues.split(",")
}
_FIRST_PAIRS = {tuple(cue.split()[:2]) for cue in _CUES}
_LONGEST_CUE = 4
_FEWEST_WORDS = 3
_REMARK_CHARACTERS = 320


class Remark(NamedTuple):
    text: str  # the user's own words
    weight: float  # how much they read like a correction; 0 if not at all


def remarks_in(prompt: str, *, closing: bool = True) -> list[Remark]:
    """Split what the user typed into runs of whole sentences, short enough to quote, and weigh each."""
    runs: list[str] = []
    for paragraph in typed_paragraphs(prompt[:20_000], closing=closing):
        runs.append("")
        for sentence in re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", paragraph):
            if runs[-1] and len(runs[-1]) + len(sentence) > _REMARK_CHARACTERS:
                runs.append("")
            runs[-1] += f"{sentence}\n"
    remarks = [Remark(" ".join(run.split()), _weight(run)) for run in runs]
    if len(remarks) > 1 and _PERSONS.isdisjoint(re.findall("[a-z]+", " ".join(runs).lower())):
        # Long and impersonal, as a pasted review is: faint cues in it are chance.
        return [remark._replace(weight=remark.weight * (remark.weight >= CLEAR)) for remark in remarks]
    return remarks


def _weight(text: str) -> float:
    """Add up the kinds of cue that `text` has, each kind once."""
    if not text.isascii() and any(cue in text for cue in _WITHOUT_SPACES):
        return _KINDS[0][0]
    text = " ".join(text.lower().replace("'", "").replace("’", "").replace("\n", " . ").split())
    for idiom in _IDIOMS:
        text = text.replace(idiom, "")
    words = ["^"]
    for word in re.findall(r"\w+|[.,;:!?(–—]| - ", text):
        if not (words[-1] == "^" and (word in _LEAD_INS or not word[0].isalnum())):
            words.append(word if word[0].isalnum() else "^")
    if len(words) - words.count("^") < _FEWEST_WORDS - (
        words[1:2] in (["never"], ["always"], ["dont"], ["tests"])
    ):
        return 0.0
    if words[1:2] == ["no"] and words[3:4] in (
        ["in"],
        ["on"],
        ["here"],
        ["please"],
    ):  # "no emojis in commits"
        words[1] = "avoid"
    starts = [place for place, pair in enumerate(pairwise(words)) if pair in _FIRST_PAIRS]
    phrases = [" ".join(words[start : start + n]) for start in starts for n in range(2, _LONGEST_CUE + 1)]
    return max(0.0, sum(_KINDS[kind][0] for kind in {_CUES[cue] for cue in _CUES.keys() & (words + phrases)}))
