"""The features of a word that follow from its spelling alone."""

import re
import unicodedata
from collections.abc import Mapping

from sklearn_pge.nlp.features import languages

COLUMNS = (
    "word", "stem", "term-key", "prefix", "suffix1", "suffix2", "suffix3", "suffix4",
    "shape", "class", "outline",
)  # fmt: skip

MAX_NGRAMS = 14

_DIGITS = re.compile(r"\d")
_REPEATS = re.compile(r"(.)\1+")


def lower(form: str) -> str:
    return unicodedata.normalize("NFC", form).lower()


def is_punctuation(form: str) -> bool:
    return unicodedata.category(form[0])[0] == "P"


def _without_accents(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))


def _shape(form: str) -> str:
    letters = unicodedata.normalize("NFC", form)
    shape = (
        "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in letters
    )
    return _REPEATS.sub(r"\1", "".join(shape))


def ngrams(form: str, size: int) -> list[str]:
    """Return the runs of this many letters in a word, with marks for its two ends."""
    word = f"<{_DIGITS.sub('0', lower(form))}>"
    return [word[at : at + size] for at in range(min(len(word) - size + 1, MAX_NGRAMS))]


def describe(
    form: str,
    language: str,
    function_words: Mapping[str, str],
    *,
    strip_accents: bool,
    stem: bool,
) -> tuple[str, ...]:
    """Return the value of each of COLUMNS.

    "outline" is the word itself for function words and punctuation, and else its class.
    """
    word = lower(form)
    if word in function_words:
        kind, outline = function_words[word], word
    elif not word[0].isalnum():
        kind, outline = "comma" if word == "," else "symbol", word
    else:
        kind = outline = "number" if word[0].isdigit() else languages.guess_class(word, language)
    root = languages.stem(word, language) if stem and outline != word else word
    if strip_accents:
        word, root = _without_accents(word), _without_accents(root)
    key = root
    word, root = _DIGITS.sub("0", word), _DIGITS.sub("0", root)
    affixes = word[:4], word[-1:], word[-2:], word[-3:], word[-4:]
    return word, root, key, *affixes, _shape(form), kind, outline
