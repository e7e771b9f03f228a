"""Rules for LightGBM, XGBoost and CatBoost, which are imported only when they are asked for."""

import copy
import math
from collections.abc import Collection, Sequence
from importlib import import_module
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from sklearn_pge.spaces.draft import call, clip
from sklearn_pge.spaces.features import Features, sequence, stateless
from sklearn_pge.spaces.models import Models
from sklearn_pge.spaces.steps import Size
from sklearn_pge.spaces.table import Column, Layout

#: What the names of each library's estimators begin with.
CLASSES = {"lightgbm": "LGBM", "xgboost": "XGB", "catboost": "CatBoost"}

# The keyword that chooses each library's loss, and its value for each kind of loss.
_LOSSES = {
    "lightgbm": {
        "keyword": "objective",
        "squared": '"l2"',
        "absolute": '"l1"',
        "quantile": '"quantile"{squared}, alpha=Quantile',
        "poisson": '"poisson"',
        "tweedie": '"tweedie", tweedie_variance_power={power:g}',
        "gamma": '"gamma"',
    },
    "xgboost": {
        "keyword": "objective",
        "squared": '"reg:squarederror"',
        "absolute": '"reg:absoluteerror"',
        "quantile": '"reg:quantileerror"{squared}, quantile_alpha=Quantile',
        "poisson": '"count:poisson"',
        "tweedie": '"reg:tweedie", tweedie_variance_power={power:g}',
        "gamma": '"reg:gamma"',
    },
    "catboost": {
        "keyword": "loss_function",
        "squared": '"RMSE"',
        "absolute": '"MAE"',
        "quantile": '"Quantile:alpha={quantile:g}"{squared}',
        "poisson": '"Poisson"',
        "tweedie": '"Tweedie:variance_power={power:g}"',
        "gamma": '"Tweedie:variance_power=1.95"',  # its powers stop short of 2
    },
}


def estimator_class(library: str, suffix: str) -> Any:
    try:
        return getattr(import_module(library), CLASSES[library] + suffix)
    except ImportError as error:
        raise ImportError(
            f"models has {library!r}, which cannot be imported. "
            f'Install it with: pip install "sklearn-pge[{library}]"'
        ) from error


