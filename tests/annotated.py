"""Hypothesis strategies and helpers for annotated documents."""

from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st

from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation

EXAMPLE_CORPUS = Path(__file__).resolve().parents[1] / "examples" / "corpus"

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)

# Separators of both formats, characters at which only Python breaks lines, markup, and
# characters whose length differs between bytes, UTF-16 and code points.
AWKWARD = "ab1 \t;:*<&\u00f1\u0301\u00a0\u2028\x0c\x85\u4e2d\U0001f600"


@st.composite
def annotations_of(draw, text, max_pieces=1, labels=("X", "Y"), spans=None):
    offset = st.integers(0, len(text))
    if spans is None:
        spans = st.tuples(offset, offset).map(sorted)
    pieces = st.lists(spans, min_size=1, max_size=max_pieces)
    phrases = draw(st.lists(st.builds(KeyPhrase, pieces, st.sampled_from(labels)), max_size=6))
    if not phrases:
        return Document(text)
    row = st.integers(0, len(phrases) - 1)
    relation = st.builds(Relation, st.sampled_from(["r", "is-a2"]), row, row)
    return Document(text, phrases, draw(st.lists(relation, max_size=6)))


def save(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def words(document):
    return [phrase.text_in(document.text) for phrase in document.phrases]


def triples(document):
    named = words(document)
    return [(named[r.source], r.label, named[r.target]) for r in document.relations]
