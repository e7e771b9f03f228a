import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.pipeline import Pipeline as SamplingPipeline
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_pge import Grammar, GrammarError

DESIGN = """
    Pipeline := Balance Scale Reduce Model
    Balance  := none | SMOTE(k_neighbors=i(3, 7))  # a comment
    Scale    := none | StandardScaler() | MinMaxScaler()
    Reduce   := none | PCA(n_components=f(0.5, 0.99))
    Model    := LogisticRegression(C=Reg)
              | SVC(kernel=Kernel, C=Reg) | Mine(max_depth=i(1, 8))
    Reg      := log(0.01, 100)
    Kernel   := "linear" | "rbf" | "poly"
"""
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@pytest.fixture
def grammar():
    return Grammar(DESIGN, namespace={"Mine": DecisionTreeClassifier})


def test_params_name_the_decisions(grammar):
    params = {"Balance": "none", "Scale": "MinMaxScaler", "Reduce": "none", "Model": "SVC"}
    params |= {"SVC__kernel": "poly", "SVC__C": 2.5}
    pipeline = grammar.build(params)
    assert type(pipeline) is Pipeline
    assert [name for name, _ in pipeline.steps] == ["minmaxscaler", "svc"]
    assert (pipeline[-1].kernel, pipeline[-1].C) == ("poly", 2.5)
    assert grammar.derivation(params).params == params
    assert type(grammar.build({"Balance": "SMOTE"})) is SamplingPipeline


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"Modle": "SVC"}, "Did you mean 'Model'"),
        ({"Model": "Forest"}, "is not one of"),
        ({"LogisticRegression__C": 1000}, "is not in log"),
        ({"Model": "Mine", "Mine__max_depth": 2.5}, "is not in i"),
    ],
)
def test_bad_params_are_refused(grammar, params, message):
    with pytest.raises(ValueError, match=message):
        grammar.build(params)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("P := Scal SVC()\nScale := none", r"Line 1: 'Scal' is not defined. Did you mean 'Scale'"),
        ("P := SVC()\n\nLost := PCA()", "Line 3: the rule 'Lost' is unreachable"),
        ("P := A\nA := StandardScalar()", "Line 2: unknown class .* mean 'StandardScaler'"),
        (
            "P := SVC(\n kernal='rbf')",
            "Line 2: SVC has no parameter 'kernal'. Did you mean 'kernel'",
        ),
        ("P := SVC(C=f(2, 1))", "Line 1: the range .* is empty"),
        ("P := SVC(C=log(0, 1))", "above 0"),
        ("P := SVC(degree=i(1.5, 3))", "whole numbers"),
        ("P := SVC(C=f(1))", "is not a range"),
        ("P := A SVC()\nA := PCA() A", "Line 2: the rule 'A' cannot end"),
        ("P := SVC()\nP := PCA()", "Line 2: 'P' is already defined on line 1"),
        ("P := SVC(C=1\nQ := none", "Line 1: expected ',' or '\\)'"),
        ("P := SVC() |", "expected a step"),
        ("P := StandardScaler SVC()", r"Write StandardScaler\(\)"),
        ("P := 3 SVC()", "is a value"),
        ("P := SVC(kernel=rbf)", "needs quotes"),
        ("P := SVC(C=1, C=2)", "twice"),
        ("P := SVC(1)", "too many positional"),
        ("P := OneVsRestClassifier()", "missing a required argument"),
        ("P := SVC() @ -1 | PCA()", "a weight is a number"),
        ("", "expected a rule"),
        ("P := __import__('os')", "unknown class"),
        ("P := SVC(C=().__class__)", "expected ','"),
        ("P := fetch_openml('adult')", "unknown class"),
    ],
)
def test_mistakes_are_reported_when_the_grammar_is_made(text, message):
    with pytest.raises(GrammarError, match=message):
        Grammar(text)


@pytest.mark.parametrize(
    "text",
    [
        "P := SVC() #" + "x" * 1_000_000,
        "P := " + "(" * 500 + "SVC()" + ")" * 500,
        "\n".join(f"R{i} := R{i + 1}" for i in range(1500)) + "\nR1500 := SVC()",
        "\n".join(f"R{i} := R{i + 1} R{i + 1}" for i in range(40)) + "\nR40 := PCA()",
        "P := "
        + " ".join(f"R{i}" for i in range(3000))
        + "".join(f"\nR{i} := none" for i in range(3000)),
    ],
    ids=["characters", "brackets", "nesting", "size", "rules"],
)
def test_a_grammar_past_a_limit_is_refused(text):
    with pytest.raises(GrammarError, match="limit"):
        Grammar(text)


def test_recursion_stops_at_max_depth():
    text = "P := Steps SVC()\nSteps := none | PCA() Steps | Normalizer() Steps"
    grammar = Grammar(text, max_depth=3)
    assert grammar.count() == 1 + 2 + 4
    assert max(len(grammar.build(d)) for d in grammar.derivations()) == 3
    assert grammar.derivation({"Steps": "PCA() Steps", "Steps#2": "none"}).text == "PCA() SVC()"
    with pytest.raises(ValueError, match="max_depth"):
        Grammar(text, max_depth=1000)


