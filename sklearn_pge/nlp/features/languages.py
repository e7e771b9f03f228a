"""What is known of a language without any download: stemmer, function words and endings."""

from functools import lru_cache

import snowballstemmer

from sklearn_pge.nlp.features import spanish

STEMMERS = {
    "ar": "arabic", "ca": "catalan", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "es": "spanish", "eu": "basque", "fi": "finnish", "fr": "french",
    "ga": "irish", "hi": "hindi", "hu": "hungarian", "hy": "armenian", "id": "indonesian",
    "it": "italian", "lt": "lithuanian", "nb": "norwegian", "ne": "nepali", "nl": "dutch",
    "no": "norwegian", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sr": "serbian",
    "sv": "swedish", "ta": "tamil", "tr": "turkish", "yi": "yiddish",
}  # fmt: skip

# The three-letter codes of those languages.
_SHORT_CODES = {
    "ara": "ar", "cat": "ca", "dan": "da", "deu": "de", "ger": "de", "ell": "el", "gre": "el",
    "eng": "en", "spa": "es", "eus": "eu", "baq": "eu", "fin": "fi", "fra": "fr", "fre": "fr",
    "gle": "ga", "hin": "hi", "hun": "hu", "hye": "hy", "arm": "hy", "ind": "id", "ita": "it",
    "lit": "lt", "nob": "nb", "nep": "ne", "nld": "nl", "dut": "nl", "nor": "no", "por": "pt",
    "ron": "ro", "rum": "ro", "rus": "ru", "srp": "sr", "swe": "sv", "tam": "ta", "tur": "tr",
    "yid": "yi",
}  # fmt: skip

# Other languages take the most frequent words of the training text as their function words.
_FUNCTION_WORDS = {
    "es": {
        "determiner": """el la los las un una unos unas su sus mi mis tu tus nuestro nuestra
            nuestros nuestras este esta estos estas ese esa esos esas aquel aquella aquellos
            aquellas cada algún alguna algunos algunas otro otra otros otras muchos muchas mucha
            varios varias todo toda todos todas cualquier cierto cierta ciertos ciertas ningún
            ninguna pocos pocas poca ambos ambas demasiada demasiados demasiadas""",
        "number": "dos tres cuatro cinco seis siete ocho nueve diez cien mil",
        "genitive": "de del",
        "preposition": """a al ante bajo con contra desde durante en entre hacia hasta mediante
            para por según sin sobre tras través""",
        "coordinator": "y e o u ni",
        "subordinator": "pero sino aunque porque si cuando mientras como pues cómo cuándo",
        "relative": "que qué quien quienes cual cuales cuál donde dónde cuyo cuya cuyos cuyas",
        "clitic": "se le les lo me te nos",
        "pronoun": """yo tú él ella ellos ellas ello usted ustedes nosotros esto eso éste ésta
            éstos éstas algo alguien nada nadie uno sí""",
        "copula": """es son ser era eran fue fueron sea sean será serán sido siendo está están
            estar esté estén estaba estaban""",
        "auxiliary": """puede pueden podría podrían pueda puedan podrá debe deben debería deberían
            suele suelen ha han haya hayan haber había hay""",
        "adverb": """no nunca también tampoco más menos muy mucho tan tanto ya aún todavía casi
            bien mal aquí allí ahora hoy pronto tarde cerca lejos dentro fuera alrededor acerca
            debajo encima quizás poco apenas arriba abajo detrás delante solo sólo siempre además
            así incluso luego entonces antes después demasiado""",
    },
    "en": {
        "determiner": """the a an this these those my your his her its our their each every some
            any all both another other such many several few""",
        "genitive": "of",
        "preposition": """about above across after against along among around as at before behind
            below between by during for from in inside into near off on onto out over per through
            to toward towards under up down upon via with within without""",
        "coordinator": "and or nor",
        "subordinator": "but although because if when while until unless so once than whether",
        "relative": "that which who whom whose where what how",
        "pronoun": "i you he she it we they me him us them something nothing",
        "copula": "is are was were be been being am",
        "auxiliary": "can could may might must shall should will would do does did has have had",
        "adverb": "not no never also then more less most very too only just again here there",
    },
    "de": {
        "determiner": """der die das den dem des ein eine einen einem einer eines dieser diese
            dieses diesen jeder jede jedes alle seine ihre kein keine""",
        "genitive": "von vom",
        "preposition": """an am auf aus bei beim bis durch für gegen in im ins mit nach ohne seit
            über um unter vor zu zum zur zwischen""",
        "coordinator": "und oder sowie",
        "subordinator": "aber als dass ob obwohl weil wenn während wie",
        "pronoun": "ich du er sie es wir ihr man sich",
        "copula": "ist sind war waren sein",
        "auxiliary": "hat haben hatte wird werden wurde wurden kann können muss müssen soll",
        "adverb": "nicht auch noch nur sehr schon mehr dann",
    },
    "fr": {
        "determiner": """le la les l un une ce cet cette ces son sa ses leur leurs votre vos notre
            nos chaque tout toute tous toutes plusieurs""",
        "genitive": "de d du des",
        "preposition": "à au aux avec chez contre dans en entre par pendant pour sans sous sur",
        "coordinator": "et ou ni",
        "subordinator": "mais car comme lorsque quand si",
        "relative": "que qu qui dont où",
        "pronoun": "je tu il elle on nous vous ils elles se s y lui cela",
        "copula": "est sont être était étaient été",
        "auxiliary": "a ont avoir avait peut peuvent doit doivent",
        "adverb": "ne n pas plus moins très aussi jamais",
    },
    "it": {
        "determiner": """il lo la l i gli le un uno una questo questa questi queste suo sua suoi
            sue loro ogni tutti tutte alcuni alcune""",
        "genitive": "di del dello della dell dei degli delle",
        "preposition": """a al alla all ai alle con da dal dalla in nel nella nell nei nelle per
            senza su sul sulla tra fra""",
        "coordinator": "e ed o né",
        "subordinator": "ma come mentre perché quando se",
        "relative": "che cui dove quale quali",
        "pronoun": "io tu lui lei noi voi si ci ne",
        "copula": "è sono essere era erano",
        "auxiliary": "ha hanno avere può possono deve devono",
        "adverb": "non più meno molto anche mai",
    },
    "pt": {
        "determiner": """o a os as um uma uns umas este esta estes estas esse essa seu sua seus
            suas cada todos todas alguns algumas outros outras""",
        "genitive": "de do da dos das",
        "preposition": """à às ao aos até com contra durante em entre no na nos nas para pelo pela
            por sem sob sobre""",
        "coordinator": "e ou nem",
        "subordinator": "mas como enquanto porque quando",
        "relative": "que quem onde qual quais",
        "pronoun": "eu ele ela nós você eles elas se lhe isso isto",
        "copula": "é são ser era foi foram está estão estar",
        "auxiliary": "pode podem deve devem há",
        "adverb": "não mais menos muito também nunca já",
    },
}

