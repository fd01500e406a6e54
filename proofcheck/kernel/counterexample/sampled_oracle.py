"""A table as an oracle: it answers queries, places its implicit samples, and checks conditions on all pairs."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from operator import eq, ge
from typing import Any

from flint import fmpq, fmpq_mat

from proofcheck.errors import Rejected
from proofcheck.kernel.algebra.ratio import to_rational
from proofcheck.kernel.catalogue.theorem import Condition
from proofcheck.kernel.counterexample import numbers
from proofcheck.kernel.counterexample.instance import Numbers, Sample, Table
from proofcheck.kernel.counterexample.matrices import RealMatrix
from proofcheck.kernel.syntax.build import make_gap, num, strip_names
from proofcheck.kernel.syntax.node import Kind, Node, walk_subtrees

# A condition, expanded: placeholders such as ("#fi",) or inner products such as ("#gj", "#xi"), with coefficients.
type ConditionForm = Mapping[tuple[str, ...], Any]
_PLACEHOLDERS = frozenset(f"#{letter}{tag}" for letter in "xgf" for tag in "ij")


@dataclass(frozen=True, eq=False)
class PlacedSample:
    x: Any
    g: Any
    value: Any
    label: str


def _get_point_key(point: Any) -> Hashable:
    """Equal keys mean equal points. Equal balls may contain different numbers, so they are keyed by identity."""
    return (
        tuple([(int(entry.p), int(entry.q)) for entry in point.entries()]) if isinstance(point, fmpq_mat) else id(point)
    )


def _are_consistent(sample: PlacedSample, other: PlacedSample) -> bool:
    """Return whether two samples have the same gradient, or lie at points that certainly differ."""
    if sample.g == other.g or sample.x[0, 0] < other.x[0, 0] or sample.x[0, 0] > other.x[0, 0]:
        return True
    return numbers.compare_values("eq", sample.x, other.x) is False


class SampledOracle:
    def __init__(self, name: str, table: Table, dimension: int, read: numbers.EntryReader = to_rational) -> None:
        self.name, self.dimension, self._read = name, dimension, read
        self.entries: list[PlacedSample] = []
        self.single_valued = False  # whether its gradient or its value as an operator was queried
        self._at: dict[Hashable, list[PlacedSample]] = {}
        self._products: dict[str, list[Any]] = {}
        self._chosen: dict[str, list[PlacedSample]] = {}
        groups: list[list[Sample]] = []
        for sample in table.samples:
            if sample.x != "same":
                groups.append([])
            elif not groups:
                raise Rejected(f"the first sample of {name} has no point")
            groups[-1].append(sample)
        self._waiting = [group for group in reversed(groups) if group[0].x == "next"]
        for group in groups:
            if not isinstance(group[0].x, str):
                self._place_samples(self._read_vector(group[0].x), group)

    def _read_vector(self, entries: Numbers) -> Any:
        return numbers.make_vector(entries, self.dimension, self._read)

    def _place_samples(self, point: Any, group: list[Sample]) -> list[PlacedSample]:
        new = [
            PlacedSample(point, self._read_vector(sample.g), self._read(sample.value), sample.label) for sample in group
        ]
        self.entries.extend(new)
        self._at.setdefault(_get_point_key(point), []).extend(new)
        return new

    def pop_implicit_samples(self, point: Any, step: Any) -> list[Sample]:
        """Return the samples for a query at a new point. `step` is None unless it is a proximal step."""
        if not self._waiting:
            raise Rejected(f"the table of {self.name} has no sample at a point that the statement needs")
        return self._waiting.pop()

    def find_samples(self, point: Any) -> list[PlacedSample]:
        if isinstance(point, RealMatrix):
            return [entry for entry in self.entries if entry.x is point or point == entry.x]
        return self._at.get(_get_point_key(point), [])

    def query_samples(self, point: Any) -> list[PlacedSample]:
        return self.find_samples(point) or self._place_samples(point, self.pop_implicit_samples(point, None))

    def compute_prox(self, step: Any, point: Any) -> Any:
        if self._read is not to_rational or (isinstance(point, fmpq_mat) and isinstance(step, fmpq)):
            for entry in self.entries:
                if (
                    entry.x[0, 0] + step * entry.g[0, 0] == point[0, 0]
                    and entry.x + numbers.multiply(step, entry.g) == point
                ):
                    return entry.x
        group = self.pop_implicit_samples(point, step)
        return self._place_samples(point - numbers.multiply(step, self._read_vector(group[0].g)), group)[0].x

    def choose_subgradient(self, point: Any, label: str) -> Any:
        """Return the subgradient with `label` at `point`. Equal points must give the same one."""
        there = self.query_samples(point)
        chosen = next((entry for entry in there if entry.label == label), there[0])
        if not all(_are_consistent(chosen, earlier) for earlier in self._chosen.setdefault(label, [])):
            raise Rejected(f"the subgradient {label} of {self.name} may have two values at one point")
        self._chosen[label].append(chosen)
        return chosen.g

    def is_single_valued(self) -> bool:
        return all(
            _are_consistent(sample, other) for n, sample in enumerate(self.entries) for other in self.entries[:n]
        )

    def satisfies_condition(
        self, condition: Condition, constant: Callable[[Node], Any], seconds: list[int] | None = None
    ) -> bool:
        """Return whether `condition` certainly holds for every ordered pair of samples, including equal ones.

        `seconds` narrows the second sample of a pair to those at these indices.
        """
        op, difference = condition.relation.op, make_gap(condition.relation)
        if op not in ("le", "ge", "eq") or not self.entries:
            return not self.entries
        if difference.kind is Kind.VECTOR:
            difference = Node("inner", (difference, difference))
        form, zero = _expand_condition(difference, constant, merged=False), fmpq()
        if condition.span is None:
            gaps = self._evaluate_pairs(form).entries()
            # Expanded separately, so that what cancels between a sample and itself is exactly zero even among balls.
            gaps[:: len(self.entries) + 1] = self._evaluate_single_terms(
                _expand_condition(difference, constant, merged=True), "i"
            )
            if seconds is not None:
                gaps = [gap for index in seconds for gap in gaps[index :: len(self.entries)]]
            return all(map(eq if op == "eq" else ge, gaps, repeat(zero)))
        form = {key: value for key, value in form.items() if key or not value == zero}  # noqa: SIM201
        if any(len(key) != 2 or key[0][2] + key[1][2] != "ii" for key in form):
            return False
        half = self._evaluate_pairs({tuple(sorted((a, b[:2] + "j"))): value for (a, b), value in form.items()})
        rows = (half + half.transpose()).tolist()
        if condition.span != "linear":
            rows = [[row[j] - row[0] - rows[0][j] + rows[0][0] for j in range(1, len(row))] for row in rows[1:]]
        return all(entry == zero for row in rows for entry in row) if op == "eq" else numbers.is_semidefinite(rows)

    def _evaluate_single_terms(self, form: ConditionForm, tag: str) -> list[Any]:
        """For each sample, the terms of `form` in the placeholders of one tag. The constant goes with the first."""

        total = [form.get((), fmpq()) if tag == "i" else fmpq()] * len(self.entries)
        for key, weight in form.items():
            if key and weight and key[0][2] == key[-1][2] == tag:
                if len(key) == 1:
                    terms = [entry.value for entry in self.entries]
                else:
                    terms = self._get_inner_products(key[0][1] + key[1][1])
                total = [old + weight * term for old, term in zip(total, terms, strict=True)]
        return total

    def _get_inner_products(self, sides: str) -> list[Any]:
        """Within each sample, of its x or g with its x or g."""
        result = self._products.setdefault(sides, [])
        result += [
            numbers.compute_inner_product(getattr(entry, sides[0]), getattr(entry, sides[1]))
            for entry in self.entries[len(result) :]
        ]
        return result

    def _evaluate_pairs(self, form: ConditionForm) -> Any:
        stacked = {
            "x": numbers.make_matrix([entry.x.entries() for entry in self.entries]),
            "g": numbers.make_matrix([entry.g.entries() for entry in self.entries]),
        }
        unit = fmpq(1)
        # One product of two tall matrices, since every entry of every product or sum costs a gcd.
        left = [[term, unit] for term in self._evaluate_single_terms(form, "i")]
        right = [[unit, term] for term in self._evaluate_single_terms(form, "j")]
        for first, rows in stacked.items():
            keys = {second: tuple(sorted((f"#{first}i", f"#{second}j"))) for second in stacked}
            terms = [numbers.multiply(form[key], stacked[second]) for second, key in keys.items() if key in form]
            if terms:
                left = [old + new for old, new in zip(left, rows.tolist(), strict=True)]
                right = [old + new for old, new in zip(right, sum(terms[1:], terms[0]).tolist(), strict=True)]
        return numbers.make_matrix(left) * numbers.make_matrix(right).transpose()


@lru_cache(maxsize=256)
def _split_condition(root: Node) -> tuple[frozenset[Node], tuple[Node, ...]]:
    """Return the subtrees of a condition that contain a sample, and the maximal scalar subtrees that do not."""
    varying: dict[Node, None] = {}
    for node in walk_subtrees(root):
        if node.data in _PLACEHOLDERS or any(arg in varying for arg in node.args):
            varying[node] = None
    parts = dict.fromkeys((root, *(arg for node in varying for arg in node.args)))
    return frozenset(varying), tuple(part for part in parts if part not in varying and part.kind is Kind.SCALAR)


def _expand_condition(root: Node, constant: Callable[[Node], Any], merged: bool) -> ConditionForm:
    """Expand `root` in the values and inner products of samples. If `merged`, the second sample is the first."""
    values = tuple(map(constant, _split_condition(root)[1]))
    is_exact = all(isinstance(value, fmpq) for value in values)
    return (_expand_cached if is_exact else _expand_with_constants)(root, values, merged)


def _expand_with_constants(root: Node, values: tuple[Any, ...], merged: bool) -> ConditionForm:
    varying, constants = _split_condition(root)
    constant = dict(zip(constants, values, strict=True)).__getitem__

    def multiplied(left: ConditionForm, right: ConditionForm) -> ConditionForm:
        return added([{tuple(sorted(a + b)): left[a] * right[b]} for a in left for b in right])

    def added(forms: list[ConditionForm]) -> ConditionForm:
        return {key: sum(form[key] for form in forms if key in form) for summand in forms for key in summand}

    def form(node: Node) -> ConditionForm:
        args = node.args
        if node.op == "zero":
            return {}
        if node not in varying and node.kind is Kind.SCALAR:
            return {(): constant(node)}
        if node.data in _PLACEHOLDERS and not args:
            return {(node.name[:2] + "i" if merged else node.name,): fmpq(1)}
        if node.op in ("add", "named"):
            return added([form(arg) for arg in args])
        if node.op == "inner" or (node.op == "mul" and not varying.issuperset(args)):
            return multiplied(form(args[0]), form(args[1]))
        if node.op == "div" and args[1] not in varying:
            return multiplied({(): numbers.raise_to_power(constant(args[1]), -1)}, form(args[0]))
        if node.op == "pow" and args[1] == num(2) and strip_names(args[0]).op == "norm":
            vector = form(strip_names(args[0]).args[0])
            return multiplied(vector, vector)
        raise Rejected("a table can only be checked against conditions linear in its values and inner products")

    return form(root)


_expand_cached = lru_cache(maxsize=256)(_expand_with_constants)
