import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from annotated import AWKWARD, EXAMPLE_CORPUS, annotations_of, quick
from hypothesis import given, settings
from hypothesis import strategies as st
from knowledge import fingerprint, found, inputs, marked, plain_pipeline, recipes, texts_of
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.validation import has_fit_parameter
from sklearn_crfsuite import CRF

from sklearn_pge.nlp import (
    BoundedClassifier,
    ConditionalRandomField,
    DecisionThresholds,
    Document,
    HiddenMarkovModel,
    JointExtractor,
    KeyPhrase,
    KeyPhraseClassifier,
    KeyPhraseTagger,
    Relation,
    RelationExtractor,
    Reranker,
    TextAnalyzer,
    ehealth_f1,
    strict_f1,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_pge.nlp.UnlearnableAnnotationWarning")

TRAIN, TEST = recipes()
TEXTS, TEST_TEXTS = texts_of(TRAIN), texts_of(TEST)


def stacked():
    return make_pipeline(
        TextAnalyzer("en"),
        KeyPhraseTagger(unit="span", labels=2, cv=3),
        KeyPhraseTagger(labels=2, weight=0.4, cv=3),
        KeyPhraseClassifier(overwrite=False, cv=3),
        RelationExtractor(cv=3),
        Reranker(),
        DecisionThresholds(),
    )


@pytest.fixture(scope="module")
def fitted():
    return stacked().fit(TEXTS, TRAIN)


@pytest.mark.parametrize(
    "steps",
    [
        [KeyPhraseTagger(), KeyPhraseClassifier(), RelationExtractor()],
        [KeyPhraseTagger(HiddenMarkovModel()), RelationExtractor()],
        [KeyPhraseTagger(HiddenMarkovModel(algorithm="viterbi")), RelationExtractor()],
        [KeyPhraseTagger(labels=False, cv=2), KeyPhraseTagger(unit="candidate"), JointExtractor()],
        [JointExtractor(find_phrases=True)],
    ],
)
def test_plain_pipelines_go_from_strings_to_documents(steps):
    pipeline = clone(make_pipeline(*steps)).fit(TEXTS, TRAIN)
    predicted = pipeline.predict(TEST_TEXTS)
    assert type(predicted) is list
    assert texts_of(predicted) == TEST_TEXTS
    assert strict_f1(TEST, predicted) > 0.8
    assert strict_f1(TEST, predicted, of="relations") > 0.6
    assert pipeline.score(TEST_TEXTS, TEST) == ehealth_f1(TEST, predicted)


@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(),
        RidgeClassifier(),
        SVC(),
        GaussianNB(),
        MultinomialNB(),
        RandomForestClassifier(20, random_state=0),
        BoundedClassifier(SVC(), max_rows=400, max_features=500),
    ],
)
def test_any_classifier_serves(classifier):
    pipeline = make_pipeline(
        KeyPhraseTagger(classifier, labels=False),
        KeyPhraseClassifier(classifier),
        RelationExtractor(classifier),
    )
    assert pipeline.fit(TEXTS, TRAIN).score(TEST_TEXTS, TEST) > 0.6
    assert not hasattr(classifier, "classes_")


def test_cross_validation_takes_a_series():
    assert min(cross_val_score(plain_pipeline(), pd.Series(TEXTS), TRAIN, cv=3)) > 0.75


@pytest.mark.parametrize("unit", ["token", "span"])
def test_nested_phrases(unit):
    tagger = KeyPhraseTagger(unit=unit).fit(TEXTS + TEST_TEXTS, TRAIN + TEST)
    (document,) = tagger.predict(["Heat the olive oil in a pan."])
    assert {("olive", "Food"), ("olive oil", "Food")} <= found(document)


def test_phrases_as_long_as_the_corpus_has_them():
    def claim(size):
        return marked(f"They say that [{'so very ' * size}true|Claim], and no more.")

    gold = [claim(size) for size in range(5, 13)] * 3
    assert KeyPhraseTagger().fit(gold, gold).predict([claim(11).text]) == [claim(11)]


def test_flat_gold_gives_no_overlapping_predictions():
    gold = [marked("Add [red wine|Food]."), marked("Add red [wine|Food].")] * 10
    pipeline = make_pipeline(KeyPhraseTagger(unit="span"), DecisionThresholds(phrase=0.2))
    (document,) = pipeline.fit(texts_of(gold), gold).predict(["Add red wine."])
    assert len(document.phrases) == 1


