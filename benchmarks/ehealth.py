"""Knowledge pipelines on the TASS 2018 eHealth-KD corpus, as a Markdown table.

    python benchmarks/ehealth.py DATA --budget 600 --n-jobs 2 --seeds 0 1 2 --parts search layouts

DATA holds ehealthkd-2018/ (Universities of Alicante and Havana, CC BY-SA 4.0). Pipelines are
chosen and fitted on training + develop, and scored on the scenario 1 test set by ehealth_f1.
"""

import multiprocessing
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import numpy as np
from common import parser, print_header, print_row
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from sklearn_pge import GrammarSearchCV, nlp

PARTS = ("search", "layouts", "random", "starts", "figure5", "scenarios", "holdout")
LAYOUTS = ("A_B_C", "AB_C", "A_BC", "ABC", "Stacked")
GIVEN = {1: None, 2: "spans", 3: "phrases"}
COLUMNS = ("F1", "Relation F1", "CV F1", "Trials", "Seconds", "CPU seconds", "Sentences/s")


def inputs(gold, scenario):
    """Return what the scenario gives away of each gold document."""
    if scenario == 1:
        return [document.text for document in gold]
    return [
        nlp.Document(
            document.text,
            [nlp.KeyPhrase(p.spans, p.label if scenario == 3 else None) for p in document.phrases],
        )
        for document in gold
    ]


def timed_prediction(pipeline, X):
    pipeline.predict(X[:1])  # loads any pretrained model
    with threadpool_limits(1):
        start = time.process_time()
        pipeline.predict(X[1:])
        return len(X[1:]) / (time.process_time() - start)


