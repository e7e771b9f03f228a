"""Find the objects that a grammar names, and check the arguments that it gives them."""

import inspect
from collections.abc import Collection, Iterator, Mapping
from importlib import import_module
from typing import Any

from sklearn.base import clone

from sklearn_pge.grammar.errors import mistake, nearest
from sklearn_pge.grammar.nodes import Call, Name
from sklearn_pge.grammar.notation import Rule

# The commonest first, since each is imported only when those before it lack the name.
_SKLEARN = """preprocessing pipeline model_selection compose impute linear_model svm tree
    feature_selection decomposition neighbors ensemble naive_bayes neural_network calibration
    feature_extraction feature_extraction.text dummy discriminant_analysis kernel_approximation
    kernel_ridge multiclass multioutput cluster cross_decomposition covariance frozen
    gaussian_process gaussian_process.kernels isotonic manifold mixture random_projection
    semi_supervised"""
_IMBLEARN = "over_sampling under_sampling combine ensemble"
_MODULES = [f"sklearn.{name}" for name in _SKLEARN.split()]
_MODULES += [f"imblearn.{name}" for name in _IMBLEARN.split()]
# Other functions would compute something when a pipeline is built.
_BUILDERS = ("make_pipeline", "make_union", "make_column_transformer")


def resolve(rules: Mapping[str, Rule], namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The object behind each name in `rules` that is not a rule."""
    objects: dict[str, Any] = {}
    for rule in rules.values():
        for node in rule.body.walk():
            if isinstance(node, Call) or (isinstance(node, Name) and node.name not in rules):
                if node.name not in objects:
                    objects[node.name] = _find(node, rules, namespace)
                if isinstance(node, Call):
                    _check_arguments(node, objects[node.name])
    return objects


def is_estimator(value: Any) -> bool:
    """Whether `value` is an estimator instance, as opposed to a class or a plain value."""
    return hasattr(value, "get_params") and not isinstance(value, type)


def takes_parameter(estimator: Any, key: str, others: Collection[Any]) -> bool:
    """Whether ``set_params`` takes `key`, or may once one of `others` has replaced a step."""
    if key in estimator.get_params() or any(key.startswith(f"{other}__") for other in others):
        return True
    try:  # XGBoost and others take more than they list
        clone(estimator).set_params(**{key: None})
    except Exception:
        return False
    return True


def _library() -> Iterator[tuple[str, Any]]:
    for path in _MODULES:
        module = import_module(path)
        for name, value in vars(module).items():
            if name.startswith("_") or not getattr(value, "__module__", "").startswith(path):
                continue
            if isinstance(value, type) or name in _BUILDERS or path.endswith("feature_selection"):
                yield name, value


def _find(node: Call | Name, rules: Mapping[str, Rule], namespace: Mapping[str, Any]) -> Any:
    if node.name in namespace:
        return namespace[node.name]
    known = list(namespace)
    for name, value in _library():
        if name == node.name:
            return value
        known.append(name)
    if isinstance(node, Call):
        raise mistake(
            node.line,
            f"unknown class {node.name!r}.{nearest(node.name, known)} "
            "Classes from outside scikit-learn and imbalanced-learn go in `namespace`.",
        )
    hint = nearest(node.name, [*rules, "none", *namespace]) or nearest(node.name, known)
    raise mistake(node.line, f"{node.name!r} is not defined.{hint} A string needs quotes.")


def _check_arguments(call: Call, target: Any) -> None:
    keywords = [keyword for keyword in call.keywords if keyword]
    if len(set(keywords)) < len(keywords):
        raise mistake(call.line, f"{call.name} is given the same parameter twice.")
    if is_estimator(target):
        if None in call.keywords:
            raise mistake(call.line, f"{call.name} is an instance, and takes only keywords.")
        further = [key for key in keywords if takes_parameter(target, key, keywords)]
        _check_keywords(call, [*target.get_params(), *further])
        return
    if not callable(target):
        raise mistake(call.line, f"{call.name} cannot be called: drop the brackets.")
    try:
        signature = inspect.signature(target)
    except ValueError:  # compiled callables may have none
        return
    if all(p.kind is not p.VAR_KEYWORD for p in signature.parameters.values()):
        _check_keywords(call, list(signature.parameters))
    try:
        signature.bind(*[None] * call.keywords.count(None), **dict.fromkeys(keywords))
    except TypeError as error:
        raise mistake(call.line, f"{call.name}: {error}.") from None


def _check_keywords(call: Call, valid: list[str]) -> None:
    for keyword, child in zip(call.keywords, call.children, strict=True):
        if keyword and keyword not in valid:
            raise mistake(
                child.line, f"{call.name} has no parameter {keyword!r}.{nearest(keyword, valid)}"
            )