_ENGLISH_ENDINGS = {
    "adverb-like": ("ly",),
    "gerund": ("ing",),
    "participle": ("ed",),
    "verb": ("ate", "ize", "ise", "ify"),
    "noun": ("ion", "ions", "ment", "ments", "ness", "ity", "ance", "ence", "ure", "er", "or"),
    "adjective": ("al", "ic", "ous", "ive", "ble", "ful", "less", "ary"),
    "plural": ("s",),
}


def base_language(code: str) -> str:
    """Return "pt" for "pt", "PT", "por", "pt-BR" and "pt_BR"."""
    if not isinstance(code, str):
        raise TypeError(f'language must be a code such as "en" or "es", got {code!r}.')
    base = code.replace("_", "-").partition("-")[0].lower()
    if not (base.isalpha() and 2 <= len(base) <= 3):
        raise ValueError(f'language must be an ISO 639 code such as "en" or "es", got {code!r}.')
    return _SHORT_CODES.get(base, base)


def function_words(language: str) -> dict[str, str]:
    """Return the class of each function word; empty for a language without a list."""
    classes = _FUNCTION_WORDS.get(language, {})
    return {word: name for name, words in classes.items() for word in words.split()}


@lru_cache(maxsize=200_000)
def guess_class(word: str, language: str) -> str:
    """Guess the class of a lower-case content word."""
    if language == "es":
        return spanish.word_class(word)
    if language == "en" and len(word) > 4:
        return next(
            (name for name, ends in _ENGLISH_ENDINGS.items() if word.endswith(ends)), "word"
        )
    return "word"


@lru_cache(maxsize=200_000)
def stem(word: str, language: str) -> str:
    """Return the Snowball stem, or the first five letters where there is no stemmer."""
    if language not in STEMMERS:
        return word[:5]
    # A stemmer holds state while it works, so threads cannot share one.
    return snowballstemmer.stemmer(STEMMERS[language]).stemWord(word)
