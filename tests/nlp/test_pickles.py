"""What release 0.4.0 pickled opens, and predicts the same. Never write tests/stored/ again."""

import json
import lzma
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from annotated import EXAMPLE_CORPUS
from knowledge import inputs, needs_spacy, needs_torch, needs_transformers, texts_of
from sklearn.base import clone
from stored_knowledge import new_documents, plain, search, training_set

from sklearn_pge.inspection.results import metric_name
from sklearn_pge.nlp import read_brat

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.filterwarnings("ignore::sklearn_pge.nlp.UnlearnableAnnotationWarning"),
]

STORED = Path(__file__).parents[1] / "stored" / "0.4.0" / "nlp"
PREDICTIONS = json.loads((STORED / "predictions.json").read_text())
NEEDS = {"spacy": needs_spacy, "network": needs_torch, "encoder": needs_transformers}


def load(name):
    with lzma.open(STORED / f"{name}.pickle.xz") as file:
        return pickle.load(file)


@pytest.mark.parametrize("name", [pytest.param(n, marks=NEEDS.get(n, ())) for n in PREDICTIONS])
def test_a_model_predicts_what_it_did(name, monkeypatch):
    monkeypatch.chdir(STORED)  # where the encoder's folder is
    given = name.removeprefix("given-") if name.startswith("given-") else None
    assert plain(load(name).predict(inputs(new_documents(), given))) == PREDICTIONS[name]


@pytest.mark.parametrize("name", ["stacked-joint", "bounded"])
def test_a_pipeline_can_be_shown_and_fitted_again(name):
    pipeline, gold = load(name), training_set()
    assert "DecisionThresholds" in repr(pipeline)
    assert clone(pipeline).fit(texts_of(gold), gold).score(texts_of(gold), gold) > 0.7


def test_a_search_keeps_its_grammar_and_its_scorer():
    stored, gold = load("search"), training_set()
    rebuilt = stored.grammar_.build(stored.best_params_).fit(texts_of(gold), gold)
    assert stored.score(texts_of(gold), gold) > 0.7
    assert rebuilt.score(texts_of(gold), gold) > 0.7


def test_a_checkpoint_goes_on_with_its_trials_and_its_journal_is_left_alone(tmp_path):
    (stored,) = (STORED / "checkpoint").iterdir()
    journal, gold = Path(shutil.copy(stored, tmp_path)), training_set()
    again = search().set_params(checkpoint=tmp_path).fit(texts_of(gold), gold)
    old = load("search").cv_results_["params"]
    for ours, theirs in zip(again.cv_results_["params"], old, strict=True):
        for rule in ("Layout", "AB", "Candidates", "SecondOpinion", "PairLinear"):
            assert ours.get(rule) == theirs.get(rule)
    assert journal.read_bytes() == stored.read_bytes()


def test_reports_name_the_default_metric():
    assert metric_name(load("search").set_params(scoring=None)) == "ehealth_f1"


def test_documents_keep_their_names_and_extras():
    stored, read = load("documents"), read_brat(EXAMPLE_CORPUS)[1][:8]
    assert [(d, d.name, d.extras) for d in stored] == [(d, d.name, d.extras) for d in read]


def test_the_output_of_transform():
    assert plain(load("transformed")) == PREDICTIONS["first"]


def test_a_pickle_opens_before_the_package_is_imported():
    code = "import lzma, pickle, sys; pickle.load(lzma.open(sys.argv[1]))"
    first = "import pickle; pickle.loads(b'csklearn_pge.nlp.bounded\\nBoundedClassifier\\n.')"
    subprocess.check_call([sys.executable, "-c", f"{first}; {code}", STORED / "bounded.pickle.xz"])
