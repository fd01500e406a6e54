"""Finds the general term of a list with dots, such as a_1 + a_2 + … + a_k."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node
from proofcheck.notes.parse.formula import format_tokens
from proofcheck.notes.parse.names import Key
from proofcheck.notes.parse.scope import Scope
from proofcheck.notes.scan.tokens import DOTS, Token, Tokens, join_tokens, split_tokens, walk_tokens

_UNCLEAR = "the pattern of the dots is not clear; write it with \\sum or \\prod"


class Progression(NamedTuple):
    """The terms `term` for `variable` from `first` to `last`."""

    variable: Node
    first: Node
    last: Node
    term: Node


class _MismatchError(Exception):
    """Two terms differ in more than their indices."""


def find_progression(
    before: Sequence[Node], after: Sequence[Node], variable: Node
) -> tuple[list[Node], Progression, list[Node]]:
    """Return the progression around the dots between `before` and `after`, and the terms left on each side.

    Raise InputError unless the neighbours of the dots differ only in indices that all advance by one.
    """
    before, after = list(before), list(after)
    if not before or not after:
        raise InputError(_UNCLEAR)
    first, last = before.pop(), after.pop(0)
    distance = _measure_distance(first, last)
    if distance is None:
        raise InputError(_UNCLEAR)
    while before and _is_next_term(_measure_distance(before[-1], last), distance):
        first, distance = before.pop(), build.shift_index(distance, 1)
    while after and _is_next_term(_measure_distance(first, after[0]), distance):
        last, distance = after.pop(0), build.shift_index(distance, 1)
    # The signs of a_0 - a_1 + a_2 + … + a_k may alternate.
    if (
        before
        and _measure_distance(_negate(before[-1]), last) == build.shift_index(distance, 1)
        and not before[-1].is_number
    ):
        raise InputError(_UNCLEAR)
    pairs = _list_index_pairs(first, last)
    rising = [pair for pair in pairs if _subtract(pair[1], pair[0]) == distance]
    low, high = rising[0] if rising else pairs[0][::-1]

    def build_index(start: Node, end: Node) -> Node:
        start, end = (start, end) if rising else (end, start)
        offset = build.sub(variable, low)
        return build.shift_index(build.add(start, offset if _subtract(end, start) == distance else build.neg(offset)))

    return before, Progression(variable, low, high, _generalize(first, last, build_index)), after


def _negate(node: Node) -> Node:
    return node.args[1] if node.op == "mul" and node.args[0] == build.num(-1) else build.neg(node)


def _subtract(left: Node, right: Node) -> Node:
    return build.shift_index(build.sub(left, right))


def _is_next_term(extended: Node | None, distance: Node) -> bool:
    """Return whether a further term, at distance `extended` from the far end, continues the progression."""
    if extended is not None and extended != build.shift_index(distance, 1):
        raise InputError(_UNCLEAR)
    return extended is not None


def _list_index_pairs(first: Node, last: Node) -> list[tuple[Node, Node]]:
    pairs: list[tuple[Node, Node]] = []

    def record_pair(start: Node, end: Node) -> Node:
        pairs.append((build.shift_index(start), build.shift_index(end)))
        return start

    _generalize(first, last, record_pair)
    return pairs


def _measure_distance(first: Node, last: Node) -> Node | None:
    """Return the number of steps from `first` to `last`, or None if they are not terms of one progression."""
    try:
        differences = [_subtract(end, start) for start, end in _list_index_pairs(first, last)]
    except _MismatchError:
        return None
    if not differences:
        return None
    multiples, constant = build.split_index(differences[0])
    opposite = build.shift_index(build.neg(differences[0]))
    if any(abs(count) != 1 for count in multiples.values()) or not set(differences) <= {differences[0], opposite}:
        return None
    is_falling = all(count < 0 for count in multiples.values()) if multiples else constant < 0
    return opposite if is_falling else differences[0]


def _generalize(first: Node, last: Node, build_index: Callable[[Node, Node], Node]) -> Node:
    """Return the common shape of `first` and `last`, with `build_index` of each pair of differing indices."""
    if first == last:
        return first
    if first.kind is not last.kind:
        raise _MismatchError
    if first.kind is Kind.SCALAR and build.to_affine(first) is not None and build.to_affine(last) is not None:
        return build_index(first, last)
    first, last = _match_shape(first, last), _match_shape(last, first)
    if (first.op, first.data, len(first.args)) != (last.op, last.data, len(last.args)) or not first.args:
        raise _MismatchError
    return first.with_args([_generalize(*pair, build_index) for pair in zip(first.args, last.args, strict=True)])


def _match_shape(node: Node, other: Node) -> Node:
    """Return `node` with the exponent, divisor or factor of 1 that `other` shows it to have omitted."""
    if other.op == "pow" and node in (build.ONE, other.args[0]):
        return build.make_node("pow", other.args[0], int(node != build.ONE))
    if other.op == "div" and node.op != "div":
        return build.make_node("div", node, 1)
    if other.op == "mul" and node.op != "mul" and other.args[0].op in ("pow", "index"):
        return build.mul(1, node)
    return node


def rewrite_component_dots(scope: Scope, tokens: Tokens) -> Tokens:
    """Return the sum f_1(x) + … + f_n(x) over components written with \\sum, and any other `tokens` unchanged."""
    if not any(token.text == DOTS for token in tokens):
        return tokens
    terms, _ = split_tokens(tokens, ("+",))
    if len(terms) < 3 or join_tokens(terms[-2]) != DOTS or any(token.text == "-" for token in tokens):
        return tokens
    dots, subscripts = terms[-2][0], list[str]()

    def replace_subscripts(part: Tokens, text: str) -> list[Token]:
        result = []
        for index, token in enumerate(part):
            family = (
                index > 1 and part[index - 1].text == "_" and scope.find_symbol(Key(part[index - 2].text, indexed="_"))
            )
            if family and family.role == "components":
                subscripts.append(join_tokens([token]))
                token = token._replace(inner=(dots._replace(text=text),))
            elif token.inner:
                token = token._replace(inner=tuple(replace_subscripts(token.inner, text)))
            result.append(token)
        return result

    expected = [format_tokens(replace_subscripts(terms[-1], str(number))) for number in range(1, len(terms) - 1)]
    letters = [letter for letter in "ij" if all(token.text != letter for token in walk_tokens(tokens))]
    if len(set(subscripts)) != 1 or not letters or expected != [format_tokens(term) for term in terms[:-2]]:
        return tokens

    def create_group(opener: str, *texts: str) -> Token:
        return dots._replace(text=opener, inner=tuple(dots._replace(text=text) for text in texts))

    limits = [dots._replace(text="_"), create_group("{", letters[0], "=", "1")]
    limits += [dots._replace(text="^"), create_group("{", subscripts[0])]
    body = dots._replace(text="(", inner=tuple(replace_subscripts(terms[-1], letters[0])))
    return [dots._replace(text="\\sum"), *limits, body]
