import subprocess
import sys
from collections import Counter

import pytest
from annotated import EXAMPLE_CORPUS
from knowledge import SPACY_MODEL, fingerprint, inputs, needs_spacy, recipes, texts_of
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import Pipeline

from sklearn_pge import GrammarSearchCV
from sklearn_pge.nlp import (
    Document,
    KeyPhrase,
    KeyPhraseTagger,
    RelationExtractor,
    TextAnalyzer,
    UnlearnableAnnotationWarning,
    ehealth_f1,
    knowledge_grammar,
    read_brat,
    read_tass,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_pge.nlp.UnlearnableAnnotationWarning")

TRAIN, TEST = recipes()
GRAMMAR = knowledge_grammar("en").with_seed(0)


def candidates(pipeline, given=None):
    return pipeline.fit(inputs(TRAIN, given), TRAIN).transform(inputs(TEST, given))


@pytest.mark.parametrize("given", [None, "spans", "phrases"])
def test_the_starts_learn(given):
    grammar = knowledge_grammar("en", given=given).with_seed(0)
    for params in grammar.starts:
        assert ehealth_f1(TEST, candidates(grammar.build(params), given)) > 0.85, params


def test_the_papers_slow_models_are_there_but_are_not_drawn():
    drawn = " ".join(GRAMMAR.sample(seed).text for seed in range(200))
    assert "Bounded" not in drawn
    built = GRAMMAR.build({"Layout": "A_B_C", "PairModel": "PairKernel"})
    assert "SVC" in repr(built["relationextractor"])


def test_the_layouts_differ():
    layouts = ["A_B_C", "AB_C", "A_BC", "ABC", "Stacked"]
    results = {repr(fingerprint(candidates(GRAMMAR.build({"Layout": name})))) for name in layouts}
    assert len(results) == len(layouts)


@pytest.mark.parametrize("subtask", ["Phrase", "Label", "Pair"])
def test_the_models_differ(subtask):
    models = ["Linear", "Lasso", "Kernel", "Bayes", "Tree", "Network"]
    grammar = GRAMMAR.replace(Layout="A_B_C")
    results = [
        candidates(grammar.replace({f"{subtask}Model": subtask + model}).build({}))
        for model in models
    ]
    assert len({repr(fingerprint(result)) for result in results}) == len(models)


@pytest.mark.parametrize("given", [None, "spans", "phrases"])
def test_candidates_do_not_fail(given):
    grammar = knowledge_grammar("en", given=given, terms=["oil"]).with_seed(0)
    for seed in range(12):
        uniform = grammar.derive(
            lambda site, seed=seed: (
                site.options[(seed + len(site.name)) % len(site.options)]
                if site.options
                else site.default()
            )
        )
        assert texts_of(candidates(grammar.build(uniform), given)) == texts_of(TEST), uniform


def test_spacy_options_come_only_with_a_model():
    assert "spacy" not in str(GRAMMAR)
    assert "vectors" not in str(GRAMMAR)


@needs_spacy
def test_the_grammar_with_a_spacy_model():
    grammar = knowledge_grammar("en", spacy_model=SPACY_MODEL).with_seed(0)
    for params in grammar.starts:
        pipeline = grammar.build(params)
        assert all([pipeline[0].pos, pipeline[0].dependencies, pipeline[0].vectors])
        assert ehealth_f1(TEST, candidates(pipeline)) > 0.8


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="given must be one of"):
        knowledge_grammar("en", given="labels")
    with pytest.raises(ValueError, match="ISO 639"):
        knowledge_grammar("english")


@pytest.mark.parametrize("given", [None, "spans"])
def test_a_search_gives_a_pipeline_with_the_scores_of_cross_validation(given):
    X, cv = inputs(TRAIN, given), KFold(2)
    grammar = knowledge_grammar("en", given=given)
    search = GrammarSearchCV(grammar, n_iter=4, cv=cv, random_state=0).fit(X, TRAIN)
    assert type(search.best_estimator_) is Pipeline
    scores = cross_val_score(search.grammar_.build(search.best_params_), X, TRAIN, cv=cv)
    assert search.best_score_ == pytest.approx(scores.mean())
    assert ehealth_f1(TEST, search.predict(inputs(TEST, given))) > 0.85


def test_a_search_names_a_bad_row_before_any_trial():
    X = [*texts_of(TRAIN)[:-1], "Another text."]
    with pytest.raises(ValueError, match=rf"^y\[{len(X) - 1}\] annotates"):
        GrammarSearchCV(GRAMMAR, n_iter=2, cv=2).fit(X, TRAIN)


def test_a_search_says_once_what_cannot_be_learned():
    gold = [*TRAIN, Document("Heat it", [KeyPhrase((0, 2), "Action")])]
    with pytest.warns(UnlearnableAnnotationWarning) as caught:
        GrammarSearchCV(GRAMMAR, n_iter=2, cv=2).fit(texts_of(gold), gold)
    assert len(caught) == 1


def test_a_new_relation_model_or_threshold_retrains_nothing_before_it(monkeypatch):
    fits = Counter()
    for step in (TextAnalyzer, KeyPhraseTagger, RelationExtractor):

        def counting(self, X, y, original=step.fit_transform):
            fits[type(self)] += 1
            return original(self, X, y)

        monkeypatch.setattr(step, "fit_transform", counting)
    grammar = GRAMMAR.replace(
        Representation="TextAnalyzer()",
        Layout="KeyPhraseTagger() RelationExtractor(LinearSVC() | MultinomialNB())",
        Thresholds="DecisionThresholds(relation=0.2 | 0.3 | 0.4)",
    )
    search = GrammarSearchCV(grammar, strategy="exhaustive", cv=2, refit=False, racing=False)
    assert len(search.fit(texts_of(TRAIN), TRAIN).cv_results_["params"]) == 6
    assert fits == {TextAnalyzer: 2, KeyPhraseTagger: 2, RelationExtractor: 4}


def test_reranking_helps_on_the_ehealth_corpus(data_dir):
    train, develop = (
        read_tass(data_dir / "ehealthkd-2018" / part)[1] for part in ("training", "develop")
    )
    pipeline = knowledge_grammar("es").with_seed(0).build({"Layout": "Stacked"})
    pipeline.fit(texts_of(train), train)
    before = ehealth_f1(develop, pipeline[:-3].predict(texts_of(develop)))
    assert pipeline.score(texts_of(develop), develop) > before > 0.74


def test_the_example(tmp_path):
    script = EXAMPLE_CORPUS.parent / "knowledge.py"
    output = subprocess.check_output([sys.executable, script, tmp_path, "--budget", "6"], text=True)
    assert "Boil --place--> pot" in output
    assert read_brat(tmp_path / "annotated")[1][0].relations
