"""F1 and fit time of each model and each representation, on the subtasks of eHealth-KD.

    python benchmarks/knowledge_models.py DATA --spacy-model es_core_news_md

DATA holds ehealthkd-2018/ (Universities of Alicante and Havana, CC BY-SA 4.0). Each model has
the grammar's default settings, is fitted on training and is scored on develop. B is given the
gold spans, and C the gold phrases. Seconds are those of the CPU, on one thread.
"""

import time
import warnings

from common import parser, print_header, print_row
from ehealth import inputs
from threadpoolctl import threadpool_limits

from sklearn_pge import nlp

ENCODERS = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-base",
)
MODELS = {
    "Softmax regression": "Softmax",
    "Logistic regression": "Logistic",
    "Linear SVM": "Margin",
    "L1 logistic regression": "Lasso",
    "Kernel SVM": "Kernel",
    "Naive Bayes": "Bayes",
    "Decision tree": "Tree",
    "scikit-learn's MLP": "Network",
    "CRF": "Crf",
    "HMM": "Hmm",
    "Dense network": "Dense",
    "Convolutional network": "Convolutional",
    "Recurrent network": "Recurrent",
}
COLUMNS = ("A, F1", "s", "B, F1", "s", "C, F1", "s")


class Representation:
    """The corpus as the first steps of the grammar's default pipeline leave it."""

    def __init__(self, train, test, **options):
        self.grammar = nlp.knowledge_grammar("es", neural=True, **options).with_seed(0)
        self.train, self.test = train, test
        self.steps = self.grammar.replace(Layout="none", Thresholds="none").build({})
        start = time.process_time()
        # Pretrained models are run here; later steps find their output cached.
        self.held = self.steps.fit_transform(train, train), self.steps.transform(test)
        self.seconds = time.process_time() - start

    def cells(self, model):
        """Return the F1 and the seconds of each subtask."""
        if model in ("Crf", "Hmm"):
            return [*self.measure(f"KeyPhraseTagger({model}, labels=False)", 1), *[""] * 4]
        return [
            *self.measure(f'KeyPhraseTagger(Phrase{model}, unit="span", labels=False)', 1),
            *self.measure(f"KeyPhraseClassifier(Label{model})", 2),
            *self.measure(f"RelationExtractor(Pair{model})", 3),
        ]

    def measure(self, rule, scenario):
        step = self.grammar.replace(Pipeline=rule).build({})
        X = self.steps.fit_transform(inputs(self.train, scenario), self.train)
        start = time.process_time()
        step.fit(X, self.train)
        seconds = time.process_time() - start
        predicted = step.predict(self.steps.transform(inputs(self.test, scenario)))
        score = nlp.ehealth_f1(self.test, predicted, scenario, subtask="ABC"[scenario - 1])
        return f"{score:.3f}", f"{seconds:.1f}"


def main():
    arguments = parser(__doc__.splitlines()[0])
    arguments.add_argument("--spacy-model", default="es_core_news_md")
    arguments.add_argument("--encoders", nargs="+", default=ENCODERS)
    arguments.add_argument("--models", nargs="*", choices=MODELS, default=list(MODELS))
    options = arguments.parse_args()
    warnings.simplefilter("ignore", nlp.UnlearnableAnnotationWarning)
    corpus = options.data / "ehealthkd-2018"
    train, test = (nlp.read_tass(corpus / part)[1] for part in ("training", "develop"))
    spacy, last = options.spacy_model, options.encoders[-1]
    choices = {"No pretrained model": {}, spacy: {"spacy_model": spacy}}
    choices |= {name: {"encoder": name} for name in options.encoders}
    choices["The last with spaCy"] = {"spacy_model": spacy, "encoder": last}

    print_header("Representation", "Seconds to read all", "Model", *COLUMNS)
    for name, choice in choices.items():
        representation = Representation(train, test, **choice)
        for model in ("Margin", "Recurrent"):
            print_row(name, f"{representation.seconds:.0f}", model, *representation.cells(model))
    print_header("Model, on the last representation", *COLUMNS)
    for name in options.models:
        print_row(name, *representation.cells(MODELS[name]))


if __name__ == "__main__":
    import torch

    torch.set_num_threads(1)
    with threadpool_limits(1):
        main()