class Libraries:
    """Writes the rules of the libraries that are among the `wanted` families.

    LightGBM and XGBoost stop early only on rows that `fit` is handed apart, which a Pipeline that
    takes just X and y cannot do. So the search chooses their number of trees.
    """

    def __init__(self, features: Features, models: Models, wanted: Collection[str]) -> None:
        self.features, self.models, self.wanted = features, models, wanted
        self.draft, self.target, self.losses = models.draft, models.target, models.losses

    def add(self, size: Size, *, sparse: bool = False) -> None:
        """Add LightGBM, XGBoost and CatBoost."""
        for library, rule, write in (
            ("lightgbm", "LightGBM", self._lightgbm),
            ("xgboost", "XGBoost", self._xgboost),
            ("catboost", "CatBoost", self._catboost),
        ):
            if library in self.wanted and (model := write(size)):
                self.draft.add(rule, sequence(self._conversion(sparse=sparse), model))

    def add_native(self, size: Size, native: Sequence[Column], wordless: Features) -> str:
        """Add the forms that split the `native` columns as categories.

        Return the rule for the models that can follow NativeColumns. CatBoost has no such form,
        since one that has a list of `cat_features` cannot be cloned.
        """
        draft, conversion = self.draft, self._conversion(sparse=False)
        if "xgboost" in self.wanted:
            # It needs the type of each feature, so no derived one or tag may come and go. And
            # it refuses a negative code in training, which Ordinal may give to a missing value.
            tagless = copy.copy(wordless)
            tagless.tags = []
            kinds = ["c" if c in native else "q" for c in tagless.numbers + tagless.categories]
            types = draft.put("feature_types", kinds)
            model = self._xgboost(size, "enable_categorical=True", f"feature_types={types}")
            draft.add("NativeXGBoost", sequence(conversion, model))
            encoder = 'OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)'
            columns = tagless.columns(numbers="", categories=encoder, text="")
            draft.add("Coded", f"{columns}\n{self.models.deciding('NativeXGBoost')}")
        if "lightgbm" not in self.wanted:
            return "NativeBoosting"
        # Under its main name, LightGBM takes this parameter only in `fit`.
        # By default it splits off no fewer than 100 rows, and sets apart no rare level.
        least = clip(size.rows / 100, 2, 50)
        smoothing = f"min_data_per_group={least}, cat_smooth={min(least, 10)}"
        model = self._lightgbm(size, "cat_column=NativeCategories", smoothing)
        draft.add("NativeLightGBM", sequence(conversion, model))
        draft.choose("NativeModel", NativeBoosting=1, NativeLightGBM=1)
        return "NativeModel"

    def _conversion(self, *, sparse: bool) -> str:
        """They refuse some names of columns, and LightGBM a sparse matrix of integers."""
        if sparse:
            return self.draft.put("to_floats", stateless(csr_matrix, dtype="float32"))
        if self.features.sparse_output and self.features.table.layout is Layout.ARRAY:
            is_array = not self.features.table.is_frame
        else:
            is_array = self.features.table.stays_sparse
        step = stateless(np.asarray, dtype="float64").set_output(transform="default")
        return "" if is_array else self.draft.put("to_array", step)

    def _lightgbm(self, size: Size, *more: str) -> str:
        rows = size.rows
        leaves, leaf_size = clip(rows / 20, 8, 255), clip(rows / 20, 2, 100)
        model = call(
            self._class("lightgbm"),
            self._loss("lightgbm"),
            *self._rounds(size),
            f"num_leaves=ilog(3, {leaves}, mean={clip(math.sqrt(rows) / 4, 4, 64)})",
            f"min_child_samples=ilog(1, {leaf_size}, mean={clip(leaf_size / 2, 1, 10)})",
            "colsample_bytree=f(0.3, 1, mean=0.8)",
            "feature_fraction_bynode=log(0.1, 1, mean=0.6)",
            "subsample=f(0.5, 1, mean=0.85), subsample_freq=1",
            "reg_lambda=log(0.001, 30, mean=1)",
            "extra_trees=False @ 3 | True",
            self.models.class_weight,
            self.models.is_monotonic and "monotone_constraints=directions",
            *more,
            # Otherwise it times two ways to build histograms, whose sums differ in the last bits.
            "force_col_wise=True, n_jobs=1, verbose=-1",
        )
        return self._wrapped(model)

    def _xgboost(self, size: Size, *more: str) -> str:
        usual_depth = clip(math.log2(size.rows) / 2, 3, 8)
        model = call(
            self._class("xgboost"),
            self._loss("xgboost"),
            *self._rounds(size),
            f"max_depth=i(2, {usual_depth + 4}, mean={usual_depth})",
            f"min_child_weight=log(0.05, 30, mean={0.5 if self.target.classification else 3})",
            "colsample_bynode=log(0.1, 1, mean=0.45)",
            "subsample=f(0.5, 1, mean=0.85)",
            "reg_lambda=log(0.01, 30, mean=1)",
            self.models.is_monotonic and "monotone_constraints=first_directions",
            *more,
            "n_jobs=1, verbosity=0",
        )
        # It takes only the labels 0, 1, 2 and so on.
        return (
            _with_labels("xgboost", model) if self.target.classification else self._wrapped(model)
        )

    def _catboost(self, size: Size) -> str:
        target = self.target
        # On few rows, a hold-out is too noisy to stop on and too expensive to spare.
        stops = self.models.can_stop_early(size.rows) and size.rows >= 2000
        most = clip(1e9 / size.cells / self._trees_a_round, 100, 1500)
        usual = min(most, clip(size.rows / 5, 200, 500))
        model = call(
            self._class("catboost"),
            self._loss("catboost"),
            f"iterations=ilog(50, {most}, mean={usual})",
            f"learning_rate=log(0.02, 0.3, mean={0.06 if size.rows < 2000 else 0.12})",
            f"depth=i(3, 8, mean={5 if size.rows < 2000 or size.width > 100 else 6})",
            "l2_leaf_reg=log(0.3, 30, mean=3)",
            "random_strength=log(0.1, 5, mean=1)",
            f"rsm=log({min(0.3, 5 / size.width):.2g}, 1, mean={min(0.8, 20 / size.width):.2g})",
            f"border_count={clip(size.rows / 20, 32, 254)}",
            stops and "eval_fraction=0.1, early_stopping_rounds=40",
            bool(target.objective.class_costs)
            and 'auto_class_weights="Balanced" | "SqrtBalanced" | "None"',
            self.models.is_monotonic and "monotone_constraints=directions_as_text",
            # It hides the parameters that are unset, so the search cannot give it a seed.
            "random_state=0, thread_count=1",
            'logging_level="Silent", allow_writing_files=False',
        )
        # For several classes, its own predictions come as a column.
        wrapped = _with_labels("catboost", model) if target.classification else self._wrapped(model)
        if not target.weighted:
            return wrapped
        # It has no metadata routing, so a wrapper would fit it without the weights.
        objective = target.objective
        is_plain = objective.aim in ("mean", "quantile") and objective.domain == "any"
        return model if is_plain and target.n_classes <= 2 and objective.threshold is None else ""

    def _class(self, library: str) -> str:
        estimator = estimator_class(library, self.models.suffix)
        return self.draft.put(estimator.__name__, estimator)

    @property
    def _trees_a_round(self) -> int:
        return self.target.n_classes if self.target.n_classes > 2 else 1

    def _rounds(self, size: Size) -> tuple[str, str]:
        most = clip(3000 / self._trees_a_round * min(1, 100 / size.width), 100, 1200)
        usual = min(most, clip(3 * math.sqrt(size.rows), 100, 400), clip(6e9 / size.cells, 40, 400))
        rate = 0.15 if size.cells > 2e7 else 0.06
        return (
            f"n_estimators=ilog(25, {most}, mean={usual})",
            f"learning_rate=log(0.015, 0.3, mean={rate})",
        )

    def _loss(self, library: str) -> str:
        objective, names = self.target.objective, _LOSSES[library]
        power = objective.power
        # With light tails the mean is near the median, and is easier to learn.
        squared = "" if self.losses.is_tail else f" @ 3 | {names['squared']}"
        if self.losses.is_deviance:
            is_gamma = power >= 2 and self.target.positive
            loss = names["gamma" if is_gamma else "poisson" if power == 1 else "tweedie"]
        elif objective.aim in ("mean", "log") or not self.models.has_own_loss:
            return ""
        elif objective.aim == "quantile" and objective.quantile == 0.5:
            loss = names["absolute"] + squared
        else:
            loss = names["quantile"]
        quantile = 0.42 if objective.aim == "relative" else objective.quantile
        value = loss.format(power=min(power, 1.95), quantile=quantile, squared=squared)
        return f"{names['keyword']}={value}"

    def _wrapped(self, model: str) -> str:
        losses = self.losses
        return losses.unit_scaled(model) if losses.is_deviance else losses.boosted(model)


def _with_labels(name: str, model: str) -> str:
    """A vote of one, since VotingClassifier numbers the classes and gives the labels back."""
    return call("VotingClassifier", f'[("{name}", {model})]', 'voting="soft"')
