"""The decisions that need a whole relation: which letters are integers, and what a bare expectation averages over."""

from collections.abc import Iterator

from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import DRAWS, ITEMS, Kind, Node, rewrite_subtrees, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import is_index_constraint
from proofcheck.notes.limits import check_size
from proofcheck.notes.parse.component_counts import cancel_component_count
from proofcheck.notes.parse.expression import Reader, coerce_to_vector
from proofcheck.notes.parse.name_resolution import UndeclaredName
from proofcheck.notes.parse.names import HORIZONS, Name
from proofcheck.notes.scan.tokens import SIGNS, Token, Tokens, make_parse_error


def read_comparison(reader: Reader, left: Tokens, sign: Token, right: Tokens) -> Node:
    sides = [reader.read_expression(left, sign), reader.read_expression(right, sign)]
    if any(side.kind is Kind.VECTOR for side in sides):
        sides = [coerce_to_vector(side) for side in sides]
    if sides[0].kind is not sides[1].kind:
        _check_undeclared_letters(reader)
    if sides[0].kind is not sides[1].kind or sides[0].kind not in (Kind.SCALAR, Kind.VECTOR):
        kinds = " with a ".join(side.kind.name.lower() for side in sides)
        raise make_parse_error(
            f"'{sign.text}' compares a {kinds}; check the declarations, and for a missing norm", sign
        )
    if sides[0].kind is Kind.VECTOR and SIGNS[sign.text] != "eq":
        raise make_parse_error(f"vectors cannot be compared by '{sign.text}'; compare their norms", sign)
    return finish_tree(reader, build.make_node(SIGNS[sign.text], *sides), sign)


def finish_tree(reader: Reader, root: Node, around: Token) -> Node:
    """Check the letters and the size of the complete tree `root`, and cancel the number of components from it."""
    scope = reader.scope
    if scope.index:
        reader.integers |= _find_horizons(root, reader.in_setting) - {
            *reader.counts,
            *"N" * scope.has_components,
            *reader.converted,
        }
    _check_undeclared_letters(reader)
    for letter in sorted(reader.converted - reader.integers):
        # An exponent alone does not make a declared scalar an integer, unless it is bounded as a horizon is.
        bounds = list(scope.list_bounds(build.make_leaf("param", letter)))
        if not (scope.index and any(op == "ge" and build.to_affine(bound) for op, bound in bounds)):
            fix = f"let {letter} \\in \\mathbb{{N}}"
            raise make_parse_error(
                f"'{letter}' is a real number, but an exponent must be an integer; add `{fix}`", around, fix=fix
            )
    reader.integers |= reader.converted
    with reader.report_errors_at(around):
        check_size(root)
        root = cancel_component_count(reader, root)
    scope.integers |= reader.integers
    return root


def _check_undeclared_letters(reader: Reader) -> None:
    """Require that each undeclared letter is used as an index, a horizon or the number of components."""
    for letter, token in reader.undeclared_letters.items():
        if letter not in reader.integers and letter not in reader.counts:
            raise UndeclaredName(Name(letter, (), token))


def _find_horizons(root: Node, in_setting: bool) -> set[str]:
    """Return the letters that are evidently a number of steps: exponents and, in a setting, K ≥ 2 or η = 1/√T."""
    ops = ("div", "sqrt", "pow") if in_setting else ("pow",)
    uses = [root] if is_index_constraint(root) else [node.args[-1] for node in walk_subtrees(root) if node.op in ops]
    return {variable.name for node in uses for variable in node.free if variable.op == "index"} & HORIZONS


def walk_outside(root: Node, *expectations: str) -> Iterator[Node]:
    """Yield the subtrees of `root` that stand outside every node whose operation is one of `expectations`."""
    stack, seen = [root], set()
    while stack:
        node = stack.pop()
        if node not in seen and node.op not in expectations:
            seen.add(node)
            yield node
            stack.extend(node.args)


def _may_be_random(setting: Setting, item: Node, seen: set[str]) -> bool:
    if item.op not in ITEMS:
        return item.op in DRAWS
    if item.name not in setting.rules and (item.op == "iterate" or item.name in setting.random_scalars):
        return True
    if item.name in seen:
        return False
    seen.add(item.name)
    nodes = (node for body in setting.list_definitions(item.name) for node in walk_outside(body, "expect"))
    return any(_may_be_random(setting, node, seen) for node in nodes)


def find_conditioning_step(setting: Setting, relation: Node) -> Node | None:
    """Return the step on which a bare expectation is conditioned: that of the random terms outside it, if any."""
    expectations = [node for node in walk_subtrees(relation) if node.op == "expect"]
    if not expectations:
        return None

    def list_stages(nodes: Iterator[Node]) -> list[tuple[Node, int]]:
        items = [node for node in nodes if node.free and node.free <= relation.free]
        items = [item for item in items if _may_be_random(setting, item, set())]
        indices = [(build.split_index(item.args[0]), setting.get_stage_offset(item) or 0) for item in items]
        return [(build.from_affine(multiples, 0), constant + lead) for (multiples, constant), lead in indices]

    outside, inside = (
        list_stages(walk_outside(relation, "expect", "expect_at")),
        list_stages(walk_subtrees(*expectations)),
    )
    if not outside:
        return None
    if len({variable for variable, _ in outside}) > 1:
        raise InputError("it is unclear which step the bare expectation is conditioned on; write \\mathbb{E}_k")
    variable = outside[0][0]
    latest = max((stage for other, stage in inside if other == variable), default=0)
    return build.shift_index(variable, max((stage for _, stage in outside if stage < latest), default=0))


def condition_expectations(relation: Node, step: Node | None) -> Node:
    """Return `relation` with each bare expectation conditioned on `step`, unless that is None."""
    if step is None:
        return relation
    return rewrite_subtrees(
        relation, lambda node: build.make_node("expect_at", step, *node.args) if node.op == "expect" else node
    )