@pytest.mark.parametrize("step", [RelationExtractor(), JointExtractor()])
def test_several_relations_on_a_pair(step):
    links = ("subject", 1, 0), ("target", 1, 0)
    gold = [marked(f"The [{word}|Thing] [heals|Action].", *links) for word in "abcdefgh"]
    X = inputs(gold, "phrases")
    assert clone(step).fit(X, gold).predict(X[:1]) == gold[:1]


def test_prediction_depends_on_the_text_alone(fitted):
    wrong = [Document(d.text, [KeyPhrase((0, 9), "Tool")], [Relation("x", 0, 0)]) for d in TEST]
    expected = fingerprint(fitted.transform(TEST_TEXTS))
    assert fingerprint(fitted.transform(TEST)) == expected
    assert fingerprint(fitted.transform(wrong)) == expected


def test_a_text_is_annotated_alike_in_any_company(fitted):
    assert [fitted.predict([text])[0] for text in TEST_TEXTS] == fitted.predict(TEST_TEXTS)


@pytest.mark.parametrize(
    ("steps", "what", "scenario"),
    [
        ([KeyPhraseClassifier(), RelationExtractor()], "spans", 2),
        ([JointExtractor()], "spans", 2),
        ([RelationExtractor()], "phrases", 3),
    ],
)
def test_given_phrases_are_kept_and_the_rest_of_the_gold_is_unread(steps, what, scenario):
    pipeline = clone(make_pipeline(*steps)).fit(inputs(TRAIN, what), TRAIN)
    predicted = pipeline.predict(inputs(TEST, what))
    assert inputs(predicted, what) == inputs(TEST, what)
    assert pipeline.predict(TEST) == predicted
    assert pipeline.score(inputs(TEST, what), TEST) == ehealth_f1(TEST, predicted, scenario) > 0.85


def test_out_of_fold_candidates_have_not_seen_their_gold():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 8)) for _ in range(120)]
    gold = [
        marked(f"[{w}|{label}] [{w}|{label}]") for w in words for label in rng.choice(["X", "Y"], 1)
    ]

    def score(cv):
        return strict_f1(
            gold, KeyPhraseTagger(unit="span", cv=cv).fit_transform(texts_of(gold), gold)
        )

    assert score(None) > 0.95
    assert score(3) < 0.65


def test_lower_thresholds_keep_more(fitted):
    candidates = fitted[:-1].transform(TEST_TEXTS)

    def counts(**thresholds):
        documents = DecisionThresholds(**thresholds).fit_transform(candidates)
        return sum(len(d.phrases) for d in documents), sum(len(d.relations) for d in documents)

    assert counts(phrase=0.9)[0] < counts(phrase=0.1)[0]
    assert counts(relation=0.9)[1] < counts(relation=0.05)[1]


def test_a_pickle_predicts_the_same(fitted):
    assert pickle.loads(pickle.dumps(fitted)).predict(TEST_TEXTS) == fitted.predict(TEST_TEXTS)


