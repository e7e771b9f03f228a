import tempfile
import unicodedata
from dataclasses import replace

import pytest
from annotated import AWKWARD, EXAMPLE_CORPUS, annotations_of, quick, save, triples, words
from hypothesis import given
from hypothesis import strategies as st

from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation
from sklearn_pge.nlp.io.brat import read_brat, write_brat

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "Mix saut\u00e9ed red and green peppers.\nThen chill them.\n"
ANN = """\
T1\tAction 0 3\tMix
T2\tFood 12 15;26 33\tred peppers
T3\tFood 20 33\tgreen peppers
T7\tAction 40 45\tchill
T5\tFood 46 50\tthem
T6\tHeat 4 9\tsaut\u00e9
E1\tAction:T1 Theme:T2 Theme2:T3
E2\tAction:T7 Theme:T5 After:E1
R1\tstate Arg1:T2 Arg2:T6\t
R2\tcause Arg2:T6 Arg1:T2
*\tEquiv T2 T3 T5
A1\tOptional E2
A2\tConfidence R1 High
M1\tNegation E1
N1\tReference T3 Plants:42\tCapsicum
#1\tAnnotatorNotes T3\tany colour will do
"""


def read(folder, text=TEXT, ann=ANN):
    (document,) = read_brat(save(folder, {"a.txt": text, "a.ann": ann}))[1]
    return document


def rewritten(document, folder):
    write_brat([document], folder / "out")
    assert read_brat(folder / "out")[1] == [document]
    return (folder / "out" / "a.ann").read_text(encoding="utf-8")


def test_every_kind_of_line(tmp_path):
    document = read(tmp_path)
    assert (document.text, document.name) == (TEXT, "a")
    assert words(document) == ["Mix", "red peppers", "green peppers", "chill", "them", "saut\u00e9"]
    assert document.phrases[1] == KeyPhrase([(12, 15), (26, 33)], "Food")
    assert triples(document) == [
        ("Mix", "Theme", "red peppers"),
        ("Mix", "Theme", "green peppers"),
        ("chill", "Theme", "them"),
        ("chill", "After", "Mix"),
        ("red peppers", "state", "saut\u00e9"),
        ("red peppers", "cause", "saut\u00e9"),
        ("red peppers", "Equiv", "green peppers"),
        ("green peppers", "Equiv", "them"),
    ]
    assert rewritten(document, tmp_path) == ANN


def test_lines_may_point_forwards_and_numbered_args_are_distinct_roles(tmp_path):
    document = read(tmp_path, "a b", "E1\tX:T1 Arg1:T2 Arg2:T2\nT1\tX 0 1\ta\nT2\tY 2 3\n")
    assert triples(document) == [("a", "Arg1", "b"), ("a", "Arg2", "b")]


SAVED_AS = {
    "windows": lambda content: content.replace("\n", "\r\n"),
    "byte order mark": lambda content: "\ufeff" + content,
    "both": lambda content: "\ufeff" + content.replace("\n", "\r\n"),
    "no final newline": lambda content: content.rstrip("\n"),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("which", ["txt", "ann", "txt ann"])
def test_files_as_editors_save_them(tmp_path, form, which):
    clean = read(tmp_path)
    saved = [SAVED_AS[form](c) if k in which else c for k, c in [("txt", TEXT), ("ann", ANN)]]
    document = read(tmp_path, *saved)
    assert (document.phrases, document.relations) == (clean.phrases, clean.relations)
    assert words(document) == words(clean)


@pytest.mark.parametrize(
    "ann",
    [
        "\n" + ANN.replace("\n", "\n \n"),
        ANN.replace("\t", "  "),
        ANN.replace("\n", " \t\n"),
        ANN.replace("green peppers", "green\u00a0\tpeppers").replace("red pep", "red  pep"),
        unicodedata.normalize("NFD", ANN),
    ],
)
def test_white_space_and_accent_forms_in_the_annotations(tmp_path, ann):
    assert read(tmp_path, ann=ann) == read(tmp_path)


def test_offsets_that_count_carriage_returns_and_the_mark(tmp_path):
    text = "\ufeffBoil.\r\nChill.\r\n"
    document = read(tmp_path, text, "T1\tX 1 5\tBoil\r\nT2\tX 8 13\tChill\r\n")
    assert (document.text, words(document)) == (text, ["Boil", "Chill"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("T9\tFood 21 26\tgreen", "T9 quotes 'green', but .* 'reen '"),
        ("T9\tFood 46 99\tthem.", "T9 .* ends at 52"),
        ("T9\tFood 9 4\tx", r"The span \(9, 4\)"),
        ("T1\tAction 0 3\tMix", "the id T1 is used twice"),
        ("T9\tFood 4\tx", "expected 'T9<tab>Type 0 4<tab>text'"),
        ("R9\tr Arg1:T1", "expected"),
        ("R9\tr Arg1:T1 Arg2:T99", "no annotation has the id T99"),
        ("E9\tAction:T1 Theme:E99", "no annotation has the id E99"),
        ("*\tEquiv T1 T99", "no annotation has the id T99"),
        ("E9\tAction:E9", "the trigger E9 is not a phrase"),
        ("R9\tr Arg1:T1 Arg2:A1", "A1 is neither a phrase nor an event"),
    ],
)
def test_faults_give_file_and_line(tmp_path, line, message):
    with pytest.raises(ValueError, match=rf"a\.ann, line 18: {message}"):
        read(tmp_path, ann=f"{ANN}\n{line}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (unicodedata.normalize("NFD", TEXT), "decomposed"),
        (TEXT.replace("\n", "  \n"), "spaces were added"),
        (TEXT.replace("\n", "\n\n"), "blank lines were added"),
        ("Now: " + TEXT, "edited"),
    ],
)
def test_a_text_changed_after_annotation_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=rf"a\.ann, line \d+: .*{cause}"):
        read(tmp_path, text)


