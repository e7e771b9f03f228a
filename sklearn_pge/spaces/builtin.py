"""The built-in grammars for classification and regression, and what they try first."""

import copy
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn import get_config

from sklearn_pge.evaluation.scoring import Scoring
from sklearn_pge.grammar import Grammar
from sklearn_pge.metric import Probe, find_objective
from sklearn_pge.rows import Dependence, find_dependence
from sklearn_pge.spaces import priors, steps
from sklearn_pge.spaces.constraints import Constraints
from sklearn_pge.spaces.deriving import Findings, derive
from sklearn_pge.spaces.draft import Draft, with_distinct_starts
from sklearn_pge.spaces.features import Features, sequence
from sklearn_pge.spaces.libraries import Libraries
from sklearn_pge.spaces.models import Models
from sklearn_pge.spaces.monotonic import feature_directions, put_directions
from sklearn_pge.spaces.networks import add_mlp
from sklearn_pge.spaces.roles import Roles
from sklearn_pge.spaces.stacking import add_stacked
from sklearn_pge.spaces.starts import Start, table_starts
from sklearn_pge.spaces.steps import Size
from sklearn_pge.spaces.table import SHORT_TEXT, as_input, by_column, describe
from sklearn_pge.spaces.target import Target, Use, describe_target
from sklearn_pge.spaces.written_for import written_for

_MOST_NATIVE_LEVELS = 40  # above which a tree's split of the levels overfits
_FEW_TAGS = 40
_QUICK_WITH_WORDS = 3000  # rows
_MOST_WEIGHTS = 2_000_000
_UNCONSTRAINED = Constraints()


def builtin_grammar(
    X: Any,
    y: Any,
    task: str,
    *,
    scoring: Any = None,
    weighted: bool = False,
    groups: Any = None,
    models: Sequence[str] | None = None,
    columns: Mapping[Any, Any] | None = None,
    monotonic: Mapping[Any, int] | None = None,
    warm_start: Any = None,
) -> Grammar:
    """Return the grammar that "classification" or "regression" stands for on this data.

    The data decides only how each column is read and which steps can work at this size.
    Whatever is learned from values is learned by the pipelines, inside each training fold.

    Parameters
    ----------
    X : data frame, array, sparse matrix, list of rows or list of texts
        The raw features.
    y : array-like of shape (n_samples,)
        The target.
    task : {"classification", "regression"}
        What to predict.
    scoring : str or callable, default=None
        The metric, which decides the losses, the target transforms and the decision rule.
    weighted : bool, default=False
        Whether to leave out the steps that cannot honour ``sample_weight``.
    groups : array-like of shape (n_samples,), default=None
        Those that the search will get, which the inner folds of the steps then keep together.
    models, columns, monotonic, warm_start : object, default=None
        As in `AutoGrammar`.

    Returns
    -------
    Grammar
        Print it to read it, and edit it with `Grammar.replace`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn_pge.spaces import builtin_grammar
    >>> X, y = load_wine(return_X_y=True)
    >>> grammar = builtin_grammar(X, y, "classification")
    >>> grammar.rules["Trees"]
    'TreeColumns Rotate TreeModel'
    >>> forests = grammar.replace(Family="Trees", TreeModel="Forest")
    >>> [type(model).__name__ for model in forests.models]
    ['RandomForestClassifier', 'ExtraTreesClassifier']
    """
    constraints = Constraints.checked(task, models, columns, monotonic, warm_start)
    X, use = as_input(X), Use(weighted)
    if np.ndim(y) and np.size(y) == len(y):
        y = np.ravel(y)
        classes = np.unique(y) if task == "classification" else None
        objective = find_objective(Probe(Scoring(scoring, False), X, {}, classes), y)
        readings = by_column(columns, X, "columns")
        dependence = find_dependence(X, y, readings) if groups is None else Dependence()
        use = Use(weighted, objective, dependence.kind(groups))
    return write_grammar(X, y, task, use, constraints)


