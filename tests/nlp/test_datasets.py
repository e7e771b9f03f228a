import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from annotated import save

from sklearn_pge.nlp.documents import Document, KeyPhrase
from sklearn_pge.nlp.io import datasets
from sklearn_pge.nlp.io.datasets import fetch_ehealthkd
from sklearn_pge.nlp.io.tass import read_tass

LABELS = "develop/gold/output_B_develop.txt"
FILES = {
    "develop/gold/output_A_develop.txt": b"1\t3\t6\n",
    LABELS: b"1\tConcept\n",
    "develop/gold/output_C_develop.txt": b"",
    "develop/input/input_develop.txt": b"La sal.\n",
}
EXPECTED = ["La sal."], [Document("La sal.", [KeyPhrase((3, 6), "Concept")])]


@contextmanager
def serve(folder):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *args):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "home"))
    return tmp_path / "home" / "ehealthkd-2018"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    listing = "".join(f"{hashlib.sha256(c).hexdigest()}  {path}\n" for path, c in FILES.items())
    checksum = hashlib.sha256(listing.encode()).hexdigest()
    monkeypatch.setitem(datasets._CHECKSUMS, "develop", checksum)
    with serve(save(tmp_path / "mirror", FILES)) as (url, requests):
        yield partial(fetch_ehealthkd, "develop", url=url), requests


def test_downloads_once_even_for_simultaneous_calls(mirror, home):
    fetch, requests = mirror
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: fetch(), range(3))) == [EXPECTED] * 3
    assert fetch(download_if_missing=False) == EXPECTED
    assert requests == [f"/{path}" for path in FILES]
    assert (home / LABELS).read_bytes() == FILES[LABELS]


def test_a_damaged_cache_is_never_read(mirror, home):
    fetch, _ = mirror
    fetch()
    save(home, {LABELS: "1\tAction\n", "develop/input/input_other.txt": "Otra.\n"})
    with pytest.raises(OSError, match="absent or changed"):
        fetch(download_if_missing=False)
    assert fetch() == EXPECTED


def test_offline_asks_for_nothing(mirror):
    fetch, requests = mirror
    with pytest.raises(OSError, match="download_if_missing is False"):
        fetch(download_if_missing=False)
    assert not requests


def test_a_wrong_or_absent_file_saves_nothing(mirror, home, tmp_path):
    fetch, _ = mirror
    save(tmp_path / "mirror", {LABELS: "1\tAction\n"})
    with pytest.raises(OSError, match="checksum"):
        fetch()
    (tmp_path / "mirror" / LABELS).unlink()
    with pytest.raises(OSError, match=rf"Could not download .*{LABELS}: .*404"):
        fetch()
    assert not list(home.rglob("*.txt"))


def test_an_unknown_subset():
    with pytest.raises(ValueError, match="subset must be one of"):
        fetch_ehealthkd("train", download_if_missing=False)


@pytest.mark.parametrize("subset", ["training", "develop", "test"])
def test_the_real_corpus_has_the_pinned_checksums(data_dir, tmp_path, subset):
    corpus = data_dir / "ehealthkd-2018"
    with serve(corpus) as (url, _):
        assert fetch_ehealthkd(subset, data_home=tmp_path, url=url) == read_tass(corpus / subset)
    assert (tmp_path / "ehealthkd-2018" / subset).is_dir()
