"""Breaking code into lines never changes what it says."""

import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_pge.inspection.source import Code, Module

WORDS = st.integers(1, 60).map(lambda length: Code("x" * length))
BRACKETS = st.sampled_from([("[", "]"), ("(", ")"), ("f(", ")")])


def nested(inner):
    items = st.lists(inner, max_size=4).map(tuple)
    return st.builds(lambda ends, found: Code(ends[0], found, ends[1]), BRACKETS, items)


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.recursive(WORDS, nested, max_leaves=20))
def test_the_lines_parse_as_the_flat_code_does(code):
    assert ast.dump(ast.parse("\n".join(code.lines()))) == ast.dump(ast.parse(code.flat))


def test_long_imports_parse():
    module, names = Module(), [letter * 30 for letter in "ABCDE"]
    for name in names:
        module.member("acme." + "analytics_" * 9, name)
    module.member("acme." + "models_" * 12, "F" * 30)
    imports = ast.parse(module.text(Code("0"))).body[:2]
    assert [alias.name for node in imports for alias in node.names] == [*names, "F" * 30]
