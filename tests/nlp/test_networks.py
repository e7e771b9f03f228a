import pickle
import subprocess
import sys

import numpy as np
import pytest
from knowledge import fingerprint, needs_torch, recipes, texts_of
from sklearn.base import clone
from sklearn.datasets import load_wine, make_classification
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from sklearn_pge.nlp import (
    Document,
    JointExtractor,
    KeyPhrase,
    KeyPhraseClassifier,
    KeyPhraseTagger,
    NeuralNetwork,
    RelationExtractor,
    TextAnalyzer,
    ehealth_f1,
    knowledge_grammar,
)

pytestmark = needs_torch

TRAIN, TEST = recipes()
ARCHITECTURES = {
    "dense": {},
    "convolutional": {"filter_sizes": (3, 2), "n_filters": 32},
    "recurrent": {"recurrent_size": 16},
}


def network(architecture="dense", **options):
    options = {"max_epochs": 3, "dense_sizes": (32,), "random_state": 0, **options}
    return NeuralNetwork(**ARCHITECTURES[architecture] | options)


def fitted(*steps):
    return make_pipeline(TextAnalyzer("en"), *steps).fit(texts_of(TRAIN), TRAIN)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_architecture_learns_each_subtask(architecture):
    model = network(architecture)
    for steps in (
        [KeyPhraseTagger(model), KeyPhraseClassifier(model), RelationExtractor(model)],
        [JointExtractor(model, find_phrases=True)],
    ):
        predicted = fitted(*steps).predict(texts_of(TEST))
        for subtask in "ABC":
            assert ehealth_f1(TEST, predicted, subtask=subtask) > 0.75, (steps, subtask)


@pytest.mark.parametrize(
    ("options", "can_see"),
    [({}, False), ({"filter_sizes": (9,)}, True), ({"recurrent_size": 16}, True)],
)
def test_convolutions_and_recurrence_see_beyond_the_window_of_the_features(options, can_see):
    gold = [
        Document(f"it is so very {word}", [KeyPhrase((0, 2), word)]) for word in ("hot", "icy") * 10
    ]
    tagger = KeyPhraseTagger(network(max_epochs=10, patience=10, **options))
    pipeline = make_pipeline(TextAnalyzer("en", lexicon=False), tagger).fit(texts_of(gold), gold)
    assert (pipeline.predict(texts_of(gold)) == gold) == can_see


@pytest.mark.parametrize("architecture", ["convolutional", "recurrent"])
def test_other_texts_do_not_change_a_prediction(architecture):
    pipeline = fitted(KeyPhraseTagger(network(architecture, max_epochs=1), unit="span"))
    alone = pipeline.transform(["Fry the onions."]).phrases
    beside = pipeline.transform(["Fry the onions.", "Then boil the rice in a big pot."]).phrases
    assert len(alone) > 0
    np.testing.assert_allclose(beside.score[: len(alone)], alone.score, atol=1e-5)


def test_a_seed_fixes_the_result_and_no_global_generator_moves():
    import torch

    def result(seed):
        tagger = KeyPhraseTagger(network("recurrent", max_epochs=1, random_state=seed))
        return fingerprint(fitted(tagger).transform(texts_of(TEST)))

    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    assert result(0) == result(0) != result(1)
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()


def test_training_stops_early_and_keeps_the_best_epoch():
    X, y = make_classification(400, flip_y=0.5, random_state=0)
    model = network(max_epochs=100, dropout=0, learning_rate=0.01).fit(X, y)
    best = int(np.argmin(model.losses_)) + 1
    assert best < len(model.losses_) < 100
    shorter = clone(model).set_params(max_epochs=best).fit(X, y)
    np.testing.assert_array_equal(shorter.predict_proba(X), model.predict_proba(X))


