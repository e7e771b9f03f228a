"""Read and write CoNLL files: a token and its tags on each line."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from sklearn_pge.nlp.documents import Document, KeyPhrase, Span, as_documents
from sklearn_pge.nlp.features.segmentation import Sentence, cut_at, segment
from sklearn_pge.nlp.inputs import check_option
from sklearn_pge.nlp.io.files import (
    StrPath,
    check_word,
    files_at,
    read_text,
    single_spans,
    split_lines,
    warn_of,
    write_file,
)
from sklearn_pge.nlp.io.tags import are_tags, decode, encode, entity_columns

__all__ = ["read_conll", "write_conll"]

_SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio", ".bmes", ".tsv", ".txt")
_DOCUMENT_START = "-DOCSTART-"
_FIELD = re.compile(r"[^ \t]+")
# Offsets that skip more than this between two tokens are not followed.
_WIDEST_SPACE = 1000


class _Row(NamedTuple):
    number: int
    fields: list[str]


# The rows of a sentence. An empty one stands for -DOCSTART-.
_Block = list[_Row]


def read_conll(
    path: StrPath,
    *,
    token_column: int | None = None,
    tag_column: int | None = None,
    unit: Literal["document", "sentence"] = "document",
) -> tuple[list[str], list[Document]]:
    """Read named entities from CoNLL files, tagged in IOB1, IOB2, BIOES, BILOU, BMES or IO.

    The text is the tokens with a space between them and a line for each sentence. Where the two
    columns after the token hold its offsets, tokens that touched in the original touch again.

    Parameters
    ----------
    path : str or path
        A file, or a folder with ``.conll``, ``.iob``, ``.bio``, ``.tsv`` or ``.txt`` files.
    token_column : int, default=None
        Counted from 0. None is the first column, or the second if the first numbers or tags
        the tokens.
    tag_column : int, default=None
        None is the last column of tags, with any before it that hold nested entities.
    unit : {"document", "sentence"}, default="document"
        What becomes a Document. ``-DOCSTART-``, or offsets that start again, divide a file into
        documents. A file that is not divided gives a Document for each sentence.

    Returns
    -------
    texts : list of str
    documents : list of Document

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_pge.nlp import read_conll
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "a.conll").write_text("New B-LOC\\nYork I-LOC\\nsleeps O\\n")
    ...     texts, documents = read_conll(folder)
    >>> texts, documents[0].phrases
    (['New York sleeps'], (KeyPhrase(spans=((0, 8),), label='LOC'),))
    """
    check_option("unit", unit, "document", "sentence")
    documents = [
        document
        for file in files_at(path, *_SUFFIXES)
        for document in _read_file(file, token_column, tag_column, unit)
    ]
    return [document.text for document in documents], documents


def _read_file(file: Path, token: int | None, tag: int | None, unit: str) -> Iterator[Document]:
    blocks = _blocks(file)
    rows = [row for block in blocks for row in block]
    if not rows:
        return
    columns = [list(column) for column in zip(*(row.fields for row in rows), strict=True)]
    for name, column in ("token_column", token), ("tag_column", tag):
        if column is not None and not -len(columns) <= column < len(columns):
            raise ValueError(f"{name} is {column}, but {file} has {len(columns)} column(s).")
    if token is None:
        is_numbered = len(columns) > 2 and _numbers_tokens(columns[0])
        if tag is None and len(columns) == 2 and _has_tags_first(columns):
            tag = 0
        token = int(is_numbered or tag == 0)
    token %= len(columns)
    layers = entity_columns(columns, token) if tag is None else [tag]
    if not layers:
        raise ValueError(
            f"{file}, line {rows[0].number}: no column holds tags such as B-PER, I-PER and O. "
            "Expected a token and its tag on each line, with a tab or a space between them."
        )
    for layer in layers:
        for row, is_tag in zip(rows, are_tags(columns[layer]), strict=True):
            if not is_tag:
                raise ValueError(
                    f"{file}, line {row.number}: expected a tag such as B-PER, I-PER or O, "
                    f"got {row.fields[layer][:80]!r}."
                )
    has_offsets = len(columns) > token + 3 and all(_offsets(row, token) for row in rows)
    groups: list[list[_Block]] = [[]]
    for before, block in pairwise([[], *blocks]):
        if not block or (has_offsets and before and _space(before[-1], block[0], token) < 0):
            groups.append([])
        if block:
            groups[-1].append(block)
    groups = [group for group in groups if group]
    if unit == "sentence" or len(groups) == 1:
        groups = [[block] for block in blocks if block]
    for group in groups:
        yield _document(group, token, layers, has_offsets, file.stem)


def _blocks(file: Path) -> list[_Block]:
    lines = dict(enumerate(split_lines(read_text(file)), 1))
    rows = _split_rows(file, lines)
    blocks: list[_Block] = []
    is_open = False
    for number, line in lines.items():
        if number in rows:
            if not is_open:
                blocks.append([])
            blocks[-1].append(_Row(number, rows[number]))
            is_open = True
        elif not line.startswith("#"):
            is_open = False
            if line.strip():
                blocks.append([])
    return blocks


def _split_rows(file: Path, lines: dict[int, str]) -> dict[int, list[str]]:
    """Return the fields of each line that holds a token, by its number."""
    lines = {n: line for n, line in lines.items() if line.strip() and not _starts_document(line)}
    misfits: list[list[tuple[int, int, int]]] = []
    # Only where tabs divide the columns can a token hold a space, or be one.
    for split in _FIELD.findall, lambda line: [f.strip(" ") for f in line.rstrip().split("\t")]:
        rows = {number: split(line) for number, line in lines.items()}
        plain = [row for number, row in rows.items() if not lines[number].startswith("#")]
        widths = Counter(map(len, plain or rows.values()))
        width = max(widths, key=widths.__getitem__, default=0)
        tags = any(re.match(r"O$|[A-Z]-", row[-1]) for row in plain)
        rows = {n: row for n, row in rows.items() if not _is_comment(lines[n], row, width, tags)}
        odd = [(n, len(row), width) for n, row in rows.items() if len(row) != width]
        if not odd and (width != 1 or not misfits):
            return rows
        if width > 1 or not misfits:
            misfits.append(odd)
    number, found, width = min(misfits, key=len)[0]
    raise ValueError(
        f"{file}, line {number}: {lines[number][:80]!r} has {found} column(s), and most lines "
        f"have {width}."
    )


def _starts_document(line: str) -> bool:
    return line.split(maxsplit=1)[0].upper() == _DOCUMENT_START


def _is_comment(line: str, fields: list[str], width: int, ends_in_tag: bool) -> bool:
    """Tell "# id = 4" from the row of the token "#", which has the shape of other rows."""
    if not line.startswith("#"):
        return False
    if len(fields) != width:
        return True
    return not any(re.match(r"O$|[A-Z](-|$)", field) for field in fields[1:]) and (
        ends_in_tag or "=" in fields
    )


def _has_tags_first(columns: list[list[str]]) -> bool:
    """As the MIT movie and restaurant corpora have."""
    return not entity_columns(columns, 0) and all(re.match(r"O$|[A-Z]-", v) for v in columns[0])


def _numbers_tokens(column: list[str]) -> bool:
    return all(re.fullmatch(r"\d+([-.]\d+)?", value) for value in column)


def _offsets(row: _Row, token: int) -> Span | None:
    word, start, end = row.fields[token : token + 3]
    if start.isdecimal() and end.isdecimal() and int(end) - int(start) == len(word):
        return int(start), int(end)
    return None


def _space(before: _Row, after: _Row, token: int) -> int:
    return int(after.fields[token + 1]) - int(before.fields[token + 2])


def _document(
    blocks: list[_Block], token: int, layers: list[int], has_offsets: bool, name: str
) -> Document:
    parts: list[str] = []
    sentences: list[Sentence] = []
    length, phrases = 0, []
    for block in blocks:
        spans = []
        for position, row in enumerate(block):
            space = " " if position else "\n" * bool(sentences)
            if has_offsets and position:
                width = _space(block[position - 1], row, token)
                space = " " * (width if 0 <= width <= _WIDEST_SPACE else 1)
            word = row.fields[token]
            parts += space, word
            length += len(space) + len(word)
            spans.append((length - len(word), length))
        sentences.append(tuple(span for span in spans if span[0] < span[1]))
        found = dict.fromkeys(
            KeyPhrase((spans[first][0], spans[last][1]), label)
            for layer in layers
            for first, last, label in decode([row.fields[layer] for row in block])
        )
        phrases += sorted(found, key=lambda phrase: (phrase.start, -phrase.end))
    text = "".join(parts)
    return Document(text, phrases, name=name, extras={"conll_tokens": (text, tuple(sentences))})


def write_conll(documents: Document | Iterable[Document], path: StrPath) -> None:
    """Write documents as a CoNLL file of tokens and IOB2 tags, with a tab between them.

    The format holds neither white space nor relations; a warning counts those left out.
    A document from `read_conll` keeps its tokens. Others are tokenized, and a token is split
    where an entity starts or ends in it. Nested entities get more columns, the outermost last.

    Parameters
    ----------
    documents : iterable of Document
        No entity may be discontinuous.
    path : str or path
        The file, which is replaced.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_pge.nlp import Document, KeyPhrase, write_conll
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "a.conll")
    ...     write_conll([Document("Oslo-based", [KeyPhrase((0, 4), "LOC")])], path)
    ...     path.read_text().split()
    ['Oslo', 'B-LOC', '-based', 'O']
    """
    documents = as_documents(documents, "The first argument")
    tagged = [list(_tagged_sentences(document)) for document in documents]
    n_layers = max((len(layers) for sentences in tagged for _, layers in sentences), default=0)
    is_divided = any(len(sentences) > 1 for sentences in tagged)
    lines = []
    for sentences in tagged:
        if is_divided:
            lines += [_DOCUMENT_START + "\tO" * n_layers, ""]
        for words, layers in sentences:
            empty = [["O"] * len(words)] * (n_layers - len(layers))
            lines += [*map("\t".join, zip(words, *empty, *layers[::-1], strict=True)), ""]
    write_file(path, "".join(f"{line}\n" for line in lines))
    if lost := sum(len(document.relations) for document in documents):
        warn_of([f"CoNLL has no place for relations, so {lost} were left out. Use write_jsonl."])


def _tagged_sentences(document: Document) -> Iterator[tuple[list[str], list[list[str]]]]:
    """Yield each sentence's words and layers of tags. None ends inside a phrase."""
    text, spans = document.text, single_spans(document, "CoNLL")
    read_from, sentences = dict(document.extras).get("conll_tokens", (None, ()))
    if read_from != text:
        sentences = segment(text, "words")
    edges = sorted({edge for span in spans for edge in span})
    cut: list[Sentence] = [cut_at(sentence, edges) for sentence in sentences]
    tokens = [token for sentence in cut for token in sentence]
    starts = [start for start, _ in tokens]
    entities = []
    for (start, end), phrase in zip(spans, document.phrases, strict=True):
        first, last = bisect_left(starts, start), bisect_left(starts, end) - 1
        if last < first:
            raise ValueError(f"CoNLL cannot hold the blank phrase at {start, end}. Use write_brat.")
        entities.append((first, last, phrase.label and check_word(phrase.label, "CoNLL")))
    layers = encode(entities, len(tokens))
    begin = end = 0
    for sentence in cut:
        end += len(sentence)
        if end > begin and (end == len(tokens) or all(tags[end][0] != "I" for tags in layers)):
            yield [text[a:b] for a, b in tokens[begin:end]], [tags[begin:end] for tags in layers]
            begin = end
