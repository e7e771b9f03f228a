import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
MANUAL = sorted(ROOT.glob("docs/*.md"))
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [README, *MANUAL] if PYTHON_BLOCK.search(page.read_text())]


def check_churn(names):
    scored, y = names["scored"], names["y_test"]
    calling_all_or_none = max(names["profit"](y, "yes"), 0)
    assert names["search"].score(names["X_test"], y) > calling_all_or_none + 1
    assert scored["predicted"].mean() == pytest.approx(scored["actual"].mean(), abs=0.02)


def check_claims(names):
    search, totals, exposure = names["search"], names["totals"].sum(), names["exposure_test"]
    X, y = names["X_test"], names["y_test"]
    assert search.predict(X).min() > 0
    assert search.score(X, y, sample_weight=exposure) > 0.7
    assert totals["expected"] == pytest.approx(totals["actual"], rel=0.1)


#: What a worked example promises its reader.
CHECKS = {"churn": check_churn, "claims": check_claims}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch, request):
    code = "\n".join(PYTHON_BLOCK.findall(page.read_text()))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    if re.search(r'"tables["/]', code):
        (tmp_path / "tables").symlink_to(request.getfixturevalue("data_dir") / "tabular")
    monkeypatch.chdir(tmp_path)
    exec(compile(code, page.name, "exec"), names := {})
    if page.stem in CHECKS:
        CHECKS[page.stem](names)


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", README.read_text()))
    assert linked >= {page.name for page in MANUAL}


def test_quickstart():
    names = runpy.run_path(str(ROOT / "examples" / "quickstart.py"))
    assert names["model"].score(names["X_test"], names["y_test"]) > 0.9
