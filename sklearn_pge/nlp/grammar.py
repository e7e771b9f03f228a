"""The grammar of knowledge pipelines."""

import os
from typing import Any

from sklearn_pge.grammar import Grammar
from sklearn_pge.nlp.analysis import Terms, TextAnalyzer, term_lists
from sklearn_pge.nlp.calibration import Calibrator
from sklearn_pge.nlp.classifier import KeyPhraseClassifier
from sklearn_pge.nlp.features import parsing
from sklearn_pge.nlp.features.languages import base_language
from sklearn_pge.nlp.inputs import check_option
from sklearn_pge.nlp.joint import JointExtractor
from sklearn_pge.nlp.models import encoders
from sklearn_pge.nlp.models.bounded import BoundedClassifier
from sklearn_pge.nlp.models.devices import check_device, import_torch
from sklearn_pge.nlp.models.linear import SoftmaxRegression
from sklearn_pge.nlp.models.sequences import ConditionalRandomField, HiddenMarkovModel
from sklearn_pge.nlp.optional_rules import extended
from sklearn_pge.nlp.relations import RelationExtractor
from sklearn_pge.nlp.reranking import Reranker
from sklearn_pge.nlp.tagger import KeyPhraseTagger
from sklearn_pge.nlp.thresholds import DecisionThresholds

_STEPS = (
    BoundedClassifier,
    Calibrator,
    ConditionalRandomField,
    DecisionThresholds,
    HiddenMarkovModel,
    JointExtractor,
    KeyPhraseClassifier,
    KeyPhraseTagger,
    RelationExtractor,
    Reranker,
    SoftmaxRegression,
    TextAnalyzer,
)

# An option of weight 0 has won on no corpus. It is there for `replace`, `build` and starts.
_PIPELINE = """
Pipeline := Representation Layout Thresholds
Representation := TextAnalyzer(
    language={language!r},
    tokenizer="words" @ 3 | "fine",
    remove_punctuation=False | True @ 0,
    remove_stop_words=False | True @ 0,
    strip_accents=False @ 10 | True,
    stem=True @ 20 | False,
    collocations=None @ 12 | 2 | 3,
    char_ngrams=None @ 3 | 4 @ 2 | 3,
    one_hot=True | False @ 0,
    lexicon=True @ 20 | False{options})
Thresholds := Calibrator() Cutoffs
Cutoffs := Fixed | Learned
Learned := DecisionThresholds(phrase="auto", relation="auto")
"""

# The options that need each ability of a spaCy model.
_SPACY_OPTIONS = {
    "pos": ["pos=True @ 10 | False", "pos_patterns=None @ 12 | 2 | 3"],
    "dependencies": ["dependencies=True @ 10 | False"],
    "vectors": ["vectors=32 @ 8 | 64 | None"],
}

# Past about 0.33, a relation threshold buys a little overall F1 with much of the relations' recall.
_RELATION_THRESHOLD = "relation=f(0.15, 0.33, mean=0.31, sd=0.02)"

# Every step has `cv`, so that the Calibrator or the Reranker can learn from its mistakes.
_FROM_TEXT = f"""
Layout := Stacked @ 40 | AB_C @ 2 | A_B_C @ 0 | A_BC @ 0 | ABC @ 0
A_B_C := A B C
AB_C := AB C
A_BC := A BC
ABC := JointExtractor(JointModel, find_phrases=True, vote=Vote, cv=2)
A := Spans | Tokens
Spans := KeyPhraseTagger(PhraseModel, unit="span", labels=False, cv=2)
Tokens := KeyPhraseTagger(TokenModel, unit="token", labels=False, cv=2)
AB := Verified @ 2 | LabelledSpans | LabelledTokens @ 2
LabelledSpans := KeyPhraseTagger(PhraseModel, unit="span", cv=2)
LabelledTokens := KeyPhraseTagger(TokenModel, unit="token", cv=2)
Proposals := KeyPhraseTagger(Crf, labels=False, cv=3)
Verified := Proposals
    KeyPhraseTagger(PhraseLinear, unit="candidate", weight=f(0.4, 1, mean=0.6, sd=0.1), cv=3)
TokenModel := Crf @ 6 | Hmm @ 0 | PhraseModel | CrfSuite @ 0
Crf := ConditionalRandomField(
    c2=0.5 @ 3 | 0.15 | 1.5 @ 2 | 4.0 @ 2, dropout=0.3 @ 2 | 0.5 | 0.1,
    max_iter=6, solver="adagrad")
CrfSuite := ConditionalRandomField(c1=0.0 @ 4 | 0.1, c2=1.5 @ 4 | 0.5 | 4.0)
Hmm := HiddenMarkovModel(
    alpha=log(0.01, 1), emission_weight=log(0.05, 1), algorithm="map" @ 3 | "viterbi")

Stacked := Candidates Rerank
Candidates := Averaged @ 3 | Checked
Checked := Verified StackedC
Averaged := KeyPhraseTagger(Crf, labels=24, cv=3) SecondOpinion Links
SecondOpinion := SpanOpinion @ 3 | none @ 2 | HmmOpinion @ 0
SpanOpinion := KeyPhraseTagger(PhraseLinear, unit="span", labels=False, weight=0.4 @ 2 | 0.6, cv=3)
HmmOpinion := KeyPhraseTagger(Hmm, labels=2, weight=0.2, cv=3)
Links := Separate @ 8 | StackedBC
Separate := Labels StackedC
Labels := KeyPhraseClassifier(LabelLinear, overwrite=False, cv=3) @ 2
    | KeyPhraseTagger(PhraseLinear, unit="candidate", weight=0.3 | 0.6, cv=3)

Fixed := DecisionThresholds(phrase=f(0.15, 0.6, mean=0.4, sd=0.07), {_RELATION_THRESHOLD})
"""

