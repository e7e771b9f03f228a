import math

import numpy as np
import pytest
from planted import planted_search

from sklearn_pge.inspection import decision_importance


def effects_of(importance, decision, column="effect"):
    table = importance.effects.query("decision == @decision")
    return dict(zip(table["option"], table[column], strict=True))


def noisy(truth, sd, seed=0):
    rng = np.random.default_rng(seed)
    return lambda **given: truth(**given) + rng.normal(0, sd)


@pytest.mark.parametrize("strategy", ["random", "pge"])
def test_planted_effects_are_recovered(strategy):
    def truth(a, b, c, d):
        return 0.5 + {"x": 0, "y": 0.1, "z": 0.3}[a] + 0.05 * b - 0.04 * math.log10(c) ** 2

    text = 'Model := M(a="x" | "y" | "z", b=False | True, c=log(0.01, 100), d=f(0, 1))'
    found = decision_importance(
        planted_search(text, noisy(truth, 0.01), strategy=strategy, n_iter=150)
    )
    a, b = effects_of(found, "M__a"), effects_of(found, "M__b")
    assert (a["y"] - a["x"], a["z"] - a["x"]) == pytest.approx((0.1, 0.3), abs=0.015)
    assert b["True"] - b["False"] == pytest.approx(0.05, abs=0.01)
    assert max(map(abs, effects_of(found, "M__d").values())) < 0.005
    low, high = map(float, next(iter(effects_of(found, "M__c"))).split(" to "))
    assert low < 1 < high  # the peak lies inside the range, where no straight line finds it
    assert found.importances.index[-1] == "M__d"
    assert 0.9 < found.cv_r2 < found.r2 < 1
    assert sum(effects_of(found, "M__a", "n_tried").values()) == found.n_candidates == 150


def test_standard_errors_are_those_of_least_squares_and_cover_the_truth():
    text = "Model := M(a=0 | 1, b=i(1, 40))"
    misses = []
    for seed in range(12):
        found = decision_importance(planted_search(text, noisy(lambda a, b: a, 0.2, seed)))
        error = effects_of(found, "M__a", "std_error")["1"]
        assert error == pytest.approx(0.2 / math.sqrt(80), rel=0.25)
        misses.append(abs(effects_of(found, "M__a")["1"] - 0.5) / error)
    assert 0.4 < np.mean(misses) < 1.3


def test_an_alternative_is_judged_with_the_decisions_inside_it():
    text = """Model := Deep | Flat
              Deep := M(a=0.2 | 0.8, c=i(1, 5))
              Flat := M(b=0.4, c=i(1, 5))"""
    found = decision_importance(planted_search(text, lambda c, a=0, b=0: a + b))
    model, inner = effects_of(found, "Model"), effects_of(found, "M__a")
    assert model["Deep"] - model["Flat"] == pytest.approx(0.1, abs=1e-4)
    assert inner == pytest.approx({"0.8": 0.3, "0.2": -0.3}, abs=1e-4)
    assert {"M__c in Deep", "M__c in Flat"} < set(found.importances.index)


def test_noise_explains_nothing_out_of_sample():
    options = " | ".join(f'"{n}"' for n in range(12))
    text = f"Model := M(a={options}, b={options}, c={options}, d={options})"
    search = planted_search(text, noisy(lambda **_: 0.5, 0.1), strategy="random", n_iter=30)
    found = decision_importance(search)
    assert found.cv_r2 < 0.25
    assert (found.effects["effect"].abs() < 2.5 * found.effects["std_error"]).all()


def test_failures_are_counted_and_never_fitted():
    text = "Model := M(a=0 | 1 | 2, b=i(1, 4))"
    found = decision_importance(planted_search(text, lambda a, b: 1 / a, error_score=-5))
    assert effects_of(found, "M__a", "n_failed") == {"1": 0, "2": 0, "0": 4}
    expected = {"1": 0.25, "2": -0.25, "0": math.nan}
    assert effects_of(found, "M__a") == pytest.approx(expected, abs=1e-4, nan_ok=True)


def test_dropped_candidates_count_with_their_estimates():
    folds = [([0, 1], [2, 3] * 15)] * 5  # enough validation rows for racing to decide
    text = "Model := M(a=0.9 | 0.1, b=i(1, 10))"
    search = planted_search(text, noisy(lambda a, b: a, 0.01), racing=True, cv=folds)
    assert set(search.cv_results_["status"][10:]) == {"dropped"}
    a = effects_of(decision_importance(search), "M__a")
    assert a["0.9"] - a["0.1"] == pytest.approx(0.8, abs=0.03)


def test_one_diverged_model_does_not_drown_the_rest():
    def truth(a, b):
        return -1e12 if (a, b) == (1, 7) else 0.3 + 0.5 * a

    found = decision_importance(planted_search("Model := M(a=0 | 1, b=i(1, 30))", truth))
    assert found.n_clipped == 1
    assert effects_of(found, "M__a")["1"] == pytest.approx(0.25, abs=0.06)


@pytest.mark.parametrize("text", ["Model := M(a=1)", "Model := M(a=1 | 2 | 3)"])
def test_nothing_to_explain(text):
    found = decision_importance(planted_search(text, lambda a: 0.7))
    assert math.isnan(found.r2)
    assert not found.effects["effect"].any()


def test_every_kind_of_search(search):
    found = decision_importance(search)
    assert list(found.effects["decision"].unique()) == list(found.importances.index)
    assert found.importances.is_monotonic_decreasing
    assert 0 <= found.r2 <= 1
    assert "cv_r2" in repr(found)
