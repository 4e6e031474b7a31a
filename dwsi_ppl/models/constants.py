"""Running a model file so that its numbers can be swapped for the arguments of a program.

JAX compiles a Python number into a program, so each edit of a prior would compile anew. Here every
decimal number in a file's functions becomes a global, like the constants at its top. While a
program is traced, all those globals hold its arguments. Whole numbers stay, since they set shapes.
"""

import ast
import hashlib
import sys
import types
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax

# We know when these change. A file that imports anything else may mean something new at each run.
_KNOWN = sys.stdlib_module_names | {"dwsi_ppl", "jax", "jaxtyping", "numpy", "numpyro", "optax"}
# JAX remembers a function's trace, which would hold the arguments of another program.
_SWAP = jax.make_user_context()


@dataclass(frozen=True, eq=False)
class Constants:
    values: dict[str, Any]  # By name. Each is a float, or a tuple, list or dict of them.
    rest: str | None  # A digest of the file without them, or None if it imports the user's code.
    function: types.FunctionType  # Any of the file's. It carries the globals, even to a worker.

    @property
    def numbers(self) -> list[float]:
        return jax.tree.leaves([*self.values.values()])

    @contextmanager
    def swapped(self, numbers: Sequence[Any]) -> Iterator[None]:
        """Give the file these `numbers` for its own. No other thread may run it meanwhile."""
        values = jax.tree.unflatten(jax.tree.structure([*self.values.values()]), numbers)
        self.function.__globals__.update(zip(self.values, values, strict=True))
        try:
            with _SWAP(object()):
                yield
        finally:
            self.function.__globals__.update(self.values)


def run_file(path: Path, name: str) -> types.ModuleType:
    """The file as a module with this `name`, and with its `Constants` as `__constants__`.

    It stays out of sys.modules, so workers are sent the code and need no copy of the file.
    """
    naming = _NamingNumbers()
    tree = naming.visit(ast.parse(path.read_bytes(), str(path)))
    module = types.ModuleType(name)
    names = vars(module)
    names.update(naming.numbers, __file__=str(path))
    exec(compile(tree, str(path), "exec", dont_inherit=True), names)

    rest, values = [], dict[str, Any]()
    for statement in tree.body:
        assigned = {name: names.get(name) for name in _assigned_by_arithmetic(statement)}
        if assigned and all(map(_holds_only_floats, assigned.values())):
            values |= assigned
        else:
            rest.append(statement)
    values |= naming.numbers
    # What the file makes of a constant while it is run, such as a distribution, keeps its value.
    kept = {name: values[name] for name in _read_outside_functions(rest) if name in values}
    text = [*map(ast.dump, rest), jax.tree.structure(values), [*values], kept]
    digest = hashlib.sha256(repr(text).encode()).hexdigest() if _imports(tree) <= _KNOWN else None
    names["__constants__"] = Constants(values, digest, eval("lambda: None", names))
    return module


class _NamingNumbers(ast.NodeTransformer):
    """Replaces each float in the body of a function by a name, and collects the `numbers`."""

    def __init__(self) -> None:
        self.numbers: dict[str, float] = {}
        self._is_in_function = False

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        was_in_function, self._is_in_function = self._is_in_function, True
        node.body = list(map(self.visit, node.body))
        self._is_in_function = was_in_function
        return node

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        return node  # A pattern must be a literal.

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.USub) and _is_float(node.operand):
            return self.visit(ast.copy_location(ast.Constant(ast.literal_eval(node)), node))
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not (self._is_in_function and isinstance(node.value, float)):
            return node
        self.numbers[name := f"_number_{len(self.numbers)}"] = node.value
        return ast.copy_location(ast.Name(name, ast.Load()), node)


def _is_float(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, float)


def _assigned_by_arithmetic(statement: ast.stmt) -> list[str]:
    """The names that an assignment sets, unless it calls or changes something."""
    nodes = list(ast.walk(statement))
    has_effects = any(isinstance(node, ast.Call | ast.Attribute | ast.Subscript) for node in nodes)
    if has_effects or not isinstance(statement, ast.Assign | ast.AnnAssign):
        return []
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def _holds_only_floats(value: Any) -> bool:
    leaves = jax.tree.leaves(value)
    return bool(leaves) and all(type(leaf) is float for leaf in leaves)


def _read_outside_functions(nodes: Sequence[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Name):
            yield node.id
        body = node.body if isinstance(node, ast.FunctionDef) else []
        yield from _read_outside_functions([n for n in ast.iter_child_nodes(node) if n not in body])


def _imports(tree: ast.AST) -> set[str]:
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            found.add(node.module or "")
    return {name.partition(".")[0] for name in found}
