"""Where to split words, learned from the phrases that start or end inside one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Self
from unicodedata import category

import numpy as np

from sklearn_pge.nlp.documents import Document
from sklearn_pge.nlp.features.ids import Array, Subsequence, expand, ids_of, mix
from sklearn_pge.nlp.features.segmentation import Sentence, cut_at
from sklearn_pge.nlp.models.learning import Examples, Model, logistic_regression

# With fewer edges inside words than these, they are taken for slips of the annotators.
_LEAST_EDGES = 3
_LEAST_SHARE = 0.004
# A tagger can join the pieces of a word that was split in vain, but cannot split one itself.
_THRESHOLD = 0.15
# Longer runs are codes and addresses.
_LONGEST_WORD = 60


class WordSplitter:
    """Classifies each place between two letters of a word by the letters on either side.

    It learns from the words that phrases touch: nothing says where the others divide.
    """

    def __init__(self, edges: dict[str, set[int]], whole: set[str]) -> None:
        self.known = _hashes(sorted(whole))
        examples, word, place = self._examples(words := list(edges))
        is_edge = [at in edges[words[row]] for row, at in zip(word, place.tolist(), strict=True)]
        self.model = Model()
        self.model.fit(logistic_regression(3), examples, is_edge, None)

    @classmethod
    def learn(cls, gold: Sequence[Document], sentences: Sequence[list[Sentence]]) -> Self | None:
        """Return None for a corpus whose phrases keep to the edges of its tokens."""
        edges: dict[str, set[int]] = defaultdict(set)
        whole, inside, total = set(), 0, 0
        for document, segmented in zip(gold, sentences, strict=True):
            spans = np.array([s for p in document.phrases for s in p.spans], int).reshape(-1, 2)
            tokens = np.array([t for sentence in segmented for t in sentence], int).reshape(-1, 2)
            rows, touched = expand(
                tokens[:, 1].searchsorted(spans[:, 0], "right"),
                tokens[:, 0].searchsorted(spans[:, 1]),
            )
            total += len(spans)
            for span, (start, end) in zip(
                spans[rows].tolist(), tokens[touched].tolist(), strict=True
            ):
                word = document.text[start:end]
                places = [at - start for at in span if start < at < end]
                edges[word].update(places)
                inside += len(places)
                if not places:
                    whole.add(word)
        return cls(edges, whole) if inside >= max(_LEAST_EDGES, _LEAST_SHARE * total) else None

    def split(
        self, texts: Sequence[str], sentences: Sequence[list[Sentence]]
    ) -> list[list[Sentence]]:
        """Return the sentences of each text with their words in pieces."""
        pairs = list(zip(texts, sentences, strict=True))
        words = list({text[a:b]: 0 for text, own in pairs for tokens in own for a, b in tokens})
        examples, word, place = self._examples(words)
        found = self.model.predict(examples)
        chosen = found.probabilities @ found.classes.astype(float) >= _THRESHOLD
        places = defaultdict(list)
        for row, at in zip(word[chosen].tolist(), place[chosen].tolist(), strict=True):
            places[words[row]].append(at)

        def pieces(text: str, tokens: Sentence) -> Sentence:
            edges = [a + at for a, b in tokens for at in places.get(text[a:b], ())]
            return cut_at(tokens, edges) if edges else tokens

        return [[pieces(text, tokens) for tokens in own] for text, own in pairs]

    def _examples(self, words: list[str]) -> tuple[Examples, Array, Array]:
        """Return a row for each place, with its word's number and its offset in that word."""
        text, start, stop = _joined(words)
        word, at = expand(start + 1, np.where(stop - start > _LONGEST_WORD, 0, stop))
        kinds = ids_of(map(category, text))
        # An accent stays with its letter.
        keep = ~np.isin(kinds[at], ids_of(["Mn", "Me"]))
        word, at = word[keep], at[keep]
        start, stop = start[word], stop[word]
        letters, shapes = _letters(text), Subsequence(kinds)
        left, right = letters.whole(start, at), letters.whole(at, stop)
        turn = mix(kinds[at - 1], kinds[at])
        columns = {
            "left": left,
            "right": right,
            "turn": turn,
            "known left": mix(np.isin(left, self.known), np.minimum(at - start, 4)),
            "known right": mix(np.isin(right, self.known), np.minimum(stop - at, 4)),
            "around": letters.whole(at - 1, at + 1),
            "shapes": mix(turn, shapes.whole(np.maximum(at - 2, start), np.minimum(at + 2, stop))),
        }
        for size in (1, 2, 3):
            columns[f"{size} before"] = letters.whole(np.maximum(at - size, start), at)
            columns[f"{size} after"] = letters.whole(at, np.minimum(at + size, stop))
        return Examples(columns, word), word, at - start


def _joined(words: Sequence[str]) -> tuple[str, Array, Array]:
    sizes = np.array([len(word) for word in words], int)
    return "".join(words), np.cumsum(sizes) - sizes, np.cumsum(sizes)


def _letters(text: str) -> Subsequence:
    return Subsequence(ids_of(letter.lower() for letter in text))


def _hashes(words: Sequence[str]) -> Array:
    text, start, stop = _joined(words)
    return _letters(text).whole(start, stop)
