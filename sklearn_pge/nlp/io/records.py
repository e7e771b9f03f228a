"""The JSON records of doccano, Prodigy and Label Studio, to and from one plain form."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sklearn_pge.nlp.documents import Document, Span
from sklearn_pge.nlp.features.segmentation import cut_at, segment

Json = dict[str, Any]
# Turns an offset in characters into one in the file's unit.
Offset = Callable[[int], int]

# Label Studio lets a relation go without a label.
_UNNAMED_RELATION = "related"
_SPAN_FIELDS = ("entities", "spans", "label", "labels", "annotations")
_REWRITTEN = (*_SPAN_FIELDS, "relations", "tokens", "completions", "predictions", "drafts")


class Entity(NamedTuple):
    key: Hashable
    start: int
    end: int
    label: str | None
    quote: str | None = None
    score: float | None = None


class Link(NamedTuple):
    label: str
    source: Hashable
    target: Hashable
    score: float | None = None


@dataclass
class Record:
    """A text with its annotations, whose offsets are still those of the file."""

    text: str
    # The fields that no model uses, and the format that they belong to.
    form: str
    rest: Json
    entities: list[Entity] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    is_annotated: bool = True
    # Why the record is no example to learn from, and what else its reader should know.
    left_out: str | None = None
    note: str | None = None


def parse(record: Json, text_key: str | None) -> Record:
    """Read a record of any of the three tools. A field that is missing raises KeyError."""
    if isinstance(record.get("data"), dict):
        return _from_label_studio(record, text_key)
    # doccano 1.3 to 1.5 names the text "data".
    key = text_key or ("data" if "text" not in record and "data" in record else "text")
    is_prodigy = any(name in record for name in ("spans", "tokens", "answer"))
    # Label Studio's JSON-MIN names the list of spans after the project's control.
    names = [name for name, value in record.items() if name in _SPAN_FIELDS or _are_regions(value)]
    rest = {name: v for name, v in record.items() if name not in (key, *names, *_REWRITTEN)}
    parsed = Record(record[key], "prodigy" if is_prodigy else "doccano", rest)
    parsed.is_annotated = bool(names) or "answer" in record
    for name in names:
        for span in record[name] if isinstance(record[name], list) else ():
            parsed.entities += _entities(span)
    for relation in record.get("relations") or ():
        if "from_id" in relation:
            label, ends = relation["type"], [relation["from_id"], relation["to_id"]]
        else:
            label = relation["label"]
            ends = [_prodigy_end(record, relation, end, parsed) for end in ("head", "child")]
        parsed.links.append(Link(_name(label), ends[0], ends[1], _score(relation)))
    parsed.entities = _quoted_by_tokens(parsed.entities, record.get("tokens") or [])
    if record.get("answer", "accept") != "accept":
        parsed.left_out = f"its answer is {record['answer']!r}"
    return parsed


def _are_regions(value: Any) -> bool:
    return isinstance(value, list) and any(
        isinstance(item, dict) and {"start", "labels"} <= item.keys() for item in value
    )


def _name(label: Any) -> Any:
    """Early versions of doccano export a label's number."""
    return str(label) if isinstance(label, int) else label


def _whole(offset: Any) -> Any:
    """pandas writes whole numbers with a point."""
    return int(offset) if isinstance(offset, float) and offset.is_integer() else offset


def _quoted_by_tokens(entities: list[Entity], tokens: list[Any]) -> list[Entity]:
    """Prodigy's spans need not quote their words, but its tokens do."""
    tokens = [t for t in tokens if isinstance(t, dict) and {"text", "start", "end"} <= t.keys()]
    first, last = ({t[edge]: row for row, t in enumerate(tokens)} for edge in ("start", "end"))
    return [
        e._replace(quote=" ".join(t["text"] for t in tokens[first[e.start] : last[e.end] + 1]))
        if e.quote is None and e.start in first and e.end in last
        else e
        for e in entities
    ]


def _score(item: Json) -> float | None:
    """Tools take any number as a score; only a probability is one of ours."""
    score = item.get("score")
    return score if isinstance(score, int | float) and 0 <= score <= 1 else None


def _entities(span: Any) -> list[Entity]:
    if isinstance(span, str):  # a class of the whole text
        return []
    if isinstance(span, list):
        start, end, label = span
        return [Entity(None, _whole(start), _whole(end), _name(label))]
    if span.get("answer", "accept") != "accept":
        return []
    suffix = "_offset" if "start_offset" in span else ""
    start, end = _whole(span["start" + suffix]), _whole(span["end" + suffix])
    return [
        Entity(span.get("id"), start, end, _name(label), span.get("text"), _score(span))
        for label in span.get("labels") or [span.get("label")]
    ]


def _prodigy_end(record: Json, relation: Json, end: str, parsed: Record) -> Hashable:
    """Return the key of a relation's end. One on a plain token becomes an unlabelled entity."""
    span = relation.get(f"{end}_span")
    if span is None:
        number = relation[end]
        spans = record.get("spans", ())
        around = (s for s in spans if s.get("token_start", 0) <= number <= s.get("token_end", -1))
        span = next(around, None) or record["tokens"][number]
    place, label = (span["start"], span["end"]), span.get("label")
    rows = [row for row, e in enumerate(parsed.entities) if (e.start, e.end) == place]
    if not rows:
        rows.append(len(parsed.entities))
        parsed.entities.append(Entity(None, *place, label))
    row = next((row for row in rows if parsed.entities[row].label == label), rows[0])
    parsed.entities[row] = parsed.entities[row]._replace(key=("row", row))
    return "row", row