def test_other_encodings_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"a\.ann, line 6: not UTF-8"):
        read(tmp_path, ann=ANN.encode("cp1252"))
    with pytest.raises(ValueError, match=r"a\.txt, line 1: not UTF-8"):
        read(tmp_path, TEXT.encode("utf-16"))


@pytest.mark.parametrize("stray", ["25 \u00b5mol of light", "T4 ligase", "A1 steak sauce", "# x"])
def test_a_stray_line_is_kept_with_a_warning(tmp_path, stray):
    clean = read(tmp_path)
    ann = ANN.replace("E1\t", f"{stray}\nE1\t")
    with pytest.warns(UserWarning, match=r"a\.ann, line 7: .* is not an annotation"):
        document = read(tmp_path, ann=ann)
    assert document == clean
    write_brat(document, tmp_path / "b.ann")
    assert (tmp_path / "b.ann").read_text(encoding="utf-8") == ann


@pytest.mark.parametrize(
    "line", ["A9\tOptional T4", "N9\tReference T4 Plants:1\tx", "#9\tAnnotatorNotes T4\tgone"]
)
def test_a_line_about_something_that_is_gone(tmp_path, line):
    clean = read(tmp_path)
    with pytest.warns(UserWarning, match=r"a\.ann, line 17: .* is about T4"):
        document = read(tmp_path, ann=f"{ANN}{line}\n")
    assert document == clean
    edited = replace(document, phrases=[*document.phrases, KeyPhrase((35, 39), "Time")])
    assert line not in rewritten(edited, tmp_path)  # where the new phrase is T4


def test_text_behind_the_quote(tmp_path):
    clean = read(tmp_path)
    with pytest.warns(UserWarning, match=r"a\.ann, line 1: .* behind its quote"):
        assert read(tmp_path, ann=ANN.replace("\tMix", "\tMix\t0.9\tchecked")) == clean


def test_offsets_in_utf_16_units(tmp_path):
    with pytest.raises(ValueError, match=r"a\.ann, line 1: .*UTF-16"):
        read(tmp_path, "\U0001f600 Boil it", "T1\tAction 3 7\tBoil\n")


def test_a_phrase_across_a_line_break_is_written_in_pieces(tmp_path):
    write_brat(Document("olive \r\n oil", [KeyPhrase((0, 12), "Food")]), tmp_path / "a.ann")
    assert (tmp_path / "a.ann").read_text() == "T1\tFood 0 5;9 12\tolive oil\n"


def test_folders(tmp_path):
    for name in "n10", "n2", "sub/v1.2", ".hidden/n1":
        save(tmp_path / "in", {f"{name}.txt": name, f"{name}.ann": "", "annotation.conf": ""})
    texts, documents = read_brat(str(tmp_path / "in"))
    assert texts == [document.name for document in documents] == ["n2", "n10", "sub/v1.2"]
    write_brat(documents, tmp_path / "out")
    for suffix in "txt", "ann":
        assert read_brat(tmp_path / "out" / "sub" / f"v1.2.{suffix}")[0] == ["sub/v1.2"]