def sentences_a_second(pipeline, X):
    """Time the pipeline in a new process, where no sentence or word is in any cache."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(timed_prediction, pipeline, X).result()


def print_scores(name, row):
    cells = [
        "" if column not in row else format(row[column], ".3f" if "F1" in column else ".0f")
        for column in COLUMNS
    ]
    print_row(name, *cells)


def print_trials(results):
    columns = (results[key] for key in ("status", "mean_test_score", "mean_fit_time", "pipeline"))
    for status, score, seconds, pipeline in zip(*columns, strict=True):
        print(f"{status} {score:.4f} {seconds:.0f} s {pipeline}", file=sys.stderr)


class Benchmark:
    def __init__(self, options):
        self.options = options
        corpus = options.data / "ehealthkd-2018"
        self.train = nlp.read_tass(corpus / "training")[1]
        self.test = nlp.read_tass(corpus / "develop")[1]
        if options.report_on == "test":
            self.train, self.test = self.train + self.test, nlp.read_tass(corpus / "test")[1]
        self.searches = []
        self.winners = {}

    def grammar(self, scenario=1):
        options = {
            name: getattr(self.options, name) for name in ("spacy_model", "encoder", "neural")
        }
        return nlp.knowledge_grammar("es", given=GIVEN[scenario], **options)

    def evaluate(self, model, scenario=1, split=None):
        train, test = split or (self.train, self.test)
        start, cpu = time.perf_counter(), time.process_time()
        model.fit(inputs(train, scenario), train)
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
        predicted = model.predict(inputs(test, scenario))
        return {
            "F1": nlp.ehealth_f1(test, predicted, scenario),
            "Relation F1": nlp.ehealth_f1(test, predicted, scenario, subtask="C"),
            "Seconds": seconds,
            "CPU seconds": cpu,  # of this process, and so without any workers
        }

    def run_searches(self, name, grammar, budget, *, scenario=1, hold_out=False, **keywords):
        """Print a row for each seed and one for their median, and return the searches."""
        rows, searches = [], []
        for seed in self.options.seeds:
            search = GrammarSearchCV(
                grammar,
                **(
                    {"n_iter": self.options.n_iter}
                    if self.options.n_iter
                    else {"time_budget": budget}
                ),
                n_jobs=self.options.n_jobs,
                random_state=seed,
                **keywords,
            )
            split = None
            if hold_out:
                split = train_test_split(self.train, test_size=0.2, random_state=seed)
            row = self.evaluate(search, scenario, split)
            # An encoder needs about a minute for them all.
            timed = self.test if self.options.encoder else self.train + self.test
            row["Sentences/s"] = sentences_a_second(search.best_estimator_, inputs(timed, scenario))
            row |= {"CV F1": search.best_score_, "Trials": len(search.cv_results_["params"])}
            print_scores(f"{name}, seed {seed}", row)
            winner = search.cv_results_["pipeline"][search.best_index_]
            self.winners[f"{name}, seed {seed}"] = winner
            rows.append(row)
            if self.options.verbose:
                print_trials(search.cv_results_)
            searches.append(search)
        if len(rows) > 1:
            print_scores(
                f"**{name}, median**", {c: median(row[c] for row in rows) for c in COLUMNS}
            )
        return searches

    def search(self):
        self.searches += self.run_searches("Search", self.grammar(), self.options.budget)

    def random(self):
        grammar, budget = self.grammar(), self.options.budget
        self.searches += self.run_searches("Random search", grammar, budget, strategy="random")

    def holdout(self):
        name = "Search, with a fifth of the training sentences held out"
        self.run_searches(name, self.grammar(), self.options.budget, hold_out=True)

    def scenarios(self):
        for scenario in self.options.scenarios:
            grammar, budget = self.grammar(scenario), self.options.short_budget
            self.run_searches(f"Scenario {scenario}", grammar, budget, scenario=scenario)

    def starts(self):
        grammar = self.grammar().with_seed(0)
        for number, params in enumerate(grammar.starts, 1):
            name = f"Start {number}: {', '.join(map(str, params.values()))}"
            print_scores(name, self.evaluate(grammar.build(params)))
        for layout in ("A_B_C", "A_BC", "ABC"):
            print_scores(f"Default {layout}", self.evaluate(grammar.build({"Layout": layout})))

    def layouts(self):
        """Report each layout's best by cross-validation, from the searches that have run."""
        for layout in LAYOUTS:
            finished = [
                (results["mean_test_score"][row], search.grammar_, results["params"][row])
                for search in self.searches
                for results in [search.cv_results_]
                for row in np.flatnonzero(np.asarray(results["status"]) == "ok")
                if results["params"][row].get("Layout") == layout
            ]
            if finished:
                score, grammar, params = max(finished, key=lambda entry: entry[0])
                row = self.evaluate(grammar.build(params))
                print_scores(f"Best {layout}", row | {"CV F1": score, "Trials": len(finished)})
            else:
                starts = [dict(params) for params in self.grammar().starts]
                starts = [params for params in starts if params.pop("Layout") == layout]
                grammar = self.grammar().replace(Layout=layout).with_starts(starts)
                self.run_searches(f"Search of {layout}", grammar, self.options.short_budget)

    def figure5(self):
        """The paper's best pipeline, on this library's features. Its POS steps need spaCy."""
        model = self.options.spacy_model
        syntax = {"spacy_model": model, "pos": True, "pos_patterns": 2} if model else {}
        pipeline = make_pipeline(
            nlp.TextAnalyzer("es", lexicon=False, **syntax),
            nlp.KeyPhraseTagger(SVC(kernel="rbf"), labels=False),
            nlp.KeyPhraseClassifier(LogisticRegression(C=40.93, max_iter=1000)),
            nlp.RelationExtractor(DecisionTreeClassifier(criterion="entropy", random_state=0)),
        )
        print_scores("Figure 5" if model else "Figure 5, without POS", self.evaluate(pipeline))


def main():
    arguments = parser(__doc__.splitlines()[0])
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments.add_argument("--budget", type=float, default=600, help="seconds for each search")
    arguments.add_argument(
        "--short-budget", type=float, default=60, help="seconds for a scenario or a lone layout"
    )
    arguments.add_argument(
        "--n-iter", type=int, help="candidates for each search, in place of those"
    )
    arguments.add_argument("--n-jobs", type=int, default=2)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments.add_argument("--spacy-model", help="such as es_core_news_md; by default none is used")
    arguments.add_argument("--encoder", help="such as FacebookAI/xlm-roberta-base")
    arguments.add_argument("--neural", action="store_true", help="add the networks to the grammar")
    arguments.add_argument("--scenarios", type=int, nargs="+", choices=(2, 3), default=[2, 3])
    arguments.add_argument(
        "--report-on",
        choices=("test", "develop"),
        default="test",
        help="develop fits on training alone, and never reads the test set",
    )
    arguments.add_argument("--verbose", action="store_true", help="list each trial on stderr")
    options = arguments.parse_args()
    warnings.simplefilter("ignore", nlp.UnlearnableAnnotationWarning)
    benchmark = Benchmark(options)
    print_header(f"Scored on {options.report_on}", *COLUMNS)
    for part in options.parts:
        getattr(benchmark, part)()
    for name, text in benchmark.winners.items():
        print(f"\n{name}: `{text}`")


if __name__ == "__main__":
    main()
