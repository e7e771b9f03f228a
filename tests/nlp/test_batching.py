import pickle
from dataclasses import replace

import numpy as np
import pytest
from knowledge import inputs, joined, recipes, scores, stories, texts_of
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from sklearn_pge import GrammarSearchCV
from sklearn_pge.nlp import (
    Document,
    KeyPhraseClassifier,
    RelationExtractor,
    TextAnalyzer,
    batching,
    knowledge_grammar,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_pge.nlp.UnlearnableAnnotationWarning")

TRAIN, TEST = recipes()
TRAIN, TEST = TRAIN + stories(40), TEST + stories(6, seed=1)
LONG = joined(TEST * 14)


@pytest.fixture(scope="module")
def pipeline():
    grammar = knowledge_grammar("en").with_seed(0)
    return grammar.build({"Layout": "Stacked"}).fit(texts_of(TRAIN), TRAIN)


@pytest.fixture
def batch_sizes(monkeypatch):
    """Make batches small, and list the characters of each."""
    sizes, analyse = [], TextAnalyzer._analyse

    def counting(self, documents, from_strings):
        sizes.append(sum(len(document.text) for document in documents))
        return analyse(self, documents, from_strings)

    def shrink(characters):
        monkeypatch.setattr(batching, "BATCH_CHARACTERS", characters)
        monkeypatch.setattr(TextAnalyzer, "_analyse", counting)
        return sizes

    return shrink


def assert_alike(batched, whole):
    for ours, theirs in zip(batched, whole, strict=True):
        assert (ours.text, ours.phrases, ours.name) == (theirs.text, theirs.phrases, theirs.name)
        assert set(ours.relations) == set(theirs.relations)
        assert np.allclose(sorted(scores(ours)), sorted(scores(theirs)))


def test_many_texts(pipeline, batch_sizes):
    X = ["", *TEST * 3, " "]
    whole, score = pipeline.predict(X), pipeline.score(texts_of(TEST), TEST)
    sizes = batch_sizes(700)
    assert_alike(pipeline.predict(X), whole)
    assert len(sizes) > 4
    assert max(sizes) <= 700
    assert pipeline.score(texts_of(TEST), TEST) == score


@pytest.mark.parametrize("line_end", ["\n", " ", "\r\n"])
def test_one_long_text(pipeline, batch_sizes, line_end):
    X = ["Heat the oil.", LONG.text.replace("\n", line_end), "Heat the pan."]
    whole = pipeline.predict(X)
    assert "causes" in {relation.label for relation in whole[1].relations}
    sizes = batch_sizes(8000)
    assert_alike(pipeline.predict(X), whole)
    assert len(sizes) > 4
    assert max(sizes) <= 8000


def test_a_long_text_without_sentences(pipeline, batch_sizes):
    batch_sizes(100)
    X = [" " * 999, "x" * 999]
    assert texts_of(pipeline.predict(X)) == X


def test_given_phrases_keep_their_order_in_a_long_text(batch_sizes):
    steps = make_pipeline(KeyPhraseClassifier(), RelationExtractor())
    steps.fit(inputs(TRAIN, "spans"), TRAIN)
    X = [Document(LONG.text, [replace(p, label=None) for p in LONG.phrases[::-1]], name="long")]
    whole = steps.predict(X)
    batch_sizes(8000)
    assert_alike(steps.predict(X), whole)
    assert steps.score(X, whole) == 1


def test_the_output_of_transform_is_fixed_when_it_is_made(pipeline, batch_sizes):
    own, whole = pickle.loads(pickle.dumps(pipeline)), pipeline.predict(TEST)
    batch_sizes(700)
    transformed = own.transform(TEST)
    own.set_params(decisionthresholds__phrase=1.0)
    assert list(transformed) == whole


def test_a_step_can_be_fitted_on_the_output_of_transform(pipeline, batch_sizes):
    def fitted():
        return clone(pipeline[1]).fit(pipeline[0].transform(TRAIN), TRAIN)

    whole = fitted().predict(pipeline[0].transform(TEST))
    batch_sizes(700)
    assert fitted().predict(pipeline[0].transform(TEST)) == whole


def test_a_search_scores_large_folds_as_it_does_small_ones(batch_sizes):
    def scored():
        search = GrammarSearchCV(knowledge_grammar("en"), n_iter=3, cv=2, random_state=0)
        search.set_params(refit=False, racing=False).fit(texts_of(TRAIN), TRAIN)
        return search.cv_results_["mean_test_score"].tolist()

    whole = scored()
    batch_sizes(1500)
    assert scored() == whole
