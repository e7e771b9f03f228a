"""X in another form than in `fit` predicts the same, or the search says why it fails."""

import pickle

import numpy as np
import pandas as pd
import pytest
from raw_tables import messy_frame, texts

from sklearn_pge import GrammarSearchCV


@pytest.fixture(scope="module")
def table():
    X, y = messy_frame(60)
    return GrammarSearchCV(n_iter=1, cv=2, random_state=0).fit(X, y), X, y


def test_a_row_as_series_or_dict_is_told_a_way_that_works(table):
    search, X, _ = table
    for row in (X.iloc[0], X.iloc[0].to_dict()):
        with pytest.raises(ValueError, match=r"DataFrame in fit.*pandas\.DataFrame\(\[row\]\)"):
            search.predict(row)
        assert search.predict(pd.DataFrame([row])) == search.predict(X)[0]


def test_the_cause_survives_a_pickle_and_reaches_score(table):
    search, X, y = table
    with pytest.raises(ValueError, match="ndarray here, but was of type DataFrame"):
        pickle.loads(pickle.dumps(search)).score(X.to_numpy()[:, 1:], y)


def test_other_errors_get_no_note(table):
    search, X, _ = table
    with pytest.raises(ValueError, match="colour") as caught:
        search.predict(X.drop(columns="colour"))
    assert not hasattr(caught.value, "__notes__")


def test_texts_fitted_as_a_series():
    sentences, y = texts(60)
    search = GrammarSearchCV(n_iter=1, cv=2, random_state=0).fit(pd.Series(sentences), y)
    assert (search.predict(sentences) == search.predict(pd.Series(sentences))).all()
    assert (search.predict(sentences) == search.predict(pd.DataFrame({"a": sentences}))).all()


def test_dicts_and_arrays_predict_as_the_frame(table):
    search, X, _ = table
    expected = search.predict_proba(X)
    assert (search.predict_proba(X.to_dict("records")) == expected).all()
    with pytest.warns(UserWarning, match="taken by position"):
        assert (search.predict_proba(X.to_numpy()) == expected).all()


def test_a_search_on_plain_numbers_reads_their_other_forms():
    X = pd.DataFrame({"a": np.arange(40.0) * 50, "b": np.arange(40.0) % 3})
    search = GrammarSearchCV("regression", n_iter=1, random_state=0).fit(X, X["a"] / 7)
    expected = search.predict(X[20:21])
    assert search.predict([{"a": "1,000", "b": 2}]) == pytest.approx(expected)
    with pytest.raises(ValueError, match="'b'"):
        search.predict(X.assign(b="pending"))
