import json
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import pytest
from annotated import AWKWARD, annotations_of, quick, save, triples, words
from hypothesis import given
from hypothesis import strategies as st
from knowledge import marked

from sklearn_pge.nlp import Document, KeyPhrase, Relation, read_jsonl, write_jsonl

pytestmark = pytest.mark.filterwarnings("error")

FORMATS = ["doccano", "prodigy", "label-studio"]
EXPECTED = marked("[Ana Paz|PER] left [Oslo|LOC].", ("from", 0, 1))
TEXT = EXPECTED.text
ANA = {"start": 0, "end": 7, "token_start": 0, "token_end": 1, "label": "PER"}
OSLO = {"start": 13, "end": 17, "token_start": 3, "token_end": 3, "label": "LOC"}


def region(key, start, end, *labels, text=TEXT):
    value = {"start": start, "end": end, "text": text[start:end], "labels": labels}
    return {"id": key, "type": "labels", "from_name": "label", "to_name": "text", "value": value}


def task(*results, text=TEXT, **annotation):
    return {"id": 7, "data": {"text": text}, "annotations": [{"result": results, **annotation}]}


def link(source, target, direction="right"):
    ends = {"from_id": source, "to_id": target}
    return {"type": "relation", "direction": direction, "labels": ["from"], **ends}


REGIONS = region("a", 0, 7, "PER"), region("b", 13, 17, "LOC")
RECORDS = {
    "doccano": {
        "id": 7,
        "text": TEXT,
        "entities": [
            {"id": 41, "label": "PER", "start_offset": 0, "end_offset": 7},
            {"id": 40, "label": "LOC", "start_offset": 13, "end_offset": 17},
        ],
        "relations": [{"id": 1, "from_id": 41, "to_id": 40, "type": "from"}],
        "Comments": [],
    },
    "prodigy": {
        "text": TEXT,
        "meta": {"source": "news"},
        "spans": [ANA, OSLO],
        "relations": [
            {"head": 1, "child": 3, "head_span": ANA, "child_span": OSLO, "label": "from"}
        ],
        "answer": "accept",
    },
    "label-studio": task(link("a", "b"), *REGIONS),
}


def read(folder, *records, **options):
    content = "".join(json.dumps(record) + "\n" for record in records)
    return read_jsonl(save(folder, {"a.jsonl": content}), **options)[1]


@pytest.mark.parametrize(
    "record",
    [
        *RECORDS.values(),
        RECORDS["prodigy"] | {"relations": [{"head": 1, "child": 3, "label": "from"}]},
        task(*REGIONS, link("b", "a", "left"), {"type": "choices", "value": {"choices": ["x"]}}),
        RECORDS["label-studio"] | {"data": {"body": TEXT, "year": 2020}},
    ],
)
def test_each_tool_gives_the_same_document(tmp_path, record):
    assert read(tmp_path, record) == [EXPECTED]


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "label": [[0, 7, "PER"], [13, 17, "LOC"]]},
        {"data": TEXT, "labels": [[0.0, 7.0, "PER"], [13, 17, "LOC"]]},
        {"text": TEXT, "spans": [ANA, OSLO, {"start": 8, "end": 12, "answer": "reject"}]},
        {"text": TEXT, "ner": [r["value"] for r in REGIONS], "annotator": 1},
    ],
)
def test_exports_without_relations(tmp_path, record):
    assert read(tmp_path, record) == [replace(EXPECTED, relations=())]


@pytest.mark.parametrize(
    "layout",
    [
        lambda records: json.dumps(records, indent=2),
        lambda records: "\ufeff" + "\r\n\r\n".join(map(json.dumps, records)),
    ],
)
def test_layouts_of_the_file(tmp_path, layout):
    save(tmp_path, {"a.json": layout(list(RECORDS.values()))})
    assert read_jsonl(tmp_path) == ([TEXT] * 3, [EXPECTED] * 3)


def test_relations_both_ways_and_to_a_plain_token(tmp_path):
    (both,) = read(tmp_path, task(*REGIONS, link("a", "b", "bi")))
    assert both.relations == (Relation("from", 0, 1), Relation("from", 1, 0))
    left = {"start": 8, "end": 12, "label": None}
    relations = [{"head_span": left, "child_span": ANA, "label": "who"}]
    (plain,) = read(tmp_path, RECORDS["prodigy"] | {"relations": relations})
    assert triples(plain) == [("left", "who", "Ana Paz")]


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (RECORDS["prodigy"] | {"answer": "reject"}, "its answer is 'reject'"),
        (task(was_cancelled=True), "it was skipped"),
        ({"data": {"text": TEXT}, "predictions": [{"result": REGIONS}]}, "nobody has annotated"),
    ],
)
def test_what_is_no_example_is_left_out_with_a_warning(tmp_path, record, reason):
    with pytest.warns(UserWarning, match=rf"a\.jsonl, line 2: .*{reason}"):
        assert read(tmp_path, RECORDS["label-studio"], record) == [EXPECTED]


