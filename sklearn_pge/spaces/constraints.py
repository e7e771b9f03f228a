"""The options of AutoGrammar: checking them, and applying them to a built-in grammar."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

from sklearn_pge.grammar import Derivation, Grammar
from sklearn_pge.grammar.nearest import named_decisions, nearest_derivation
from sklearn_pge.grammar.nodes import Name
from sklearn_pge.grammar.notation import parse
from sklearn_pge.spaces import priors
from sklearn_pge.spaces.draft import Draft, with_distinct_starts
from sklearn_pge.spaces.families import FAMILIES, checked_families, keep_only, rules_of, start_with
from sklearn_pge.spaces.features import Features
from sklearn_pge.spaces.libraries import CLASSES
from sklearn_pge.spaces.models import Models
from sklearn_pge.spaces.monotonic import MONOTONIC_FAMILIES, fix_features
from sklearn_pge.spaces.readable import keep_readable
from sklearn_pge.spaces.warm import Earlier, with_weights_of

_BEFORE_LIBRARIES = 2  # starts, which are quick enough for any budget


class Constraints(NamedTuple):
    models: tuple[str, ...] | None = None
    columns: Mapping[Any, Any] | None = None
    monotonic: Mapping[Any, int] | None = None
    earlier: Earlier | None = None

    @classmethod
    def checked(cls, task: str, models: Any, columns: Any, monotonic: Any, warm_start: Any) -> Self:
        """Check all that does not depend on the data."""
        models = checked_families(models)
        if isinstance(monotonic, Mapping):
            for name, sign in monotonic.items():
                if isinstance(sign, bool) or sign not in (1, -1, 0):
                    raise ValueError(f"monotonic[{name!r}] must be 1, -1 or 0; got {sign!r}.")
            monotonic = {name: int(sign) for name, sign in monotonic.items() if sign}
            if monotonic and models and not set(models) & set(MONOTONIC_FAMILIES):
                raise ValueError(
                    f"None of the models {list(models)} can be held monotonic. "
                    f"These can: {list(MONOTONIC_FAMILIES)}."
                )
        earlier = None if warm_start is None else Earlier.of(warm_start, task)
        return cls(models, columns, monotonic, earlier)

    @property
    def is_readable(self) -> bool:
        """Whether the user is after coefficients."""
        return self.models == ("linear",)

    def stated(self) -> dict[str, Any]:
        """The options that are set, as far as they tell one search from another."""
        options = {
            "models": self.models,
            "columns": sorted((self.columns or {}).items(), key=repr),
            "monotonic": sorted((self.monotonic or {}).items(), key=repr),
            "warm_start": self.earlier and self.earlier.digest(),
        }
        return {name: value for name, value in options.items() if value}

    def applied(self, grammar: Grammar, features: Features, models: Models) -> Grammar:
        """The grammar of the draft, which is now `grammar`, once it obeys the constraints."""
        draft = features.draft
        if self.models or models.is_monotonic:
            self._restrict(features, models)
            grammar = _with_starts_of(draft, grammar, self.models or ())
        if self.earlier:
            best = _carried(self.earlier.best, self.earlier.grammar, grammar)
            grammar = with_distinct_starts(grammar, [*best, *grammar.starts])
            if self.earlier.learned:
                grammar = with_weights_of(grammar, self.earlier.learned)
        return grammar

    def _restrict(self, features: Features, models: Models) -> None:
        wanted = self.models or [name for name in FAMILIES if name not in CLASSES]
        if models.is_monotonic:
            if models.losses.is_tail:
                raise ValueError(
                    "monotonic does not go with a high or low quantile as the metric: no model "
                    "keeps to the directions while it is trained on that loss."
                )
            fix_features(features)
            if others := [name for name in wanted if name not in MONOTONIC_FAMILIES]:
                features.draft.comments.append(f"Not tried, as not monotonic: {', '.join(others)}")
            wanted = [name for name in wanted if name not in others]
        if self.is_readable:
            keep_readable(features, models)
        keep_only(features.draft, wanted)


def _with_starts_of(draft: Draft, whole: Grammar, wanted: tuple[str, ...]) -> Grammar:
    """The draft's grammar, with the starts of `whole` that it allows and one for each family."""
    grammar = draft.grammar()
    starts = list(_carried(list(map(whole.derivation, whole.starts)), whole, grammar))
    present = {label for start in starts for label in grammar.derivation(start).params.values()}
    place = _BEFORE_LIBRARIES
    for name in wanted or FAMILIES:
        rules = [rule for rule in FAMILIES[name].rules if rule in grammar.rules]
        if name in CLASSES:
            # The form with native categories, where there is one, is the better.
            starts[place:place] = [start_with(grammar, draft, rule) for rule in rules[-1:]]
            place += bool(rules)
        elif wanted and rules and not present.intersection(rules):
            starts.append(start_with(grammar, draft, rules[0]))
    return with_distinct_starts(grammar, starts or [{}])


def _carried(
    derivations: list[Derivation], source: Grammar, grammar: Grammar
) -> Iterator[dict[str, Any]]:
    """The nearest start in `grammar` to each pipeline of `source` whose family it has."""
    shared = source.rules.keys() & grammar.rules.keys()
    for derivation in derivations:
        settled = {
            rule: label for rule, label in source.settled(derivation).items() if rule in shared
        }
        decisions = {rule: repr(label) for rule, label in settled.items()}
        nearest = nearest_derivation(grammar, decisions | named_decisions(derivation))
        if _families(nearest, grammar) == _families(derivation, source):
            yield priors.stated(nearest)


def _families(derivation: Derivation, grammar: Grammar) -> set[str]:
    """The family of a pipeline's model, found by following its decisions from rule to rule."""
    rules, chosen = parse(grammar.text), derivation.params
    models, waiting, found = rules_of(FAMILIES), ["Pipeline"], set()
    while waiting:
        if (name := waiting.pop()) in models:
            found.add(name)
        elif name in chosen:
            waiting.append(chosen[name])
        elif name in rules:
            waiting += [node.name for node in rules[name].body.walk() if isinstance(node, Name)]
    return {family for family in FAMILIES if found.intersection(FAMILIES[family].rules)}
