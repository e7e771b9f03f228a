import unicodedata
import warnings

import numpy as np
import pytest
from annotated import AWKWARD, quick
from hypothesis import given
from hypothesis import strategies as st
from knowledge import (
    SPACY_MODEL,
    fingerprint,
    found,
    marked,
    needs_spacy,
    plain_pipeline,
    recipes,
    texts_of,
)
from sklearn.naive_bayes import MultinomialNB

from sklearn_pge.nlp import (
    Document,
    KeyPhrase,
    Relation,
    TextAnalyzer,
    UnlearnableAnnotationWarning,
)
from sklearn_pge.nlp.features import parsing
from sklearn_pge.nlp.features.ids import ids_of
from sklearn_pge.nlp.features.languages import STEMMERS, stem
from sklearn_pge.nlp.features.segmentation import segment

TRAIN, TEST = recipes()
SPANISH = [
    marked(
        f"La [{thing}|Concept] [{verb}|Action] las [vías respiratorias|Concept].", ("target", 1, 2)
    )
    for thing in ("gripe", "tos", "alergia")
    for verb in ("afecta", "daña", "irrita")
]


def words(text, tokenizer="words"):
    return [[text[start:end] for start, end in sentence] for sentence in segment(text, tokenizer)]


def analysed(texts, language="en", **options):
    return TextAnalyzer(language, **options).fit(texts_of(TRAIN), TRAIN).transform(texts).tokens


@pytest.mark.parametrize(
    "sentences",
    [
        ['He said "stop." ', "Then he left."],
        ["Dijo «basta.» ", "Y se fue."],
        ["Stop. ", '"Why?" she asked.'],
        ["「はい。」", "次。"],
    ],
)
def test_a_closing_quote_stays_with_its_sentence(sentences):
    found = ["".join(sentence) for sentence in words("".join(sentences))]
    assert found == [sentence.replace(" ", "") for sentence in sentences]


def test_tokens_and_sentences():
    assert words("Add 2.5ml X-gal. Mix!\nsee fig. 2 of EE. UU. hoy") == [
        ["Add", "2.5ml", "X-gal", "."],
        ["Mix", "!"],
        ["see", "fig", ".", "2", "of", "EE", ".", "UU", ".", "hoy"],
    ]
    assert words("Title\r\nMix the\r\nflour\n\nand") == [
        ["Title"],
        ["Mix", "the", "flour"],
        ["and"],
    ]
    assert words("2.5ml X-gal", "fine") == [["2.5", "ml", "X", "-", "gal"]]
    assert words("हिन्दी भाषा") == [["हिन्दी", "भाषा"]]
    assert words("中文。好") == [["中", "文", "。"], ["好"]]


@quick
@given(st.text(AWKWARD + ".-\n", max_size=40), st.sampled_from(["words", "fine"]))
def test_tokens_cover_all_but_white_space(text, tokenizer):
    assert "".join(map("".join, words(text, tokenizer))) == "".join(text.split())


def test_composed_and_combining_accents_are_one_word():
    tokens = analysed(["vías", unicodedata.normalize("NFD", "vías"), "vias"], "es")
    assert len(tokens) == 3
    assert tokens["word"][0] == tokens["word"][1] != tokens["word"][2]
    assert len(set(analysed(["vías", "vias"], "es", strip_accents=True)["word"])) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"tokenizer": "fine"},
        {"remove_punctuation": True},
        {"remove_stop_words": True},
        {"strip_accents": True},
        {"stem": False},
        {"collocations": 2},
        {"one_hot": False},
        {"lexicon": False},
        {"terms": ["butter", "olive oil"]},
    ],
)
def test_each_option_changes_the_scores_and_keeps_the_offsets(options):
    texts = [*texts_of(TEST), "Héat 2eggs.", "Heat the butter, in a pan."]
    plain, changed = (
        plain_pipeline(**chosen).fit(texts_of(TRAIN), TRAIN).transform(texts)
        for chosen in ({}, options)
    )
    assert fingerprint(plain) != fingerprint(changed)
    assert {("Heat", "Action"), ("pan", "Tool")} <= found(changed[-1])


@pytest.mark.parametrize("language", ["en", "EN-gb", "fi", "sw", None])
def test_any_language_works(language):
    pipeline = plain_pipeline(language, remove_stop_words=True).fit(texts_of(TRAIN), TRAIN)
    assert "the" in pipeline[0].function_words_
    assert pipeline.score(texts_of(TEST), TEST) > 0.75


