"""Infers the declarations that an author leaves implicit. Untrusted: the statement records the result.

`api` and `notes` build every statement here. A declaration that is already among the hypotheses is kept, and one that
would only repeat the default of `Setting` is not added.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from proofcheck.api.randomness import declare_randomness
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import INDEXED, RANGES, Node, contains_op, rewrite_subtrees, walk_subtrees
from proofcheck.kernel.syntax.setting import DECLARATIONS, SYMBOL_DECLARATIONS, Rule, Setting, list_index_offsets
from proofcheck.kernel.syntax.statement import Statement, is_index_constraint

# Symbols of one namespace are printed alike or stored under their name alone, so they must have distinct names.
_NAMESPACES: tuple[Mapping[str, str], ...] = (
    {"param": "a parameter", "index": "an index"},
    {"function": "a function", "operator": "an operator", "set": "a set"},
    {
        "term": "a sequence of scalars",
        "iterate": "a sequence of vectors",
        "coin": "a Bernoulli draw",
        "draw": "a random index",
    },
)


def infer_setting(hypotheses: Iterable[Node]) -> Setting:
    """Return the setting of `hypotheses`, with declarations of first indices, rule ranges and randomness."""
    return _infer_declarations(tuple(dict.fromkeys(hypotheses)))[0]


def infer_statement(hypotheses: Iterable[Node], claim: Node) -> Statement:
    """Return the statement of `claim` under `infer_setting(hypotheses)`. The hypotheses are not quantified here.

    A point or parameter that is inferred to be random becomes item 0 of a noise, in `claim` too.
    """
    listed = tuple(dict.fromkeys(hypotheses))
    check_unique_names(*listed, claim)
    setting, convert = _infer_declarations(listed, claim)
    return Statement(setting, convert(claim))


def quantify_hypothesis(
    hypothesis: Node, step_indices: Collection[Node] | None = None, first: Mapping[Node, int] | None = None
) -> Node:
    """Quantify `hypothesis` over its free components and over those of its free indices that are `step_indices`.

    By default `step_indices` are the indices in its subscripts. `first` gives the least value of an index, if not 0.
    """
    if hypothesis.op in DECLARATIONS or not hypothesis.free or is_index_constraint(hypothesis):
        return hypothesis
    indices = find_subscript_indices(hypothesis) if step_indices is None else step_indices
    shifts = {index: build.shift_index(index, least) for index, least in (first or {}).items() if index in indices}
    hypothesis = build.substitute(hypothesis, shifts) if shifts else hypothesis
    for variable in sorted(hypothesis.free, key=lambda variable: (variable.op != "which", variable.name)):
        if variable.op == "which" or (variable.op == "index" and variable in indices):
            hypothesis = build.make_node("forall", variable, hypothesis)
    return hypothesis


def find_subscript_indices(root: Node) -> frozenset[Node]:
    """Return the free indices of `root` that occur in the subscript of an item or a draw."""
    if not any(variable.op == "index" for variable in root.free):
        return frozenset()
    return root.free & {
        variable for node in walk_subtrees(root) if node.op in INDEXED for variable in node.args[0].free
    }


def check_unique_names(*roots: Node) -> None:
    """Raise InputError if two different symbols of `roots` have the same name, or are both printed as x_0."""
    free = frozenset[Node]().union(*(root.free for root in roots))
    symbols: dict[tuple[str, str], Node] = {}
    for node in walk_subtrees(*roots):
        if isinstance(node.data, str) and (node.op not in ("index", "point") or node in free):
            symbols[node.op, node.data] = node
    for sorts in _NAMESPACES:
        sort_by_name: dict[str, str] = {}
        for op, name in symbols:
            if op in sorts and sort_by_name.setdefault(name, sorts[op]) != sorts[op]:
                raise InputError(f"{name} names both {sort_by_name[name]} and {sorts[op]}; rename one")
    for (op, name), node in symbols.items():
        match = re.fullmatch(r"(.+)_\{?(\d{1,9}|[a-zA-Z])\}?", name) if op in ("point", "param") else None
        item_op = "iterate" if op == "point" else "term"
        if (
            match
            and (item_op, match[1]) in symbols
            and (match[2].isdigit() or build.make_leaf("index", match[2]) in free)
        ):
            index = int(match[2]) if match[2].isdigit() else build.make_leaf("index", match[2])
            if build.make_node("start", build.make_item(item_op, match[1], index), node) not in roots:
                raise InputError(
                    f"{name} names both a symbol of its own and item {match[2]} of the sequence {match[1]}; "
                    "use the item, or rename the symbol"
                )


def _infer_declarations(hypotheses: tuple[Node, ...], *claims: Node) -> tuple[Setting, Callable[[Node], Node]]:
    """Return the declared setting, and the function that replaces its random points and parameters in a claim."""
    if not contains_op(hypotheses, *INDEXED, "expect", "expect_at"):
        return Setting(hypotheses), lambda claim: claim
    explicit = [node for node in hypotheses if node.op in SYMBOL_DECLARATIONS]
    setting = Setting(tuple(node for node in hypotheses if node.op not in SYMBOL_DECLARATIONS))
    integers: dict[tuple[str, object], int] = {
        (node.op, node.data): build.split_index(node.args[0])[1]
        for node in explicit
        if node.op != "noise" and node.args
    }
    _check_causality(setting)
    ranges = list(_declare_ranges(setting, integers, claims))
    stages, replacements = declare_randomness(setting, explicit)
    explicit_keys = {(node.op, node.data) for node in explicit}
    inferred = [node for node in (*ranges, *stages) if (node.op, node.data) not in explicit_keys]
    # With no draw before step 0, a total expectation is the one at step 0, of which the lowering can use more.
    starts_at_zero = all(node.op != "draw_lag" for node in (*explicit, *inferred))

    def convert_expectation(node: Node) -> Node:
        is_unindexed = node.op == "expect" and all(variable.op != "index" for variable in node.free)
        return build.make_node("expect_at", 0, *node.args) if is_unindexed and starts_at_zero else node

    def convert(root: Node) -> Node:
        return rewrite_subtrees(build.substitute(root, replacements), convert_expectation) if replacements else root

    return Setting((*map(convert, setting.hypotheses), *explicit, *inferred)), convert


def _check_causality(setting: Setting) -> None:
    """Raise InputError if a recurrence depends on later items of its own sequence, directly or not."""
    dependencies = [
        (name, node.name, shift - rule.offset)
        for name, rule in setting.rules.items()
        for node, shift in list_index_offsets(rule.body, rule.variable)
        if name in setting.recursive and node.name in setting.recursive
    ]
    # Longest paths, which stop growing unless a cycle leads to a later index.
    reaches = dict.fromkeys(setting.recursive, 0)
    for _ in range(len(reaches) + 1):
        longer = [
            (name, reaches[used] + shift) for name, used, shift in dependencies if reaches[used] + shift > reaches[name]
        ]
        if not longer:
            return
        reaches.update(sorted(longer))
    raise InputError(
        f"the recurrence of {longer[0][0]} depends on its own later items; define each item from earlier ones"
    )


def _declare_ranges(
    setting: Setting, explicit: Mapping[tuple[str, object], int], claims: Sequence[Node]
) -> Iterator[Node]:
    """Yield the origin, the first indices and the first items of the rules, where they differ from the defaults."""
    origin = explicit["origin", None] if ("origin", None) in explicit else _infer_origin(setting)
    if origin:
        yield build.make_node("origin", origin)
    first_indices: dict[object, int] = {}
    for name, index in setting.starts:
        first_indices[name] = min(index, first_indices.get(name, origin))
    yield from (build.make_node("first_index", n, name=str(name)) for name, n in first_indices.items() if n != origin)
    first_indices |= {name: index for (op, name), index in explicit.items() if op == "first_index"}
    for name, rule in setting.rules.items():
        least = max(origin + rule.offset, first_indices.get(name, origin))
        # A start one step before the origin feeds the rule, unless it is a copy such as x_{-1} = x_0.
        seed = setting.starts.get((name, least - 2))
        if seed is not None and least - 2 < origin and not contains_op([seed], "iterate", "term"):
            least -= 1
        used = list_index_offsets(rule.body, rule.variable)
        first = max([least, *(first_indices.get(node.name, origin) - shift + rule.offset for node, shift in used)])
        if first > least and _is_defined_by_empty_sums(rule, first - 1, first_indices, origin):
            first -= 1
        if first != origin + rule.offset:
            yield build.make_node("rule_from", first, name=name)
        is_total = first == first_indices.get(name, origin) and name not in setting.recursive
        if is_total and _has_empty_sum(rule, first) and _is_defined_by_empty_sums(rule, first, first_indices, origin):
            # A claim that divides by such a sum is made only where the sum is not empty.
            divisors = [
                node.args[-1] for node in walk_subtrees(*claims, *setting.hypotheses) if node.op in ("div", "log")
            ]
            if all(node.op not in INDEXED or node.name != name for node in setting.list_reachable(*divisors)):
                yield build.make_node("empty_sums", name=name)


def _has_empty_sum(rule: Rule, index: int) -> bool:
    body = rule.instantiate_at(build.num(index)) if contains_op([rule.body], "sum") else build.ZERO
    return any(
        node.op == "sum" and build.to_affine(build.sub(*node.args[1:3])) == ({}, 1) for node in walk_subtrees(body)
    )


def _is_defined_by_empty_sums(rule: Rule, index: int, first_indices: Mapping[object, int], origin: int) -> bool:
    """Return whether `rule` has a value at `index`, because its items that do not exist stand in empty sums."""
    step = {rule.variable: build.num(index - rule.offset)}

    def evaluate_index(node: Node) -> int | None:
        affine = build.to_affine(build.substitute(node, step))
        return None if affine is None or affine[0] else affine[1]

    def is_defined(node: Node) -> bool:
        if rule.variable not in node.free:
            return True
        if node.op in RANGES:
            variable, first, last, term = node.args
            length = evaluate_index(build.shift_index(build.sub(last, first), 1))
            if length is None or length <= 0:
                return length == 0 and node.op == "sum"
            return all(is_defined(build.substitute(term, {variable: bound})) for bound in (first, last))
        if node.op in INDEXED:
            value = evaluate_index(node.args[0])
            return value is not None and value >= first_indices.get(node.name, origin)
        if node.op in ("div", "log") and rule.variable in node.args[-1].free:
            factors = map(evaluate_index, build.list_integer_factors(node.args[-1]))
            if contains_op([node.args[-1]], *INDEXED, *RANGES) or 0 in factors:
                return False
        return all(map(is_defined, node.args))

    return is_defined(rule.body)


def _infer_origin(setting: Setting) -> int:
    """Return 1 if a recurrence divides by zero at step 0, as with a step size 1/√k, and no item 0 is mentioned."""
    if not contains_op(setting.hypotheses, "div") or any(
        node.op in INDEXED and node.args[0].op == "num" and node.args[0].number <= 0 for node in setting.nodes
    ):
        return 0
    for name in setting.recursive:
        rule = setting.rules[name]
        holds_at_zero = rule.first <= rule.offset and all(
            shift >= 0 for _, shift in list_index_offsets(rule.body, rule.variable)
        )
        if holds_at_zero and _divides_by_index(setting, rule.body, rule.variable):
            return 1
    return 0


def _divides_by_index(setting: Setting, body: Node, variable: Node) -> bool:
    """Return whether `body`, with non-recursive sequences expanded, divides by zero at `variable` = 0."""
    factors = [
        factor
        for node in walk_subtrees(body)
        if node.op == "div"
        for factor in build.list_integer_factors(node.args[1])
    ]
    return any(factor.free == {variable} and not build.split_index(factor)[1] for factor in factors) or any(
        _divides_by_index(setting, setting.rules[node.name].instantiate_at(node.args[0]), variable)
        for node, _ in list_index_offsets(body, variable)
        if node.name in setting.rules and node.name not in setting.recursive
    )