_FROM_SPANS = f"""
Layout := Stacked @ 4 | B_C @ 3 | BC
B_C := B C
Stacked := Links Rerank
Links := Separate @ 3 | StackedBC @ 2
Separate := KeyPhraseClassifier(LabelLinear, cv=3) StackedC
Fixed := DecisionThresholds({_RELATION_THRESHOLD})
"""

_FROM_PHRASES = """
Layout := Stacked | C
Stacked := StackedC Rerank
Fixed := DecisionThresholds(relation=f(0.15, 0.55, mean=0.35, sd=0.05))
"""

_LABELS = """
B := KeyPhraseClassifier(LabelModel, cv=2)
StackedBC := JointExtractor(JointLinear, cv=3)
BC := JointExtractor(JointModel, vote=Vote, cv=2)
Vote := log(0.1, 3, mean=0.5, sd=0.3)
"""

_RELATIONS = """
C := RelationExtractor(PairModel, cv=2)
StackedC := RelationExtractor(PairLinear, cv=3)
Rerank := Reranker(Judge, cv=3)
Judge := HistGradientBoostingClassifier(
    max_iter=i(50, 250, mean=100, sd=25), learning_rate=log(0.03, 0.15, mean=0.06, sd=0.1),
    max_depth=4 @ 3 | 3 | 5 | 6, max_features=f(0.1, 0.6, mean=0.3, sd=0.08),
    min_samples_leaf=40, l2_regularization=15, max_bins=63, early_stopping=False)
"""

# Each subtask has its own copy of these rules, so that a search learns their weights apart.
# Penalties come in steps: candidates that agree on a model share its fit.
_MODELS = """
{0}Model := {0}Linear | {0}Lasso @ 0 | {0}Kernel @ 0 | {0}Bayes @ 0 | {0}Tree @ 0 | {0}Network @ 0
{0}Linear := {0}Softmax @ 12 | {0}Margin @ 2 | {0}Logistic
{0}Softmax := SoftmaxRegression({softmax}, epochs=4)
{0}Logistic := OneVsRestClassifier(LogisticRegression(
    C={C} @ 4 | {C_low} | {C_high} | {C_top}, solver="liblinear", dual=True, tol=0.1))
{0}Margin := LinearSVC(C={M} @ 4 | {M_low} | {M_high}, dual=True, tol=0.1)
{0}Lasso := BoundedClassifier(OneVsRestClassifier(LogisticRegression(
    C=log(0.1, 10), l1_ratio=1, solver="liblinear", tol=0.01)), max_rows=50000)
{0}Kernel := BoundedClassifier(
    SVC(C=log(0.3, 30), kernel="rbf" @ 2 | "poly", degree=2, coef0=1.0),
    max_rows=3000, max_features=3000, max_comparisons=2e7)
{0}Bayes := MultinomialNB(alpha=log(0.01, 3))
{0}Tree := BoundedClassifier(
    DecisionTreeClassifier(
        criterion="gini" | "entropy", max_depth=i(8, 40), min_samples_leaf=i(1, 10)),
    max_rows=50000, max_features=3000)
{0}Network := BoundedClassifier(
    MLPClassifier(
        hidden_layer_sizes=(i(16, 64),) @ 2 | (i(32, 64), i(16, 32)), activation="relu" | "tanh",
        alpha=log(0.001, 0.3), learning_rate_init=0.005, tol=0.02, n_iter_no_change=1),
    max_rows=40000, max_features=3000)
"""

