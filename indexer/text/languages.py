"""Tells the languages in Latin letters apart, and stems their words.

A word alone does not say whether it is German or English. So the index keeps it as it keeps an English one,
and adds its Snowball stem where the page tells the language. A query tries each language that the wiki has.
"""

from collections.abc import Collection, Iterable

from indexer.text.analysis import STOP_WORDS
from indexer.text.folding import RESERVED, snowball, unaccented

# The commonest words, which tell a language and nothing of a subject. By Snowball's name for the language.
# Of languages that tie, the earlier are taken.
_LATIN = {
    "german": """aber als am an auch auf aus bei beim bitte da das dass dem den denn der des die diese diesem
        diesen dieser dieses doch du durch ein eine einem einen einer eines er es für hab habe haben hat hatte
        ich ihr im in ist kann kein keine können mal mir mit muss nach nicht noch nur oder schon sich sie sind
        so soll über um und uns vom von wann war waren warum was weil welche wenn wer werden wie wieso wir
        wird wo wurde wurden zu zum zur""",
    "spanish": """a al como cómo con cuál cuando cuándo de del dónde el en era es esa ese eso esta está están
        este esto fue fueron ha han hay hemos la las le lo los más me mi muy no nos o para pero por porque que
        qué quién se ser si sin sobre son su sus un una y ya yo""",
    "french": """a à ai au aux avec avons c ce ces cette comment d dans de des du elle en est et été était il
        ils j je l la le les leur mais n ne nous on ont ou où par pas plus pour pourquoi qu quand que quel
        quelle qui quoi s sa sans se ses son sont sur tu un une vous y""",
    "portuguese": """a ao aos as com como da das de do dos e é ela ele em era essa esse esta está estão este
        eu foi foram isso já mais mas na não nas no nos o onde os ou para pela pelo por porque qual quando que
        quem são se sem ser seu sua tem um uma você""",
    "italian": """a abbiamo al alla anche che chi ci come con cosa da dal dei del della delle di dove e è era
        gli ha hanno ho i il in l la le lo ma nel nella non o per perché più quale quando questa questo se si
        sono stata stato su sul un una uno""",
    "dutch": """aan als bij dan dat de deze die dit door een en er geen heb hebben heeft het hoe ik in is je
        kan maar met moet naar niet nog of om ook op te uit van voor waar waarom wanneer was wat we welke werd
        wij worden wordt zijn""",
    "polish": """a aby ale bo był była było być co czy dla dlaczego do gdzie i jak jest jeśli już kiedy która
        które który lub ma może na nie o od oraz po przez przy są się ta tak tego ten to w z za ze że""",
    "turkish": """ama ben bir biz bu çok da daha de değil en gibi hangi her için ile ise kadar ki mi mı mu mü
        nasıl ne neden nerede niye o olan olarak sonra şu ve veya ya""",
    "swedish": """att av de den det detta du efter eller en ett från för har hur i inte jag kan med men måste
        när och om på ska som till vad var varför vi vilken är""",
    "danish": """af at blev de den denne der det du efter eller en er et for fra har hvad hvor hvordan hvorfor
        i ikke jeg kan med men og om på skal som til var vi""",
    "norwegian": """at av ble de den denne det du eller en er et etter for fra har hva hvor hvordan hvorfor i
        ikke jeg kan med men må og om på skal som til var vi å""",
    "czech": """a aby ale byl byla bylo být co do jak jako je jsem jsme jsou k kde kdy když která které který
        na nebo není o od po pro proč při s se si tak tento to u v ve z za že""",
    "finnish": """ei eivät että ja jo joka jos kanssa kuin kun me miksi mikä milloin minä missä miten mitä
        mutta myös ne niin ole oli olla on ovat se sen tai tämä tämän voi""",
    "romanian": """a acest această al ale am au care când ce cu cum cât dacă dar de din este fi fost în la mai
        nu o pe pentru sau se sunt să și un unde""",
    "hungarian": """a az azt csak de egy el ez ezt és ha hogy hogyan hol is kell lehet már meg még mert mi
        miért mikor mit nem nincs vagy van volt""",
    "indonesian": """ada adalah akan anda apa atau bagaimana bisa dalam dan dari dengan di ini itu juga kami
        kapan karena ke kenapa kita mengapa pada saya sudah tidak untuk yang""",
}
FUNCTION_WORDS = {language: frozenset(words.split()) for language, words in _LATIN.items()}

