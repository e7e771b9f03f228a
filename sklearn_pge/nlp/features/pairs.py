"""Features of ordered pairs of phrases.

Fitted models know a feature by its name: add new ones freely, but change none.
"""

from dataclasses import replace

import numpy as np

from sklearn_pge.nlp.annotations import Phrases
from sklearn_pge.nlp.features.ids import (
    ABSENT,
    Array,
    Subsequence,
    among,
    expand,
    id_of,
    ids_of,
    mix,
    mix_bag,
)
from sklearn_pge.nlp.features.phrases import coarse, components, optional, side_by_side
from sklearn_pge.nlp.gold import LIKELY, flat_layer
from sklearn_pge.nlp.models.learning import Examples
from sklearn_pge.nlp.tokens import Tokens

_CLAUSE_MARKS = ("verb", "copula", "auxiliary", "infinitive", "gerund", "relative", "subordinator")
_MODIFIERS = ("determiner", "adverb", "adverb-like", "early-adjective", "auxiliary")
# Most attention is faint, and leaving it out keeps the rows sparse.
_FAINT_ATTENTION = 0.1
_ATTENTION_SCALE = 3
_DISTANCES = [1, 2, 3, 4, 6, 9, 14]


def likely_blocks(phrases: Phrases) -> Array:
    """Return the rows of the likely outermost phrases, in reading order."""
    rows = np.flatnonzero(phrases.score >= LIKELY)
    rows = rows[flat_layer(phrases.take(rows), outer=True)]
    return rows[np.argsort(phrases.first[rows])]


class Layout:
    """Each sentence as a row of blocks, its likely outermost phrases, and the words between.

    Blocks of one label with only commas or a conjunction between them form a list.
    """

    def __init__(self, tokens: Tokens, phrases: Phrases) -> None:
        likely = phrases.take(phrases.score >= LIKELY)
        blocks = phrases.take(likely_blocks(phrases))
        at = np.arange(len(tokens))
        rows, covered = expand(blocks.first, blocks.last + 1)
        self.free = np.ones(len(tokens), bool)
        self.free[covered] = False
        self.opens = np.zeros(len(tokens), bool)
        self.opens[blocks.first] = True
        labels = ids_of(blocks.label)
        self.symbols = tokens["outline"].copy()
        self.symbols[covered] = labels[rows]
        block_first, block_last = at.copy(), at.copy()
        block_first[covered], block_last[covered] = blocks.first[rows], blocks.last[rows]
        self.first, self.last = block_first[phrases.first], block_last[phrases.last]

        kind = tokens["class"]
        separator, filler = among(kind, "comma", "coordinator"), among(kind, "determiner")
        gap = blocks.last[:-1] + 1, blocks.first[1:]
        continues = np.zeros(len(blocks), bool)
        continues[1:] = (
            (labels[1:] == labels[:-1])
            & (tokens.sentence[blocks.first[1:]] == tokens.sentence[blocks.first[:-1]])
            & (Subsequence(kind, separator).count(*gap) > 0)
            & (Subsequence(kind, ~separator & ~filler).count(*gap) == 0)
        )
        member = np.cumsum(~continues) - 1
        opening = np.flatnonzero(~continues)
        closing = np.append(opening[1:], len(blocks))[: len(opening)] - 1
        list_first, list_last = at.copy(), at.copy()
        list_first[covered] = blocks.first[opening[member[rows]]]
        list_last[covered] = blocks.last[closing[member[rows]]]
        self.list_first, self.list_last = list_first[phrases.first], list_last[phrases.last]
        # Without determiners, and with a whole list as one symbol.
        self.essential = (self.free & ~filler) | self.opens
        self.essential[expand(gap[0][continues[1:]], gap[1][continues[1:]] + 1)[1]] = False

        inner = np.bincount(likely.first, minlength=len(tokens)).cumsum()
        held = inner[phrases.last] - np.append(0, inner)[phrases.first]
        self.nesting = (
            (self.first < phrases.first)
            + 2 * (self.last > phrases.last)
            + 4 * ((held > (phrases.score >= LIKELY)) & (phrases.last > phrases.first))
        )


def geometry(phrases: Phrases, source: Array, target: Array) -> Array:
    """Return 0 where the source comes first, 1 where the target does, and more for overlaps."""
    starts = np.sign(phrases.first[source] - phrases.first[target])
    ends = np.sign(phrases.last[source] - phrases.last[target])
    return np.select(
        [
            phrases.last[source] < phrases.first[target],
            phrases.last[target] < phrases.first[source],
        ],
        [0, 1],
        6 + 3 * starts + ends,
    )