# Each start after the second changes what differs between corpora. Those that change only the
# last steps cost almost nothing.
_STACKED = {"Layout": "Stacked", "TextAnalyzer__char_ngrams": 4, "Cutoffs": "Learned"}
_CRF_ALONE = _STACKED | {"SecondOpinion": "none"}
# For large corpora whose annotators disagree.
_PENALISED = _CRF_ALONE | {
    "ConditionalRandomField__c2": 4.0,
    "ConditionalRandomField__dropout": 0.1,
    "Labels": "KeyPhraseTagger",
    "SoftmaxRegression__C": 0.1,
}
_DEEP_JUDGE = {
    "HistGradientBoostingClassifier__max_iter": 200,
    "HistGradientBoostingClassifier__max_depth": 6,
}
_STARTS: dict[str | None, list[dict[str, Any]]] = {
    None: [
        {"Layout": "AB_C", "AB": "Verified"},
        _CRF_ALONE,
        _CRF_ALONE | {"Cutoffs": "Fixed"},
        {"Layout": "Stacked", "Candidates": "Checked", "Cutoffs": "Learned"},
        _PENALISED,
        _PENALISED | _DEEP_JUDGE,
        _STACKED,
        _STACKED | {"TextAnalyzer__tokenizer": "fine"},
        _STACKED | {"Cutoffs": "Fixed", "PairLinear": "PairMargin"},
    ],
    "spans": [
        {"Layout": "B_C"},
        {"Layout": "Stacked"},
        {"Layout": "Stacked", "PairLinear": "PairMargin"},
        {"Layout": "BC"},
    ],
    "phrases": [
        {"Layout": "C"},
        {"Layout": "Stacked"},
        {"Layout": "Stacked", "PairLinear": "PairMargin"},
    ],
}


def _models(subtask: str, C: float) -> str:
    """Return a subtask's models, around the penalty `C` of its logistic regression."""
    factors = {"C": 1, "C_low": 0.5, "C_high": 2, "C_top": 10}
    factors |= {"M": 0.1, "M_low": 0.05, "M_high": 0.2}
    penalties = {name: f"{C * factor:g}" for name, factor in factors.items()}
    softmax = "C={C_high} @ 3 | {C_low} | {C_top}".format(**penalties)
    if subtask == "Pair":
        softmax = "C=0.1 @ 3 | 0.05 | 0.3, dropout=0.15, margin=2.0"
    return _MODELS.format(subtask, softmax=softmax, **penalties)


def knowledge_grammar(
    language: str,
    *,
    spacy_model: str | os.PathLike[str] | None = None,
    encoder: str | os.PathLike[str] | None = None,
    neural: bool = False,
    given: str | None = None,
    terms: Terms | None = None,
    device: str = "cpu",
) -> Grammar:
    """Return the search space for named entity recognition and relation extraction.

    Parameters
    ----------
    language : str
        An ISO 639 code. Any language works, with no download.
    spacy_model : str, path or None, default=None
        The name or folder of an installed spaCy model. It adds the options that the model
        provides for: parts of speech and their patterns, dependencies and word vectors.
    encoder : str, path or None, default=None
        The name or folder of a Hugging Face encoder, such as "FacebookAI/xlm-roberta-base".
        It adds a `TextEncoder`, and is downloaded now if need be. Needs the `encoders` extra.
    neural : bool, default=False
        Add convolutional, recurrent and dense networks for every step: see `NeuralNetwork`.
        Needs the `neural` extra.
    given : {"spans", "phrases"} or None, default=None
        What `X` already holds. With None it is strings. Otherwise it is Documents, whose
        entities come without or with their labels.
    terms : list of str, dict of name to list of str, or None, default=None
        Your gazetteers (term lists), which the search may use as features.
    device : str, default="cpu"
        Where the encoder and the networks run, such as "cuda".

    Returns
    -------
    Grammar
        With starting weights, and with strong pipelines as its `starts`.

    Examples
    --------
    >>> from sklearn_pge.nlp import knowledge_grammar
    >>> grammar = knowledge_grammar("es")
    >>> list(grammar.build({"Layout": "A_B_C"}).named_steps)[1:4]
    ['keyphrasetagger', 'keyphraseclassifier', 'relationextractor']
    """
    base_language(language)
    check_option("given", given, None, "spans", "phrases")
    check_option("neural", neural, False, True)
    namespace: dict[str, Any] = {step.__name__: step for step in _STEPS}
    options = []
    if terms is not None:
        namespace["term_lists"] = term_lists(terms)
        options.append("terms=term_lists @ 10 | None")
    if spacy_model is not None:
        model = os.fspath(spacy_model)
        options.append(f"spacy_model={model!r}")
        for ability in sorted(parsing.abilities(model)):
            options += _SPACY_OPTIONS[ability]
    labels = [_LABELS, _models("Label", 0.5), _models("Joint", 0.2)]
    rules = {
        None: [_FROM_TEXT, _models("Phrase", 0.2), *labels],
        "spans": [_FROM_SPANS, *labels],
        "phrases": [_FROM_PHRASES],
    }[given]
    pipeline = _PIPELINE.format(
        language=language, options="".join(f",\n    {option}" for option in options)
    )
    text = "".join([pipeline, *rules, _RELATIONS, _models("Pair", 0.15)])
    grammar = Grammar(text, namespace=namespace, starts=_STARTS[given])
    if encoder is None and not neural:
        return grammar
    # What is missing is named now, and not by each candidate that fails.
    if encoder is not None:
        encoder = os.fspath(encoder)
        encoders.load(encoder, "cpu")
    import_torch("neural=True")
    check_device(device)
    return extended(grammar, given, encoder, neural, device)
