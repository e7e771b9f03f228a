"""Parse the text of a grammar into rules. Nothing in the text is evaluated."""

import ast
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sklearn_pge.grammar.errors import GrammarError, mistake
from sklearn_pge.grammar.nodes import (
    Call,
    Choice,
    Container,
    Literal,
    Name,
    Node,
    Nothing,
    Quoted,
    Range,
    Sequence,
)

MAX_CHARACTERS = 1_000_000
MAX_BRACKETS = 50

_TOKEN = re.compile(
    r"""(?P<skip>\s+|\#[^\n]*)
      | (?P<rule>[^\W\d]\w*)\s*:=
      | (?P<keyword>[^\W\d]\w*)\s*=
      | (?P<quoted>"(?:[^"\\\n]|\\.)+"|'(?:[^'\\\n]|\\.)+')\s*=
      | (?P<call>[^\W\d]\w*)\(
      | (?P<name>[^\W\d]\w*)
      | (?P<literal>[-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?
                   |"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')
      | (?P<symbol>.)""",
    re.VERBOSE,
)
_CONSTANTS = {"True": True, "False": False, "None": None}
_RANGES = ("i", "f", "log", "ilog")
_ATOM_STARTS = ("call", "name", "literal", "(", "[", "{")


@dataclass(frozen=True)
class Rule:
    body: Node
    line: int
    source: str  # as written, with the comments above it


class _Token(NamedTuple):
    kind: str
    text: str
    line: int
    start: int
    end: int


def parse(text: str) -> dict[str, Rule]:
    """The rules of `text` by name. The first is the start."""
    if len(text) > MAX_CHARACTERS:
        raise GrammarError(
            f"The grammar has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}. "
            "Pass long values through `namespace`."
        )
    return _Parser(text).rules()


