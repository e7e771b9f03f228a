"""What `neural=True` and `encoder=` add to the grammar of knowledge pipelines."""

from typing import Any

from sklearn_pge.grammar import Grammar
from sklearn_pge.nlp.models.networks import NeuralNetwork
from sklearn_pge.nlp.text_encoder import TextEncoder

Start = dict[str, Any]

_SUBTASKS = ("Phrase", "Label", "Pair", "Joint")
_ARCHITECTURES = {
    "Dense": "max_features=5000 @ 2 | 1500",
    "Recurrent": "recurrent_size=96 @ 3 | 64 | 160, max_features=1500 @ 2 | 300",
    "Convolutional": "filter_sizes={0}Filters, n_filters=128 @ 3 | 64, max_features=1500 | 300",
}
# Sizes come in steps, as the penalties do: candidates that agree on a network share its fit.
_NETWORK = """NeuralNetwork(
    dropout=0.3 @ 4 | 0.15 | 0.45, {layer},
    dense_sizes={0}Layers, learning_rate=0.002 @ 2 | 0.004,
    activation="relu" @ 3 | "gelu" @ 2 | "tanh", final="softmax" @ 5 | "sigmoid", device={device!r})
"""
_DENSE_LAYERS = """(128,) @ 8 | (64,) @ 2 | (256,) @ 2 | (128, 128) | (128, 64) | (64, 128)
    | (128, 128, 128) | (256, 128, 64) | (32, 64, 128)"""
_WEIGHT = "weight=0.5 @ 3 | 0.3 | 0.7"

# The plain starts that go first. They take a few times as long as encoding the corpus, so a
# budget that reaches the more expensive starts can also pay for them.
_PLAIN_FIRST = 3
_ENCODER_STARTS: dict[str | None, list[Start]] = {
    None: [
        {"Layout": "AB_C", "AB": "LabelledSpans"},
        {"Layout": "Stacked", "SecondOpinion": "none"},
        {"Layout": "Stacked"},
    ],
    "spans": [{"Layout": "B_C"}, {"Layout": "Stacked"}],
    "phrases": [{"Layout": "C"}, {"Layout": "Stacked"}],
}


def _with_networks(grammar: Grammar, device: str) -> Grammar:
    old, rules = grammar.rules, {}
    for subtask in _SUBTASKS:
        if (name := f"{subtask}Model") not in old:
            continue
        rules[name] = f"{old[name]} | {subtask}Neural @ 0.125"
        rules[f"{subtask}Neural"] = " | ".join(subtask + kind for kind in _ARCHITECTURES)
        rules[f"{subtask}Filters"] = "(3, 3) @ 2 | (3,) | (5,) | (2, 3, 5)"
        rules[f"{subtask}Layers"] = _DENSE_LAYERS
        for kind, layer in _ARCHITECTURES.items():
            rules[subtask + kind] = _NETWORK.format(
                subtask, layer=layer.format(subtask), device=device
            )
    # A network and a linear model make different mistakes, so their mean beats both.
    rules |= {
        "C": f"{old['C']} PairOpinion",
        "PairOpinion": f"none @ 3 | RelationExtractor(PairNeural, {_WEIGHT}, cv=2)",
        "StackedC": f"{old['StackedC']} StackedPairOpinion",
        "StackedPairOpinion": f"none @ 3 | RelationExtractor(PairNeural, {_WEIGHT}, cv=3)",
    }
    if "SecondOpinion" in old:
        rules |= {
            "Averaged": old["Averaged"].replace("SecondOpinion", "SecondOpinion NeuralOpinion"),
            "NeuralOpinion": "none @ 3 | KeyPhraseTagger(\n"
            '    PhraseNeural, unit="token" @ 2 | "span", labels=2, weight=0.4 @ 2 | 0.25, cv=3)',
        }
    return grammar.replace(rules, namespace={"NeuralNetwork": NeuralNetwork})


def _with_encoder(grammar: Grammar, encoder: str, device: str) -> Grammar:
    return grammar.replace(
        Pipeline="Representation Encoding Layout Thresholds",
        Encoding=f"none | TextEncoder({encoder!r},\n"
        f"    components=128 @ 6 | 64 | 256, attention=True @ 30 | False, device={device!r}) @ 15",
        namespace={"TextEncoder": TextEncoder},
    )


def _neural_starts(given: str | None) -> list[Start]:
    pairs = {"Layout": "Stacked", "StackedPairOpinion": "RelationExtractor"}
    if given == "phrases":
        return [{"Layout": "C", "PairOpinion": "RelationExtractor"}, pairs]
    if given == "spans":
        return [pairs]
    phrases = {"NeuralOpinion": "KeyPhraseTagger", "PhraseNeural": "PhraseRecurrent"}
    stacked = {"Layout": "Stacked"} | phrases
    return [stacked | {"SecondOpinion": "none"}, stacked, stacked | pairs]


def extended(
    grammar: Grammar, given: str | None, encoder: str | None, neural: bool, device: str
) -> Grammar:
    """Return the grammar with the options' rules, and with starts in the order of their cost."""
    starts = [dict(params) for params in grammar.starts]
    first, later = starts[:_PLAIN_FIRST], starts[_PLAIN_FIRST:]
    if neural:
        grammar = _with_networks(grammar, device)
        later = _neural_starts(given) + later
    if encoder is not None:
        grammar = _with_encoder(grammar, encoder, device)
        first = [params | {"Encoding": "none"} for params in first]
        # On an encoder's attention, a linear SVM finds relations better than softmax regression.
        later = [
            params if params["Layout"] == "BC" else params | {"PairLinear": "PairMargin"}
            for params in _ENCODER_STARTS[given] + later
        ]
    return grammar.with_starts(first + later)
