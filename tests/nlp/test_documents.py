import copy
import dataclasses
import pickle
from html.parser import HTMLParser

import numpy as np
import pytest
from annotated import AWKWARD, annotations_of, quick
from hypothesis import given
from hypothesis import strategies as st

from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation

DOCUMENT = Document(
    "Boil the water",
    [KeyPhrase([(0, 4)], "Action"), KeyPhrase([(9, 14)], "Food")],
    [Relation("object", 0, 1)],
    name="tea",
    extras={"source": "kettle"},
)


@pytest.mark.parametrize("item", [DOCUMENT, DOCUMENT.phrases[0], DOCUMENT.relations[0]])
def test_frozen_hashable_and_shared_by_deep_copies(item):
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(item, dataclasses.fields(item)[0].name, None)
    assert {item: 1}[pickle.loads(pickle.dumps(item))] == 1
    assert copy.deepcopy([item])[0] is item


def test_name_and_extras_travel_but_do_not_decide_equality():
    for twin in pickle.loads(pickle.dumps(DOCUMENT)), dataclasses.replace(DOCUMENT, relations=()):
        assert (twin.name, twin.extras) == ("tea", (("source", "kettle"),))
    assert Document(DOCUMENT.text, DOCUMENT.phrases, DOCUMENT.relations) == DOCUMENT
    assert dataclasses.replace(DOCUMENT, relations=()) != DOCUMENT


def test_lists_and_numpy_values_become_plain_tuples():
    phrase = KeyPhrase(np.array([[0, 4]]), np.str_("Action"))
    assert repr(phrase) == "KeyPhrase(spans=((0, 4),), label='Action')"
    assert phrase == KeyPhrase((0, 4), "Action")
    assert repr(Relation(np.str_("r"), *np.arange(2))) == "Relation(label='r', source=0, target=1)"


def test_extent_of_a_phrase_whose_pieces_are_out_of_order():
    phrase = KeyPhrase([(9, 14), (0, 4)])
    assert (phrase.start, phrase.end, phrase.text_in(DOCUMENT.text)) == (0, 14, "water Boil")


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: KeyPhrase([(5, 2)]), ValueError, r"\(5, 2\)"),
        (lambda: KeyPhrase([(-1, 2)]), ValueError, r"\(-1, 2\)"),
        (lambda: KeyPhrase([]), ValueError, "at least one span"),
        (lambda: KeyPhrase([(0.0, 2.5)]), TypeError, "pairs of integers"),
        (lambda: KeyPhrase(0, 4), TypeError, "pairs of integers"),
        (lambda: KeyPhrase([(0, 4)], 7), TypeError, "label must be a string"),
        (lambda: Relation("r", "T1", "T2"), TypeError, "positions in Document.phrases"),
        (lambda: Document(b"tea"), TypeError, "got bytes"),
        (lambda: Document("tea", name=3), TypeError, "name must be a string"),
        (lambda: Document("tea", [(0, 3)]), TypeError, "KeyPhrase objects"),
        (lambda: Document("tea", [], [("r", 0, 0)]), TypeError, "Relation objects"),
        (lambda: Document("tea", [KeyPhrase((1, 4))]), ValueError, r"\(1, 4\).*'tea'"),
        (lambda: Document("tea", [], [Relation("r", 0, 0)]), ValueError, "outside the 0 phrase"),
        (lambda: Document("a", [KeyPhrase((0, 1))], [Relation("r", 0, -1)]), ValueError, "outside"),
    ],
)
def test_bad_input_is_named(build, error, message):
    with pytest.raises(error, match=message):
        build()


class Page(HTMLParser):
    """The tags of a view, and its characters inside and outside the phrases' captions."""

    def __init__(self, document):
        super().__init__()
        self.tags, self.text, self.captions, self.in_caption = set(), "", [], False
        self.feed(document._repr_html_())
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.in_caption = tag == "sup"

    def handle_endtag(self, tag):
        self.in_caption = False

    def handle_data(self, data):
        if self.in_caption:
            self.captions.append(data)
        else:
            self.text += data


def test_view_shows_phrases_and_relations():
    page = Page(DOCUMENT)
    assert page.text == "tea" + "Boil the water" + "Boilobject \u2192water"
    assert page.captions == ["0 Action", "1 Food"] * 2


def test_view_keeps_markup_as_text():
    markup = "\"'><script>alert(1)</script>"
    phrase = KeyPhrase((0, len(markup)), markup)
    page = Page(Document(markup, [phrase], [Relation(markup, 0, 0)], name=markup))
    assert "script" not in page.tags
    assert page.text.count(markup) == 5
    assert page.captions == [f"0 {markup}"] * 3


@quick
@given(st.text(AWKWARD + "\n").flatmap(lambda text: annotations_of(text, 3, ("X", None))))
def test_view_shows_the_text_once_however_phrases_overlap(document):
    page = Page(dataclasses.replace(document, relations=()))
    assert page.text == document.text
    assert len(page.captions) == sum(len(phrase.spans) for phrase in document.phrases)


def test_view_of_a_long_document_is_cut_and_says_so():
    phrases = [KeyPhrase((5 * i, 5 * i + 4), "X") for i in range(20_000)]
    relations = [Relation("r", i, i + 1) for i in range(19_999)]
    html = Document("word " * 20_000, phrases, relations)._repr_html_()
    assert "Showing 5,000 of 100,000 characters and 100 of 19,999 relations." in html
    assert len(html) < 500_000
