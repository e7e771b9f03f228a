import copy
import html
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from planted import planted_preprocessing, planted_search
from report_page import MARKUP, Page
from sklearn.datasets import load_iris

from sklearn_pge import Grammar, GrammarSearchCV
from sklearn_pge.inspection import decision_importance, to_python, write_report

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
# The report allows no script, so a page around it asks the browser what it made of it.
PROBE = """<iframe src="report.html" width="1200" height="800"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document;
  document.querySelector("pre").textContent = JSON.stringify({
    widths: [...page.images].map(image => image.naturalWidth),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    styled: frames[0].getComputedStyle(page.querySelector("dl")).display,
    mine: page.querySelectorAll("u").length,
    code: page.querySelector("code").textContent,
    text: page.body.innerText,
  });
};
</script>"""


@pytest.fixture(scope="module")
def marked_up():
    """A search with markup in a column name, an option, the metric's name and an error."""
    X, y = load_iris(return_X_y=True, as_frame=True)
    grammar = Grammar(f"""
        Model := ColumnTransformer([({MARKUP!r}, StandardScaler(), [{MARKUP!r}])]) Last
        Last := SVC(kernel="rbf" | "linear" | {MARKUP!r}, C=0.01 | 1)
    """)
    search = GrammarSearchCV(grammar, scoring={MARKUP: "accuracy"}, refit=MARKUP, random_state=0)
    with pytest.warns(match="had errors"):
        return search.fit(X.rename(columns={X.columns[2]: MARKUP}), y)


def test_report_is_whole_and_needs_no_network(search, tmp_path):
    figures = pyplot.get_fignums()
    page = Page(write_report(search, str(tmp_path / "report.html")))
    assert len(page.pictures) == 6 + (decision_importance(search).cv_r2 >= 0.1)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert not page.tags & {"script", "link", "iframe"}
    assert to_python(search) in page.text
    assert f"{search.best_score_:#.4g}" in page.text
    assert type(search.best_estimator_[-1]).__name__ in page.text.partition("As Python")[0]
    assert pyplot.get_fignums() == figures


@pytest.mark.filterwarnings("error")
def test_what_users_wrote_stays_text(marked_up, tmp_path):
    page = Page(write_report(marked_up, tmp_path / "report.html"))
    assert "u" not in page.tags
    assert MARKUP in page.text.partition("As Python")[0]
    assert "The 'kernel' parameter of SVC" in page.text
    assert MARKUP[:-1] in "".join(page.pictures[0].itertext())


@pytest.mark.skipif(not BROWSER, reason="needs chromium")
def test_report_in_a_browser(marked_up, tmp_path):
    write_report(marked_up, tmp_path / "report.html")
    (tmp_path / "probe.html").write_text(PROBE)
    options = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
    command = [BROWSER, *options.split(), "--allow-file-access-from-files"]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1]))
    assert len(seen["widths"]) == len(Page(tmp_path / "report.html").pictures)
    assert min(seen["widths"]) > 300
    assert (seen["overflow"], seen["styled"], seen["mine"]) == (0, "flex", 0)
    assert seen["code"] == to_python(marked_up)
    assert MARKUP[:-1] in seen["text"]


@pytest.mark.filterwarnings("error", "ignore:No source can stand")
@pytest.mark.parametrize(
    "make",
    [
        lambda: planted_search("Model := M(a=1)", lambda a: 0.0),
        lambda: planted_search("Model := M(a=1 | 2 | 3)", lambda a: 0.1 * a / a),
        lambda: planted_search("Model := M(a=f(0, 1))", lambda a: a, strategy="smbo", n_iter=1),
        lambda: planted_search("Model := M(a=0 | 1)", lambda a: 1 / a, refit=False),
        lambda: planted_search("Model := M(a=1 | 2)", lambda a: -a * 1e9, refit=lambda table: 1),
        lambda: planted_preprocessing([-1]),
    ],
)
def test_report_of_a_search_with_little_to_tell(make, tmp_path):
    page = Page(write_report(make(), tmp_path / "report.html"))
    assert "pipeline = " in page.text
    assert not re.search(r"\bnan\b", page.text)


@pytest.mark.filterwarnings("ignore:No source can stand")
@pytest.mark.parametrize("is_noise", [False, True])
def test_effects_are_shown_only_where_they_hold_in_cross_validation(is_noise, tmp_path):
    def score(a):
        return np.random.default_rng(int(a * 1e9)).random() if is_noise else a

    search = planted_search("Model := M(a=f(0, 1))", score, strategy="random", n_iter=40)
    page = Page(write_report(search, tmp_path / "report.html"))
    assert ("effect on" in page.drawn) == ("All effects" in page.text) == (not is_noise)


def test_report_of_an_ensemble(tmp_path):
    search = GrammarSearchCV(n_iter=4, cv=2, ensemble_size=3, random_state=0)
    page = Page(write_report(search.fit(*load_iris(return_X_y=True)), tmp_path / "report.html"))
    assert "VotingClassifier" in page.text.partition("As Python")[0]
    assert f"ensemble{search.ensemble_score_:#.4g}" in page.text


def test_report_of_3000_candidates_is_quick_and_small(tabular, tmp_path):
    search, rng = copy.copy(tabular[0]), np.random.default_rng(0)
    rows = np.arange(3000) % len(search.cv_results_["params"])
    results = {key: np.asarray(column)[rows] for key, column in search.cv_results_.items()}
    results["params"] = [search.grammar_.sample(rng).params for _ in rows]
    results["estimate"] = rng.random(len(rows))
    search.cv_results_ = results
    started = time.process_time()
    path = write_report(search, tmp_path / "report.html")
    assert time.process_time() - started < 10
    assert path.stat().st_size < 2e6


def test_missing_matplotlib_leaves_an_old_report_alone(monkeypatch, preprocessing, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ImportError, match=r"\.\[plots\]"):
        write_report(preprocessing[0], path)
    assert path.read_text() == "old"


def test_example(tmp_path):
    script = Path(__file__).parents[2] / "examples" / "report.py"
    subprocess.run([sys.executable, script, tmp_path, "--n-iter", "4"], check=True)
    assert Page(tmp_path / "search.html").pictures
    assert pyplot.imread(tmp_path / "search.png").std() > 0
