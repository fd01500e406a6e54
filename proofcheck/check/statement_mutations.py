"""Small edits of a statement: the mistakes that authors make, run backwards."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from proofcheck.api.inference import quantify_hypothesis
from proofcheck.api.lemma import Find
from proofcheck.errors import InputError
from proofcheck.kernel.catalogue import list_properties_of
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import INDEXED, Kind, Node, rewrite_subtrees, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import format_text
from proofcheck.printing.simplification import remove_sign, simplify_expression
from proofcheck.prove import pattern_matching

type Put = Callable[[Node], Node]
_MAX_OCCURRENCES = 400
_FACTORS = tuple(map(Fraction, ("2", "1/2", "4", "1/4")))
_STEP_BOUNDS = tuple(map(Fraction, ("2", "1", "1/2", "1/3", "1/4", "1/6", "1/8")))


@dataclass(frozen=True)
class Edit:
    rule: str
    change: str
    statement: Statement
    distance: float  # how unlikely a mistake of this kind is


def list_occurrences(root: Node) -> list[tuple[Node, Node | None, Put]]:
    """Each subtree occurrence as it is written, with its parent and a way to put something else there."""
    result: list[tuple[Node, Node | None, Put]] = [(root, None, lambda new: new)]
    for node, _, put in result:
        if node.op == "named" or node.op in INDEXED or len(result) > _MAX_OCCURRENCES:
            continue
        is_binder = node.op in ("sum", "minover", "maxover", "mean", "expect_at")
        for index, arg in list(enumerate(node.args))[-1 if is_binder else 0 :]:

            def put_arg(new: Node, node: Node = node, index: int = index, put: Put = put) -> Node:
                return put(node.with_args([*node.args[:index], new, *node.args[index + 1 :]]))

            if arg.kind in (Kind.SCALAR, Kind.VECTOR):
                result.append((arg, node, put_arg))
    return result


def generate_edits(statement: Statement) -> Iterator[Edit]:
    """Every statement one edit away, the likeliest kinds of mistake first."""
    setting, claim = statement.setting, statement.claim
    seen = {claim}
    rules = {
        _add_expectation: -0.1,
        _weaken_relation: 0.1,
        _reverse_relation: 0.6,
        _scale_by_number: 0.31,
        _toggle_square: 0.2,
        _change_number: 0.3,
        _flip_sign: 0.3,
        _shift_index: 0.45,
        _scale_by_parameter: 0.5,
        _replace_point: 0.5,
    }
    for rule, distance in rules.items():
        for change, make in rule(setting, claim):
            with suppress(InputError):
                edited = rewrite_subtrees(make(), _remove_unit_divisor)
                if edited not in seen and not _is_degenerate(edited):
                    seen.add(edited)
                    yield Edit(
                        "constant"
                        if rule in (_change_number, _scale_by_number, _scale_by_parameter)
                        else rule.__name__,
                        change,
                        Statement(setting, edited),
                        distance,
                    )
    for change, hypothesis in (*_list_missing_properties(statement), *_list_step_bounds(statement)):
        yield Edit("hypothesis", change, Statement(setting.add_hypotheses(hypothesis), claim), 0.25)


type Edits = Iterator[tuple[str, Callable[[], Node]]]


def _defer_replacement(put: Put, new: Node) -> Callable[[], Node]:
    return lambda: put(new)


def _remove_unit_divisor(node: Node) -> Node:
    return node.args[0] if node.op == "div" and node.args[1] == build.ONE else node


def _is_degenerate(claim: Node) -> bool:
    """An edit that makes a term cancel against its neighbour has deleted it, not fixed it."""
    cancels = any(
        node.op == "add" and any(build.neg(arg) in node.args for arg in node.args) for node in walk_subtrees(claim)
    )
    return cancels or claim.args[0] == claim.args[1]


def _weaken_relation(_: Setting, claim: Node) -> Edits:
    return _replace_relation(claim, {"eq": ("le", "ge"), "lt": ("le",), "gt": ("ge",)}.get(claim.op, ()))


def _reverse_relation(_: Setting, claim: Node) -> Edits:
    return _replace_relation(claim, {"le": ("ge",), "lt": ("ge",), "ge": ("le",), "gt": ("le",)}.get(claim.op, ()))


def _replace_relation(claim: Node, ops: tuple[str, ...]) -> Edits:
    for op in ops if claim.args[0].kind is Kind.SCALAR else ():
        yield (
            f"with {'≤' if op == 'le' else '≥'} as its sign",
            _defer_replacement(lambda new: new, Node(op, claim.args)),
        )


def _add_expectation(setting: Setting, claim: Node) -> Edits:
    random = [pattern_matching.is_random(setting, side) for side in claim.args]
    if not any(random):
        return
    draws = [node for node in setting.list_reachable(claim) if node.op in ("draw", "coin")]
    variable = min((v for v in claim.free if v.op == "index"), key=lambda v: v.name, default=None)
    window = pattern_matching.get_offset_range(setting, claim, variable)
    if window and draws and variable and not pattern_matching.is_cumulative(setting, claim, variable):
        step = build.shift_index(variable, min(window[0], window[1] - 1) if window[0] < window[1] else window[0])
        late = [_depends_on_later_step(setting, side, variable, step) for side in claim.args]
        sides = [
            build.make_node("expect_at", step, side) if is_late else side
            for side, is_late in zip(claim.args, late, strict=True)
        ]
        yield "in expectation over the step's draws", _defer_replacement(lambda new: new, claim.with_args(sides))
    sides = [pattern_matching.add_expectation(setting, side) for side in claim.args]
    yield "in expectation", _defer_replacement(lambda new: new, claim.with_args(sides))


def _depends_on_later_step(setting: Setting, side: Node, variable: Node, step: Node) -> bool:
    now = build.split_index(step)[1]
    bare = pattern_matching.replace_outermost(
        side, lambda node: build.make_zero_like(node) if node.op.startswith("expect") else None
    )
    return any(
        at + (node.op in ("draw", "coin")) > now
        for node, at in pattern_matching.generate_offsets(setting, bare, variable)
    )


def _toggle_square(setting: Setting, claim: Node) -> Edits:
    for node, parent, put in list_occurrences(claim):
        if node.op == "pow" and node.args[1] == build.num(2):
            yield f"without the square on {format_text(node.args[0])}", _defer_replacement(put, node.args[0])
        elif parent and parent.op != "pow" and node.kind is Kind.SCALAR:
            is_bracket = node.op == "add" and parent.op in ("mul", "div") and setting.is_constant(node)
            if node.op in ("norm", "param", "term") or is_bracket:
                yield f"with a square on {format_text(node)}", _defer_replacement(put, build.make_node("pow", node, 2))


def _change_number(_: Setting, claim: Node) -> Edits:
    for node, parent, put in list_occurrences(claim):
        is_exponent = parent is not None and parent.op == "pow" and parent.args[1] is node
        if node.op == "num" and not is_exponent and abs(node.number) != 1:
            old = node.number
            rounded = [old.limit_denominator(limit) for limit in (1, 4, 100)]
            for new in dict.fromkeys([*rounded, *(old * factor for factor in _FACTORS), old + 1, old - 1]):
                if new:
                    yield (
                        f"with {format_text(build.num(new))} for {format_text(node)}",
                        _defer_replacement(put, build.num(new)),
                    )


def _replace_point(setting: Setting, claim: Node) -> Edits:
    def is_point(node: Node) -> bool:
        return node.kind is Kind.VECTOR and node.op in ("point", "iterate", "named")

    locations = [(node, put) for node, _, put in list_occurrences(claim) if is_point(node)]
    solutions = [hypothesis.args[0] for hypothesis in setting.hypotheses if hypothesis.op == "minimizes"]
    known = dict.fromkeys([*solutions, *(node for node, _ in locations)])
    for node, put in locations:
        # Putting a solution for the only occurrence of a point leaves a claim that says nothing about that point.
        is_unique = sum(node == other for other, _ in locations) == 1
        for other in (other for other in known if not (is_unique and other in solutions and len(locations) <= 2)):
            if other != node and other.free <= claim.free | node.free | {
                variable for s in solutions for variable in s.free
            }:
                yield f"with {format_text(other)} for {format_text(node)} in one term", _defer_replacement(put, other)


def _shift_index(setting: Setting, claim: Node) -> Edits:
    for node, parent, put in list_occurrences(claim):
        is_count = parent is not None and build.to_affine(node) is not None and build.to_affine(parent) is None
        for by in (1, -1):
            if is_count and node.free:
                new = build.shift_index(node, by)
            elif node.op in INDEXED or node.op == "sum":
                index = 2 if node.op == "sum" else 0
                new = node.with_args(
                    [build.shift_index(arg, by) if at == index else arg for at, arg in enumerate(node.args)]
                )
            else:
                continue
            if not (
                new.op in INDEXED and new.args[0].op == "num" and new.args[0].number < setting.get_first_index(new.name)
            ):
                yield f"with {format_text(new)} for {format_text(node)}", _defer_replacement(put, new)


def _negate_term(node: Node) -> Node:
    return node.args[1] if node.op == "mul" and node.args[0] == build.num(-1) else build.neg(node)


def _list_summands(claim: Node) -> Iterator[tuple[Node, Put]]:
    for node, parent, put in list_occurrences(claim):
        if parent and (parent.op == "add" or parent is claim) and node.op != "add" and build.to_affine(parent) is None:
            yield node, put


def _flip_sign(setting: Setting, claim: Node) -> Edits:
    for node, put in _list_summands(claim):
        # Negating a whole side that is a square leaves nothing to prove.
        if not (
            node in claim.args
            and node.kind is Kind.SCALAR
            and (_is_magnitude(setting, node) or setting.is_constant(node))
        ):
            yield (
                f"with the other sign on {format_text(remove_sign(node))}",
                _defer_replacement(put, _negate_term(node)),
            )
    for node, _parent, put in list_occurrences(claim):
        if node.op == "add" and node.kind is Kind.VECTOR and len(node.args) == 2:
            turned = build.add(_negate_term(node.args[1]), _negate_term(node.args[0]))
            if _parent and _parent.op == "inner":
                yield f"with {format_text(turned)} for {format_text(node)}", _defer_replacement(put, turned)


def _rescale_terms(setting: Setting, claim: Node, list_factors: Callable[[Node], list[Node]]) -> Edits:
    sides = [(side, put) for side, parent, put in list_occurrences(claim) if parent is claim]
    for node, put in [*sides, *_list_summands(claim)]:
        term = remove_sign(node)
        for factor in list_factors(term) if node.kind is Kind.SCALAR and node.op != "num" else ():
            new = _multiply_term(setting, factor, term)
            yield (
                f"with {format_text(new)} for {format_text(term)}",
                _defer_replacement(put, new if term is node else build.neg(new)),
            )


def _multiply_term(setting: Setting, factor: Node, term: Node) -> Node:
    """Return the product with `factor` merged into the coefficient of `term`, as an author would write it."""
    if setting.is_constant(term):
        return simplify_expression(build.mul(factor, term))
    if term.op == "mul" and setting.is_constant(term.args[0]):
        return pattern_matching.multiply_nodes(_multiply_term(setting, factor, term.args[0]), term.args[1])
    return build.mul(factor, term)


def _scale_by_number(setting: Setting, claim: Node) -> Edits:
    return _rescale_terms(setting, claim, lambda _: [build.num(factor) for factor in _FACTORS])


def _scale_by_parameter(setting: Setting, claim: Node) -> Edits:
    parameters = [node for node in dict.fromkeys((*walk_subtrees(claim), *setting.nodes)) if node.op == "param"][:4]
    factors = [factor for parameter in parameters for factor in (parameter, build.make_node("div", 1, parameter))]

    def list_factors(term: Node) -> list[Node]:
        return factors + [
            build.make_node("pow", parameter, 2) for parameter in parameters if parameter in set(walk_subtrees(term))
        ]

    return _rescale_terms(setting, claim, list_factors)


def insert_unknown_factor(statement: Statement) -> Iterator[tuple[Node, Statement, Find]]:
    """For each term whose sign is plain, last first: the term, the claim with an unknown factor on it, and which
    factor is the best."""
    setting, claim = statement.setting, statement.claim
    unknown = build.make_fresh_variable(build.make_leaf("param", "\\tau"), (*setting.nodes, *walk_subtrees(claim)))
    large = pattern_matching.get_ordered_sides(claim)[1]
    locations = list_occurrences(claim) if claim.op != "eq" else []
    for side in claim.args:
        if side is not large and _is_magnitude(setting, large):
            continue
        is_whole = _is_magnitude(setting, side)
        for node, parent, put in reversed(locations):
            size = remove_sign(node)
            is_term = node is side and parent is claim if is_whole else parent is side and side.op == "add"
            if is_term and _is_magnitude(setting, size):
                scaled = build.mul(unknown, size)
                find = Find("least" if (side is large) == (size is node) else "greatest", unknown)
                yield size, Statement(setting, put(scaled if size is node else build.neg(scaled))), find


def _is_magnitude(setting: Setting, node: Node) -> bool:
    """Whether a term is a multiple of a square, or of the difference of two values, which a factor can scale."""
    quantities = [
        term.quantity.args[-1] if term.quantity.op.startswith("expect") else term.quantity
        for term in pattern_matching.expand_terms(setting, node)
        if term.quantity
    ]
    ops = sorted(quantity.op for quantity in quantities)
    return ops in (["pow"], ["norm"], ["mean"], ["term"], ["sum"], ["value", "value"])


def _list_missing_properties(statement: Statement) -> Iterator[tuple[str, Node]]:
    setting = statement.setting
    for function in setting.classified:
        held = {name for name, _ in list_properties_of(setting, function)}
        is_operator = any(node.op == "operator" for node in walk_subtrees(function))
        missing = "monotone" if is_operator else "convex"
        if function.op != "set" and missing not in held:
            yield f"if {format_text(function)} is {missing}", build.make_node("is", function, name=missing)


def _list_step_bounds(statement: Statement) -> Iterator[tuple[str, Node]]:
    """A bound on a step size, in units of each constant of a class."""
    setting = statement.setting
    constants = [c for fact in setting.hypotheses if fact.op == "is" for c in fact.args[1:]]
    reached = setting.list_reachable(statement.claim)
    free = [node for node in reached if node.op == "term" and node.name not in setting.rules]
    steps = [node for node in reached if node.op == "param" and node not in constants] + free[:1]
    for step in steps:
        for constant in dict.fromkeys(constants):
            for bound in _STEP_BOUNDS:
                unit = pattern_matching.multiply_nodes(build.num(bound.denominator), constant)
                condition = build.make_node(
                    "le", step, simplify_expression(build.make_node("div", bound.numerator, unit))
                )
                yield f"if {format_text(condition)}", quantify_hypothesis(condition)
