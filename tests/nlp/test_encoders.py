import json
import pickle
import shutil
import tempfile
import unicodedata
from collections import Counter

import numpy as np
import pytest
from annotated import AWKWARD, quick
from hypothesis import given
from hypothesis import strategies as st
from knowledge import fingerprint, inputs, needs_transformers, recipes, save_tiny_model, texts_of
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from sklearn_pge import Grammar, GrammarSearchCV
from sklearn_pge.nlp import (
    ConditionalRandomField,
    HiddenMarkovModel,
    JointExtractor,
    KeyPhraseClassifier,
    KeyPhraseTagger,
    NeuralNetwork,
    RelationExtractor,
    TextAnalyzer,
    TextEncoder,
    ehealth_f1,
    knowledge_grammar,
    read_tass,
)
from sklearn_pge.nlp.models import encoders

pytestmark = [
    needs_transformers,
    pytest.mark.filterwarnings("ignore::sklearn_pge.nlp.UnlearnableAnnotationWarning"),
]

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TRAIN, TEST = recipes()


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


def representation(encoder, **options):
    steps = make_pipeline(TextAnalyzer("en", **options), TextEncoder(encoder))
    return steps.fit(texts_of(TRAIN[:2]), TRAIN[:2])


def vectors(steps, text):
    return steps.transform([text]).tokens.all_vectors()


def test_vectors_and_attention_are_those_of_each_words_pieces():
    import torch

    words = ["La", "hiperbilirrubinemia", "afecta", "al", "bebé"]
    encoder = encoders.load(MULTILINGUAL, "cpu")
    pieces = encoder.tokenizer(words, is_split_into_words=True, return_tensors="pt")
    owner = np.array(pieces.word_ids())
    assert (owner == 1).sum() > 2
    with torch.no_grad():
        output = encoder.model(**pieces, output_hidden_states=True, output_attentions=True)
    states = np.mean([torch.layer_norm(h[0], [384]).numpy() for h in output.hidden_states[6:11]], 0)
    heads = np.concatenate([layer[0].numpy() for layer in output.attentions])

    encoding = representation(MULTILINGUAL).transform([" ".join(words)]).tokens.encoded.encoding
    expected = [states[owner == word].mean(axis=0) for word in range(len(words))]
    np.testing.assert_allclose(encoding.outputs[0].vectors, expected, atol=0.01)
    there = heads[:, owner == 1][:, :, (owner == 3) | (owner == 4)].sum(axis=2).mean(axis=1)
    back = [heads[:, owner == w][:, :, owner == 1].sum(axis=2).mean(axis=1) for w in (3, 4)]
    (shares,) = encoding.attention(np.array([[1, 1, 3, 4]]))
    np.testing.assert_allclose(shares, [*there, *np.mean(back, axis=0)], atol=0.01)


def test_a_long_sentence_is_read_to_its_end(tiny):
    steps = representation(tiny)
    start = "mix the flour and " * 20
    oil, egg = (steps.transform([start + end]).tokens.encoded.encoding for end in ("oil", "egg"))
    (oil,), (egg,) = oil.outputs, egg.outputs
    assert len(oil.vectors) == 81
    assert (np.linalg.norm(oil.vectors, axis=1) > 1).all()
    assert (oil.vectors[-1] != egg.vectors[-1]).any()
    # Wherever a window ends, neighbours share another.
    assert oil.attention[np.arange(80), np.arange(1, 81)].all()


def test_the_analyzers_options_change_the_tokens_but_not_what_is_read(tiny):
    text = "Add the 10ml of X-gal."
    options = [{}, {"tokenizer": "fine"}, {"remove_stop_words": True}]
    encoded = [representation(tiny, **o).transform([text]).tokens.encoded for o in options]
    assert len({id(part.encoding.outputs[0]) for part in encoded}) == 1
    words, fine, content = (part.encoding.vectors(encoded[0].projection) for part in encoded)
    np.testing.assert_allclose(words[2], fine[2:4].mean(axis=0), atol=1e-5)
    np.testing.assert_array_equal(content[1], words[2])


def test_the_way_a_text_was_typed_changes_no_vector():
    steps, text = representation(MULTILINGUAL), "El niño tomó más té."
    for typed in (
        unicodedata.normalize("NFD", text),
        text.replace(" ", " \t"),
        f"\ufeff{text}\r\n",
    ):
        np.testing.assert_array_equal(vectors(steps, typed), vectors(steps, text))


@pytest.fixture(scope="module")
def pipeline(tiny):
    steps = TextAnalyzer("en"), TextEncoder(tiny), KeyPhraseTagger(), RelationExtractor()
    return make_pipeline(*steps).fit(texts_of(TRAIN), TRAIN)


@quick
@given(st.lists(st.sampled_from([*AWKWARD, "Fry ", "oil", "[SEP]", "\ud800", "a1" * 70])))
def test_any_text_can_be_read(pipeline, parts):
    result = pipeline.transform(["".join(parts)])
    assert len(result) == 1
    assert np.isfinite(result.tokens.all_vectors()).all()


