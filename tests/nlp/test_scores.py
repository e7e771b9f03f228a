import pickle
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from knowledge import inputs, joined, marked, recipes, scores, texts_of
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from sklearn_pge.nlp import (
    Calibrator,
    DecisionThresholds,
    Document,
    IncompleteAnnotationWarning,
    KeyPhrase,
    KeyPhraseClassifier,
    KeyPhraseTagger,
    Relation,
    RelationExtractor,
    Reranker,
    knowledge_grammar,
    strict_f1,
    strict_scorer,
    to_frames,
)

TRAIN, TEST = recipes()


def noisy(count, seed):
    """Texts whose label is right 4 times in 5, and whose relation holds with a known chance."""
    rng = random.Random(seed)

    def document():
        thing, usual = rng.choice([("tea", "XY"), ("jam", "YX")])
        verb, chance = rng.choice([("Boil", 0.9), ("Stir", 0.6)])
        relations = [("on", 0, 1)] * (rng.random() < chance)
        return marked(f"[{verb}|Action] the [{thing}|{usual[rng.random() < 0.2]}].", *relations)

    return [document() for _ in range(count)]


@pytest.mark.parametrize("last", [Calibrator(), Reranker()])
@pytest.mark.parametrize("given", [None, "spans"])
def test_the_scores_of_overconfident_models_become_the_true_chances(last, given):
    first = KeyPhraseClassifier if given else KeyPhraseTagger
    steps = first(MultinomialNB(), cv=3), RelationExtractor(MultinomialNB(), cv=3)
    gold = noisy(1500, 0)
    pipeline = make_pipeline(*steps, last).fit(inputs(gold, given), gold)
    X = inputs([marked("[Boil|Action] the [tea|X].")], given)
    assert scores(pipeline[:-1].predict(X)[0])[1] > 0.95
    assert scores(pipeline.predict(X)[0]) == pytest.approx([1, 0.8, 0.8 * 0.9], abs=0.07)


def test_an_undertrained_reranker_is_calibrated():
    judge, gold = HistGradientBoostingClassifier(learning_rate=0.02, max_iter=15), noisy(900, 0)
    steps = KeyPhraseTagger(MultinomialNB(), cv=3), Reranker(judge, cv=3), Calibrator()
    pipeline = make_pipeline(*steps).fit(gold, gold)
    assert scores(pipeline[:-1].predict(["Boil the tea."])[0])[0] < 0.94
    assert scores(pipeline.predict(["Boil the tea."])[0]) == pytest.approx([1, 0.8], abs=0.05)


@pytest.mark.parametrize("last", [Calibrator(), Reranker()])
@pytest.mark.parametrize("lacks", ["relations", "everything"])
def test_unfinished_annotation_is_named_and_does_not_lower_the_scores(last, lacks):
    rest = joined(noisy(200, 1))
    gold = noisy(900, 0)
    gold.append(Document(rest.text, rest.phrases if lacks == "relations" else (), name="half done"))
    steps = KeyPhraseTagger(MultinomialNB(), cv=3), RelationExtractor(MultinomialNB(), cv=3)
    with pytest.warns(IncompleteAnnotationWarning, match="1 training text.*'half done'") as caught:
        pipeline = make_pipeline(*steps, last).fit(gold, gold)
    assert len(caught) == 1
    expected = pytest.approx([1, 0.8, 0.8 * 0.9], abs=0.07)
    assert scores(pipeline.predict(["Boil the tea."])[0]) == expected


@pytest.mark.filterwarnings("error::sklearn_pge.nlp.IncompleteAnnotationWarning")
def test_long_texts_that_rightly_have_no_entity_are_not_unfinished():
    gold = noisy(300, 0) + [Document("Nothing happens here.\n" * 100)] * 3
    pipeline = make_pipeline(KeyPhraseTagger(cv=3), Calibrator()).fit(gold, gold)
    assert pipeline.predict(["Nothing happens here."])[0].phrases == ()


