"""Complete a user's own grammar of preprocessing steps: the estimator, and a baseline."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from sklearn_pge.grammar import Choice, Derivation, Grammar, Site
from sklearn_pge.grammar.names import is_estimator
from sklearn_pge.spaces.baseline import Accepts, baseline_steps
from sklearn_pge.spaces.draft import Draft, Names
from sklearn_pge.spaces.features import Features, sequence
from sklearn_pge.spaces.table import Layout, Table
from sklearn_pge.spaces.target import Target


class Need(Enum):
    """What must be done to X before an estimator takes it."""

    READ = auto()
    IMPUTE = auto()
    DENSIFY = auto()


def reads_raw_data(estimator: Any) -> bool:
    """Whether the estimator takes strings, or holds steps of its own that do."""
    inner = [step for step in _within([estimator]) if not hasattr(step, "predict")]
    return get_tags(estimator).input_tags.string or any(
        Need.READ in _does(step) for step in inner if step is not estimator
    )


def complete(space: Grammar, estimator: Any, table: Table | None, target: Target) -> Grammar:
    """Return the grammar that ends each pipeline of `space` in the estimator, the baseline first.

    The user's steps get the raw data if any of them can read it, and otherwise what the estimator
    would need. `table` is None for data that is not ours to read.
    """
    offered = _offered(space)
    accepts = Accepts.of(estimator)
    needs = _needs(table, accepts)
    simplest = _simplest(space, needs)
    steps = _steps(space, simplest)
    # The baseline keeps the user's steps as far as the last one that the data cannot do without.
    kept = next(n for n in range(len(steps) + 1) if _cost(steps[:n], needs) == _cost(steps, needs))

    for_baseline = for_steps = None
    if table is not None and Need.READ not in needs & _done(steps):
        own_imputer = Need.IMPUTE in _done([*steps, *offered])
        if own_imputer:
            accepts = replace(accepts, missing=True, empty=True)
        if needs - _done(steps):
            for_baseline = for_steps = _prepare(table, target, accepts)
        needs_complete = not own_imputer and not all(Accepts.of(step).missing for step in offered)
        if table.missing and accepts.takes_missing_of(table) and needs_complete:
            for_steps = _prepare(table, target, replace(accepts, missing=False))

    names = Names({*space.rules, *space.namespace})
    start, model = names.new("Pipeline"), names.put("estimator", estimator)
    prepare = names.put("prepare", for_steps) if for_steps else ""
    own = sequence(prepare, next(iter(space.rules)))
    if kept == len(steps) and for_baseline is for_steps:
        head, first = f"{start} := {own} {model}", simplest.params
    else:
        baseline, prepared = names.new("Baseline"), names.new("Prepared")
        needed = [*(for_baseline or ()), *steps[:kept]]
        head = (
            f"{start} := ({baseline} @ 1 | {prepared} @ 20) {model}\n"
            f"{baseline} := {names.put('needed', make_pipeline(*needed)) if needed else 'none'}\n"
            f"{prepared} := {own}"
        )
        first = {start: baseline}
    return Grammar(
        f"{head}\n{space}",
        namespace=space.namespace | names.namespace,
        max_depth=space.max_depth,
        starts=[first, *space.starts],
        random_state=space.random_state,
    )


def _offered(space: Grammar) -> list[Any]:
    """Return the steps of a few of the space's pipelines, and check that they preprocess."""
    derivations = dict.fromkeys(space.sample(seed) for seed in range(40))
    steps = [step for derivation in derivations for step in _steps(space, derivation)]
    for step in steps:
        if not (hasattr(step, "transform") or hasattr(step, "fit_resample")):
            raise ValueError(
                f"`space` must hold preprocessing steps only, but {type(step).__name__} has "
                "neither transform nor fit_resample. To search models too, use GrammarSearchCV."
            )
    return steps


def _needs(table: Table | None, accepts: Accepts) -> set[Need]:
    if table is None:
        return set()
    found = {
        Need.READ: not table.numeric,
        Need.IMPUTE: table.missing and not accepts.takes_missing_of(table),
        Need.DENSIFY: table.layout is Layout.SPARSE and not accepts.sparse,
    }
    return {need for need, holds in found.items() if holds}


def _prepare(table: Table, target: Target, accepts: Accepts) -> Pipeline:
    """Build the baseline's steps. Columns beside a text are dense, as scalers need them to be."""
    if not table.stays_sparse:
        accepts = replace(accepts, sparse=False)
    draft = Draft()
    draft.add("Pipeline", baseline_steps(Features(draft, table, target), accepts))
    return draft.grammar().build({})


def _within(steps: Iterable[Any]) -> Iterator[Any]:
    for step in steps:
        yield step
        yield from filter(is_estimator, step.get_params(deep=True).values())


def _is_opaque(step: Any) -> bool:
    """Whether nothing can be known of what the step does."""
    library = type(step).__module__.partition(".")[0]
    return isinstance(step, FunctionTransformer) or library not in ("sklearn", "imblearn")


def _does(step: Any) -> set[Need]:
    """What a step does for the data. One that is opaque may do anything."""
    if _is_opaque(step):
        return set(Need)
    module = type(step).__module__
    if module.startswith("sklearn.impute"):
        return {Need.IMPUTE}
    if module.startswith("sklearn.decomposition"):
        return {Need.DENSIFY}
    if isinstance(step, Pipeline | FeatureUnion) or hasattr(step, "fit_resample"):
        return set()
    tags = get_tags(step).input_tags
    reads = isinstance(step, ColumnTransformer) or tags.categorical or tags.string or tags.dict
    return {Need.READ} if reads else set()


def _done(steps: Iterable[Any]) -> set[Need]:
    return {need for step in _within(steps) for need in _does(step)}


def _cost(steps: list[Any], needs: set[Need]) -> tuple[int, int]:
    """The needs that the steps leave unmet, and those that they are not known to meet."""
    known = [step for step in _within(steps) if not _is_opaque(step)]
    return len(needs - _done(steps)), len(needs.difference(*map(_does, known)))


def _steps(space: Grammar, derivation: Derivation) -> list[Any]:
    return [step for _, step in space.build(derivation).steps if step != "passthrough"]


def _simplest(space: Grammar, needs: set[Need]) -> Derivation:
    """Find the shortest pipeline that meets the needs, by changing one choice at a time."""

    def cost(derivation: Derivation) -> tuple[int, ...]:
        steps = _steps(space, derivation)
        return (*_cost(steps, needs), len(steps))

    best = space.derivation({})
    lowest = cost(best)
    while any(lowest):
        rivals = [(cost(rival), rival) for rival in _neighbours(space, best)]
        rival_cost, rival = min(rivals, key=lambda pair: pair[0], default=(lowest, best))
        if rival_cost >= lowest:
            break
        best, lowest = rival, rival_cost
    return best


def _neighbours(space: Grammar, derivation: Derivation) -> Iterator[Derivation]:
    chosen = {(site.name, site.node): value for site, value in derivation.decisions}
    for site, value in derivation.decisions:
        if isinstance(site.node, Choice):
            for option in site.options[:50]:
                if option != value:
                    yield _derive(space, {**chosen, (site.name, site.node): option})


def _derive(space: Grammar, chosen: dict[Any, Any]) -> Derivation:
    def choose(site: Site) -> Any:
        value = chosen.get((site.name, site.node))
        return value if value in site.options else site.default()

    return space.derive(choose)
