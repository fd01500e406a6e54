"""Generates a random statement: a method, definitions, hypotheses with their quantifiers, and a claim."""

import random
from dataclasses import dataclass, replace
from fractions import Fraction

from benchmarks.translation.model import (
    HORIZON,
    STEP,
    Case,
    Expression,
    Hypothesis,
    Index,
    Recurrence,
    list_free_letters,
    make,
)

PARAMETERS = ("alpha", "beta", "gamma")
POINTS = ("x", "y")
_SCALAR_OPERATIONS = ("add", "sub", "mul") * 2 + ("div", "neg", "pow", "sqrt", "abs", "min", "exp", "log")
_SCALAR_OPERATIONS += ("inner", "norm", "norm2", "value")
_VECTOR_OPERATIONS = ("add", "sub", "sub", "mul", "div", "neg", "gradient", "gradient", "prox", "projection")
_NUMBERS = (1, 2, 3, 10, Fraction(1, 2), Fraction(3, 4), Fraction(1, 10))


@dataclass(frozen=True)
class Context:
    """What an expression may use."""

    indices: tuple[Index, ...] = ()
    components: tuple[str, ...] = ()
    vectors: tuple[Expression, ...] = (make("point", "x"), make("point", "y"))
    scalars: tuple[Expression, ...] = ()
    allows_draws: bool = False
    allows_conditional: bool = False
    allows_ranges: bool = True
    allows_products: bool = False
    is_in_range: bool = False


def generate_case(seed: int) -> Case:
    return _Generator(seed).generate()


