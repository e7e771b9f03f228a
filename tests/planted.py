"""Searches whose scores are planted, so that a test knows what an analysis should find."""

import warnings

import numpy as np
from sklearn.base import BaseEstimator

from sklearn_pge import DataPipelineSearchCV, Grammar, GrammarSearchCV

X, Y = np.zeros((4, 1)), np.zeros(4)
ONE_FOLD = [([0, 1], [2, 3])]


class Planted(BaseEstimator):
    """A model whose score is `truth` of its other parameters."""

    def __init__(self, truth=None, a=None, b=None, c=None, d=None):
        self.truth = truth
        self.a = a
        self.b = b
        self.c = c
        self.d = d

    def fit(self, X, y):
        given = {name: getattr(self, name) for name in "abcd"}
        self.score_ = self.truth(**{k: v for k, v in given.items() if v is not None})
        return self

    def predict(self, X):
        return np.zeros(len(X))

    def score(self, X, y):
        return self.score_


class Add(BaseEstimator):
    def __init__(self, amount=0):
        self.amount = amount

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X + self.amount

    def fit_transform(self, X, y=None):
        return self.transform(X)


class Mean(Planted):
    """A model whose score is the mean of its input."""

    def fit(self, X, y):
        self.score_ = float(X.mean())
        return self


def planted_search(text, truth, **keywords):
    """Search `text`, in which ``M(a=..., b=...)`` scores ``truth(a=..., b=...)``."""
    grammar = Grammar(text, namespace={"M": Planted(truth)})
    defaults = {"strategy": "exhaustive", "cv": ONE_FOLD, "racing": False, "random_state": 0}
    with warnings.catch_warnings(action="ignore"):
        return GrammarSearchCV(grammar, **defaults | keywords).fit(X, Y)


def planted_preprocessing(amounts):
    """A search whose baseline scores 0, and whose other candidates score `amounts` in turn."""
    steps = " | ".join(f"Add(amount={amount})" for amount in amounts)
    space = Grammar(f"Step := none | {steps}", namespace={"Add": Add})
    search = DataPipelineSearchCV(Mean(), space, strategy="exhaustive", cv=ONE_FOLD, racing=False)
    return search.fit(X, Y)
