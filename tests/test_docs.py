import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if PYTHON_BLOCK.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(PYTHON_BLOCK.findall(page.read_text())), page.name, "exec"), {})


def test_quickstart():
    names = runpy.run_path(str(ROOT / "examples" / "quickstart.py"))
    assert names["model"].score(names["X_test"], names["y_test"]) > 0.9