def test_each_option_changes_the_network():
    X, y = load_wine(return_X_y=True)
    changes = [{}, {"dense_sizes": (32, 16)}, {"dense_sizes": (32, 64)}, {"dropout": 0.1}]
    changes += [{"activation": "tanh"}, {"activation": "gelu"}, {"final": "sigmoid"}]
    models = [network(**change).fit(X, y) for change in changes]
    assert len({model.predict_proba(X).tobytes() for model in models}) == len(changes)
    assert min(model.score(X, y) for model in models) > 0.85


def test_it_is_a_scikit_learn_classifier():
    # Single precision: the rows beside a row change its last bits.
    exact = dict.fromkeys(
        ["check_methods_subset_invariance", "check_methods_sample_order_invariance"], "float32"
    )
    check_estimator(network(max_epochs=2), expected_failed_checks=exact, on_skip=None)


def test_a_pickle_holds_no_tensor_and_predicts_without_its_device():
    pipeline = fitted(KeyPhraseTagger(network("recurrent", max_epochs=1)))
    expected = fingerprint(pipeline.transform(texts_of(TEST)))
    pipeline[-1].models_[0].fitted.estimator.device = "cuda:99"
    stored = pickle.dumps(pipeline)
    assert b"torch" not in stored
    assert fingerprint(pickle.loads(stored).transform(texts_of(TEST))) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "cuda:99"}, "no device 'cuda:99'"),
        ({"device": "gpu"}, "device must be"),
        ({"dropout": 1}, "dropout"),
        ({"dense_sizes": ()}, "dense_sizes must have"),
        ({"filter_sizes": 3}, "filter_sizes must have"),
        ({"final": "crf"}, "final must be one of"),
        ({"recurrent_size": 8}, "read sentences"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        network(**options).fit([[0], [1]], [0, 1])


def test_without_the_extras_the_rest_works_and_the_error_names_them():
    program = """
import sys, pytest

class Absent:
    def find_spec(self, name, path, target=None):
        if name in ("torch", "transformers"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
from sklearn_pge import nlp

gold = [nlp.Document("Mix it.", [nlp.KeyPhrase((0, 3), "Action")])] * 4
assert nlp.knowledge_grammar("en").build({}).fit(gold, gold).predict(["Mix it."]) == gold[:1]
with pytest.raises(ImportError, match=r"\\[neural\\]"):
    nlp.knowledge_grammar("en", neural=True)
with pytest.raises(ImportError, match=r"\\[neural\\]"):
    nlp.NeuralNetwork().fit([[0], [1]], [0, 1])
with pytest.raises(ImportError, match=r"\\[encoders\\]"):
    nlp.knowledge_grammar("en", encoder="any")
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_every_layout_takes_every_architecture():
    grammar = knowledge_grammar("en", neural=True).with_seed(0)
    subtasks = "Phrase", "Label", "Pair", "Joint"
    for kind in ("Dense", "Convolutional", "Recurrent"):
        narrowed = grammar.replace({f"{s}Model": s + kind for s in subtasks})
        for layout in ("A_B_C", "A_BC", "ABC"):
            for step in narrowed.build({"Layout": layout})[1:-2]:
                assert bool(step.estimator.filter_sizes) == (kind == "Convolutional")
                assert bool(step.estimator.recurrent_size) == (kind == "Recurrent")
    assert all(f"{s}Neural" in grammar.rules[f"{s}Model"] for s in subtasks)
    assert "Neural" not in str(knowledge_grammar("en"))


def test_a_second_extractor_is_averaged_with_the_first():
    def scores(*steps):
        links = make_pipeline(*steps).fit(TRAIN, TRAIN).transform(TEST).relations
        keys = zip(links.source, links.target, links.label, strict=True)
        return dict(zip(keys, links.score, strict=True))

    model = network(max_epochs=1)
    linear, neural = scores(RelationExtractor()), scores(RelationExtractor(model))
    both = scores(RelationExtractor(), RelationExtractor(model, weight=0.25))
    assert len(both) > 20
    for key, score in both.items():
        assert score == pytest.approx(0.75 * linear.get(key, 0) + 0.25 * neural.get(key, 0))
    with pytest.raises(ValueError, match="needs a step before"):
        scores(RelationExtractor(weight=0.5))
