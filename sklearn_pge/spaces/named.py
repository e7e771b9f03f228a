"""The spaces of preprocessing that have a name: "auto", "dolap2019" and "ngrams".

Each function adds its rules to the draft, ending the pipelines in `estimator`, and returns the
starts, the baseline first.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sklearn_pge.derived.texts import Tokens
from sklearn_pge.spaces import steps
from sklearn_pge.spaces.baseline import Accepts, baseline_steps, densify, word_limit
from sklearn_pge.spaces.draft import call
from sklearn_pge.spaces.features import MEAN_IMPUTER, Features, sequence, stateless
from sklearn_pge.spaces.roles import Roles
from sklearn_pge.spaces.steps import BENDS, Size

Starts = list[dict[str, Any]]
_MANY_FEATURES = 15


def add_auto(features: Features, accepts: Accepts, tokens: Mapping[str, Tokens]) -> Starts:
    """Add imputation, encoding, clipping, scaling, selection and rebalancing, sized to the data."""
    draft, table = features.draft, features.table
    baseline = baseline_steps(features, accepts)
    if baseline == "none" and table.is_frame:
        # A frame is raw data, whose next rows may lack values. On these rows it changes nothing.
        baseline = baseline if accepts.missing else MEAN_IMPUTER
    draft.add("Baseline", baseline)
    if table.stays_sparse:
        starts = _add_auto_sparse(features, accepts)
    else:
        starts = _add_auto_table(features, accepts, Roles(features, tokens))
    draft.choose("Steps", Baseline=1, Prepared=20)
    draft.add("Pipeline", "Steps estimator")
    return [{"Steps": "Baseline"}, *starts]


def _add_auto_table(features: Features, accepts: Accepts, roles: Roles) -> Starts:
    draft, target = features.draft, features.target
    size = Size(features.table.n_rows, features.width(one_hot=True))
    sparse = bool(features.texts) and accepts.sparse
    features.add_impute()
    features.add_scale(skippable=True)
    for limit in (2, 3, 5):
        draft.put(f"clip_at_{limit}", stateless(np.clip, a_min=-limit, a_max=limit))
    draft.add("Limit", "clip_at_3", "clip_at_2", "clip_at_5")
    draft.add("Winsorise", "StandardScaler() Limit")
    draft.add("Clip", "none @ 3", "Winsorise @ 1")
    draft.choose("Encode", OneHot=3, **({"ByTarget": 1, "Ordinal": 1} if accepts.negative else {}))
    features.add_tokens()
    steps.add_weigh(draft, counts=True, words=True)
    counter = "Tokens" if sparse else features.counter(word_limit(features, accepts))
    # An estimator that refuses negative numbers gets the scaled ones moved into [0, 1].
    shift = "" if accepts.negative else "MinMaxScaler(clip=True)"
    # Linear splines let a model follow a curve, as trees do by themselves.
    draft.add("Bends", BENDS)
    can_bend = 200 <= size.rows <= 200_000 and features.number_width <= 200
    draft.add("Curves", "none @ 2", can_bend and not accepts.splits and "Bends @ 1")
    cycles = {} if accepts.splits else roles.cycles()
    draft.add("ScaleDerived", sequence("StandardScaler() Curves", shift))
    draft.add(
        "Columns",
        features.columns(
            numbers=sequence("Impute Clip Scale Curves", shift),
            categories="Encode",
            text=f"{counter} Weigh",
            sparse=sparse,
            own={} if sparse else roles.by_letters("Weigh"),
            extras=["ScaledExtras", *cycles],
        ),
    )
    if sparse:
        steps.add_sparse_select(draft, size, target, embed=accepts.negative)
    else:
        steps.add_select(draft, size, target, keep_sign=not accepts.negative)
    steps.add_balance(draft, size, target)
    draft.add("Prepared", "Columns Select Balance")
    starts: Starts = [{"ScaledExtras": "none"}, {}]
    if len(draft.rules["Curves"]) > 1:
        starts.append({"Curves": "Bends", "Curves#2": "Bends"} | cycles)
    # Trees pass over a useless feature by themselves.
    if "Important" in draft.rules and size.width >= _MANY_FEATURES and not accepts.splits:
        starts.append({"Select": "Important", "SelectFromModel__threshold": "mean"})
    return [{"Steps": "Prepared"} | roles.chosen_tokens() | start for start in starts]


def _add_auto_sparse(features: Features, accepts: Accepts) -> Starts:
    draft, table, target = features.draft, features.table, features.target
    if table.only_text:
        features.add_tokens()
        counter = "Tokens" if accepts.sparse else features.counter(word_limit(features, accepts))
        opening = sequence(features.lone_text(), counter)
        size = Size(table.n_rows, features.texts[0].distinct)
    else:
        opening = features.sparse_matrix(impute=True)
        size = Size(table.n_rows, table.n_columns)
    steps.add_weigh(draft, counts=table.only_text or not table.negative, words=table.only_text)
    dense = densify(features, accepts)
    # Embed and `dense` cannot follow one another, and selection may leave too little to reduce.
    steps.add_sparse_select(draft, size, target, embed=accepts.negative and not dense)
    select = "" if dense.startswith("TruncatedSVD") else "Select"
    steps.add_balance(draft, size, target, interpolate=False)
    draft.add("Prepared", sequence(opening, "Weigh", select, dense, "Balance"))
    return [{"Steps": "Prepared"}]


def add_dolap2019(features: Features, accepts: Accepts) -> Starts:
    """Add the 4,750 pipelines of Quemy (DOLAP 2019), less the steps that the target rules out."""
    draft, table, target = features.draft, features.table, features.target
    resample = target.classification and not target.weighted
    draft.add(
        "rebalance",
        "none",
        resample and "NearMiss(n_neighbors=i(1, 3))",
        resample and "CondensedNearestNeighbour(n_neighbors=i(1, 3))",
        resample and "SMOTE(k_neighbors=i(5, 7))",
    )
    draft.add(
        "normalizer",
        "none",
        "StandardScaler(with_mean=True | False, with_std=True | False)",
        "PowerTransformer()",
        "MinMaxScaler()",
        call(
            "RobustScaler",
            "quantile_range=(25, 75) | (10, 90) | (5, 95)",
            "with_centering=True | False",
            "with_scaling=True | False",
        ),
    )
    pca, best = "PCA(n_components=i(1, 4))", steps.select_best(target, "i(1, 4)")
    union = call("FeatureUnion", f'[("pca", {pca}),\n ("selectkbest", {best})]')
    select = target.supervised_steps
    draft.add("features", "none", pca, select and best, select and union)
    # The paper's steps take only dense, complete numbers, and its samplers no polars frame.
    opening = baseline_steps(features, Accepts(negative=accepts.negative))
    if opening == "none" and not table.resamplable:
        opening = draft.put("to_array", stateless(np.asarray, dtype="float64"))
    draft.add("Pipeline", sequence(opening, "rebalance normalizer features estimator"))
    return [dict.fromkeys(("rebalance", "normalizer", "features"), "none")]


def add_ngrams(features: Features, accepts: Accepts) -> Starts:
    """Add the text space of Quemy (DOLAP 2019): n-grams up to n, and the k commonest of them."""
    draft = features.draft
    if not features.texts:
        raise ValueError('The space "ngrams" needs text: a list of texts, or a column of them.')
    draft.add(
        "Count",
        call(
            "CountVectorizer",
            'stop_words="english"',
            "ngram_range=" + " | ".join(f"(1, {n})" for n in range(1, 6)),
            "max_features=10 | 100 | 1000 | 5000 | 10000 | 50000 | 100000",
            features.token_pattern,
        ),
    )
    if features.table.only_text:
        counted = sequence(features.lone_text(), "Count", densify(features, accepts))
    else:
        counted = features.columns(
            numbers=sequence(MEAN_IMPUTER, "" if accepts.negative else "MinMaxScaler(clip=True)"),
            categories="OneHot",
            text="Count",
            sparse=accepts.sparse,
        )
    draft.add("Pipeline", f"{counted} estimator")
    # The nearest to plain word counts, for each column of text.
    plain = {"CountVectorizer__ngram_range": (1, 1), "CountVectorizer__max_features": 100000}
    return [{name: value for key, value in plain.items() for name in features.for_each_text(key)}]