def write_grammar(
    X: Any, y: Any, task: str, use: Use, constraints: Constraints = _UNCONSTRAINED
) -> Grammar:
    if task not in ("classification", "regression"):
        raise ValueError(f'task must be "classification" or "regression"; got {task!r}.')
    signs = by_column(constraints.monotonic, X, "monotonic")
    table = describe(X, columns=by_column(constraints.columns, X, "columns"), ordered=signs)
    target = describe_target(y, task, use)
    if target.task is None:
        raise ValueError(
            "The built-in grammars predict one column: y should be a 1d array. For several outputs "
            "or labels, search once for each, or pass a Grammar whose models take them."
        )
    output = get_config()["transform_output"]
    if table.only_text and output != "default":
        raise ValueError(
            f"Counts of words are sparse, which transform_output={output!r} cannot hold. "
            'Fit and predict inside sklearn.config_context(transform_output="default").'
        )
    directions = feature_directions(signs, table, target)
    found = Findings()
    if not constraints.is_readable:
        found = derive(X, y, table, target, use.effort, excluded=directions)
    prior = priors.load()[priors.shape(task, table.n_rows)]
    draft = Draft(None if table.stays_sparse else prior["weights"])
    features = Features(draft, table, target, found.derived)
    models = Models(draft, target, is_monotonic=bool(directions))
    if table.stays_sparse:
        grammar = draft.grammar(add_sparse(features, models, constraints.models or ()))
    else:
        if directions:
            put_directions(features, directions)
        is_fixed = bool(directions) or constraints.is_readable
        roles = Roles(features, found.tokens, is_fixed=is_fixed)
        add_table(features, models, roles, constraints.models or ())
        grammar = draft.grammar()
        starts = table_starts(grammar, features, models, roles, prior["starts"])
        grammar = with_distinct_starts(grammar, starts)
    return written_for(constraints.applied(grammar, features, models), table)


def add_table(features: Features, models: Models, roles: Roles, wanted: Collection[str]) -> None:
    """Add the rules for a table, with the boosting libraries among the `wanted` families."""
    draft = features.draft
    _add_words(draft, features, models)
    _add_trees(features, models, roles, wanted)
    _add_scaled(features, models, roles)
    prose = any(column.length > SHORT_TEXT for column in features.texts)
    add_stacked(models, features.table.n_rows)
    words = 4 if prose else 1
    draft.choose("Family", Trees=4, Categorical=3, Coded=1, Scaled=4, Sparse=words, Stacked=words)
    draft.add("Pipeline", "Family")


def _add_words(draft: Draft, features: Features, models: Models) -> None:
    """Add the rules for a table's text columns: TopWords, and the family Sparse."""
    draft.add("TopWords", f"{features.counter(f'max_features={features.max_words}')} Tfidf")
    draft.add("Tfidf", "TfidfTransformer(sublinear_tf=True)")
    if features.texts and features.sparse_output:
        features.add_tokens()
        models.add_sparse(counts=False)
        columns = features.columns(
            numbers="Impute Scale",
            extras=["ScaledExtras"],
            categories="Encode",
            text="Tokens Tfidf",
            sparse=True,
        )
        draft.add("SparseColumns", columns)
        draft.choose("SparseModel", SparseLinear=2, SparseSVM=1)
        draft.add("Sparse", f"SparseColumns {models.deciding('SparseModel')}")


def _add_trees(features: Features, models: Models, roles: Roles, wanted: Collection[str]) -> None:
    draft, parts = features.draft, roles.date_parts()
    size = Size(features.table.n_rows, features.width(one_hot=False))
    narrow = features.width(one_hot=True) <= max(4 * size.width, 30)
    draft.add(
        "TreeEncode",
        "Ordinal @ 3",
        "ByTarget" in draft.rules and "ByTarget @ 2",
        narrow and "OneHot @ 1",
    )
    usual: dict[str, Any] = {"numbers": "", "categories": "TreeEncode", "extras": ["TreeExtras"]}
    columns = features.columns(**usual, text="TopWords", own=parts | roles.texts)
    draft.add("TreeColumns", columns)
    wordless = copy.copy(features)
    wordless.texts, wordless.tags = [], [c for c in features.tags if c.distinct <= _FEW_TAGS]
    has_words = features.texts or wordless.tags != features.tags
    if has_words and (features.numbers or features.categories):
        # Words can take nine tenths of a tree's time, and add nothing.
        draft.add("WithWords", columns)
        draft.add("WithoutWords", wordless.columns(**usual, text="", own=parts))
        is_quick = features.table.n_rows <= _QUICK_WITH_WORDS
        is_worth_it = features.has_phrases or is_quick or roles.tokens
        draft.choose("TreeColumns", WithWords=2 if is_worth_it else 0.5, WithoutWords=1)
    placed = enumerate(features.categories, len(features.numbers) - len(parts))
    native = {at: column for at, column in placed if 2 < column.distinct <= _MOST_NATIVE_LEVELS}
    draft.add("NativeCategories", roles.native(native))
    models.add_boosting(size, impute=features.may_be_empty, has_categories=bool(native))
    libraries = Libraries(features, models, wanted)
    libraries.add(size)
    if "NativeBoosting" in draft.rules:
        extras = [*roles.indicators(list(native.values())), "TreeExtras"]
        draft.add(
            "NativeColumns",
            wordless.columns(numbers="", categories="Ordinal", text="", own=parts, extras=extras),
        )
        model = libraries.add_native(size, list(native.values()), wordless)
        draft.add("Categorical", f"NativeColumns {models.deciding(model)}")
    models.add_forest(size)
    draft.choose("TreeModel", Boosting=5, Forest=2, CalibratedForest=1, Tree=0.2)
    draft.offer("TreeModel", LightGBM=5, CatBoost=5, XGBoost=3)
    models.add_rotate(Size(size.rows, features.number_width - len(parts)))  # those that stay
    rotate = "Rotate" if "Rotate" in draft.rules else ""
    draft.add("Trees", sequence("TreeColumns", rotate, models.deciding("TreeModel")))