def test_spanish_word_classes():
    sentence = "La causa común causa una tos seca al respirar rápidamente y los cuidados curan"
    expected = """determiner noun adjective verb determiner noun adjective preposition infinitive
        adverb-like coordinator determiner noun verb"""
    assert analysed([sentence], "es")["class"].tolist() == ids_of(expected.split()).tolist()


def test_each_stemmer_exists():
    assert all(stem("abc", language) for language in STEMMERS)
    assert stem("respiratorias", "es") == stem("respiratorio", "es")


def test_terms_match_whatever_their_case_and_inflection():
    terms = {"food": ["Olive oils", "B12"], "tool": {"wok"}}
    marks = analysed(["olive oil wok olive B12 B13"], terms=terms)["term"].tolist()
    assert len(set(marks)) == 5
    assert marks[3] == marks[5] == analysed(["a"], terms=terms)["term"][0]


def test_terms_tell_unseen_words_apart():
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("bcdfghjk"), 7)) for _ in range(60)]
    gold = [marked(f"Use [{name}|{'AB'[number % 2]}].") for number, name in enumerate(names)]
    pipeline = plain_pipeline(terms=names[::2]).fit(texts_of(gold[:40]), gold[:40])
    assert pipeline.predict(texts_of(gold[40:])) == gold[40:]


def test_a_training_text_does_not_find_its_own_labels_in_the_lexicon():
    gold = [*TRAIN, marked("[Flambé|Action] it, and [flambé|Action] it.")]
    analyzer = TextAnalyzer("en")
    in_training = analyzer.fit_transform(texts_of(gold), gold).tokens["known-word"][-3]
    known, unknown = analyzer.transform(["flambé xyzzy"]).tokens["known-word"]
    assert in_training == unknown != known


def test_what_cannot_be_learned_is_counted_and_said_once():
    text = "red and green peppers.\nChop them"
    spans = [[(0, 3), (14, 21)], (8, 11), (14, 27), (23, 27), (23, 27), (28, 32)]
    odd = Document(text, [KeyPhrase(span, "X") for span in spans], [Relation("r", 5, 1)])
    pipeline = plain_pipeline()
    with pytest.warns(UnlearnableAnnotationWarning, match="discontinuous phrases: 1") as caught:
        pipeline.fit(texts_of([*TRAIN, odd]), [*TRAIN, odd])
    assert len(caught) == 1
    assert pipeline[0].unlearnable_ == {
        "discontinuous phrases": 1,
        "phrases that start or end off a token's edge": 1,
        "phrases across sentences": 1,
        "phrases on the span of another": 1,
        "relations across sentences": 1,
    }
    with warnings.catch_warnings(action="error"):
        pipeline.fit(texts_of(TRAIN), TRAIN)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "Spanish"}, "ISO 639"),
        ({"tokenizer": "spaces"}, "tokenizer must be one of"),
        ({"collocations": True}, "whole number"),
        ({"terms": "butter"}, "list of strings"),
        ({"pos": True}, "need a spacy_model with pos"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TextAnalyzer(**options).fit(texts_of(TRAIN), TRAIN)


@needs_spacy
@pytest.mark.parametrize(
    "options", [{"pos": True}, {"pos_patterns": 2}, {"dependencies": True}, {"vectors": 4}]
)
def test_each_spacy_option_changes_the_scores(options):
    texts = ["La fiebre afecta las vías respiratorias.", ""]
    plain, changed = (
        plain_pipeline("es", spacy_model=SPACY_MODEL, **chosen)
        .set_params(keyphraseclassifier__estimator=MultinomialNB())
        .fit(texts_of(SPANISH), SPANISH)
        for chosen in ({}, options)
    )
    assert fingerprint(plain.transform(texts)) != fingerprint(changed.transform(texts))
    assert ("vías respiratorias", "Concept") in found(changed.predict(texts)[0])
    assert changed.predict([""]) == [Document("")]


@needs_spacy
def test_heads_survive_the_removal_of_tokens_and_a_sentence_is_parsed_once():
    analyzer = TextAnalyzer(
        "es", spacy_model=SPACY_MODEL, dependencies=True, remove_stop_words=True
    ).fit(texts_of(SPANISH), SPANISH)
    text = "El asma afecta las vías respiratorias"
    assert analyzer.transform([text]).tokens.head.tolist() == [1, 1, 1, 2]
    misses = parsing.parse.cache_info().misses
    analyzer.set_params(remove_stop_words=False).transform([text])
    assert parsing.parse.cache_info().misses == misses
