"""Sentences and tokens, as offsets into the unchanged text."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

# Longer runs are cut, which keeps the number of phrase pairs linear in the text.
MAX_SENTENCE_TOKENS = 120
_LONGEST_CACHED_LINE = 500

# Thai, kana and Han are written without spaces: each character is a token.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LINE = re.compile(r"[^\r\n\u2028\u2029]+")
_STOPS = frozenset(".!?\u0964\u061f")
_WIDE_STOPS = frozenset("\u3002\uff01\uff1f")
_WIDE_CLOSERS = frozenset("\u2019\u201d\u300d\u300f")
_QUOTES = _WIDE_CLOSERS | frozenset("\"'\u00ab\u00bb\u2018\u201c")

Sentence = tuple[tuple[int, int], ...]


@cache
def _pattern(tokenizer: str) -> re.Pattern[str]:
    # \w leaves out combining marks, which belong to the letter before them.
    marks = "".join(c for c in map(chr, range(0x10000)) if unicodedata.category(c)[0] == "M")
    symbol = rf"[^\s\ufeff\u200b][{marks}]*"
    if tokenizer == "words":
        run = rf"(?:[^\W{_UNSPACED}]+[{marks}]*)+"
        return re.compile(rf"{run}(?:(?:-|(?<=\d)[.,](?=\d)){run})*|{symbol}")
    return re.compile(rf"(?:[^\W\d_{_UNSPACED}]+[{marks}]*)+|\d+(?:[.,]\d+)*|{symbol}")


def _ends_sentence(text: str, tokens: list[tuple[int, int]], start: int) -> bool:
    """Tell whether the token at `start` opens a new sentence after `tokens`."""
    end, count = tokens[-1][1], len(tokens)
    while count > 1 and text[tokens[count - 1][0]] in _QUOTES:
        if tokens[count - 2][1] < tokens[count - 1][0]:
            break  # after a space, a quote opens
        count -= 1
    mark = text[tokens[count - 1][0]]
    if mark in _WIDE_STOPS:
        return text[start] not in _WIDE_CLOSERS
    if mark not in _STOPS or end == start or count < 2:
        return False
    before = text[slice(*tokens[count - 2])]
    is_initial = len(before) <= 2 and before[0].isupper()
    return not (is_initial or text[start].islower() or text[start].isdigit())


def _segment_line(line: str, tokenizer: str) -> tuple[Sentence, ...]:
    sentences: list[list[tuple[int, int]]] = []
    for match in _pattern(tokenizer).finditer(line):
        if (
            not sentences
            or len(sentences[-1]) == MAX_SENTENCE_TOKENS
            or _ends_sentence(line, sentences[-1], match.start())
        ):
            sentences.append([])
        sentences[-1].append(match.span())
    return tuple(map(tuple, sentences))


_segment_short_line = lru_cache(maxsize=20_000)(_segment_line)


def _is_wrapped(text: str, before: Sentence, after: Sentence) -> bool:
    """Tell whether the line break between two runs of tokens falls inside a sentence."""
    (last, end), (start, _) = before[-1], after[0]
    return (
        text[start].islower()
        and text[last] not in _STOPS
        and text.count("\n", end, start) == 1
        and len(before) + len(after) <= MAX_SENTENCE_TOKENS
    )


def segment(text: str, tokenizer: str) -> list[Sentence]:
    """Return the tokens of each sentence. A line break ends one, unless the text is wrapped."""
    sentences: list[Sentence] = []
    for line in _LINE.finditer(text):
        shift = line.start()
        split = _segment_short_line if len(line[0]) <= _LONGEST_CACHED_LINE else _segment_line
        for spans in split(line[0], tokenizer):
            sentence = tuple([(start + shift, end + shift) for start, end in spans])
            if sentences and _is_wrapped(text, sentences[-1], sentence):
                sentence = sentences.pop() + sentence
            sentences.append(sentence)
    return sentences


def cut_at(tokens: Sequence[tuple[int, int]], edges: Sequence[int]) -> Sentence:
    """Return the tokens, each split at those of the sorted offsets that lie inside it."""
    return tuple(
        piece
        for start, end in tokens
        for piece in pairwise(
            [start, *edges[bisect_right(edges, start) : bisect_left(edges, end)], end]
        )
    )
