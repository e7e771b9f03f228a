"""The family Stacked: boosting that gets a text model's score as one more feature."""

from sklearn_pge.spaces.draft import call
from sklearn_pge.spaces.features import to_dense
from sklearn_pge.spaces.models import Models
from sklearn_pge.spaces.steps import select_best

_FEATURES = 60


def add_stacked(models: Models, n_rows: int) -> None:
    """The score is out of fold, and goes with the features that say most about y."""
    draft, target = models.draft, models.target
    # Stacking gives its splitter no groups, and its models the numbers of the classes.
    folds = target.rows != "grouped" and target.inner_folds(3, stratified=target.classification)
    is_plain = not (models.losses.is_tail or target.objective.class_costs)
    if "Sparse" in draft.rules and folds and is_plain and target.supervised_steps:
        dense = to_dense(draft)
        stack = call(
            f"Stacking{models.suffix}",
            '[("text", SparseLinear)]',
            f"final_estimator={select_best(target, str(_FEATURES))} {dense} Boosting",
            f"cv={folds}",
            "passthrough=True",
        )
        is_enough = n_rows >= 1000 and (not target.classification or target.rarest >= 10)
        draft.add("Stacked", is_enough and f"SparseColumns {models.deciding(stack)}")
