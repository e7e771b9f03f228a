"""A built-in grammar that is yet to be written. Pickles name this module."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

from sklearn.base import BaseEstimator


class AutoGrammar(BaseEstimator):
    """The built-in grammar for a task, which a search writes once it has the data and the scorer.

    Its losses, target transforms and decision rules follow the search's `scoring`. The search's
    `grammar_` shows the result, and `builtin_grammar` gives the same without a search.

    Parameters
    ----------
    task : {"classification", "regression"}
        As the `grammar` of a search, these two names are short for ``AutoGrammar(task)``.
    models : list of str, default=None
        The families of models to try. None is scikit-learn's eight: ``"linear"``, ``"tree"``,
        ``"forest"``, ``"boosting"``, ``"svm"``, ``"neighbours"``, ``"bayes"`` and ``"mlp"``.
        ``"lightgbm"``, ``"xgboost"`` and ``"catboost"`` each need the extra of that name.
        ``["linear"]`` alone gives one coefficient for each number and each category.
    columns : dict, default=None
        Overrules the reading of a column, as in `ColumnReader`: ``{"zip": "category"}``. The
        columns of an array go by position.
    monotonic : dict, default=None
        1 for each number, date or duration with which the prediction may never fall, and -1 for
        each with which it may never rise. Of two classes, that is the probability of
        ``classes_[1]``. Only trees, forests and boosting are tried.
    warm_start : fitted GrammarSearchCV, default=None
        Its best pipelines are tried first and its learned weights apply, while the columns are
        read afresh. It stays fitted in a clone.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_pge import AutoGrammar, GrammarSearchCV
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> grammar = AutoGrammar("regression", models=["boosting"], monotonic={"bmi": 1})
    >>> search = GrammarSearchCV(grammar, n_iter=2, random_state=0).fit(X, y)
    >>> bool(all(search.predict(X.assign(bmi=X.bmi + 0.05)) >= search.predict(X)))
    True
    """

    # For pickles that lack them.
    models: Sequence[str] | None = None
    columns: Mapping[Any, Any] | None = None
    monotonic: Mapping[Any, int] | None = None
    warm_start: Any = None

    def __init__(
        self,
        task: str,
        *,
        models: Sequence[str] | None = None,
        columns: Mapping[Any, Any] | None = None,
        monotonic: Mapping[Any, int] | None = None,
        warm_start: Any = None,
    ) -> None:
        self.task = task
        self.models = models
        self.columns = columns
        self.monotonic = monotonic
        self.warm_start = warm_start

    def __sklearn_clone__(self) -> Self:
        # The earlier search is only read, and a clone of it would have forgotten its results.
        options = deepcopy(self.get_params(deep=False) | {"warm_start": None})
        return type(self)(**options | {"warm_start": self.warm_start})
