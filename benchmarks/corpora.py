"""The knowledge grammar on English corpora, against its first start and spaCy's NER from blank.

    python benchmarks/corpora.py DATA --budget 600 --n-jobs 2 --parts start search spacy

DATA holds wet-lab-protocols/ (Kulkarni, Xu, Ritter and Machiraju, NAACL 2018, MIT licence),
wet-lab-flows/ (Kulkarni, Chan, Fosler-Lussier and Machiraju, ACL 2021, Apache 2.0) and conll/ with
AnEM (Ohta, Pyysalo, Tsujii and Ananiadou 2012, CC BY-SA 3.0). Every system learns from train, and
is scored on dev (test, for AnEM) by strict F1.
"""

import random
import re
import time
import warnings
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
from common import parser, print_header, print_row
from sklearn.model_selection import KFold, ShuffleSplit, train_test_split

from sklearn_pge import GrammarSearchCV, nlp

CORPORA = {
    "wet-lab-protocols": (nlp.read_brat, "wet-lab-protocols/train", "wet-lab-protocols/dev"),
    "wet-lab-flows": (nlp.read_brat, "wet-lab-flows/train", "wet-lab-flows/dev"),
    "AnEM": (nlp.read_conll, "conll/anem-train.conll", "conll/anem-test.conll"),
}
PARTS = ("start", "search", "spacy", "encoder", "starts")
COLUMNS = ("Entity F1", "Relation F1", "Across lines", "Entity ECE", "Relation ECE")
COLUMNS += ("ECE without unfinished documents", "Seconds")


def texts_of(documents):
    return [document.text for document in documents]


def fit_start(train, seed, options, number=0, encoder=None):
    params = nlp.knowledge_grammar("en").starts[number]
    pipeline = nlp.knowledge_grammar("en", encoder=encoder).with_seed(seed).build(params)
    return pipeline.fit(texts_of(train), train).predict, encoder or params


def fit_search(train, seed, options):
    cv = ShuffleSplit(1, test_size=0.2, random_state=seed)
    if options.folds > 1:
        cv = KFold(options.folds, shuffle=True, random_state=seed)
    limit = {"n_iter": options.n_iter} if options.n_iter else {"time_budget": options.budget}
    search = GrammarSearchCV(
        nlp.knowledge_grammar("en"),
        scoring=nlp.strict_scorer(),
        cv=cv,
        n_jobs=options.n_jobs,
        random_state=seed,
        **limit,
    ).fit(texts_of(train), train)
    results = search.cv_results_
    winner = f"number {search.best_index_ + 1}, `{results['pipeline'][search.best_index_]}`"
    return search.predict, f"{len(results['params'])} trials, won by {winner}"


def lines(text):
    return [(match.start(), match.group()) for match in re.finditer(r".*\S.*", text)]


def spacy_examples(model, documents):
    """Return an example for each line: the corpora have a sentence or a step to a line."""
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

    deadline = time.perf_counter() + options.spacy_budget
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


def across_lines(document):
    def crosses(relation):
        starts = sorted(document.phrases[row].start for row in (relation.source, relation.target))
        return "\n" in document.text[slice(*starts)]

    return replace(document, relations=filter(crosses, document.relations))


def items(document):
    """The phrases and the relations, as strict matching tells them apart, with their scores."""
    phrases = document.phrases
    relations = {
        (r.label, phrases[r.source], phrases[r.target]): r.score for r in document.relations
    }
    return {phrase: phrase.score for phrase in phrases}, relations


def is_finished(gold, predicted):
    """Tell whether a document has at least half of the annotations of each kind that were found."""
    pairs = zip(items(gold), items(predicted), strict=True)
    return all(len(found) < 20 or 2 * len(own) >= len(found) for own, found in pairs)


def calibration_error(gold, predicted, kind):
    """The mean distance between score and precision over ten bins of equal width.

    In brackets is what chance alone would leave, were each prediction right as often as it says.
    """
    rows = [
        (score, item in right)
        for right, guess in zip((items(d)[kind] for d in gold), predicted, strict=True)
        for item, score in items(guess)[kind].items()
        if score is not None
    ]
    if not rows:
        return ""
    scores, right = np.array(rows).T

    def error(right):
        return abs(np.bincount(np.minimum(scores * 10, 9).astype(int), scores - right)).sum() / len(
            rows
        )

    draws = np.random.default_rng(0).random((200, len(rows))) < scores
    return f"{error(right):.3f} ({np.mean([error(draw) for draw in draws]):.3f})"


def measure(gold, predicted):
    cells = [f"{nlp.strict_f1(gold, predicted):.3f}"]
    for view in (lambda document: document), across_lines:
        f1 = nlp.strict_f1(map(view, gold), map(view, predicted), of="relations")
        cells.append(f"{f1:.3f}" if f1 else "")
    cells += [calibration_error(gold, predicted, kind) for kind in (0, 1)]
    finished = list(map(is_finished, gold, predicted))
    if all(finished):
        return [*cells, ""]
    parts = [list(compress(documents, finished)) for documents in (gold, predicted)]
    errors = ", ".join(calibration_error(*parts, kind) for kind in (0, 1))
    return [*cells, f"{errors} without {finished.count(False)} of {len(gold)}"]


def main():
    arguments = parser(__doc__.splitlines()[0])
    arguments.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:3])
    arguments.add_argument("--budget", type=float, default=600, help="seconds for a search")
    arguments.add_argument("--n-iter", type=int, help="candidates for a search, in place of that")
    arguments.add_argument("--folds", type=int, default=5, help="1 holds out a fifth")
    arguments.add_argument("--spacy-budget", type=float, default=1200, help="seconds for spaCy")
    arguments.add_argument("--encoder", default="google-bert/bert-base-cased", help="for that part")
    arguments.add_argument("--n-jobs", type=int, default=2)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments.add_argument(
        "--report-on",
        choices=("dev", "train"),
        default="dev",
        help="train holds out a fifth of train, and never reads dev or test",
    )
    options = arguments.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    n_starts = len(nlp.knowledge_grammar("en").starts)
    systems = {
        "start": {"First start": fit_start},
        "search": {"Search": fit_search},
        "spacy": {"spaCy NER from blank": fit_spacy},
        "encoder": {"First start, with an encoder": partial(fit_start, encoder=options.encoder)},
        "starts": {f"Start {n + 1}": partial(fit_start, number=n) for n in range(n_starts)},
    }
    print_header("Corpus", "System", "Seed", *COLUMNS, "CPU seconds", "Notes")
    for corpus in options.corpora:
        read, train_path, test_path = CORPORA[corpus]
        train = read(options.data / train_path)[1]
        if options.report_on == "dev":
            test = read(options.data / test_path)[1]
        else:
            train, test = train_test_split(train, test_size=0.2, random_state=0)
        for name, fit in (system for part in options.parts for system in systems[part].items()):
            for seed in options.seeds:
                wall, cpu = time.perf_counter(), time.process_time()
                predict, notes = fit(train, seed, options)
                # The CPU time is that of this process, and so leaves out any workers.
                times = f"{time.perf_counter() - wall:.0f}", f"{time.process_time() - cpu:.0f}"
                print_row(
                    corpus, name, seed, *measure(test, predict(texts_of(test))), *times, notes
                )


if __name__ == "__main__":
    main()
