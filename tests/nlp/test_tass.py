import re
import tempfile
import unicodedata
from dataclasses import replace

import pytest
from annotated import annotations_of, quick, save, triples, words
from hypothesis import given
from hypothesis import strategies as st

from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation
from sklearn_pge.nlp.io.tass import read_tass, write_tass

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "El ni\u00f1o toma caf\u00e9 fr\u00edo.\nLa sal sube la tensi\u00f3n.\nNada m\u00e1s.\n"
FILES = {
    "input_a.txt": TEXT,
    "output_A_a.txt": "7\t8\t12\n2\t3\t7\n3\t13\t22\n9\t13\t17\n4\t27\t30\n5\t31\t35\n",
    "output_B_a.txt": "7\tAction\n2\tConcept\n3\tConcept\n9\tConcept\n4\tConcept\n5\tAction\n",
    "output_C_a.txt": "subject\t7\t2\ntarget\t7\t2\nis-a\t3\t9\nsubject\t5\t4\n",
}
OUTPUTS = list(FILES)[1:]


def read(folder, **changes):
    files = FILES | {f"{prefix}_a.txt": content for prefix, content in changes.items()}
    return read_tass(save(folder, files))[1]


def contents(folder):
    return {path.name: path.read_bytes().decode() for path in folder.iterdir()}


def test_a_document_for_each_sentence_in_the_order_of_the_files(tmp_path):
    first, second, third = documents = read(tmp_path)
    assert words(first) == ["toma", "ni\u00f1o", "caf\u00e9 fr\u00edo", "caf\u00e9"]
    assert [relation.label for relation in first.relations] == ["subject", "target", "is-a"]
    assert second.phrases == (KeyPhrase((3, 6), "Concept"), KeyPhrase((7, 11), "Action"))
    assert triples(second) == [("sube", "subject", "sal")]
    assert (third, third.name) == (Document("Nada m\u00e1s."), "a")
    write_tass(documents, tmp_path / "out")
    assert contents(tmp_path / "out") == FILES


@pytest.mark.parametrize(
    ("texts", "outputs"),
    [("input", "gold"), (".", "gold"), ("input/scenario1", "gold/scenario1")],
)
def test_layouts(tmp_path, monkeypatch, texts, outputs):
    clean = read(tmp_path / "flat")
    root = tmp_path / "corpus"
    save(root / texts, {"input_a.txt": TEXT})
    save(root / outputs, {name: FILES[name] for name in OUTPUTS})
    monkeypatch.chdir(root / texts)
    for path in root, root / texts / "input_a.txt", ".", "input_a.txt":
        assert read_tass(path) == (TEXT.splitlines(), clean)


def test_a_submission_takes_only_earlier_subtasks_from_the_gold(tmp_path):
    gold = read(tmp_path / "corpus")
    save(tmp_path / "run", {"output_B_a.txt": FILES["output_B_a.txt"].replace("Action", "Verb")})
    first, *_ = read_tass(tmp_path / "corpus", annotations=tmp_path / "run")[1]
    assert (words(first), first.phrases[0].label, first.relations) == (words(gold[0]), "Verb", ())
    with pytest.raises(FileNotFoundError, match="no output_A"):
        read_tass(tmp_path / "corpus", annotations=tmp_path)


@pytest.mark.parametrize("names", [list(FILES), OUTPUTS, ["input_a.txt"]])
@pytest.mark.parametrize(
    "edit",
    [
        lambda content: content.replace("\n", "\r\n"),
        lambda content: content.replace("\n", "\r"),
        lambda content: "\ufeff" + content,
        lambda content: "\ufeff" + content.replace("\n", "\r\n"),
        lambda content: content.rstrip("\n"),
        lambda content: content + "\n \n",
        lambda content: content.replace("\t", "  "),
    ],
)
def test_files_as_editors_save_them(tmp_path, edit, names):
    clean = read(tmp_path)
    assert read_tass(save(tmp_path, {name: edit(FILES[name]) for name in names}))[1] == clean


def recounted(text):
    """Return output A with offsets that count every character of a padded text."""
    rows = [row.split("\t") for row in FILES["output_A_a.txt"].splitlines()]
    moved = [(key, text.index(TEXT[int(s) : int(e)]), int(e) - int(s)) for key, s, e in rows]
    return "".join(f"{key}\t{start}\t{start + size}\n" for key, start, size in moved)


