"""Which of a query's terms a text holds, and how much of the query they are."""

from indexer.search.pages import Ranking
from indexer.text.stemming import indexed_stems, stem


class Question:
    """A ranked query. A set of its terms is a number with a bit for each of `terms.known`."""

    def __init__(self, ranking: Ranking) -> None:
        terms = ranking.terms.known
        self.is_asked = ranking.query.is_question
        self.is_look_up = not self.is_asked and len(ranking.text.split()) < 3
        self.worth = {term.stem: term.passage_weight for term in terms}
        self._bits = {stem(word): 1 << n for n, term in enumerate(terms) for word in term.relatives}
        self._bits |= {term.stem: 1 << n for n, term in enumerate(terms)}
        self._pairs = [pair for pair in self._bits if " " in pair]  # of an unspaced script
        self._shares = {0: 0.0}

    def terms_in(self, text: str) -> int:
        stems, held = indexed_stems(text), 0
        for found in self._bits.keys() & stems:
            held |= self._bits[found]
        for pair in self._pairs:
            held |= self._bits[pair] * (pair.replace(" ", "") in text)
        return held

    def share(self, held: int) -> float:
        """Return the share of the query's weight that these terms have."""
        if held not in self._shares:
            weights = self.worth.values()
            self._shares[held] = sum(w for n, w in enumerate(weights) if held >> n & 1) / sum(weights)
        return self._shares[held]
