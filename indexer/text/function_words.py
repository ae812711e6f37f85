"""The commonest words of languages other than English, which tell a language and nothing of a subject."""

# By Snowball's name for the language. Of languages that tie, the earlier are taken.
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
