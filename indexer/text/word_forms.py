"""English words whose forms the Porter stemmer does not bring together."""

IRREGULAR = tuple(
    forms.split()
    for forms in """add added, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drive drove driven,
    eat ate eaten, fall fell fallen, feel felt, find found, fly flew flown, forget forgot forgotten,
    freeze froze frozen, get got gotten, give gave given, go went gone, grow grew grown, hang hung,
    hear heard, hide hid hidden, hold held, index indices, keep kept, know knew known, lead led, leave left,
    lose lost, make made, mean meant, meet met, override overrode overridden, pay paid, person people,
    rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen, sell sold,
    send sent, show shown, sing sang sung, speak spoke spoken, spend spent, stick stuck, take took taken,
    teach taught, tell told, think thought, throw threw thrown, understand understood, wear wore worn,
    win won, write wrote written""".split(",")  # noqa: SIM905
)

_BY_FORM = {form: forms for forms in IRREGULAR for form in forms}


def other_forms(word: str, stem: str) -> list[str]:
    """Return a word's irregular forms: `buy` for `bought`, and `bought` for `buying`."""
    guesses = (word, stem, stem + "e", stem[:-1] + "y" if stem.endswith("i") else stem)
    return next((_BY_FORM[guess] for guess in guesses if guess in _BY_FORM), [])
