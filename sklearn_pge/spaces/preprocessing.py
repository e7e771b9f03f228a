"""The grammar that DataPipelineSearchCV searches: a space of preprocessing, then the estimator."""

import warnings
from collections.abc import Mapping
from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.utils import get_tags

from sklearn_pge.columns.caller import stack_level
from sklearn_pge.grammar import Grammar
from sklearn_pge.grammar.errors import nearest
from sklearn_pge.grammar.names import is_estimator
from sklearn_pge.spaces.baseline import Accepts
from sklearn_pge.spaces.custom import complete, reads_raw_data
from sklearn_pge.spaces.deriving import derive
from sklearn_pge.spaces.draft import Draft
from sklearn_pge.spaces.features import Features
from sklearn_pge.spaces.named import add_auto, add_dolap2019, add_ngrams
from sklearn_pge.spaces.steps_dict import grammar_of_steps
from sklearn_pge.spaces.table import Table, describe
from sklearn_pge.spaces.target import Use, describe_target

_NAMED = ("auto", "dolap2019", "ngrams")


def preprocessing_grammar(
    estimator: Any,
    space: str | Grammar | Mapping[str, Any],
    X: Any,
    y: Any,
    use: Use | None = None,
) -> Grammar:
    """Return the grammar of the pipelines that end in `estimator`, the baseline its first start.

    The baseline holds only what the estimator needs in order to accept the data.

    Parameters
    ----------
    estimator : estimator instance
        The final step. Its parameters are left alone.
    space : {"auto", "dolap2019", "ngrams"}, Grammar or dict
        The preprocessing to search. A dict maps the name of each step to its alternatives, and
        ``"step__parameter"`` to a list or a scipy distribution.
    X : data frame, array, sparse matrix, list of rows or list of texts
        The raw features.
    y : array-like of shape (n_samples,)
        The target.
    use : Use, default=None
        A named space leaves out the steps that cannot honour its weights or its groups.

    Returns
    -------
    Grammar

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from sklearn_pge.spaces import preprocessing_grammar
    >>> grammar = preprocessing_grammar(SVC(), "dolap2019", *load_iris(return_X_y=True))
    >>> grammar.count()
    4750
    >>> grammar.build(grammar.starts[0])
    Pipeline(steps=[('svc', SVC())])
    """
    if not is_estimator(estimator) or not hasattr(estimator, "fit"):
        raise TypeError(f"`estimator` must be an estimator instance; got {estimator!r}.")
    task = "classification" if is_classifier(estimator) else None
    task = "regression" if is_regressor(estimator) else task
    use = use or Use()
    target = describe_target(y, task, use)
    if isinstance(space, Grammar | Mapping):
        own = space if isinstance(space, Grammar) else grammar_of_steps(space)
        readable = task is not None and not reads_raw_data(estimator)
        return complete(own, estimator, _table_or_none(X) if readable else None, target)
    if not isinstance(space, str):
        raise TypeError(f"`space` must be a name, a Grammar or a dict; got {type(space).__name__}.")
    if space not in _NAMED:
        raise ValueError(f"`space` {space!r} is not one of {list(_NAMED)}.{nearest(space, _NAMED)}")
    draft = Draft()
    draft.put("estimator", estimator)
    table = describe(X, lone_strings_are_text=space == "ngrams")
    if space == "auto" and _needs_input_as_given(estimator, table):
        warnings.warn(
            'The estimator takes its input as it is given, so the space "auto" has no step to put '
            "before it. Pass its last step alone, or a space of your own.",
            UserWarning,
            stacklevel=stack_level(),
        )
        draft.add("Pipeline", "estimator")
        return draft.grammar([{}])
    accepts = Accepts.of(estimator)
    if space != "auto":
        add = add_ngrams if space == "ngrams" else add_dolap2019
        return draft.grammar(add(Features(draft, table, target), accepts))
    derived, tokens = derive(X, y, table, target, use.effort, is_additive=not accepts.splits)
    return draft.grammar(add_auto(Features(draft, table, target, derived), accepts, tokens))


def _needs_input_as_given(estimator: Any, table: Table) -> bool:
    """Whether the estimator takes a kernel, picks its own columns or reads raw values itself."""
    inner = estimator.get_params(deep=True).values()
    picks_columns = any(isinstance(step, ColumnTransformer) for step in inner)
    reads = not table.numeric and reads_raw_data(estimator)
    return get_tags(estimator).input_tags.pairwise or picks_columns or reads


def _table_or_none(X: Any) -> Table | None:
    """Describe X, unless it is something that only the user's own steps can read."""
    try:
        return describe(X)
    except (TypeError, ValueError):
        return None
