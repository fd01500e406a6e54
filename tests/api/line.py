"""Statements evaluated in floats on the real line, sharing no code with the prover or the refuter."""

import itertools
import math
import operator

from scipy.optimize import brentq

from proofcheck.kernel.syntax import calculus
from proofcheck.kernel.syntax.build import strip_names
from proofcheck.kernel.syntax.node import DRAWS

ARITHMETIC = {
    "add": lambda *terms: sum(terms),
    "mul": operator.mul,
    "inner": operator.mul,
    "div": operator.truediv,
    "pow": lambda base, exponent: base ** round(exponent),
    "sqrt": math.sqrt,
    "norm": abs,
    "named": lambda value: value,
    # A relation's value is its slack, relative to the size of its sides.
    **dict.fromkeys(("le", "lt"), lambda left, right: (right - left) / (1 + abs(left) + abs(right))),
    **dict.fromkeys(("ge", "gt"), lambda left, right: (left - right) / (1 + abs(left) + abs(right))),
    "eq": lambda left, right: -abs(left - right) / (1 + abs(left) + abs(right)),
}


def hinge(low, high, corner=0.0, tilt=0.0, kink=0.0):
    """Value and slope of a function with one curvature on each side of its corner."""

    def oracle(point):
        offset = point - corner
        curvature = low if offset < 0 else high
        value = curvature * offset**2 / 2 + tilt * point + kink * abs(offset)
        return value, curvature * offset + tilt + math.copysign(kink, offset)

    return oracle


def root(increasing):
    return brentq(increasing, -1e15, 1e15, xtol=1e-14, maxiter=1000)


class Run:
    """`oracles` lists each function's components; `free` gives whatever the setting leaves open."""

    def __init__(self, setting, oracles, free):
        self.setting, self.oracles, self.free = setting, oracles, free
        self.known = {}
        for fact in setting.hypotheses:
            if fact.op == "minimizes":
                self.known[fact.args[0]] = root(lambda x, fact=fact: self.ask(fact.args[1], x, {}, {})[1])
        self.items = {}

    def ask(self, function, point, bound, draws):
        function = strip_names(function)
        if function.op == "add":
            return tuple(map(sum, zip(*(self.ask(arg, point, bound, draws) for arg in function.args), strict=True)))
        if function.op == "component":
            return self.oracles[function.args[0].name][self.value(function.args[1], bound, draws)](point)
        answers = [oracle(point) for oracle in self.oracles[function.name]]
        return tuple(sum(column) / len(answers) for column in zip(*answers, strict=True))

    def value(self, node, bound, draws):
        def of(arg, bound=bound):
            return self.value(arg, bound, draws)

        op, args = node.op, node.args
        if op in ARITHMETIC:
            return ARITHMETIC[op](*map(of, args))
        if op == "num":
            return float(node.number)
        if not args:
            return bound[node] if node in bound else self.known[node] if node in self.known else self.free(node.name)
        if op in DRAWS:
            return draws[node.name, round(of(args[0]))]
        if op in ("term", "iterate"):
            index = round(of(args[0]))
            key = (
                node.name,
                index,
                tuple(v for (n, at), v in draws.items() if at - self.setting.get_draw_lag(n) < index),
            )
            if key not in self.items:
                body = self.setting.get_definition(node.name, index)
                self.items[key] = self.free(node.name, index) if body is None else of(body)
            return self.items[key]
        if op in ("value", "grad") and strip_names(args[0]).op == "lambda":
            return of((calculus.expand_value if op == "value" else calculus.expand_gradient)(*args))
        if op in ("value", "grad", "subgrad"):
            return self.ask(args[0], of(args[1]), bound, draws)[op != "value"]
        if op == "prox":
            step, point = of(args[1]), of(args[2])
            return root(lambda x: x + step * self.ask(args[0], x, bound, draws)[1] - point)
        if op == "mean":
            return sum(of(args[1], bound | {args[0]: component}) for component in (0, 1)) / 2
        if op in ("sum", "minover"):
            terms = [of(args[3], bound | {args[0]: n}) for n in range(round(of(args[1])), round(of(args[2])) + 1)]
            return sum(terms) if op == "sum" else min(terms)
        first = of(args[0]) if op == "expect_at" else 0
        return self.expectation(args[-1], first, bound, draws)

    def expectation(self, term, first, bound, draws):
        open_ = [key for key in draws if key[1] - self.setting.get_draw_lag(key[0]) >= first]
        probabilities = {
            name: self.value(probability, bound, draws) for name, probability in self.setting.probabilities.items()
        }
        total = 0
        for outcome in itertools.product((0, 1), repeat=len(open_)):
            drawn = dict(zip(open_, outcome, strict=True))
            weight = math.prod(abs(1 - side - probabilities.get(name, 0.5)) for (name, _), side in drawn.items())
            total += weight * self.value(term, bound, draws | drawn)
        return total
