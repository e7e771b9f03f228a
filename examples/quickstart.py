"""Search a table that ships with scikit-learn, and pickle the best pipeline."""

import pickle

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from sklearn_pge import GrammarSearchCV

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

search = GrammarSearchCV(n_iter=30, random_state=0, verbose=1).fit(X_train, y_train)
print("Best pipeline:", search.best_estimator_)
print(f"Cross-validated accuracy: {search.best_score_:.3f}")

model = pickle.loads(pickle.dumps(search.best_estimator_))
print(f"Test accuracy:            {model.score(X_test, y_test):.3f}")
