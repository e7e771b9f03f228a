"""Features of pairs of phrases that lie too far apart for the words between them to tell much.

Fitted models know a feature by its name: add new ones freely, but change none.
"""

import numpy as np

from sklearn_pge.nlp.annotations import Phrases
from sklearn_pge.nlp.features.ids import Array, Subsequence, ids_of, mix, mix_bag
from sklearn_pge.nlp.features.pairs import Layout, geometry
from sklearn_pge.nlp.features.phrases import coarse, components, side_by_side
from sklearn_pge.nlp.features.reach import LabelCounter, skipped
from sklearn_pge.nlp.gold import earlier_mention
from sklearn_pge.nlp.models.learning import Examples
from sklearn_pge.nlp.tokens import Tokens


def distant_examples(tokens: Tokens, phrases: Phrases, source: Array, target: Array) -> Examples:
    """Describe each pair by the part that either end plays in its sentence, and what they share."""
    layout = Layout(tokens, phrases)
    own, bags = _roles(tokens, phrases, layout)
    label, sentence = ids_of(phrases.label), tokens.sentence[phrases.first]
    way = geometry(phrases, source, target)
    base = mix(way, label[source], label[target])
    distance = np.minimum(abs(sentence[source] - sentence[target]), 4)
    like_source, like_target = (np.minimum(n, 3) for n in skipped(phrases, source, target))
    place = mix(base, distance, like_source, like_target)
    nearest = mix(base, distance > 1, like_source > 0, like_target > 0)
    start = np.minimum(layout.last[source], layout.last[target]) + 1
    stop = np.maximum(layout.first[source], layout.first[target])
    blocks = Subsequence(layout.symbols, layout.opens)
    likeness = mix(*(own[name][source] == own[name][target] for name in ("stem", "last", "stems")))
    words = bags["stems"]
    shared = (words[source, :, None] == words[target, None]) & (words[source, :, None] > 0)
    columns = {
        "base": base,
        "distance": mix(base, distance),
        "place": place,
        "blocks": mix(base, distance, np.minimum(blocks.count(start, stop), 8)),
        "block labels": mix(base, blocks.whole(start, stop)),
        "likeness": mix(way, likeness, shared.any(axis=(1, 2))),
        "likeness, place": mix(nearest, likeness, shared.any(axis=(1, 2))),
    }
    for name in ("stem", "last", "left word", "rank", "opening"):
        columns[f"both {name}"] = mix(base, own[name][source], own[name][target])
    for end, rows, other in ("source", source, target), ("target", target, source):
        for name, column in own.items():
            columns[f"{end} {name}"] = mix(nearest, column[rows])
        for name in ("stem", "last", "two after", "two before", "block before", "opening"):
            columns[f"{end} {name} alone"] = mix(way, label[rows], own[name][rows])
        for name, bag in bags.items():
            columns[f"{end} bag of {name}"] = mix_bag(base, bag[rows])
        columns[f"{end} stem, other's left"] = mix(base, own["stem"][rows], own["left word"][other])
        columns[f"{end} stem, other's verb"] = mix(base, own["stem"][rows], own["opening"][other])
    vectors = None
    if (by_token := components(tokens)) is not None:
        by_phrase = by_token[phrases.first, : by_token.shape[1] // 2]
        vectors = side_by_side(by_phrase[source], by_phrase[target])
    return Examples(columns, sentence[source], vectors)


def _roles(
    tokens: Tokens, phrases: Phrases, layout: Layout
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Return the columns, and the bags, that describe each phrase within its sentence."""
    first, last, rows = phrases.first, phrases.last, np.arange(len(phrases))
    start, stop = (bound[first] for bound in tokens.sentence_bounds())
    left, right = (start, layout.list_first), (layout.list_last + 1, stop)
    stem, counter = tokens["stem"], LabelCounter(phrases)
    stems, symbols = Subsequence(stem), Subsequence(layout.symbols, layout.essential)
    blocks, heads = (Subsequence(column, layout.opens) for column in (layout.symbols, stem))
    before, after = symbols.tail(*left, 3), symbols.head(*right, 3)
    alike = counter.count(rows, start, first), counter.count(rows, last + 1, stop)
    earlier = earlier_mention(tokens, phrases)
    sentence = tokens.sentence[first]
    own = {
        "stem": stem[first],
        "last": stem[last],
        "stems": stems.whole(first, last + 1),
        "ending": mix(tokens["suffix2"][last], tokens["shape"][first]),
        "left word": tokens.shift(tokens["word"], -1)[first],
        "right word": tokens.shift(tokens["word"], 1)[last],
        "before": mix(before[:, 0]),
        "after": mix(after[:, 0]),
        "two before": mix(*before.T[:2]),
        "two after": mix(*after.T[:2]),
        "three before": mix(*before.T),
        "three after": mix(*after.T),
        "around": mix(before[:, 0], coarse(tokens)[first], after[:, 0]),
        "stem, after": mix(stem[first], after[:, 0]),
        "block before": mix(heads.tail(*left, 1)[:, 0]),
        "block after": mix(heads.head(*right, 1)[:, 0]),
        "labels before": mix(*blocks.tail(*left, 2).T),
        "labels after": mix(*blocks.head(*right, 2).T),
        "opening": mix(heads.head(start, stop, 1)[:, 0]),
        "opening, before": mix(heads.head(start, stop, 1)[:, 0], before[:, 0]),
        "first word": stem[start],
        "rank": mix(*(np.minimum(count, 2) for count in alike)),
        "position": mix(*(np.minimum(blocks.count(*side), 3) for side in (left, right))),
        "mentioned": mix(np.where(earlier < 0, 9, np.minimum(sentence - sentence[earlier], 3))),
    }
    bags = {
        "stems": stems.head(first, last + 1, 4),
        "symbols before": symbols.tail(*left, 6),
        "symbols after": symbols.head(*right, 8),
        "words": stems.head(start, stop, 10),
    }
    return own, bags
