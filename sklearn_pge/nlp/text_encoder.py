"""The step that gives tokens the features of a pretrained encoder."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from sklearn_pge.nlp.annotations import Annotations
from sklearn_pge.nlp.base import Step, analysed
from sklearn_pge.nlp.features.encoding import Encoded, Encoding
from sklearn_pge.nlp.features.segmentation import Sentence, segment
from sklearn_pge.nlp.models import encoders
from sklearn_pge.nlp.models.devices import check_device, usable_device
from sklearn_pge.nlp.tokens import Tokens

# Networks read this many principal components.
_COMPONENTS = 256


class TextEncoder(Step):
    """Add features from a frozen Hugging Face transformer: its embeddings and its attention.

    It follows a `TextAnalyzer`, and serves every step after it. A word's vector is the mean
    of its subwords in the upper middle layers. A sentence that is too long for the model is read
    in overlapping windows.

    Parameters
    ----------
    encoder : str or path
        The name or the folder of a model. Custom code is never run. A pickle does not hold
        the model, so the same one must be there when the pickle is used.
    components : int, default=128
        How many principal components of the vectors become features of tokens and of the
        edges of spans, up to 256. Pairs get half as many for each entity. Networks always read
        256 for each token.
    attention : bool, default=True
        Give each pair the attention of each head from either entity to the other.
    device : str, default="cpu"
        A PyTorch device, such as "cuda". Prediction uses the CPU on a machine that lacks it.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_pge.nlp import KeyPhraseTagger, TextAnalyzer, TextEncoder
    >>> encoder = TextEncoder("FacebookAI/xlm-roberta-base")
    >>> len(make_pipeline(TextAnalyzer("es"), encoder, KeyPhraseTagger()))
    3
    """

    def __init__(
        self,
        encoder: str | os.PathLike[str],
        *,
        components: int = 128,
        attention: bool = True,
        device: str = "cpu",
    ) -> None:
        self.encoder = encoder
        self.components = components
        self.attention = attention
        self.device = device

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the principal components of the training texts' vectors."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Annotations:
        """Fit, and return the analysed texts `X` with the encoder's features."""
        check_scalar(self.components, "components", Integral, min_val=0, max_val=_COMPONENTS)
        encoders.import_transformers(os.fspath(self.encoder))
        check_device(self.device)
        texts = analysed(X, self)
        encoding = self._encode(texts)
        self.signature_ = encoding.model.signature
        self.projection_ = encoding.principal_components(_COMPONENTS)
        return self._with_features(texts, encoding)

    def _transform(self, texts: Annotations) -> Annotations:
        encoders.import_transformers(os.fspath(self.encoder))
        encoding = self._encode(texts)
        now, then = encoding.model.signature, self.signature_
        if now.shape != then.shape or not np.allclose(now, then, rtol=1e-3):
            raise ValueError(
                f"The encoder {encoding.encoder!r} has other weights than when this pipeline was "
                "fitted. Point its `encoder` to the model of that time, or fit again."
            )
        return self._with_features(texts, encoding)

    def _encode(self, texts: Annotations) -> Encoding:
        strings = [document.text for document in texts.inputs]
        return _encoding(os.fspath(self.encoder), usable_device(self.device), strings, texts.tokens)

    def _with_features(self, texts: Annotations, encoding: Encoding) -> Annotations:
        features = Encoded(encoding, self.projection_, self.components, self.attention)
        return replace(texts, tokens=replace(texts.tokens, encoded=features))


def _encoding(encoder: str, device: str, texts: Sequence[str], tokens: Tokens) -> Encoding:
    """Place the tokens of the texts on the encoder's words."""
    shifts = np.cumsum([0, *map(len, texts)])
    sentences, spans = [], []
    for text, shift in zip(texts, shifts.tolist(), strict=False):
        for sentence in segment(text, "fine"):
            sentences.append(_words(text, sentence))
            spans += [(a + shift, b + shift) for a, b in sentence]
    starts, ends = np.array(spans, int).reshape(-1, 2).T
    first = np.searchsorted(ends, tokens.start + shifts[tokens.document], "right")
    last = np.searchsorted(starts, tokens.end + shifts[tokens.document]) - 1
    return Encoding(encoder, device, sentences, first, last)


def _words(text: str, sentence: Sentence) -> tuple[str, ...]:
    """Spell a sentence in one way, however its accents and its spaces were typed."""
    previous = [sentence[0][0], *(end for _, end in sentence)]
    return tuple(
        " " * (start > before)
        + unicodedata.normalize("NFC", text[start:end]).encode(errors="replace").decode()
        for (start, end), before in zip(sentence, previous, strict=False)
    )
