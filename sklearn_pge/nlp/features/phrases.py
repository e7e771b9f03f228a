"""Features of tokens and of spans.

Fitted models know a feature by its name: add new ones freely, but change none.
"""

import numpy as np

from sklearn_pge.nlp.features.ids import Array, Subsequence, mix, mix_bag
from sklearn_pge.nlp.models.learning import Examples
from sklearn_pge.nlp.tokens import Tokens

# Beside one-hot features under one penalty, this length of a vector did best on eHealth-KD.
_COMPONENT_SCALE = 3
_OWN = ("word", "stem", "prefix", "suffix1", "suffix2", "suffix3", "suffix4", "shape", "outline")
_OPTIONAL = (
    "known-word",
    "known-stem",
    "morphology",
    "dependency",
    "collocation",
    "noun-phrase",
    "term",
    "attached",
)


def coarse(tokens: Tokens) -> Array:
    """Return the best word class at hand: the part of speech, or else the guessed class."""
    return tokens["pos" if "morphology" in tokens else "class"]


def optional(tokens: Tokens) -> list[str]:
    """Return the names of the columns that the analyzer's options added."""
    return [name for name in _OPTIONAL if name in tokens]


def components(tokens: Tokens) -> Array | None:
    """Return each token's principal components from the encoder, if a step offers any."""
    if (encoded := tokens.encoded) is None or not encoded.components:
        return None
    return _COMPONENT_SCALE * encoded.encoding.vectors(encoded.projection, encoded.components)


def side_by_side(*blocks: Array | None) -> Array | None:
    present = [block for block in blocks if block is not None]
    return np.hstack(present) if present else None


def token_examples(tokens: Tokens) -> Examples:
    """Describe each token and a window of two on either side."""
    kind, outline, stem = coarse(tokens), tokens["outline"], tokens["stem"]
    before, after = tokens.shift(outline, -1), tokens.shift(outline, 1)
    columns = {name: tokens[name] for name in _OWN} | {"class": kind}
    for offset in (-2, -1, 1, 2):
        columns[f"word{offset:+}"] = tokens.shift(tokens["word"], offset)
        columns[f"class{offset:+}"] = tokens.shift(kind, offset)
    for offset in (-1, 1):
        for name in ("stem", "suffix2", "shape", *optional(tokens)):
            columns[f"{name}{offset:+}"] = tokens.shift(tokens[name], offset)
        columns[f"stems{offset:+}"] = mix(stem, columns[f"stem{offset:+}"])
    for name in optional(tokens):
        columns[name] = tokens[name]
        columns[f"{name} in context"] = mix(tokens[name], columns["class-1"], columns["class+1"])
    columns |= {
        "outlines-1": mix(before, kind),
        "outlines+1": mix(kind, after),
        "classes-2": mix(columns["class-2"], columns["class-1"], kind),
        "classes": mix(columns["class-1"], kind, columns["class+1"]),
        "classes+2": mix(kind, columns["class+1"], columns["class+2"]),
    }
    if "ngrams" in tokens:
        columns["ngrams"] = tokens["ngrams"]
    if tokens.head is not None:
        reach = np.clip(tokens.head - np.arange(len(tokens)), -3, 3)
        columns["head"] = mix(tokens["dependency"], kind[tokens.head], reach)
    vectors = side_by_side(tokens.vectors, components(tokens))
    return Examples(columns, tokens.sentence, vectors, tokens, np.arange(len(tokens))[:, None])


def span_examples(tokens: Tokens, first: Array, last: Array) -> Examples:
    """Describe each span by its words, its edges and its surroundings."""
    stop = last + 1
    size = np.minimum(stop - first, 5)
    single = size == 1
    kind, outline, stem = coarse(tokens), tokens["outline"], tokens["stem"]
    stems = Subsequence(stem)
    pattern = Subsequence(kind).whole(first, stop)

    def left(column: Array, distance: int = 1) -> Array:
        return tokens.shift(column, -distance)[first]

    def right(column: Array, distance: int = 1) -> Array:
        return tokens.shift(column, distance)[last]

    before, after = left(kind), right(kind)
    columns = {
        "size": mix(size),
        "words": Subsequence(tokens["word"]).whole(first, stop),
        "stems": stems.whole(first, stop),
        "bag": mix_bag(single, stems.head(first, stop, 5)),
        "shapes": Subsequence(tokens["shape"]).whole(first, stop),
        "outlines": Subsequence(outline).whole(first, stop),
        "pattern": pattern,
        "before, pattern": mix(before, pattern),
        "pattern, after": mix(pattern, after),
        "before, pattern, after": mix(before, pattern, after),
        "two before": mix(single, left(kind, 2), left(outline), kind[first]),
        "two after": mix(single, kind[last], right(outline), right(kind, 2)),
        "before, first": mix(single, before, stem[first]),
        "last, after": mix(single, stem[last], after),
        "left stems": mix(left(stem), stem[first]),
        "right stems": mix(stem[last], right(stem)),
        "before, ending": mix(single, left(outline), tokens["suffix2"][first]),
        "ending, after": mix(single, tokens["suffix2"][last], right(outline)),
        "first stem alone": stem[first],
        "last stem alone": stem[last],
        "second left": mix(single, left(tokens["word"], 2)),
        "second right": mix(single, right(tokens["word"], 2)),
    }
    for name in (*_OWN, *optional(tokens)):
        columns[f"first {name}"] = mix(single, tokens[name][first])
        columns[f"last {name}"] = np.where(single, 0, tokens[name][last])
    for name in ("word", "outline", "suffix2", "shape", *optional(tokens)):
        columns[f"left {name}"] = mix(single, left(tokens[name]))
        columns[f"right {name}"] = mix(single, right(tokens[name]))
    for name in optional(tokens):
        columns[f"all {name}"] = Subsequence(tokens[name]).whole(first, stop)
        columns[f"before, {name}"] = mix(single, before, tokens[name][first], kind[first])
        columns[f"{name}, after"] = mix(single, tokens[name][last], kind[last], after)
    if "ngrams" in tokens:
        columns["last ngrams"] = tokens["ngrams"][last]
        columns["first ngrams"] = tokens["ngrams"][first] * ~single[:, None]
    if tokens.head is not None:
        for name, at in (("first", first), ("last", last)):
            head = tokens.head[at]
            side = np.digitize(head - first, [0]) + (head > last)
            columns[f"{name} head"] = mix(single, tokens["dependency"][at], kind[head], side)
    vectors = tokens.mean_vectors(first, last)
    if (own := components(tokens)) is not None:
        vectors = side_by_side(vectors, own[first], own[last])
    return Examples(
        columns, tokens.sentence[first], vectors, tokens, np.column_stack([first, last])
    )
