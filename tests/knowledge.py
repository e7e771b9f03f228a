"""Corpora and helpers for the tests of knowledge pipelines."""

import random
import re
import string
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import pytest
from annotated import EXAMPLE_CORPUS
from sklearn.pipeline import make_pipeline

from sklearn_pge.nlp import (
    Document,
    KeyPhrase,
    KeyPhraseClassifier,
    KeyPhraseTagger,
    Relation,
    RelationExtractor,
    TextAnalyzer,
    read_brat,
)

SPACY_MODEL = "es_core_news_md"
needs_spacy = pytest.mark.skipif(
    not (find_spec("spacy") and find_spec(SPACY_MODEL)), reason=f"needs {SPACY_MODEL}"
)
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")
needs_transformers = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")), reason="needs transformers"
)


@cache
def recipes():
    """Return the training and the held-out recipes."""
    documents = read_brat(EXAMPLE_CORPUS)[1]
    return [d for number, d in enumerate(documents) if number % 4], documents[::4]


def texts_of(documents):
    return [document.text for document in documents]


def inputs(documents, given):
    if given is None:
        return texts_of(documents)
    return [
        Document(d.text, [p if given == "phrases" else replace(p, label=None) for p in d.phrases])
        for d in documents
    ]


def plain_pipeline(language="en", **options):
    return make_pipeline(
        TextAnalyzer(language, **options),
        KeyPhraseTagger(unit="span", labels=False),
        KeyPhraseClassifier(),
        RelationExtractor(),
    )


def marked(markup, *relations):
    """Build a Document from text such as "[Heat|Action] the [oil|Food]"."""
    text, phrases = "", []
    for plain, words, label in re.findall(r"([^[]*)(?:\[(.*?)\|(.*?)\])?", markup):
        text += plain
        if words:
            phrases.append(KeyPhrase((len(text), len(text) + len(words)), label))
            text += words
    return Document(text, phrases, [Relation(*relation) for relation in relations])


def found(document):
    return {(phrase.text_in(document.text), phrase.label) for phrase in document.phrases}


def fingerprint(annotations):
    """Return every candidate with its score."""
    return [
        column.tolist()
        for table in (annotations.phrases, annotations.relations)
        for column in vars(table).values()
    ]


def save_tiny_model(folder, seed=0):
    """An untrained BERT that spells by letters, and reads 30 of them at most."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = string.ascii_lowercase
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 34}
    config = BertConfig(vocab_size=len(pieces), num_hidden_layers=2, num_attention_heads=2, **sizes)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        BertModel(config).save_pretrained(folder)
    return str(folder)


def scores(document):
    return [item.score for item in (*document.phrases, *document.relations)]


def joined(documents):
    """Return one Document that holds these, each on new lines."""
    text, phrases, relations = "", [], []
    for document in documents:
        rows = len(phrases)
        relations += [
            Relation(r.label, r.source + rows, r.target + rows) for r in document.relations
        ]
        phrases += [
            KeyPhrase([(start + len(text), end + len(text)) for start, end in p.spans], p.label)
            for p in document.phrases
        ]
        text += document.text.rstrip("\n") + "\n"
    return Document(text, phrases, relations)


def stories(count, seed=0, between=0):
    """Texts in which the last drug, and no earlier one, causes an effect in a later sentence."""
    rng = random.Random(seed)

    def story():
        old, new = rng.sample(["aspirin", "insulin", "codeine", "heparin"], 2)
        effect = rng.choice(["fever", "cough", "hives"])
        markup = f"She took [{old}|Drug]. She took [{new}|Drug]. {'Days passed. ' * between}"
        return marked(f"{markup}It caused [{effect}|Effect].", ("causes", 1, 2))

    return [story() for _ in range(count)]
