"""The closed set of core operations, with the signature and the traits of each.

`Op` is a union of literal types, so mypy reports a misspelled operation, and a `match` that ends in `assert_never`
reports a missed one. The names are part of the certificate format. Everything else is defined in `constructs/`.
"""

from collections.abc import Mapping
from enum import Flag, auto
from functools import cache
from typing import Literal, NamedTuple

# fmt: off
type ValueOp = Literal[
    "num", "param", "index", "point", "zero", "term", "iterate", "coin", "named", "add", "mul", "div", "pow", "sqrt",
    "abs", "exp", "log", "min", "max", "inner", "norm", "value", "grad", "subgrad", "prox", "sum", "minover", "maxover",
    "mean", "expect", "expect_at",
]
type SubjectOp = Literal["which", "draw", "function", "operator", "set", "component", "adjoint", "lambda"]
type RelationOp = Literal[
    "le", "lt", "ge", "gt", "eq", "forall", "minimizes", "searches", "inside", "belongs", "is", "obeys", "rule",
    "start", "bernoulli", "side_condition", "origin", "first_index", "rule_from", "empty_sums", "draw_lag", "noise",
    "adapted",
]
# fmt: on
type Op = ValueOp | SubjectOp | RelationOp


class OpTrait(Flag):
    NONE = 0
    NAMED = auto()  # `data` is a name, in TeX
    VARIABLE = auto()
    ITEM = auto()  # an item of a sequence, at the index that is its argument
    DRAW = auto()  # the outcome of a draw, at the index that is its argument
    ARITHMETIC = auto()  # gives an algebraic number when its arguments are such numbers
    LINEAR = auto()  # distributes over a sum in its last argument
    QUERIES_ORACLE = auto()  # queries the function, operator or set that is its first argument
    BINDS_INDEX = auto()  # these three say which variables its first argument may be
    BINDS_POINT = auto()
    BINDS_COMPONENT = auto()
    RANGE = auto()  # its variable runs from its second argument to its third
    EXPECTATION = auto()
    COMPARISON = auto()  # may be a claim
    DECLARATION = auto()  # a hypothesis that `Setting` reads, and that is not a fact about a run
    DECLARES_SYMBOL = auto()


class Operation(NamedTuple):
    # A regular expression for the kinds of the arguments, then ">" and the kind of the result: S scalar, V vector,
    # F function, operator or set, C component, R relation.
    signature: str
    traits: OpTrait = OpTrait.NONE


_T = OpTrait
_RANGE = _T.RANGE | _T.BINDS_INDEX
_SYMBOL = _T.DECLARATION | _T.DECLARES_SYMBOL

