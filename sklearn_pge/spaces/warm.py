"""Carry an earlier search's best pipelines and learned weights over to a new grammar."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import is_classifier

from sklearn_pge.grammar import Derivation, Grammar
from sklearn_pge.grammar.nodes import Call, Choice, Node, Range
from sklearn_pge.grammar.notation import parse

_PIPELINES = 3
# The rest stays with the built-in weights, or a family that lost every month would never return.
_LEARNED_SHARE = 0.8


class Earlier(NamedTuple):
    """What a new search takes from a fitted one."""

    grammar: Grammar
    best: list[Derivation]
    learned: Grammar | None

    @classmethod
    def of(cls, search: Any, task: str) -> Self:
        grammar = getattr(search, "grammar_", None)
        if not isinstance(grammar, Grammar):
            raise ValueError(
                f"warm_start must be a fitted GrammarSearchCV; got {search!r}. As a value in a "
                "grid of parameters, which are cloned, wrap it in FrozenEstimator."
            )
        if "Family" not in grammar.rules or is_classifier(search) != (task == "classification"):
            raise ValueError(
                f"warm_start must be a search of the built-in grammar for {task}. For a Grammar "
                "of your own, search its learned_grammar_.with_starts([best_params_])."
            )
        results = search.cv_results_
        finished = np.flatnonzero(np.asarray(results["status"]) == "ok")
        ranked = finished[np.argsort(-np.asarray(results["estimate"])[finished], kind="stable")]
        winner = [search.best_index_] if hasattr(search, "best_index_") else []
        rows = list(dict.fromkeys([*winner, *ranked.tolist()]))[:_PIPELINES]
        best = [grammar.derivation(results["params"][row]) for row in rows]
        return cls(grammar, best, getattr(search, "learned_grammar_", None))

    def digest(self) -> list[Any]:
        """All of it that a new search depends on."""
        return [[d.params for d in self.best], self.learned and self.learned.rules]


def with_weights_of(grammar: Grammar, learned: Grammar) -> Grammar:
    """A copy of `grammar` in which each decision that `learned` has too starts as it does there."""
    known, changed = parse(learned.text), {}
    for name, rule in parse(grammar.text).items():
        old = dict(_decisions(known[name].body)) if name in known else {}
        distributions = {
            node: distribution
            for place, node in _decisions(rule.body)
            if (distribution := _carried(node, old.get(place)))
        }
        if distributions:
            changed[name] = str(rule.body.reweighted(distributions))
    # What a start leaves out would move with the weights.
    starts = [grammar.derivation(start).params for start in grammar.starts]
    return grammar.with_starts(starts).replace(changed)


def _decisions(node: Node, place: str = "") -> Iterator[tuple[str, Choice | Range]]:
    """The choices and ranges of a rule, each with the keyword whose value it is."""
    if isinstance(node, Choice | Range):
        yield place, node
    for at, child in enumerate(node.children):
        key = f"{node.name}__{node.keywords[at] or at}" if isinstance(node, Call) else f"{place}."
        yield from _decisions(child, key)


def _carried(node: Choice | Range, old: Choice | Range | None) -> list[float]:
    if isinstance(node, Range) and isinstance(old, Range) and node.kind == old.kind and node.span:
        mean = node.to_unit(min(max(old.from_unit(old.mean), node.low), node.high))
        sd = min(old.sd * old.span / node.span, node.sd)
        return [mean, _LEARNED_SHARE * sd + (1 - _LEARNED_SHARE) * node.sd]
    if not (isinstance(node, Choice) and isinstance(old, Choice)):
        return []
    shares = dict(zip(map(repr, old.labels), old.distribution, strict=True))
    own = np.array(node.distribution)
    learned = np.array([shares.get(repr(label), np.nan) for label in node.labels])
    is_shared = ~np.isnan(learned)
    if not np.nansum(learned):
        return []
    # An alternative that is new keeps its share, and the others divide theirs as was learned.
    learned = np.where(is_shared, learned * own[is_shared].sum() / np.nansum(learned), own)
    return (_LEARNED_SHARE * learned + (1 - _LEARNED_SHARE) * own).tolist()