def _from_label_studio(task: Json, text_key: str | None) -> Record:
    data = task["data"]
    strings = [name for name, value in data.items() if isinstance(value, str)]
    key = text_key or (strings[0] if len(strings) == 1 else "text")
    rest = {name: value for name, value in task.items() if name not in _REWRITTEN}
    parsed = Record(data[key], "label-studio", rest | {"data": data | {key: None}})
    made = task.get("annotations") or task.get("completions") or []
    kept = [annotation for annotation in made if not annotation.get("was_cancelled")]
    if made and not kept:
        parsed.left_out = "it was skipped"
    if len(kept) > 1:
        parsed.note = f"of {len(kept)} annotations, the ground truth or else the latest is read."
    parsed.is_annotated = bool(made)
    predictions = [p for p in task.get("predictions") or () if isinstance(p, dict)]
    ranked = sorted(
        kept or predictions, key=lambda a: (bool(a.get("ground_truth")), a.get("updated_at") or "")
    )
    for result in ranked[-1]["result"] if ranked else ():
        if result.get("type") == "relation":
            ends = result["from_id"], result["to_id"]
            ways = {"right": [ends], "left": [ends[::-1]], "bi": [ends, ends[::-1]]}
            parsed.links += [
                Link(label, source, target, _score(result))
                for label in result.get("labels") or [_UNNAMED_RELATION]
                for source, target in ways[result.get("direction", "right")]
            ]
        elif "start" in result.get("value", ()) and result.get("type", "labels").endswith("labels"):
            own = {"id": result.get("id"), "score": result.get("score")}
            parsed.entities += _entities(result["value"] | own)
    return parsed


def _scored(item: Any, fields: Json) -> Json:
    return fields if item.score is None else fields | {"score": item.score}


def to_doccano(document: Document, rest: Json, at: Offset, *, with_relations: bool) -> Json:
    """doccano's projects with relations import other fields than those without."""
    record = rest | {"text": document.text}
    if not with_relations:
        return record | {"label": [[at(p.start), at(p.end), p.label] for p in document.phrases]}
    return record | {
        "entities": [
            {"id": row, "label": p.label, "start_offset": at(p.start), "end_offset": at(p.end)}
            for row, p in enumerate(document.phrases)
        ],
        "relations": [
            {"id": row, "from_id": r.source, "to_id": r.target, "type": r.label}
            for row, r in enumerate(document.relations)
        ],
    }


def to_prodigy(document: Document, rest: Json, at: Offset) -> Json:
    text = document.text
    words = [token for sentence in segment(text, "words") for token in sentence]
    tokens = covering_tokens(document, words)
    first = {start: number for number, (start, _) in enumerate(tokens)}
    last = {end: number for number, (_, end) in enumerate(tokens)}
    spans = [
        {"start": at(p.start), "end": at(p.end), "label": p.label}
        | {"token_start": first[p.start], "token_end": last[p.end]}
        for p in document.phrases
    ]
    return rest | {
        "text": text,
        "tokens": [
            {"text": text[start:end], "start": at(start), "end": at(end), "id": number}
            | {"ws": end < len(text) and end not in first}
            for number, (start, end) in enumerate(tokens)
        ],
        "spans": [_scored(p, span) for p, span in zip(document.phrases, spans, strict=True)],
        "relations": [
            _scored(r, {"label": r.label})
            | {"head": spans[r.source]["token_end"], "head_span": spans[r.source]}
            | {"child": spans[r.target]["token_end"], "child_span": spans[r.target]}
            for r in document.relations
        ],
    }


def covering_tokens(document: Document, words: list[Span]) -> list[Span]:
    """Return tokens as spaCy has them, where all but one space after a word is a token too.

    They are split at the edges of the document's phrases.
    """
    text = document.text
    edges = {edge for phrase in document.phrases for edge in phrase.spans[0]}
    starts, ends = {p.start for p in document.phrases}, {p.end for p in document.phrases}
    tokens: list[Span] = []
    at = 0
    for start, end in [*words, (len(text), len(text))]:
        if tokens and text[at : min(at + 1, start)] == " " and not (at in starts or at + 1 in ends):
            at += 1
        tokens += [span for span in ((at, start), (start, end)) if span[0] < span[1]]
        at = end
    return list(cut_at(tokens, sorted(edges)))


def to_label_studio(document: Document, rest: Json, at: Offset, *, is_predicted: bool) -> Json:
    results = [
        _scored(p, {"id": f"p{row}", "type": "labels", "from_name": "label", "to_name": "text"})
        | {
            "value": {
                "start": at(p.start),
                "end": at(p.end),
                "text": p.text_in(document.text),
                "labels": [] if p.label is None else [p.label],
            }
        }
        for row, p in enumerate(document.phrases)
    ]
    results += [
        _scored(r, {"type": "relation", "from_id": f"p{r.source}", "to_id": f"p{r.target}"})
        | {"direction": "right", "labels": [r.label]}
        for r in document.relations
    ]
    data = rest.get("data", {"text": None})
    key = "text" if "text" in data else next(name for name in data if data[name] is None)
    return rest | {
        "data": data | {key: document.text},
        "predictions" if is_predicted else "annotations": [{"result": results}],
    }
