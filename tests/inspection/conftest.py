"""One small search of each kind. Each went through a pickle, as a saved search does."""

import pickle
import warnings
from pathlib import Path

import pytest
from raw_tables import messy_frame
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier

from sklearn_pge import DataPipelineSearchCV, GrammarSearchCV
from sklearn_pge.nlp import knowledge_grammar, read_brat

CORPUS = Path(__file__).parents[2] / "examples" / "corpus"


def saved(search, X, y):
    with warnings.catch_warnings(action="ignore"):
        return pickle.loads(pickle.dumps(search.fit(X, y))), X, y


@pytest.fixture(scope="session")
def tabular():
    return saved(GrammarSearchCV(n_iter=12, cv=2, random_state=0), *messy_frame(90))


@pytest.fixture(scope="session")
def preprocessing():
    model = KNeighborsClassifier()
    search = DataPipelineSearchCV(model, "dolap2019", n_iter=20, cv=3, random_state=0)
    return saved(search, *load_wine(return_X_y=True))


@pytest.fixture(scope="session")
def knowledge():
    texts, gold = read_brat(CORPUS)
    search = GrammarSearchCV(knowledge_grammar("en"), n_iter=5, cv=2, random_state=0)
    return saved(search, texts[:8], gold[:8])


@pytest.fixture(params=["tabular", "preprocessing", "knowledge"])
def search(request):
    return request.getfixturevalue(request.param)[0]
