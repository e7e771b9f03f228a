"""Rules for multi-layer perceptrons."""

from sklearn_pge.spaces.draft import call, clip
from sklearn_pge.spaces.models import LARGE, Models
from sklearn_pge.spaces.steps import BENDS, Size


def add_mlp(models: Models, size: Size) -> None:
    """Add MLP, and Expand, which lets it follow a sharp bend in one feature."""
    rows, width = size
    _add_networks(models, size)
    models.draft.add("Bends", BENDS)
    models.draft.add("Expand", "none @ 3", width <= 64 and 100 <= rows <= 50_000 and "Bends @ 1")
    network = "Network" in models.draft.rules and models.losses.shifted("Network")
    models.draft.add("MLP", network and f"Expand {network}")


def _add_networks(models: Models, size: Size) -> None:
    """Add Network: full-batch on small tables, where a hold-out is too noisy to stop on."""
    rows, width = size
    full_batch = call(
        f"MLP{models.suffix}",
        "hidden_layer_sizes=(24,) | (64,) | (32, 32) | (64, 32)",
        'activation="relu" | "tanh"',
        'solver="lbfgs"',
        models.losses.network_loss(),
        "alpha=log(0.03, 60, mean=2)",
        "max_iter=ilog(40, 600, mean=150)",
        "tol=0.00001",
    )
    stochastic = call(
        f"MLP{models.suffix}",
        "hidden_layer_sizes=(64, 64) @ 2 | (128,) | (128, 64)",
        "alpha=log(0.00001, 1, mean=0.003)",
        "learning_rate_init=log(0.001, 0.02, mean=0.004)",
        rows > LARGE and "batch_size=512",
        f"max_iter={clip(min(2e6 / rows, 2e8 / size.cells), 4, 150)}",
        "early_stopping=True",
        models.losses.network_loss(),
        rows > 20_000 and "n_iter_no_change=5",
    )
    small = rows <= 30_000 and size.cells <= 1_000_000 and width <= 1000
    stops = rows >= 1500 and width <= 2000 and models.can_stop_early(rows)
    passes = clip(min(3e5 / rows, 6e7 / size.cells), 12, 50)
    # A small batch may hold only weights of zero, on which an MLP fails.
    batched = 400 <= rows <= LARGE and width <= 500 and not models.target.weighted
    for name, model in (
        ("FullBatch", small and full_batch),
        ("Stochastic", stops and stochastic),
        ("Brief", batched and _fixed_passes(models, rows, passes)),
        ("Long", batched and _fixed_passes(models, rows, 3 * passes)),
    ):
        models.draft.add(name, model and models.losses.network(model))
    for name in models.draft.rules.keys() & {"FullBatch", "Brief"}:
        models.draft.add(f"Bagged{name}", models.bagged(name, rows))
    models.draft.choose(
        "Network", FullBatch=4, Brief=3, Long=1, Stochastic=1, BaggedFullBatch=2, BaggedBrief=1
    )


def _fixed_passes(models: Models, rows: int, passes: int) -> str:
    """An MLP that holds no rows out, and whose cost is known beforehand."""
    # No pass gains this `tol`, so the rate drops to a fifth after 60% of the passes.
    annealed = [
        'solver="sgd"',
        "learning_rate_init=log(0.02, 0.15, mean=0.1)",
        'learning_rate="adaptive"',
        "tol=1e9",
        f"n_iter_no_change={int(0.6 * passes)}",
    ]
    # Squared error has no bounded gradient, and can make SGD diverge.
    adam = ["learning_rate_init=log(0.001, 0.01, mean=0.003)"]
    return call(
        f"MLP{models.suffix}",
        "hidden_layer_sizes=(128, 64) @ 3 | (64, 32) | (256, 128)",
        f"alpha=log(0.003, 1.5, mean={min(max(300 / rows, 0.015), 0.3):.2g})",
        f"batch_size={clip(rows / 40, 32, 128 if models.target.classification else 256)}",
        f"max_iter={passes}",
        models.losses.network_loss(),
        *(annealed if models.target.classification else adam),
    )
