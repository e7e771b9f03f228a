"""The PyTorch side of NeuralNetwork: its layers, and one pass over the batches."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sklearn_pge.nlp.features.ids import Array
from sklearn_pge.nlp.models.batches import Bags, Batch, Widths

_TOKEN_SIZE = 128
_BAG_SIZE = 32
_WEIGHT_DECAY = 0.3
# The range of the starting embeddings.
_TABLES = {"rows.table": 0.05, "tokens.table": 0.3}


class Options(Protocol):
    """What is read of a NeuralNetwork."""

    dropout: float
    filter_sizes: Sequence[int]
    n_filters: int
    recurrent_size: int | None
    dense_sizes: Sequence[int]
    activation: str
    final: str
    learning_rate: float
    widths_: Widths
    weights_: dict[str, Array]


class _Reader(nn.Module):
    """Maps rows of one-hot and of real-valued features to vectors."""

    def __init__(self, n_sparse: int, n_dense: int, size: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.empty(n_sparse, _BAG_SIZE))
        self.linear = nn.Linear(_BAG_SIZE + n_dense, size)

    def forward(self, bags: Bags, noise: "_Noise") -> Tensor:
        indices, offsets, weights, dense = (_tensor(part, self.table.device) for part in bags)
        summed = functional.embedding_bag(
            indices, self.table, offsets, mode="sum", per_sample_weights=noise(weights)
        )
        return self.linear(torch.cat([summed, noise(dense)], dim=1))


class _Noise:
    """Dropout from a generator of its own, which leaves PyTorch's global one alone."""

    def __init__(self, rate: float = 0.0, generator: torch.Generator | None = None) -> None:
        self.rate = rate
        self.generator = generator

    def __call__(self, values: Tensor) -> Tensor:
        if not self.rate:
            return values
        draws = torch.rand(values.shape, generator=self.generator, device=values.device)
        return values * draws.ge_(self.rate).div_(1 - self.rate)


