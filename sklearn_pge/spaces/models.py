"""Rules for models. A rule is added only where its model can work, and in reasonable time."""

import math

from sklearn_pge.spaces.draft import Draft, call, clip
from sklearn_pge.spaces.features import MEAN_IMPUTER
from sklearn_pge.spaces.losses import Losses
from sklearn_pge.spaces.steps import Size, select_best
from sklearn_pge.spaces.target import Target

#: Above this many rows, even a linear model is too slow to be what a short budget falls back on.
LARGE = 100_000
_SHORTLIST = 200
_TREE_VALUES = 400_000


class Models:
    """Writes the rules of each family of models into a draft.

    With `is_monotonic`, trees follow `directions`, which the namespace has for each feature.
    """

    def __init__(self, draft: Draft, target: Target, *, is_monotonic: bool = False) -> None:
        self.draft, self.target, self.is_monotonic = draft, target, is_monotonic
        self._directions = is_monotonic and "monotonic_cst=directions"
        self.suffix = "Classifier" if target.classification else "Regressor"
        self.losses = Losses(draft, target)
        # A threshold does what class weights would, and keeps the probabilities fair.
        uneven = target.imbalance >= 1.5 and target.objective.threshold is None
        costs = target.objective.class_costs
        self.class_weight = bool(uneven or costs) and "class_weight=ClassWeight"
        self.boosting_weight = self.class_weight
        draft.add("ClassWeight", "None @ 8", '"balanced" @ 1')
        if costs:
            # HistGradientBoostingClassifier finds weights by the number of a class, not its label.
            self.boosting_weight = "class_weight=NumberedWeight"
            for rule, keys in (
                ("ClassWeight", target.classes),
                ("NumberedWeight", range(len(costs))),
            ):
                full, half = (
                    repr(
                        {key: round(cost**power, 3) for key, cost in zip(keys, costs, strict=True)}
                    )
                    for power in (1, 0.5)
                )
                draft.add(rule, f"{full} @ 4", f"{half} @ 2", "None @ 1")

    def deciding(self, model: str) -> str:
        """Add the threshold that a metric on the labels of two classes needs."""
        if (threshold := self.target.objective.threshold) is None:
            return model
        self.draft.add(
            "DecisionThreshold",
            f"f(0, 1, mean={threshold}, sd={min(threshold, 1 - threshold) / 3:.2g})",
        )
        return f"FixedThresholdClassifier({model}, threshold=DecisionThreshold)"

    def add_rotate(self, size: Size) -> None:
        """Add Rotate, which lets trees split across several numbers at once."""
        rows, width = size
        if 2 <= width <= 100 and 100 <= rows <= LARGE:
            normal = 'QuantileTransformer(n_quantiles=50, output_distribution="normal")'
            axes = f"{MEAN_IMPUTER} {normal} PCA(n_components={min(width, 8)})"
            self.draft.add("Axes", call("make_union", '"passthrough"', axes))
            self.draft.add("Rotate", "none @ 3", "Axes @ 1")

    def add_boosting(
        self, size: Size, *, impute: bool = False, has_categories: bool = False
    ) -> None:
        """Add Boosting, and NativeBoosting, which splits the NativeCategories by their levels.

        Both take missing values, but fail on a column that has nothing else.
        """
        rows, width = size
        target = self.target
        opening = "SimpleImputer(add_indicator=True, keep_empty_features=True)\n" if impute else ""
        if self.is_monotonic:  # each feature must stay in its place
            opening = f"{MEAN_IMPUTER}\n" if impute else ""
        elif width > 2 * _SHORTLIST and target.supervised_steps:
            opening = f"{opening or 'SimpleImputer() '}{select_best(target, str(_SHORTLIST))}\n"
            width, has_categories = _SHORTLIST, False
        forms = {"Boosting": ("Booster", "Boosted", "BaggedBoosting", "")}
        if has_categories:
            argument = "categorical_features=NativeCategories"
            forms["NativeBoosting"] = "NativeBooster", "NativeBoosted", "BaggedNative", argument
        for name, (either, one, bagged, argument) in forms.items():
            self.draft.add(one, self._booster(Size(rows, width), argument))
            self.draft.add(bagged, self.can_stop_early(rows) and self.bagged(one, rows))
            self.draft.choose(either, **{one: 3, bagged: 1})
            self.draft.add(name, opening + either)

    @property
    def has_own_loss(self) -> bool:
        """Under a quantile's loss, boosting sets each leaf anew and forgets the directions."""
        return not (self.is_monotonic and self.target.objective.aim in ("quantile", "relative"))

    def _booster(self, size: Size, categories: str) -> str:
        (rows, width), target = size, self.target
        trees_a_round = target.n_classes if target.n_classes > 2 else 1
        rounds = clip(2500 / trees_a_round * min(1, 100 / width), 30, 1000)
        stops = self.can_stop_early(rows)
        rounds = rounds if stops else min(rounds, clip(450 / trees_a_round, 100, 250))
        if not stops and rows >= 500:
            rounds = clip(2500 / trees_a_round * min(1, 100 / width), 30, 600)
        usual = min(rounds, clip(6e9 / size.cells, 40, 300) if stops else clip(rows / 50, 50, 120))
        leaves = clip(rows / 30, 8, 160)
        leaf_size = clip(rows / 20, 2, 100)
        model = call(
            f"HistGradientBoosting{self.suffix}",
            self.has_own_loss and self.losses.boosting_loss(),
            f"learning_rate=log(0.025, 0.3, mean={0.15 if size.cells > 2e7 else 0.09})",
            f"max_iter=ilog(25, {rounds}, mean={usual})",
            f"max_leaf_nodes=ilog(3, {leaves}, mean={clip(math.sqrt(rows) / 4, 4, 48)})",
            f"min_samples_leaf=ilog(1, {leaf_size}, mean={clip(leaf_size / 2, 1, 12)})",
            "max_features=log(0.1, 1, mean=0.45)",
            "l2_regularization=log(0.001, 30, mean=0.5)",
            target.classification and "tol=0.0001",  # for regression it would be in y's units
            f"early_stopping={'True @ 6 | False' if stops else False}",
            stops and "n_iter_no_change=15",
            self.boosting_weight,
            categories,
            self._directions,
        )
        return self.losses.boosted(model)

    def add_forest(self, size: Size) -> None:
        """Add Forest and Tree, which take missing values in dense data."""
        if self.losses.is_tail:
            return
        rows, width = size
        # On long tables each tree sees a sample, so that a forest's cost stops growing.
        sampled = rows > 20_000
        rows_a_tree = 10_000 if sampled else rows
        root = math.sqrt(width)
        high = min(1, max(1.5 * root, min(100_000 / rows_a_tree, 100)) / width)
        low = min(0.2, 0.5 * root / width)
        usual = min(high, max(root / width, 0.35 if self.target.classification else 0.6))
        # Each node holds a number for each class.
        smallest = math.ceil(rows_a_tree * self.target.n_classes / _TREE_VALUES)
        largest = max(clip(rows / 30, 2, 30), 2 * smallest)
        leaf = f"min_samples_leaf=ilog({smallest}, {largest}, mean={smallest})"
        trees = "ilog(5, 100, mean=50)" if rows > LARGE else "ilog(30, 300, mean=80)"
        trees = "ilog(5, 60, mean=40)" if smallest > 1 else trees
        arguments = [
            f"n_estimators={trees}",
            self.target.classification and 'criterion="entropy"',
            f"max_features=log({low:.3g}, {high:.3g}, mean={usual:.3g})",
            leaf,
            sampled and f"bootstrap=True, max_samples={rows_a_tree}",
            self.class_weight,
            self._directions,
        ]
        self.draft.add(
            "RandomForest", self.losses.averaging(call(f"RandomForest{self.suffix}", *arguments))
        )
        self.draft.add(
            "ExtraTrees", self.losses.averaging(call(f"ExtraTrees{self.suffix}", *arguments))
        )
        self.draft.choose("Forest", RandomForest=1, ExtraTrees=1)
        if self.target.classification and rows <= 20_000 and smallest == 1:
            # A forest's shares of votes are too timid as probabilities.
            has_costs = bool(self.target.objective.class_costs)
            calibrated = self._calibrated("ExtraTrees", n_folds=2, has_class_weights=has_costs)
            self.draft.add("CalibratedForest", calibrated)
        arguments = ["max_depth=i(2, 12)", leaf, self.class_weight, self._directions]
        tree = call(f"DecisionTree{self.suffix}", *arguments)
        self.draft.add("Tree", size.cells <= 5e6 and self.losses.averaging(tree))

    def add_linear(self, size: Size) -> None:
        """Add Linear, and Construct, which gives it curves and interactions to work with."""
        rows, width = size
        # The solver's time grows with cells times classes.
        room = 4e6 / rows / max(self.target.n_classes / 3, 1)
        self.draft.add(
            "Construct",
            "none @ 3",
            2 <= width <= 40 and width**2 / 2 <= room and "Products @ 2",
            width <= 100 and 6 * width <= room and "SplineTransformer(n_knots=i(3, 6)) @ 1",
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
        own, squared = self.losses.linear(rows, width), self.losses.scaled("Penalised")
        if self.target.floor is None and self.target.objective.aim == "mean":
            # Ridge needs no scaled y, and is easier to read and to convert without the wrapper.
            self.draft.add("Regressor", f"{ridge} @ 3", f"{squared} @ 2")
            squared = "Regressor"
        elif own and self.losses.is_tail:
            squared = own
        elif own:
            self.draft.add("OwnLoss", own)
            self.draft.add("SquaredLoss", squared)
            # A quantile takes a linear program, which is too slow for a first model.
            weight = 3 if self.losses.is_deviance else 1
            self.draft.choose("Loss", OwnLoss=weight, SquaredLoss=2)
            squared = "Loss"
        self.draft.add("Linear", f"Construct {squared}")

    def add_kernel(self, size: Size) -> None:
        """Add KernelLinear: a linear model on the likeness of each row to a sample of the rows."""
        rows, width = size
        most = int(min(rows / 2, 800, 2e7 / rows / max(self.target.n_classes / 3, 1)))
        if most < 60 or width > 1000:
            return
        features = call(
            "Nystroem",
            'kernel="rbf" @ 2 | "laplacian"',
            f"gamma=log({0.01 / width:.2g}, {10 / width:.2g}, mean={0.4 / width:.2g})",
            f"n_components=ilog({most // 4}, {most}, mean={min(most, 300)})",
        )
        if self.target.classification:
            model = call("LogisticRegression", "C=log(1, 5000, mean=50)", self.class_weight)
        else:
            ridge = self.losses.scaled("Ridge(alpha=log(0.0001, 3, mean=0.03))")
            model = self.losses.shifted(ridge)
        self.draft.add("KernelLinear", model and f"{features}\n{model}")

    def add_svm(self, size: Size) -> None:
        """Add SVM, whose time grows with the square of the rows."""
        rows, width = size
        # Its decision function has a column for each pair of classes.
        if (
            self.losses.is_tail
            or rows > 12_000
            or rows**2 * width > 2.5e9
            or rows * self.target.n_classes**2 > 5e7
        ):
            return
        strength = f"C=log(0.1, {100 if rows <= 3000 else 30}, mean=3)"
        gamma = f"gamma={gamma_range(width)}"
        if not self.target.classification:
            model = call("SVR", strength, gamma, "epsilon=log(0.02, 0.4, mean=0.1)")
            self.draft.add("SVM", self.losses.scaled(model))
        else:
            self.draft.add("SVM", self._calibrated(call("SVC", strength, gamma)))

    def add_neighbours(self, size: Size, *, metric: str = "") -> None:
        """Add Neighbours, which takes no weights."""
        rows, width = size
        if self.target.weighted or rows < 20 or rows > 25_000 or rows**2 * width > 1e10:
            return
        model = call(
            f"KNeighbors{self.suffix}",
            f"n_neighbors=ilog(1, {clip(rows / 5, 1, 50)})",
            'weights="distance" | "uniform"',
            metric and f'metric="{metric}"',
            not metric and width > 8 and 'algorithm="brute"',
        )
        self.draft.add("Neighbours", not self.losses.is_tail and self.losses.averaging(model))

    def add_bayes(self, size: Size) -> None:
        """Add Bayes: Gaussian classifiers, from naive to one covariance for each class."""
        target = self.target
        if not target.classification:
            return
        covariances = not target.weighted and size.width <= 300 and target.rarest >= 2
        self.draft.add(
            "Bayes",
            "GaussianNB(var_smoothing=log(1e-9, 0.1))",
            covariances and 'LinearDiscriminantAnalysis(solver="lsqr", shrinkage=log(0.001, 0.9))',
            covariances
            and target.rarest > 2 * size.width
            and "QuadraticDiscriminantAnalysis(reg_param=log(0.001, 0.9))",
        )

    def add_sparse(self, *, counts: bool) -> None:
        """Add SparseLinear, SparseSVM and, for `counts`, which are never negative, SparseBayes."""
        draft, target = self.draft, self.target
        if not target.classification:
            ridge = self.losses.unscaled("Ridge(alpha=log(0.01, 100, mean=1))")
            draft.add("SparseLinear", self.losses.shifted(ridge) or ridge)
            model = 'LinearSVR(C=log(0.01, 10), loss="squared_epsilon_insensitive")'
            draft.add("SparseSVM", self.losses.scaled(model))
            return
        linear = call(
            "LogisticRegression",
            "C=log(0.1, 1000, mean=20)",
            target.n_classes == 2 and 'solver="liblinear"',
            self.class_weight,
        )
        draft.add("SparseLinear", linear)
        draft.add("SparseSVM", self._calibrated("LinearSVC(C=log(0.03, 30, mean=1), max_iter=300)"))
        draft.add(
            "SparseBayes",
            counts and "MultinomialNB(alpha=log(0.01, 3, mean=0.2)) @ 2",
            counts and "ComplementNB(alpha=log(0.01, 3, mean=0.3)) @ 1",
        )

    def can_stop_early(self, rows: int) -> bool:
        """Whether a random tenth of a training fold makes a useful, stratified hold-out."""
        has_classes = not self.target.classification or self.target.rarest >= 10
        return rows >= 500 and has_classes and self.target.rows == "independent"

    def bagged(self, model: str, rows: int) -> str:
        """Average a few fits that differ by their seed, or return "" where that cannot be done."""
        # Bagging honours weights only through the rows that it draws, and here it takes them all.
        if self.target.weighted or rows > 30_000:
            return ""
        # In a Pipeline, the model is not handed weights of one, which make binning far slower.
        arguments = (
            f"estimator=make_pipeline({model})",
            "n_estimators=ilog(2, 8, mean=3)",
            "bootstrap=False",
        )
        return call(f"Bagging{self.suffix}", *arguments)

    def _calibrated(self, model: str, *, n_folds: int = 3, has_class_weights: bool = False) -> str:
        """Give the model probabilities, or return "" where a class is too rare for inner folds."""
        folds = self.target.inner_folds(n_folds, stratified=True)
        if self.target.rarest < 3 or not folds:
            return ""
        return call(
            "CalibratedClassifierCV",
            f"estimator={model}",
            # Not "temperature": scikit-learn 1.9 misreads labels such as 1, 2, 3 there.
            self.target.rarest >= 100 and 'method="sigmoid" @ 2 | "isotonic"',
            f"cv={folds}",
            # Without an ensemble, scikit-learn 1.9 gives the splitter no groups, and the model the
            # numbers of the classes in place of the labels that its weights name.
            f"ensemble={self.target.rows == 'grouped' or has_class_weights}",
        )


def gamma_range(width: int) -> str:
    return f"log({0.03 / width:.2g}, {10 / width:.2g}, mean={0.7 / width:.2g})"
