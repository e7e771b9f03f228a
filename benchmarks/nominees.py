"""The recipes from which learn_priors.py chooses. A number is a shift within its range."""


def _arguments(model, values):
    tasks = ("Classifier", "Regressor")
    return {f"{model}{task}__{name}": value for task in tasks for name, value in values.items()}


def scaled(model, **decisions):
    return {"Family": "Scaled", "Model": model, **decisions}


def network(form, layers, **values):
    decisions = {name: values.pop(name) for name in list(values) if name[0].isupper()}
    arguments = _arguments("MLP", values | {"hidden_layer_sizes": layers})
    return scaled("MLP", Network=form, **decisions) | arguments


def trees(model, decisions, **values):
    decisions |= {name: values.pop(name) for name in list(values) if name[0].isupper()}
    return {"Family": "Trees", **decisions, **_arguments(model, values)}


def boosting(**values):
    decisions = {"TreeModel": "Boosting", "Booster": "Boosted"}
    return trees("HistGradientBoosting", decisions, **({"max_iter": 0.3} | values))


def forest(**values):
    return trees("ExtraTrees", {"TreeModel": "Forest", "Forest": "ExtraTrees"}, **values)


LOGARITHM = {
    "Regressor": "TransformedTargetRegressor",
    "TransformedTargetRegressor__transformer": "log_target",
}
NOMINEES = [
    scaled("Linear"),
    scaled("Linear", LogisticRegression__C=-0.22, Ridge__alpha=0.3, **LOGARITHM),
    scaled("Linear", Construct="SplineTransformer"),
    scaled("Linear", Construct="Products"),
    scaled("KernelLinear", Nystroem__gamma=0.18),
    scaled("KernelLinear", Scale="Power", Encode="ByTarget"),
    scaled("KernelLinear", Nystroem__kernel="laplacian", Nystroem__gamma=-0.05),
    scaled("KernelLinear", Select="Important"),
    scaled("SVM"),
    network("FullBatch", "(24,)"),
    network("FullBatch", "(24,)", alpha=0.1, max_iter=-0.2, Scale="QuantileTransformer"),
    network("FullBatch", "(24,)", activation="tanh", alpha=0.07, Scale="Power"),
    network("FullBatch", "(24,)", alpha=0.14, max_iter=-0.08, Expand="Bends"),
    network("FullBatch", "(32, 32)", activation="tanh", alpha=-0.1, max_iter=0.25),
    network("FullBatch", "(32, 32)", activation="relu", alpha=-0.1, max_iter=-0.1),
    network("FullBatch", "(64,)", alpha=-0.1, max_iter=0.1, **LOGARITHM),
    network("FullBatch", "(24,)", activation="tanh", alpha=0.05, Select="Important"),
    network("BaggedFullBatch", "(24,)"),
    network("Brief", "(128, 64)", alpha=-0.25),
    network("Brief", "(64, 32)", alpha=0.15, Encode="ByTarget"),
    network("Brief", "(128, 64)", Expand="Bends"),
    network("Brief", "(64, 32)", Expand="Bends"),
    network("Brief", "(64, 32)", Select="Important"),
    boosting(),
    boosting(max_leaf_nodes=0.15, learning_rate=-0.15, loss="poisson"),
    boosting(max_leaf_nodes=-0.25, max_features=-0.15, TreeEncode="ByTarget"),
    boosting(max_leaf_nodes=0.2, max_features=0.2, min_samples_leaf=-0.2, l2_regularization=-0.35),
    boosting(max_features=-0.15, Rotate="Axes"),
    boosting(early_stopping="False", max_iter=-0.25, learning_rate=-0.2, max_features=-0.15),
    boosting(Booster="BaggedBoosting"),
    boosting(Booster="BaggedBoosting", max_leaf_nodes=-0.2, max_features=-0.2, learning_rate=-0.1),
    boosting(max_leaf_nodes=0.2, max_features=-0.15, learning_rate=-0.2, l2_regularization=0.2),
    forest(n_estimators=-0.12),
    forest(n_estimators=-0.2, min_samples_leaf=0.2, Rotate="Axes"),
    trees("ExtraTrees", {"TreeModel": "CalibratedForest"}, n_estimators=-0.3),
]
_TWO_LAYERS = {"MLPRegressor__hidden_layer_sizes": "(32, 32)"}
# Few tables cannot show that a family never wins, so the starts always hold one of each of these.
NEEDED = [
    {"Booster": "Boosted"},
    {"TreeEncode": "ByTarget"},  # small trees, for a noisy target
    {"Booster": "BaggedBoosting"},
    _TWO_LAYERS | {"MLPRegressor__activation": "tanh"},
    _TWO_LAYERS | {"MLPRegressor__activation": "relu"},  # for when there is no time for that one
    {"Model": "MLP"},
    {"TreeModel": "Forest"},
]
