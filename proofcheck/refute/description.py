"""An instance in words and formulas."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

from proofcheck.kernel.algebra.ratio import to_rational
from proofcheck.kernel.counterexample import FORMULA_INDEX, Curve, Explicit, Instance, Sample, Table
from proofcheck.kernel.counterexample.explicit_members import PiecewiseQuadratic
from proofcheck.kernel.counterexample.instance import Numbers
from proofcheck.kernel.syntax.build import ONE, add, make_item, make_leaf, make_node, mul, neg, num, substitute
from proofcheck.kernel.syntax.node import ITEMS, Node, rewrite_subtrees, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import Line, format_tex, format_text
from proofcheck.printing.decimals import round_number
from proofcheck.printing.symbols import StyledText
from proofcheck.refute.hypothesis_solver import fold_constants
from proofcheck.refute.plan import get_plan
from proofcheck.refute.tables import get_midpoint, locate_samples
from proofcheck.refute.trace import trace_claim

MAX_LISTED = 6  # samples of a table, or items of a sequence

type _Terms = list[tuple[Fraction, Node]]
type _Words = list[str | StyledText]


def _format_math(*pieces: Node | Fraction | int | str | StyledText) -> StyledText:
    """Trees, numbers and signs that read alike in text and TeX, as one formula."""
    nodes = [num(piece) if isinstance(piece, Fraction | int) else piece for piece in pieces]
    formulas = [
        StyledText(tex=format_tex(n), text=format_text(n))
        if isinstance(n, Node)
        else StyledText(tex=n, text=n)
        if isinstance(n, str)
        else n
        for n in nodes
    ]
    return StyledText(
        tex="".join(formula.tex for formula in formulas), text="".join(formula.text for formula in formulas)
    )


_TIMES = StyledText(tex=" \\times ", text=" × ")
_INFINITY = StyledText(tex="\\infty", text="∞")


def _make_symbol(name: str) -> Node:
    return make_leaf("param", name)


def _join_math(pieces: Iterable[Node | Fraction | StyledText], between: str | StyledText = ", ") -> StyledText:
    return _format_math(*[part for piece in pieces for part in (between, piece)][1:])


def _format_vector(entries: Sequence[Node | Fraction | StyledText]) -> StyledText:
    return _format_math(entries[0]) if len(entries) == 1 else _format_math("(", _join_math(entries), ")")


def _build_sum(terms: _Terms) -> Node:
    def scaled(size: Fraction, factor: Node) -> Node:
        if factor == ONE:
            return num(size)
        numerator = factor if size.numerator == 1 else mul(size.numerator, factor)
        return numerator if size.denominator == 1 else make_node("div", numerator, size.denominator)

    return add(*[scaled(c, factor) if c > 0 else neg(scaled(-c, factor)) for c, factor in terms if c])


def _list_piece_terms(curve: Curve, index: int, t: Node, is_operator: bool) -> _Terms:
    a, b = curve.pieces[index]
    if is_operator:
        return [(a, t), (b, ONE)]
    level = (
        get_midpoint(
            PiecewiseQuadratic.from_explicit(Explicit((curve,)), 1)
            .derivatives[0]
            .integrate_piece(to_rational(0), index)
        )
        if curve.knots
        else Fraction()
    )
    return [(a / 2, make_node("pow", t, 2)), (b, t), (level, ONE)]


def _find_closed_form(curve: Curve, t: Node, is_operator: bool) -> _Terms | None:
    """One formula for the whole curve, if it has one curvature."""
    if not curve.knots:
        return _list_piece_terms(curve, 0, t, is_operator)
    if is_operator or len({a for a, _ in curve.pieces}) > 1:
        return None
    halves = [(curve.pieces[n + 1][1] - curve.pieces[n][1]) / 2 for n in range(len(curve.knots))]
    kinks = list(zip(halves, curve.knots, strict=True))
    return [
        (curve.pieces[0][0] / 2, make_node("pow", t, 2)),
        *((half, make_node("abs", _build_sum([(Fraction(1), t), (-knot, ONE)]))) for half, knot in kinks),
        (curve.pieces[0][1] + sum(halves), t),
        (-sum((half * abs(knot) for half, knot in kinks), Fraction()), ONE),
    ]


def _merge_terms(terms: _Terms) -> Node:
    factors = sorted(dict.fromkeys(factor for _, factor in terms), key=lambda factor: factor == ONE)
    return _build_sum([(sum((c for c, other in terms if other == factor), Fraction()), factor) for factor in factors])


def _describe_cases(head: StyledText, curve: Curve, t: Node, is_operator: bool, extra: _Terms) -> _Words:
    words: _Words = []
    for index in range(len(curve.pieces)):
        formula = _merge_terms(_list_piece_terms(curve, index, t, is_operator) + extra)
        bound = make_node("le", t, curve.knots[index]) if index < len(curve.knots) else None
        words += [_format_math(formula) if index else _format_math(head, " = ", formula)]
        words += (
            [" beyond"]
            if bound is None
            else [" up to " if index else " for ", _format_math(curve.knots[index] if index else bound), ", "]
        )
    return words


def _format_box(member: Explicit) -> StyledText:
    def interval(curve: Curve) -> StyledText:
        lower = (
            _format_math("(", StyledText(tex="-", text="−"), _INFINITY)
            if curve.lower is None
            else _format_math("[", curve.lower)
        )
        return _format_math(
            lower, ", ", _format_math(_INFINITY, ")") if curve.upper is None else _format_math(curve.upper, "]")
        )

    return _join_math(map(interval, member.curves), _TIMES)


def _describe_explicit(op: str, name: Node, member: Explicit) -> Iterator[_Words]:
    if op == "set":
        yield [_format_math(name, " = ", _format_box(member))]
        return
    is_operator, count, head = op == "operator", len(member.curves), _format_math(name, "(x)")
    x = [_make_symbol("x" if count == 1 else f"x_{{{j + 1}}}") for j in range(count)]
    is_finite = all(curve.lower is None and curve.upper is None for curve in member.curves)
    domain: _Words = [] if is_finite else [" on ", _format_math(_format_box(member))]
    forms = [_find_closed_form(curve, t, is_operator) for curve, t in zip(member.curves, x, strict=True)]
    constant = [] if is_operator else [(member.constant, ONE)]
    if count == 1 and forms[0] is None and not member.matrix:
        yield _describe_cases(head, member.curves[0], x[0], is_operator, constant) + domain
        return
    helpers = [make_leaf("function", f"\\phi_{{{j + 1}}}") for j in range(count)]
    rows = [
        form or [(Fraction(1), make_node("value", h, make_leaf("point", t.name)))]
        for form, h, t in zip(forms, helpers, x, strict=True)
    ]
    for i, row in enumerate(member.matrix):
        products = [mul(*sorted((x[i], t), key=x.index)) if t != x[i] else make_node("pow", t, 2) for t in x]
        rows[i] = rows[i] + [(a, t) if is_operator else (a / 2, p) for a, t, p in zip(row, x, products, strict=True)]
    body = (
        _format_vector([_merge_terms(row) for row in rows])
        if is_operator
        else _merge_terms([t for row in rows for t in row] + constant)
    )
    yield [_format_math(head, " = ", body), *domain]
    for form, helper, curve in zip(forms, helpers, member.curves, strict=True):
        if form is None:
            yield _describe_cases(_format_math(helper, "(t)"), curve, _make_symbol("t"), is_operator, [])


def _format_value(entries: Numbers) -> StyledText:
    """Return " = entries", or " ≈ decimals" if the fractions are long."""
    if all(max(abs(entry.numerator), entry.denominator) <= 10**6 for entry in entries):
        return _format_math(" = ", _format_vector(entries))
    decimals = [round_number(entry, 5) for entry in entries]
    return _format_math(StyledText(tex=" \\approx ", text=" ≈ "), _format_vector(decimals))


def _describe_table(op: str, name: Node, samples: list[Sample]) -> Iterator[_Words]:
    yield [_format_math(name), f" is a member of its class through {len(samples)} sample{'s' * (len(samples) != 1)}"]
    slope = {"function": ", slope ", "operator": ", value ", "set": ", normal "}[op]
    for sample in samples if len(samples) <= MAX_LISTED and len(samples[0].g if samples else ()) <= MAX_LISTED else ():
        value: _Words = [", ", _format_math(name, "(x)", _format_value((sample.value,)))] if op == "function" else []
        yield [
            "at ",
            _format_math("x", _format_value(tuple(map(Fraction, sample.x)))),
            *value,
            slope,
            _format_math("g", _format_value(sample.g)),
        ]


def _instantiate_formula(instance: Instance, name: str) -> Node:
    """A sequence's formula with the numbers of the instance's own parameters put in, and its own names made plain."""

    def plain(node: Node) -> Node:
        value = instance.parameters.get(node.name) if node.op == "param" and node.name.startswith("#") else None
        if isinstance(value, Fraction):
            return num(value)
        is_private = isinstance(node.data, str) and node.data.startswith("#")
        return Node(node.op, node.args, _get_display_name(node.name)) if is_private else node

    return fold_constants(
        rewrite_subtrees(substitute(instance.formulas[name], {FORMULA_INDEX: make_leaf("index", "n")}), plain)
    )


def _get_display_name(name: str) -> str:
    """The name under which a noise's Bernoulli variable, or a vector that a formula brings, is shown."""
    if not name.startswith("#"):
        return name
    owner, _, role = name[1:].partition(".")
    return f"\\{'tilde' if role == 'noise' else 'hat' if role else 'check'}{{{owner}}}"


