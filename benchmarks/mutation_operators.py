"""Generates the mutants of a source file, each one small change to one function."""

import ast
import copy
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from types import CodeType
from typing import Any

_PAIRS: list[tuple[type, type]] = [(ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.In, ast.NotIn)]
_PAIRS += [(ast.Is, ast.IsNot), (ast.And, ast.Or), (ast.Add, ast.Sub), (ast.Mult, ast.Div)]
_OPERATORS: dict[type, Any] = {**dict(_PAIRS), **{b: a for a, b in _PAIRS}}
_SIGNS = {">": ">=", ">=": ">", "==": ">=", "!=": ">="}
_CALLS = {"all": "any", "any": "all", "min": "max", "max": "min"}


@dataclass(frozen=True)
class Mutant:
    file: Path
    module: ast.Module
    qualname: str
    lines: range  # a test must run one of these to reach it
    old: ast.AST
    new: ast.AST
    key: str  # unique in the file; renames, comments and edits of other functions do not change it

    def describe(self) -> str:
        return f"{self.qualname}: {_abbreviate(self.old)} → {_abbreviate(self.new)}"

    def compile_function(self) -> CodeType:
        # The memo of a deep copy says what each object is copied to.
        module = ast.fix_missing_locations(copy.deepcopy(self.module, {id(self.old): self.new}))
        pending = [compile(module, self.file, "exec")]
        for code in pending:
            pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        return next(code for code in pending if code.co_qualname == self.qualname)


def _abbreviate(node: ast.AST) -> str:
    text = ast.unparse(node)
    return text if len(text) <= 70 else f"{text[:45]}…{text[-24:]}"


def _replace_fields(node: ast.AST, **fields: object) -> ast.AST:
    return type(node)(**{**dict(ast.iter_fields(node)), **fields})


def list_replacements(node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each mutation at `node`, as a subtree and its replacement."""
    match node:
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                yield node, _replace_fields(node, ops=[*ops[:index], _OPERATORS[type(op)](), *ops[index + 1 :]])
        case ast.BoolOp(op=op, values=values):
            yield node, _replace_fields(node, op=_OPERATORS[type(op)]())
            yield from ((value, ast.Constant(isinstance(op, ast.And))) for value in values)
        case ast.BinOp(op=op) if type(op) in _OPERATORS:
            yield node, _replace_fields(node, op=_OPERATORS[type(op)]())
        case ast.UnaryOp(operand=operand):
            yield node, operand
        case ast.Constant(value=bool(value)):
            yield node, ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield node, ast.Constant(value + 1)
        case ast.Constant(value=str(value)) if value in _SIGNS:
            yield node, ast.Constant(_SIGNS[value])
        case ast.Name(id=name) if name in _CALLS:
            yield node, _replace_fields(node, id=_CALLS[name])
        case ast.If(test=test) | ast.IfExp(test=test) | ast.match_case(guard=ast.expr() as test):
            yield from ((test, ast.Constant(value)) for value in (True, False))
        case ast.comprehension(ifs=tests):
            yield from ((test, ast.Constant(True)) for test in tests)
        case ast.Expr(value=ast.Call(func=ast.Name(id="assert_never"))):
            pass  # mypy shows that it is unreachable
        case ast.Expr(value=ast.Call() | ast.Yield() | ast.YieldFrom()) | ast.Raise() | ast.AugAssign() | ast.Delete():
            yield node, ast.Pass()
        case ast.Assign(targets=[ast.Subscript()]):
            yield node, ast.Pass()


def walk_mutable(node: ast.AST, line: int) -> Iterator[tuple[ast.AST, int]]:
    """The subtrees of `node` other than types, docstrings and messages, each with the first line of its statement."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    line = node.lineno if isinstance(node, ast.stmt) else line
    yield node, line
    for name, value in () if isinstance(node, ast.Raise) else ast.iter_fields(node):
        is_literal_subscript = name == "slice" and isinstance(value, ast.Constant)
        if not (is_literal_subscript or name in ("annotation", "returns", "pattern")):
            for child in value if isinstance(value, list) else [value]:
                yield from walk_mutable(child, line) if isinstance(child, ast.AST) else ()


def list_mutants(file: Path) -> Iterator[Mutant]:
    """Every mutant of the functions and methods in `file`. Its key is a hash of the function's shape, and an index."""
    module = ast.parse(file.read_text(encoding="utf-8"))
    owners = [("", module.body), *((f"{n.name}.", n.body) for n in module.body if isinstance(n, ast.ClassDef))]
    shape_counts: Counter[str] = Counter()
    for prefix, function in [(p, node) for p, body in owners for node in body if isinstance(node, ast.FunctionDef)]:
        nodes = [pair for statement in function.body for pair in walk_mutable(statement, 0)]
        shape = " ".join(type(node).__name__ for node, _ in nodes)
        shape_counts[shape] += 1
        digest = sha256(f"{shape} {shape_counts[shape]}".encode()).hexdigest()[:8]
        replacements = [(old, new, line) for node, line in nodes for old, new in list_replacements(node)]
        for index, (old, new, line) in enumerate(replacements):
            lines = range(line, getattr(old, "end_lineno", line) + 1)
            yield Mutant(file, module, prefix + function.name, lines, old, new, f"{digest}-{index}")
