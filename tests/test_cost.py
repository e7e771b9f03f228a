"""The modelled cost, by which seeded searches prefer the cheaper of two candidates."""

from sklearn.decomposition import KernelPCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from sklearn_pge.evaluation.cost import modelled_seconds


def seconds(n_components, n_estimators):
    steps = KernelPCA(n_components, kernel="rbf"), RandomForestClassifier(n_estimators)
    return modelled_seconds(make_pipeline(*steps), 500, 10, 1)


def test_a_model_is_costed_after_a_kernel_pca_of_all_components():
    assert seconds(None, 1000) > 5 * seconds(None, 100)
    assert seconds(None, 100) > seconds(5, 100)
