"""A document as HTML, for notebooks."""

from collections import defaultdict
from collections.abc import Iterable
from html import escape
from itertools import count, pairwise

from sklearn_pge.nlp.documents import Document, KeyPhrase

# A notebook file stores its outputs, so a long document is shown in part.
_MAX_CHARACTERS = 5000
_MAX_RELATIONS = 100


def to_html(document: Document) -> str:
    """Show the text with its phrases underlined and numbered, then the relations."""
    text = document.text[:_MAX_CHARACTERS]
    phrases = {row: p for row, p in enumerate(document.phrases) if p.end <= len(text)}
    relations = [r for r in document.relations if r.source in phrases and r.target in phrases]
    del relations[_MAX_RELATIONS:]

    labels = sorted({phrase.label or "" for phrase in phrases.values()})
    # Steps of the golden angle keep any number of hues apart.
    hue_of = {label: (210 + 137 * rank) % 360 for rank, label in enumerate(labels)}
    hues = {row: hue_of[phrase.label or ""] for row, phrase in phrases.items()}

    def words(row: int) -> str:
        phrase = phrases[row]
        return f"<bdi>{escape(phrase.text_in(text))}</bdi>{_tag(row, phrase, hues[row])}"

    # The classes stop MathJax from reading dollar signs in the text as formulas.
    parts = ['<div class="tex2jax_ignore mathjax_ignore" style="font-family:sans-serif">']
    if document.name:
        parts.append(f'<div style="opacity:.7;font-size:.85em">{escape(document.name)}</div>')
    parts.append(
        '<div dir="auto" style="white-space:pre-wrap;line-height:2.3">'
        f"{_underlined(text, phrases, hues)}</div>"
    )
    if relations:
        cell = '<td style="text-align:left;padding:2px 10px 2px 0">'
        rows = [
            f"<tr>{cell}{words(r.source)}</td>{cell}<i>{escape(r.label)}</i> &rarr;</td>"
            f"{cell}{words(r.target)}</td></tr>"
            for r in relations
        ]
        parts.append(f'<table style="margin:.5em 0;color:inherit">{"".join(rows)}</table>')
    if len(text) < len(document.text) or len(relations) < len(document.relations):
        parts.append(
            f'<div style="opacity:.7">Showing {len(text):,} of {len(document.text):,} characters '
            f"and {len(relations):,} of {len(document.relations):,} relations.</div>"
        )
    return "".join(parts) + "</div>"


def _underlined(text: str, phrases: dict[int, KeyPhrase], hues: dict[int, int]) -> str:
    """Cut the text at every boundary, because HTML elements cannot overlap as phrases do."""
    cuts = sorted({0, len(text), *(at for p in phrases.values() for s in p.spans for at in s)})
    # For the piece that starts at each cut, the phrase whose line runs at each depth below it.
    lanes: dict[int, dict[int, int]] = {cut: {} for cut in cuts}
    tags: dict[int, str] = defaultdict(str)
    for row, phrase in sorted(phrases.items(), key=lambda item: item[1].end - item[1].start):
        covered = [lanes[cut] for start, end in phrase.spans for cut in cuts if start <= cut < end]
        lane = next(lane for lane in count() if all(lane not in used for used in covered))
        for used in covered:
            used[lane] = row
        for _, end in phrase.spans:
            tags[end] += _tag(row, phrase, hues[row])

    def draw(html: str, lines: Iterable[tuple[int, int]]) -> str:
        for lane, row in lines:
            style = f"border-bottom:2px solid hsl({hues[row]},70%,45%);padding-bottom:{4 * lane}px"
            html = f'<span style="{style}">{html}</span>'
        return html

    parts = [tags[0]]
    for start, end in pairwise(cuts):
        parts.append(draw(escape(text[start:end]), lanes[start].items()))
        parts.append(draw(tags[end], lanes[start].items() & lanes[end].items()))
    return "".join(parts)


def _tag(row: int, phrase: KeyPhrase, hue: int) -> str:
    style = (
        f"background:hsla({hue},70%,45%,.3);font-size:.7em;border-radius:3px;"
        "padding:0 3px;margin:0 2px;white-space:nowrap;user-select:none"
    )
    caption = f"{row} {phrase.label}" if phrase.label else str(row)
    return f'<sup style="{style}">{escape(caption)}</sup>'
