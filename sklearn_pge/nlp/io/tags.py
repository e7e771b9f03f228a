"""Tagging schemes: between a tag for each token, and entities by their first and last token."""

import re
from collections.abc import Iterable, Iterator, Sequence

Entity = tuple[int, int, str | None]

_OUTSIDE = frozenset(["O", "o", "_", "-"])
_TAG = re.compile(r"([BIESLUM])(?:[-_](.+))?")
# Syntactic chunks are tagged like entities, in the column before them.
_CHUNKS = frozenset(["NP", "VP", "PP", "NC", "VC", "PC"])


def _has_prefixes(column: Sequence[str]) -> bool:
    inside = [tag for tag in column if tag not in _OUTSIDE]
    return 2 * sum(bool(_TAG.fullmatch(tag)) for tag in inside) >= len(inside)


def are_tags(column: Sequence[str]) -> list[bool]:
    """Mark the values that are tags. In the IO scheme any label is one."""
    is_io = not _has_prefixes(column)
    return [is_io or tag in _OUTSIDE or bool(_TAG.fullmatch(tag)) for tag in column]


def decode(tags: Sequence[str]) -> Iterator[Entity]:
    """Yield the entities of any scheme. As in conlleval, an I that continues nothing begins one."""
    first, current = None, None
    for position, tag in enumerate([*tags, "O"]):
        match = _TAG.fullmatch(tag)
        letter, label = match.groups() if match else ("O" if tag in _OUTSIDE else "I", tag)
        if first is not None and (letter in "OBSU" or label != current):
            yield first, position - 1, current
            first = None
        if first is None and letter != "O":
            first, current = position, label
        if first is not None and letter in "ELSU":
            yield first, position, current
            first = None


def encode(entities: Iterable[Entity], n_tokens: int) -> list[list[str]]:
    """Return layers of IOB2 tags: the longest entities in the first, and overlaps in others."""
    layers = [["O"] * n_tokens]
    for first, last, label in sorted(entities, key=lambda entity: entity[0] - entity[1]):
        tags = next((tags for tags in layers if set(tags[first : last + 1]) == {"O"}), None)
        if tags is None:
            layers.append(tags := ["O"] * n_tokens)
        suffix = f"-{label}" if label else ""
        tags[first : last + 1] = [f"B{suffix}"] + [f"I{suffix}"] * (last - first)
    return layers


def entity_columns(columns: list[list[str]], token: int) -> list[int]:
    """Return the last column of entities, then those before it that hold its nested ones."""
    after = range(len(columns) - 1, token, -1)
    tagged = [number for number in after if _has_prefixes(columns[number])]
    entities = {number: list(decode(columns[number])) for number in tagged}
    labels = {number: {label for _, _, label in found} for number, found in entities.items()}
    # Bare letters, which may be parts of speech, and chunks count only in the last column.
    filled = [
        number
        for number in tagged
        if labels[number]
        and (number == after[0] or (any(labels[number]) and not labels[number] & _CHUNKS))
    ]
    if not filled:
        is_io = len(after) > 0 and "O" in columns[-1] and after[0] not in tagged
        return [after[0]] if is_io else [n for n in tagged if "O" in columns[n]][:1]
    main, *others = filled

    def is_nested(number: int) -> bool:
        return bool(labels[number] & labels[main]) or all(
            not _OUTSIDE.issuperset(columns[main][first : last + 1])
            for first, last, _ in entities[number]
        )

    return [main, *filter(is_nested, others)]
