"""Pair one document's gold and predicted items, and give each a verdict."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation, Span

# (subtask or kind, label, verdict); the label of an unlabelled phrase is "".
Outcome = tuple[str, str, str]


def ehealth_outcomes(gold: Document, predicted: Document) -> Iterator[Outcome]:
    """Yield the verdicts of the challenge's scorer, for subtasks A, B and C."""
    partner = _pair_phrases(gold, predicted)
    for row, phrase in enumerate(gold.phrases):
        label = phrase.label or ""
        if row in partner:
            found = predicted.phrases[partner[row]]
            yield "A", label, "correct" if _place(found) == _place(phrase) else "partial"
            yield "B", label, "correct" if found.label == phrase.label else "incorrect"
        else:
            yield "A", label, "missing"
    taken = set(partner.values())
    for row, phrase in enumerate(predicted.phrases):
        if row not in taken:
            yield "A", phrase.label or "", "spurious"

    expected = [(r.label, partner.get(r.source), partner.get(r.target)) for r in gold.relations]
    submitted = [(r.label, r.source, r.target) for r in predicted.relations]
    shared = set(expected).intersection(submitted)
    for triple in expected:
        yield "C", triple[0], "correct" if triple in shared else "missing"
    for triple in submitted:
        if triple not in shared:
            yield "C", triple[0], "spurious"


def _place(phrase: KeyPhrase) -> tuple[Span, ...]:
    return phrase.spans if len(phrase.spans) == 1 else tuple(sorted(phrase.spans))


def _solid(phrase: KeyPhrase) -> list[Span]:
    """Return the spans that can overlap: the challenge's scorer leaves out empty ones."""
    return [(start, end) for start, end in phrase.spans if start < end]


def _pair_phrases(gold: Document, predicted: Document) -> dict[int, int]:
    """Map gold rows to predicted rows. A gold phrase has one candidate, and no second try."""
    nobody = len(predicted.phrases)
    exact = {}
    # The first predicted phrase that reaches each offset, ends included, since touching counts.
    # Looking there instead of at every phrase keeps long documents linear.
    first_at = [nobody] * (len(gold.text) + 1)
    for row in reversed(range(nobody)):
        phrase = predicted.phrases[row]
        exact[_place(phrase)] = row
        for start, end in _solid(phrase):
            first_at[start : end + 1] = [row] * (end + 1 - start)

    partner, taken = {}, {nobody}
    for row, phrase in enumerate(gold.phrases):
        candidate = exact.get(_place(phrase))
        if candidate is None:
            touched = [min(first_at[start : end + 1]) for start, end in _solid(phrase)]
            candidate = min(touched, default=nobody)
        if candidate not in taken:
            taken.add(candidate)
            partner[row] = candidate
    return partner


def strict_outcomes(gold: Document, predicted: Document) -> Iterator[Outcome]:
    """Yield the verdicts of exact matching, for phrases and relations."""
    expected, submitted = _items(gold), _items(predicted)
    for item in expected:
        yield item[0], item[1], "correct" if item in submitted else "missing"
    for item in submitted:
        if item not in expected:
            yield item[0], item[1], "spurious"


def _items(document: Document) -> dict[tuple[str, str, object], None]:
    """Return the distinct items in a fixed order, so that weighted sums repeat exactly."""
    phrases = [("phrases", phrase.label or "", _place(phrase)) for phrase in document.phrases]
    relations = [
        ("relations", r.label, (phrases[r.source], phrases[r.target])) for r in document.relations
    ]
    return dict.fromkeys([*phrases, *relations])


class Error(NamedTuple):
    """A gold item that was not predicted, a predicted one that is not gold, or a pair of them."""

    name: str
    gold: KeyPhrase | Relation | None
    predicted: KeyPhrase | Relation | None


# The name of an error, and the keys of a gold and of a predicted item: sharing one pairs them.
_Likeness = tuple[str, Callable[[Any], Iterable[Hashable]], Callable[[Any], Iterable[Hashable]]]


def phrase_errors(gold: Document, predicted: Document) -> Iterator[Error]:
    def place(phrase: KeyPhrase) -> list[Hashable]:
        return [_place(phrase)]

    def labelled_offsets(phrase: KeyPhrase) -> list[Hashable]:
        return [(at, phrase.label) for at in _offsets(phrase)]

    expected, found = ({(p.label, _place(p)): p for p in d.phrases} for d in (gold, predicted))
    return _errors(
        expected,
        found,
        ("wrong label", place, place),
        ("wrong edge", labelled_offsets, labelled_offsets),
        ("wrong edge", _offsets, _offsets),
    )


def relation_errors(gold: Document, predicted: Document) -> Iterator[Error]:
    def ends(document: Document, r: Relation) -> tuple[Hashable, ...]:
        phrases = document.phrases[r.source], document.phrases[r.target]
        return tuple((phrase.label, _place(phrase)) for phrase in phrases)

    def touched(document: Document, r: Relation) -> Iterator[Hashable]:
        """Two phrases that overlap share the start of the later one."""
        source, target = (
            [at for at in _offsets(document.phrases[row]) if at in starts]
            for row in (r.source, r.target)
        )
        return product([r.label], source, target)

    starts = {start for p in (*gold.phrases, *predicted.phrases) for start, _ in p.spans}
    expected, found = ({(r.label, ends(d, r)): r for r in d.relations} for d in (gold, predicted))
    return _errors(
        expected,
        found,
        ("wrong label", lambda r: [ends(gold, r)], lambda r: [ends(predicted, r)]),
        (
            "wrong direction",
            lambda r: [(r.label, ends(gold, r))],
            lambda r: [(r.label, ends(predicted, r)[::-1])],
        ),
        ("wrong phrase", partial(touched, gold), partial(touched, predicted)),
    )


def _offsets(phrase: KeyPhrase) -> list[int]:
    return [at for start, end in phrase.spans for at in range(start, end)]


def _errors(gold: dict[Any, Any], predicted: dict[Any, Any], *ways: _Likeness) -> Iterator[Error]:
    """Pair the items that only one side has, in each way in turn. Each is in one error."""
    missed = {key: item for key, item in gold.items() if key not in predicted}
    spurious = {key: item for key, item in predicted.items() if key not in gold}
    for name, gold_keys, predicted_keys in ways:
        index = defaultdict(list)
        for key, item in spurious.items():
            for shared in predicted_keys(item):
                index[shared].append(key)
        for key, item in list(missed.items()):
            alike = (other for shared in gold_keys(item) for other in index.get(shared, ()))
            if partner := next((other for other in alike if other in spurious), None):
                yield Error(name, missed.pop(key), spurious.pop(partner))
    yield from (Error("miss", item, None) for item in missed.values())
    yield from (Error("false alarm", None, item) for item in spurious.values())
