"""Hypotheses written as mathematics: comparisons, memberships and ranges."""

from collections.abc import Callable
from itertools import pairwise

from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_node
from proofcheck.kernel.syntax.node import Kind, Node
from proofcheck.notes.declare.memberships import build_membership, read_set_expression
from proofcheck.notes.parse import name_resolution
from proofcheck.notes.parse.expression import Reader, coerce_to_vector
from proofcheck.notes.parse.ranges import is_space, parse_listed_range
from proofcheck.notes.parse.scope import REVERSED, is_real_bound
from proofcheck.notes.parse.semantic_analysis import finish_tree, read_comparison
from proofcheck.notes.scan.tokens import (
    DOTS,
    GAP,
    PROSE,
    SIGNS,
    Token,
    Tokens,
    join_tokens,
    make_parse_error,
    split_tokens,
)

HYPOTHESIS_SIGNS = (*SIGNS, "\\in", "\\ne")
_REALS = {
    "\\mathbb{R}": "",
    **dict.fromkeys(("\\mathbb{R}_+", "\\mathbb{R}_\\ge0"), "\\ge"),
    **dict.fromkeys(("\\mathbb{R}_++", "\\mathbb{R}_>0"), ">"),
}
_NATURALS = {
    **{"\\mathbb{N}" + script: 0 for script in ("", "_0", "_\\ge0")},
    **{"\\mathbb{N}" + script: 1 for script in ("^*", "^+", "_+", "_>0", "_\\ge1")},
}
ReaderFactory = Callable[[], Reader]


def split_at_commas(tokens: Tokens) -> list[list[Token]]:
    """Return the non-empty pieces of `tokens` between commas and the word "and"."""
    marked = [token._replace(text=",") if token.text == PROSE and token.words == "and" else token for token in tokens]
    return [piece for piece in split_tokens([token for token in marked if token.text != GAP], (",",))[0] if piece]


def distribute_relations(pieces: list[list[Token]]) -> list[list[Token]]:
    """Give each name of `a, b > 0` the shared relation, and join the items of `k = 0, 1, ...` again."""
    result: list[list[Token]] = []
    names: list[list[Token]] = []
    for piece in pieces:
        sides, signs = split_tokens(piece, HYPOTHESIS_SIGNS)
        is_number = piece[0].text.isdigit()
        if not signs and result and not names and (is_number or DOTS in (piece[0].text, result[-1][-1].text)):
            result[-1] = [*result[-1], piece[0]._replace(text=",", inner=None), *piece]
        elif not signs:
            names.append(piece)
        else:
            result += [name if is_number else [*name, *piece[len(sides[0]) :]] for name in names]
            result.append(piece)
            names = []
        if len(result) > 1 and result[-2][0].text.isdigit() and len(split_tokens(result[-2], SIGNS)[1]) == 1:
            is_upper_bound = len(signs) == 1 and signs[0].text in ("<", "\\le") and not is_number
            if names or is_upper_bound:
                raise make_parse_error(
                    "it is unclear which names these bounds are on; give each its own", *result[-2], *piece
                )
    if names and result and result[-1][0].text.isdigit():
        raise make_parse_error("it is unclear whether this name shares the bound before it; give it its own", *names[0])
    return result + names


def read_facts(create_reader: ReaderFactory, piece: Tokens) -> list[Node]:
    """Return the hypotheses that `piece` states. A name alone states none."""
    sides, signs = split_tokens(piece, HYPOTHESIS_SIGNS)
    if not signs:
        reader = create_reader()
        if len(piece) > 1 and reader.read_expression(piece, piece[0]).op not in (
            "param",
            "point",
            "iterate",
            "term",
            "named",
        ):
            raise make_parse_error("expected a relation here; add its sign", *piece)
        if len(piece) == 1 and (reader.declarer or not piece[0].text.lstrip("\\")[:1].isalpha()):
            reader.read_expression(piece, piece[0])
        return []
    if len(signs) == 1 and signs[0].text in ("=", "\\in") and (bounds := parse_listed_range(sides[1])):
        return _read_index_range(create_reader(), sides[0], signs[0], bounds)
    facts = []
    for (left, right), sign in zip(pairwise(sides), signs, strict=True):
        if sign.text == "\\in":
            facts += _read_membership(create_reader, left, sign, right)
        elif sign.text == "\\ne":
            facts.append(_read_inequation(create_reader(), left, sign, right))
        elif not (sign.text == "<" and join_tokens(right) in ("\\infty", "+\\infty")):
            facts.append(read_comparison(create_reader(), left, sign, right))
    for fact in facts:
        _check_index_bound(fact, piece)
    return facts


