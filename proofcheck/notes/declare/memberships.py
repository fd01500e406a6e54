"""The right side of a membership: a set, or a set-valued term plus vectors."""

from typing import NamedTuple

from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node
from proofcheck.notes.parse import oracles
from proofcheck.notes.parse.expression import Reader, coerce_to_vector
from proofcheck.notes.parse.names import begins_name, read_scripts
from proofcheck.notes.scan.tokens import Cursor, Token, Tokens, make_parse_error, split_tokens

_NORMAL_CONES = ("N", "\\mathcal{N}")
_SINGLE_VALUED = ("Lipschitz operator", "cocoercive", "nonexpansive", "linear")


class SetExpression(NamedTuple):
    """The set `shift + scale · function(point)`, where `function(point)` is ∂f(x), T(x) or N_C(x)."""

    function: Node
    point: Node | None  # None if `function` is itself the set
    shift: Node | None = None
    scale: Node = build.ONE


def read_set_expression(reader: Reader, tokens: Tokens, sign: Token) -> SetExpression:
    terms, operators = split_tokens(tokens, ("+", "-"))
    signed = [
        (index > 0 and operators[index - 1].text == "-", term) for index, term in enumerate(terms) if term or index
    ]
    explicit = [_read_subdifferential(reader, term, sign) for _, term in signed]
    values = [
        None if part else reader.read_expression(term, sign) for part, (_, term) in zip(explicit, signed, strict=True)
    ]
    if len(values) == 1 and values[0] is not None and oracles.is_set(values[0]) and not signed[0][0]:
        return SetExpression(values[0], None)
    parts = [part or _match_operator(value) for part, value in zip(explicit, values, strict=True)]
    candidates = [index for index, part in enumerate(parts) if part is not None]
    set_valued = [index for index in candidates if explicit[index] or not _is_single_valued(reader, parts[index])]
    if len(set_valued) > 1:
        raise make_parse_error(
            "a sum of sets is not read; name an element of one with `define g \\in \\partial f(x)`", *tokens
        )
    chosen = max(set_valued or candidates, default=None)
    part = None if chosen is None else parts[chosen]
    if chosen is None or part is None or any(value and value.kind is Kind.FUNCTION for value in values):
        raise make_parse_error("expected a set after '\\in'; declare one with `C is a convex set`", sign, *tokens)
    if not reader.scope.is_positive(part.scale):
        raise make_parse_error(
            "the factor of this set is not known to be positive; bound it with `let`", *signed[chosen][1]
        )
    shifts = [
        build.neg(coerce_to_vector(value)) if is_negative else coerce_to_vector(value)
        for index, ((is_negative, _), value) in enumerate(zip(signed, values, strict=True))
        if index != chosen and value is not None
    ]
    scale = build.neg(part.scale) if signed[chosen][0] else part.scale
    return part._replace(shift=build.add(*shifts) if shifts else None, scale=scale)


def _read_subdifferential(reader: Reader, term: Tokens, sign: Token) -> SetExpression | None:
    """Read `c ∂f(x)` or `c N_C(x)`, or return None if `term` is neither."""
    for index, token in enumerate(term):
        cursor = Cursor(term[index + 1 :], token)
        if token.text == "\\partial":
            # ∂ α f(x) is the subdifferential of αf.
            is_product = len(term) > index + 3 and begins_name(cursor.peek()) and begins_name(cursor.peek(1))
            weight = reader.read_expression([cursor.take()], sign) if is_product else None
            function = oracles.read_function(reader, cursor)
            function = function if weight is None else build.mul(weight, function)
        elif token.text in _NORMAL_CONES and cursor.peek() == "_" and not reader.scope.declares_base(token.text):
            function = reader.read_expression([part for script in read_scripts(cursor) for part in script.tokens], sign)
        else:
            continue
        argument = cursor.take()
        if argument.text not in ("(", "[") or cursor:
            raise make_parse_error("expected only the argument here; put any factor before the set", argument, term[-1])
        factors = term[: index - (index > 0 and term[index - 1].text == "\\cdot")]
        scale = reader.read_expression(factors, sign) if factors else build.ONE
        return SetExpression(function, coerce_to_vector(reader.read_group(argument)), scale=scale)
    return None


def _match_operator(node: Node | None) -> SetExpression | None:
    """Return `c T(x)` or `c ∇f(x)` as a set, or None if `node` is neither."""
    if node is not None and node.op == "mul" and node.args[1].op == "grad":
        return SetExpression(node.args[1].args[0], node.args[1].args[1], scale=node.args[0])
    return SetExpression(node.args[0], node.args[1]) if node is not None and node.op == "grad" else None


def _is_single_valued(reader: Reader, part: SetExpression | None) -> bool:
    return (
        part is None
        or oracles.get_sort(part.function) != "operator"
        or any(oracles.has_property(reader.scope, part.function, name) for name in _SINGLE_VALUED)
    )


def build_membership(element: Node, expression: SetExpression) -> Node:
    function, point, shift, scale = expression
    if point is None:
        return build.make_node("inside", element, function)
    if shift is not None:
        element = build.sub(element, shift)
    return build.make_node(
        "belongs", element if scale == build.ONE else build.make_node("div", element, scale), function, point
    )
