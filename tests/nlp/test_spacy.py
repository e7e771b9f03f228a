import tempfile
from pathlib import Path

import joblib
import pytest
from annotated import AWKWARD, annotations_of, quick, triples
from hypothesis import given, settings
from hypothesis import strategies as st
from knowledge import found, marked, plain_pipeline, recipes, texts_of

from sklearn_pge.nlp import Document, KeyPhraseTagger, add_to_spacy, read_spacy, write_spacy

spacy = pytest.importorskip("spacy")

TRAIN, TEST = recipes()
TEXT = "Heat the olive oil in a pan."


@pytest.fixture(scope="module")
def pipeline():
    return plain_pipeline().fit(texts_of(TRAIN + TEST), TRAIN + TEST)


def test_entities_span_groups_and_the_relations_of_the_tutorial(tmp_path):
    doc = spacy.blank("en")("Ana  left New York.")
    doc.ents = [doc.char_span(0, 3, "PER"), doc.char_span(10, 18, "LOC")]
    doc.spans["parts"] = [doc.char_span(14, 18, "LOC"), doc.ents[0]]
    doc.user_data["._.", "rel", None, None] = {(0, 3): {"from": 1.0, "to": 0.0}}
    spacy.tokens.DocBin(docs=[doc], store_user_data=True).to_disk(tmp_path / "a.spacy")
    (everything,) = read_spacy(tmp_path)[1]
    assert sorted(found(everything)) == [("Ana", "PER"), ("New York", "LOC"), ("York", "LOC")]
    assert triples(everything) == [("Ana", "from", "New York")]
    expected = marked("[Ana|PER]  left [New York|LOC].", ("from", 0, 1))
    assert read_spacy(tmp_path, spans_key="ents")[1] == [expected]
    with pytest.raises(ValueError, match=r"one of \['ents', 'parts'\]"):
        read_spacy(tmp_path, spans_key="sc")


def test_a_plain_docbin_and_a_file_that_is_none(tmp_path):
    spacy.tokens.DocBin(docs=[spacy.blank("en")("Hi")]).to_disk(tmp_path / "a.spacy")
    assert read_spacy(tmp_path)[1] == [Document("Hi")]
    (tmp_path / "b.spacy").write_text("text")
    with pytest.raises(ValueError, match=r"b\.spacy is not a DocBin"):
        read_spacy(tmp_path)


def test_spacy_trains_on_what_is_written(tmp_path):
    write_spacy(marked("[Oslo|LOC]s fjord isn't [Bo|PER]'s."), tmp_path / "a.spacy", language="en")
    (example,) = spacy.training.Corpus(tmp_path / "a.spacy")(spacy.blank("en"))
    assert [(e.text, e.label_) for e in example.reference.ents] == [("Oslo", "LOC"), ("Bo", "PER")]
    assert [token.text for token in example.reference][:5] == ["Oslo", "s", "fjord", "is", "n't"]


@settings(quick, max_examples=15)
@given(st.lists(st.text(AWKWARD + "\n").flatmap(annotations_of), max_size=10))
def test_any_documents_survive_a_write_and_a_read(documents):
    documents = [
        d
        for d in documents
        if all(p.start < p.end for p in d.phrases) and len(set(d.phrases)) == len(d.phrases)
    ]
    with tempfile.TemporaryDirectory() as folder:
        write_spacy(documents + TEST, Path(folder, "a.spacy"))
        assert read_spacy(folder)[1] == documents + TEST


def test_the_component_gives_what_the_pipeline_predicts(pipeline):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": p} for p in ("in", "oil")])
    add_to_spacy(nlp, pipeline)
    doc, empty = nlp.pipe([TEXT, ""])
    (expected,) = pipeline.predict([TEXT])
    assert [e.text for e in doc.ents] == ["Heat", "olive oil", "in", "pan"]
    assert [(s.start_char, s.label_, s._.score) for s in doc.spans["sc"]] == [
        (p.start, p.label, p.score) for p in expected.phrases
    ]
    assert doc._.relations == [(r.label, r.source, r.target, r.score) for r in expected.relations]
    assert doc._.relations
    assert not empty.ents


def test_the_component_is_saved_with_its_pipeline(pipeline, tmp_path):
    joblib.dump(pipeline, tmp_path / "pipeline.joblib")
    add_to_spacy(spacy.blank("en"), pipeline)  # registers the factory, as installing does
    nlp = spacy.blank("en")
    nlp.add_pipe("sklearn_pge", config={"path": str(tmp_path / "pipeline.joblib")})
    nlp.to_disk(tmp_path / "saved")
    (tmp_path / "pipeline.joblib").unlink()
    assert [e.text for e in spacy.load(tmp_path / "saved")(TEXT).ents] == [
        "Heat",
        "olive oil",
        "pan",
    ]


def test_the_component_splits_a_token_at_a_phrases_edge():
    gold = [
        marked(f"[{city}|LOC]{end} 왔다") for city in ("서울", "부산", "대구") for end in "에로"
    ]
    nlp = spacy.blank("xx")
    add_to_spacy(nlp, KeyPhraseTagger().fit(texts_of(gold * 3), gold * 3))
    doc = nlp("서울에 왔다")
    assert (doc.text, [e.text for e in doc.ents]) == ("서울에 왔다", ["서울"])
