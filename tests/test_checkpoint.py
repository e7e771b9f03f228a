import pickle
import pickletools
from collections import Counter

import pandas as pd
import polars as pl
import pytest
from mocks import X, Y, outcome, run_script, scripted, wait_until
from scipy import sparse
from sklearn.metrics import make_scorer
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.preprocessing import StandardScaler

from sklearn_pge import PGE, SMBO, CheckpointError
from sklearn_pge.evaluation.fingerprint import fingerprint
from sklearn_pge.evaluation.journal import Journal

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def logged(tmp_path):
    """A search with a checkpoint, and a function that counts its fits so far."""
    log = tmp_path / "fits"
    log.touch()
    search = scripted("S(f(0, 1), log=log)", {"log": str(log)}, strategy="pge", n_iter=10)
    search.set_params(checkpoint=tmp_path / "journals", refit=False)
    return search, lambda: len(log.read_text().splitlines())


def journal_of(search):
    [path] = search.checkpoint.iterdir()
    return path


@pytest.mark.parametrize("random_state", [0, None])
def test_the_same_call_repeats_nothing_and_a_longer_one_extends(logged, random_state):
    search, fits = logged
    search.set_params(random_state=random_state, cv=ShuffleSplit(2))
    first = outcome(search.fit(X, Y))
    assert outcome(search.fit(X, Y)) == first
    assert fits() == 20
    assert search.set_params(n_iter=13).fit(X, Y).cv_results_["params"][:10] == first[0]
    assert fits() == 26


def test_a_journal_cut_at_any_byte_resumes_to_the_same_result(logged):
    search, fits = logged
    expected = outcome(search.fit(X, Y))
    whole = journal_of(search).read_bytes()
    for size in [0, 3, 9, 20, len(whole) - 1, *range(50, len(whole), 331)]:
        journal_of(search).write_bytes(whole[:size])
        before = fits()
        assert outcome(search.fit(X, Y)) == expected
        assert fits() - before == 20 - max(whole[:size].count(b"\n") - 1, 0)


def test_kill_9_repeats_no_finished_fit(tmp_path):
    source = """
import sys
from mocks import X, Y, outcome, scripted

search = scripted("S(f(0, 1), log=log, seconds=0.05)", {"log": sys.argv[1]}, strategy="smbo",
                  n_iter=25, n_jobs=2, checkpoint=sys.argv[2], refit=False)
print(outcome(search.fit(X, Y)))
"""
    log, folder = tmp_path / "fits", tmp_path / "journals"
    script = run_script(source, tmp_path, log, folder, PYTHONHASHSEED="1")
    wait_until(lambda: log.exists() and len(log.read_text().splitlines()) > 15)
    script.kill()
    script.communicate()
    printed = run_script(source, tmp_path, log, folder, PYTHONHASHSEED="2").communicate()[0]
    repeats = Counter(tuple(line.split()[:3]) for line in log.read_text().splitlines())
    assert len(repeats) == 50
    assert repeats.total() <= 52  # only the two fits that were running
    unbroken = scripted("S(f(0, 1))", strategy="smbo", n_iter=25)
    assert printed == f"{outcome(unbroken.fit(X, Y))}\n"


@pytest.mark.parametrize(
    "change",
    [
        {"random_state": 1},
        {"cv": 3},
        {"scoring": "accuracy"},
        {"strategy": PGE(population=5)},
        {"grammar": scripted("S(f(0, 2))").grammar},
    ],
    ids=lambda change: next(iter(change)),
)
def test_another_search_gets_a_journal_of_its_own(logged, change):
    search, _ = logged
    search.fit(X, Y).set_params(**change).fit(X, Y)
    assert len(list(search.checkpoint.iterdir())) == 2


def test_clones_in_an_outer_loop_just_work(make_search, wine, tmp_path):
    search = make_search(n_iter=3, checkpoint=tmp_path)
    scores = [
        cross_val_score(s, *wine, cv=3).tolist() for s in (search, search, make_search(n_iter=3))
    ]
    assert scores[0] == scores[1] == scores[2]
    assert len(list(tmp_path.iterdir())) == 3


