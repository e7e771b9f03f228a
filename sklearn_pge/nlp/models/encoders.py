"""Run a frozen Hugging Face encoder on a sentence, and pool its word pieces into words."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sklearn_pge.nlp.features.ids import Array

_LONGEST_WINDOW = 512


@dataclass(frozen=True, eq=False)
class EncoderOutput:
    """What an encoder makes of one sentence."""

    # For each word, the mean of the upper middle layers, in half precision.
    vectors: Array
    # From each word to each word, for each head: the root of the weight, in 255ths.
    attention: Array


def import_transformers(name: str) -> Any:
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError as error:
        raise ImportError(
            f"encoder={name!r} needs transformers and PyTorch: "
            "pip install '.[encoders]' in the clone"
        ) from error
    return transformers


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Hold back the progress bar and the list of unused weights, which each worker would print."""
    verbosity, has_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bar:
            logging.enable_progress_bar()


class Encoder:
    def __init__(self, name: str, device: str) -> None:
        transformers = import_transformers(name)
        import torch

        try:
            # Layers that the files lack, such as an unused pooler, draw random weights.
            with _quiet(transformers.logging), torch.random.fork_rng(devices=[]):
                self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                    name, trust_remote_code=False
                )
                model, report = transformers.AutoModel.from_pretrained(
                    name,
                    trust_remote_code=False,
                    attn_implementation="eager",
                    dtype=torch.float32,
                    output_loading_info=True,
                )
        except (OSError, ValueError) as error:
            raise OSError(
                f"The encoder {name!r} could not be loaded. It must be a folder with a Hugging "
                "Face model and its tokenizer, or the name of a model that is on the Hub or in "
                f"its cache, and must need no code of its own.\n{error}"
            ) from error
        if lacking := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise OSError(f"The encoder {name!r} lacks weights, such as {lacking[0]}.")
        has_words = len(self.tokenizer) > len(self.tokenizer.all_special_ids)
        if not (self.tokenizer.is_fast and has_words):
            raise OSError(f"The encoder {name!r} lacks a tokenizer that gives offsets.")
        # Sums of a few weights of each layer, by which a pickle knows its model.
        self.signature = np.sort(
            [
                float(weights.detach().flatten()[:1000].double().abs().sum())
                for key, weights in model.named_parameters()
                if "pooler" not in key
            ]
        )
        config = model.config
        self.model = (model.get_encoder() if config.is_encoder_decoder else model).to(device).eval()
        self.n_heads = config.num_hidden_layers * config.num_attention_heads
        # RoBERTa counts two positions that it cannot use.
        positions = getattr(config, "max_position_embeddings", np.inf) - 2
        self.window = min(self.tokenizer.model_max_length, positions, _LONGEST_WINDOW)

    def read(self, words: Sequence[str]) -> EncoderOutput:
        """Encode the sentence that `words` spell; each holds the space before it, if any.

        Sentences are run alone, since in a batch each would change the others' last bits.
        """
        ends = np.cumsum([len(word) for word in words])
        starts = ends - [len(word.lstrip(" ")) for word in words]
        windows = self.tokenizer(
            "".join(words),
            truncation=True,
            max_length=self.window,
            stride=self.window // 3,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            split_special_tokens=True,
        )
        vectors: Any = 0
        attention: Any = 0
        totals = np.full(len(words), 1e-9, np.float32)
        for ids, offsets in zip(windows["input_ids"], windows["offset_mapping"], strict=True):
            begin, end = np.array(offsets).reshape(-1, 2).T
            holds = ((begin < ends[:, None]) & (end > starts[:, None])).astype(np.float32)
            # Where windows overlap, a piece counts most in the one that gives it most context.
            margin = np.minimum(np.arange(len(ids)), np.arange(len(ids))[::-1]) + 1
            weights = holds * (margin if len(windows["input_ids"]) > 1 else 1)
            weights = weights.astype(np.float32)
            states, heads = self._run(ids)
            vectors = vectors + weights @ states
            attention = attention + weights @ heads @ holds.T
            totals += weights.sum(axis=1)
        attention = np.minimum(attention / totals[:, None], 1).transpose(1, 2, 0)
        return EncoderOutput(
            (vectors / totals[:, None]).astype(np.float16),
            np.rint(255 * np.sqrt(attention)).astype(np.uint8, order="C"),
        )

    def _run(self, ids: list[int]) -> tuple[Array, Array]:
        import torch

        with torch.inference_mode():
            output = self.model(
                input_ids=torch.tensor([ids], device=self.model.device),
                output_hidden_states=True,
                output_attentions=True,
            )
            depth = len(output.hidden_states) - 1
            # The last layers are given over to the task that the model was trained on.
            layers = torch.cat(output.hidden_states[depth // 2 : depth * 5 // 6 + 1])
            states = torch.nn.functional.layer_norm(layers, layers.shape[-1:]).mean(dim=0)
            return states.cpu().numpy(), torch.cat(output.attentions, 1)[0].cpu().numpy()


@lru_cache(maxsize=2)
def load(name: str, device: str) -> Encoder:
    return Encoder(name, device)
