"""The knowledge pipelines, search and Documents whose pickles are in tests/stored/0.4.0/nlp.

Run with a release on the path, this stores them for that release: python stored_knowledge.py FOLDER
"""

import json
import lzma
import os
import pickle
import random
import sys
from dataclasses import replace

from annotated import EXAMPLE_CORPUS
from knowledge import SPACY_MODEL, inputs, recipes, save_tiny_model
from sklearn.metrics import make_scorer
from sklearn.pipeline import make_pipeline

from sklearn_pge import GrammarSearchCV, nlp


def training_set():
    """Recipes with a share of their annotations lost, so that a Reranker has errors to learn."""
    rng, documents = random.Random(0), []
    for document in recipes()[0]:
        phrases = document.phrases[: -1 if rng.random() < 0.5 else None]
        relations = [r for r in document.relations if max(r.source, r.target) < len(phrases)]
        documents.append(nlp.Document(document.text, phrases, relations[rng.random() < 0.4 :]))
    return documents


def new_documents():
    """Held-out recipes, alone and as one text of many lines, and texts unlike any in training."""
    documents = recipes()[1]
    text, phrases = "", []
    for document in documents:
        phrases += [
            replace(p, spans=[(a + len(text), b + len(text)) for a, b in p.spans])
            for p in document.phrases
        ]
        text += document.text + "\n"
    odd = ["", "Fry 2onions, then re-boil the egg-whites \U0001f600 in a pan. Stir the soup."]
    return [*documents, nlp.Document(text, phrases), *map(nlp.Document, odd)]


def pipelines():
    """By name: an unfitted pipeline, and what its X holds."""

    def build(params, given=None, **options):
        grammar = nlp.knowledge_grammar("en", given=given, **options).with_seed(0)
        return grammar.build(params), given

    small = {"max_features": 60, "dense_sizes": (8,), "max_epochs": 6, "learning_rate": 0.02}
    small["random_state"] = 0
    options = {"TextAnalyzer__tokenizer": "fine", "TextAnalyzer__collocations": 2}
    return {
        "first": build({"Layout": "AB_C", "AB": "Verified"}),
        "stacked": build({"Layout": "Stacked"}),
        "stacked-joint": build(
            {"Layout": "Stacked", "SecondOpinion": "HmmOpinion", "Links": "StackedBC"}
        ),
        "bounded": build(
            {"Layout": "A_B_C", "LabelModel": "LabelBayes", "PairModel": "PairTree", **options},
            terms={"tools": ["wok", "pan"]},
        ),
        "joint": build({"Layout": "ABC"}),
        "given-spans": build({"Layout": "BC"}, "spans"),
        "given-phrases": build({"Layout": "Stacked"}, "phrases"),
        "bare": (make_pipeline(nlp.KeyPhraseTagger(), nlp.RelationExtractor()), None),
        "spacy": (
            make_pipeline(
                nlp.TextAnalyzer(spacy_model=SPACY_MODEL, pos=True, dependencies=True, vectors=4),
                nlp.KeyPhraseTagger(unit="span"),
                nlp.RelationExtractor(),
            ),
            None,
        ),
        "network": (
            make_pipeline(
                nlp.KeyPhraseTagger(nlp.NeuralNetwork(recurrent_size=4, **small)),
                nlp.RelationExtractor(nlp.NeuralNetwork(filter_sizes=(3,), n_filters=4, **small)),
            ),
            None,
        ),
        "encoder": (
            make_pipeline(
                nlp.TextAnalyzer("en"),
                nlp.TextEncoder("encoder", components=4),
                nlp.KeyPhraseTagger(unit="span"),
                nlp.RelationExtractor(),
            ),
            None,
        ),
    }


def search():
    scoring = make_scorer(nlp.strict_f1)
    grammar = nlp.knowledge_grammar("en")
    return GrammarSearchCV(grammar, n_iter=3, cv=2, scoring=scoring, random_state=0)


def plain(documents):
    """The phrases and relations of each document, as JSON gives them back."""
    return [
        [
            [[list(map(list, p.spans)), p.label] for p in document.phrases],
            [[r.label, r.source, r.target] for r in document.relations],
        ]
        for document in documents
    ]


def store(folder):
    def dump(name, value):
        with lzma.open(f"{name}.pickle.xz", "wb") as file:
            pickle.dump(value, file)

    os.makedirs(folder, exist_ok=True)
    os.chdir(folder)
    save_tiny_model("encoder")
    gold, predictions = training_set(), {}
    models = pipelines() | {"search": (search().set_params(checkpoint="checkpoint"), None)}
    for name, (model, given) in models.items():
        model.fit(inputs(gold, given), gold)
        predictions[name] = plain(model.predict(inputs(new_documents(), given)))
        dump(name, model.set_params(checkpoint=None) if name == "search" else model)
    dump("documents", nlp.read_brat(EXAMPLE_CORPUS)[1][:8])
    dump("transformed", models["first"][0].transform(inputs(new_documents(), None)))
    with open("predictions.json", "w") as file:
        json.dump(predictions, file, separators=(",", ":"))


if __name__ == "__main__":
    store(sys.argv[1])
