"""A built-in grammar that is yet to be written. Pickles name this module."""

from sklearn.base import BaseEstimator


class AutoGrammar(BaseEstimator):
    """The built-in grammar for a task, which a search writes once it has the data and the scorer.

    Its losses, target transforms and decision rules follow the search's `scoring`. The search's
    `grammar_` shows the result, and `builtin_grammar` gives the same without a search.

    Parameters
    ----------
    task : {"classification", "regression"}
        As the `grammar` of a search, these two names are short for ``AutoGrammar(task)``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_pge import AutoGrammar, GrammarSearchCV
    >>> search = GrammarSearchCV(AutoGrammar("regression"), scoring="neg_mean_absolute_error")
    >>> search = search.set_params(n_iter=2).fit(*load_diabetes(return_X_y=True))
    >>> "absolute_error" in str(search.grammar_)
    True
    """

    def __init__(self, task: str) -> None:
        self.task = task
