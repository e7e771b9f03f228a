import tempfile
from pathlib import Path

import pytest
from annotated import quick, save, words
from hypothesis import given
from hypothesis import strategies as st
from knowledge import found, marked

from sklearn_pge.nlp import Document, KeyPhrase, read_conll, write_conll

pytestmark = pytest.mark.filterwarnings("error")

EXPECTED = [
    marked("[Ana María Paz|PER] gave [Bo|PER] [Li|PER] # 1"),
    marked("# [New York|LOC] [UN|ORG]"),
]
SCHEMES = {
    "IOB2": "B-PER I-PER I-PER O B-PER B-PER O O / O B-LOC I-LOC B-ORG",
    "IOB1": "I-PER I-PER I-PER O I-PER B-PER O O / O I-LOC I-LOC I-ORG",
    "BIOES": "B-PER I-PER E-PER O S-PER S-PER O O / O B-LOC E-LOC S-ORG",
    "BILOU": "B-PER I-PER L-PER O U-PER U-PER O O / O B-LOC L-LOC U-ORG",
    "BMES": "B-PER M-PER E-PER O S-PER S-PER O O / O B-LOC E-LOC S-ORG",
}


def conll(row="{word}\t{tag}", scheme="IOB2"):
    return "".join(
        "".join(
            row.format(word=word, tag=tag, number=number) + "\n"
            for number, (word, tag) in enumerate(zip(d.text.split(), tags.split(), strict=True), 1)
        )
        + "\n"
        for d, tags in zip(EXPECTED, SCHEMES[scheme].split("/"), strict=True)
    )


def read(folder, content, **options):
    return read_conll(save(folder, {"a.conll": content}) / "a.conll", **options)[1]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    "row",
    [
        "{word}\t{tag}",
        "{word} {tag}",
        "{tag}\t{word}",
        "{word}  \t {tag} \t",
        "{word} NNP B-NP {tag}",
        "{word} S I-VP {tag}",
        "{word}\t{tag}\t0.9",
        "{number}\t{word}\t_\tX\t_\t_\t0\troot\t_\t{tag}",
        "{word}\t_\tX\t_\t_\t0\troot\t-\tO\t{tag}",
    ],
)
def test_schemes_and_columns(tmp_path, scheme, row):
    assert read(tmp_path, conll(row, scheme)) == EXPECTED


