"""Download public corpora."""

import hashlib
import math
from http.client import HTTPException
from pathlib import Path
from typing import Literal
from urllib.request import urlopen

import portalocker
from sklearn.datasets import get_data_home

from sklearn_pge.nlp.documents import Document
from sklearn_pge.nlp.inputs import check_option
from sklearn_pge.nlp.io.files import StrPath
from sklearn_pge.nlp.io.tass import read_tass

__all__ = ["fetch_ehealthkd"]

_URL = (
    "https://raw.githubusercontent.com/TASS18-Task3/data/f4e2e58142a80eed64a9520cd96e76270aaf4af4"
)
_TIMEOUT_SECONDS = 60

# The <name> of each input_<name>.txt, after its subfolder of input/ and gold/ if it has one.
_TEXTS = {
    "training": [
        "asuntos-de-seguridad",
        "asuntos-personales-de-salud",
        "asuntos-sociales-y-familiares",
        "piel-cabello-y-unas",
        "pruebas-de-diagnostico",
        "rinones-y-sistema-urinario",
    ],
    "develop": ["develop"],
    "test": ["scenario1-ABC/scenario1"],
}
# SHA-256 of what `sha256sum` prints for a subset's files, in the order of their paths.
_CHECKSUMS = {
    "training": "0085cb563bb97061382154711bf164ee2ac2af2c9e7875e31f31ce91a2bdd223",
    "develop": "ce3382c87080b8fb59d8eca925cf054ab43356efdb098c2ef4379ef31e887a8f",
    "test": "0a6c17ed5a9f8ecfc662e12839e46072dd35ef47cd08b5afca6c18a864b8c5e4",
}


def fetch_ehealthkd(
    subset: Literal["training", "develop", "test"] = "training",
    *,
    data_home: StrPath | None = None,
    download_if_missing: bool = True,
    url: str = _URL,
) -> tuple[list[str], list[Document]]:
    """Load the TASS 2018 eHealth-KD corpus, downloading it the first time.

    The corpus is Spanish health text from MedlinePlus (US National Library of Medicine),
    annotated at the Universities of Alicante and Havana and licensed under CC BY-SA 4.0.
    The files come from a fixed commit of https://github.com/TASS18-Task3/data and are checked
    against a checksum on every call.

    Parameters
    ----------
    subset : {"training", "develop", "test"}, default="training"
        ``"test"`` is the test set of scenario 1.
    data_home : str or path, default=None
        The files are kept in its subfolder ``ehealthkd-2018``. None is scikit-learn's data
        folder: ``$SCIKIT_LEARN_DATA``, else ``~/scikit_learn_data``.
    download_if_missing : bool, default=True
        If False, raise `OSError` where the files are absent or changed.
    url : str, default=the repository at that commit
        A mirror with the repository's layout.

    Returns
    -------
    texts : list of str
    documents : list of Document
        As from `read_tass`.

    Examples
    --------
    >>> from sklearn_pge.nlp import fetch_ehealthkd
    >>> texts, documents = fetch_ehealthkd("test")  # doctest: +SKIP
    >>> len(texts)  # doctest: +SKIP
    100
    """
    check_option("subset", subset, *_TEXTS)
    folder = Path(get_data_home(data_home), "ehealthkd-2018")
    paths = _paths(subset)
    if not _is_cached(folder, subset):
        if not download_if_missing:
            raise OSError(
                f"The {subset} files in {folder} are absent or changed, and download_if_missing "
                "is False."
            )
        folder.mkdir(exist_ok=True)
        with portalocker.Lock(folder / ".lock", timeout=math.inf):
            if not _is_cached(folder, subset):  # Another process may have held the lock.
                _download(url.rstrip("/"), folder, subset)
    # File by file, so that nothing that the checksum does not cover is read.
    parts = [read_tass(folder / path)[1] for path in paths if "/input/" in path]
    documents = [document for part in parts for document in part]
    return [document.text for document in documents], documents


def _paths(subset: str) -> list[str]:
    paths = []
    for text in _TEXTS[subset]:
        scenario, slash, name = text.rpartition("/")
        paths.append(f"{subset}/input/{scenario}{slash}input_{name}.txt")
        paths += [f"{subset}/gold/{scenario}{slash}output_{task}_{name}.txt" for task in "ABC"]
    return sorted(paths)


def _checksum(files: dict[str, bytes]) -> str:
    lines = [f"{hashlib.sha256(content).hexdigest()}  {path}\n" for path, content in files.items()]
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _is_cached(folder: Path, subset: str) -> bool:
    paths = [path for path in _paths(subset) if (folder / path).is_file()]
    return _checksum({path: (folder / path).read_bytes() for path in paths}) == _CHECKSUMS[subset]


def _download(url: str, folder: Path, subset: str) -> None:
    files = {}
    for path in _paths(subset):
        try:
            with urlopen(f"{url}/{path}", timeout=_TIMEOUT_SECONDS) as response:
                files[path] = response.read()
        except (OSError, HTTPException) as error:
            raise OSError(
                f"Could not download {url}/{path}: {error}. To work offline, copy the "
                f"repository's {subset} folder into {folder}."
            ) from error
    if _checksum(files) != _CHECKSUMS[subset]:
        raise OSError(
            f"The {subset} files at {url} have the checksum {_checksum(files)}, not "
            f"{_CHECKSUMS[subset]}. Nothing was saved."
        )
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