def test_a_vote_resumes(make_search, wine, tmp_path):
    search = make_search(ensemble_size=3, checkpoint=tmp_path, scoring="neg_log_loss")
    first = search.fit(*wine).ensemble_score_, search.predict_proba(wine[0]).tolist()
    assert (search.fit(*wine).ensemble_score_, search.predict_proba(wine[0]).tolist()) == first


def test_a_timeout_stands_only_under_the_same_limits(tmp_path):
    search = scripted("S(0.1) | S(0.9, seconds=0.7)", checkpoint=tmp_path, trial_timeout=0.4)
    with pytest.warns(match="trial_timeout"):
        assert search.fit(X, Y).best_score_ == 0.1
    assert search.set_params(trial_timeout=None).fit(X, Y).best_score_ == 0.9


def test_what_a_score_depends_on_changes_the_fingerprint():
    def closing_over(beta):
        return make_scorer(lambda y, p: beta)

    def script(source):
        exec(source, names := {"__name__": "__main__"})
        return names["mine"]

    def variants():
        return [
            *(X, X + 1e-9, X.astype("f4"), X.astype(object), X.tolist(), sparse.csr_array(X)),
            *(
                pd.DataFrame(X),
                pd.DataFrame(X, columns=["a", "b"]),
                pl.DataFrame(X),
                pl.DataFrame(X + 1),
            ),
            *(pd.DataFrame({"a": ["x", v]}) for v in ("y", None, 1, "1")),
            *(pd.Series(pd.to_datetime([day], utc=True)) for day in ("2020-01-01", "2020-01-02")),
            *(closing_over(1), closing_over(2), {"a", "b"}, {"a", "c"}),
            *(script(f"B = {b}\ndef mine(): return B {op} 1") for b in (1, 2) for op in "+-"),
            *(script(f"class mine:\n def fit(self): return {n}") for n in (1, 2)),
            *(script(f"C = [{n}]\nclass mine:\n def fit(self): return C") for n in (1, 2)),
            *(script(f"class mine:\n columns = [{n}]") for n in (1, 2)),
            *(StandardScaler().fit(X + n) for n in (1, 2)),
        ]

    prints = list(map(fingerprint, variants()))
    assert len(set(prints)) == len(prints)
    assert list(map(fingerprint, variants())) == prints
    spy = script("LOG = []\nclass mine:\n n = 0\n def fit(s): mine.n += 1; LOG.append(1)")
    before = fingerprint(spy)
    spy().fit()
    assert fingerprint(spy) == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.replace(b'"ok"', b'"no"', 1), "line 2 does not match"),
        (lambda data: b"not a journal", "line 1 does not match"),
        (lambda data: data.replace(b"\n", b"\r\n"), "damaged"),
    ],
)
def test_a_damaged_journal_is_refused_and_untouched(logged, damage, message):
    search, _ = logged
    path = journal_of(search.fit(X, Y))
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(CheckpointError, match=message):
        search.fit(X, Y)
    assert path.read_bytes() == damaged


def test_a_journal_in_use_is_refused(logged):
    search, _ = logged
    holder = Journal(search.checkpoint, journal_of(search.fit(X, Y)).stem, seed=0)
    with pytest.raises(CheckpointError, match="in use"):
        search.fit(X, Y)
    holder.close()
    assert search.fit(X, Y).best_params_


def test_pickles_name_only_the_modules_that_are_kept_stable(make_search, wine):
    kept = {"estimators", "grammar.grammar", "strategies.pge", "strategies.smbo"}
    for strategy in (PGE(), SMBO()):
        data = pickle.dumps(make_search(n_iter=6, strategy=strategy, ensemble_size=2).fit(*wine))
        texts = {text for _, text, _ in pickletools.genops(data) if isinstance(text, str)}
        ours = {
            text.removeprefix("sklearn_pge.") for text in texts if text.startswith("sklearn_pge")
        }
        assert {"estimators"} < ours <= kept