@pytest.mark.parametrize(
    "text", [TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, "\n" + TEXT.replace("\n", "\n \n")]
)
def test_offsets_that_count_carriage_returns_the_mark_or_blank_lines(tmp_path, text):
    assert read(tmp_path, input=text, output_A=recounted(text)) == read(tmp_path)


def test_blank_lines_are_written_back_so_that_offsets_fit_the_original(tmp_path):
    text = "\n" + TEXT.replace(".\nLa", ".\n\n\nLa")
    write_tass(read(tmp_path, input=text, output_A=recounted(text)), tmp_path / "out")
    changed = {"input_a.txt": text, "output_A_a.txt": recounted(text)}
    assert contents(tmp_path / "out") == FILES | changed


@pytest.mark.parametrize(
    ("task", "row", "message"),
    [
        ("A", "8\t18\t26", "line 8: the span .* is not inside one sentence"),
        ("A", "8\t500\t504", "line 8: the span .* is not inside one sentence"),
        ("A", "8\t7\t3", "line 8: .* ends before it starts"),
        ("A", "7\t0\t2", "line 8: the id 7 is used twice"),
        ("A", "8,0,2", "line 8: expected 'id start end'"),
        ("B", "8\tConcept", "line 8: no phrase has the id 8"),
        ("B", "7\tConcept", "line 8: the phrase 7 is already labelled 'Action'"),
        ("C", "is-a\t7\t8", "line 6: no phrase has the id 8"),
    ],
)
def test_faults_give_file_and_line(tmp_path, task, row, message):
    content = FILES[f"output_{task}_a.txt"] + f"\n{row}\n"
    with pytest.raises(ValueError, match=rf"output_{task}_a\.txt, {message}"):
        read(tmp_path, **{f"output_{task}": content})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"input": unicodedata.normalize("NFD", TEXT)}, "decomposed"),
        ({"input": TEXT.replace("\n", " \n")}, "spaces were added"),
        ({"input": TEXT.replace("\n", "\n\n")}, "blank lines were added"),
        ({"output_A": "7 9 13\n2 3 8\n3 14 25\n9 14 19\n4 30 33\n5 34 38\n"}, "count bytes"),
    ],
)
def test_shifted_offsets_are_refused_with_the_cause(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=rf"output_A_a\.txt, line \d: .*{cause}"):
        read(tmp_path, **changes)


def test_a_shift_of_unknown_cause_is_reported(tmp_path):
    with pytest.warns(UserWarning, match=r"output_A_a\.txt, line 5: .*' sa', which looks shifted"):
        read(tmp_path, input=TEXT.replace("La sal", "Una sal"))
    with pytest.warns(UserWarning, match="' sal', which looks shifted"):
        read(tmp_path, output_A=FILES["output_A_a.txt"].replace("27", "26"))


def test_other_encodings_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"input_a\.txt, line 1: not UTF-8"):
        read(tmp_path, input=TEXT.encode("cp1252"))


def test_absent_files_and_labels(tmp_path):
    with pytest.raises(FileNotFoundError, match="no input_<name>"):
        read_tass(tmp_path)
    with pytest.warns(UserWarning, match="has no output_A_a"):
        assert not read_tass(save(tmp_path, {"input_a.txt": TEXT}))[1][0].phrases
    with pytest.warns(UserWarning, match=r"output_A_a\.txt, line 2: no label"):
        assert read(tmp_path, output_B="7\tAction\n")[0].phrases[1].label is None
    with pytest.raises(ValueError, match="named input_<name>"):
        read_tass(tmp_path / "output_A_a.txt")


def test_a_relation_between_sentences_is_counted_and_written_back(tmp_path):
    relations = FILES["output_C_a.txt"] + "same-as\t9\t4\n"
    with pytest.warns(UserWarning, match=r"output_C_a\.txt, line 5: .*two sentences \(1 such\)"):
        documents = read(tmp_path, output_C=relations)
    write_tass(documents, tmp_path / "out")
    assert contents(tmp_path / "out")["output_C_a.txt"] == relations
    with pytest.warns(UserWarning, match="1 relation.* left out"):
        write_tass(documents[:1], tmp_path / "out")


def test_a_document_of_several_lines_is_written_line_by_line(tmp_path):
    phrases = [KeyPhrase((0, 3), "X"), KeyPhrase((5, 8), "X")]
    write_tass(Document("uno\r\ndos", phrases), tmp_path / "input_b.txt")
    assert [words(document) for document in read_tass(tmp_path)[1]] == [["uno"], ["dos"]]