def test_no_file_and_no_global_random_state(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = pickle.dumps(np.random.get_state())
    again = stacked().fit(TEXTS, TRAIN)
    assert fingerprint(again.transform(TEST_TEXTS)) == fingerprint(fitted.transform(TEST_TEXTS))
    assert pickle.dumps(np.random.get_state()) == before
    assert not list(tmp_path.iterdir())


def test_another_hash_seed_gives_the_same_scores():
    code = """if True:
        import sys
        from sklearn_pge.nlp import *
        texts, gold = read_brat(sys.argv[1])
        grammar = knowledge_grammar("xx", terms={"oil", "pan", "olive oil"}).with_seed(0)
        pipeline = grammar.build({"Layout": "Stacked"}).fit(texts[5:], gold[5:])
        print(pipeline.transform(texts[:5]).relations.score.tolist())
    """
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", code, EXAMPLE_CORPUS], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second
    assert first.count(b",") > 20


@pytest.mark.parametrize("texts", [[], [""], [" \n\t"], ["", "...", ""], ["\U0001f600"]])
def test_texts_with_nothing_to_find(fitted, texts):
    assert texts_of(fitted.predict(texts)) == texts


@pytest.mark.parametrize("prefix", ["\ufeff", "\U0001f600\U0001f600\n", "Cre\u0300me.\r\n\r\n"])
def test_offsets_point_into_the_text_as_given(fitted, prefix):
    (document,) = fitted.predict([prefix + "Heat  the butter in a pan."])
    assert {("Heat", "Action"), ("butter", "Food"), ("pan", "Tool")} <= found(document)


@pytest.mark.parametrize("separator", ["\n", " ", " and "])
def test_the_work_on_a_long_document_is_linear(separator):
    class Counting(LogisticRegression):
        rows = 0

        def predict_proba(self, X):
            Counting.rows += X.shape[0]
            return super().predict_proba(X)

    pipeline = make_pipeline(KeyPhraseTagger(unit="span"), RelationExtractor(Counting()))
    pipeline.fit(TEXTS, TRAIN)
    sentence = "Heat the butter in a pan" + "." * (separator == " ")
    rows = []
    for size in (100, 1000):
        Counting.rows = 0
        (document,) = pipeline.predict([separator.join([sentence] * size)])
        assert len(document.relations) > size / 2
        rows.append(Counting.rows)
    assert rows[1] < 11 * rows[0]


def test_a_document_of_100_000_words(fitted):
    (document,) = fitted.predict(["Heat the butter in a pan. " * 17_000])
    assert len(document.phrases) == 3 * 17_000
    assert document.phrases[-1].text_in(document.text) == "pan"


@settings(quick, max_examples=25)
@given(
    st.lists(
        st.text(AWKWARD + ".,", max_size=20).flatmap(lambda t: annotations_of(t, 2)), max_size=4
    )
)
def test_any_gold_can_be_fitted_and_any_phrase_given(documents):
    documents = [document for document in documents if document.text.strip()]
    gold = [*documents, marked("[a|X] [b|Y]", ("r", 0, 1))]
    assert texts_of(stacked().fit(texts_of(gold), gold).predict(gold)) == texts_of(gold)
    pipeline = make_pipeline(
        TextAnalyzer("en", remove_punctuation=True, remove_stop_words=True),
        JointExtractor(cv=2),
        Reranker(),
    )
    X = inputs(gold, "spans")
    assert inputs(pipeline.fit(X, gold).predict(X), "spans") == X


def test_a_corpus_without_relations_or_labels():
    gold = inputs(TRAIN, "spans")
    predicted = stacked().fit(TEXTS, gold).predict(TEST_TEXTS)
    assert strict_f1(inputs(TEST, "spans"), predicted) > 0.8
    assert not any(document.relations for document in predicted)


def test_relations_between_unlabelled_phrases():
    pipeline = make_pipeline(KeyPhraseTagger(labels=False), RelationExtractor()).fit(TEXTS, TRAIN)
    assert ehealth_f1(TEST, pipeline.predict(TEST_TEXTS), subtask="C") > 0.6


def test_crf_marginals_are_those_of_crfsuite():
    rng = np.random.default_rng(0)
    dense = rng.random((12, 5)) * (rng.random((12, 5)) < 0.7)
    y, lengths = rng.integers(3, size=12), np.array([4, 1, 7])
    ours = ConditionalRandomField(c2=0.1).fit(sparse.csr_array(dense), y, lengths)
    rows = [{str(column): x for column, x in enumerate(row) if x} for row in dense]
    parts = [slice(0, 4), slice(4, 5), slice(5, 12)]
    theirs = CRF(c1=0, c2=0.1, max_iterations=30, all_possible_transitions=True)
    theirs.fit([rows[part] for part in parts], [list(map(str, y[part])) for part in parts])
    expected = [
        [token[tag] for tag in "012"]
        for part in parts
        for token in theirs.predict_marginals_single(rows[part])
    ]
    assert np.allclose(ours.predict_proba(sparse.csr_array(dense), lengths), expected, atol=1e-4)


def test_bounded_classifier_keeps_its_limits():
    X, y = sparse.csr_array(np.tri(200)), np.arange(200) % 2
    for limit, rows in ({"max_rows": 30}, 30), ({"max_comparisons": 4000}, 20):
        model = BoundedClassifier(SVC(), max_features=7, **limit).fit(X, y)
        assert model.estimator_.shape_fit_ == (rows, 7)


@pytest.mark.parametrize("limit", ["max_rows", "max_features", "max_comparisons"])
def test_bounded_classifier_refuses_a_limit_that_leaves_nothing(limit):
    with pytest.raises(ValueError, match=limit):
        BoundedClassifier(SVC(), **{limit: 0}).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    ("steps", "X", "y", "message"),
    [
        ([KeyPhraseTagger()], TEXTS[0], TRAIN, "flat list"),
        ([KeyPhraseTagger()], pd.DataFrame({"text": TEXTS}), TRAIN, "flat list"),
        ([KeyPhraseTagger()], [None, *TEXTS[1:]], TRAIN, r"X\[0\] must be a string"),
        ([KeyPhraseTagger()], TEXTS, TEXTS, r"y\[0\] must be a Document, got .{,61}$"),
        ([KeyPhraseTagger()], TEXTS[1:], TRAIN, "14 texts but y has 15"),
        ([KeyPhraseTagger()], TEXTS[::-1], TRAIN, "not the text of"),
        (
            [KeyPhraseTagger()],
            TEXTS,
            [replace(d, phrases=(), relations=()) for d in TRAIN],
            "no key phrase",
        ),
        ([KeyPhraseTagger(unit="word")], TEXTS, TRAIN, "unit must be one of"),
        ([KeyPhraseTagger(cv=1)], TEXTS, TRAIN, "cv must be"),
        ([KeyPhraseTagger(labels=-1)], TEXTS, TRAIN, "labels == -1"),
        ([KeyPhraseTagger(labels=["Food"])], TEXTS, TRAIN, "labels must be"),
        ([KeyPhraseTagger(weight=None)], TEXTS, TRAIN, "weight must lie"),
        ([KeyPhraseTagger(HiddenMarkovModel(alpha=0))], TEXTS, TRAIN, "alpha == 0"),
        ([KeyPhraseTagger(HiddenMarkovModel(emission_weight=-1))], TEXTS, TRAIN, "emission_weight"),
        ([KeyPhraseTagger(HiddenMarkovModel(algorithm="beam"))], TEXTS, TRAIN, "algorithm must be"),
        ([KeyPhraseTagger(weight=0.5)], TEXTS, TRAIN, "need a tagger before"),
        ([KeyPhraseTagger(HiddenMarkovModel(), unit="span")], TEXTS, TRAIN, "tags tokens"),
        ([RelationExtractor(HiddenMarkovModel())], TRAIN, TRAIN, "tags tokens"),
        ([RelationExtractor()], TEXTS, TRAIN, "needs phrases"),
        ([KeyPhraseTagger(), Reranker()], TEXTS, TRAIN, "out-of-fold"),
        ([DecisionThresholds()], TEXTS, TRAIN, "output of the steps before"),
        ([KeyPhraseTagger(), DecisionThresholds(phrase=40)], TEXTS, TRAIN, "between 0 and 1"),
    ],
)
def test_mistakes_are_named(steps, X, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make_pipeline(*steps).fit(X, y)


def test_unfitted_steps_refuse_and_none_claims_to_take_weights():
    for step in stacked():
        assert not has_fit_parameter(step, "sample_weight")
        with pytest.raises(NotFittedError):
            step.transform(TEXTS)


@pytest.mark.parametrize("step", [KeyPhraseClassifier, RelationExtractor, JointExtractor])
def test_a_step_that_was_given_phrases_refuses_strings(step):
    fitted = step().fit(TRAIN, TRAIN)
    with pytest.raises(TypeError, match="must be Documents"):
        fitted.predict(TEST_TEXTS)
    assert fitted.predict([Document("Nothing here.")]) == [Document("Nothing here.")]


def test_relations_learned_from_labels_refuse_phrases_without():
    with pytest.raises(ValueError, match="have no labels"):
        RelationExtractor().fit(TRAIN, TRAIN).predict(inputs(TEST, "spans"))


def test_a_three_letter_code_is_the_same_language():
    short, long = (plain_pipeline(code).fit(TEXTS, TRAIN) for code in ("en", "eng"))
    assert fingerprint(short.transform(TEST_TEXTS)) == fingerprint(long.transform(TEST_TEXTS))


def test_a_frame_of_terms_is_not_read_as_its_column_names():
    with pytest.raises(TypeError, match="list of strings"):
        TextAnalyzer("en", terms=pd.DataFrame({"food": ["egg"]})).fit(TEXTS, TRAIN)


def test_the_bare_metric_as_scoring_points_to_make_scorer():
    with pytest.raises(TypeError, match="make_scorer"):
        ehealth_f1(plain_pipeline(), TEXTS, TRAIN)
