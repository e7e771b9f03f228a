"""Rules under which a prediction follows some columns in one direction only.

Trees take a direction for each feature by its position. So the steps before them must give the
same features in every fold, and none may be made from a column that has a direction.
"""

from collections.abc import Mapping

from sklearn_pge.columns.readings import output_columns
from sklearn_pge.derived.expressions import ColumnName
from sklearn_pge.spaces.draft import call
from sklearn_pge.spaces.features import Features
from sklearn_pge.spaces.table import Layout, Table
from sklearn_pge.spaces.target import Target

#: The families whose models take directions.
MONOTONIC_FAMILIES = ("tree", "forest", "boosting", "lightgbm", "xgboost", "catboost")


def feature_directions(
    signs: Mapping[str, int], table: Table, target: Target
) -> dict[ColumnName, int]:
    """The direction of each feature that the reader makes of the columns in `signs`."""
    if not signs:
        return {}
    if target.n_classes > 2:
        raise ValueError(
            f"monotonic needs regression or two classes, but y has {target.n_classes} classes."
        )
    if table.layout is Layout.ARRAY:
        return {int(name.removeprefix("x")): sign for name, sign in signs.items()}
    directions: dict[ColumnName, int] = {}
    outputs = output_columns(dict(table.readings))
    for name, sign in signs.items():
        if (kind := table.readings[name]["kind"]) not in ("number", "date", "duration", "drop"):
            raise ValueError(
                f"monotonic needs a number, a date or a duration, but {name!r} is read as {kind}. "
                f"If that is wrong, say so: columns={{{name!r}: 'number'}}."
            )
        for output, (suffix, _) in outputs.get(name, {}).items():
            # The others say in which unit a number was written, and the like.
            directions[output] = sign if suffix in ("", "_epoch") else 0
    return directions


def put_directions(features: Features, directions: Mapping[ColumnName, int]) -> None:
    """Put the direction of each feature in the namespace, for the rules of the models."""
    names = [column.name for column in features.numbers] or range(features.number_width)
    first = tuple(directions.get(name, 0) for name in names)
    words = features.max_words * len(features.texts + features.tags)
    others = len(features.categories) + words + len(features.derived)
    features.draft.put("directions", first + (0,) * others)
    features.draft.put("first_directions", first)  # XGBoost fills them up itself
    # CatBoost takes no tuple, and with a list it cannot be cloned.
    features.draft.put("directions_as_text", f"({','.join(map(str, first))})")
    features.by_name = bool(features.table.columns)


def fix_features(features: Features) -> None:
    """Remove whatever would change the number of features, or bend what a tree predicts."""
    draft = features.draft
    # A calibration's slope may come out negative.
    draft.remove(["OneHot", "Axes", "Omitted", "WithoutWords", "CalibratedForest"])
    if features.derived:
        draft.add("TreeExtras", "WithDerived")
    if features.texts or features.tags:
        draft.remove(["NativeColumns"])  # which has no words
        # A vocabulary's size depends on the fold.
        size = f"n_features={features.max_words}", "alternate_sign=False"
        counter = features.counter(*size).replace("CountVectorizer", "HashingVectorizer")
        draft.add("TopWords", counter)
        draft.add("Tags", call("HashingVectorizer", 'token_pattern="[^|]+"', *size, "norm=None"))
