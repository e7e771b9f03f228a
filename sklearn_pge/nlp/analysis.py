"""The representation: from strings to tokens with features."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_pge.columns.caller import stack_level
from sklearn_pge.nlp.annotations import NO_RELATIONS, Annotations, align
from sklearn_pge.nlp.batching import Batched, is_large
from sklearn_pge.nlp.documents import Document
from sklearn_pge.nlp.features import languages, lexicon, parsing, spanish, spelling
from sklearn_pge.nlp.features.ids import Array, Subsequence, among, ids_of, mix
from sklearn_pge.nlp.features.segmentation import Sentence, segment
from sklearn_pge.nlp.features.subwords import WordSplitter
from sklearn_pge.nlp.gold import count_unlearnable
from sklearn_pge.nlp.inputs import as_gold, as_inputs, as_texts, check_count, check_option
from sklearn_pge.nlp.migration import released_rules
from sklearn_pge.nlp.tokens import Tokens

Terms = Mapping[str, Iterable[str]] | Iterable[str]

_INDUCED_FUNCTION_WORDS = 50


class UnlearnableAnnotationWarning(UserWarning):
    """Some training annotations have a form that the models cannot predict.

    Examples
    --------
    >>> import warnings
    >>> from sklearn_pge.nlp import Document, KeyPhrase, TextAnalyzer, UnlearnableAnnotationWarning
    >>> gold = [Document("left and right lung", [KeyPhrase([(0, 4), (15, 19)], "Organ")])]
    >>> with warnings.catch_warnings(action="ignore", category=UnlearnableAnnotationWarning):
    ...     TextAnalyzer("en").fit(gold, gold).unlearnable_
    {'discontinuous phrases': 1}
    """


class TextAnalyzer(BaseEstimator):
    """Tokenize texts, split them into sentences, and extract the features of each token.

    It is the first step of an extraction pipeline. No option changes the text: offsets
    always point into the string as it was given.

    Parameters
    ----------
    language : str or None, default=None
        An ISO 639 code. It picks the stemmer and the stop words. Where there are none,
        a stem is a word's first five letters and the stop words are the most frequent
        words of the training text.
    tokenizer : {"words", "fine"}, default="words"
        "fine" also splits at hyphens and between letters and digits, as in "10ml".
    split_words : bool, default=True
        Where training entities start or end inside words, as before a Korean particle or within
        a compound, learn to split words there.
    remove_punctuation, remove_stop_words : bool, default=False
        Hide those tokens from the models. An entity can then hold one, but not at its edge.
    strip_accents : bool, default=False
        Treat "vías" and "vias" as one word.
    stem : bool, default=True
        Give the models stems beside the words.
    collocations, pos_patterns : int or None, default=None
        Mark multi-word units of up to this many tokens: n-grams that recur in the training text,
        or noun phrases by their parts of speech, which need `spacy_model`.
    char_ngrams : int or None, default=None
        The length of character n-grams to use as features. They help with technical terms.
    one_hot : bool, default=True
        Give the models the identity of content words, and not just their affixes and shape.
    lexicon : bool, default=True
        Give each token the way that its word and stem were annotated in other training texts.
    terms : list of str, dict of name to list of str, or None, default=None
        Your gazetteers. Matches are marked with the list's name, whatever their case.
    spacy_model : str, path or None, default=None
        The name or folder of a spaCy model, which must also be there when a pickle is used.
    pos, dependencies : bool, default=False
        Add the model's parts of speech, or its dependency tree.
    vectors : int or None, default=None
        Add the model's word vectors, reduced to this many principal components.

    Attributes
    ----------
    unlearnable_ : dict of str to int
        The training annotations that cannot be predicted exactly, counted by cause.
        `fit` gives the same counts in one `UnlearnableAnnotationWarning`.

    Examples
    --------
    >>> from sklearn_pge.nlp import Document, KeyPhrase, TextAnalyzer
    >>> gold = [Document("Asthma narrows airways.", [KeyPhrase((0, 6), "Disease")])]
    >>> analyzer = TextAnalyzer("en").fit(["Asthma narrows airways."], gold)
    >>> analyzer.transform(["It is common. It can be treated."]).tokens.sentence.tolist()
    [0, 0, 0, 0, 1, 1, 1, 1, 1]
    """

    # What pickles of release 0.4.0 lack.
    split_words = True
    char_ngrams = None
    splitter_: WordSplitter | None = None

    def __init__(
        self,
        language: str | None = None,
        *,
        tokenizer: str = "words",
        split_words: bool = True,
        remove_punctuation: bool = False,
        remove_stop_words: bool = False,
        strip_accents: bool = False,
        stem: bool = True,
        collocations: int | None = None,
        pos_patterns: int | None = None,
        char_ngrams: int | None = None,
        one_hot: bool = True,
        lexicon: bool = True,
        terms: Terms | None = None,
        spacy_model: str | os.PathLike[str] | None = None,
        pos: bool = False,
        dependencies: bool = False,
        vectors: int | None = None,
    ) -> None:
        self.language = language
        self.tokenizer = tokenizer
        self.split_words = split_words
        self.remove_punctuation = remove_punctuation
        self.remove_stop_words = remove_stop_words
        self.strip_accents = strip_accents
        self.stem = stem
        self.collocations = collocations
        self.pos_patterns = pos_patterns
        self.char_ngrams = char_ngrams
        self.one_hot = one_hot
        self.lexicon = lexicon
        self.terms = terms
        self.spacy_model = spacy_model
        self.pos = pos
        self.dependencies = dependencies
        self.vectors = vectors

    def __sklearn_tags__(self) -> Tags:
        return text_tags(super().__sklearn_tags__())

    def __check_search_data__(self, X: Any, y: Any) -> None:
        """Raise what `fit` would about `X` and `y`. A search calls this before any trial."""
        as_gold(y, as_inputs(X))

    def __rules_of_format_1__(self, rules: dict[str, str]) -> str | None:
        """A search calls this to read a checkpoint of release 0.4.0."""
        return released_rules(rules)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the texts `X` and their gold Documents `y`."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> Annotations:
        """Fit, and analyse the training texts. None sees its own annotations in the lexicon."""
        self._check_options()
        inputs = as_inputs(X)
        gold = as_gold(y, inputs)
        self.language_ = "" if self.language is None else languages.base_language(self.language)
        self.function_words_ = languages.function_words(self.language_) or self._induce(gold)
        sentences = [self._sentences(document) for document in gold]
        self.splitter_ = WordSplitter.learn(gold, sentences) if self.split_words else None
        tokens, forms = self._tokenize(gold, sentences)
        lists = term_lists(self.terms)
        self.term_lists_ = ids_of(name for name, terms in lists.items() for _ in terms)
        self.terms_ = self._tokenize(
            [Document(t) for ts in lists.values() for t in ts], syntax=False
        )[0]
        if self.collocations:
            self.collocations_ = lexicon.collocations(
                tokens, *self._runs(tokens, self.collocations)
            )
        if self.vectors:
            vectors = parsing.word_vectors(str(self.spacy_model), forms)
            self.vector_mean_ = vectors.mean(axis=0)
            centred = vectors - self.vector_mean_
            self.vector_axes_ = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, : self.vectors]
        outcomes = lexicon.token_outcomes(len(tokens), align(tokens, gold).phrases)
        names = ("word", "stem") if self.lexicon else ()
        self.lexicons_ = {name: lexicon.Lexicon(tokens[name], outcomes) for name in names}
        self.unlearnable_ = count_unlearnable(tokens, gold)
        if self.unlearnable_:
            counts = "; ".join(f"{cause}: {count}" for cause, count in self.unlearnable_.items())
            warnings.warn(
                f"Some training annotations cannot be predicted exactly from text. {counts}.",
                UnlearnableAnnotationWarning,
                stacklevel=stack_level(),
            )
        return self._annotations(inputs, tokens, forms, (outcomes, tokens.groups()))

    def transform(self, X: Any) -> Annotations | Batched:
        """Analyse strings or Documents. A Document keeps its phrases and loses its relations."""
        check_is_fitted(self)
        texts = as_texts(X)
        inputs = as_inputs(texts)
        from_strings = any(isinstance(text, str) for text in texts)
        if is_large(inputs):
            return Batched(inputs, partial(copy(self)._analyse, from_strings=from_strings))
        return self._analyse(inputs, from_strings)

    def _analyse(self, inputs: Sequence[Document], from_strings: bool) -> Annotations:
        analysed = self._annotations(inputs, *self._tokenize(inputs), None)
        return replace(analysed, from_strings=from_strings)

    def _check_options(self) -> None:
        check_option("tokenizer", self.tokenizer, "words", "fine")
        for name in ("collocations", "pos_patterns", "char_ngrams", "vectors"):
            check_count(name, getattr(self, name))
        wanted = {
            "pos": self.pos or self.pos_patterns,
            "dependencies": self.dependencies,
            "vectors": self.vectors,
        }
        for ability in filter(wanted.get, wanted):
            if not self.spacy_model or ability not in parsing.abilities(str(self.spacy_model)):
                raise ValueError(
                    f"These options need a spacy_model with {ability}, got {self.spacy_model!r}."
                )

    def _induce(self, gold: Sequence[Document]) -> dict[str, str]:
        """Take as function words the commonest ones that are seldom part of a phrase."""
        counts: Counter[str] = Counter()
        for document in gold:
            annotated = bytearray(len(document.text))
            for start, end in (span for phrase in document.phrases for span in phrase.spans):
                annotated[start:end] = b"\1" * (end - start)
            for sentence in segment(document.text, self.tokenizer):
                for start, end in sentence:
                    if document.text[start].isalpha():
                        word = spelling.lower(document.text[start:end])
                        counts[word] += -1 if annotated[start] else 1
        commonest = counts.most_common(_INDUCED_FUNCTION_WORDS)
        return {word: word for word, count in commonest if count >= 5}

    def _visible(self, words: list[str]) -> Sequence[int]:
        """Return the positions that the options leave. A sentence never loses them all."""
        everything = range(len(words))
        if not (self.remove_punctuation or self.remove_stop_words):
            return everything
        return [
            position
            for position, word in enumerate(words)
            if not (self.remove_punctuation and spelling.is_punctuation(word))
            and not (self.remove_stop_words and spelling.lower(word) in self.function_words_)
        ] or everything

    def _tokenize(
        self,
        documents: Sequence[Document],
        segmented: list[list[Sentence]] | None = None,
        syntax: bool = True,
    ) -> tuple[Tokens, list[str]]:
        segmented = segmented or [self._sentences(document) for document in documents]
        if self.splitter_ is not None:
            segmented = self.splitter_.split([document.text for document in documents], segmented)
        syntax = syntax and bool(self.pos or self.dependencies or self.pos_patterns)
        forms: dict[str, int] = {}
        rows = []
        parses = []
        count = 0
        for number, document in enumerate(documents):
            for sentence in segmented[number]:
                words = [document.text[start:end] for start, end in sentence]
                visible = self._visible(words)
                if syntax:
                    parses.append((parsing.parse(str(self.spacy_model), tuple(words)), visible))
                rows += [
                    (number, count, *sentence[at], forms.setdefault(words[at], len(forms)))
                    for at in visible
                ]
                count += 1
        options = {"strip_accents": self.strip_accents, "stem": self.stem}
        described = [
            spelling.describe(form, self.language_, self.function_words_, **options)
            for form in forms
        ]
        by_form = {
            name: ids_of(values[column] for values in described)
            for column, name in enumerate(spelling.COLUMNS)
        }
        owner, sentences, start, end, form = np.array(rows, np.int32).reshape(-1, 5).T.copy()
        tokens = Tokens(owner, sentences, start, end, form, by_form, {})
        if self.language_ == "es":
            column = spelling.COLUMNS.index("class")
            settled = ids_of(
                kind
                for _, group in groupby(rows, itemgetter(1))
                for kind in spanish.in_context([described[row[-1]][column] for row in group])
            )
            tokens = tokens.with_columns({"class": settled})
        if syntax:
            tokens = parsing.with_syntax(tokens, parses, self.pos, self.dependencies)
        return tokens, list(forms)

    def _sentences(self, document: Document) -> list[Sentence]:
        sentences = segment(document.text, self.tokenizer)
        if document.phrases and not sentences:
            raise ValueError(f"The blank text {document.text!r} cannot hold a key phrase.")
        return sentences

    def _runs(self, tokens: Tokens, longest: int) -> tuple[Array, Array]:
        """Return the runs that could be a multi-word unit."""
        first, last = lexicon.ngrams(tokens, 2, longest)
        edge = ~among(tokens["class"], "comma", "symbol", *self.function_words_.values())
        return first[edge[first] & edge[last]], last[edge[first] & edge[last]]

    def _annotations(
        self,
        inputs: Sequence[Document],
        tokens: Tokens,
        forms: list[str],
        own: tuple[Array, Array] | None,
    ) -> Annotations:
        columns = {}
        if self.splitter_ is not None:
            touches = np.append(tokens.end[:-1] == tokens.start[1:], False)[: len(tokens)]
            touches &= np.roll(tokens.sentence, -1) == tokens.sentence
            columns["attached"] = mix(touches, np.roll(touches, 1))
        for name, known in self.lexicons_.items():
            columns[f"known-{name}"] = known.describe(tokens[name], own)
        if self.collocations:
            first, last = self._runs(tokens, self.collocations)
            found = np.isin(Subsequence(tokens["stem"]).whole(first, last + 1), self.collocations_)
            columns["collocation"] = lexicon.mark_units(tokens, first[found], last[found])
        if self.pos_patterns:
            first, last = self._runs(tokens, self.pos_patterns)
            found = parsing.are_noun_phrases(tokens["pos"], first, last)
            columns["noun-phrase"] = lexicon.mark_units(tokens, first[found], last[found])
        if len(self.terms_):
            first, last, term = lexicon.find_terms(tokens, self.terms_)
            columns["term"] = lexicon.mark_units(tokens, first, last, self.term_lists_[term])
        if self.char_ngrams:
            bags = np.zeros((len(forms), spelling.MAX_NGRAMS), np.uint64)
            for bag, form in zip(bags, forms, strict=True):
                runs = ids_of(spelling.ngrams(form, self.char_ngrams))
                bag[: len(runs)] = runs
            tokens = replace(tokens, form_columns=tokens.form_columns | {"ngrams": bags})
        tokens = tokens.with_columns(columns)
        if not self.one_hot:
            hidden = dict.fromkeys(("word", "stem"), tokens.form_columns["outline"])
            tokens = replace(tokens, form_columns=tokens.form_columns | hidden)
        if self.vectors:
            vectors = parsing.word_vectors(str(self.spacy_model), forms) - self.vector_mean_
            tokens = replace(tokens, vectors=(2 * vectors @ self.vector_axes_)[tokens.form])
        return replace(align(tokens, inputs), relations=NO_RELATIONS)


def term_lists(terms: Terms | None) -> dict[str, list[str]]:
    """Return the user's terms as named lists, in an order that no set can change."""
    named = terms if isinstance(terms, Mapping) else {"term": () if terms is None else terms}
    lists = {}
    for name, members in named.items():
        listed = list(members)
        is_flat = not isinstance(members, str) and getattr(members, "ndim", 1) == 1
        if not (is_flat and all(isinstance(term, str) for term in listed)):
            raise TypeError(
                f"terms must be a list of strings or a dict of such lists, got {members!r:.80}."
            )
        lists[name] = sorted(listed)
    return lists


def text_tags(tags: Tags) -> Tags:
    """Declare an estimator that reads a flat list of texts and needs y."""
    tags.input_tags.string = tags.input_tags.one_d_array = tags.target_tags.required = True
    tags.input_tags.two_d_array = False
    return tags