def _describe_assignments(statement: Statement, instance: Instance) -> Iterator[_Words]:
    mentioned = {
        node.data for node in walk_subtrees(statement.claim, *statement.setting.hypotheses, *instance.formulas.values())
    }
    # A stored instance has its keys sorted, so the order comes from the statement.
    ranks = {node.data: rank for rank, node in reversed(list(enumerate(get_plan(statement).nodes)))}

    def sort_entries[T](entries: Mapping[str, T]) -> list[tuple[str, T]]:
        return sorted(entries.items(), key=lambda entry: (ranks.get(entry[0], len(ranks)), entry[0]))

    for name, value in sort_entries(instance.parameters):
        if name in mentioned and not name.startswith("#"):
            yield [_format_math(_make_symbol(name), " = ", value)]
        elif name[1:] in statement.setting.noises | statement.setting.random_scalars:
            yield [
                _format_math(make_item("coin", _get_display_name(name), make_leaf("index", "n"))),
                " is 1 with probability ",
                _format_math(value),
                ", else 0",
            ]
    for name, integer in sort_entries({**instance.indices, **{name: i + 1 for name, i in instance.which.items()}}):
        yield [_format_math(_make_symbol(name), " = ", integer)]
    for name, point in sort_entries(instance.points):
        yield [_format_math(_make_symbol(_get_display_name(name)), _format_value(point))]
    listed = {**{position: (value,) for position, value in instance.terms.items()}, **instance.iterates}
    for name, _ in sort_entries(dict(listed.keys())):
        indices = sorted(index for other, index in listed if other == name)
        is_used_later = name not in statement.setting.rules and name not in instance.formulas
        for index in indices[:MAX_LISTED]:
            onwards = [" and so on"] if is_used_later and index == indices[-1] else []
            yield [
                _format_math(make_item("iterate", _get_display_name(name), index), _format_value(listed[name, index])),
                *onwards,
            ]
        if len(indices) > MAX_LISTED:
            yield [f"{len(indices) - MAX_LISTED} more items of ", _format_math(_make_symbol(_get_display_name(name)))]
    ops = {node.name: node.op for node in get_plan(statement).nodes if node.op in ITEMS}
    for name in sorted(instance.formulas):
        yield [
            _format_math(
                make_item(ops.get(name, "term"), name, make_leaf("index", "n")),
                " = ",
                _instantiate_formula(instance, name),
            )
        ]
    for (name, index), outcome in sorted(instance.draws.items()):
        is_coin = name in statement.setting.probabilities or name.startswith("#")
        yield [_format_math(make_item("term", _get_display_name(name), index), " = ", outcome + (not is_coin))]
    for label, choice in sorted(instance.choices.items()):
        name, _, step = label.rstrip("]").rpartition("[") if label.endswith("]") else (label, "", "")
        yield [
            _format_math(make_item("term", name, int(step)) if step else _make_symbol(name)),
            " is the subgradient nearest to ",
            _format_vector(choice),
        ]


