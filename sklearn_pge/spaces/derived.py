"""The rules for derived features. Each feature is a decision of its own."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from sklearn_pge.derived import Feature, Key
from sklearn_pge.derived.expressions import NAME_FORMATS
from sklearn_pge.spaces.draft import Draft, call, identifier
from sklearn_pge.spaces.target import Target

_WORDS = {" + ": " plus ", " - ": " minus ", " * ": " times ", " / ": " over "}


class Derived(NamedTuple):
    feature: Feature
    steps: Any


def add_derived(draft: Draft, derived: Sequence[Derived], target: Target) -> None:
    """Add the rule Derived, and TreeExtras and ScaledExtras, which use it or not."""
    if not derived:
        return
    branches, taken = [], set[str]()
    draft.add("Omitted", "none")
    for number, (feature, steps) in enumerate(derived, 1):
        name = f"{_identifier(str(feature))}_{number}"
        parts = [
            steps is not None and draft.put(name, steps),
            isinstance(feature, Key) and target.encoder(10),
        ]
        # scikit-learn keeps two underscores in a name for its own use.
        shown = re.sub("_+", "_", str(feature))
        shown += f" ({number})" * (shown in taken)
        taken.add(shown)
        rule = name.capitalize()
        draft.add(
            rule,
            f"({shown!r}, {' '.join(part for part in parts if part)}, {list(feature.columns)!r})",
        )
        # One stays, so that the step is never empty.
        draft.add(f"Feature{number}", f"{rule} @ 5", number > 1 and "Omitted @ 1")
        branches.append(f"Feature{number}")
    listed = f"[{', '.join(branches)}]"
    names = NAME_FORMATS[target.n_classes > 2]
    draft.add("Derived", call("ColumnTransformer", listed, f"verbose_feature_names_out={names!r}"))
    draft.put("all_columns", slice(0, None))
    # A ratio can be far larger in new rows than in any of training.
    draft.add("Bounded", "SimpleImputer(keep_empty_features=True) MinMaxScaler(clip=True)")
    draft.add("WithDerived", '("derived", Derived, all_columns)')
    draft.add("WithScaledDerived", '("derived", Derived Bounded ScaleDerived, all_columns)')
    draft.add("ScaleDerived", "StandardScaler()")
    draft.add("TreeExtras", "WithDerived @ 5", "none @ 1")
    draft.add("ScaledExtras", "WithScaledDerived @ 3", "none @ 1")


def _identifier(name: str) -> str:
    for sign, word in _WORDS.items():
        name = name.replace(sign, word)
    words = identifier(name)
    return words if words[:1].isalpha() else f"feature_{words}"
