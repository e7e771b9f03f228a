"""Real-valued features of candidates, from the scores of the candidates around them."""

import numpy as np

from sklearn_pge.nlp.annotations import Annotations, pair_key
from sklearn_pge.nlp.features.ids import ABSENT, Array, Subsequence, expand, find, ids_of, mix
from sklearn_pge.nlp.features.pairs import Layout, geometry
from sklearn_pge.nlp.features.phrases import coarse
from sklearn_pge.nlp.gold import MAX_REACH

Columns = dict[str, Array]


def _best(rows: Array, scores: Array, size: int) -> Array:
    best = np.zeros(size)
    np.maximum.at(best, rows, scores)
    return best


def _competitors(key: Array, scores: Array) -> tuple[Array, Array]:
    """Return the best and the total score of the other rows with each row's key."""
    groups = np.unique(key, return_inverse=True)[1]
    order = np.argsort(-scores, kind="stable")
    is_top = np.zeros(len(scores), bool)
    is_top[order[np.unique(groups[order], return_index=True)[1]]] = True
    top = _best(groups, scores, len(scores))
    second = _best(groups[~is_top], scores[~is_top], len(scores))
    totals = np.bincount(groups, scores)
    return np.where(is_top, second[groups], top[groups]), totals[groups] - scores


def _nearby(texts: Annotations, key: Array, values: Array) -> Array:
    """Sum the values of the phrases with each phrase's key in the sentences around its own."""
    tokens, first = texts.tokens, texts.phrases.first
    group = np.unique(mix(key, tokens.document[first]), return_inverse=True)[1]
    place = pair_key(group, tokens.sentence[first] + MAX_REACH)
    order = np.argsort(place, kind="stable")
    sums = np.append(0, np.cumsum(values[order]))

    def within(reach: int) -> Array:
        low = np.searchsorted(place[order], place - reach)
        return sums[np.searchsorted(place[order], place + reach, "right")] - sums[low]

    # Rounded, so that the sums do not depend on the texts that come before.
    return np.round(within(MAX_REACH) - within(0), 4)


def phrase_columns(texts: Annotations) -> Columns:
    """Describe each phrase. Columns of ids are categories."""
    tokens, phrases, links = texts.tokens, texts.phrases, texts.relations
    first, last, score, size = phrases.first, phrases.last, phrases.score, len(phrases)
    kind = coarse(tokens)
    columns = {
        "score": score,
        "label": ids_of(phrases.label),
        "label score": phrases.label_score,
        "size": last - first,
        "class": kind[first],
        "last class": kind[last],
        "class before": tokens.shift(kind, -1)[first],
        "class after": tokens.shift(kind, 1)[last],
    }
    if "known-stem" in tokens:
        columns["known"] = tokens["known-stem"][first]
    stems = Subsequence(tokens["stem"]).whole(first, last + 1)
    for name, key in ("words", stems), ("last word", tokens["stem"][last]):
        count = np.maximum(_nearby(texts, key, np.ones(size)), 1)
        columns[f"same {name}"] = _nearby(texts, key, score) / count
        columns[f"same {name}, label"] = _nearby(texts, mix(key, columns["label"]), score) / count
    columns["probability"] = phrases.probability
    # Phrases are in order, so each overlaps a run of those after it.
    a, b = expand(np.arange(size) + 1, np.searchsorted(first, last, "right"))
    holds, same_start = last[b] <= last[a], first[a] == first[b]
    for name, chosen in (
        ("start", same_start),
        ("within", holds & ~same_start),
        ("crossing", ~holds),
    ):
        columns[f"outer {name}"] = _best(b[chosen], score[a[chosen]], size)
        columns[f"inner {name}"] = _best(a[chosen], score[b[chosen]], size)
    columns["overlapping"] = np.bincount(a, score[b], size) + np.bincount(b, score[a], size)
    columns["ending before"] = _best(last + 1, score, len(tokens) + 1)[first]
    columns["starting after"] = _best(first, score, len(tokens) + 1)[last + 1]
    apart = geometry(phrases, links.source, links.target) < 2
    for name, end in (("out", links.source), ("in", links.target)):
        given_phrase = links.score / np.sqrt(score[end])
        columns[f"best {name}"] = _best(end[apart], given_phrase[apart], size)
        columns[f"all {name}"] = np.bincount(end[apart], given_phrase[apart], size)
        columns[f"nested {name}"] = _best(end[~apart], given_phrase[~apart], size)
    return columns


def relation_columns(texts: Annotations, phrase_scores: Array) -> Columns:
    """Describe each relation, given the new scores of the phrases."""
    tokens, phrases, links = texts.tokens, texts.phrases, texts.relations
    source, target, size = links.source, links.target, len(phrases)
    layout = Layout(tokens, phrases)
    label, sentence = ids_of(links.label), tokens.sentence[phrases.first]
    given_ends = links.score / np.sqrt(phrases.score[source] * phrases.score[target])
    score = given_ends * phrase_scores[source] * phrase_scores[target]
    pair = pair_key(source, target)
    pairs, of_pair = np.unique(pair, return_inverse=True)
    totals = np.append(np.bincount(of_pair, given_ends), 0)
    columns = {
        "score": score,
        "given ends": given_ends,
        "label": label,
        "geometry": geometry(phrases, source, target),
        "distance": abs(phrases.first[target] - phrases.first[source]),
        "sentences": abs(sentence[target] - sentence[source]),
        "label, place": mix(
            label, geometry(phrases, source, target), sentence[target] == sentence[source]
        ),
        "pair": totals[of_pair],
        "share of pair": given_ends / totals[of_pair],
        "reverse": totals[find(pairs, pair_key(target, source))],
    }
    placed, ends = columns["label, place"], ids_of(phrases.label)
    columns["labels"] = mix(placed, ends[source], ends[target])
    # The part that each phrase plays in its own sentence, by its likeliest relations there.
    likely = np.flatnonzero((sentence[source] == sentence[target]) & (score > 0.25))
    likely = likely[np.argsort(-score[likely], kind="stable")]
    roles = {
        way: np.append(label[likely], ABSENT)[find(end[likely], np.arange(size))]
        for way, end in (("in", target), ("out", source))
    }
    for name, end, other in (("source", source, target), ("target", target, source)):
        columns |= {f"{name} role {way}": mix(placed, role[end]) for way, role in roles.items()}
        columns |= {
            f"{name} score": phrase_scores[end],
            f"{name} label": ids_of(phrases.label)[end],
            f"{name} label score": phrases.label_score[end],
            f"{name} size": (phrases.last - phrases.first)[end],
            f"{name} nesting": layout.nesting[end],
            f"{name} class": coarse(tokens)[phrases.first[end]],
            f"{name} as other end": np.bincount(other, score, size)[end],
        }
        groups = {
            "label": mix(end, label),
            "any": end,
            "block": mix(end, label, layout.first[other]),
            "list": mix(end, label, layout.list_first[other]),
        }
        for group, key in groups.items():
            best, total = _competitors(key, score)
            columns[f"{name} {group} lead"] = score - best
            columns[f"{name} {group} share"] = score / (score + total + 1e-9)
            columns[f"{name} {group} rivals"] = best
    return columns
