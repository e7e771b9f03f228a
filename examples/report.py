"""Search a small grammar on handwritten digits, then write a report and one picture of it.

python examples/report.py OUTPUT_FOLDER
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from sklearn_pge import Grammar, GrammarSearchCV
from sklearn_pge.inspection import (
    DecisionImportanceDisplay,
    LearnedGrammarDisplay,
    ProgressDisplay,
    leaderboard,
    write_report,
)

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("output", type=Path)
parser.add_argument("--n-iter", type=int, default=40)
options = parser.parse_args()

grammar = Grammar("""
    Pipeline := Scale Reduce Model
    Scale    := none | StandardScaler() | MinMaxScaler()
    Reduce   := none | PCA(n_components=i(5, 40))
    Model    := SVC(C=log(0.1, 100), kernel="linear" | "rbf")
              | KNeighborsClassifier(n_neighbors=i(1, 30))
              | DecisionTreeClassifier()
              | LinearDiscriminantAnalysis()
""")
search = GrammarSearchCV(grammar, n_iter=options.n_iter, scoring="accuracy", cv=3, random_state=0)
search.fit(*load_digits(return_X_y=True))
print(leaderboard(search, 5).to_string())

options.output.mkdir(parents=True, exist_ok=True)
write_report(search, options.output / "search.html")

figure = Figure((11, 5.4), layout="constrained")
top, bottom = figure.subfigures(2, height_ratios=(2, 1))
left, right = top.subplots(ncols=2, width_ratios=(2, 1))
ProgressDisplay.from_estimator(search, x="candidate", ax=left)
DecisionImportanceDisplay.from_estimator(search, n_decisions=3, ax=right)
LearnedGrammarDisplay.from_estimator(search, decisions=["Model", "Scale"], ax=bottom.subplots())
figure.savefig(options.output / "search.png", dpi=100, pil_kwargs={"optimize": True})