def test_absent_files(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file or folder"):
        read_brat(tmp_path / "nowhere")
    with pytest.raises(FileNotFoundError, match=r"no \.ann or \.txt"):
        read_brat(tmp_path)
    with pytest.warns(UserWarning, match=r"a\.txt has no a\.ann"):
        assert read_brat(save(tmp_path, {"a.txt": "raw"}))[1] == [Document("raw")]
    with pytest.raises(FileNotFoundError, match=r"b\.ann has no text"):
        read_brat(save(tmp_path, {"b.ann": ""}))


def test_a_relabelled_phrase_keeps_its_id_event_and_attributes(tmp_path):
    document = read(tmp_path)
    edited = replace(document, phrases=[KeyPhrase((0, 3), "Stir"), *document.phrases[1:]])
    expected = ANN.replace("T1\tAction", "T1\tStir").replace("Action:T1", "Stir:T1")
    assert rewritten(edited, tmp_path) == expected


def test_removing_a_phrase_removes_only_what_hangs_on_it(tmp_path):
    document = read(tmp_path)
    relations = [r for r in document.relations if 5 not in (r.source, r.target)]
    edited = replace(document, phrases=document.phrases[:5], relations=relations)
    kept = [line for line in ANN.splitlines() if line[:2] not in ("T6", "R1", "R2", "A2")]
    assert rewritten(edited, tmp_path).splitlines() == kept


def test_added_items_get_unused_ids_and_a_removed_argument_leaves_its_event(tmp_path):
    document = read(tmp_path)
    edited = replace(
        document,
        phrases=[*document.phrases, KeyPhrase((35, 39), "Time")],
        relations=[*document.relations[1:], Relation("when", 3, 6)],
    )
    assert set(rewritten(edited, tmp_path).splitlines()) - set(ANN.splitlines()) == {
        "T4\tTime 35 39\tThen",
        "E1\tAction:T1 Theme2:T3",
        "R3\twhen Arg1:T7 Arg2:T4",
    }


def test_quotes_follow_a_replaced_text(tmp_path):
    edited = replace(read(tmp_path), text=TEXT.replace("green", "XXXXX"))
    assert "green" not in rewritten(edited, tmp_path)


def test_no_document_overwrites_another(tmp_path):
    names = ["a", "A", "a-1", None, None, "document-1"]
    write_brat([Document(str(i), name=name) for i, name in enumerate(names)], tmp_path)
    assert sorted(read_brat(tmp_path)[0]) == list("012345")
    assert len({path.name.casefold() for path in tmp_path.iterdir()}) == 12


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (Document("tea", [KeyPhrase((0, 3))]), "'tea' has none"),
        (Document("tea", [KeyPhrase((0, 3), "hot drink")]), "one word"),
        (Document("tea", [KeyPhrase((0, 3), "X")], [Relation("a\nb", 0, 0)]), "one word"),
        (Document("tea", name="../tea"), "outside"),
        ("tea", "must hold Documents"),
    ],
)
def test_what_cannot_be_written_leaves_no_file(tmp_path, document, message):
    with pytest.raises((ValueError, TypeError), match=message):
        write_brat([Document("fine"), document], tmp_path / "out")
    assert not list(tmp_path.iterdir())


@quick
@given(st.lists(st.text(AWKWARD + "\r\n").flatmap(lambda t: annotations_of(t, 3)), min_size=1))
def test_any_documents_survive_a_write_and_a_read(documents):
    with tempfile.TemporaryDirectory() as folder:
        write_brat(documents, folder)
        for read, written in zip(read_brat(folder)[1], documents, strict=True):
            assert (read.text, read.relations) == (written.text, written.relations)
            for phrase, original in zip(read.phrases, written.phrases, strict=True):
                quote, expected = phrase.text_in(read.text), original.text_in(read.text)
                assert (quote.split(), phrase.label) == (expected.split(), original.label)
                assert phrase == original or {"\r", "\n"} & set(expected)


@quick
@given(st.data())
def test_any_edit_survives_a_write_and_a_read(data):
    with tempfile.TemporaryDirectory() as folder:
        old = read(folder)
        order = data.draw(st.lists(st.integers(0, 5), unique=True))
        relations = [
            Relation(r.label, order.index(r.source), order.index(r.target))
            for r in old.relations
            if {r.source, r.target} <= set(order) and data.draw(st.booleans())
        ]
        edited = replace(old, phrases=[old.phrases[row] for row in order], relations=relations)
        write_brat([edited], folder)
        (document,) = read_brat(folder)[1]
    assert document.phrases == edited.phrases
    assert sorted(triples(document)) == sorted(triples(edited))


def test_example_corpus():
    texts, documents = read_brat(EXAMPLE_CORPUS)
    assert (len(texts), sum(text.count("\n") for text in texts)) == (20, 80)
    assert ("olive oil", "made-from", "olive") in triples(documents[1])


def test_wet_lab_protocols_survive_a_read_and_a_write(data_dir, tmp_path):
    corpus = data_dir / "wet-lab-protocols"
    with pytest.warns(UserWarning, match=r"protocol_352\.ann, line 97") as caught:
        _, documents = read_brat(corpus)
    assert len(caught) == 1
    assert sum(len(document.phrases) for document in documents) == 47771
    write_brat(documents, tmp_path)
    for original in [*corpus.rglob("*.ann"), *corpus.rglob("*.txt")]:
        assert (tmp_path / original.relative_to(corpus)).read_bytes() == original.read_bytes()