@pytest.mark.filterwarnings("ignore::sklearn_pge.nlp.UnlearnableAnnotationWarning")
def test_a_phrase_on_the_right_tokens_but_other_offsets_counts_as_wrong():
    gold = [marked("[Boil |Action]it."), *[marked("[Boil|Action] it.")] * 3] * 100
    pipeline = make_pipeline(KeyPhraseTagger(cv=3), Calibrator()).fit(gold, gold)
    assert scores(pipeline.predict(["Boil it."])[0]) == pytest.approx([0.75], abs=0.02)


def test_scores_that_are_not_out_of_fold_stay_as_they_are():
    gold = noisy(300, 0)
    pipeline = make_pipeline(KeyPhraseTagger(), Calibrator()).fit(gold, gold)
    assert scores(pipeline.predict(gold)[0]) == scores(pipeline[0].predict(gold)[0])


@pytest.mark.parametrize("given", [None, "spans", "phrases"])
def test_each_layout_gives_its_last_step_out_of_fold_scores(given):
    grammar = knowledge_grammar("en", given=given).with_seed(0)
    for layout in re.findall(r"[A-Z]\w*", grammar.rules["Layout"]):
        steps = [s for _, s in grammar.build({"Layout": layout}).steps if hasattr(s, "cv")]
        assert all(step.cv for step in steps), layout


@pytest.mark.parametrize("given", [None, "spans", "phrases"])
def test_what_is_predicted_has_a_score_and_nothing_else(given):
    pipeline = knowledge_grammar("en", given=given).with_seed(0).build({})
    phrases, relations = to_frames(pipeline.fit(inputs(TRAIN, given), TRAIN).predict(TEST))
    assert relations["score"].between(0.02, 1).all()
    assert (phrases["score"].isna() if given == "phrases" else phrases["score"] > 0.1).all()
    assert set(scores(TEST[0])) == {None}


def test_a_score_travels_but_does_not_decide_equality():
    for item in KeyPhrase((0, 1), "X", np.float32(0.5)), Relation("r", 0, 1, score=0.5):
        assert {replace(item, score=None): 1}[item] == 1
        assert pickle.loads(pickle.dumps(item)).score == replace(item, label="Y").score == 0.5
        with pytest.raises(ValueError, match="between 0 and 1"):
            replace(item, score=1.5)


def test_a_threshold_for_each_label():
    gold = noisy(300, 0)
    thresholds = DecisionThresholds(phrase={"X": 0.95}, relation={"on": 1})
    pipeline = make_pipeline(
        KeyPhraseTagger(cv=2), RelationExtractor(cv=2), Calibrator(), thresholds
    )
    tea, jam = pipeline.fit(gold, gold).predict(["Boil the tea.", "Boil the jam."])
    assert (tea, jam) == (marked("[Boil|Action] the tea."), marked("[Boil|Action] the [jam|Y]."))


def test_learned_thresholds_are_half_of_the_f1():
    gold, thresholds = noisy(600, 0), DecisionThresholds(phrase="auto", relation="auto")
    steps = KeyPhraseTagger(cv=2), RelationExtractor(cv=2), Calibrator()
    predicted = make_pipeline(*steps, thresholds).fit(gold, gold).predict(gold)
    for kind in "phrase", "relation":
        f1 = strict_f1(gold, predicted, of=f"{kind}s")
        assert thresholds.learned_[kind] == pytest.approx(f1 / 2, abs=0.01)


def test_the_strict_scorer():
    pipeline, gold = make_pipeline(KeyPhraseTagger()), TRAIN + TEST
    split = [(np.arange(len(TRAIN)), np.arange(len(TRAIN), len(gold)))]
    predicted = pipeline.fit(TRAIN, TRAIN).predict(TEST)

    def scored(*of):
        return cross_val_score(pipeline, texts_of(gold), gold, cv=split, scoring=strict_scorer(*of))

    assert scored("phrases") == strict_f1(TEST, predicted) > scored() > scored("relations") == 0
    half = marked("[a|X] [b|X]", ("r", 0, 1)), marked("[a|X] b")
    assert strict_f1(half[:1], half[1:], of="both") == 0.5