def test_ids_start_at_one_and_never_clash(tmp_path):
    documents = read(tmp_path, output_A="0 3 7\n1 8 12\n", output_B="", output_C="r 1 0\n")
    edited = replace(documents[0], phrases=[*documents[0].phrases, KeyPhrase((0, 2))])
    write_tass([edited], tmp_path / "out")
    assert contents(tmp_path / "out")["output_A_a.txt"] == "2\t3\t7\n1\t8\t12\n3\t0\t2\n"
    write_tass(documents * 2, tmp_path / "out")
    assert read_tass(tmp_path / "out")[1] == documents * 2
    write_tass(Document("sal", [KeyPhrase((0, 3))]), tmp_path / "new")
    assert contents(tmp_path / "new")["output_A_corpus.txt"] == "1\t0\t3\n"


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (Document("a b c", [KeyPhrase([(0, 1), (4, 5)], "X")]), "cannot hold 'a c'"),
        (Document("a\nb", [KeyPhrase((0, 3), "X")]), "one piece of one line"),
        (Document("a", [KeyPhrase((0, 1), "X Y")]), "one word"),
        (Document("a", [KeyPhrase((0, 1), "X")], [Relation("", 0, 0)]), "one word"),
    ],
)
def test_what_cannot_be_written_leaves_no_file(tmp_path, document, message):
    with pytest.raises(ValueError, match=message):
        write_tass([Document("fine", name="first"), document], tmp_path)
    assert not list(tmp_path.iterdir())


@st.composite
def sentences(draw):
    word = st.text("ab1;\u00f1\u0301\u4e2d\U0001f600", min_size=1, max_size=4)
    gap = draw(st.sampled_from([" ", "\t", "\u00a0", "\u2028", "\x0c", "\x85"]))
    text = gap.join(draw(st.lists(word, min_size=1, max_size=5)))
    tokens = [match.span() for match in re.finditer(r"\S+", text)]
    spans = [(start, end) for start, _ in tokens for _, end in tokens if start < end]
    return draw(annotations_of(text, spans=st.sampled_from(spans)))


@quick
@given(st.lists(sentences(), min_size=1, max_size=4), st.sampled_from([b"\n", b"\r\n"]))
def test_any_sentences_survive_a_write_a_change_of_line_ends_and_a_read(documents, line_end):
    with tempfile.TemporaryDirectory() as name:
        write_tass(documents, name)
        for path in save(name, {}).iterdir():
            path.write_bytes(path.read_bytes().replace(b"\n", line_end))
        assert read_tass(name)[1] == documents


def test_parts_of_words_survive_a_write_and_a_read(tmp_path):
    phrases = [KeyPhrase((0, 4), "X"), KeyPhrase((4, 10), "X"), KeyPhrase((11, 13), "X")]
    documents = [Document("antiviral\u00e9 10mg", phrases)] * 3
    write_tass(documents, tmp_path)
    assert read_tass(tmp_path)[1] == documents


@pytest.mark.parametrize(
    ("subset", "sizes"), [("training", (559, 3280)), ("develop", (285, 1958)), ("test", (100, 595))]
)
def test_ehealthkd_survives_a_write_and_a_read(data_dir, tmp_path, subset, sizes):
    texts, documents = read_tass(data_dir / "ehealthkd-2018" / subset)
    assert (len(texts), sum(len(document.phrases) for document in documents)) == sizes
    write_tass(documents, tmp_path)
    assert read_tass(tmp_path) == (texts, documents)
    for original in (data_dir / "ehealthkd-2018" / subset).rglob("*.txt"):
        before, after = (
            path.read_text(encoding="utf-8").splitlines()
            for path in (original, tmp_path / original.name)
        )
        assert len(before) == len(after)
        assert all("0" in row.split() for row in set(before) - set(after))


@pytest.mark.parametrize("row", ["is-a\t7", "is-a\t7\tNone", "is a 7 2"])
def test_a_relation_that_the_scorer_skips(tmp_path, row):
    clean = read(tmp_path)
    with pytest.warns(UserWarning, match=r"output_C_a\.txt, line 6: .* skipped"):
        assert read(tmp_path, output_C=FILES["output_C_a.txt"] + f"\n{row}\n") == clean


def test_offsets_in_utf_16_units(tmp_path):
    save(tmp_path, {"input_a.txt": "\U0001f600 asma y tos", "output_A_a.txt": "1 3 7"})
    with pytest.raises(ValueError, match=r"line 1: .*UTF-16"):
        read_tass(tmp_path)
