"""Finds the declaration that would make an undeclared name readable."""

from collections.abc import Callable, Iterator

from proofcheck.kernel.syntax.build import make_leaf, make_node
from proofcheck.notes.declare.declarations import Declarations, get_sequence_key
from proofcheck.notes.parse.name_resolution import UndeclaredName
from proofcheck.notes.parse.names import Key, Name
from proofcheck.notes.parse.scope import Scope, Symbol
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import walk_tokens

_MAX_TRIALS = 16
_USUAL_POINTS = frozenset("uvwxyzg")
_USUAL_FUNCTIONS = frozenset("fghrFR") | {"\\ell", "\\phi", "\\psi"}


def suggest_declaration(scope: Scope, error: UndeclaredName, read: Callable[[Scope], object]) -> str:
    """Return a statement that declares the name of `error` with a kind under which `read` succeeds, or ""."""
    remaining = _MAX_TRIALS

    def search(scope: Scope, error: UndeclaredName) -> str:
        nonlocal remaining
        for kind in _list_kinds(error):
            if remaining <= 0:
                break
            remaining -= 1
            trial = scope.copy()
            try:
                statement = _declare(trial, error.name, kind)
                read(trial.copy())
            except UndeclaredName as other:
                if other.name.token != error.name.token and search(trial, other):
                    return statement
            except Unreadable:
                continue
            else:
                return statement
        return ""

    return search(scope, error)


def _list_kinds(error: UndeclaredName) -> Iterator[str]:
    """Yield the kinds of declaration for the name of `error`, the most likely first."""
    base = Key(error.name.base).without_variants.base
    letter = base.rstrip("}").rpartition("{")[2]
    if error.is_applied and letter in _USUAL_FUNCTIONS:
        yield "function"
    yield from ("point", "param") if letter in _USUAL_POINTS or "\\mathbf" in error.name.base else ("param", "point")
    yield "function" if error.is_applied else "set"


def _declare(scope: Scope, name: Name, kind: str) -> str:
    """Declare `name` in `scope`, and return the statement that does the same."""
    declarations = Declarations(scope, "")
    index = declarations.find_index_script(name)
    tex = get_sequence_key(name, index).format_tex()
    if kind in ("function", "set"):
        key = name.make_key(name.scripts)
        scope.declare_symbol(key, Symbol("value", tex, node := make_leaf(kind, tex)))
        words = "differentiable" if kind == "function" else "convex set"
        declarations.add_hypotheses(make_node("is", node, name=words))
        return f"{key.format_tex()} is {'a ' * (kind == 'set')}{words}"
    declarations.declare_variable(name, kind)
    if index is not None:
        letter = scope.index or next(token.text for token in walk_tokens(index.tokens) if token.text.isalpha())
        tex += index.mark + (
            f"{{({letter})}}" if index.is_bracketed else letter if len(letter) == 1 else f"{{{letter}}}"
        )
    return f"{'let' if kind == 'param' else 'points'} {tex}"
