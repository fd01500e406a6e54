"""Combinations of maps that are applied as one: (I - λT)x, (∇f - ∇g)(x), and the resolvent (I + γA)^{-1}x."""

from typing import TYPE_CHECKING

from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_node
from proofcheck.kernel.syntax.calculus import split_summands
from proofcheck.kernel.syntax.node import Kind, Node
from proofcheck.notes.parse.names import Key, parse_name, read_scripts
from proofcheck.notes.parse.oracles import get_sort, has_property, read_function
from proofcheck.notes.scan.tokens import Cursor, Token, Tokens, join_tokens, make_parse_error, split_tokens

if TYPE_CHECKING:
    from proofcheck.notes.parse.expression import Reader

_IDENTITIES = ("I", "\\mathbf{I}", "\\mathbb{I}", "\\mathcal{I}", "\\mathrm{Id}", "\\mathrm{id}")
_DERIVATIVES = ("\\nabla", "\\partial")
_POWER_ERROR = "this power of an operator is not read; write a resolvent as J_{\\gamma T}(x)"


def read_operator(reader: Reader, cursor: Cursor) -> Node | None:
    """Read the bracketed sum of maps at `cursor` with its argument, or return None if there is none."""
    inner = (cursor.tokens[cursor.at].inner or ()) if cursor.peek() in ("(", "[") else ()
    terms, signs = split_tokens(inner, ("+", "-"))
    coefficients = [_find_identity_coefficient(reader, term) for term in terms]
    has_identity = any(coefficient is not None for coefficient in coefficients)
    if not signs or not (has_identity or all(_ends_with_map(reader, term) for term in terms if term)):
        return None
    group, scripts = cursor.take(), [script.label for script in read_scripts(cursor)]
    point = reader.read_operand(cursor)
    if scripts:
        if scripts != ["-1"] or [sign.text for sign in signs] != ["+"] or [] not in coefficients:
            raise make_parse_error(_POWER_ERROR, group)
        return _build_resolvent(reader, terms[coefficients[0] == []], point, group)
    argument = group._replace(text="(", inner=(reader.embed_value(point, group),))
    tokens: list[Token] = []
    for index, (term, coefficient) in enumerate(zip(terms, coefficients, strict=True)):
        tokens += signs[index - 1 : index] if index else []
        tokens += [*(term if coefficient is None else coefficient), argument] if term else []
    return reader.read_expression(tokens, group)


def _find_identity_coefficient(reader: Reader, term: list[Token]) -> list[Token] | None:
    """Return the tokens before the identity that ends `term`, or None if it does not end with one."""
    if len(term) > 2 and term[-2].text == "_" and join_tokens(term[-1:]) in ("d", "n", "p"):
        term = term[:-2]
    if not term or term[-1].text not in _IDENTITIES or reader.scope.declares_base(term[-1].text):
        return None
    return None if term[-1].text in reader.scope.term_labels or "(I" in reader.scope.term_labels else term[:-1]


def _ends_with_map(reader: Reader, term: Tokens) -> bool:
    """Return whether `term` ends with ∇f, or with a defined map, without an argument."""
    if any(token.text == "\\nabla" and parse_name(term[index + 1 :]) for index, token in enumerate(term)):
        return True
    symbol = reader.scope.find_symbol(Key(term[-1].text))
    return symbol is not None and symbol.role == "template" and not reader.scope.is_inferred


def _build_resolvent(reader: Reader, term: Tokens, point: Node, group: Token) -> Node:
    """Return (I + term)^{-1}(point), for a multiple `term` of an operator, or of ∂f or ∇f with a convex f."""
    sides, derivatives = split_tokens(term, _DERIVATIVES)
    if not derivatives:
        operator = reader.read_expression(term, group)
        if operator.kind is not Kind.FUNCTION or get_sort(operator) != "operator" or len(split_summands(operator)) > 1:
            raise make_parse_error(_POWER_ERROR, group)
        return make_node("prox", split_summands(operator)[0][1], split_summands(operator)[0][0], point)
    cursor = Cursor(sides[1], derivatives[0])
    function = read_function(reader, cursor)
    if cursor or len(derivatives) > 1 or not has_property(reader.scope, function, "convex"):
        raise make_parse_error("only the resolvent of a convex function is read; declare it with `f is convex`", group)
    return make_node("prox", function, reader.read_expression(sides[0], group) if sides[0] else build.ONE, point)