def test_nested_estimators(wine):
    grammar = Grammar("""
        P      := ColumnTransformer([("a", Branch, [0, 1]), ("b", Union, [2, 3])]) Model
        Branch := none | StandardScaler() PCA(1)
        Union  := make_union(PCA(1), none | SelectKBest(f_classif, k=1))
        Model  := OneVsRestClassifier(Branch GaussianNB()) | DummyClassifier(constant={"a": (1,)})
    """)
    built = [grammar.build(d) for d in grammar.derivations()]
    assert len(built) == grammar.count() == 12
    assert built[0][0].transformers[0][1] == "passthrough"
    assert built[-1][-1].constant == {"a": (1,)}
    widths = {p[:1].fit_transform(*wine).shape[1] for p in built}
    assert widths == {2, 3, 4}


def test_equal_literals_stay_apart():
    grammar = Grammar("P := DecisionTreeClassifier(max_features=1 | 1.0 | True | None)")
    values = [grammar.build(d.params)[-1].max_features for d in grammar.derivations()]
    assert list(map(repr, values)) == ["1", "1.0", "True", "None"]


def test_weights_and_ranges_shape_the_samples():
    grammar = Grammar("P := SVC(C=log(0.01, 100), degree=i(1, 4)) @ 3 | GaussianNB()")
    rng = np.random.default_rng(0)
    samples = [grammar.sample(rng).params for _ in range(2000)]
    svms = [params for params in samples if params["P"] == "SVC"]
    assert len(svms) == pytest.approx(1500, abs=70)
    assert np.mean([params["SVC__C"] < 1 for params in svms]) == pytest.approx(0.5, abs=0.05)
    assert np.bincount([params["SVC__degree"] for params in svms])[1:] == pytest.approx(
        [375] * 4, abs=60
    )
    assert grammar.count() == math.inf


def test_build_seeds_every_depth_and_leaves_the_namespace_alone():
    mine = make_pipeline(StandardScaler(), DecisionTreeClassifier())
    text = """P := TargetEncoder() SelectKBest(mutual_info_classif) PCA(random_state=3)
                   CalibratedClassifierCV(mine, cv=KFold(shuffle=True))"""
    encoder, select, pca, model = Grammar(text, namespace={"mine": mine}, random_state=7).build({})
    assert encoder.cv.random_state == select.score_func.keywords["random_state"] == 7
    assert model.cv.random_state == model.estimator[-1].random_state == 7
    assert pca.random_state == 3
    assert mine[-1].random_state is None


def test_replace_drops_what_is_unreachable_and_keeps_comments(grammar):
    started = grammar.with_starts([{"Model": "SVC"}, {"Scale": "StandardScaler"}])
    changed = started.replace(Model="Tree", Tree="Mine(max_depth=2 | 3)")
    assert list(changed.rules) == ["Pipeline", "Balance", "Scale", "Reduce", "Model", "Tree"]
    assert changed.starts == ({"Scale": "StandardScaler"},)
    assert "# a comment" in str(changed)
    assert "Kernel" in grammar.rules
    with pytest.raises(GrammarError, match=r"No rule uses 'Modle'. Did you mean 'Model'"):
        grammar.replace(Modle="SVC()")


def test_pickle_and_clone(grammar):
    for copy in (pickle.loads(pickle.dumps(grammar)), clone(grammar)):
        assert copy == grammar
        assert copy.sample(0) == grammar.sample(0)
    assert grammar != grammar.replace(Reg="1")


values = st.recursive(
    st.one_of(
        st.sampled_from(["None", "True", "i(1, 3)", "ilog(2, 4)", "-1.5e-3"]),
        st.text(max_size=5).map(repr),
    ),
    lambda inner: st.lists(inner, min_size=2, max_size=2).flatmap(
        lambda pair: st.sampled_from(["({} @ 2 | {})", "({}, {})", "[{}, {}]"]).map(
            lambda form: form.format(*pair)
        )
    ),
    max_leaves=3,
)
steps = st.recursive(
    st.one_of(
        st.sampled_from(["none", "PCA()", "Again"]), values.map("Binarizer(threshold={})".format)
    ),
    lambda inner: st.tuples(
        st.sampled_from(["({} | {})", "{} {}", "make_union({}, {})"]), inner, inner
    ).map(lambda parts: parts[0].format(*parts[1:])),
    max_leaves=3,
)
texts = steps.map("P := {} Again SVC()\nAgain := none | Normalizer() Again".format)


@quick
@given(texts, st.integers(0, 99))
def test_any_grammar_prints_counts_and_replays(text, seed):
    grammar = Grammar(text, max_depth=2)
    assert Grammar(str(grammar), max_depth=2) == grammar
    assert Grammar(str(grammar.with_distributions({})), max_depth=2).rules == grammar.rules
    sample = grammar.sample(seed)
    assert grammar.derivation(sample.params) == sample
    assert Grammar(f"P := {sample.text}").sample() == sample
    if grammar.count() < 500:
        listed = list(grammar.derivations())
        assert len({repr(d.params) for d in listed}) == len(listed) == grammar.count()
        assert sample in listed


@quick
@given(st.integers(0, len(DESIGN) - 1), st.text("()[]{}|@:=,'\"#\n 0a.\\", max_size=3))
def test_a_typo_is_a_grammar_error_or_a_grammar(place, typo):
    try:
        grammar = Grammar(
            DESIGN[:place] + typo + DESIGN[place + 1 :], namespace={"Mine": DecisionTreeClassifier}
        )
    except GrammarError as error:
        assert str(error).startswith("Line ")
    else:
        assert grammar.sample(0).text
