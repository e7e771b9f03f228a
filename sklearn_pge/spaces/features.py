"""Rules that turn the columns of a table into features, for built-in grammars and spaces alike."""

import warnings

from scipy.sparse import coo_matrix

from sklearn_pge.spaces import readers
from sklearn_pge.spaces.columns import Column, Kind
from sklearn_pge.spaces.draft import Draft, call, clip
from sklearn_pge.spaces.table import Layout, Table
from sklearn_pge.spaces.target import Target

MEAN_IMPUTER = "SimpleImputer(keep_empty_features=True)"
_ZERO_IMPUTER = 'SimpleImputer(strategy="constant", keep_empty_features=True)'

_NUMBERS = (Kind.NUMBER, Kind.DATE, Kind.DURATION)
# Encoded categories and counted words may each take this many cells of a dense matrix.
_DENSE_CELLS = 30_000_000


class Features:
    """Writes the steps that read a table into a draft, and knows how wide their output is."""

    def __init__(self, draft: Draft, table: Table, target: Target) -> None:
        self.draft, self.table, self.target = draft, table, target
        self.numbers = table.of(*_NUMBERS)
        self.categories = table.of(Kind.CATEGORY)
        self.texts = table.of(Kind.TEXT)
        cells_a_row = _DENSE_CELLS / table.n_rows
        self.max_categories = clip(cells_a_row / max(len(self.categories), 1), 3, 64)
        self.max_words = clip(cells_a_row / max(len(self.texts), 1), 20, 200)
        self._add_encoders()
        self._explain()

    @property
    def number_width(self) -> int:
        """Features that come from numbers, dates and durations."""
        if not self.table.columns:
            return self.table.n_columns
        return len(self.numbers) + len(readers.DATE_PARTS) * len(self.table.of(Kind.DATE))

    @property
    def may_be_empty(self) -> bool:
        """Whether a training fold, taken to be half of the rows, may lack all of some number."""
        gaps = (column.gaps for column in self.numbers)
        return (max(gaps, default=0) if self.table.columns else self.table.emptiest) >= 0.5

    def width(self, *, one_hot: bool) -> int:
        """Estimate the number of dense features."""
        levels = sum(min(c.distinct, self.max_categories) for c in self.categories)
        words = sum(min(max(c.distinct, 1), self.max_words) for c in self.texts)
        return self.number_width + (levels if one_hot else len(self.categories)) + words

    def opening(self) -> str:
        """Return the steps, if any, that must come before columns can be picked by name."""
        step = None if self._as_it_is else readers.name_columns(self.table)
        return "" if step is None else self.draft.put("name_columns", step)

    def sparse_matrix(self, *, impute: bool) -> str:
        """Return the steps, if any, that make a sparse X acceptable wherever sparse data is."""
        # SciPy's matrices, unlike its arrays, take the narrowest indices that suffice.
        cast = self.draft.put("cast", readers.stateless(coo_matrix, dtype="float64"))
        return sequence(cast if self.table.needs_cast else "", _ZERO_IMPUTER if impute else "")

    def lone_text(self) -> str:
        """Return the steps from X to strings, where one text is all that X holds."""
        steps = [self.draft.put("read_text", readers.read_text())]
        if self.table.layout is not Layout.TEXTS:
            steps.insert(0, self.draft.put("pick_text", readers.pick_column(self.texts[0].name)))
        return sequence(self.opening(), *steps)

    def columns(self, *, numbers: str, categories: str, text: str, sparse: bool = False) -> str:
        """Return the step that sends each kind of column through the given steps."""
        if self._as_it_is:
            return numbers or "none"
        put, branches = self.draft.put, []
        if self.numbers:
            steps = sequence(put("read_numbers", readers.read_numbers(self.numbers)), numbers)
            branches.append(f'("numbers", {steps}, {self._names("number", self.numbers)})')
        if self.categories:
            steps = sequence(put("read_categories", readers.read_categories()), categories)
            branches.append(f'("categories", {steps}, {self._names("category", self.categories)})')
        for number, column in enumerate(self.texts, 1):
            steps = sequence(put("read_text", readers.read_text()), text)
            branches.append(f'("text{number}", {steps}, {column.name!r})')
        listed = "[" + ",\n ".join(branches) + "]"
        return call("ColumnTransformer", listed, f"sparse_threshold={int(sparse)}")

    def counter(self, *arguments: str) -> str:
        """Return a vectorizer that counts words, or letters where the texts have no words."""
        if all(column.has_words for column in self.texts):
            return call("CountVectorizer", *arguments)
        return call("CountVectorizer", 'analyzer="char_wb"', "ngram_range=(1, 2)", *arguments)

    def add_impute(self) -> None:
        """Add the rule Impute. Complete data gets one too, for values missing at prediction."""
        table = self.table
        missing = any(c.missing for c in self.numbers) if table.columns else table.missing
        small = table.n_rows**2 * self.number_width <= 3e7
        flagged = call(
            "SimpleImputer", 'strategy="median"', "add_indicator=True", "keep_empty_features=True"
        )
        self.draft.add(
            "Impute",
            f"{MEAN_IMPUTER} @ 2",
            missing and f"{flagged} @ 2",
            missing and small and "KNNImputer(keep_empty_features=True) @ 0.5",
        )

    def add_scale(self, *, skippable: bool) -> None:
        """Add the rule Scale, for dense numbers."""
        rows, width = self.table.n_rows, self.number_width
        quantiles = call(
            "QuantileTransformer",
            f"n_quantiles={clip(rows / 2, 2, 200)}",
            'output_distribution="normal"',
        )
        quick = rows * width <= 5e6 and width <= 500
        # Standardised first, because the power of a large number overflows.
        self.draft.add("Power", "StandardScaler() PowerTransformer()")
        self.draft.add(
            "Scale",
            skippable and "none @ 2",
            "StandardScaler() @ 4",
            quick and rows >= 50 and f"{quantiles} @ 1.5",
            quick and rows * width <= 3e5 and width <= 100 and "Power @ 1",
            quick and "RobustScaler(quantile_range=(5, 95)) @ 0.5",
            "MinMaxScaler() @ 0.5",
        )

    def add_tokens(self) -> None:
        """Add Tokens, which counts words or letters. It has few variants, as each is slow."""
        characters = self.table.n_rows * sum(column.length for column in self.texts)
        has_words = all(column.has_words for column in self.texts)
        grams = "(1, 1) | (1, 2)" if characters <= 5e7 else "(1, 1)"
        letters = "(2, 4)" if has_words else "(1, 3)"
        limit = "max_features=100000"
        draft = self.draft
        draft.add("Words", has_words and call("CountVectorizer", f"ngram_range={grams}", limit))
        draft.add(
            "Letters",
            (characters <= 2e6 or not has_words)
            and call("CountVectorizer", 'analyzer="char_wb"', f"ngram_range={letters}", limit),
        )
        draft.choose("Tokens", Words=2, Letters=1)

    @property
    def _as_it_is(self) -> bool:
        """Whether X needs no reading. Small frames are read anyway, to pick columns by name."""
        table = self.table
        large = table.n_rows * table.n_columns > 1e6
        all_used = len(self.numbers) == table.n_columns
        return not table.columns or (table.numeric and all_used and large)

    def _add_encoders(self) -> None:
        """Add OneHot, which pools the rarest categories, Ordinal and, if it can work, ByTarget."""
        draft, target = self.draft, self.target
        one_hot = call(
            "OneHotEncoder",
            'handle_unknown="infrequent_if_exist"',
            f"max_categories={self.max_categories}",
            "sparse_output=False",
        )
        draft.add("OneHot", one_hot)
        draft.add("Ordinal", 'OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)')
        narrow = target.n_classes <= self.max_categories
        if target.supervised_steps and self.table.n_rows >= 50 and narrow:
            continuous = not target.classification and 'target_type="continuous"'
            encoder = call("TargetEncoder", continuous, "cv=KFold(5, shuffle=True)")
            draft.add("ByTarget", f"{encoder} StandardScaler()")

    def _names(self, kind: str, columns: list[Column]) -> str:
        return self.draft.put(f"{kind}_columns", [column.name for column in columns])

    def _explain(self) -> None:
        """Say in comments how each column is read, and warn of the doubtful readings."""
        if self.table.layout is Layout.TEXTS:
            return
        for kind in Kind:
            if columns := self.table.of(kind):
                names = ", ".join(repr(column.name[:30]) for column in columns[:6])
                more = f" and {len(columns) - 6:,} more" if len(columns) > 6 else ""
                self.draft.comments.append(f"{kind.value.capitalize()}: {names}{more}")
        if doubts := [column.warning for column in self.table.columns if column.warning]:
            more = f"\n{len(doubts) - 10} more columns are in doubt." if len(doubts) > 10 else ""
            warnings.warn("\n".join(doubts[:10]) + more, UserWarning, stacklevel=2)


def sequence(*steps: str) -> str:
    """Write steps one after another, leaving out the empty ones."""
    return " ".join(step for step in steps if step and step != "none")