# These cannot be taken for English words, so they need no language to be told.
IN_OTHER_SCRIPTS = frozenset(
    """а бы был была были было в во вы где да для до его если есть же за зачем и из или их к как какая какие
    какой когда кто ли мне мы на не но ну о об он она они от по почему при с со так то ты у уже чем что чтобы
    эта эти это этот я або але від він з коли ми та це чи чому що як і
    από για γιατί δεν είναι η θα και με να ο οι που πώς σε στη στην στο τα την της τι το τον του των
    أن أو أين إلى التي الذي على عن في كان كيف لا لم لماذا ما ماذا متى مع من هذا هذه هل و
    אבל או איך אם את זה כי לא למה מה מתי על עם של
    और का कि की के को क्या क्यों कैसे था थी ने पर में यह से हम है हैं""".split()  # noqa: SIM905
)

_MARKS = {language: chr(code) for language, code in zip(FUNCTION_WORDS, RESERVED[2:], strict=False)}
_CUES = frozenset(word for words in FUNCTION_WORDS.values() for word in words if len(word) > 1) - STOP_WORDS
_ONLY_ENGLISH = STOP_WORDS.difference(*FUNCTION_WORDS.values())
_OWN_LETTERS = {
    "german": "ßü",
    "french": "êœù",
    "spanish": "ñ¿¡",
    "portuguese": "ãõ",
    "polish": "ąćęłńśźż",
    "czech": "ěřů",
    "turkish": "ğış",
    "romanian": "ășț",
    "hungarian": "őű",
}
_MOST_TIED = 3
_ENOUGH_BESIDE_ENGLISH = 4

# Every word that names a language in the index starts with this.
LANGUAGE_PREFIX = chr(RESERVED[1])


def languages_of(words: Collection[str], at_least: int = 1) -> list[str]:
    """Return the language of these lower-case words, or those that tie. None for English, or if unsure."""
    distinct = set(words)
    cues = distinct & _CUES
    if len(distinct & _ONLY_ENGLISH) >= 2 * (len(cues) + 1):  # the usual case, in which no score could win
        return []
    letters = "".join(distinct)
    own = set() if letters.isascii() else set(letters)
    if not cues and not own:
        return []
    scores = {
        language: len(cues & known) + (not own.isdisjoint(_OWN_LETTERS.get(language, "")))
        for language, known in FUNCTION_WORDS.items()
    }
    best = max(scores.values())
    tied = [language for language, score in scores.items() if score == best][:_MOST_TIED]
    english = len((distinct & STOP_WORDS) - FUNCTION_WORDS[tied[0]])
    # People paste English errors and code into any language.
    is_told = best > english or (best >= _ENOUGH_BESIDE_ENGLISH and 2 * best > english)
    return tied if is_told and best >= at_least else []


def language_word(language: str) -> str:
    """Return the word by which the index knows that some page is in this language."""
    return LANGUAGE_PREFIX + _MARKS[language]


def languages_named(words: Collection[str]) -> list[str]:
    return [language for language in _MARKS if language_word(language) in words]


def marked_stems(words: Iterable[str], language: str) -> list[str]:
    """Return the stems as words of the index. The marks keep them from other words, and from Porter."""
    mark, skipped = _MARKS[language], FUNCTION_WORDS[language]
    latin = [word for word in words if word.isalpha() and max(word) < "\u0250" and word not in skipped]
    return [f"{mark}{unaccented(stem)}{mark}" for stem in snowball(language).stemWords(latin)]