@pytest.mark.parametrize(
    "change",
    [
        lambda content: "\ufeff" + content.replace("\n", "\r\n"),
        lambda content: content.rstrip(),
        lambda content: "\n\n" + content.replace("\n\n", "\n \t\n\n"),
        lambda content: "-DOCSTART- -X- -X- O\n\n" + content,
        lambda content: "-DOCSTART-\n" + content.replace("\n\n", "\n-DOCSTART-\n"),
        lambda content: "# sent_id = 1\n# newdoc\n" + content.replace("\n\n", "\n\n# text = a\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, change):
    assert read(tmp_path, change(conll())) == EXPECTED


def test_documents_hold_their_sentences_on_lines(tmp_path):
    content = ("-DOCSTART- O\n\n" + conll()) * 2
    first, second = read(tmp_path, content)
    assert first == second
    assert first.text == f"{EXPECTED[0].text}\n{EXPECTED[1].text}"
    assert words(first) == words(EXPECTED[0]) + words(EXPECTED[1])
    assert read(tmp_path, content, unit="sentence") == EXPECTED * 2


def test_offsets_give_the_spaces_and_the_documents(tmp_path):
    content = "T\t0\t1\tB-Cell\n-\t1\t2\tI-Cell\ncells\t2\t7\tI-Cell\n\nDie\t8\t11\tO\n\nA\t0\t1\tO"
    assert read(tmp_path, content) == [marked("[T-cells|Cell]\nDie"), Document("A")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("New York\tB-LOC\nis\tO\n", "[New York|LOC] is"),
        ("New\u00a0York B-LOC\nis O\n", "[New\u00a0York|LOC] is"),
        ("New LOC\nYork LOC\nis O\nBo PER\n", "[New York|LOC] is [Bo|PER]"),
        ("He PRP B-NP O\nis VBZ B-VP O\n", "He is"),
        ("#tag B-X\n1 O\n", "[#tag|X] 1"),
        ("a B-creative-work\nb I-creative-work\n", "[a b|creative-work]"),
    ],
)
def test_odd_tokens_and_tags(tmp_path, content, expected):
    assert read(tmp_path, content) == [marked(expected)]


def test_nested_entities_and_a_chosen_column(tmp_path):
    content = "1\tFC\tB-ORG\tO\n2\tKöln\tI-ORG\tB-LOC\n3\tin\tO\tO\n4\tBonn\tB-LOC\tO\n"
    outer = {("FC Köln", "ORG"), ("Bonn", "LOC")}
    assert found(*read(tmp_path, content)) == outer | {("Köln", "LOC")}
    assert found(*read(tmp_path, content, tag_column=2)) == outer


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (conll() + "lost\n", "line 15: 'lost' has 1 column"),
        (conll("{word} {tag}") + "two words O\n", "line 15: 'two words O' has 3"),
        (conll() + "word\tPER\n", "line 15: expected a tag"),
        (conll("{word}"), "line 1: no column holds tags"),
        (conll("{word},{tag}"), "line 1: no column holds tags"),
        (conll("{word}\tNN"), "line 1: no column holds tags"),
        (conll().encode("cp1252"), "line 2: not UTF-8"),
    ],
)
def test_faults_give_file_and_line(tmp_path, content, message):
    with pytest.raises(ValueError, match=rf"a\.conll, {message}"):
        read(tmp_path, content)


def test_a_file_keeps_its_tokens(tmp_path):
    content = "U.S.\tB-LOC\nisn't\tO\n\nBo\tB-PER\n\n"
    write_conll(read(tmp_path, content), tmp_path / "b.conll")
    assert (tmp_path / "b.conll").read_text() == content


def test_what_the_format_cannot_hold_is_said(tmp_path):
    with pytest.warns(UserWarning, match="relations, so 1 were left out"):
        write_conll(marked("[a|X] [b|X]", ("r", 0, 1)), tmp_path / "a.conll")
    with pytest.raises(ValueError, match="one piece"):
        write_conll(Document("a b c", [KeyPhrase([(0, 1), (4, 5)], "X")]), tmp_path / "b.conll")
    assert not (tmp_path / "b.conll").exists()


@st.composite
def documents(draw):
    text = "a" + draw(st.text("aB#1=O. \n\u00f1\U0001f600", max_size=20))
    solid = [at for at, letter in enumerate(text) if not letter.isspace()]
    span = st.tuples(*[st.sampled_from(solid)] * 2).map(lambda ends: (min(ends), max(ends) + 1))
    phrase = st.builds(KeyPhrase, span, st.sampled_from("XY"))
    return Document(text, draw(st.lists(phrase, max_size=4, unique=True)))


@quick
@given(st.lists(documents(), min_size=2, max_size=3))
def test_any_phrases_survive_a_write_and_a_read(written):
    def unspaced(d):
        return {
            (len("".join(d.text[: p.start].split())), "".join(p.text_in(d.text).split()), p.label)
            for p in d.phrases
        }

    with tempfile.TemporaryDirectory() as folder:
        write_conll(written, Path(folder, "a.conll"))
        assert list(map(unspaced, read_conll(folder)[1])) == list(map(unspaced, written))


def test_anem(data_dir):
    path = data_dir / "conll" / "anem-train.conll"
    _, documents = read_conll(path)
    assert len(documents) == 300
    assert sum(len(d.phrases) for d in documents) == path.read_text("utf-8").count("\tB-")
    assert documents[0].text.startswith("Ventricular fibrillation due to long QT syndrome")
