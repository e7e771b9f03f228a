import warnings

import pytest
from knowledge import inputs, joined, marked, recipes, stories, texts_of
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from sklearn_pge.nlp import (
    JointExtractor,
    KeyPhraseTagger,
    RelationExtractor,
    TextAnalyzer,
    UnlearnableAnnotationWarning,
    knowledge_grammar,
)

pytestmark = pytest.mark.filterwarnings("error::sklearn_pge.nlp.UnlearnableAnnotationWarning")


@pytest.mark.parametrize("between", [0, 4])
@pytest.mark.parametrize("step", [RelationExtractor(), JointExtractor()])
def test_a_relation_reaches_as_far_as_the_corpus_shows(step, between):
    gold, new = stories(30, between=between), stories(5, seed=1, between=between)
    pipeline = make_pipeline(KeyPhraseTagger(), clone(step)).fit(texts_of(gold), gold)
    assert pipeline.predict(texts_of(new)) == new


def test_each_layout_finds_them():
    gold, new, grammar = stories(40), stories(5, seed=1), knowledge_grammar("en").with_seed(0)
    for params in *grammar.starts[:2], {"Layout": "A_B_C"}, {"Layout": "ABC"}:
        assert grammar.build(params).fit(texts_of(gold), gold).predict(texts_of(new)) == new, params


def test_none_joins_two_texts_or_is_found_with_no_reach():
    gold = stories(30)
    pipeline = make_pipeline(KeyPhraseTagger(), RelationExtractor()).fit(texts_of(gold), gold)
    halves = pipeline.predict(["She took aspirin.", "It caused fever."])
    assert [(len(d.phrases), d.relations) for d in halves] == [(1, ())] * 2
    pipeline.set_params(relationextractor__reach=0).fit(texts_of(gold), gold)
    assert not pipeline.predict(texts_of(gold))[0].relations


def test_mentions_of_one_word_are_related_beyond_the_usual_reach():
    def repeat(drug, between):
        markup = f"Take [{drug}|Drug]. {'Wait. ' * between}Stop [{drug}|Drug]."
        return marked(markup, ("same", 1, 0))

    gold = stories(60) + [repeat(drug, 3) for drug in ("aspirin", "insulin", "codeine", "iron")]
    new = [repeat("heparin", 7)]
    assert RelationExtractor().fit(gold, gold).predict(inputs(new, "phrases")) == new


def test_a_corpus_without_them_trains_no_model_for_them():
    gold = recipes()[0]
    assert len(RelationExtractor().fit(gold, gold).models_) == 1


def test_the_pairs_of_a_long_text_are_linear_in_it():
    class Counting(LogisticRegression):
        rows = 0

        def predict_proba(self, X):
            Counting.rows += X.shape[0]
            return super().predict_proba(X)

    gold = [joined(stories(4, seed)) for seed in range(10)]
    gold += inputs(stories(2), "phrases")  # with no relation, or no classifier would be needed
    extractor, rows = RelationExtractor(Counting()).fit(gold, gold), []
    for size in (100, 1000):
        Counting.rows, long = 0, joined(stories(size))
        assert set(extractor.predict([long])[0].relations) == set(long.relations)
        rows.append(Counting.rows)
    assert 0 < rows[1] < 11 * rows[0]


def test_what_lies_beyond_the_reach_is_counted():
    gold = stories(30) + stories(1, between=12)
    with warnings.catch_warnings(action="ignore", category=UnlearnableAnnotationWarning):
        counts = TextAnalyzer("en").fit(gold, gold).unlearnable_
    assert counts == {"relations across more than 1 sentence(s)": 1}
