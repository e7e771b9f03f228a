"""The source of a module and of those beside it that it imports, as one script."""

import ast
import inspect
import sys


def package_source(module: str) -> tuple[str, set[str]]:
    """Return the script, without docstrings, and the names that it defines."""
    package = module.rpartition(".")[0]
    imports: dict[str, None] = {}
    bodies: dict[str, str] = {}
    names: set[str] = set()

    def add(name: str) -> None:
        source = inspect.getsource(sys.modules[name])
        tree = ast.parse(source)
        left_out: list[ast.stmt] = [
            node.body[0]
            for node in ast.walk(tree)
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            and ast.get_docstring(node)
            and len(node.body) > 1
        ]
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(package):
                if node.module not in bodies:
                    add(str(node.module))
            elif isinstance(node, ast.Import | ast.ImportFrom):
                imports[ast.unparse(node)] = None
            else:
                continue
            left_out.append(node)
        skipped = {at for node in left_out for at in range(node.lineno, (node.end_lineno or 0) + 1)}
        lines = [line for at, line in enumerate(source.split("\n"), 1) if at not in skipped]
        bodies[name] = "\n".join(lines).strip()
        names.update(vars(sys.modules[name]))

    add(module)
    heading = "# This part reads the raw columns. The pipeline itself is at the end."
    return "\n\n\n".join(["\n".join([heading, *sorted(imports)]), *bodies.values()]) + "\n", names
