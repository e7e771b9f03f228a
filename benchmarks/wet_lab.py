"""The knowledge grammar against spaCy's NER from blank, at equal wall time, as a Markdown table.

    python benchmarks/wet_lab.py DATA --budget 300 --n-jobs 2 --seeds 0 --parts search spacy

DATA holds wet-lab-protocols/ (Kulkarni, Xu, Ritter and Machiraju, NAACL 2018, MIT licence).
Both systems learn from train, and are scored on dev by exact span and label.
"""

import random
import re
import time
import warnings

from common import parser, print_header, print_row
from sklearn.model_selection import ShuffleSplit, train_test_split

from sklearn_pge import GrammarSearchCV, nlp

PARTS = ("start", "encoder", "search", "spacy")
COLUMNS = ("Seed", "Phrase F1", "Relation F1", "Seconds", "Notes")


def texts_of(documents):
    return [document.text for document in documents]


def fit_start(train, seed, options, encoder=None):
    first = nlp.knowledge_grammar("en").starts[0]
    pipeline = nlp.knowledge_grammar("en", encoder=encoder).with_seed(seed).build(first)
    return pipeline.fit(texts_of(train), train).predict, encoder or ""


def fit_encoded_start(train, seed, options):
    return fit_start(train, seed, options, options.encoder)


def fit_search(train, seed, options):
    search = GrammarSearchCV(
        nlp.knowledge_grammar("en"),
        time_budget=options.budget,
        cv=ShuffleSplit(1, test_size=0.2, random_state=seed),
        n_jobs=options.n_jobs,
        random_state=seed,
    ).fit(texts_of(train), train)
    results = search.cv_results_
    winner = results["pipeline"][search.best_index_]
    return search.predict, f"{len(results['params'])} trials, won by `{winner}`"


def lines(text):
    return [(match.start(), match.group()) for match in re.finditer(r".*\S.*", text)]


def spacy_examples(model, documents):
    """Return an example for each line: the protocols have a step to a line."""
    from spacy.training import Example
    from spacy.util import filter_spans

    examples = []
    for document in documents:
        for start, line in lines(document.text):
            reference = model.make_doc(line)
            spans = [
                reference.char_span(
                    p.start - start, p.end - start, p.label, alignment_mode="expand"
                )
                for p in document.phrases
                if start <= p.start and p.end <= start + len(line)
            ]
            reference.ents = filter_spans([span for span in spans if span])
            examples.append(Example(model.make_doc(line), reference))
    return examples


def fit_spacy(train, seed, options):
    """Train with the dropout, optimiser and batches of spaCy's default config until time is up."""
    import spacy

    deadline = time.perf_counter() + options.budget
    spacy.util.fix_random_seed(seed)
    model = spacy.blank("en")
    model.add_pipe("ner")
    examples = spacy_examples(model, train)
    optimizer = model.initialize(lambda: examples)
    config = model.config.interpolate()["training"]
    batcher = spacy.registry.resolve({"batcher": config["batcher"]})["batcher"]
    shuffler, seen = random.Random(seed), 0
    while time.perf_counter() < deadline:
        shuffler.shuffle(examples)
        for batch in batcher(examples):
            model.update(batch, drop=config["dropout"], sgd=optimizer)
            seen += len(batch)
            if time.perf_counter() >= deadline:
                break

    def annotate(text):
        phrases = [
            nlp.KeyPhrase((start + entity.start_char, start + entity.end_char), entity.label_)
            for start, line in lines(text)
            for entity in model(line).ents
        ]
        return nlp.Document(text, phrases)

    return lambda texts: list(map(annotate, texts)), f"{seen / len(examples):.1f} epochs"


def main():
    arguments = parser(__doc__.splitlines()[0])
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments.add_argument("--budget", type=float, default=300, help="seconds for each system")
    arguments.add_argument("--encoder", default="google-bert/bert-base-cased", help="for that part")
    arguments.add_argument("--n-jobs", type=int, default=2)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments.add_argument(
        "--report-on",
        choices=("dev", "train"),
        default="dev",
        help="train holds out a fifth of train, and never reads dev",
    )
    options = arguments.parse_args()
    warnings.simplefilter("ignore", nlp.UnlearnableAnnotationWarning)
    corpus = options.data / "wet-lab-protocols"
    train = nlp.read_brat(corpus / "train")[1]
    if options.report_on == "dev":
        test = nlp.read_brat(corpus / "dev")[1]
    else:
        train, test = train_test_split(train, test_size=0.2, random_state=0)
    systems = {
        "start": ("First starting pipeline", fit_start),
        "encoder": ("The same with an encoder", fit_encoded_start),
        "search": ("Search", fit_search),
        "spacy": ("spaCy NER from blank", fit_spacy),
    }
    print_header(f"Scored on {options.report_on}", *COLUMNS)
    for part in options.parts:
        name, fit = systems[part]
        for seed in options.seeds:
            start = time.perf_counter()
            predict, notes = fit(train, seed, options)
            seconds = time.perf_counter() - start
            predicted = predict(texts_of(test))
            phrases = nlp.strict_f1(test, predicted)
            relations = nlp.strict_f1(test, predicted, of="relations")
            shown = "" if part == "spacy" else f"{relations:.3f}"
            print_row(name, seed, f"{phrases:.3f}", shown, f"{seconds:.0f}", notes)


if __name__ == "__main__":
    main()
