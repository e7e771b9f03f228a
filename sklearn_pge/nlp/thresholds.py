"""The last decision: which candidates become phrases and relations."""

from dataclasses import replace
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from sklearn_pge.nlp.annotations import PHRASE_THRESHOLD, RELATION_THRESHOLD, Annotations
from sklearn_pge.nlp.base import Step, analysed
from sklearn_pge.nlp.inputs import check_probability


class DecisionThresholds(Step):
    """Set how likely a phrase or a relation must be. Lower values trade precision for recall.

    It is a step of its own so that a new threshold needs no model to be trained again.

    Parameters
    ----------
    phrase : float, default=0.4
        Phrases that were given in `X` are always kept. Steps pass on none below 0.08.
    relation : float, default=0.28
        Steps pass on none below 0.02.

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
        self, *, phrase: float = PHRASE_THRESHOLD, relation: float = RELATION_THRESHOLD
    ) -> None:
        self.phrase = phrase
        self.relation = relation

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the thresholds; there is nothing to learn."""
        analysed(X, self)
        check_probability("phrase", self.phrase)
        check_probability("relation", self.relation)
        self.is_fitted_ = True
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Annotations:
        """Check the thresholds and apply them."""
        return self.fit(X).transform(X)

    def transform(self, X: Any) -> Annotations:
        """Return the Documents that hold the candidates above the thresholds."""
        check_is_fitted(self)
        return replace(
            analysed(X, self), phrase_threshold=self.phrase, relation_threshold=self.relation
        )