class Network(nn.Module):
    """Reads each sentence once, then scores each row from its own features and its anchors."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        widths, sizes = options.widths_, options.dense_sizes
        self.activation = getattr(functional, options.activation)
        self.is_softmax = options.final == "softmax"
        self.rows = _Reader(*widths.rows, sizes[0])
        self.dense = nn.ModuleList(nn.Linear(*pair) for pair in pairwise([*sizes, widths.classes]))
        if not widths.anchors:
            return
        self.tokens = _Reader(*widths.tokens, _TOKEN_SIZE)
        size = _TOKEN_SIZE
        self.filter_sizes = options.filter_sizes
        self.convolutions = nn.ModuleList()
        for width in self.filter_sizes:
            self.convolutions.append(nn.Linear(width * size, options.n_filters))
            size = options.n_filters
        self.directions = nn.ModuleList(
            nn.LSTM(size, options.recurrent_size, batch_first=True)
            for _ in range(2 if options.recurrent_size else 0)
        )
        if options.recurrent_size:
            size = 2 * options.recurrent_size
        if self.convolutions or self.directions:
            size += _TOKEN_SIZE
        self.anchors = nn.Linear(size, widths.anchors * 2 * sizes[0])

    def forward(self, batch: Batch, noise: _Noise) -> Tensor:
        hidden = self.rows(batch.rows, noise)
        if batch.tokens is not None:
            anchors = _tensor(batch.anchors, hidden.device)
            count = anchors.shape[1]
            roles = self.anchors(self._read(batch, noise)).reshape(-1, 2 * hidden.shape[1])
            chosen = functional.embedding(count * anchors + torch.arange(count).to(anchors), roles)
            terms, factors = chosen.chunk(2, dim=2)
            # The product lets a span's two edges, or a pair's two phrases, be matched.
            left, right = factors[:, : (count + 1) // 2], factors[:, count // 2 :]
            hidden = hidden + terms.sum(dim=1) + left.sum(dim=1) * right.sum(dim=1)
        for layer in self.dense:
            hidden = layer(noise(self.activation(hidden)))
        return hidden

    def _read(self, batch: Batch, noise: _Noise) -> Tensor:
        """Return a vector for each place in the padded sentences. Padding changes none."""
        tokens = self.tokens(batch.tokens, noise)
        lengths = _tensor(batch.lengths, tokens.device)[:, None]
        own = states = noise(tokens.reshape(len(lengths), -1, _TOKEN_SIZE))
        places = torch.arange(own.shape[1], device=own.device)
        for width, layer in zip(self.filter_sizes, self.convolutions, strict=True):
            padded = functional.pad(
                states * (places < lengths)[:, :, None], (0, 0, width // 2, (width - 1) // 2)
            )
            windows = torch.cat([padded[:, k : k + len(places)] for k in range(width)], dim=2)
            states = noise(self.activation(layer(windows)))
        if self.directions:
            mirror = torch.where(places < lengths, lengths - 1 - places, places)
            mirror = mirror + len(places) * torch.arange(len(lengths)).to(mirror)[:, None]

            def mirrored(values: Tensor) -> Tensor:
                return functional.embedding(mirror, values.flatten(0, 1))

            ahead, back = self.directions
            states = noise(torch.cat([ahead(states)[0], mirrored(back(mirrored(states))[0])], 2))
        return own if states is own else torch.cat([own, states], dim=2)

    def loss(self, logits: Tensor, y: Array) -> Tensor:
        """Return the sum over the rows."""
        codes = _tensor(y, logits.device)
        targets = functional.one_hot(codes, logits.shape[1]).to(logits)
        if self.is_softmax:
            return -(logits.log_softmax(dim=1) * targets).sum()
        return functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")

    def probabilities(self, logits: Tensor) -> Tensor:
        return (logits if self.is_softmax else functional.logsigmoid(logits)).softmax(dim=1)


def _tensor(values: Any, device: torch.device) -> Tensor:
    return torch.from_numpy(values).to(device)


def _empty(options: Options, device: str) -> Network:
    with torch.device("meta"):  # where layers draw no starting weights from the global generator
        network = Network(options)
    return network.to_empty(device=device)


@contextmanager
def _repeatable() -> Iterator[None]:
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        yield


class Trainer:
    """Trains one network. What counts is the running mean of its weights, which varies less."""

    def __init__(self, options: Options, device: str, seed: int) -> None:
        generator = torch.Generator(device).manual_seed(seed)
        self.network, self.mean = (_empty(options, device) for _ in range(2))
        for name, weights in self.network.named_parameters():
            bound = _TABLES.get(name, (3 / weights.shape[-1]) ** 0.5) if weights.ndim > 1 else 0
            nn.init.uniform_(weights, -bound, bound, generator=generator)
            if "bias_hh" in name:  # an LSTM starts out remembering
                nn.init.ones_(weights.detach().chunk(4)[1])
        self.mean.load_state_dict(self.network.state_dict())
        self.noise = _Noise(options.dropout, generator)
        self.optimizer = torch.optim.AdamW(
            self.network.parameters(), options.learning_rate, weight_decay=_WEIGHT_DECAY, fused=True
        )
        self.steps = 0

    def learn(self, batches: Iterable[Batch], y: Array, rows_per_batch: float) -> None:
        with _repeatable(), torch.enable_grad():
            for batch in batches:
                self.optimizer.zero_grad()
                loss = self.network.loss(self.network(batch, self.noise), y[batch.at])
                (loss / rows_per_batch).backward()
                self.optimizer.step()
                self.steps += 1
                share = max(5 / (self.steps + 4), 0.002)
                for mean, now in zip(
                    self.mean.parameters(), self.network.parameters(), strict=True
                ):
                    mean.detach().lerp_(now.detach(), share)

    def loss(self, batches: Iterable[Batch], y: Array) -> float:
        with _repeatable(), torch.no_grad():
            return sum(float(self.mean.loss(self.mean(b, _Noise()), y[b.at])) for b in batches)

    def weights(self) -> dict[str, Array]:
        return {name: part.cpu().numpy().copy() for name, part in self.mean.state_dict().items()}


def predict(options: Options, device: str, batches: Iterable[Batch], n_rows: int) -> Array:
    network = _empty(options, device)
    network.load_state_dict({name: torch.tensor(part) for name, part in options.weights_.items()})
    probabilities = np.zeros((n_rows, options.widths_.classes))
    with _repeatable(), torch.no_grad():
        for batch in batches:
            logits = network(batch, _Noise()).double()
            probabilities[batch.at] = network.probabilities(logits).cpu().numpy()
    return probabilities
