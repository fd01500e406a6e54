"""Symbols that a builder introduces: bound variables, and points that are defined by hypotheses.

A bound variable is always fresh. A defined point is indexed by whatever its definition depends on, and
`check_definitions` refuses a statement in which one name has two definitions or a point lacks such an index.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any
from uuid import uuid4

from proofcheck.api.inference import find_subscript_indices
from proofcheck.api.terms import Relation, Term, Vector, collect_hypotheses, require_type
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import (
    DRAWS,
    INDEXED,
    Kind,
    Node,
    contains_op,
    rewrite_subtrees,
    split_scopes,
    walk_subtrees,
)
from proofcheck.kernel.syntax.setting import list_index_offsets
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import format_text
from proofcheck.printing.names import to_tex_name
from proofcheck.printing.notation import FAMILY_SUFFIX

_TAG = "^{["  # no name that a user can write contains a square bracket
_COMPONENT = build.make_leaf("which", "i")
_STEP = build.make_leaf("index", "#step")


class Definition(Node):
    """A hypothesis that defines `symbol` in terms of the variables `dependencies`.

    Definitions of one name must have the same `key`. The relation `symbol = symbol` only records the dependencies.
    """

    __slots__ = ("dependencies", "key", "symbol")
    dependencies: frozenset[Node]
    key: object
    symbol: Node

    def __init__(self, relation: Node, symbol: Node, key: object = None, dependencies: Iterable[Node] = ()) -> None:
        super().__init__(relation.op, relation.args, relation.data)
        object.__setattr__(self, "symbol", symbol)
        object.__setattr__(self, "key", key)
        object.__setattr__(self, "dependencies", relation.free.union(dependencies))

    def __eq__(self, other: object) -> bool:
        """Keep definitions with different keys apart, so that removing duplicates hides no conflict."""
        return isinstance(other, Definition) and (self.digest, self.key) == (other.digest, other.key)

    __hash__ = Node.__hash__

    @property
    def is_trivial(self) -> bool:
        return self.args == (self.symbol, self.symbol)

    def __reduce__(self) -> tuple[Any, ...]:
        return Definition, (Node(self.op, self.args, self.data), self.symbol, self.key, self.dependencies)


def assuming[T: Term](term: T, *hypotheses: Relation) -> T:
    """Return `term` with `hypotheses`, which it adds to every lemma that mentions it."""
    require_type(term, Term, "an expression")
    nodes = [require_type(hypothesis, Relation, "a relation").node for hypothesis in hypotheses]
    return type(term)(term.node, tuple(dict.fromkeys((*collect_hypotheses([term, *hypotheses]), *nodes))))


def attach_definition[T: Term](term: T, symbol: Term, *hypotheses: Relation) -> T:
    """Return `term` with `hypotheses` as the definition of `symbol`."""
    return assuming(term, *(Relation(Definition(each.node, symbol.node), each.given) for each in hypotheses))


def bind_variable[V: Term, B: Term](
    cls: type[V], op: str, name: str, make_body: Callable[[V], Any], convert: Callable[[Any], B]
) -> tuple[V, B]:
    """Return a fresh variable and `convert(make_body(variable))`. The variable is `name`, primed until it is unused."""
    if not callable(make_body):
        raise InputError(f"expected a function of one argument, such as a lambda, got {type(make_body).__name__}")
    # A nested call cannot know the enclosing variables, so each is a unique placeholder until its body is complete.
    placeholder = build.make_leaf(op, f"#{uuid4().hex}")
    body = convert(make_body(cls(placeholder)))
    variable = build.make_fresh_variable(build.make_leaf(op, to_tex_name(name)), walk_subtrees(body.node))

    def rename(root: Node) -> Node:
        if placeholder not in (root.dependencies if isinstance(root, Definition) else root.free):
            return root
        if variable in walk_subtrees(root):
            root = _replace_subtree(root, variable, build.make_fresh_variable(variable, walk_subtrees(root)))
        return _replace_subtree(root, placeholder, variable)

    return cls(variable), type(body)(rename(body.node), tuple(map(rename, body.given)))


def _replace_subtree(root: Node, old: Node, new: Node) -> Node:
    result = rewrite_subtrees(root, lambda node: new if node == old else node)
    if not isinstance(root, Definition):
        return result
    dependencies = (new if variable == old else variable for variable in root.dependencies)
    return Definition(result, _replace_subtree(root.symbol, old, new), root.key, dependencies)


def make_fresh_points(names: Iterable[str], *terms: Term) -> list[Vector]:
    """Return point variables that are free in none of `terms`."""
    taken = [variable for term in terms for variable in term.node.free]
    return [Vector(build.make_fresh_variable(build.make_leaf("point", name), taken)) for name in names]


def introduce_point(name: str, mapping: Term, make_relation: Callable[[Node, Node], Node]) -> Vector:
    """Return the point `name` that is defined by `make_relation(point, mapping)`.

    If `mapping` depends on a component or a step, the result is the corresponding member of a family or a sequence.
    """
    name, subject = to_tex_name(name), mapping.node
    components = [
        node
        for node in walk_subtrees(subject)
        if node.kind is Kind.COMPONENT and (node.op == "draw" or node in subject.free)
    ]
    generic = subject
    if len(components) == 1:
        variable = build.make_fresh_variable(
            _COMPONENT, (node for node in walk_subtrees(subject) if node not in components)
        )
        generic = _replace_subtree(subject, components[0], variable)
    if len(components) == 1 and not contains_op([generic], *INDEXED) and not _list_indices(generic):
        # A family of points is the value at 0 of a family of operators that are otherwise unconstrained.
        family = build.make_leaf("operator", f"{{{name}}}{FAMILY_SUFFIX}")
        symbol, point = (
            build.make_node("grad", build.make_node("component", family, component), build.ZERO_VECTOR)
            for component in (variable, components[0])
        )
        subject = generic
    elif any(node.op == "which" for node in components):
        raise InputError(
            f"{name} would depend on a component and on a step or second component, which is not supported"
        )
    elif (step := _find_step_index(subject)) is not None:
        shift = max((offset for _, offset in list_index_offsets(subject, step)), default=0)
        subject = build.substitute(subject, {step: build.shift_index(step, -shift)}) if shift > 0 else subject
        symbol, point = (
            build.make_item("iterate", name, build.shift_index(step, offset)) for offset in (0, max(shift, 0))
        )
        generic = build.substitute(subject, {step: _STEP})
    else:
        symbol = point = build.make_leaf("point", name)
    key = name, _remove_names(make_relation(build.ZERO_VECTOR, generic))
    return Vector(point, (*mapping.given, Definition(make_relation(symbol, subject), symbol, key)))


def introduce_step_result(name: str, role: str, *inputs: Term) -> Vector:
    """Return a vector that is named after `role` and `inputs`, so that different steps never share one.

    If `inputs` depend on a step index, the vector is that item of a new sequence.
    """
    if any(variable.op == "which" for term in inputs for variable in term.node.free):
        raise InputError("a step cannot be taken inside mean(...); take it for a drawn component, f[i[k]]")
    tag = blake2b(b"".join([role.encode(), *(term.node.digest for term in inputs)]), digest_size=6).hexdigest()
    tagged = f"{{{to_tex_name(name)}}}{_TAG}{tag}]}}"
    step = _find_step_index(*(term.node for term in inputs))
    symbol = build.make_leaf("point", tagged) if step is None else build.make_item("iterate", tagged, step)
    dependencies = frozenset[Node]().union(*(term.node.free for term in inputs))
    return Vector(symbol, (Definition(build.make_node("eq", symbol, symbol), symbol, dependencies=dependencies),))


def _list_indices(*roots: Node) -> set[Node]:
    return {variable for root in roots for variable in root.free if variable.op == "index"}


def _find_step_index(*roots: Node) -> Node | None:
    """Return the index in the subscripts of `roots`, or else their only lower-case index."""
    steps = {index for root in roots for index in find_subscript_indices(root)}
    steps = steps or {index for index in _list_indices(*roots) if index.name.islower()}
    if len(steps) > 1:
        raise InputError(f"a step can depend on one step index, got {', '.join(sorted(index.name for index in steps))}")
    return steps.pop() if steps else None


def _remove_names(root: Node) -> Node:
    return rewrite_subtrees(root, build.strip_names) if contains_op([root], "named") else root


def check_definitions(statement: Statement, definitions: Sequence[Definition]) -> None:
    """Raise InputError unless each defined symbol of `statement` has one definition and the indices that it needs."""
    roots = (*statement.setting.hypotheses, statement.claim)
    _check_unique_definitions(roots, definitions)
    if not definitions:
        return
    if contains_op(roots, "forall", "lambda", "rule", "sum", "minover", "maxover"):
        for binder, variable, scope in _list_binders(roots):
            for definition in definitions:
                symbol = definition.symbol
                if variable == symbol and not definition.is_trivial:
                    raise InputError(
                        f"{format_text(binder)} binds {format_text(symbol)}, "
                        f"which is already defined by {format_text(definition)}; "
                        "bind a point of another name, and write C.project(z) to range over a set"
                    )
                if variable in definition.dependencies and variable not in symbol.free and _get_name(symbol) in scope:
                    raise InputError(
                        f"{format_text(symbol)} depends on {format_text(variable)}, "
                        f"which is bound in {format_text(binder)}; "
                        "introduce the point outside the binder, or write its hypotheses out"
                    )
    if contains_op(roots, *DRAWS, "expect", "expect_at"):
        for definition in definitions:
            symbol, setting = definition.symbol, statement.setting
            may_be_random = _TAG in _get_name(symbol) or contains_op([definition], *INDEXED)
            if symbol.op in ("point", "iterate") and may_be_random and not setting.is_noise(symbol):
                raise InputError(
                    f"{format_text(symbol)} may depend on a draw, so it must be used by a recurrence, as in "
                    "define(x[k + 1], exact_search(...).point); otherwise write its hypotheses out"
                )


def _get_name(symbol: Node) -> str:
    return next(node.name for node in (symbol, *walk_subtrees(symbol)) if node.op in ("point", "iterate", "operator"))


def _list_binders(roots: Sequence[Node]) -> Iterator[tuple[Node, Node, set[object]]]:
    """Yield each binder of `roots`, its variable, and the names in its scope."""
    for node in walk_subtrees(*roots):
        if inside := split_scopes(node)[1]:
            yield node, node.args[0], {part.data for part in walk_subtrees(*inside)}


def _check_unique_definitions(roots: Sequence[Node], definitions: Sequence[Definition]) -> None:
    by_name: dict[str, Definition] = {}
    for definition in (each for each in definitions if each.key is not None):
        name = _get_name(definition.symbol).removesuffix(FAMILY_SUFFIX)
        name = name[1:-1] if name != _get_name(definition.symbol) else name
        if (first := by_name.setdefault(name, definition)).key != definition.key:
            raise InputError(
                f"{name} has two definitions, {format_text(first)} and {format_text(definition)}; "
                'give one another name, as in g.minimizer("y_*")'
            )
    if not contains_op(roots, "named"):
        return
    free = frozenset[Node]().union(*(root.free for root in roots))
    meanings: dict[tuple[str, Kind], Node] = {}
    for node in walk_subtrees(*roots):
        is_symbol = node.op in ("param", "function", "operator", "set") or (node.op == "point" and node in free)
        if is_symbol or (node.op == "named" and node.free <= free and not node.name.startswith("#")):
            first_meaning = meanings.setdefault((node.name, node.kind), node)
            if first_meaning != node and _remove_names(first_meaning) != _remove_names(node):
                shown = (format_text(each.args[0]) if each.args else "a symbol" for each in (first_meaning, node))
                raise InputError(f"{node.name} has two definitions, {' and '.join(shown)}; give one another name")