def pair_examples(tokens: Tokens, phrases: Phrases, source: Array, target: Array) -> Examples:
    """Describe each pair: its two ends, how they lie, and what lies between them."""
    layout = Layout(tokens, phrases)
    place = geometry(phrases, source, target)
    label = ids_of(phrases.label)
    base = mix(place, label[source], label[target])
    columns = {"base": base}
    columns |= _between(tokens, phrases, layout, source, target, base)
    columns |= _ends(tokens, phrases, layout, source, target, base)
    if tokens.head is not None:
        columns |= _paths(tokens, tokens.head, phrases, source, target, base)
    edges = np.column_stack([phrases.first, phrases.last])
    anchors = np.hstack([edges[source], edges[target]])
    blocks = []
    if (means := tokens.mean_vectors(phrases.first, phrases.last)) is not None:
        blocks += [means[source], means[target]]
    if (own := components(tokens)) is not None:
        own = own[phrases.first, : own.shape[1] // 2]
        ends = np.hstack([own[source], own[target]])
        forward = (phrases.first[source] < phrases.first[target])[:, None]
        blocks += [ends * forward, ends * ~forward]
    if tokens.encoded is not None and tokens.encoded.attention:
        shares = tokens.encoded.encoding.attention(anchors)
        blocks.append(_ATTENTION_SCALE * np.maximum(np.sqrt(shares) - _FAINT_ATTENTION, 0))
    sentence = tokens.sentence[phrases.first[source]]
    return Examples(columns, sentence, side_by_side(*blocks), tokens, anchors)


def with_phrases(examples: Examples, tokens: Tokens, phrases: Phrases) -> Examples:
    """Show a network where the sentence's other phrases lie, and their labels."""
    layout = Layout(tokens, phrases)
    marks = np.where(layout.free, ABSENT, mix(layout.symbols, layout.opens))
    return replace(examples, tokens=tokens.with_columns({"phrase": marks}))


def _between(
    tokens: Tokens, phrases: Phrases, layout: Layout, source: Array, target: Array, base: Array
) -> dict[str, Array]:
    forward = phrases.first[source] <= phrases.first[target]
    left, right = np.where(forward, source, target), np.where(forward, target, source)
    gap = phrases.last[left] + 1, phrases.first[right]
    outer_gap = layout.last[left] + 1, layout.first[right]
    list_gap = layout.list_last[left] + 1, layout.list_first[right]
    label, kind = ids_of(phrases.label), coarse(tokens)
    symbols = Subsequence(layout.symbols, layout.essential)
    blocks = Subsequence(layout.symbols, layout.opens & layout.essential)
    words = Subsequence(tokens["word"], layout.free & layout.essential)
    classes = Subsequence(np.where(layout.free, kind, layout.symbols), layout.essential)
    opening, closing = symbols.head(*list_gap, 2), symbols.tail(*list_gap, 2)
    n_blocks = np.minimum(blocks.count(*list_gap), 4)
    same_list = layout.list_first[left] == layout.list_first[right]
    same_block = layout.first[left] == layout.first[right]
    nested = mix(base, layout.nesting[source], layout.nesting[target], same_block)
    base = mix(base, same_list)
    like_source, like_target = np.zeros((2, len(source)), int)
    for value in np.unique(label):
        count = Subsequence(
            layout.symbols, layout.opens & layout.essential & (layout.symbols == value)
        ).count(*list_gap)
        like_source = np.where(label[source] == value, np.minimum(count, 2), like_source)
        like_target = np.where(label[target] == value, np.minimum(count, 2), like_target)
    rivals = mix(base, like_source, like_target)
    stem = tokens["stem"][phrases.first]
    typed = mix(base, kind[phrases.first[source]], kind[phrases.first[target]])
    clauses = Subsequence(kind, among(tokens["class"], *_CLAUSE_MARKS))
    bare = Subsequence(kind, ~among(tokens["class"], *_MODIFIERS))
    return {
        "classes, blocks": mix(typed, n_blocks),
        "classes, rivals": mix(typed, like_source, like_target),
        "classes, opening": mix(typed, opening[:, 0]),
        "classes, bare classes": mix(typed, bare.whole(*list_gap)),
        "clauses": mix(base, clauses.whole(*list_gap)),
        "distance": mix(base, np.digitize(gap[1] - gap[0], _DISTANCES)),
        "blocks": mix(base, n_blocks),
        "rivals": rivals,
        "nesting": nested,
        "nesting, blocks": mix(nested, n_blocks),
        "exact words": mix(base, Subsequence(tokens["word"]).whole(*gap)),
        "symbols": mix(base, symbols.whole(*outer_gap)),
        "list symbols": mix(base, symbols.whole(*list_gap)),
        "list classes": mix(base, classes.whole(*list_gap)),
        "list blocks": mix(base, blocks.whole(*list_gap)),
        "list words": mix(base, words.whole(*list_gap)),
        "opening": mix(base, opening[:, 0]),
        "closing": mix(base, closing[:, 0]),
        "two opening": mix(base, *opening.T),
        "two closing": mix(base, *closing.T),
        "opening, closing": mix(base, opening[:, 0], closing[:, 0]),
        "rivals, opening": mix(rivals, opening[:, 0]),
        "rivals, closing": mix(rivals, closing[:, 0]),
        "word bag": mix_bag(base, words.head(*list_gap, 6)),
        "class bag": mix_bag(base, classes.head(*list_gap, 10)),
        "left stem, closing": mix(base, stem[left], closing[:, 0]),
        "right stem, opening": mix(base, stem[right], opening[:, 0]),
        "source stem, blocks": mix(base, stem[source], n_blocks > 0),
        "target stem, blocks": mix(base, stem[target], n_blocks > 0),
        "classes, symbols": mix(
            base, kind[phrases.first[left]], kind[phrases.first[right]], classes.whole(*list_gap)
        ),
        "listing": mix(
            base,
            layout.list_first[right] < layout.first[right],
            layout.list_last[left] > layout.last[left],
            n_blocks > 0,
        ),
    }


def _ends(
    tokens: Tokens, phrases: Phrases, layout: Layout, source: Array, target: Array, base: Array
) -> dict[str, Array]:
    first, last = phrases.first, phrases.last
    start, stop = (bound[first] for bound in tokens.sentence_bounds())
    symbols = Subsequence(layout.symbols, layout.essential)
    blocks = Subsequence(layout.symbols, layout.opens)
    before = symbols.tail(start, layout.list_first, 2)
    after = symbols.head(layout.list_last + 1, stop, 2)
    stem, kind = tokens["stem"], coarse(tokens)
    own = {
        "stems": Subsequence(stem).whole(first, last + 1),
        "word": tokens["word"][first],
        "stem": stem[first],
        "last stem": stem[last],
        "ending": tokens["suffix2"][first],
        "pattern": Subsequence(kind).whole(first, last + 1),
        "nesting": mix(layout.nesting, np.minimum(last - first, 2)),
        "left word": tokens.shift(tokens["word"], -1)[first],
        "right word": tokens.shift(tokens["word"], 1)[last],
        "before": mix(before[:, 0]),
        "two before": mix(*before.T),
        "after": mix(after[:, 0]),
        "around": mix(before[:, 0], kind[first], after[:, 0]),
        "rank": mix(np.minimum(blocks.count(start, layout.first), 3)),
    }
    own |= {name: tokens[name][first] for name in optional(tokens)}
    columns = {}
    for name, column in own.items():
        columns[f"source {name}"] = mix(base, column[source])
        columns[f"target {name}"] = mix(base, column[target])
    number = tokens["suffix1"][first]
    return columns | {
        "source alone": stem[first][source],
        "target alone": stem[first][target],
        "both stems": mix(stem[first][source], stem[first][target]),
        "both classes": mix(base, kind[first][source], kind[first][target]),
        "both before": mix(base, before[source, 0], before[target, 0]),
        "agreement": mix(base, number[source], number[target]),
    }


def _paths(
    tokens: Tokens, head: Array, phrases: Phrases, source: Array, target: Array, base: Array
) -> dict[str, Array]:
    """Describe the way through the dependency tree, from one phrase's root to the other's."""
    depth, ancestor = np.zeros(len(tokens), int), np.arange(len(tokens))
    while (climbing := head[ancestor] != ancestor).any():
        depth += climbing
        ancestor = head[ancestor]
    rows, covered = expand(phrases.first, phrases.last + 1)
    order = np.lexsort((depth[covered], rows))
    root = covered[order][np.unique(rows[order], return_index=True)[1]]
    dependency = tokens["dependency"]
    is_listed = dependency == id_of("conj")
    ends = np.stack([root[source], root[target]])
    paths, plain = np.zeros((2, 2, len(source)), np.uint64)
    steps = np.zeros((2, len(source)), int)
    for _ in range(6):
        side = (depth[ends[1]] > depth[ends[0]]).astype(int)
        moving = np.flatnonzero(ends[0] != ends[1])
        at = side[moving], moving
        paths[at] = mix(paths[at], dependency[ends[at]])
        plain[at] = np.where(is_listed[ends[at]], plain[at], mix(plain[at], dependency[ends[at]]))
        steps[at] += 1
        ends[at] = head[ends[at]]
    path = mix(*plain)
    return {
        "path": mix(base, *paths),
        "path without lists": mix(base, path),
        "path alone": path,
        "path, stem": mix(path, tokens["stem"][root[source]]),
        "path steps": mix(base, *steps),
        "path up": mix(base, plain[0], steps[1] == 0),
        "path down": mix(base, plain[1], steps[0] == 0),
        "both dependencies": mix(base, dependency[root[source]], dependency[root[target]]),
    }
