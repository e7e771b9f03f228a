"""The lines of a brat ``.ann`` file (https://brat.nlplab.org/standoff.html)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from sklearn_pge.nlp.documents import KeyPhrase
from sklearn_pge.nlp.io.files import without_spaces

_HEAD = re.compile(r"\s*(\*|[TERAMN#][A-Za-z]*\d\S*)(\s+|$)(.*)", re.DOTALL)
_ARGUMENT = r"\s+[^\s:]+:[^\s:]+"
_TAIL = r"\s*(?:\t.*)?"
_ATTACHMENT = r"(\S+)\s+(\S+)(?:\s.*)?", "Type T1 ..."
_ATTACHMENTS = tuple("AMN#")
_FORMS = {
    kind: (re.compile(pattern, re.DOTALL), example)
    for kind, (pattern, example) in {
        "T": (r"(\S+)\s+(\d+\s+\d+(?: *; *\d+\s+\d+)*)(?:\s(.*))?", "Type 0 4<tab>text"),
        "E": (rf"([^\s:]+):([^\s:]+)((?:{_ARGUMENT})*){_TAIL}", "Type:T1 Role:T2 ..."),
        "R": (rf"(\S+)((?:{_ARGUMENT}){{2}}){_TAIL}", "Type Arg1:T1 Arg2:T2"),
        "*": (rf"(\S+)((?: +\S+)+){_TAIL}", "Type T1 T2 ..."),
        **dict.fromkeys(_ATTACHMENTS, _ATTACHMENT),
    }.items()
}

# (label, source id, target id)
Link = tuple[str, str, str]


@dataclass(frozen=True)
class Line:
    """One line. `kind` is the first character of its id, or "" for a stray line."""

    number: int
    raw: str
    kind: str = ""
    key: str = ""
    label: str = ""
    phrase: KeyPhrase | None = None
    quote: str = ""
    # What the line points at, as (role, id). An event's trigger comes first.
    arguments: tuple[tuple[str, str], ...] = ()

    def fits(self, text: str) -> bool:
        """Tell whether the offsets give the quoted words, white space aside."""
        if self.phrase is None:
            return True
        if self.phrase.end > len(text):
            return False
        return self._quotes(self.quote, text) or self.has_tail(text)

    def has_tail(self, text: str) -> bool:
        """Tell whether the quote fits only up to a tab, behind which some tools add a field."""
        heads = (self.quote[: tab.start()] for tab in re.finditer(r"\t", self.quote))
        return any(self._quotes(head, text) for head in heads if head.strip()) and not self._quotes(
            self.quote, text
        )

    def _quotes(self, quote: str, text: str) -> bool:
        covered = self.phrase.text_in(text) if self.phrase else ""
        # brat lets a quote be absent; some tools let it run on to the next line of the file.
        return without_spaces(quote) in map(without_spaces, (covered, "", covered.split("\n")[0]))


class Standoff:
    """A parsed file whose ids are unique and whose events and relations all resolve."""

    def __init__(self, raw_lines: Iterable[str], source: object) -> None:
        self.source = source
        self.lines = [self._parse(n, raw) for n, raw in enumerate(raw_lines, 1) if raw.strip()]
        self.by_key: dict[str, Line] = {}
        for line in self.lines:
            if line.kind not in ("", "*") and self.by_key.setdefault(line.key, line) is not line:
                raise self.error(line.number, f"the id {line.key} is used twice.")
        # Attributes, normalisations and notes that outlived what they were about.
        self.orphans = {
            line.key
            for line in self.lines
            if line.kind in _ATTACHMENTS and line.arguments[0][1] not in self.by_key
        }
        for line in self.lines:
            if line.key not in self.orphans:
                self._check_references(line)
        self.phrases = {line.key: line.phrase for line in self.lines if line.phrase}

    def error(self, number: int, message: str) -> ValueError:
        return ValueError(f"{self.source}, line {number}: {message}")

    def anchor(self, key: str) -> str:
        """Return the id of the phrase that stands for a phrase or an event."""
        line = self.by_key[key]
        return line.arguments[0][1] if line.kind == "E" else key

    def links(self, line: Line) -> list[Link]:
        """Return the relations between phrases that a line states."""
        if line.kind not in ("E", "R", "*"):
            return []
        ends = [self.anchor(key) for _, key in line.arguments]
        if line.kind == "E":
            roles = [_base_role(role) for role, _ in line.arguments]
            return [(role, ends[0], end) for role, end in zip(roles[1:], ends[1:], strict=True)]
        return [(line.label, source, target) for source, target in pairwise(ends)]

    def _parse(self, number: int, raw: str) -> Line:
        head = _HEAD.fullmatch(raw)
        if not head:
            return Line(number, raw)
        key, gap, rest = head.groups()
        kind = key[0]
        pattern, example = _FORMS[kind]
        match = pattern.fullmatch(rest)
        if "\t" not in gap and not (match and _names_ids(kind, match)):
            return Line(number, raw)  # Prose such as "T4 ligase" only starts like an annotation.
        if not match:
            raise self.error(number, f"expected '{key}<tab>{example}', got {raw[:80]!r}.")
        if kind != "T":
            return Line(number, raw, kind, key, match[1], arguments=_arguments(kind, match))
        offsets = [int(offset) for offset in re.findall(r"\d+", match[2])]
        try:
            phrase = KeyPhrase(zip(offsets[::2], offsets[1::2], strict=True), match[1])
        except ValueError as error:
            raise self.error(number, str(error)) from None
        return Line(number, raw, kind, key, match[1], phrase, match[3] or "")

    def _check_references(self, line: Line) -> None:
        for position, (_, key) in enumerate(line.arguments):
            if key not in self.by_key:
                raise self.error(line.number, f"no annotation has the id {key}.")
            kind = self.by_key[key].kind
            if line.kind == "E" and position == 0 and kind != "T":
                raise self.error(line.number, f"the trigger {key} is not a phrase.")
            if line.kind in "ER*" and kind not in "TE":
                raise self.error(line.number, f"{key} is neither a phrase nor an event.")


def _names_ids(kind: str, match: re.Match[str]) -> bool:
    return kind == "T" or all(_HEAD.fullmatch(key) for _, key in _arguments(kind, match))


def _arguments(kind: str, match: re.Match[str]) -> tuple[tuple[str, str], ...]:
    if kind == "E":
        return (("", match[2]), *re.findall(r"(\S+):(\S+)", match[3]))
    if kind == "R":
        pair = re.findall(r"(\S+):(\S+)", match[2])
        return tuple(pair[::-1] if [role for role, _ in pair] == ["Arg2", "Arg1"] else pair)
    return tuple(("", key) for key in match[2].split())


def _base_role(role: str) -> str:
    """Drop the number that brat gives a repeated role (Theme2); Arg1 and Arg2 are two roles."""
    base = role.rstrip("0123456789")
    return role if base.lower() in ("", "arg") else base
