"""Scores that can be read as probabilities."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from sklearn_pge.nlp.annotations import Annotations
from sklearn_pge.nlp.base import Step, analysed
from sklearn_pge.nlp.features.ids import Array, find, ids_of, mix
from sklearn_pge.nlp.feedback import Verdicts, verdicts, warn_if_unfinished
from sklearn_pge.nlp.inputs import as_gold

# With fewer right or wrong candidates than this to learn from, the scores stay as they are.
_ENOUGH = 20
# The log odds at which a score's curve may bend.
_KNOTS = np.array([-1.0, 1.0, 3.0])

# The probabilities that are known of each candidate, and the id of its kind.
_Evidence = tuple[list[Array], Array]


class Calibrator(Step):
    """Calibrate confidence scores: make each the probability of an exact match.

    It is piecewise linear Platt scaling with an offset for each label, so one threshold suits
    all labels. It learns from out-of-fold predictions, so each step before it needs its `cv` set.
    It leaves the scores as they are without those, and with under 20 right or 20 wrong candidate
    entities (or relations). Unfinished passages are left out: see `IncompleteAnnotationWarning`.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_pge.nlp import Calibrator, Document, KeyPhrase, KeyPhraseTagger
    >>> texts = ["Asthma is common.", "Anemia is rare.", "Gout is painful."] * 3
    >>> gold = [Document(text, [KeyPhrase((0, text.index(" ")), "Disease")]) for text in texts]
    >>> pipeline = make_pipeline(KeyPhraseTagger(cv=3), Calibrator()).fit(texts, gold)
    >>> pipeline.predict(["Gout is rare."])[0].phrases[0].score > 0.5
    True
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn how often the out-of-fold candidates in `X` are in the gold Documents `y`."""
        texts = analysed(X, self)
        self.phrase_curve_ = self.relation_curve_ = None
        if not texts.in_sample:
            gold = as_gold(y, texts.inputs)
            phrases, relations = verdicts(texts, gold)
            warn_if_unfinished(texts, gold, phrases)
            self.phrase_curve_ = _Curve.learn(_of_phrases(texts), phrases)
            calibrated = self._with_phrase_scores(texts)
            self.relation_curve_ = _Curve.learn(_of_relations(texts, calibrated), relations)
        return self

    def fit_transform(self, X: Any, y: Any) -> Annotations:
        """Fit, and calibrate the scores of the training candidates."""
        texts = analysed(X, self)
        return self.fit(texts, y)._transform(texts)

    def _transform(self, texts: Annotations) -> Annotations:
        calibrated = self._with_phrase_scores(texts)
        if self.relation_curve_ is None:
            return calibrated
        scores = self.relation_curve_.predict(_of_relations(texts, calibrated))
        return replace(calibrated, relations=replace(texts.relations, score=scores))

    def _with_phrase_scores(self, texts: Annotations) -> Annotations:
        if self.phrase_curve_ is None:
            return texts
        return texts.with_probabilities(self.phrase_curve_.predict(_of_phrases(texts)))


def _of_phrases(texts: Annotations) -> _Evidence:
    phrases = texts.phrases
    has_no_likelier_overlap = np.where(texts.accepted(0), 0.75, 0.25)
    return [phrases.score, phrases.label_score, has_no_likelier_overlap], ids_of(phrases.label)


def _of_relations(texts: Annotations, calibrated: Annotations) -> _Evidence:
    links, phrases = texts.relations, texts.phrases
    source, target = links.source, links.target
    given_ends = links.score / np.sqrt(phrases.score[source] * phrases.score[target] + 1e-12)
    ends = np.sort(calibrated.phrases.probability[np.stack([source, target])], axis=0)
    sentence = texts.tokens.sentence[phrases.first]
    return [given_ends, *ends], mix(ids_of(links.label), sentence[source] != sentence[target])


class _Curve:
    """Logistic regression on log odds, in straight pieces."""

    def __init__(self, evidence: _Evidence, right: Array) -> None:
        self.kinds = np.unique(evidence[1])
        self.model = LogisticRegression(solver="newton-cholesky").fit(self._matrix(evidence), right)

    @classmethod
    def learn(cls, evidence: _Evidence, told: Verdicts) -> Self | None:
        right, (probabilities, kinds) = told.right[told.known], evidence
        evidence = [column[told.known] for column in probabilities], kinds[told.known]
        enough = min(right.sum(), len(right) - right.sum()) >= _ENOUGH
        return cls(evidence, right) if enough else None

    def _matrix(self, evidence: _Evidence) -> sparse.csr_array:
        probabilities, kinds = evidence
        odds = logit(np.clip(np.column_stack(probabilities), 0.002, 0.998))
        bends = np.maximum(odds[:, :, None] - _KNOTS, 0).reshape(len(odds), -1)
        # The entries are small so that the penalty holds back bends and rare labels.
        offsets = sparse.eye_array(len(self.kinds) + 1, format="csr")[find(self.kinds, kinds)]
        return sparse.hstack([odds, 0.2 * bends, 0.5 * offsets], format="csr")

    def predict(self, evidence: _Evidence) -> Array:
        if not len(evidence[1]):
            return np.zeros(0)
        return self.model.predict_proba(self._matrix(evidence))[:, 1]