@pytest.mark.parametrize(
    "steps",
    [
        [KeyPhraseTagger(ConditionalRandomField())],
        [KeyPhraseTagger(HiddenMarkovModel())],
        [KeyPhraseTagger(NeuralNetwork(recurrent_size=8, max_epochs=1, random_state=0))],
        [KeyPhraseTagger(unit="span")],
        [KeyPhraseClassifier()],
        [RelationExtractor()],
        [JointExtractor()],
    ],
    ids=repr,
)
def test_every_model_gets_the_features(tiny, steps):
    def result(*encoder):
        pipeline = make_pipeline(TextAnalyzer("en"), *encoder, *steps).fit(TRAIN, TRAIN)
        return fingerprint(pipeline.transform(TEST))

    assert result(TextEncoder(tiny)) != result()
    if isinstance(steps[0], RelationExtractor | JointExtractor):
        assert result(TextEncoder(tiny, components=0)) != result()
        assert result(TextEncoder(tiny, components=0, attention=False)) == result()


def test_an_encoder_helps_to_relate_phrases_of_the_ehealth_corpus(data_dir):
    gold = read_tass(data_dir / "ehealthkd-2018" / "develop")[1]
    train, test = gold[::2], gold[1::2]

    def score(*encoder):
        pipeline = make_pipeline(TextAnalyzer("es"), *encoder, RelationExtractor())
        return pipeline.fit(train, train).score(inputs(test, "phrases"), test)

    assert score(TextEncoder(MULTILINGUAL)) > score() + 0.01


class LoggedEncoder(TextEncoder):
    """Notes each sentence that reaches the model, in whichever process."""

    def _encode(self, X):
        encoding = super()._encode(X)

        def read(words):
            with open(f"{self.encoder}/log", "a") as log:
                log.write("".join(words) + "\n")
            return encoders.Encoder.read(encoding.model, words)

        encoding.model.read = read
        return encoding


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_search_encodes_each_sentence_once_and_leaves_no_file(tmp_path, monkeypatch, n_jobs):
    folder = save_tiny_model(tmp_path / "model")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    grammar = Grammar(
        """Pipeline := Analyzer(tokenizer="words" | "fine") Encoder(components=4 | 8) Tagger()""",
        namespace={
            "Analyzer": TextAnalyzer,
            "Encoder": LoggedEncoder(folder),
            "Tagger": KeyPhraseTagger(unit="span"),
        },
    )
    GrammarSearchCV(grammar, n_iter=4, cv=KFold(2), n_jobs=n_jobs).fit(texts_of(TRAIN), TRAIN)
    counts = Counter((tmp_path / "model" / "log").read_text().splitlines())
    assert len(counts) > 40
    # Two workers meet on a few by chance. Without sharing, each would encode them all.
    assert counts.total() - len(counts) <= len(counts) // 3 * (n_jobs - 1)
    assert not list(scratch.iterdir())


def test_a_pickle_needs_the_same_model(tmp_path, pipeline, tiny):
    loaded = pickle.loads(pickle.dumps(pipeline))
    loaded.set_params(textencoder__encoder=shutil.copytree(tiny, tmp_path / "moved"))
    assert loaded.predict(texts_of(TEST)) == pipeline.predict(texts_of(TEST))
    loaded.set_params(textencoder__encoder=save_tiny_model(tmp_path / "other", seed=1))
    with pytest.raises(ValueError, match="other weights"):
        loaded.predict(["Fry it."])
    loaded.set_params(textencoder__encoder=tmp_path / "gone")
    with pytest.raises(OSError, match=r"gone' could not be loaded"):
        loaded.predict(["Fry it."])


def test_a_models_own_code_is_not_run(tmp_path, tiny):
    folder = shutil.copytree(tiny, tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}}
    (folder / "config.json").write_text(json.dumps(own))
    with pytest.raises(OSError, match="no code of its own"):
        knowledge_grammar("en", encoder=folder)
    assert not (tmp_path / "ran").exists()


def test_a_folder_without_a_tokenizer_is_refused(tmp_path, tiny):
    shutil.copytree(tiny, tmp_path / "model", ignore=shutil.ignore_patterns("tok*", "vocab*"))
    with pytest.raises(OSError, match="tokenizer"):
        knowledge_grammar("en", encoder=tmp_path / "model")


@pytest.mark.parametrize("given", [None, "spans", "phrases"])
def test_the_grammar_begins_as_it_would_without_the_options(tiny, given):
    plain = knowledge_grammar("en", given=given).with_seed(0)
    grammar = knowledge_grammar("en", given=given, encoder=tiny, neural=True).with_seed(0)
    for own, theirs in zip(grammar.starts[:2], plain.starts[:2], strict=True):
        assert grammar.derivation(own).text == plain.derivation(theirs).text
    texts = [grammar.derivation(params).text for params in grammar.starts]
    assert len(set(texts)) == len(texts)
    dearest = max(grammar.starts, key=lambda params: len(grammar.derivation(params).text))
    pipeline = grammar.build(dearest)
    assert all(name in grammar.derivation(dearest).text for name in ("TextEncoder", "NeuralNet"))
    pipeline.set_params(**{key: 1 for key in pipeline.get_params() if key.endswith("max_epochs")})
    pipeline.fit(inputs(TRAIN, given), TRAIN)
    assert ehealth_f1(TEST, pipeline.predict(inputs(TEST, given))) > 0.85
