"""The modelled cost, by which seeded searches prefer the cheaper of two candidates."""

from types import SimpleNamespace

import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from sklearn_pge.evaluation.cost import modelled_seconds
from sklearn_pge.evaluation.tasks import Stage

ROWS = np.arange(500)
PROBLEM = SimpleNamespace(X=np.zeros((600, 10)), classes=None, stages=[Stage("", ROWS, ROWS)])


def seconds(n_components, n_estimators):
    steps = KernelPCA(n_components, kernel="rbf"), RandomForestClassifier(n_estimators)
    return modelled_seconds(make_pipeline(*steps), PROBLEM)


def test_a_model_is_costed_after_a_kernel_pca_of_all_components():
    assert seconds(None, 1000) > 5 * seconds(None, 100)
    assert seconds(None, 100) > seconds(5, 100)