def test_the_ground_truth_wins(tmp_path):
    record = task(*REGIONS, link("a", "b"), ground_truth=True)
    record["annotations"].append({"result": [], "updated_at": "2030"})
    with pytest.warns(UserWarning, match="of 2 annotations"):
        assert read(tmp_path, record) == [EXPECTED]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"body": TEXT}, "found no 'text'.*text_key"),
        ({"text": TEXT, "label": [[13, 40, "LOC"]]}, r"the span \(13, 40\)"),
        ({"text": TEXT, "label": [[7, 0, "LOC"]]}, r"The span \(7, 0\)"),
        ({"text": TEXT, "label": [["0", "7", "PER"]]}, "not a record"),
        ({"text": TEXT, "spans": [OSLO | {"text": "Bonn"}]}, ".* is 'Oslo', not 'Bonn'"),
        ({"text": TEXT, "spans": [OSLO], "tokens": [OSLO | {"text": "Bonn"}]}, ".* not 'Bonn'"),
        (task(*REGIONS, link("a", "z")), "a relation names the id 'z'"),
        ({"text": None}, "not a record"),
        (3, "not a record"),
    ],
)
def test_faults_give_file_and_line(tmp_path, record, message):
    with pytest.raises(ValueError, match=rf"a\.jsonl, line 2: {message}"):
        read(tmp_path, RECORDS["doccano"], record)


@pytest.mark.parametrize("span", [[3, 7, "X"], [1, 5, "X"]])
def test_a_span_without_a_quote_that_looks_shifted(tmp_path, span):
    with pytest.warns(UserWarning, match=r"a\.jsonl, line 1: .* looks shifted"):
        read(tmp_path, {"text": TEXT, "label": [span]})


def test_a_line_that_is_not_json(tmp_path):
    with pytest.raises(ValueError, match=r"a\.jsonl, line 3: not JSON"):
        read_jsonl(save(tmp_path, {"a.jsonl": '{"text": "a"}\n\n{"text": \n'}))


@pytest.mark.parametrize(
    "span", [[3, 7, "LOC"], {"start": 3, "end": 7, "label": "LOC", "text": "Oslo"}]
)
def test_offsets_in_utf_16_units(tmp_path, span):
    record = {"text": "\U0001f600 Oslo sleeps", "spans": [span]}
    with pytest.raises(ValueError, match=r"line 1: .*UTF-16"):
        read(tmp_path, record)
    (document,) = read(tmp_path, record, offsets="utf-16")
    assert words(document) == ["Oslo"]
    write_jsonl(document, tmp_path / "b.jsonl", offsets="utf-16")
    assert json.loads((tmp_path / "b.jsonl").read_text("utf-8"))["label"] == [[3, 7, "LOC"]]


def test_offsets_whose_unit_nothing_shows(tmp_path):
    with pytest.warns(UserWarning, match="UTF-16"):
        read(tmp_path, {"text": "\U0001f600我住在北京市里面", "label": [[4, 6, "LOC"]]})


def test_a_browser_counts_a_windows_line_end_once(tmp_path):
    (document,) = read(tmp_path, {"text": "Hello\r\nOslo sleeps", "label": [[6, 10, "LOC"]]})
    assert words(document) == ["Oslo"]


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_is_written_as_its_tool_writes_it(tmp_path, form):
    write_jsonl(read(tmp_path, RECORDS[form]), tmp_path / "b.json", form)
    (record,) = json.loads((tmp_path / "b.json").read_text())
    for name in RECORDS[form].keys() - {"entities", "annotations"}:
        if (form, name) != ("doccano", "relations"):
            assert record[name] == RECORDS[form][name]
    assert read_jsonl(tmp_path / "b.json")[1] == [EXPECTED]


@pytest.mark.parametrize("form", FORMATS[1:])
def test_scores_travel(tmp_path, form):
    document = Document("a", [KeyPhrase((0, 1), "X", 0.75)], [Relation("r", 0, 0, 0.5)])
    write_jsonl(document, tmp_path / "a.jsonl", form)
    (back,) = read_jsonl(tmp_path)[1]
    assert (back.phrases[0].score, back.relations[0].score) == (0.75, 0.5)


@pytest.mark.parametrize("form", FORMATS)
@quick
@given(st.text(AWKWARD + "\n", min_size=1).flatmap(annotations_of))
def test_any_document_survives_a_write_and_a_read(form, document):
    if len(set(document.phrases)) < len(document.phrases):
        document = Document(document.text, set(document.phrases))
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "a.jsonl")
        if any(phrase.start == phrase.end for phrase in document.phrases):
            with pytest.raises(ValueError, match="cannot hold"):
                write_jsonl(document, path, form)
            return
        write_jsonl(document, path, form, offsets="utf-16")
        assert read_jsonl(path, offsets="utf-16")[1] == [document]
