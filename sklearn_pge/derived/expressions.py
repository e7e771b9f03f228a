"""The kinds of derived feature, each with its name and the scikit-learn steps that compute it.

The steps call only NumPy, so they load without this package, and no name is ever evaluated.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

#: A frame's column by its name, or an array's by its position.
ColumnName = str | int
LARGEST = 1e30  # of a value, since forests work in 32-bit floats
OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
#: For the names of features. A key has a column for each class, where there are over two.
NAME_FORMATS = "{transformer_name}", "{transformer_name} ({feature_name})"
_MOST_LEVELS = 2.0**26  # two codes below it make one exact float


@dataclass(frozen=True)
class Formula:
    """Arithmetic on two columns or formulas, which are standardised first if `is_scaled`."""

    operator: str
    left: "Formula | ColumnName"
    right: "Formula | ColumnName"
    is_scaled: bool = False

    @cached_property
    def columns(self) -> tuple[ColumnName, ...]:
        return (*columns_of(self.left), *columns_of(self.right))

    def __str__(self) -> str:
        return f"{self._operand(self.left)} {self.operator} {self._operand(self.right)}"

    def values(self, table: Mapping[ColumnName, np.ndarray]) -> np.ndarray | None:
        """What `steps` give, far more quickly. None for a divisor that can be negative."""
        left, right = (_values(operand, table) for operand in (self.left, self.right))
        if left is None or right is None:
            return None
        if self.is_scaled:
            left, right = _standardised(left), _standardised(right)
        if self.operator == "/":
            if (right < 0).any() or not (right > 0).any():
                return None
            right = np.maximum(right, _floor(right))
        return OPERATORS[self.operator](left, right)

    def steps(self, table: Mapping[ColumnName, np.ndarray]) -> Pipeline:
        """The steps from `columns` to the value. `table` tells how small a divisor may be."""
        left, right = (
            [operand.steps(table)] if isinstance(operand, Formula) else []
            for operand in (self.left, self.right)
        )
        if self.operator == "/":
            floor = _floor(_values(self.right, table))
            right += [stateless(partial(np.maximum, floor)), stateless(partial(np.divide, 1.0))]
        steps = []
        if left or right:
            places, cut = list(range(len(self.columns))), len(columns_of(self.left))
            sides = [("left", _joined(left), places[:cut]), ("right", _joined(right), places[cut:])]
            steps.append(ColumnTransformer(sides))
        if self.is_scaled:
            steps.append(StandardScaler())
        if self.operator == "-":
            steps.append(stateless(partial(np.multiply, [1.0, -1.0])))
        running = np.cumulative_sum if self.operator in "+-" else np.cumulative_prod
        return make_pipeline(*steps, stateless(running, axis=1, dtype="float64"), _last_column())

    def _operand(self, operand: "Formula | ColumnName") -> str:
        if self.is_scaled:
            return f"z({label(operand)})"
        if not isinstance(operand, Formula):
            return label(operand)
        is_tighter = operand.operator in "*/" and self.operator in "+-"
        is_in_turn = operand is self.left and (operand.operator in "*/" or self.operator in "+-")
        return str(operand) if is_tighter or is_in_turn else f"({operand})"


@dataclass(frozen=True)
class Key:
    """The mean target of the rows that agree in one column or two. A text's case is ignored."""

    columns: tuple[ColumnName, ...]
    is_text: bool = False

    def __str__(self) -> str:
        return f"mean target by {' and '.join(map(label, self.columns))}"

    def steps(self, table: Any = None) -> Pipeline | None:
        """The steps, if any, from `columns` to one column, which a TargetEncoder is to follow."""
        if self.is_text:
            # Cut short, or one long text would set the width of every row.
            steps = make_pipeline(stateless(np.asarray, dtype="U100"), stateless(np.strings.lower))
            return steps.set_output(transform="default")  # a frame would hold them as objects
        if len(self.columns) == 1:
            return None
        return make_pipeline(
            OrdinalEncoder(
                handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
            ),
            stateless(partial(np.multiply, [_MOST_LEVELS, 1.0])),
            stateless(np.cumulative_sum, axis=1),
            _last_column(),
        )


@dataclass(frozen=True)
class Count:
    """How rare a row's value is among the training rows."""

    column: ColumnName

    @property
    def columns(self) -> tuple[ColumnName, ...]:
        return (self.column,)

    def __str__(self) -> str:
        return f"rarity of {label(self.column)}"

    def steps(self, table: Any = None) -> Pipeline:
        # scikit-learn has no count encoder. But a one-hot row is the nearer to the mean of all
        # rows, which is the one centre of this KMeans, the commoner its level is.
        levels = OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=2)
        return make_pipeline(levels, KMeans(1, n_init=1, random_state=0))


Feature = Formula | Key | Count


def derived_features(pipeline: Any) -> list[str]:
    """Return the names of the features that a pipeline derives from your columns.

    Parameters
    ----------
    pipeline : estimator
        A pipeline or an ensemble of a built-in grammar, fitted or not.

    Returns
    -------
    list of str
        Such as ``"rooms / people"`` or ``"mean target by store"``. In a formula, ``z(...)`` is a
        standardised value.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_pge import builtin_grammar
    >>> from sklearn_pge.spaces import derived_features
    >>> sales = pd.DataFrame({"store": [f"{n % 50:03}-N" for n in range(500)]})
    >>> grammar = builtin_grammar(sales, [n % 7 for n in range(500)], "regression")
    >>> derived_features(grammar.build({"Family": "Trees", "TreeExtras": "WithDerived"}))
    ['mean target by store']
    """
    steps = filter(derives_features, pipeline.get_params().values())
    return list(dict.fromkeys(branch[0] for step in steps for branch in step.transformers))


def derives_features(step: Any) -> bool:
    """Whether `step` is a ColumnTransformer whose branches are named after their features."""
    return isinstance(step, ColumnTransformer) and step.verbose_feature_names_out in NAME_FORMATS


def label(operand: "Formula | ColumnName") -> str:
    return f"x{operand}" if isinstance(operand, int) else str(operand)


def columns_of(operand: "Formula | ColumnName") -> tuple[ColumnName, ...]:
    return operand.columns if isinstance(operand, Formula) else (operand,)


def _values(operand: "Formula | ColumnName", table: Mapping[ColumnName, np.ndarray]) -> Any:
    return operand.values(table) if isinstance(operand, Formula) else table[operand]


def _standardised(values: np.ndarray) -> np.ndarray:
    present = values[~np.isnan(values)]
    return (values - present.mean()) / (present.std() or 1)


def _floor(divisor: np.ndarray) -> float:
    """What stands in for a divisor of zero: well below the least positive one."""
    return float(f"{divisor[divisor > 0].min() / 4:.1g}")


def stateless(function: Callable[..., Any], **arguments: Any) -> FunctionTransformer:
    """Return a step that calls the function and keeps the names of the columns."""
    return FunctionTransformer(function, kw_args=arguments or None, feature_names_out="one-to-one")


def _joined(steps: list[Any]) -> Any:
    return make_pipeline(*steps) if steps[1:] else steps[0] if steps else "passthrough"


def _last_column() -> ColumnTransformer:
    """Ends a running sum or product. A function that narrowed X would lose the features' names."""
    return ColumnTransformer([("result", "passthrough", [-1])])
