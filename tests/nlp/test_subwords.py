import random
import unicodedata

import pytest
from knowledge import marked, recipes, texts_of
from sklearn.pipeline import make_pipeline

from sklearn_pge.nlp import KeyPhraseTagger, TextAnalyzer, knowledge_grammar, strict_f1


def korean(rng):
    """Names of one to three syllables that no other sentence has, with their particles."""
    who, where = (
        "".join(chr(rng.randrange(0xAC00, 0xD7A4)) for _ in range(rng.randint(1, 3))) for _ in "ab"
    )
    subject, place = rng.choice(["가", "는", "도"]), rng.choice(["에", "에서", "까지"])
    return f"어제 [{who}|Person]{subject} [{where}|City]{place} 왔다."


def german(rng):
    """Known organs at the start, in the middle and at the end of new compounds."""
    organ = rng.choice(["herz", "leber", "magen", "darm", "nieren"])
    before, after = ("".join(rng.choices("bcfiklopstuw", k=rng.randint(3, 6))) for _ in "ab")
    before, after = rng.choice([(before, ""), ("", after), (before, after), ("", "")])
    return f"Sie hat {before}[{organ}|Organ]{after} seit Jahren."


def arabic(rng):
    """An attached preposition before a new name."""
    name = "".join(rng.choices("تثجحخدذرزسشصضطعغقمنه", k=rng.randint(3, 6)))
    return f"سافر {rng.choice(['ب', 'ل', 'وب', ''])}[{name}|City] أمس"


@pytest.mark.parametrize(
    ("language", "sentence", "form"),
    [("ko", korean, "NFC"), ("ko", korean, "NFD"), ("de", german, "NFC"), ("ar", arabic, "NFC")],
)
@pytest.mark.filterwarnings("ignore::sklearn_pge.nlp.UnlearnableAnnotationWarning")
def test_new_words_get_their_own_edges(language, sentence, form):
    rng, grammar = random.Random(0), knowledge_grammar(language).with_seed(0)
    gold = [marked(unicodedata.normalize(form, sentence(rng))) for _ in range(160)]
    pipeline = grammar.build(grammar.starts[0]).fit(texts_of(gold[:120]), gold[:120])
    assert strict_f1(gold[120:], pipeline.predict(texts_of(gold[120:]))) > 0.9
    assert texts_of(pipeline.predict(["", "a", "x" * 500])) == ["", "a", "x" * 500]


def test_words_stay_whole_where_the_corpus_or_the_user_says_so():
    gold = recipes()[0]
    assert TextAnalyzer("en").fit(gold, gold).splitter_ is None
    gold = [marked(korean(random.Random(seed))) for seed in range(20)]
    pipeline = make_pipeline(TextAnalyzer("ko", split_words=False), KeyPhraseTagger())
    with pytest.warns(UserWarning, match="off a token's edge: 40"):
        assert strict_f1(gold, pipeline.fit(gold, gold).predict(gold)) == 0