def describe_instance(statement: Statement, instance: Instance) -> list[Line]:
    """One phrase for each thing chosen, such as "f(x) = x²/2" or "L = 1". Each has `.text` and `.tex`."""
    plan = get_plan(statement)
    has_tables = any(isinstance(member, Table) for members in instance.members.values() for member in members)
    samples = locate_samples(statement, instance) if has_tables else {}
    phrases: list[_Words] = [[_format_math("N = ", instance.components)]] if plan.means else []
    for node in plan.declared:
        members = instance.members.get(node.name, ())
        for i, member in enumerate(members):
            name = make_item("term", node.name, i + 1) if len(members) > 1 else _make_symbol(node.name)
            if isinstance(member, Explicit):
                phrases += _describe_explicit(node.op, name, member)
            else:
                phrases += _describe_table(node.op, name, samples[node.name][i])
    return [Line(tuple(words)) for words in (*phrases, *_describe_assignments(statement, instance))]


def describe_run(statement: Statement, instance: Instance) -> list[Line]:
    """Return the iterates and named points that the method computes, such as "x_1 = 1/2", for a check by hand.

    Of a long sequence, only the first and last items are listed.
    """
    sequences: dict[str, list[Node]] = {}
    values = trace_claim(statement, instance).values
    for node in values:
        sequences.setdefault(node.name, []).append(node)
    listed = {node for nodes in sequences.values() for node in (*nodes[: MAX_LISTED - 2], *nodes[-2:])}
    return [Line((_format_math(node, _format_value(value)),)) for node, value in values.items() if node in listed]
