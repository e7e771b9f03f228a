"""Tags, dependencies and word vectors from a spaCy model, on our own tokens."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from sklearn_pge.nlp.features.ids import Array, Subsequence, among, ids_of
from sklearn_pge.nlp.tokens import Tokens


class Parse(NamedTuple):
    pos: tuple[str, ...]
    morphology: tuple[str, ...]
    dependency: tuple[str, ...]
    head: tuple[int, ...]


def import_spacy(needed_by: str) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise ImportError(
            f"{needed_by} needs spaCy: pip install '.[spacy]' in the clone"
        ) from error
    return spacy


@cache
def load(model: str) -> Any:
    spacy = import_spacy(f"spacy_model={model!r}")
    return spacy.load(model, exclude=["ner", "lemmatizer"])


def abilities(model: str) -> set[str]:
    """Return which of "pos", "dependencies" and "vectors" the model provides."""
    pipeline = load(model)
    has = {
        "pos": {"tagger", "morphologizer"} & set(pipeline.pipe_names),
        "dependencies": "parser" in pipeline.pipe_names,
        "vectors": pipeline.vocab.vectors_length,
    }
    return {name for name, present in has.items() if present}


@lru_cache(maxsize=50_000)
def parse(model: str, words: tuple[str, ...]) -> Parse:
    """Analyse one sentence. The cache spares a search from doing so in every fold."""
    pipeline = load(model)
    from spacy.tokens import Doc

    starts: list[Any] = [True] + [False] * (len(words) - 1)
    sentence = pipeline(Doc(pipeline.vocab, words=list(words), sent_starts=starts))
    return Parse(
        tuple(token.pos_ or token.tag_ for token in sentence),
        tuple(f"{token.pos_} {token.tag_} {token.morph}" for token in sentence),
        tuple(token.dep_ for token in sentence),
        tuple(token.head.i for token in sentence),
    )


def word_vectors(model: str, words: list[str]) -> Array:
    """Return unit vectors, and zeros for the words that the model lacks."""
    vocabulary = load(model).vocab
    vectors = np.zeros((len(words), vocabulary.vectors_length), np.float32)
    for row, word in enumerate(words):
        vectors[row] = vocabulary.get_vector(word if vocabulary.has_vector(word) else word.lower())
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def with_syntax(
    tokens: Tokens, parses: list[tuple[Parse, Sequence[int]]], pos: bool, dependencies: bool
) -> Tokens:
    """Add each sentence's parse, given with the positions of the tokens that were kept."""

    def column(name: str) -> Array:
        return ids_of(getattr(parsed, name)[at] for parsed, kept in parses for at in kept)

    columns = {"pos": column("pos")}
    if pos:
        columns["morphology"] = column("morphology")
    if not dependencies:
        return tokens.with_columns(columns)
    heads: list[int] = []
    for parsed, kept in parses:
        rows = {at: len(heads) + offset for offset, at in enumerate(kept)}
        for at in kept:
            head = parsed.head[at]
            while head not in rows and parsed.head[head] != head:
                head = parsed.head[head]
            heads.append(rows.get(head, rows[at]))
    columns["dependency"] = column("dependency")
    return replace(tokens.with_columns(columns), head=np.array(heads, np.int32))


def are_noun_phrases(pos: Array, first: Array, last: Array) -> Array:
    """Mark the runs of nouns, adjectives and prepositions that have a noun at an edge."""
    noun = among(pos, "NOUN", "PROPN")
    foreign = Subsequence(pos, ~noun & ~among(pos, "ADJ", "ADP"))
    return (noun[first] | noun[last]) & (foreign.count(first, last + 1) == 0)
