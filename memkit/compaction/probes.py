"""Makes the searches that should find a page. The model never sees them."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from indexer.search.trial import rarities
from indexer.syntax.turns import TOOL
from memkit.compaction.material import Material
from memkit.compaction.questions import Question, configured_file, read_questions
from memkit.llm.faithfulness import SENTENCE_END, telling_words
from memkit.retention.queries import past_queries
from memkit.workspace.workspace import Workspace

_PER_PAGE = 6
_WORDS_PER_PROBE = 5
_FEWEST_WORDS = 3
_KEYWORDS = 40
_SENTENCES = 150
_FENCED = re.compile(r"(?s)```.*?```")


class Probe(NamedTuple):
    query: str
    origin: Literal["page", "search", "question"]
    answers: frozenset[str]  # refs
    question: Question | None = None  # the user's


def probes_for(workspace: Workspace, materials: Sequence[Material]) -> list[Probe]:
    """Return probes from these pages, the searches that led to them, and the user's questions."""
    probes = []
    if file := configured_file(workspace):
        questions = read_questions(workspace, file)
        probes += [
            Probe(question.text, "question", question.answers, question)
            for question in questions
            if question.answers
        ]
    searches = past_queries(workspace, [material.entry for material in materials])
    rarity: dict[str, float] = {}
    for material in materials:
        page = frozenset([material.entry.ref])
        probes += [Probe(query, "search", page) for query in searches[material.entry.path]]
        probes += [Probe(query, "page", page) for query in _from_page(workspace, material, rarity)]
    return probes


def _from_page(workspace: Workspace, material: Material, rarity: dict[str, float]) -> list[str]:
    """Return queries of the page's most frequent rare words, each from one sentence."""
    said = (_FENCED.sub("", turn.text) for turn in material.turns.values() if turn.speaker != TOOL)
    sentences = [telling_words(sentence) for text in said for sentence in SENTENCE_END.split(text)]
    frequent = Counter(key for words in sentences for key in words).most_common(_KEYWORDS)
    rarity |= rarities(workspace.index, [key for key, _ in frequent if key not in rarity])
    weight = {key: (1 + math.log(count)) * rarity[key] for key, count in frequent}
    keywords = ({key: word for key, word in words.items() if key in weight} for words in sentences)
    choices = [words for words in keywords if len(words) >= _FEWEST_WORDS]

    def worth(words: dict[str, str]) -> float:
        return sum(sorted(map(weight.__getitem__, words))[-_WORDS_PER_PROBE:])

    queries: dict[frozenset[str], str] = {}
    choices = sorted(choices, key=worth)[-_SENTENCES:]
    for _ in range(_PER_PAGE if choices else 0):
        sentence = max(choices, key=worth)
        best = frozenset(sorted(sentence, key=weight.__getitem__)[-_WORDS_PER_PROBE:])
        queries.setdefault(best, " ".join(word for key, word in sentence.items() if key in best))
        for key in best:  # so that the next probe is about something else
            weight[key] /= 2
    return list(queries.values())
