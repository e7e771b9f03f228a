"""The rules by which single columns are used in their own way. Each is a decision of its own."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sklearn_pge.columns.readings import output_columns
from sklearn_pge.derived.texts import LETTERS, Tokens
from sklearn_pge.spaces.draft import call, identifier
from sklearn_pge.spaces.features import Features
from sklearn_pge.spaces.table import Column

# Of each kind. More decisions would leave a search too few trials for any of them.
_MOST_DATES, _MOST_CATEGORIES = 3, 12
# The knots of a linear spline, of which the last is the first again.
_CYCLES = {
    "_hour": np.linspace(0, 24, 13),
    "_weekday": np.arange(8),
    "_day_of_year": np.linspace(1, 367, 13),
}


class _Part(NamedTuple):
    suffix: str
    has_epoch: bool


class Roles:
    """Writes the decisions into a draft, and gives the rules that `Features.columns` takes.

    `tokens` has the texts that screening found to be of use. With `is_fixed` there are no
    decisions, since the features must stay in their places.
    """

    def __init__(
        self, features: Features, tokens: Mapping[str, Tokens], *, is_fixed: bool = False
    ) -> None:
        self.tokens = tokens
        self._features, self._draft, self._is_fixed = features, features.draft, is_fixed
        self._draft.add("Omitted", "none")
        self._parts = {} if is_fixed else _calendar_parts(features)
        #: The rule of each short text.
        self.texts = self._add_short_texts()

    def date_parts(self) -> dict[str, str]:
        """For trees, each part of the calendar is kept or left out."""
        # The time since 1970 stays, and so must all parts if the user has ruled that one out.
        names = [name for name, part in self._parts.items() if part.has_epoch]
        kept = [self._add("Keep", name, f"{name!r} @ 6", "Omitted @ 1") for name in names]
        self._draft.add("DateParts", f'("date parts", none, [{", ".join(kept)}])')
        return dict.fromkeys(names, "DateParts")

    def cycles(self) -> dict[str, str]:
        """Other models can get a curve over a day, a week or a year. Each rule has its curve."""
        rules = {}
        for number, (name, (suffix, _)) in enumerate(self._parts.items(), 1):
            if suffix in _CYCLES:
                knots = [[int(knot)] for knot in _CYCLES[suffix]]
                spline = call(
                    "SplineTransformer",
                    f"knots={self._draft.put(f'knots{suffix}', knots)}",
                    'degree=1, extrapolation="periodic", handle_missing="zeros"',
                )
                cycle = self._add("Cycle_of", name, f'("cycle{number}", {spline}, [{name!r}])')
                rules[self._add("Cycle", name, "none @ 3", f"{cycle} @ 1")] = cycle
        return rules

    def native(self, by_place: Mapping[int, Column]) -> str:
        """The list of the places that boosting splits as categories, and not as numbers."""
        listed = {place: str(place) for place in by_place}
        for place in list(by_place)[: 0 if self._is_fixed else _MOST_CATEGORIES]:
            name = by_place[place].name
            # Under a name, which a later search knows again though the place has changed.
            named = self._add("Place_of", name, str(place))
            listed[place] = self._add("Native", name, f"{named} @ 6", "Omitted @ 1")
        return f"[{', '.join(listed.values())}]"

    def indicators(self, columns: Sequence[Column]) -> list[str]:
        """Beside its codes, a category can be one-hot encoded."""
        rules = []
        for number, column in enumerate(columns[: 0 if self._is_fixed else _MOST_CATEGORIES], 1):
            branch = f'("one-hot{number}", FillLevels OneHot, [{column.name!r}])'
            one_hot = self._add("OneHot_of", column.name, branch)
            rules.append(self._add("OneHot", column.name, "none @ 12", f"{one_hot} @ 1"))
        return rules

    def chosen_tokens(self) -> dict[str, str]:
        """The decisions of the rule Tokens, as screening found."""
        features = self._features
        return {
            name: self.tokens[column.name]
            for name, column in zip(features.for_each_text("Tokens"), features.texts, strict=True)
            if self.tokens.get(column.name) in self._draft.rules
        }

    def by_letters(self, weigh: str) -> dict[str, str]:
        """Dense branches, without a decision, for the texts whose letters screening found."""
        steps = f"{self._letter_counter()} {weigh}"
        return {
            column.name: self._features.text_branch(f"text{number}", column, steps)
            for number, column in enumerate(self._features.texts, 1)
            if self.tokens.get(column.name) == "Letters"
        }

    def _letter_counter(self) -> str:
        arguments = LETTERS | {"max_features": self._features.max_words}
        return call("CountVectorizer", *(f"{name}={value!r}" for name, value in arguments.items()))

    def _add_short_texts(self) -> dict[str, str]:
        """A short text is read as words, as letters or as a category, or is left out."""
        features, rules = self._features, {}
        self._draft.add("TopLetters", f"{self._letter_counter()} Tfidf")
        for column in [] if self._is_fixed else features.table.short_texts:
            name, branch = column.name, f"text{features.texts.index(column) + 1}"
            words, letters = (
                self._add(f"{kind}_of", name, features.text_branch(branch, column, f"Top{kind}"))
                for kind in ("Words", "Letters")
            )
            category = self._add("Category_of", name, f'("{branch}", OneHot, [{name!r}])')
            rules[name] = self._add(
                "Read",
                name,
                f"{words} @ 4",
                f"{letters} @ {20 if self.tokens.get(name) == 'Letters' else 1}",
                column.repeats and f"{category} @ 1",
                bool(features.numbers or features.categories) and "Omitted @ 1",
            )
        return rules

    def _add(self, role: str, column: str, *options: str | bool) -> str:
        """Add a rule that is named after the column, as far as the notation can spell it."""
        name = wanted = f"{role}_{identifier(column) or 'column'}"
        count = 1
        while name in self._draft.rules:
            count += 1
            name = f"{wanted}_{count}"
        self._draft.add(name, *options)
        return name


def _calendar_parts(features: Features) -> dict[str, _Part]:
    """Those that vary, by their names."""
    varying = {column.name for column in features.numbers if column.distinct > 1}
    readings = features.table.readings
    dates = [
        outputs
        for name, outputs in output_columns(dict(readings)).items()
        if readings[name]["kind"] == "date"
    ]
    return {
        name: _Part(suffix, ("_epoch", "number") in outputs.values())
        for outputs in dates[:_MOST_DATES]
        for name, (suffix, _) in outputs.items()
        if suffix != "_epoch" and name in varying
    }
