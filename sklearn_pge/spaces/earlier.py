"""The grammars of earlier releases, which their checkpoints need in order to go on.

A journal holds decisions, and is named by a digest of its grammar unless it holds the text. So
what is written here must never change.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklearn_pge.grammar import Grammar
from sklearn_pge.spaces.builtin import Start, add_sparse, add_table
from sklearn_pge.spaces.columns import READS_MONTHS
from sklearn_pge.spaces.draft import Draft, call, clip
from sklearn_pge.spaces.features import Features
from sklearn_pge.spaces.models import LARGE, Models, gamma_range
from sklearn_pge.spaces.steps import Size
from sklearn_pge.spaces.table import describe
from sklearn_pge.spaces.target import describe_target


def before_months(make_grammar: Callable[[], Grammar]) -> Grammar:
    """The grammar as it was up to 0.3.0, when a column like 12/2020 was not read as dates."""
    token = READS_MONTHS.set(False)
    try:
        with warnings.catch_warnings(action="ignore"):  # today's grammar has given its own
            return make_grammar()
    finally:
        READS_MONTHS.reset(token)


def first_grammar(X: Any, y: Any, task: str, *, weighted: bool) -> Grammar:
    """The built-in grammar of 0.1.0."""
    table, target = describe(X), describe_target(y, task, weighted=weighted)
    weights = {
        "Family": {"Trees": 1 if table.n_rows < 500 else 4, "Scaled": 3},
        "Model": {"Linear": 3, "SVM": 3, "MLP": 3},
    }
    draft = Draft(None if table.stays_sparse else weights)
    features, models = Features(draft, table, target), _FirstModels(draft, target)
    if table.stays_sparse:
        return draft.grammar(add_sparse(features, models))
    add_table(features, models)
    return draft.grammar(_table_starts(draft, models, table.n_rows))


def _table_starts(draft: Draft, models: Models, rows: int) -> list[Start]:
    def trees(model: str, **decisions: Any) -> Start:
        return {"Family": "Trees", "TreeModel": model, **decisions}

    def scaled(model: str, **decisions: Any) -> list[Start]:
        return [{"Family": "Scaled", "Model": model, **decisions}] if model in draft.rules else []

    starts = [*scaled("Linear"), trees("Boosting")]
    if rows > LARGE:
        boosting = f"HistGradientBoosting{models.suffix}"
        forest = f"RandomForest{models.suffix}"
        quick_forest = {f"{forest}__n_estimators": 5, f"{forest}__min_samples_leaf": 15}
        quick_boosting = {f"{boosting}__max_iter": 25, f"{boosting}__learning_rate": 0.3}
        starts = [trees("Forest", **quick_forest), trees("Boosting", **quick_boosting), *starts]
    if "Sparse" in draft.rules:
        starts.insert(-1, {"Family": "Sparse"})
    starts += scaled("MLP")
    starts += scaled("SVM")
    starts += [trees("Forest", Forest="ExtraTrees"), trees("Forest", Forest="RandomForest")]
    if "ByTarget" in draft.rules:
        starts.append(trees("Boosting", TreeEncode="ByTarget"))
    return starts


class _FirstModels(Models):
    def _log_target(self) -> Pipeline:
        logarithm = FunctionTransformer(np.log, np.exp, check_inverse=False)
        return make_pipeline(logarithm, StandardScaler())

    def _add_booster(self, size: Size, opening: str) -> None:
        (rows, width), target = size, self.target
        trees_a_round = target.n_classes if target.n_classes > 2 else 1
        rounds = clip(2500 / trees_a_round * min(1, 100 / width), 30, 600)
        stops = self._can_stop_early(rows)
        if rows > LARGE:
            max_iter = f"ilog(25, {rounds}, mean={min(rounds, 200)})"
        elif stops:
            max_iter = str(rounds)
        else:
            max_iter = f"ilog(20, {min(rounds, 200)}, mean={min(rounds, 50)})"
        leaves = clip(rows / 40, 6, 128)
        leaf_size = clip(rows / 20, 2, 100)
        losses = '"squared_error" @ 3 | "poisson" | "gamma"'
        model = call(
            f"HistGradientBoosting{self.suffix}",
            target.positive and f"loss={losses}",
            "learning_rate=log(0.03, 0.3, mean=0.1)",
            f"max_iter={max_iter}",
            f"max_leaf_nodes=ilog(3, {leaves}, mean={clip(math.sqrt(rows) / 4, 4, 48)})",
            f"min_samples_leaf=ilog(1, {leaf_size}, mean={clip(leaf_size / 2, 1, 15)})",
            "max_features=f(0.15, 1, mean=0.6)",
            "l2_regularization=log(0.001, 30, mean=0.5)",
            f"early_stopping={stops}",
            self.class_weight,
        )
        self.draft.add("Boosting", opening + model)

    def add_forest(self, size: Size) -> None:
        rows, width = size
        sampled = rows > 20_000
        rows_a_tree = 10_000 if sampled else rows
        root = math.sqrt(width)
        high = min(1, max(1.5 * root, min(100_000 / rows_a_tree, 100)) / width)
        low = min(0.2, 0.5 * root / width)
        usual = min(high, max(root / width, 0.35 if self.target.classification else 0.6))
        leaf = f"min_samples_leaf=ilog(1, {clip(rows / 30, 2, 30)}, mean=2)"
        trees = "ilog(5, 100, mean=50)" if rows > LARGE else 100
        arguments = [
            f"n_estimators={trees}",
            self.target.classification and 'criterion="entropy"',
            f"max_features=log({low:.3g}, {high:.3g}, mean={usual:.3g})",
            leaf,
            sampled and f"bootstrap=True, max_samples={rows_a_tree}",
            self.class_weight,
        ]
        self.draft.add("RandomForest", call(f"RandomForest{self.suffix}", *arguments))
        self.draft.add("ExtraTrees", call(f"ExtraTrees{self.suffix}", *arguments))
        self.draft.choose("Forest", RandomForest=1, ExtraTrees=1)
        tree = call(f"DecisionTree{self.suffix}", "max_depth=i(2, 12)", leaf, self.class_weight)
        self.draft.add("Tree", size.cells <= 5e6 and tree)

    def add_linear(self, size: Size) -> None:
        rows, width = size
        room = 4e6 / rows / max(self.target.n_classes / 3, 1)
        landmarks = min(rows // 4, 300)
        kernel = f"Nystroem(gamma={gamma_range(width)}, n_components={landmarks})"
        self.draft.add(
            "Construct",
            "none @ 3",
            2 <= width <= 40 and width**2 / 2 <= room and "Products @ 2",
            width <= 100 and 6 * width <= room and "SplineTransformer(n_knots=i(3, 6)) @ 1",
            rows > 3000 and landmarks <= 3 * room and f"{kernel} @ 1",
        )
        self.draft.add("Products", "PolynomialFeatures(include_bias=False)")
        if self.target.classification:
            iterations = f"max_iter={clip(2e9 / size.cells / self.target.n_classes, 20, 200)}"
            strength = "C=log(0.003, 300, mean=1)"
            model = call("LogisticRegression", strength, iterations, self.class_weight)
            self.draft.add("Linear", f"Construct {model}")
            return
        lasso = "ElasticNet(alpha=log(0.0001, 0.3), l1_ratio=f(0.1, 1), max_iter=200, tol=0.001)"
        ridge = "Ridge(alpha=log(0.003, 1000, mean=1))"
        self.draft.add("Penalised", f"{ridge} @ 4", size.cells <= 1e7 and f"{lasso} @ 1")
        self.draft.add("Linear", f"Construct {self._scaled_target('Penalised')}")

    def add_mlp(self, size: Size) -> None:
        rows, width = size
        full_batch = call(
            f"MLP{self.suffix}",
            "hidden_layer_sizes=(32,) @ 2 | (64,) | (32, 32)",
            'activation="relu" @ 2 | "tanh"',
            'solver="lbfgs"',
            "alpha=log(0.1, 60, mean=4)",
            "max_iter=150",
        )
        stochastic = call(
            f"MLP{self.suffix}",
            "hidden_layer_sizes=(64, 64) @ 2 | (128,) | (128, 64)",
            "alpha=log(0.00001, 1, mean=0.003)",
            "learning_rate_init=log(0.001, 0.02, mean=0.004)",
            rows > LARGE and "batch_size=512",
            f"max_iter={clip(min(2e6 / rows, 2e8 / size.cells), 4, 150)}",
            "early_stopping=True",
            rows > 20_000 and "n_iter_no_change=5",
        )
        small = rows <= 10_000 and size.cells <= 400_000
        stops = rows >= 1500 and width <= 2000 and self._can_stop_early(rows)
        self.draft.add("FullBatch", small and self._scaled_target(full_batch))
        self.draft.add("Stochastic", stops and self._scaled_target(stochastic))
        self.draft.choose("MLP", FullBatch=1, Stochastic=1 if rows < 5000 else 2)

    def add_kernel(self, size: Size) -> None:
        pass

    def add_rotate(self, size: Size) -> None:
        pass
