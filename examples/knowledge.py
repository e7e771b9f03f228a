"""The whole job: read a corpus, search, save the winner, annotate new text and write brat.

python examples/knowledge.py OUTPUT_FOLDER [--corpus BRAT_FOLDER --language es --budget 600]
"""

import argparse
from pathlib import Path

import joblib
from sklearn.model_selection import train_test_split

from sklearn_pge import GrammarSearchCV
from sklearn_pge.nlp import knowledge_grammar, read_brat, strict_report, strict_scorer, write_brat

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("output", type=Path)
parser.add_argument("--corpus", type=Path, default=Path(__file__).parent / "corpus")
parser.add_argument("--language", default="en")
parser.add_argument("--budget", type=float, default=20, help="seconds for the search")
parser.add_argument("--text", default="Boil the lentils in a pot for 25 minutes.")
options = parser.parse_args()

texts, gold = read_brat(options.corpus)
texts, test_texts, gold, test_gold = train_test_split(texts, gold, random_state=0)

grammar = knowledge_grammar(options.language)
search = GrammarSearchCV(
    grammar, scoring=strict_scorer(), time_budget=options.budget, random_state=0
)
search.fit(texts, gold)
print(search.best_estimator_)
print("Exact matches on the held-out texts:")
print(strict_report(test_gold, search.predict(test_texts)))

options.output.mkdir(parents=True, exist_ok=True)
joblib.dump(search.best_estimator_, options.output / "pipeline.joblib")

pipeline = joblib.load(options.output / "pipeline.joblib")
(document,) = pipeline.predict([options.text])
words = [phrase.text_in(document.text) for phrase in document.phrases]
for relation in document.relations:
    source, target = words[relation.source], words[relation.target]
    print(f"{source} --{relation.label}--> {target} (score {relation.score:.2f})")
write_brat([document], options.output / "annotated")
