"""Rules that turn the columns of a table into features, for built-in grammars and spaces alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import itemgetter, methodcaller
from typing import Any

from scipy.sparse import coo_matrix
from sklearn import get_config
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion

from sklearn_pge.derived.expressions import stateless
from sklearn_pge.grammar.nodes import numbered
from sklearn_pge.spaces.derived import Derived, add_derived
from sklearn_pge.spaces.draft import Draft, call, clip
from sklearn_pge.spaces.table import WORD_PATTERN, Column, Layout, Table, fixed_reader
from sklearn_pge.spaces.target import Target

MEAN_IMPUTER = "SimpleImputer(keep_empty_features=True)"
_ZERO_IMPUTER = 'SimpleImputer(strategy="constant", keep_empty_features=True)'

_HEADINGS = {
    "number": "Numbers",
    "vector": "Vectors",
    "date": "Dates",
    "duration": "Durations",
    "category": "Categories",
    "tags": "Tags",
    "text": "Text",
    "constant": "Empty or constant, left out",
    "identifier": "Identifiers, left out",
    "drop": "Left out",
}
# Encoded categories and counted words may each take this many cells of a dense matrix.
_DENSE_CELLS = 30_000_000
_NAME_LENGTH = 35  # characters


class Features:
    """Writes the steps that read a table into a draft, and knows how wide their output is."""

    def __init__(
        self, draft: Draft, table: Table, target: Target, derived: Sequence[Derived] = ()
    ) -> None:
        self.draft, self.table, self.target, self.derived = draft, table, target, derived
        self.numbers = table.of("number")
        self.categories = table.of("category")
        self.tags = table.of("tags")
        self.texts = table.of("text")
        #: Whether even a table of numbers alone is taken by name, which fixes their order.
        self.by_name = False
        #: Whether steps may give sparse matrices, which pandas and polars output cannot hold.
        self.sparse_output = get_config()["transform_output"] == "default"
        cells_a_row = _DENSE_CELLS / table.n_rows
        self.max_categories = clip(cells_a_row / max(len(self.categories), 1), 3, 64)
        self.max_words = clip(cells_a_row / max(len(self.texts), 1), 20, 200)
        self._add_encoders()
        self._explain()
        add_derived(draft, derived, target)

    @property
    def number_width(self) -> int:
        """Features that come from numbers, dates and durations."""
        if not self.table.columns:
            return self.table.n_columns
        return len(self.numbers)

    @property
    def may_be_empty(self) -> bool:
        """Whether a training fold, taken to be half of the rows, may lack all of some number."""
        shares = (column.missing_share for column in self.numbers)
        return (max(shares, default=0) if self.table.columns else self.table.emptiest) >= 0.5

    @property
    def has_phrases(self) -> bool:
        """Whether some text is more than a name or a title."""
        return any(column.length > _NAME_LENGTH for column in self.texts)

    def width(self, *, one_hot: bool) -> int:
        """Estimate the number of dense features."""
        levels = sum(min(c.distinct, self.max_categories) for c in self.categories)
        words = sum(min(max(c.distinct, 1), self.max_words) for c in self.texts + self.tags)
        return self.number_width + (levels if one_hot else len(self.categories)) + words

    def _first_step(self) -> str:
        """Return the first step, if X needs one: it reads the columns, or finds them by name."""
        table = self.table
        if table.layout in (Layout.RAW, Layout.TEXTS):
            return self.draft.put("read_columns", fixed_reader(table.readings))
        dropped = table.dropped()
        # A large frame is not worth a copy for the sake of taking its columns in any order.
        if table.layout is not Layout.FRAME or (
            table.n_rows * table.n_columns > 1e6 and not dropped
        ):
            return ""
        unused = [("unused", "drop", dropped)] if dropped else []
        step = ColumnTransformer(unused, remainder="passthrough", verbose_feature_names_out=False)
        return self.draft.put("pick_columns", step)

    def sparse_matrix(self, *, impute: bool) -> str:
        """Return the steps, if any, that make a sparse X acceptable wherever sparse data is."""
        # SciPy's matrices, unlike its arrays, take the narrowest indices that suffice.
        cast = self.draft.put("cast", stateless(coo_matrix, dtype="float64"))
        return sequence(cast if self.table.needs_cast else "", _ZERO_IMPUTER if impute else "")

    def lone_text(self) -> str:
        """Return the steps from X to strings, where one text is all that X holds."""
        pick = stateless(itemgetter(self.texts[0].name))
        return sequence(self._first_step(), self.draft.put("pick_text", pick))

    def columns(
        self,
        *,
        numbers: str,
        categories: str,
        text: str,
        sparse: bool = False,
        own: Mapping[str, str] | None = None,
        extras: Sequence[str] = (),
    ) -> str:
        """Return the steps that read X and send each kind of column through the given steps.

        A number or a text in `own` goes to the branch of that rule instead. `extras` are the rules
        for further branches, such as that of the derived features.
        """
        own = own or {}
        last = [*dict.fromkeys(own.values()), *(e for e in extras if e in self.draft.rules)]
        if len(self.numbers) == len(self.table.columns) and not (last or self.by_name):
            return sequence(self._first_step(), numbers) or "none"
        branches = []
        if self.number_width:
            shared = [column for column in self.numbers if column.name not in own]
            names = self._names("number" if shared == self.numbers else "other_number", shared)
            branches.append(f'("numbers", {numbers or "none"}, {names})')
        if self.categories:
            names = self._names("category", self.categories)
            branches.append(f'("categories", FillLevels {categories}, {names})')
        for kind, columns, steps in (("tags", self.tags, "Tags"), ("text", self.texts, text)):
            for number, column in enumerate(columns, 1):
                if column.name not in own:
                    branches.append(self.text_branch(f"{kind}{number}", column, steps))
        joined = call(
            "ColumnTransformer",
            "[" + ",\n ".join([*branches, *last]) + "]",
            f"sparse_threshold={int(sparse and self.sparse_output)}",
            (self.sparse_output or not self.texts + self.tags)
            and "verbose_feature_names_out=False",
        )
        return f"{self._first_step()}\n{joined}" if self.table.layout is Layout.RAW else joined

    def text_branch(self, name: str, column: Column, steps: str) -> str:
        """Put the column's name before its words, which may be the names of other columns."""
        prefix = re.sub(r"[\W_]+", "_", column.name).strip("_") or "text"
        if self.sparse_output and prefix not in FeatureUnion([]).get_params():
            steps = f'FeatureUnion([("{prefix}", {steps})])'
        return f'("{name}", {steps}, {column.name!r})'

    def for_each_text(self, decision: str) -> list[str]:
        """Return the names of a decision that each text has in turn."""
        seen: Counter[str] = Counter()
        return [numbered(decision, seen) for _ in self.texts]

    def counter(self, *arguments: str) -> str:
        """Return a vectorizer that counts words, or letters where the texts have no words."""
        if all(column.has_words for column in self.texts):
            return call("CountVectorizer", *arguments, self.token_pattern)
        return call("CountVectorizer", 'analyzer="char_wb"', "ngram_range=(1, 2)", *arguments)

    @property
    def token_pattern(self) -> str:
        """The argument, if any, without which a vectorizer would lose emoji or cut words apart."""
        if not any(column.has_marks for column in self.texts):
            return ""
        return f"token_pattern={self.draft.put('word_pattern', WORD_PATTERN)}"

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
        words = call("CountVectorizer", f"ngram_range={grams}", limit, self.token_pattern)
        draft.add("Words", has_words and words)
        draft.add(
            "Letters",
            (characters <= 2e6 or not has_words)
            and call("CountVectorizer", 'analyzer="char_wb"', f"ngram_range={letters}", limit),
        )
        draft.choose("Tokens", Words=2, Letters=1)

    def _add_encoders(self) -> None:
        """Add OneHot, which pools the rarest categories, Ordinal and, if it can work, ByTarget."""
        draft, target = self.draft, self.target
        # The imputer also makes an array of the frame, which encoders read in half the time. But
        # one array of codes and strings would make slow objects of the codes.
        readings = self.table.readings
        coded = {"codes" in readings.get(column.name, ()) for column in self.categories}
        fill = "fill_value=-2" if coded == {True} else 'fill_value="(missing)"'
        imputer = call("SimpleImputer", 'strategy="constant"', fill, "keep_empty_features=True")
        draft.add("FillLevels", imputer if len(coded) == 1 else "none")
        # A sample of the rows has shown the common ones.
        most = clip(3 * max((c.distinct for c in self.tags), default=0), 20, self.max_words)
        tags = ('token_pattern="[^|]+"', f"max_features={most}")
        draft.add("Tags", call("CountVectorizer", *tags))
        one_hot = call(
            "OneHotEncoder",
            'handle_unknown="infrequent_if_exist"',
            f"max_categories={self.max_categories}",
            "sparse_output=False",
        )
        draft.add("OneHot", one_hot)
        unknown = ('handle_unknown="use_encoded_value"', "unknown_value=-1")
        missing = len(coded) > 1 and "encoded_missing_value=-1"
        draft.add("Ordinal", call("OrdinalEncoder", *unknown, missing))
        narrow = target.n_classes <= self.max_categories
        if target.supervised_steps and self.table.n_rows >= 50 and narrow and target.encoder(5):
            draft.add("ByTarget", f"{target.encoder(5)} StandardScaler()")

    def _names(self, kind: str, columns: list[Column]) -> str:
        names: list[Any] = [column.name for column in columns] or list(range(self.table.n_columns))
        return self.draft.put(f"{kind}_columns", names)

    def _explain(self) -> None:
        """Say in comments how each column is read."""
        if self.table.layout is Layout.TEXTS:
            return
        found = defaultdict(list)
        for name, reading in self.table.readings.items():
            found[reading.get("reason", reading["kind"])].append(name)
        for kind, heading in _HEADINGS.items():
            if names := found[kind]:
                shown = ", ".join(repr(name[:30]) for name in names[:6])
                more = f" and {len(names) - 6:,} more" if len(names) > 6 else ""
                self.draft.comments.append(f"{heading}: {shown}{more}")


def to_dense(draft: Draft) -> str:
    """Return the step that makes a sparse matrix dense."""
    return draft.put("to_dense", stateless(methodcaller("toarray")))


def sequence(*steps: str) -> str:
    """Write steps one after another, leaving out the empty ones."""
    return " ".join(step for step in steps if step and step != "none")
