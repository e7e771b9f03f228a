"""Which candidates are right: what the steps that learn from earlier steps' mistakes are told."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sklearn_pge.columns.caller import stack_level
from sklearn_pge.nlp.annotations import Annotations, align, pair_key
from sklearn_pge.nlp.documents import Document
from sklearn_pge.nlp.features.ids import Array, find, ids_of, mix
from sklearn_pge.nlp.gold import LIKELY

# A passage with no annotation was left unfinished if it should hold this many. Chance gives that
# less than once in a million, and finished corpora stay below it although errors come in clusters.
_EXPECTED = 15


class IncompleteAnnotationWarning(UserWarning):
    """A passage of the training text has no annotation where the models find dozens.

    It is taken to be unfinished, and left out of reranking, calibration and learned thresholds.
    Counting its predictions as wrong would make every confidence score too low.

    Examples
    --------
    >>> import warnings
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_pge.nlp import Calibrator, Document, KeyPhrase, KeyPhraseTagger
    >>> gold = [Document("Gout is rare.", [KeyPhrase((0, 4), "Disease")])] * 200
    >>> gold.append(Document("Gout is rare. " * 30, name="forgotten"))
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     _ = make_pipeline(KeyPhraseTagger(cv=3), Calibrator()).fit(gold, gold)
    >>> caught[0].category.__name__, "'forgotten'" in str(caught[0].message)
    ('IncompleteAnnotationWarning', True)
    """


class Verdicts(NamedTuple):
    """For each candidate, whether strict matching counts it, and whether its text is annotated."""

    right: Array
    known: Array


def verdicts(texts: Annotations, documents: Sequence[Document]) -> tuple[Verdicts, Verdicts]:
    """Judge the candidate phrases, and the relations, by the gold Documents."""
    gold = align(texts.tokens, documents)
    rights = _are_right(texts, gold)
    unfinished = np.zeros(len(texts.tokens), bool)
    kinds = (texts.phrases, texts.relations), rights, places(texts), places(gold)
    for candidates, right, at, gold_at in zip(*kinds, strict=True):
        likely = candidates.score >= LIKELY
        if likely.any():
            passage = _bare_passages(texts, gold_at)
            counts = np.bincount(passage[at[likely]], minlength=passage.max() + 1)
            unfinished |= (passage > 0) & (counts * right[likely].mean() >= _EXPECTED)[passage]
    phrases, relations = map(Verdicts, rights, (~unfinished[at] for at in places(texts)))
    return phrases, relations


def places(texts: Annotations) -> tuple[Array, Array]:
    """Return the first token of each phrase, and that of each relation's source."""
    return texts.phrases.first, texts.phrases.first[texts.relations.source]


def _are_right(texts: Annotations, gold: Annotations) -> tuple[Array, Array]:
    # Labels count only once a step has given them.
    labelled = texts.phrases.label.astype(bool)
    links = texts.relations
    spans, gold_spans = _span_ids(texts), _span_ids(gold)
    own = np.where(labelled, mix(spans, ids_of(texts.phrases.label)), spans)
    known = mix(gold_spans, ids_of(gold.phrases.label)), gold_spans
    right = find(np.concatenate(known), own) >= 0
    truth = gold.relations
    triples = [
        mix(source[truth.source], ids_of(truth.label), target[truth.target])
        for source in known
        for target in known
    ]
    found = mix(own[links.source], ids_of(links.label), own[links.target])
    return right, find(np.concatenate(triples), found) >= 0


def _span_ids(texts: Annotations) -> Array:
    """Identify phrases by their offsets: a gold one may differ from the tokens under it."""
    tokens, phrases = texts.tokens, texts.phrases
    edges = zip(
        tokens.start[phrases.first].tolist(), tokens.end[phrases.last].tolist(), strict=True
    )
    spans = ([span] for span in edges) if texts.given is None else texts.given
    offsets = np.array([hash(tuple(sorted(pieces))) for pieces in spans], np.int64)
    return mix(tokens.document[phrases.first], offsets)


def _bare_passages(texts: Annotations, annotated: Array) -> Array:
    """Number each run of a document's sentences that hold none of these tokens; others get 0."""
    tokens = texts.tokens
    holds = np.isin(tokens.sentence, tokens.sentence[annotated])
    run = np.unique(pair_key(tokens.document, np.cumsum(holds)), return_inverse=True)[1]
    return np.where(holds, 0, run + 1)


def warn_if_unfinished(texts: Annotations, documents: Sequence[Document], told: Verdicts) -> None:
    """Name the texts that hold the most of the phrases that could not be judged."""
    counts = np.bincount(texts.tokens.document[texts.phrases.first[~told.known]])
    rows = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    if not len(rows):
        return
    names = ", ".join(repr(documents[row].name or documents[row].text[:30]) for row in rows[:5])
    warnings.warn(
        f"The annotation of {len(rows)} training text(s), such as {names}, looks unfinished: a "
        "passage has no entity, or no relation, where the models find dozens. Such passages are "
        "left out of calibration, but the models learn from them: check their annotation.",
        IncompleteAnnotationWarning,
        stacklevel=stack_level(),
    )