def _check_index_bound(fact: Node, piece: Tokens) -> None:
    """Refuse a bound such as t ≤ 1 or t ≥ 1/2 on an integer letter: its author means a real number."""
    if fact.op in REVERSED:
        left, right = fact.args
        for op, variable, bound in ((fact.op, left, right), (REVERSED[fact.op], right, left)):
            if variable.op == "index" and bound.is_number and is_real_bound(op, bound):
                message = f"'{variable.name}' is an integer index, but this bounds it as a real number; rename one"
                raise make_parse_error(message, *piece)


def _read_inequation(reader: Reader, left: Tokens, sign: Token, right: Tokens) -> Node:
    with reader.report_errors_at(sign):
        first, second = reader.read_expression(left, sign), reader.read_expression(right, sign)
        difference = first if second == build.ZERO else build.sub(first, second)
        square = build.norm2(difference) if first.kind is Kind.VECTOR else make_node("pow", difference, 2)
        return finish_tree(reader, make_node("gt", square, 0), sign)


def _read_integer(reader: Reader, tokens: Tokens, sign: Token) -> Node:
    node = reader.read_expression(tokens, sign)
    if node.op == "param":
        reader.integers.add(node.name)
        return build.make_leaf("index", node.name)
    return name_resolution.convert_to_index(reader, node, sign)


def _read_index_range(reader: Reader, name: Tokens, sign: Token, bounds: tuple[Tokens, Tokens]) -> list[Node]:
    if reader.scope.is_component_letter(join_tokens(name)) and join_tokens(bounds[0]) == "1":
        return []
    variable = _read_integer(reader, name, sign)
    limits = [(op, _read_integer(reader, bound, sign)) for op, bound in zip(("ge", "le"), bounds, strict=True) if bound]
    return [finish_tree(reader, make_node(op, variable, bound), sign) for op, bound in limits]


def _read_membership(create_reader: ReaderFactory, left: Tokens, sign: Token, right: Tokens) -> list[Node]:
    def read_bound(text: str, bound: Tokens) -> list[Node]:
        if "\\infty" in join_tokens(bound) or not text:
            return []
        return [read_comparison(create_reader(), left, sign._replace(text=text), bound)]

    reader, space = create_reader(), join_tokens(right)
    if space in _NATURALS:
        return [finish_tree(reader, make_node("ge", _read_integer(reader, left, sign), _NATURALS[space]), sign)]
    # A claim is made only where its values are finite, so a domain adds nothing to it.
    if space in _REALS or is_space(right) or (space.startswith("\\mathrm{dom}") and not reader.in_setting):
        if reader.read_expression(left, sign).op == "index" and join_tokens(left) in reader.scope.integers:
            raise make_parse_error(
                f"'{join_tokens(left)}' is an integer index, but this makes it real; rename one", *left, *right
            )
        return read_bound(_REALS.get(space, ""), [sign._replace(text="0")])
    group = right[0] if len(right) == 1 else sign
    bounds = split_tokens(group.inner or (), (",",))[0]
    if group.text in ("(", "[") and len(bounds) == 2:
        is_right_closed = group.words == "]" or (group.text == "[" and not group.words)
        lower_sign, upper_sign = "\\ge" if group.text == "[" else ">", "\\le" if is_right_closed else "<"
        return read_bound(lower_sign, bounds[0]) + read_bound(upper_sign, bounds[1])
    with reader.report_errors_at(sign):
        element = coerce_to_vector(reader.read_expression(left, sign))
        return [finish_tree(reader, build_membership(element, read_set_expression(reader, right, sign)), sign)]
