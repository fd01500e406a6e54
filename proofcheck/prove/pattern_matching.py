"""Matches the structure of a relation, to choose a proof strategy. Nothing here is trusted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import (
    COMPARISONS,
    DRAWS,
    INDEXED,
    ITEMS,
    RANGES,
    Kind,
    Node,
    rewrite_subtrees,
    walk_subtrees,
)
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import compute_domain, is_index_constraint


@dataclass(frozen=True)
class WeightedTerm:
    """A constant times a quantity, or without one, a constant alone."""

    weight: Node
    quantity: Node | None = None

    @property
    def node(self) -> Node:
        return self.weight if self.quantity is None else multiply_nodes(self.weight, self.quantity)


def multiply_nodes(weight: Node, other: Node) -> Node:
    """A product, without the factors 1 and the nested numbers that would clutter a printed proof."""
    if weight.op == "num" and other.op == "num":
        return build.num(weight.number * other.number)
    if weight.op == "num" and other.op == "mul" and other.args[0].op == "num":
        return multiply_nodes(multiply_nodes(weight, other.args[0]), other.args[1])
    if weight.op == "mul" and weight.args[0] == build.num(-1):
        return build.neg(multiply_nodes(weight.args[1], other))
    return other if weight == build.ONE else weight if other == build.ONE else build.mul(weight, other)


def expand_terms(setting: Setting, node: Node) -> list[WeightedTerm]:
    """A scalar, multiplied out. An expectation of a sum becomes a sum of expectations."""
    if setting.is_constant(node):
        return [WeightedTerm(node)]
    match node.op, node.args:
        case "named", (inside,):
            return expand_terms(setting, inside)
        case "add", parts:
            return [term for part in parts for term in expand_terms(setting, part)]
        case "mul", (left, right) if setting.is_constant(left) or setting.is_constant(right):
            weight, rest = (left, right) if setting.is_constant(left) else (right, left)
            return [
                WeightedTerm(multiply_nodes(weight, term.weight), term.quantity) for term in expand_terms(setting, rest)
            ]
        case "div", (top, bottom) if setting.is_constant(bottom):
            return [
                WeightedTerm(build.make_node("div", term.weight, bottom), term.quantity)
                for term in expand_terms(setting, top)
            ]
        case "expect", (inside,):
            return [
                WeightedTerm(t.weight, t.quantity and add_expectation(setting, t.quantity))
                for t in expand_terms(setting, inside)
            ]
    return [WeightedTerm(build.ONE, node)]


def find_step_size(setting: Setting, vector: Node) -> Node | None:
    """The constant by which a recurrence multiplies the direction that it subtracts."""
    vector = build.strip_names(vector)
    match vector.op, vector.args:
        case "prox", (_, step, inside):
            return find_step_size(setting, inside) or step
        case "add", parts:
            return next(filter(None, (find_step_size(setting, part) for part in reversed(parts))), None)
        case "mul", (weight, rest) if weight == build.num(-1):
            return split_scale(setting, rest)[0]
        case "iterate", (index,) if vector.name in setting.rules and vector.name not in setting.recursive:
            return find_step_size(setting, setting.rules[vector.name].instantiate_at(index))
    return None


def split_scale(setting: Setting, vector: Node) -> tuple[Node, Node]:
    """A vector as a constant times the rest."""
    vector = build.strip_names(vector)
    if vector.op == "mul" and setting.is_constant(vector.args[0]):
        weight, rest = split_scale(setting, vector.args[1])
        return multiply_nodes(vector.args[0], weight), rest
    if vector.op == "div" and setting.is_constant(vector.args[1]):
        weight, rest = split_scale(setting, vector.args[0])
        return build.make_node("div", weight, vector.args[1]), rest
    return build.ONE, vector


def list_solution_points(setting: Setting, relation: Node) -> list[Node]:
    """The points from which distances are measured: those that a hypothesis is about, then others in the relation."""
    selected = [
        node for hypothesis in setting.hypotheses for node in sorted(hypothesis.free, key=lambda node: node.name)
    ]
    points = [node for node in dict.fromkeys(selected) if node.op == "point"]
    used = [node for node in setting.list_reachable(relation) if node.op == "point"]
    return list(dict.fromkeys([*(point for point in used if point in points), *points, *used]))


def get_ordered_sides(relation: Node) -> tuple[Node, Node]:
    """The smaller side, then the larger."""
    left, right = relation.args
    return (right, left) if relation.op in ("ge", "gt") else (left, right)


def is_stochastic(setting: Setting, *nodes: Node) -> bool:
    reached = setting.list_reachable(*nodes)
    has_noise = any(node.op == "iterate" and node.name in setting.noises for node in reached)
    return any(node.op in DRAWS for node in reached) or (has_noise and bool(list_expectations(*setting.nodes, *nodes)))


def list_expectations(*nodes: Node) -> list[Node]:
    return [node for node in walk_subtrees(*nodes) if node.op in ("expect", "expect_at")]


def is_random(setting: Setting, node: Node) -> bool:
    """Whether `node` may depend on a draw outside every total expectation."""
    bare = rewrite_subtrees(node, lambda part: build.make_zero_like(part) if part.op == "expect" else part)
    later = [
        part for part in walk_subtrees(bare) if part.op in INDEXED and (part.op in DRAWS or part.args[0] != build.ZERO)
    ]
    return is_stochastic(setting, *later)


def add_expectation(setting: Setting, node: Node) -> Node:
    return build.make_node("expect", node) if is_random(setting, node) else node


def inline_formulas(setting: Setting, node: Node, scalars: bool = False) -> Node:
    """`node` with the sequences that are formulas over a range, such as a mean of iterates, written out.

    With `scalars`, so are all scalar formulas.
    """

    def spell(part: Node) -> Node:
        rule = setting.rules.get(part.name) if part.op in ITEMS else None
        if rule and part.name not in setting.recursive and part.args[0].op != "num":
            body = inline_formulas(setting, rule.instantiate_at(part.args[0]), scalars)
            if (scalars and part.op == "term") or any(inner.op in RANGES for inner in walk_subtrees(body)):
                return body
        return part

    return rewrite_subtrees(node, spell)


def replace_outermost(root: Node, change: Callable[[Node], Node | None]) -> Node:
    """Replace the outermost subtrees for which `change` has an answer."""
    done: dict[Node, Node] = {}

    def visit(node: Node) -> Node:
        if node not in done:
            new = change(node) or node.with_args([visit(arg) for arg in node.args])
            done[node] = new.args[0] if new.op == node.op == "named" and new is not node else new
        return done[node]

    return visit(root)


def generate_offsets(
    setting: Setting, node: Node, variable: Node | None, last_terms: bool = False
) -> Iterator[tuple[Node, int]]:
    """The items and draws at `variable` plus a number (or with None, at a number), through plain formulas."""
    stack, seen = [node], set()
    while stack:
        part = stack.pop()
        if part in seen:
            continue
        seen.add(part)
        if part.op in RANGES:
            if last_terms or build.shift_index(build.sub(part.args[2], part.args[1])).op == "num":
                stack.append(build.substitute(part.args[3], {part.args[0]: part.args[2]}))
        elif part.op in INDEXED:
            multiples, offset = build.split_index(part.args[0])
            if multiples != ({variable: 1} if variable else {}):
                continue
            if part.op in ITEMS and part.name in setting.rules and part.name not in setting.recursive:
                stack.append(setting.rules[part.name].instantiate_at(part.args[0]))
            else:
                yield part, offset - (setting.get_draw_lag(part.name) if part.op in DRAWS else 0)
        else:
            stack.extend(part.args)


def get_offset_range(
    setting: Setting, node: Node, variable: Node | None, last_terms: bool = False
) -> tuple[int, int] | None:
    result = [offset for _, offset in generate_offsets(setting, node, variable, last_terms)]
    return (min(result), max(result)) if result else None


def is_cumulative(setting: Setting, relation: Node, variable: Node) -> bool:
    """Whether a relation depends on the entire run up to `variable`, not only on a few steps near it."""
    total = inline_formulas(setting, relation)
    ranges = any(node.op in RANGES and variable in node.free for node in walk_subtrees(total))
    powers = any(node.op == "pow" and variable in node.args[1].free for node in walk_subtrees(total))
    return ranges or powers or get_offset_range(setting, total, None) is not None


def get_first_regular_index(setting: Setting, relation: Node, variable: Node) -> int:
    """The least value from which on a relation makes sense at every value of `variable`."""
    domain = compute_domain(setting, relation, frozenset({variable}))
    poles = [build.split_index(index) for index in domain.nonzero]
    return max([domain.get_lower_bound(variable), *(-c // m[variable] + 1 for m, c in poles if c % m[variable] == 0)])


def generalize_step_count(relation: Node, steps: int, variable: Node) -> list[Node]:
    """Guesses at the relation of which this one is the case `variable` = `steps`."""

    def index(node: Node, near: int = 1) -> Node:
        count, rest = divmod(int(node.number) + near, steps) if node.op == "num" else (0, 0)
        is_multiple = count > 0 and rest <= 2 * near and node.number.denominator == 1 and node.number > 1
        return build.from_affine({variable: count}, rest - near) if is_multiple else node

    def general(node: Node, literals: int | None) -> Node | None:
        if node.op in INDEXED:
            return node.with_args([index(node.args[0])])
        if node.op in RANGES:
            return node.with_args([*node.args[:2], index(node.args[2]), everywhere(node.args[3], literals)])
        if node.op == "pow":
            exponent = node.args[1] if node.args[1] == build.num(2) else index(node.args[1], 0)
            return node.with_args([everywhere(node.args[0], literals), exponent])
        return index(node, literals) if node.op == "num" and literals is not None else None

    def everywhere(node: Node, literals: int | None) -> Node:
        return replace_outermost(node, lambda part: general(part, literals))

    return list(dict.fromkeys(everywhere(relation, literals) for literals in (0, 1, None)))


def list_scalar_sequences(setting: Setting, node: Node) -> list[str]:
    """The recursive sequences of constants on which `node` depends, such as Nesterov's t_k."""
    result = [part for part in setting.list_reachable(node) if part.op == "term" and part.name in setting.recursive]
    return list(dict.fromkeys(p.name for p in result if p.kind is Kind.SCALAR and setting.is_constant(p)))


def find_tuned_horizons(setting: Setting) -> frozenset[Node]:
    """Return the indices on which the method itself depends, such as K in a step size 1/√K, but not k in `k ≥ 1`."""
    return setting.horizons & frozenset().union(
        *(hypothesis.free for hypothesis in setting.hypotheses if not is_index_constraint(hypothesis))
    )


def is_rate(setting: Setting, relation: Node, variable: Node) -> bool:
    """Whether a relation may depend on the start: it is cumulative, or bounds one step by a function of its index."""
    if is_cumulative(setting, relation, variable):
        return True
    weights = [term.weight for term in expand_terms(setting, build.make_gap(relation))]
    has_start = any(
        h.op in COMPARISONS and get_offset_range(setting, build.make_gap(h), None) for h in setting.hypotheses
    )
    window = get_offset_range(setting, relation, variable)
    return bool(window and window[0] == window[1] and (has_start or any(variable in weight.free for weight in weights)))
