"""Values and gradients of functions that are built from others."""

from proofcheck.errors import InputError
from proofcheck.kernel.syntax.build import ONE, ZERO_VECTOR, add, make_node, mul, neg, num, strip_names, substitute
from proofcheck.kernel.syntax.node import Kind, Node


def split_summands(function: Node) -> list[tuple[Node, Node]]:
    """Return `function` as a sum of weight × part. A part is a declared function, operator or set, or a `lambda`."""
    function = strip_names(function)
    if function.op == "add":
        return [part for arg in function.args for part in split_summands(arg)]
    if function.op == "mul":
        return [
            (_multiply_weights(function.args[0], weight), part) for weight, part in split_summands(function.args[1])
        ]
    if function.op == "lambda":
        return _split_formula(function.args[0], function.args[1])
    return [(ONE, function)]


def _multiply_weights(left: Node, right: Node) -> Node:
    return left if right == ONE else right if left == ONE else mul(left, right)


def _split_formula(variable: Node, formula: Node) -> list[tuple[Node, Node]]:
    formula = strip_names(formula)
    if formula.op == "add":
        return [part for arg in formula.args for part in _split_formula(variable, arg)]
    if formula.op == "value" and formula.args[1] == variable and variable not in formula.args[0].free:
        return split_summands(formula.args[0])
    if formula.op == "mul" and variable not in formula.args[0].free:
        inner = _split_formula(variable, formula.args[1])
        return [(_multiply_weights(formula.args[0], weight), part) for weight, part in inner]
    return [(ONE, make_node("lambda", variable, formula))]


def is_declared(function: Node) -> bool:
    """Return whether `function` is an unknown of its class, not a combination or a formula."""
    return function.op in ("function", "operator", "set", "component", "adjoint")


def expand_value(function: Node, point: Node) -> Node:
    """Return the value of a combination or formula, in terms of the declared functions in it."""
    return add(
        *[
            _multiply_weights(
                weight,
                _substitute_argument(part, part.args[1], point)
                if part.op == "lambda"
                else make_node("value", part, point),
            )
            for weight, part in split_summands(function)
        ]
    )


def expand_gradient(function: Node, point: Node) -> Node:
    """Return the gradient of a combination or formula, in terms of the declared functions in it."""
    terms = []
    for weight, part in split_summands(function):
        slope = (
            _substitute_argument(part, _differentiate(*part.args), point)
            if part.op == "lambda"
            else make_node("grad", part, point)
        )
        terms.append(_multiply_weights(weight, slope))
    return add(*terms)


def _substitute_argument(formula: Node, expression: Node, point: Node) -> Node:
    return substitute(expression, {formula.args[0]: point})


def _differentiate(variable: Node, formula: Node) -> Node:
    formula = strip_names(formula)
    if variable not in formula.free:
        return ZERO_VECTOR
    match formula.op, formula.args:
        case "add", terms:
            return add(*[_differentiate(variable, term) for term in terms])
        case "mul", (left, right):
            pairs = [(a, b) for a, b in ((left, right), (right, left)) if variable in b.free]
            return add(*[mul(a, _differentiate(variable, b)) for a, b in pairs])
        case "div", (top, bottom) if variable not in bottom.free:
            return make_node("div", _differentiate(variable, top), bottom)
        case "pow", (base, exponent) if exponent == num(2) and strip_names(base).op == "norm":
            vector = strip_names(base).args[0]
            return mul(2, _get_linear_coefficient(variable, vector), vector)
        case "pow", (base, exponent) if exponent.op == "num" and exponent.number >= 1:
            return mul(exponent, make_node("pow", base, exponent.number - 1), _differentiate(variable, base))
        case "inner", (left, right):
            return add(
                mul(_get_linear_coefficient(variable, left), right), mul(_get_linear_coefficient(variable, right), left)
            )
        case "value", (function, point) if variable not in function.free:
            return mul(_get_linear_coefficient(variable, point), make_node("grad", function, point))
    raise InputError(f"cannot differentiate '{formula.op}' in a defined function; write its gradient out instead")


def _get_linear_coefficient(variable: Node, vector: Node) -> Node:
    """Return the scalar c for which `vector` is c × `variable` plus a constant."""
    vector = strip_names(vector)
    if variable not in vector.free:
        return num(0)
    match vector.op, vector.args:
        case "point", _:
            return ONE
        case "add", terms:
            return add(*[_get_linear_coefficient(variable, term) for term in terms])
        case "mul", (scalar, rest) if variable not in scalar.free and rest.kind is Kind.VECTOR:
            return (
                neg(_get_linear_coefficient(variable, rest))
                if scalar == num(-1)
                else mul(scalar, _get_linear_coefficient(variable, rest))
            )
        case "div", (rest, scalar) if variable not in scalar.free:
            return make_node("div", _get_linear_coefficient(variable, rest), scalar)
    raise InputError("cannot differentiate through a point that is not affine in the variable; write the gradient out")
