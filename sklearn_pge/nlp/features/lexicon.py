"""Word knowledge that is not in the spelling: learned from the training fold, or the user's."""

import numpy as np
import pandas as pd

from sklearn_pge.nlp.annotations import Phrases
from sklearn_pge.nlp.features.ids import Array, Subsequence, expand, find, id_of, ids_of, mix
from sklearn_pge.nlp.tokens import Tokens


class Lexicon:
    """Counts how each key, such as a stem, was annotated."""

    def __init__(self, keys: Array, outcomes: Array) -> None:
        self.keys, rows = np.unique(keys, return_inverse=True)
        self.outcomes, columns = np.unique(outcomes, return_inverse=True)
        # The spare row is that of unknown keys.
        self.counts = np.zeros((len(self.keys) + 1, len(self.outcomes)), np.int32)
        np.add.at(self.counts, (rows, columns), 1)

    def describe(self, keys: Array, own: tuple[Array, Array] | None = None) -> Array:
        """Return an id for each key's commonest outcome and for how sure it is.

        Training tokens pass `own`, their outcomes and groups. Their group's counts are left out,
        so that a model meets unknown words as often in training as it will later.
        """
        counts = self.counts[pd.Index(self.keys).get_indexer(keys)]
        if own is not None:
            outcomes, groups = own
            local_keys = mix(keys, groups)
            local = Lexicon(local_keys, outcomes)
            counts = counts - local.counts[np.searchsorted(local.keys, local_keys)]
        total = counts.sum(axis=1)
        sureness = np.digitize(counts.max(axis=1) / (total + 1), [0.55, 0.78])
        return np.where(total > 0, mix(self.outcomes[counts.argmax(axis=1)], sureness), 1)


def token_outcomes(n_tokens: int, gold: Phrases) -> Array:
    """Return, for each token, the label of its shortest phrase and its place in that phrase."""
    gold = gold.take(np.argsort(gold.last - gold.first, kind="stable"))
    rows, covered = expand(gold.first, gold.last + 1)
    covered, shortest = np.unique(covered, return_index=True)
    rows = rows[shortest]
    outcomes = np.full(n_tokens, id_of("outside"))
    outcomes[covered] = mix(ids_of(gold.label)[rows], covered == gold.first[rows])
    return outcomes


def mark_units(tokens: Tokens, first: Array, last: Array, kinds: Array | None = None) -> Array:
    """Return, for each token, its longest unit's kind or size, and its place in that unit."""
    kinds = last - first if kinds is None else kinds
    order = np.argsort(first - last, kind="stable")
    rows, covered = expand(first[order], last[order] + 1)
    covered, longest = np.unique(covered, return_index=True)
    rows = order[rows[longest]]
    marks = np.full(len(tokens), id_of("no unit"))
    marks[covered] = mix(kinds[rows], covered == first[rows], covered == last[rows])
    return marks


def ngrams(tokens: Tokens, shortest: int, longest: int) -> tuple[Array, Array]:
    """Return the first and the last token of each run within a sentence."""
    at = np.arange(len(tokens))
    return expand(at + shortest - 1, np.minimum(at + longest, tokens.sentence_bounds()[1]))


def find_terms(tokens: Tokens, terms: Tokens) -> tuple[Array, Array, Array]:
    """Return the first token, the last token and the term's number for each match of stems."""
    numbers, starts, sizes = np.unique(terms.document, return_index=True, return_counts=True)
    wanted = Subsequence(terms["term-key"]).whole(starts, starts + sizes)
    first, last = ngrams(tokens, 1, sizes.max(initial=1))
    found = find(wanted, Subsequence(tokens["term-key"]).whole(first, last + 1))
    return first[found >= 0], last[found >= 0], numbers[found[found >= 0]]


def collocations(tokens: Tokens, first: Array, last: Array) -> Array:
    """Return the ids of the runs that recur, and that a good share of a word's uses are in."""
    runs = Subsequence(tokens["stem"]).whole(first, last + 1)
    _, run, run_counts = np.unique(runs, return_inverse=True, return_counts=True)
    _, word, word_counts = np.unique(tokens["stem"], return_inverse=True, return_counts=True)
    dice = 2 * run_counts[run] / (word_counts[word[first]] + word_counts[word[last]])
    return np.unique(runs[(run_counts[run] > 1) & (dice >= 0.1)])