def _add_scaled(features: Features, models: Models, roles: Roles) -> None:
    draft = features.draft
    size = Size(features.table.n_rows, features.width(one_hot=True))
    features.add_impute()
    features.add_scale(skippable=False)
    draft.choose("Encode", OneHot=3, ByTarget=1)
    draft.add(
        "Columns",
        features.columns(
            numbers="Impute Scale",
            categories="Encode",
            text="TopWords",
            own=roles.texts,
            extras=[*roles.cycles(), "ScaledExtras"],
        ),
    )
    steps.add_select(draft, size, features.target)
    _add_balance(draft, size, features.target, interpolate=True)
    models.add_linear(size)
    models.add_kernel(size)
    models.add_svm(size)
    add_mlp(models, size)
    models.add_neighbours(size)
    models.add_bayes(size)
    draft.choose("Model", Linear=2, KernelLinear=2, SVM=1, MLP=4, Neighbours=0.5, Bayes=0.5)
    draft.add("Scaled", f"Columns Select Balance {models.deciding('Model')}")


def _add_balance(draft: Draft, size: Size, target: Target, *, interpolate: bool) -> None:
    steps.add_balance(draft, size, target, interpolate=interpolate)
    if target.rows == "grouped":  # a model's inner folds need the groups, which are not resampled
        draft.add("Balance", "none")


def add_sparse(features: Features, models: Models, wanted: Collection[str] = ()) -> list[Start]:
    """Add the rules for a sparse matrix or one text, and return their starts.

    Trees are slow on many words, and are there only if their family is among the `wanted`.
    """
    draft, table, target = features.draft, features.table, features.target
    if table.only_text:
        features.add_tokens()
        opening = sequence(features.lone_text(), "Tokens")
        size = Size(table.n_rows, features.texts[0].distinct)
        stored_a_row = features.texts[0].length / 6
    else:
        opening = features.sparse_matrix(impute=True)
        size = Size(table.n_rows, table.n_columns)
        stored_a_row = table.n_stored / table.n_rows
    # A linear model has a weight for each column and class, and its solver keeps 25 copies of them.
    most = _MOST_WEIGHTS // (target.n_classes if target.n_classes > 2 else 1)
    if (100_000 if table.only_text else size.width) > most:
        opening = sequence(opening, steps.select_best(target, str(most)))
        size = Size(size.rows, min(size.width, most))
    counts = table.only_text or not table.negative
    steps.add_weigh(draft, counts=counts, words=table.only_text)
    steps.add_sparse_select(draft, size, target, embed=False)
    _add_balance(draft, size, target, interpolate=False)
    models.add_sparse(counts=counts)
    models.add_neighbours(Size(size.rows, 10 * int(stored_a_row) + 1), metric="cosine")
    if (not table.only_text and size.width <= 2000) or {"forest", "tree"} & set(wanted):
        models.add_forest(size)
    Libraries(features, models, set(wanted) - {"catboost"}).add(size, sparse=True)
    draft.choose("Model", SparseLinear=4, SparseSVM=3, SparseBayes=2, Forest=2, Neighbours=0.3)
    draft.offer("Model", LightGBM=2, XGBoost=1, **({"Tree": 0.2} if "tree" in wanted else {}))
    draft.add("Sparse", f"Select Balance {models.deciding('Model')}")
    if "Embed" in draft.rules:
        embedded = Size(size.rows, steps.embedding_size(size))
        models.add_boosting(embedded)
        add_mlp(models, embedded)
        # CatBoost takes minutes for thousands of columns.
        Libraries(features, models, set(wanted) & {"catboost"}).add(embedded)
        draft.choose("DenseModel", Boosting=1, MLP=1, CatBoost=1)
        draft.add("Embedded", f"Embed StandardScaler() {models.deciding('DenseModel')}")
    draft.choose("Family", Sparse=12, Embedded=1)
    draft.add("Pipeline", f"{opening} Weigh Family")
    names = ("SparseLinear", "SparseBayes", "SparseSVM", "Forest")
    starts: list[Start] = [{"Model": name} for name in names if name in draft.rules]
    if "Words" in draft.rules:
        starts.append({"CountVectorizer__ngram_range": (1, 2)})
        if "Letters" in draft.rules:
            starts.append({"Tokens": "Letters"})
    return starts
