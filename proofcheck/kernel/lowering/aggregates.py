"""Sums, minima and maxima over a range of indices.

One of fixed length is expanded. Any other is an unknown, related by its recurrence to those of neighbouring lengths.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from proofcheck.errors import InputError, Unsupported
from proofcheck.kernel.lowering.expectation_scopes import LoweringScope, OutcomeNeeded
from proofcheck.kernel.lowering.forms import ONE, PAST, Form, Slots
from proofcheck.kernel.lowering.state import LoweringState, sum_lowered
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import ITEMS, Node
from proofcheck.kernel.syntax.setting import MAX_STEPS, Setting, list_indexed_nodes

_MAX_MONOMIALS = 200


@dataclass(frozen=True)
class _Series:
    """`term` at `counter` = 0, 1, …, last. In a sum, each term is also weighted by `decay` ^ (last - counter)."""

    op: str
    counter: Node
    term: Node
    decay: Node = build.ONE

    def build_term(self, index: Node) -> Node:
        return build.substitute(self.term, {self.counter: index})

    def build_aggregate(self, last: Node) -> Node:
        weight = build.make_node("pow", self.decay, build.shift_index(build.sub(last, self.counter)))
        term = self.term if self.decay == build.ONE else build.mul(weight, self.term)
        return build.make_node(self.op, self.counter, 0, last, term)


def _expand_monomials(setting: Setting, term: Node, counter: Node) -> list[list[Node]]:
    """`term` as a sum of products, multiplied out as far as `counter` occurs."""
    if counter not in term.free:
        return [[term]]
    term = build.strip_names(term)
    if term.op == "add":
        return [product for arg in term.args for product in _expand_monomials(setting, arg, counter)]
    if term.op == "div" and term.args[0] != build.ONE:
        reciprocal = build.make_node("div", 1, term.args[1])
        return [[*product, reciprocal] for product in _expand_monomials(setting, term.args[0], counter)]
    if term.op == "mul":
        left, right = (_expand_monomials(setting, arg, counter) for arg in term.args)
        return [a + b for a in left for b in right] if len(left) * len(right) <= _MAX_MONOMIALS else [[term]]
    if term.op in ITEMS and term.name in setting.rules and term.name not in setting.recursive:
        rule = setting.rules[term.name]
        if rule.first == setting.get_first_index(term.name) and len(setting.list_definitions(term.name)) == 1:
            return _expand_monomials(setting, rule.instantiate_at(term.args[0]), counter)
    return [[term]]


class Aggregates:
    def __init__(self, state: LoweringState) -> None:
        self._state = state
        self._sums: dict[_Series, list[tuple[Node, Hashable, Any]]] = {}  # the last index, the key, the unknown
        self._extrema: dict[tuple[_Series, Node, LoweringScope], tuple[Hashable, Form]] = {}

    def lower_range(self, node: Node, scope: LoweringScope) -> Any:
        state, (variable, first, last, body) = self._state, node.args
        last = build.shift_index(build.sub(last, first))
        # Every counter has one name and starts at 0, so that equal series are equal trees.
        taken = (body.free - {variable}) | first.free | last.free | state.setting.horizons
        counter = build.make_fresh_variable(build.make_leaf("index", "j"), taken)
        series = _Series(
            node.op, counter, build.substitute(body, {variable: build.shift_index(build.add(counter, first))})
        )
        if last.op == "num":
            if last.number > MAX_STEPS:
                raise InputError(f"a sum of {last.number + 1} terms is past the limit of {MAX_STEPS} unrolled steps")
            terms = [series.build_term(build.num(index)) for index in range(int(last.number) + 1)]
            if node.op == "sum":
                return sum_lowered(node.kind, [(ONE, state.lower_node(term, scope)) for term in terms])
            if not terms:
                raise Unsupported("a minimum or maximum over an empty range")
            return self.lower_extremum(node, terms, scope)
        if not node.free.isdisjoint(scope.bindings):
            raise Unsupported("a sum of free length inside a mean over the components")
        if not state.domain.implies_nonnegative(build.shift_index(last, node.op == "sum")):
            raise Unsupported("a range whose length may be negative")
        return (self._lower_sum if node.op == "sum" else self._lower_running_extremum)(series, last, scope)

    def _lower_sum(self, series: _Series, last: Node, scope: LoweringScope) -> Any:
        state, counter = self._state, series.counter
        terms = []
        for product in _expand_monomials(state.setting, series.term, counter):
            outside = [factor for factor in product if counter not in factor.free]
            inside = sorted((factor for factor in product if counter in factor.free), key=lambda node: node.digest)
            varying = [factor for factor in inside if not state.setting.is_constant(factor)]
            if not inside:
                terms.append(state.lower_node(build.mul(build.shift_index(last, 1), *outside), scope))
            elif [factor.op for factor in varying] == ["expect"]:
                summand = build.mul(*(factor.args[0] if factor is varying[0] else factor for factor in inside))
                total = build.make_node("expect", build.make_node("sum", counter, 0, last, summand))
                terms.append(state.lower_node(build.mul(*outside, total), scope))
            elif outside:
                total = build.make_node("sum", counter, 0, last, build.mul(*inside))
                terms.append(state.lower_node(build.mul(*outside, total), scope))
            else:
                terms.append(self._lower_monomial_sum(counter, inside, last, scope))
        return sum_lowered(series.term.kind, [(ONE, term) for term in terms])

    def _lower_monomial_sum(self, counter: Node, factors: list[Node], last: Node, scope: LoweringScope) -> Any:
        for index, factor in enumerate(factors):
            if factor.op == "pow" and counter not in factor.args[0].free:
                excess = build.shift_index(build.sub(build.add(factor.args[1], counter), last))
                if excess.op == "num":
                    summand = build.mul(*factors[:index], *factors[index + 1 :])
                    weight = self._state.lower_coefficient(build.make_node("pow", factor.args[0], excess), scope)
                    total = self._lower_partial_sum(_Series("sum", counter, summand, factor.args[0]), last, scope)
                    return sum_lowered(summand.kind, [(weight, total)])
        return self._lower_partial_sum(_Series("sum", counter, build.mul(*factors)), last, scope)

    def _find_dependence(self, series: _Series, last: Node, scope: LoweringScope) -> tuple[Slots, Hashable]:
        return self._state.schedule.find_dependence(list_indexed_nodes(series.build_aggregate(last)), scope)

    def _lower_partial_sum(self, series: _Series, last: Node, scope: LoweringScope) -> Any:
        state, kind = self._state, series.term.kind
        try:
            slots, key = self._find_dependence(series, last, scope)
            is_past = slots <= {PAST}
        except OutcomeNeeded:
            is_past = False
        sums = self._sums.setdefault(series, [])
        if is_past and key is None:
            # Nothing in it is averaged here, so it is related to the longer sums outside every expectation.
            scope = state.top_scope
        if is_past:
            neighbours = [(_get_offset(last, other), total) for other, other_key, total in sums if other_key == key]
            by_offset = {offset: total for offset, total in neighbours if offset is not None}
            if 0 in by_offset:
                return by_offset[0]
            if by_offset and max(by_offset) < 0 and series.decay == build.ONE:
                later_terms = [
                    series.build_term(build.shift_index(last, index + 1)) for index in range(-max(by_offset))
                ]
                with state.symbols.assume_defined(False):  # these terms are no part of a hypothesis on the shorter sum
                    subtracted = [(-ONE, state.lower_node(term, scope)) for term in later_terms]
                return sum_lowered(kind, [(ONE, by_offset[max(by_offset)]), *subtracted])
            if not by_offset or max(by_offset) < 0:
                sums.append((last, key, state.intern_opaque(series.build_aggregate(last), slots, key)))
                return sums[-1][2]
        if not state.domain.implies_nonnegative(last):
            raise Unsupported("a sum that reaches before its first term")
        earlier = self._lower_partial_sum(series, build.shift_index(last, -1), scope)
        decay = state.lower_coefficient(series.decay, scope)
        return sum_lowered(kind, [(decay, earlier), (ONE, state.lower_node(series.build_term(last), scope))])

    def _lower_running_extremum(self, series: _Series, last: Node, scope: LoweringScope) -> Form:
        slots, key = self._find_dependence(series, last, scope)
        label, last_term = series.build_aggregate(last), series.build_term(last)
        result: Form = self._state.intern_opaque(label, slots, key)
        if (series, last, scope) not in self._extrema:
            self._add_extremum_fact(result, label, self._state.lower_scalar(last_term, scope), last_term)
            for (other_series, other_last, other_scope), (other_key, other) in self._extrema.items():
                offset = (_get_offset(last, other_last) or 0) if other_series == series else 0
                if offset > 0 and other_key == self._find_dependence(series, other_last, scope)[1]:
                    self._add_extremum_fact(result, label, other, series.build_aggregate(other_last))
                elif offset < 0 and other_scope is scope:
                    self._add_extremum_fact(other, series.build_aggregate(other_last), result, label)
            self._extrema[series, last, scope] = key, result
        return result

    def lower_extremum(self, node: Node, terms: Sequence[Node], scope: LoweringScope) -> Form:
        """The minimum or maximum of a fixed list of `terms`."""
        state = self._state
        forms = [state.lower_scalar(term, scope) for term in terms]
        if len(forms) == 1:
            return forms[0]
        if all(form.is_constant() and not form.slots for form in forms):
            return Form.from_constant(
                state.nonlinear.lower_extremum([form.offset for form in forms], _get_direction(node), node)
            )
        slots = frozenset().union(*(form.slots for form in forms))
        result = state.intern_unknown((node, scope), lambda: state.symbols.add_value(node, slots))
        for form, term in zip(forms, terms, strict=True):
            self._add_extremum_fact(result, node, form, term)
        return result

    def _add_extremum_fact(self, extremum: Form, label: Node, term: Form, term_label: Node) -> None:
        direction = _get_direction(label)
        name = "a maximum is at least each term" if direction > 0 else "a minimum is at most each term"
        self._state.symbols.add_fact(
            Fact((extremum - term).multiply_by(ONE * direction), ">=", name, (label, term_label))
        )


def _get_direction(node: Node) -> int:
    return 1 if node.op in ("max", "maxover") else -1


def _get_offset(later: Node, earlier: Node) -> int | None:
    multiples, constant = build.split_index(build.sub(later, earlier))
    return None if multiples else constant
