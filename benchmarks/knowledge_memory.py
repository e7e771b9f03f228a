"""The memory and the time that one call of `predict` takes on a great deal of text.

    python benchmarks/knowledge_memory.py DATA --megabytes 24

A stacked pipeline learns from wet-lab-flows/train (see corpora.py), and annotates copies of dev:
half of the text as protocols, and half as one long string.
"""

import multiprocessing
import sys
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import psutil
from common import parser, print_header, print_row

from sklearn_pge import nlp


def size_of(documents):
    """Bytes of the objects that a prediction adds to its text."""
    size = sys.getsizeof
    return sum(
        size(d.phrases)
        + size(d.relations)
        + sum(size(r) + size(r.score) for r in d.relations)
        + sum(
            size(p) + size(p.score) + size(p.spans) + sum(map(size, (*p.spans, *p.spans[0])))
            for p in d.phrases
        )
        for d in documents
    )


def measure(pipeline, texts):
    process, is_done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch():
        while not is_done.wait(0.01):
            samples.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.process_time()
    documents = pipeline.predict(texts)
    seconds = time.process_time() - start
    is_done.set()
    output = size_of(documents)
    return seconds, samples[0] / 1e6, output / 1e6, (max(samples) - samples[0] - output) / 1e6


def main():
    arguments = parser(__doc__.splitlines()[0])
    arguments.add_argument("--megabytes", type=float, default=24)
    options = arguments.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    corpus, grammar = options.data / "wet-lab-flows", nlp.knowledge_grammar("en").with_seed(0)
    pipeline = grammar.build(grammar.starts[1]).fit(*nlp.read_brat(corpus / "train"))
    texts = nlp.read_brat(corpus / "dev")[0]
    texts *= int(options.megabytes * 1e6 / 2 / sum(map(len, texts))) + 1
    texts.append("".join(texts))
    # In a new process, which cannot reuse the memory that the fit has freed.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        row = pool.submit(measure, pipeline, texts).result()
    print_header("Text, MB", "CPU seconds", "MB before", "Output, MB", "Peak beyond those, MB")
    print_row(sum(map(len, texts)) / 1e6, *(f"{value:.0f}" for value in row))


if __name__ == "__main__":
    main()
