from pathlib import Path

import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression

from sklearn_pge import DataPipelineSearchCV, Grammar, GrammarSearchCV


@pytest.fixture(scope="session")
def data_dir():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public data sets are not at {folder}")
    return folder


@pytest.fixture(scope="session")
def wine():
    return load_wine(return_X_y=True)


@pytest.fixture(params=["GrammarSearchCV", "DataPipelineSearchCV"])
def make_search(request):
    """The same twelve pipelines behind either class, so that one contract covers both."""
    steps = """
        Scale  := none | StandardScaler() | MinMaxScaler()
        Reduce := none | PCA(n_components=i(1, 3))
    """

    def make(**keywords):
        keywords = {"random_state": 0, "racing": False, "cv": 3, **keywords}
        if request.param == "GrammarSearchCV":
            start = "Pipeline := Scale Reduce LogisticRegression(max_iter=30)"
            return GrammarSearchCV(Grammar(start + steps), **keywords)
        space = Grammar("Steps := Scale Reduce" + steps)
        return DataPipelineSearchCV(LogisticRegression(max_iter=30), space, **keywords)

    return make