OPERATIONS: Mapping[Op, Operation] = {
    "num": Operation(">S", _T.ARITHMETIC),  # `data` is the number
    "param": Operation(">S", _T.NAMED | _T.VARIABLE),  # a real parameter
    "index": Operation(">S", _T.NAMED | _T.VARIABLE),  # an integer variable
    "point": Operation(">V", _T.NAMED | _T.VARIABLE),
    "zero": Operation(">V"),
    "which": Operation(">C", _T.NAMED | _T.VARIABLE),  # a variable that ranges over the components
    "function": Operation(">F", _T.NAMED),
    "operator": Operation(">F", _T.NAMED),
    "set": Operation(">F", _T.NAMED),  # a closed convex set; as a summand of a function, its indicator
    # Sequences.
    "term": Operation("S>S", _T.NAMED | _T.ITEM),
    "iterate": Operation("S>V", _T.NAMED | _T.ITEM),
    "coin": Operation("S>S", _T.NAMED | _T.DRAW),  # a Bernoulli variable
    "draw": Operation("S>C", _T.NAMED | _T.DRAW),  # a uniformly drawn component
    # Algebra.
    "named": Operation("S>S|V>V|F>F", _T.NAMED | _T.LINEAR),  # its argument, printed by that name
    "add": Operation("SS+>S|VV+>V|FF+>F", _T.ARITHMETIC),
    "mul": Operation("SS>S|SV>V|SF>F", _T.ARITHMETIC | _T.LINEAR),
    "div": Operation("SS>S|VS>V", _T.ARITHMETIC),
    "pow": Operation("SS>S", _T.ARITHMETIC),  # the exponent is an integer or an index; 0^0 = 1
    "sqrt": Operation("S>S", _T.ARITHMETIC),
    "abs": Operation("S>S"),
    "exp": Operation("S>S"),
    "log": Operation("S>S"),
    "min": Operation("SS+>S"),
    "max": Operation("SS+>S"),
    "inner": Operation("VV>S", _T.LINEAR),
    "norm": Operation("V>S"),
    # Functions and their oracles.
    "component": Operation("FC>F"),  # f_i, where f is the mean of the f_i
    "adjoint": Operation("F>F"),  # of a linear operator
    "lambda": Operation("VS>F", _T.BINDS_POINT),  # (point variable, value there)
    "value": Operation("FV>S", _T.QUERIES_ORACLE),
    "grad": Operation("FV>V", _T.QUERIES_ORACLE),  # the gradient, or the value of a single-valued operator
    # Any element of ∂f(x) or T(x). The choice depends only on the name, f, x and the optional index.
    "subgrad": Operation("FVS?>V", _T.NAMED | _T.QUERIES_ORACLE),
    "prox": Operation("FSV>V", _T.QUERIES_ORACLE),  # (f, step, x): the proximal map, resolvent or projection
    # Sums and averages.
    "sum": Operation("SSSS>S|SSSV>V", _RANGE | _T.LINEAR),  # (index variable, first, last, term)
    "minover": Operation("SSSS>S", _RANGE),
    "maxover": Operation("SSSS>S", _RANGE),
    "mean": Operation("CS>S|CV>V", _T.BINDS_COMPONENT | _T.LINEAR),  # (component variable, term)
    "expect": Operation("S>S|V>V", _T.EXPECTATION | _T.LINEAR),  # over all draws
    # (k, term): over the draws of the step from k to k + 1 and of all later steps
    "expect_at": Operation("SS>S|SV>V", _T.EXPECTATION | _T.LINEAR),
    # Relations, as claims or hypotheses.
    "le": Operation("SS>R", _T.COMPARISON),
    "lt": Operation("SS>R", _T.COMPARISON),
    "ge": Operation("SS>R", _T.COMPARISON),
    "gt": Operation("SS>R", _T.COMPARISON),
    "eq": Operation("SS>R|VV>R", _T.COMPARISON),
    # Hypotheses only. `forall` ranges over all points, all components, or the steps at which its items exist.
    "forall": Operation("[SVC]R>R", _T.BINDS_INDEX | _T.BINDS_POINT | _T.BINDS_COMPONENT),
    "minimizes": Operation("VF>R"),
    # (y, f, x, g, directions...): y minimizes f on x + span(directions), as its subgradient g there shows
    "searches": Operation("VFVVV+>R"),
    "inside": Operation("VF>R"),  # (x, set)
    "belongs": Operation("VFV>R"),  # (v, f, x): v is in ∂f(x), T(x) or the normal cone
    "is": Operation("FS*>R", _T.NAMED | _T.DECLARATION),  # (f, constants...): f has that property of the catalogue
    "obeys": Operation("FSR+>R", _T.NAMED | _T.DECLARATION),  # (f, 1 if exact else 0, conditions...): a user's class
    # (index variable k, item at k plus a number, its definition)
    "rule": Operation("SSS>R|SVV>R", _T.BINDS_INDEX | _T.DECLARATION),
    "start": Operation("SS>R|VV>R", _T.DECLARATION),  # (item at a number, its definition)
    "bernoulli": Operation("S>R", _T.NAMED | _T.DECLARATION),  # the probability that the named variable is 1
    "side_condition": Operation("R>R", _T.DECLARATION),  # every instance must satisfy it, but proofs do not use it
    # The meaning of the named sequence: see `Setting`.
    "origin": Operation("S>R", _SYMBOL),
    "first_index": Operation("S>R", _SYMBOL | _T.NAMED),
    "rule_from": Operation("S>R", _SYMBOL | _T.NAMED),
    "empty_sums": Operation(">R", _SYMBOL | _T.NAMED),
    "draw_lag": Operation("S>R", _SYMBOL | _T.NAMED),
    "noise": Operation("[SV]>R", _SYMBOL | _T.NAMED),
    "adapted": Operation(">R", _SYMBOL | _T.NAMED),
}


@cache
def select_operations(traits: OpTrait) -> frozenset[str]:
    """Return the operations that have any of `traits`."""
    return frozenset(op for op, operation in OPERATIONS.items() if operation.traits & traits)
