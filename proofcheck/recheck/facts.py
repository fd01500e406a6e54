"""Rebuilds each cited fact from the statement. A citation only selects a rule and the terms to put in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from proofcheck.recheck.assumptions import BoundRelation, binds_point, is_stated_at
from proofcheck.recheck.conditions import Condition, generate_constants, get_quantity, list_conditions
from proofcheck.recheck.errors import CheckFailed, CheckUnsupported, require
from proofcheck.recheck.frames import Frame, Record, SymbolicSample, Symbols, has_values
from proofcheck.recheck.identity import Form, combine_forms
from proofcheck.recheck.normal_form import Normalizer
from proofcheck.recheck.relations import SignedForm, evaluate_gap, list_consequences
from proofcheck.recheck.scopes import Bindings, Scope
from proofcheck.recheck.trees import (
    COMPARISONS,
    Affine,
    Tree,
    get_entry,
    make_number,
    make_tree,
    require_affine,
    to_affine,
)

_EXTREMES = {"a minimum is at most each term": ("min", -1), "a maximum is at least each term": ("max", 1)}


@dataclass(frozen=True)
class _Vector:
    """A form with subtraction, as `get_quantity` needs."""

    form: Form
    normalizer: Normalizer

    def __sub__(self, other: _Vector) -> _Vector:
        return _Vector(self.normalizer.algebra.subtract(self.form, other.form), self.normalizer)


@dataclass(frozen=True)
class _Operands:
    x: _Vector
    g: _Vector
    f: Form


class Facts:
    """`variant` selects among the readings of a citation that has several. Every reading is a true fact."""

    def __init__(
        self, normalizer: Normalizer, symbols: Symbols, trees: list[Tree], premises: Sequence[BoundRelation]
    ) -> None:
        self._normalizer, self._symbols, self._trees, self._premises = normalizer, symbols, trees, list(premises)
        self._algebra, self._oracles, self._statement = normalizer.algebra, normalizer.oracles, normalizer.statement
        self._one = normalizer.algebra.field.one
        self.variant, self.variant_count = 0, 1

    def build(self, record: Record) -> SignedForm:
        if record.get("samples"):
            return self._build_condition(record)
        terms, frame = (
            [get_entry(self._trees, row) for row in record.get("terms", ())],
            self._symbols.read_frame(record),
        )
        if "hypothesis" in record and "scope" not in record and self._is_for_all_points(record):
            # The points that such a rule is applied to may come from inside an expectation.
            frames = self._symbols.list_frames(*terms)
            frames = list(dict.fromkeys([*frames, *map(Frame, self._normalizer.usage.scopes)]))
            frame = self._choose(frames, {"rule": record["rule"]})
        bindings = {
            variable: value for term in terms for variable, value in self._symbols.bind_components(term, 1).items()
        }
        form, relation = self._apply_rule(record, terms, bindings or self._normalizer.base, frame.scope)
        return self._symbols.take_expectation(form, frame), relation

    def _choose[T](self, options: Sequence[T], record: Record) -> T:
        require(options, f"the hypotheses do not imply the rule {record['rule']!r:.60}")
        self.variant_count = max(self.variant_count, len(options))
        return options[(int(record.get("occurrence", 0)) + self.variant) % len(options)]

    def _apply_rule(self, record: Record, terms: list[Tree], bindings: Bindings, scope: Scope) -> SignedForm:
        normalizer, algebra, rule = self._normalizer, self._algebra, record["rule"]

        def evaluate(tree: Tree) -> Form:
            return normalizer.evaluate(tree, bindings, scope)

        match rule:
            case "premise" | "hypothesis":
                for coin, outcome in scope.outcomes:
                    algebra.require(normalizer.get_probability(coin, outcome), ">", "the probability of a branch")
                if rule == "premise":
                    return self._select_consequence(get_entry(self._premises, record["premise"]), record, scope)
                instance = self._instantiate(self._get_hypothesis(record), terms[0], bindings, scope)
                with normalizer.presuppose_terms():
                    return self._select_consequence(instance, record, scope)
            case "minimality":
                return self._build_minimality(
                    self._get_hypothesis(record), evaluate(terms[0].args[1].args[1]), scope
                ), ">="
            case "the lower bound, a gradient step away":
                point = evaluate(terms[0].args[0].args[0].args[0].args[1])
                return self._build_gradient_bound(record, point), ">="
            case "definition":
                term = terms[0].args[0] if terms[0].op == "sqrt" else terms[0]
                form = evaluate(make_tree("pow", term, make_number(2)) if term.op == "norm" else term)
                require(not normalizer.is_averaged(form, scope), "a random scalar is defined as a parameter")
                return algebra.subtract(form, algebra.from_coefficient(normalizer.nonlinear.promote(form))), "=="
            case "Cauchy–Schwarz" | "Jensen" | "a norm is not negative":
                require(all(term.op == "norm" for term in terms), f"the rule {rule!r} applies to norms")
                return self._build_norm_fact(record, terms, bindings, scope), ">="
            case _ if rule in _EXTREMES:
                op, direction = _EXTREMES[rule]
                require(
                    terms[0].op.startswith(op) and self._is_term_of(terms[0], terms[1], bindings, scope),
                    f"{rule!r} does not apply",
                )
                return combine_forms([(self._one * direction, algebra.subtract(*map(evaluate, terms)))]), ">="
            case "two draws have the same law":
                return {}, "=="  # both sides have one normal form
            case "adjoint":
                function = normalizer.functions.build(terms[0], bindings, scope)
                require(
                    terms[0].op == "adjoint" and self._oracles.has_property(function, "linear"), "no adjoint exists"
                )
                forward = make_tree("inner", make_tree("grad", terms[0].args[0], terms[1]), terms[2])
                backward = make_tree("inner", terms[1], make_tree("grad", terms[0], terms[2]))
                return evaluate_gap(normalizer, backward, forward, bindings, scope), "=="
        if len(terms) != 3:
            raise CheckUnsupported(f"the rule {rule!r:.60} is unknown")
        return self._build_condition_at_points(record, terms, bindings, scope), ">="

    def _is_for_all_points(self, record: Record) -> bool:
        hypothesis = self._get_hypothesis(record)
        return hypothesis.op == "minimizes" or binds_point(hypothesis)

    def _get_hypothesis(self, record: Record) -> Tree:
        return get_entry(self._statement.hypotheses, record["hypothesis"])

    def _select_consequence(self, instance: BoundRelation, record: Record, scope: Scope) -> SignedForm:
        tree, bindings = instance
        require(tree.op in COMPARISONS and tree.args[0].sort == "S", "a cited relation does not compare scalars")
        with self._algebra.assume_defined():
            return self._choose(list_consequences(self._normalizer, tree, bindings, scope), record)

    def _instantiate(self, hypothesis: Tree, instance: Tree, outer: Bindings, scope: Scope) -> BoundRelation:
        """Bind the quantified variables of `hypothesis` to the terms that stand at their positions in `instance`."""
        normalizer, bindings, body = self._normalizer, dict(self._normalizer.base), hypothesis
        while body.op == "forall":
            body = body.args[1]
        while hypothesis.op == "forall":
            variable = hypothesis.args[0]
            value: Any = _match_variable(variable, body, instance, outer)
            if variable.op == "index":
                value = Affine(1) if value is None else value
                require(
                    is_stated_at(normalizer, hypothesis, bindings, value),
                    "a hypothesis is used at a step that it does not cover",
                )
            elif value is not None:
                evaluate = normalizer.evaluate if variable.op == "point" else normalizer.evaluate_component
                value = evaluate(value, outer, scope)
            if value is not None:
                bindings[variable] = value
            hypothesis = hypothesis.args[1]
        return hypothesis, bindings

    def _build_minimality(self, hypothesis: Tree, point: Form, scope: Scope) -> Form:
        require(hypothesis.op == "minimizes", "the cited hypothesis does not name a minimizer")
        normalizer, oracles = self._normalizer, self._oracles
        function = normalizer.functions.build_fixed(hypothesis.args[1], normalizer.base, scope)
        require(
            self._algebra.is_exploring or oracles.is_in_domain(function, point),
            "a point is not known to lie in the set",
        )
        minimizer = normalizer.evaluate(hypothesis.args[0], normalizer.base, scope)
        return self._algebra.subtract(
            *(oracles.compute_value(function, x, skips_sets=True) for x in (point, minimizer))
        )

    def _build_gradient_bound(self, record: Record, point: Form) -> Form:
        """If an L-smooth f is at least c everywhere, then ‖∇f(x)‖² ≤ 2L(f(x) − c)."""
        normalizer, algebra, hypothesis = self._normalizer, self._algebra, self._get_hypothesis(record)
        require(hypothesis.op == "forall" and hypothesis.args[1].op in ("le", "ge"), "the cited hypothesis is no bound")
        variable, comparison = hypothesis.args
        low, high = comparison.args if comparison.op == "le" else comparison.args[::-1]
        is_bound = high.op == "value" and high.args[0].op == "function" and high.args[1] == variable
        require(is_bound and variable not in low.variables, "the cited hypothesis is no lower bound on a function")
        function = normalizer.functions.build(high.args[0], normalizer.base, Scope())
        (constant,) = self._choose(
            list(generate_constants(["smooth"], self._oracles.list_properties(function))), record
        )
        gradient = self._oracles.compute_gradient(function, point)
        gap = algebra.subtract(
            self._oracles.compute_value(function, point), normalizer.evaluate(low, normalizer.base, Scope())
        )
        square = algebra.compute_inner_product(gradient, gradient)
        return combine_forms([(2 * normalizer.evaluate_constant(constant), gap), (-self._one, square)])

    def _build_norm_fact(self, record: Record, norms: list[Tree], bindings: Bindings, scope: Scope) -> Form:
        normalizer, algebra = self._normalizer, self._algebra
        size = normalizer.evaluate(norms[0], bindings, scope)
        vectors = [normalizer.evaluate(norm.args[0], bindings, scope) for norm in norms]
        if record["rule"] == "Jensen":
            square = algebra.compute_inner_product(vectors[0], vectors[0])
            moment = self._symbols.take_expectation(square, self._symbols.read_frame(record))
            root = normalizer.nonlinear.compute_root(normalizer.nonlinear.promote(moment), is_square=True)
            return algebra.subtract(algebra.from_coefficient(root), size)
        if record["rule"] == "Cauchy–Schwarz":
            sign = -self._one if record.get("occurrence", 0) % 2 == 0 else self._one
            product = normalizer.evaluate(make_tree("mul", *norms), bindings, scope)
            return combine_forms([(self._one, product), (sign, algebra.compute_inner_product(*vectors))])
        return size

    def _is_term_of(self, extreme: Tree, term: Tree, bindings: Bindings, scope: Scope) -> bool:
        """Return whether `term` is one of the terms of `extreme`, or the same extreme over a shorter range."""
        normalizer = self._normalizer
        if extreme.op in ("min", "max"):
            return normalizer.evaluate(term, bindings, scope) in [
                normalizer.evaluate(a, bindings, scope) for a in extreme.args
            ]
        first, last = (require_affine(bound, bindings) for bound in extreme.args[1:3])
        if term.op == extreme.op:
            start, end = (require_affine(bound, bindings) for bound in term.args[1:3])
            series = [normalizer.evaluate_series(tree, bindings, scope, last - first) for tree in (extreme, term)]
            if series[0] == series[1] and self._algebra.is_nonnegative(last - first - (end - start)):
                return True
        indices = [last] if (last - first).multiples else [first + n for n in range((last - first).constant + 1)]
        values = (normalizer.evaluate(extreme.args[3], {**bindings, extreme.args[0]: i}, scope) for i in indices)
        return normalizer.evaluate(term, bindings, scope) in values

    def _build_condition_at_points(self, record: Record, terms: list[Tree], bindings: Bindings, scope: Scope) -> Form:
        """Build a condition that has an unsquared norm, or whose second point is a minimizer."""
        normalizer, algebra, oracles = self._normalizer, self._algebra, self._oracles
        function = normalizer.functions.build_fixed(terms[0], bindings, scope)
        points = [normalizer.evaluate(term, bindings, scope) for term in terms[1:]]
        values, properties = (
            [oracles.compute_value(function, point) for point in points],
            oracles.list_properties(function),
        )
        if record["rule"] == "Lipschitz":
            (constant,) = self._choose(list(generate_constants(["Lipschitz"], properties)), record)
            distance = normalizer.compute_norm(algebra.subtract(*points), scope)
            return combine_forms(
                [(normalizer.evaluate_constant(constant), distance), (-self._one, algebra.subtract(*values))]
            )
        hypothesis = self._get_hypothesis(record)
        is_minimizer = hypothesis.op == "minimizes" and hypothesis.args[1] == terms[0]
        require(
            is_minimizer and normalizer.evaluate(hypothesis.args[0], normalizer.base, scope) == points[1],
            "the second point is not a minimizer",
        )
        condition, constants = self._choose(
            [c for c in list_conditions(record["rule"], properties) if c[0].at_minimizer], record
        )
        slopes = [] if oracles.is_single_valued(function) else oracles.get_query(function, points[0]).slopes
        slope = algebra.rewrite(
            self._choose(slopes or [oracles.choose_subgradient(function, points[0], "\\tilde{g}")], record)
        )
        samples = (
            SymbolicSample(function, points[0], slope, values[0]),
            SymbolicSample(function, points[1], {}, values[1]),
        )
        return self._evaluate_condition(condition, constants, *samples)

    def _build_condition(self, record: Record) -> SignedForm:
        symbols = self._symbols
        samples, frame = symbols.read_samples(record["samples"])
        first, second, copy = samples[0], samples[-1], None
        if record.get("copy"):
            second, copy = symbols.make_copy(first, frame)
        if own := self._find_own_condition(record["rule"], first):
            form, relation = self._evaluate_own_condition(own, first, second)
        else:
            options = list_conditions(record["rule"], self._oracles.list_properties(first.function))
            condition, constants = self._choose([option for option in options if not option[0].at_minimizer], record)
            if condition.span:
                first, second = (
                    self._combine_samples(record, samples, condition),
                    SymbolicSample(first.function, {}, {}, {}),
                )
            form, relation = self._evaluate_condition(condition, constants, first, second), condition.relation
        form = self._normalizer.averaging.average_component(form, copy) if copy else form
        return symbols.take_expectation(form, frame), relation

    def _combine_samples(self, record: Record, samples: list[SymbolicSample], condition: Condition) -> SymbolicSample:
        if record.get("weights") is None:
            raise CheckUnsupported("a matrix inequality is cited entry by entry")
        weights = [self._symbols.parse_coefficient(weight) for weight in record["weights"]]
        for weight in weights:
            self._algebra.require(weight, "defined", "the weight of a sample")
        require(condition.span == "linear" or not sum(weights), "the weights of differences do not add up to 0")
        pairs = list(zip(weights, samples, strict=True))
        point, slope = combine_forms((w, s.x) for w, s in pairs), combine_forms((w, s.g) for w, s in pairs)
        return SymbolicSample(samples[0].function, point, slope, {})

    def _evaluate_condition(
        self, condition: Condition, constants: list[Tree], first: SymbolicSample, second: SymbolicSample
    ) -> Form:
        normalizer, algebra = self._normalizer, self._algebra
        values = [normalizer.evaluate_constant(constant) for constant in constants]
        operands = [_Operands(_Vector(s.x, normalizer), _Vector(s.g, normalizer), s.f) for s in (first, second)]
        scale = self._one * (condition.scale(*values) if condition.scale else 1)
        scale = scale if algebra.region.implies(scale, ">") and scale else self._one

        def multiply(left: _Vector, right: _Vector) -> Form:
            return algebra.compute_inner_product(left.form, right.form)

        terms = condition.terms(*values).items()
        if "f1" in dict(terms) and not has_values(first.function):
            raise CheckUnsupported("a condition on values is applied to an operator or to a sum with a set")
        return combine_forms(
            (self._one * c / scale, get_quantity(name, operands[0], operands[1], multiply, {(): self._one}))
            for name, c in terms
        )

    def _find_own_condition(self, rule: str, sample: SymbolicSample) -> Tree | None:
        """Return the condition called `rule` of a class that the statement defines itself."""
        hypotheses = self._statement.list_class_hypotheses(sample.function.tree, sample.function.component is not None)
        conditions = {
            f"{h.data} {n}": tree for h in hypotheses if h.op == "obeys" for n, tree in enumerate(h.args[2:], 1)
        }
        return conditions.get(rule)

    def _evaluate_own_condition(self, comparison: Tree, first: SymbolicSample, second: SymbolicSample) -> SignedForm:
        normalizer, bindings = self._normalizer, dict(self._normalizer.base)
        saved = normalizer.cache, normalizer.definitions
        normalizer.cache, normalizer.definitions = {}, dict(normalizer.definitions)
        for tag, sample in (("i", first), ("j", second)):
            bindings |= {make_tree("point", data=f"#x{tag}"): sample.x, make_tree("point", data=f"#g{tag}"): sample.g}
            normalizer.definitions[make_tree("param", data=f"#f{tag}")] = sample.f
        try:
            if comparison.op not in COMPARISONS or comparison.args[0].sort != "S":
                raise CheckFailed("a condition of a class does not compare scalars")
            small, large = comparison.args[::-1] if comparison.op in ("ge", "gt") else comparison.args
            # A strict condition cannot hold between a sample and itself, so it is read as a weak one.
            return evaluate_gap(normalizer, small, large, bindings, Scope()), "==" if comparison.op == "eq" else ">="
        finally:
            normalizer.cache, normalizer.definitions = saved


def _match_variable(variable: Tree, pattern: Tree, instance: Tree, bindings: Bindings) -> Affine | Tree | None:
    """Return what stands in `instance` where `pattern` has `variable`, or None."""
    if variable not in pattern.variables:
        return None
    if variable.op == "index":
        index, value = to_affine(pattern, {}), to_affine(instance, bindings)
        if index and value and len(index.multiples) == 1 and abs(factor := index.get_factor(variable.data)) == 1:
            return (value - index.constant) * factor
    elif pattern == variable:
        return instance
    pairs = zip(pattern.args, instance.args, strict=False) if pattern.op == instance.op else ()
    return next((match for pair in pairs if (match := _match_variable(variable, *pair, bindings)) is not None), None)
