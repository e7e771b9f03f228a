"""The last decision: which candidates become phrases and relations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from sklearn_pge.nlp.annotations import PHRASE_THRESHOLD, RELATION_THRESHOLD, Annotations, Threshold
from sklearn_pge.nlp.base import Step, analysed
from sklearn_pge.nlp.documents import Document
from sklearn_pge.nlp.features.ids import Array
from sklearn_pge.nlp.feedback import Verdicts, verdicts
from sklearn_pge.nlp.inputs import as_gold, check_probability

_LEAST_LEARNED = 0.1


class DecisionThresholds(Step):
    """Set the decision thresholds of entities and relations: lower ones give higher recall.

    It is a step of its own so that a new threshold needs no model to be trained again.
    A label that a dict leaves out has the default. "auto" is the threshold that is best for
    strict F1, given the scores of a `Calibrator` or a `Reranker`.

    Parameters
    ----------
    phrase : float, dict of label to float, or "auto", default=0.4
        Entities that were given in `X` are always kept. Taggers pass on none below 0.08.
    relation : float, dict of label to float, or "auto", default=0.28
        Extractors pass on none below 0.02.

    Attributes
    ----------
    learned_ : dict of str to float
        The thresholds that "auto" stands for, if either is.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_pge.nlp import DecisionThresholds, Document, KeyPhrase, KeyPhraseTagger
    >>> texts = ["Asthma is common.", "Anemia is rare.", "Gout is painful."] * 3
    >>> gold = [Document(text, [KeyPhrase((0, text.index(" ")), "Disease")]) for text in texts]
    >>> pipeline = make_pipeline(KeyPhraseTagger(), DecisionThresholds()).fit(texts, gold)
    >>> len(pipeline.predict(["Lupus is rare."])[0].phrases)
    1
    >>> pipeline.set_params(decisionthresholds__phrase=0.99).predict(["Lupus is rare."])[0].phrases
    ()
    """

    def __init__(
        self,
        *,
        phrase: Threshold | str = PHRASE_THRESHOLD,
        relation: Threshold | str = RELATION_THRESHOLD,
    ) -> None:
        self.phrase = phrase
        self.relation = relation

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the thresholds, and learn those that are "auto" from the gold Documents `y`."""
        texts = analysed(X, self)
        for name, threshold in ("phrase", self.phrase), ("relation", self.relation):
            if threshold != "auto":
                for value in threshold.values() if isinstance(threshold, Mapping) else [threshold]:
                    check_probability(name, value)
        is_auto = "auto" in (self.phrase, self.relation)
        self.learned_ = _best_for_f1(texts, as_gold(y, texts.inputs)) if is_auto else {}
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Annotations:
        """Fit, and apply the thresholds."""
        texts = analysed(X, self)
        return self.fit(texts, y)._transform(texts)

    def _transform(self, texts: Annotations) -> Annotations:
        phrase, relation = map(self._threshold, ("phrase", "relation"))
        return replace(texts, phrase_threshold=phrase, relation_threshold=relation)

    def _threshold(self, name: str) -> Threshold:
        if (threshold := getattr(self, name)) != "auto":
            return threshold
        if not getattr(self, "learned_", None):
            raise NotFittedError(f'{name}="auto" is learned by fit, so fit the pipeline again.')
        return self.learned_[name]


def _best_for_f1(texts: Annotations, gold: Sequence[Document]) -> dict[str, float]:
    """A prediction raises F1 if its chance of being right is above half of that F1."""

    def threshold(scores: Array, told: Verdicts, rows: Array, n_gold: int) -> float:
        rows = rows & told.known
        hits = np.cumsum(told.right[rows][np.argsort(-scores[rows], kind="stable")])
        return float(np.max(hits / (np.arange(len(hits)) + 1 + n_gold), initial=_LEAST_LEARNED))

    phrases, relations = verdicts(texts, gold)
    kept, links = texts.accepted(0), texts.relations
    joined = kept[links.source] & kept[links.target]
    n_phrases, n_relations = np.sum([(len(d.phrases), len(d.relations)) for d in gold], axis=0)
    return {
        "phrase": threshold(texts.phrases.score, phrases, kept, n_phrases),
        "relation": threshold(links.score, relations, joined, n_relations),
    }
