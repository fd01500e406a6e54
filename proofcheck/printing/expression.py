"""Expressions with as few brackets as leave no doubt."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from fractions import Fraction
from functools import lru_cache
from typing import Literal, assert_never, cast

from flint import fmpz

from proofcheck.kernel.syntax.build import strip_names
from proofcheck.kernel.syntax.node import Kind, Node, walk_subtrees
from proofcheck.kernel.syntax.operations import RelationOp, SubjectOp, ValueOp
from proofcheck.printing.notation import FAMILY_SUFFIX, get_notation, is_family_member
from proofcheck.printing.styles import TEXT, Style

# Counts of printed operations, beyond which the largest parts are abbreviated.
_LARGEST_VECTOR = 200
_LARGEST = 2000

type _OracleOp = Literal["component", "adjoint", "lambda", "value", "grad", "subgrad", "prox"]


class Precedence(IntEnum):
    """The precedence of a formatted expression."""

    SUM = 0
    OPEN = 1  # it would absorb a following factor: Σ a_k, or a/b on one line
    PRODUCT = 2
    POWER = 3
    ATOM = 4


@dataclass(frozen=True)
class FormattedExpression:
    body: str
    level: Precedence = Precedence.ATOM
    negative: bool = False  # the sign is stored separately, so that a sum can print a − b
    size: int = 1


def format_tex(node: Node, spelling: Mapping[str, str] | None = None) -> str:
    """TeX for LaTeX with amsmath and amssymb, and for GitHub.

    `spelling` maps names to an author's own TeX. In that of a sequence, # stands for the index. The
    components of f have the name `f_i`.
    """
    return Printer(Style(True, spelling or {}), [node]).format_subtree(node)


def format_text(node: Node) -> str:
    """Plain Unicode, for a terminal."""
    return Printer(TEXT, [node]).format_subtree(node)


@lru_cache(maxsize=64)
def format_repr(node: Node) -> str:
    """Implement `Node.__repr__`. Cached, because searches reject many instances with the same message."""
    return format_text(node)


def get_sort(function: Node) -> str:
    """Return "function", "operator" or "set". A set in a sum takes the sort of the other summands."""
    sorts = {part.op for part in walk_subtrees(function) if part.op in ("function", "lambda", "operator", "set")}
    return "operator" if "operator" in sorts else "set" if sorts == {"set"} else "function"


def _get_subgradient_label(element: Node) -> tuple[str, tuple[Node, ...]]:
    return element.name, element.args[2:]


class Printer:
    """Prints the subtrees of some roots, each once, without recursion."""

    def __init__(self, style: Style, roots: Sequence[Node]) -> None:
        self.style = style
        nodes = list(walk_subtrees(*roots))
        self._labels = Counter(_get_subgradient_label(node) for node in nodes if node.op == "subgrad")
        self._taken = {node.data for node in nodes if node.op in ("function", "operator", "point", "iterate", "param")}
        self._dots = FormattedExpression(style.add_brackets(style.format_sign("dots")))
        self._pieces: dict[Node, FormattedExpression] = {}
        for node in nodes:
            parts = [] if node.op == "named" else self._abbreviate_arguments(node)
            self._pieces[node] = replace(self._format_node(node, parts), size=1 + sum(part.size for part in parts))

    def format_subtree(self, node: Node) -> str:
        return self._format_signed(self._pieces[node])

    def _abbreviate_arguments(self, node: Node) -> list[FormattedExpression]:
        parts = [self._pieces[arg] for arg in node.args]
        limit = _LARGEST_VECTOR if node.kind is Kind.VECTOR else _LARGEST
        excess = sum(part.size for part in parts) - limit
        if excess > 0 and node.op == "add" and len(parts) > 6:
            parts = [*parts[:3], FormattedExpression(self.style.format_sign("dots")), *parts[-2:]]
            excess = sum(part.size for part in parts) - limit
        for index in sorted(range(len(parts)), key=lambda index: -parts[index].size):
            if excess <= 0:
                break
            excess -= parts[index].size
            parts[index] = self._dots
        return parts

    def _format_signed(self, piece: FormattedExpression) -> str:
        return self.style.format_sign("minus") + piece.body if piece.negative else piece.body

    def _format_unsigned(self, piece: FormattedExpression, level: Precedence) -> str:
        return piece.body if piece.level >= level else self.style.add_brackets(piece.body)

    def _format_operand(self, piece: FormattedExpression, level: Precedence) -> str:
        return (
            self.style.add_brackets(self._format_signed(piece))
            if piece.negative
            else self._format_unsigned(piece, level)
        )

    def _format_call(self, head: str, *arguments: FormattedExpression, shape: str = "round") -> FormattedExpression:
        return FormattedExpression(
            head + self.style.add_brackets(", ".join(map(self._format_signed, arguments)), shape)
        )

    def _format_node(self, node: Node, parts: list[FormattedExpression]) -> FormattedExpression:
        """Format `node` from `parts`, its formatted arguments."""
        if node.kind is Kind.RELATION:
            return FormattedExpression(self._format_relation(node, parts), Precedence.SUM)
        style, op = self.style, cast("ValueOp | SubjectOp", node.op)
        match op:
            case "num":
                return self._format_number(node.number)
            case "zero":
                return FormattedExpression("0")
            case "named" if notation := get_notation(node):
                head = style.format_name(notation.head)
                head = (
                    style.add_subscript(head, self.format_subtree(notation.subscript)) if notation.subscript else head
                )
                return self._format_call(head, *(self._pieces[arg] for arg in notation.arguments), shape=notation.shape)
            case "named" | "param" | "index" | "point" | "which" | "function" | "operator" | "set":
                return _format_symbol(style.format_name(node.name.removesuffix(FAMILY_SUFFIX)))
            case "term" | "iterate" | "coin" | "draw":
                return _format_symbol(style.format_item(node.name, self._format_signed(parts[0])))
            case "add":
                if node.kind is Kind.FUNCTION:
                    parts = [self._format_indicator(arg, part) for arg, part in zip(node.args, parts, strict=False)]
                signs = {True: style.format_sign("minus"), False: "+"}
                rest = [f"{signs[part.negative]} {self._format_unsigned(part, Precedence.OPEN)}" for part in parts[1:]]
                return FormattedExpression(" ".join([self._format_signed(parts[0]), *rest]), Precedence.SUM)
            case "mul":
                return self._format_product(*parts)
            case "div":
                return self._format_quotient(*parts)
            case "pow":
                return FormattedExpression(
                    style.add_superscript(
                        self._format_operand(parts[0], Precedence.ATOM), self._format_signed(parts[1])
                    ),
                    Precedence.POWER,
                )
            case "sqrt" if style.is_tex:
                return FormattedExpression(rf"\sqrt{{{self._format_signed(parts[0])}}}", Precedence.POWER)
            case "sqrt":
                return FormattedExpression("√" + self._format_operand(parts[0], Precedence.ATOM), Precedence.POWER)
            case "abs" | "norm" | "inner":
                return self._format_call("", *parts, shape=op)
            case "exp" | "log" | "min" | "max":
                return replace(self._format_call(style.format_sign(op), *parts), level=Precedence.POWER)
            case "expect" | "expect_at":
                head = (
                    style.add_subscript(style.format_sign("expect"), self._format_signed(parts[0]))
                    if parts[1:]
                    else style.format_sign("expect")
                )
                return replace(self._format_call(head, parts[-1], shape="square"), level=Precedence.POWER)
            case "sum" | "minover" | "maxover" | "mean":
                head = self._format_binder(op, [self._format_signed(part) for part in parts[:-1]])
                return FormattedExpression(
                    f"{head} {self._format_operand(parts[-1], Precedence.POWER)}", Precedence.OPEN
                )
            case "component" | "adjoint" | "lambda" | "value" | "grad" | "subgrad" | "prox":
                return self._format_oracle(op, node, parts)
            case _:
                assert_never(op)

    def _format_number(self, value: Fraction) -> FormattedExpression:
        # Python refuses to write very long integers.
        numerator = FormattedExpression(str(fmpz(abs(value.numerator))), negative=value < 0)
        return (
            numerator
            if value.denominator == 1
            else self._format_quotient(numerator, FormattedExpression(str(fmpz(value.denominator))))
        )

    def _format_product(self, left: FormattedExpression, right: FormattedExpression) -> FormattedExpression:
        negative = left.negative != right.negative
        last = self._format_unsigned(right, Precedence.OPEN)
        level = Precedence.OPEN if right.level is Precedence.OPEN else Precedence.PRODUCT
        if left.body == "1":
            return FormattedExpression(last, level, negative)
        first = self._format_unsigned(left, Precedence.PRODUCT)
        if not self.style.is_tex and "√" in first and not first.endswith(")"):
            return FormattedExpression(f"{first}·{last}", level, negative)
        return FormattedExpression(self.style.format_product(first, last), level, negative)

    def _format_quotient(self, numerator: FormattedExpression, denominator: FormattedExpression) -> FormattedExpression:
        if self.style.is_tex:
            return FormattedExpression(
                rf"\frac{{{numerator.body}}}{{{self._format_signed(denominator)}}}",
                Precedence.POWER,
                numerator.negative,
            )
        body = self._format_unsigned(numerator, Precedence.PRODUCT)
        body += "/" + self._format_operand(denominator, Precedence.POWER)
        return FormattedExpression(body, Precedence.OPEN, numerator.negative)

    def _format_binder(self, op: Literal["sum", "minover", "maxover", "mean"], heads: list[str]) -> str:
        style = self.style
        match op:
            case "sum":
                return style.add_limits(style.format_sign("sum"), f"{heads[0]}={heads[1]}", heads[2])
            case "minover" | "maxover":
                return style.add_subscript(
                    style.format_sign(op[:3]), f" {style.format_sign('le')} ".join([heads[1], heads[0], heads[2]])
                )
            case "mean":
                total = style.add_limits(style.format_sign("sum"), f"{heads[0]}=1", "N")
                return self._format_product(
                    self._format_quotient(FormattedExpression("1"), FormattedExpression("N")),
                    FormattedExpression(total),
                ).body

    def _format_indicator(self, function: Node, piece: FormattedExpression) -> FormattedExpression:
        is_set = strip_names(function).op == "set"
        return (
            FormattedExpression(self.style.add_subscript(self.style.format_sign("indicator"), piece.body))
            if is_set
            else piece
        )

    def _format_oracle(self, op: _OracleOp, node: Node, parts: list[FormattedExpression]) -> FormattedExpression:
        style, subject = self.style, self._format_operand(parts[0], Precedence.POWER)
        match op:
            case "component":
                family = f"{node.args[0].data}_i"
                return FormattedExpression(
                    style.add_subscript(
                        style.format_name(family) if family in style.spelling else subject, parts[1].body
                    )
                )
            case "adjoint":
                return FormattedExpression(
                    self._format_operand(parts[0], Precedence.ATOM) + style.format_sign("adjoint"), Precedence.POWER
                )
            case "lambda":
                return FormattedExpression(
                    f"{subject} {style.format_sign('maps to')} {self._format_signed(parts[1])}", Precedence.SUM
                )
            case "value":
                return self._format_call(
                    self._format_operand(self._format_indicator(node.args[0], parts[0]), Precedence.POWER), parts[1]
                )
            case "grad" if is_family_member(node.args[0]):
                return parts[0]
            case "grad" if get_sort(node.args[0]) == "operator":
                return self._format_call(subject, parts[1])
            case "grad":
                return self._format_call(style.format_sign("grad") + subject, parts[1])
            case "subgrad":
                label = (
                    style.format_item(node.name, self._format_signed(parts[2]))
                    if parts[2:]
                    else style.format_name(node.name)
                )
                if self._labels[_get_subgradient_label(node)] == 1 and node.name not in self._taken:
                    return _format_symbol(label)
                return self._format_call(label, *parts[:2], shape="square")
            case "prox":
                sort = get_sort(node.args[0])
                head = {"set": style.format_sign("projection"), "operator": "J", "function": style.format_word("prox")}[
                    sort
                ]
                scaled = parts[0] if sort == "set" or parts[1].body == "1" else self._format_product(parts[1], parts[0])
                return self._format_call(style.add_subscript(head, self._format_signed(scaled)), parts[2])

    def format_image(self, function: Node, point: Node) -> str:
        """∂f(x), T(x) or the normal cone."""
        subject, sort = self._format_operand(self._pieces[function], Precedence.POWER), get_sort(function)
        heads = {"set": self.style.add_subscript("N", subject), "function": self.style.format_sign("subgrad") + subject}
        return self._format_call(heads.get(sort, subject), self._pieces[point]).body

    def _format_relation(self, node: Node, parts: list[FormattedExpression]) -> str:
        style, shown, op = self.style, [self._format_signed(part) for part in parts], cast("RelationOp", node.op)
        member = f"{shown[0]} {style.format_sign('in')} " if shown else ""
        match op:
            case "le" | "lt" | "ge" | "gt" | "eq":
                return f" {style.format_sign(op)} ".join(shown)
            case "origin" | "first_index" | "rule_from" | "empty_sums" | "draw_lag" | "noise" | "adapted":
                subject = [_format_symbol(style.format_name(node.name))] if node.data else []
                return self._format_call(style.format_word(op), *subject, *([] if op == "noise" else parts)).body
            case "rule" | "start":
                return " = ".join(shown[-2:])
            case "forall":
                return style.format_sign("forall") + style.format_sign("such that").join(shown)
            case "minimizes":
                return member + style.format_sign("argmin") + self._format_operand(parts[1], Precedence.POWER)
            case "side_condition":
                return shown[0]
            case "searches":
                span = self._format_call(style.format_word("span"), *parts[4:]).body
                return (
                    member
                    + style.add_subscript(style.format_sign("argmin").strip(), f"{shown[2]} + {span}")
                    + " "
                    + shown[1]
                )
            case "inside":
                return member + shown[1]
            case "belongs":
                return member + self.format_image(*node.args[1:])
            case "bernoulli":
                distribution = self._format_call(style.format_word("Bernoulli"), *parts).body
                return f"{style.format_item(node.name, 'k')} {style.format_sign('from')} {distribution}"
            case "is" | "obeys":
                constants = parts[1:] if node.op == "is" else []
                family = style.format_word(node.name)
                return member + (self._format_call(family, *constants).body if constants else family)
            case _:
                assert_never(op)

    def format_factor(self, node: Node) -> str:
        """Format `node`, in brackets unless it can precede a hyphen."""
        return self._format_operand(self._pieces[node], Precedence.POWER)


def _format_symbol(body: str) -> FormattedExpression:
    """A name with a superscript needs brackets as the base of a power."""
    return FormattedExpression(body, Precedence.POWER if "^" in body or "'" in body else Precedence.ATOM)