class _Generator:
    def __init__(self, seed: int) -> None:
        self.random, self.case = random.Random(seed), Case(seed)

    def _choose[T](self, *options: T) -> T:
        return self.random.choice(options)

    def _flip(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def generate(self) -> Case:
        case = self.case
        case.is_random = self._flip()
        case.hypotheses += [
            Hypothesis(make("gt", make("parameter", name), make("number", 0)), "fixed") for name in PARAMETERS
        ]
        self._add_definitions()
        self._add_method()
        self._add_claim()
        self._add_hypotheses()
        return case

    def _add_definitions(self) -> None:
        """Define a point from x, and formulas whose arguments have the names of declared symbols."""
        definitions, (x, y) = self.case.definitions, (make("variable", name) for name in POINTS)
        context = Context(allows_ranges=False)
        if self._flip():
            definitions["u"] = (), self._make_vector(context, 1)
        if self._flip(0.4):
            local = replace(context, vectors=(x, make("point", "y")))
            definitions["h"] = ("x",), make("add", make("norm2", x), self._make_scalar(local, 1))
        if self._flip(0.4):
            local = replace(context, vectors=(x, y))
            definitions["D"] = ("x", "y"), make("sub", make("inner", x, self._make_vector(local, 1)), make("norm", y))
        if self._flip(0.4):
            local = replace(context, vectors=(y, make("point", "x")), scalars=(make("variable", "s"),))
            step = make("mul", make("variable", "s"), self._make_vector(local, 1))
            definitions["G"] = ("y", "s"), make("sub", y, step)

    def _add_method(self) -> None:
        case = self.case
        form = self._choose("forward", "backward", "two stages", "formula")
        case.lag = self._choose(0, 1) if case.is_random else 0
        case.origin = int(form == "forward" and self._flip(0.4))
        shift = -1 if form == "backward" else 0
        current, drawn = make("iterate", "z", Index(STEP, shift)), Index(STEP, shift + case.lag)
        size = make("parameter", "gamma")
        size = make("div", size, make("index", Index(STEP))) if case.origin else size
        direction = make("gradient", make("draw", "i", drawn) if case.is_random else None, current)
        if case.is_random:
            direction = make("mul", make("add", make("number", 1), make("coin", "b", drawn)), direction)
            if self._flip(0.3):
                case.sequences["g"], direction = "iterate", make("add", direction, make("iterate", "g", drawn))
                case.noises.add("g")
        step = make("sub", current, make("mul", size, direction))
        case.sequences |= {"z": "iterate", "a": "term"}
        if form in ("two stages", "formula"):
            offset = int(form == "two stages")
            case.sequences["w"] = "iterate"
            case.recurrences.append(Recurrence("w", offset, step, offset))
            step = make("iterate", "w", Index(STEP, offset))
        step = self._choose(step, make("projection", step), make("prox", make("parameter", "beta"), step))
        case.recurrences.append(Recurrence("z", 1 + shift, step, case.origin + 1))
        if not case.origin and self._flip(0.3):
            case.starts["z", 0] = self._make_vector(Context(allows_ranges=False), 1)
        if self._flip(0.3):
            case.sequences["A"] = "term"
            body = make("add", make("term", "A", Index(STEP)), make("term", "a", Index(STEP)))
            case.recurrences.append(Recurrence("A", 1, body, case.origin + 1))
            if self._flip():
                case.starts["A", case.origin] = make("number", 1)
        if self._flip(0.3):
            case.sequences["V"] = "term"
            total = make("sum", "j", Index("", case.origin), Index(STEP, -1), make("term", "a", Index("j")))
            body = make("add", make("norm2", make("iterate", "z", Index(STEP))), total)
            case.recurrences.append(Recurrence("V", 0, body, case.origin))

    def _add_claim(self) -> None:
        case = self.case
        indices = [Index(STEP), Index(STEP, self._choose(1, 1, -1)), Index("", case.origin + self._choose(0, 1))]
        indices += [Index(HORIZON)] if self._flip(0.3) else []
        style = self._choose("conditional", "total", "bare", "none") if case.is_random else "none"
        context = Context(tuple(indices), allows_draws=case.is_random, allows_conditional=style == "conditional")
        context = replace(context, allows_products=not case.is_random and self._flip(0.3))
        is_vector = style != "bare" and self._flip(0.15)
        sides = [(self._make_vector if is_vector else self._make_scalar)(context, self._choose(1, 2, 3)) for _ in "ab"]
        if style == "total":
            sides = [make("expectation", side) for side in sides]
        elif style == "bare":
            before, after = (make("iterate", "z", Index(STEP, offset)) for offset in (0, 1))
            sides = [
                make("conditional", Index(STEP), self._make_scalar_of(after)),
                make("add", self._make_scalar_of(before), self._make_scalar(Context(allows_ranges=False), 1)),
            ]
            case.may_omit_condition = True
        case.claim = make("eq" if is_vector else self._choose("le", "le", "ge", "lt", "gt", "eq"), *sides)
        if STEP in list_free_letters(case.claim) and self._flip(0.3):
            case.first_step = self._choose(1, 2)

    def _make_scalar_of(self, vector: Expression) -> Expression:
        return self._choose(make("norm2", make("sub", vector, make("point", "y"))), make("value", None, vector))

    def _add_hypotheses(self) -> None:
        case, letters = self.case, list_free_letters(self.case.claim)

        def add_bound(scope: str, left: Expression, first_step: int = 0) -> None:
            bound = self._make_positive(Context())
            relation = self._choose(make("le", left, bound), make("ge", bound, left), make("lt", left, bound))
            case.hypotheses.append(Hypothesis(relation, scope, first_step))  # type: ignore[arg-type]

        def make_measure(index: Index) -> Expression:
            total = make("sum", "j", Index("", case.origin), index, make("term", "a", Index("j")))
            return self._choose(make("norm", make("sub", make("iterate", "z", index), make("point", "x"))), total)

        if self._flip(0.4):
            add_bound("every step", make_measure(Index(STEP, self._choose(0, 1))), self._choose(0, 0, 1, 2))
        if STEP in letters and self._flip(0.3):
            add_bound("this step", make_measure(Index(STEP)))
        if HORIZON in letters and self._flip():
            add_bound("fixed", make_measure(Index(HORIZON)))
        if self._flip(0.3):
            x = make("variable", "x")
            add_bound("every point", make("norm", make("sub", make("gradient", None, x), make("point", "y"))))
        if case.is_random and self._flip(0.3):
            case.sequences["xi"] = "term"
            case.noises.add("xi")
            noise = make("pow", make("term", "xi", Index(STEP, case.lag)), make("number", 2))
            add_bound("every step", make("conditional", Index(STEP), noise))
        restriction = make("le", make("parameter", "gamma"), make("div", make("number", 1), make("parameter", "beta")))
        if self._flip(0.3):
            case.hypotheses.append(Hypothesis(restriction, "beside"))
        elif not case.first_step and self._flip(0.3):
            case.reason = restriction

    def _make_item(self, op: str, context: Context) -> Expression:
        name = self._choose(*(name for name, kind in self.case.sequences.items() if kind == op))
        return make(op, name, self._choose(*context.indices))

    def _make_positive(self, context: Context) -> Expression:
        parameter, number = make("parameter", self._choose(*PARAMETERS)), make("number", self._choose(*_NUMBERS))
        other = make("parameter", self._choose(*PARAMETERS))
        counts = [
            make("index", Index(index.letter, max(index.offset, 0) + 1))
            for index in context.indices
            if index.letter == STEP
        ]
        return self._choose(
            parameter, number, make("mul", number, parameter), make("add", parameter, other), *counts[:1]
        )

    def _make_component(self, context: Context) -> Expression | None:
        options: list[Expression | None] = [None, *(make("component", letter) for letter in context.components)]
        if context.allows_draws and context.indices:
            options.append(make("draw", "i", self._choose(*context.indices)))
        return self._choose(*options)

    def _make_binder(self, context: Context, depth: int, is_vector: bool) -> Expression | None:
        """Return a range, a mean over components or a conditional expectation, or None if `context` allows none."""
        make_body = self._make_vector if is_vector else self._make_scalar
        kind = self._choose("range", "range", "mean", "conditional", "partial")
        steps = [index for index in context.indices if index.letter]
        if kind == "mean" and "i" not in context.components:
            letter = "j" if "j" in context.components or not self._flip() else "i"
            letter = "i" if letter == "j" and any(index.letter == "j" for index in context.indices) else letter
            inner = replace(context, components=(*context.components, letter))
            point = self._make_vector(inner, depth - 1)
            return make("mean", letter, make("gradient" if is_vector else "value", make("component", letter), point))
        if kind == "conditional" and context.allows_conditional and steps:
            step = self._choose(*steps)
            return make("conditional", Index(step.letter), make_body(context, depth - 1))
        if kind == "partial" and context.allows_conditional and Index(STEP) in steps:
            drawn, point = Index(STEP, self.case.lag), make("iterate", "z", Index(STEP))
            body = make("gradient" if is_vector else "value", make("draw", "i", drawn), point)
            return make("partial", drawn, self._choose(body, make("mul", make("coin", "b", drawn), body)))
        if kind != "range" or not (steps and context.allows_ranges):
            return None
        last = self._choose(*steps)
        letter = self._choose(*(letter for letter in ("j", "l", STEP) if letter not in context.components))
        # A nested range starts at the origin, so that it is not empty for any value of the outer variable.
        first = Index("", self.case.origin + (0 if context.is_in_range else self._choose(0, 0, 1)))
        if context.allows_products and not is_vector and last.letter in (STEP, HORIZON) and self._flip():
            factor = make("add", make("number", 1), make("term", "a", Index(letter)))
            return make("product", letter, first, last, factor)
        outer = tuple(index for index in context.indices if index.letter != letter)
        inner = replace(
            context, indices=(Index(letter), Index(letter), *outer), allows_products=False, is_in_range=True
        )
        op = "sum" if is_vector else self._choose("sum", "sum", "minover", "maxover")
        item = make("iterate", "z", Index(letter)) if is_vector else make("term", "a", Index(letter))
        return make(op, letter, first, last, self._choose(item, make("add", item, make_body(inner, depth - 1))))

    def _make_scalar(self, context: Context, depth: int) -> Expression:
        if depth <= 0:
            leaves = [self._make_positive(context), *context.scalars]
            leaves += [self._make_item("term", context)] * 2 if context.indices else []
            leaves += [make("coin", "b", self._choose(*context.indices))] if context.allows_draws else []
            return self._choose(*leaves)
        if self._flip(0.3) and (binder := self._make_binder(context, depth, is_vector=False)):
            return binder
        calls = [name for name in "hD" if name in self.case.definitions]
        op = self._choose(
            *_SCALAR_OPERATIONS,
            *calls,
        )

        def scalar() -> Expression:
            return self._make_scalar(context, depth - 1)

        def vector() -> Expression:
            return self._make_vector(context, depth - 1)

        match op:
            case "add" | "sub" | "mul" | "min":
                return make(self._choose("min", "max") if op == "min" else op, scalar(), scalar())
            case "div":
                return make(op, scalar(), self._make_positive(context))
            case "neg" | "abs":
                return make(op, scalar())
            case "pow" if Index(STEP) in context.indices and self._flip():
                return make(op, self._make_positive(Context()), make("index", Index(STEP, self._choose(0, 1))))
            case "pow":
                return make(op, scalar(), make("number", self._choose(2, 3)))
            case "sqrt" | "exp" | "log":
                return make(op, self._make_positive(Context()))
            case "inner":
                return make(op, vector(), vector())
            case "value":
                return make(op, self._make_component(context), vector())
            case "h" | "D":
                return make("call", op, *(vector() for _ in self.case.definitions[op][0]))
        return make(op, vector())

    def _make_vector(self, context: Context, depth: int) -> Expression:
        definitions = self.case.definitions
        if depth <= 0:
            leaves = [*context.vectors, *([make("call", "u")] if "u" in definitions else [])]
            return self._make_item("iterate", context) if context.indices and self._flip(0.6) else self._choose(*leaves)
        if self._flip(0.25) and (binder := self._make_binder(context, depth, is_vector=True)):
            return binder
        op = self._choose(
            *_VECTOR_OPERATIONS,
            *"G" * ("G" in definitions),
        )
        vector = self._make_vector(context, depth - 1)
        match op:
            case "add" | "sub":
                return make(op, vector, self._make_vector(context, depth - 1))
            case "mul":
                return make(op, self._make_scalar(context, depth - 1), vector)
            case "div":
                return make(op, vector, self._make_positive(context))
            case "gradient":
                return make(op, self._make_component(context), vector)
            case "prox":
                return make(op, self._make_positive(Context()), vector)
            case "G":
                return make("call", op, vector, self._make_positive(Context()))
        return make(op, vector)
