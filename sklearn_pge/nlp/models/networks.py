"""The convolutional, recurrent and dense networks of the grammar."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sklearn_pge.nlp.features.ids import Array, commonest_columns
from sklearn_pge.nlp.inputs import check_option
from sklearn_pge.nlp.models.batches import Batcher, Context, Widths
from sklearn_pge.nlp.models.devices import check_device, import_torch, usable_device

_MAX_REAL_COLUMNS = 1_500
# A batch holds as many sentences, or this many times as many rows that have no sentence.
_ROWS_PER_SENTENCE = 4
# A small corpus is gone through several times in an epoch, so that patience means something.
_LEAST_STEPS = 20
# With fewer groups than this to hold out, the training loss decides when to stop.
_LEAST_HELD_OUT = 10
_NEGLIGIBLE_LOSS = 1e-4


class NeuralNetwork(ClassifierMixin, BaseEstimator):
    """A PyTorch network: dropout, convolutions or a recurrent layer or neither, dense layers.

    It is a classifier for any learning step. There it reads the whole sentence, and classifies
    a token, span or pair from the states at its edges together with its own features.
    With neither `filter_sizes` nor `recurrent_size` it also classifies any matrix.

    Parameters
    ----------
    dropout : float, default=0.3
        The share of inputs that each layer loses in training.
    filter_sizes : sequence of int, default=()
        The width in tokens of each convolution, one after another.
    n_filters : int, default=128
        Filters in each convolution.
    recurrent_size : int or None, default=None
        Units in each direction of an LSTM, which comes after any convolutions.
    dense_sizes : sequence of int, default=(128,)
        Units in each dense layer.
    activation : {"relu", "gelu", "tanh"}, default="relu"
        Of the convolutions and the dense layers.
    final : {"softmax", "sigmoid"}, default="softmax"
        Train the last layer on all classes together, or on each against the rest.
    max_features : int, default=5_000
        Keep this many of the most frequent features of rows, and as many of tokens.
    learning_rate : float, default=0.002
        Of AdamW.
    batch_size : int, default=16
        Sentences in a step. Rows without sentences count as a quarter of one each.
    max_epochs : int, default=30
        Stop after this many, even if the loss still falls.
    validation_fraction : float, default=0.1
        The share of sentences held out to find the best epoch. If that is under ten of them,
        none is held out, and the training loss serves.
    patience : int, default=2
        Early stopping: the epochs to wait for that loss to fall by 1%.
    device : str, default="cpu"
        A PyTorch device, such as "cuda". Prediction uses the CPU on a machine that lacks it.
    random_state : int, RandomState or None, default=None
        Fixes the result for one device and number of threads.

    Attributes
    ----------
    weights_ : dict of str to ndarray
        Those of the best epoch. They belong to no device.
    losses_ : list of float
        The held-out loss after each epoch, summed over its rows.

    Examples
    --------
    >>> from sklearn_pge.nlp import KeyPhraseTagger, NeuralNetwork
    >>> KeyPhraseTagger(NeuralNetwork(recurrent_size=96, dense_sizes=(128, 64)))
    KeyPhraseTagger(estimator=NeuralNetwork(dense_sizes=(128, 64),
                                            recurrent_size=96))
    """

    def __init__(
        self,
        *,
        dropout: float = 0.3,
        filter_sizes: Sequence[int] = (),
        n_filters: int = 128,
        recurrent_size: int | None = None,
        dense_sizes: Sequence[int] = (128,),
        activation: str = "relu",
        final: str = "softmax",
        max_features: int = 5_000,
        learning_rate: float = 0.002,
        batch_size: int = 16,
        max_epochs: int = 30,
        validation_fraction: float = 0.1,
        patience: int = 2,
        device: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self.dropout = dropout
        self.filter_sizes = filter_sizes
        self.n_filters = n_filters
        self.recurrent_size = recurrent_size
        self.dense_sizes = dense_sizes
        self.activation = activation
        self.final = final
        self.max_features = max_features
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.device = device
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, context: Context | None = None) -> Self:
        """Train until the held-out loss stops falling. The learning steps supply `context`."""
        layers = _import_layers()
        self._check_options(context)
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        X = sparse.csr_array(X)
        self._choose_columns(X, context)
        batcher = self._batcher(X, context)
        random = check_random_state(self.random_state)
        held_out, train = np.split(
            random.permutation(len(batcher)), [int(self.validation_fraction * len(batcher))]
        )
        if len(held_out) < _LEAST_HELD_OUT:
            held_out = train = np.arange(len(batcher))
        size = self.batch_size * (1 if context else _ROWS_PER_SENTENCE)
        passes = max(_LEAST_STEPS // -(-len(train) // size), 1)
        trainer = layers.Trainer(self, self.device, int(random.randint(2**31)))
        self.losses_: list[float] = []
        for _ in range(self.max_epochs):
            for _ in range(passes):
                batches = batcher.batches(train, size, random)
                trainer.learn(batches, codes, size * len(codes) / len(batcher))
            loss = trainer.loss(batcher.batches(held_out, 4 * size), codes)
            if not np.isfinite(loss):
                raise ValueError("The network's loss is not finite. Lower learning_rate.")
            if loss < min(self.losses_, default=np.inf):
                self.weights_ = trainer.weights()
            self.losses_.append(loss)
            if self._has_stalled(len(codes) * len(held_out) / len(batcher)):
                break
        return self

    def predict_proba(self, X: Any, context: Context | None = None) -> Array:
        """Return the probability of each class, for each row."""
        check_is_fitted(self, "weights_")
        layers = _import_layers()
        if self.widths_.anchors and context is None:
            raise ValueError("This network was fitted on sentences: call the step that holds it.")
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        batcher = self._batcher(sparse.csr_array(X), context)
        size = 4 * self.batch_size * (1 if context else _ROWS_PER_SENTENCE)
        batches = batcher.batches(np.arange(len(batcher)), size)
        return layers.predict(self, usable_device(self.device), batches, X.shape[0])

    def predict(self, X: Any, context: Context | None = None) -> Array:
        """Return the likeliest class of each row."""
        best = self.predict_proba(X, context).argmax(axis=1)
        return self.classes_[best]

    def _has_stalled(self, n_rows: float) -> bool:
        earlier, latest = self.losses_[: -self.patience], self.losses_[-self.patience :]
        best = min(earlier, default=np.inf)
        return bool(min(latest) > min(0.99 * best, best - _NEGLIGIBLE_LOSS * n_rows))

    def _check_options(self, context: Context | None) -> None:
        for name in ("n_filters", "max_features", "batch_size", "max_epochs", "patience"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        if self.recurrent_size is not None:
            check_scalar(self.recurrent_size, "recurrent_size", Integral, min_val=1)
        for name, least in (("filter_sizes", 0), ("dense_sizes", 1)):
            sizes = getattr(self, name)
            if np.ndim(sizes) != 1 or len(sizes) < least:
                raise TypeError(f"{name} must have a size for each layer, got {sizes!r}.")
            for size in sizes:
                check_scalar(size, f"each of {name}", Integral, min_val=1)
        for name in ("dropout", "validation_fraction"):
            check_scalar(
                getattr(self, name), name, Real, min_val=0, max_val=1, include_boundaries="left"
            )
        check_scalar(
            self.learning_rate, "learning_rate", Real, min_val=0, include_boundaries="neither"
        )
        check_option("activation", self.activation, "relu", "gelu", "tanh")
        check_option("final", self.final, "softmax", "sigmoid")
        check_device(self.device)
        if context is None and (len(self.filter_sizes) or self.recurrent_size):
            raise ValueError(
                "Convolutions and recurrent layers read sentences: make this network the "
                "estimator of a step, as in KeyPhraseTagger(NeuralNetwork(...))."
            )

    def _choose_columns(self, X: sparse.csr_array, context: Context | None) -> None:
        """Tell one-hot columns, which get embeddings, from real-valued ones, which get scaled."""
        real = np.flatnonzero(np.bincount(X.indices[X.data != 1], minlength=X.shape[1]))
        self.real_columns_ = real[commonest_columns(X[:, real], _MAX_REAL_COLUMNS)]
        others = np.setdiff1d(np.arange(X.shape[1]), self.real_columns_)
        self.sparse_columns_ = others[commonest_columns(X[:, others], self.max_features)]
        values = X[:, self.real_columns_]
        self.mean_ = values.mean(axis=0)
        spread = np.sqrt(np.maximum(values.power(2).mean(axis=0) - self.mean_**2, 1e-12))
        # The floor keeps a column that is nearly always 0 from outweighing the others.
        self.scale_ = np.maximum(spread, np.median(spread) if len(spread) else 0)
        tokens, anchors = (0, 0), 0
        if context is not None:
            self.token_columns_ = commonest_columns(context.features, self.max_features)
            tokens = len(self.token_columns_), context.vectors.shape[1]
            anchors = context.anchors.shape[1]
        rows = len(self.sparse_columns_), len(self.real_columns_)
        self.widths_ = Widths(rows, tokens, anchors, len(self.classes_))

    def _batcher(self, X: sparse.csr_array, context: Context | None) -> Batcher:
        real = X[:, self.real_columns_].astype(np.float32).toarray()
        real -= self.mean_
        real /= self.scale_
        if context is not None:
            context = context._replace(features=context.features[:, self.token_columns_])
        return Batcher(X[:, self.sparse_columns_], real, context)


def _import_layers() -> Any:
    import_torch("NeuralNetwork")
    from sklearn_pge.nlp.models import layers

    return layers