def _tokens(text: str) -> Iterator[_Token]:
    line = 1
    for match in _TOKEN.finditer(text):
        kind = str(match.lastgroup)
        if kind != "skip":
            yield _Token(match[0] if kind == "symbol" else kind, match[kind], line, *match.span())
        line += match[0].count("\n")
    yield _Token("end", "", text.rstrip().count("\n") + 1, len(text), len(text))


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = _tokens(text)
        self.next = self.last = next(self.tokens)
        self.brackets = 0

    def take(self, kind: str) -> _Token | None:
        if self.next.kind != kind:
            return None
        self.last, self.next = self.next, next(self.tokens)
        return self.last

    def expect(self, kind: str, wanted: str) -> _Token:
        if token := self.take(kind):
            return token
        found = {"end": "the end of the text", "rule": f"the rule {self.next.text!r}"}
        # What is missing before the next rule belongs to the line that was read last.
        line = self.last.line if self.next.kind in found else self.next.line
        seen = found.get(self.next.kind, repr(self.text[self.next.start : self.next.end]))
        raise mistake(line, f"expected {wanted}, found {seen}.")

    def rules(self) -> dict[str, Rule]:
        rules: dict[str, Rule] = {}
        start = 0
        while not rules or self.next.kind != "end":
            head = self.expect("rule", "a rule, written 'Name := ...'")
            if head.text in rules:
                raise mistake(
                    head.line,
                    f"{head.text!r} is already defined on line {rules[head.text].line}. "
                    "Join the alternatives with '|'.",
                )
            if head.text == "none" or head.text in _CONSTANTS:
                raise mistake(head.line, f"{head.text!r} cannot be the name of a rule.")
            body = self.alternatives()
            line_end = self.text.find("\n", self.last.end, self.next.start)
            end = self.next.start if line_end < 0 else line_end
            rules[head.text] = Rule(body, head.line, self.text[start:end])
            start = end
        return rules

    def alternatives(self) -> Node:
        options: list[Node] = []
        weights = []
        while not options or self.take("|"):
            options.append(self.sequence())
            weights.append(self.weight() if self.take("@") else 1.0)
        if len(options) == 1:
            return options[0]
        if not any(weights):
            raise mistake(self.last.line, "at least one weight must be above 0.")
        return Choice(tuple(weights), children=tuple(options), line=options[0].line)

    def weight(self) -> float:
        token = self.expect("literal", "a weight after '@'")
        weight = _value(token)
        if isinstance(weight, str) or weight < 0:
            raise mistake(token.line, f"a weight is a number, 0 or above; found {token.text}.")
        return float(weight)

    def sequence(self) -> Node:
        items = [self.atom()]
        while self.next.kind in _ATOM_STARTS:
            items.append(self.atom())
        return items[0] if len(items) == 1 else Sequence(children=tuple(items), line=items[0].line)

    def atom(self) -> Node:
        line = self.next.line
        if token := self.take("literal"):
            return Literal(_value(token), line=line)
        if token := self.take("call"):
            arguments = self.bracketed(self.argument, ")")
            keywords = tuple(keyword for keyword, _ in arguments)
            call = Call(token.text, keywords, children=tuple(v for _, v in arguments), line=line)
            return _range(call) if call.name in _RANGES else call
        if self.take("["):
            return Container(list, children=self.bracketed(self.alternatives, "]"), line=line)
        if self.take("{"):
            return Container(dict, children=sum(self.bracketed(self.pair, "}"), ()), line=line)
        if self.take("("):
            items = self.bracketed(self.alternatives, ")")
            is_group = len(items) == 1 and not self.ended_with_comma
            return items[0] if is_group else Container(tuple, children=items, line=line)
        name = self.expect("name", "a step, a value or a rule's name").text
        if name in _CONSTANTS:
            return Literal(_CONSTANTS[name], line=line)
        return Nothing(line=line) if name == "none" else Name(name, line=line)

    def bracketed(self, item: Callable[[], Any], close: str) -> tuple[Any, ...]:
        self.brackets += 1
        if self.brackets > MAX_BRACKETS:
            raise mistake(self.next.line, f"brackets nest deeper than the limit of {MAX_BRACKETS}.")
        items = []
        while self.next.kind != close:
            items.append(item())
            if not self.take(","):
                break
        self.ended_with_comma = self.last.kind == ","
        self.expect(close, f"',' or {close!r}")
        self.brackets -= 1
        return tuple(items)

    def argument(self) -> tuple[str | None, Node]:
        if quoted := self.take("quoted"):
            return Quoted(_value(quoted)), self.alternatives()
        keyword = self.take("keyword")
        return keyword.text if keyword else None, self.alternatives()

    def pair(self) -> tuple[Node, Node]:
        key = self.alternatives()
        self.expect(":", "':' after a key")
        return key, self.alternatives()


def _value(token: _Token) -> Any:
    try:
        value = ast.literal_eval(token.text)
    except (SyntaxError, ValueError):
        raise mistake(token.line, f"{token.text} is not a valid number or string.") from None
    if not isinstance(value, str) and abs(value) > 1e300:
        raise mistake(token.line, f"{token.text} is too large.")
    return value


def _range(call: Call) -> Range:
    numbers = [
        child.value
        for child in call.children
        if isinstance(child, Literal) and type(child.value) in (int, float)
    ]
    forms = [(None, None, *rest) for rest in ((), ("mean",), ("sd",), ("mean", "sd"))]
    if call.keywords not in forms or len(numbers) < len(call.children):
        raise mistake(
            call.line,
            f"{call} is not a range: write {call.name}(low, high) with two numbers, "
            "optionally followed by mean= and sd=.",
        )
    low, high = numbers[:2]
    start = dict(zip(call.keywords[2:], numbers[2:], strict=True))
    node = Range(call.name, low, high, line=call.line)
    problems = {
        "is empty: its low end is above its high end": low > high,
        "needs whole numbers": node.integer and {type(low), type(high)} != {int},
        "needs a low end above 0": node.logarithmic and low <= 0,
        "has its mean outside": not low <= start.get("mean", low) <= high,
        "has a negative sd": start.get("sd", 0) < 0,
    }
    for problem, found in problems.items():
        if found:
            raise mistake(call.line, f"the range {call} {problem}.")
    if "mean" in start:
        node = replace(node, mean=node.to_unit(start["mean"]))
    if "sd" in start:
        node = replace(node, sd=start["sd"] / (node.span or math.inf))
    return node
