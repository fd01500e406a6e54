"""Reads the atoms and samples that a certificate lists, and takes expectations of products of them.

A certificate numbers the averaged components by slots, and splits a random vector into one block for each slot. These
records are only hints. Whatever they say, a squared norm is not negative, and each sample is checked to be one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from proofcheck.recheck.atoms import Dependency
from proofcheck.recheck.coefficients import Coefficient
from proofcheck.recheck.errors import CheckFailed, CheckUnsupported, require
from proofcheck.recheck.identity import Form, combine_forms
from proofcheck.recheck.normal_form import Normalizer
from proofcheck.recheck.oracles import Function
from proofcheck.recheck.scopes import Bindings, Coin, Scope
from proofcheck.recheck.trees import Tree, get_entry, require_affine, walk_trees

type Record = Mapping[str, Any]


@dataclass(frozen=True)
class Frame:
    """An expectation, and the number of slots before those of its draws."""

    scope: Scope = field(default_factory=Scope)
    slot_offset: int = 0


@dataclass(frozen=True)
class Located:
    """A vector as it was evaluated in `frame`."""

    vector: Form
    frame: Frame


@dataclass(frozen=True)
class SymbolicSample:
    function: Function
    x: Form
    g: Form
    f: Form


def _make_slot(slot: int) -> Dependency:
    return Dependency("bound", ("slot", slot))


def has_values(function: Function) -> bool:
    """Return whether `function` has scalar values: it has no term that is an operator or a set."""
    parts = [part for _, part in function.parts] or [function]
    return all(not isinstance(part, Function) or part.tree.op == "function" for part in parts)


class Symbols:
    """The tables of one case."""

    def __init__(self, normalizer: Normalizer, trees: list[Tree], case: Record) -> None:
        self._normalizer, self._trees, self._case = normalizer, trees, case
        self._algebra, self._averaging, self._oracles = normalizer.algebra, normalizer.averaging, normalizer.oracles
        self._draw_names = sorted({tree.data for tree in trees if tree.op == "draw"})
        self._parameters: list[Coefficient] | None = None

    def parse_coefficient(self, data: Any) -> Coefficient:
        if self._parameters is None:
            evaluate, base = self._normalizer.evaluate_coefficient, self._normalizer.base
            records = self._case.get("parameters", [])
            self._parameters = [
                evaluate(get_entry(self._trees, r["term"]), base, self.read_frame(r).scope) for r in records
            ]
        return self._algebra.field.parse(data, self._parameters)

    def read_frame(self, record: Record) -> Frame:
        data, normalizer = record.get("scope") or {}, self._normalizer
        if data.get("step") is None:
            return Frame()
        outcomes = {}
        for row, outcome in data.get("coins", ()):
            coin = get_entry(self._trees, row)
            step = require_affine(coin.args[0], normalizer.base) - normalizer.statement.get_lag(coin.data)
            outcomes[Coin(coin.data, step)] = int(outcome == 1)
        floor = require_affine(get_entry(self._trees, data["step"]), normalizer.base)
        require(
            not any((coin.step - floor).multiples for coin in outcomes),
            "a branch fixes an unrelated Bernoulli variable",
        )
        return Frame(
            Scope(floor, bool(data.get("total")), frozenset(outcomes.items())), int(data.get("slot_offset", 0))
        )

    def list_frames(self, *trees: Tree) -> list[Frame]:
        """Return the frames of the case's samples and atoms, first those of samples at a point in `trees`."""
        subtrees, samples = set(walk_trees(*trees)), self._case.get("samples", [])
        related = [
            record for record in samples if get_entry(self._trees, record["point"]) in subtrees and "scope" in record
        ]
        return list(dict.fromkeys(map(self.read_frame, [*related, {}, *samples, *self._case.get("atoms", [])])))

    def bind_components(self, tree: Tree, slot: int) -> Bindings:
        """Read a component variable that is not the statement's own as the component of `slot`."""
        free = [v for v in tree.variables if v.op == "which" and v not in self._normalizer.statement.variables]
        return {**self._normalizer.base, **dict.fromkeys(free, _make_slot(max(1, slot)))}

    def choose_frame(self, vectors: Sequence[Located]) -> Frame:
        """Return the widest expectation that averages a draw in one of `vectors`."""
        frames = [
            each.frame
            for each in vectors
            if self._has_averaged_draw(self._algebra.get_dependencies(each.vector), each.frame)
        ]
        return max(frames, key=lambda frame: frame.scope.is_total, default=Frame())

    def _has_averaged_draw(self, dependencies: Any, frame: Frame) -> bool:
        scope = frame.scope
        return scope.floor is not None and not self._averaging.is_known(
            dependencies, None if scope.is_total else scope.floor
        )

    def _get_component(self, slot: int, frame: Frame) -> Dependency:
        if frame.scope.floor is None or slot <= frame.slot_offset or not self._draw_names:
            return _make_slot(slot)
        distance, index = divmod(slot - frame.slot_offset - 1, len(self._draw_names))
        return Dependency("draw", self._draw_names[index], frame.scope.floor + distance)

    def _get_slot(self, dependency: Dependency, frame: Frame) -> int | None:
        if dependency.kind == "bound":
            return dependency.name[1] if isinstance(dependency.name, tuple) and dependency.name[0] == "slot" else None
        distance = dependency.step - frame.scope.floor if dependency.kind == "draw" and frame.scope.floor else None
        if distance is None or distance.multiples or distance.constant < 0:
            return None
        return (
            frame.slot_offset + 1 + distance.constant * len(self._draw_names) + self._draw_names.index(dependency.name)
        )

    def _rename_all(self, forms: Sequence[Form], old: Dependency, new: Dependency) -> list[Form]:
        """Rename a component in `forms`, unless they also depend on it in a way that renaming would miss."""
        dependencies = frozenset[Dependency]().union(*map(self._algebra.get_dependencies, forms))
        if old != new and (
            new in dependencies
            or old.kind == "fixed"
            or (old.kind == "draw" and not self._averaging.is_separable(old, dependencies))
        ):
            return list(forms)
        return [self._algebra.rename(form, old, new) for form in forms]

    def transport(self, forms: Sequence[Form], origin: Frame, target: Frame) -> list[Form]:
        """Give each averaged component of `forms` the name that its slot has in `target`."""
        for dependency in sorted(frozenset[Dependency]().union(*map(self._algebra.get_dependencies, forms)), key=repr):
            if (slot := self._get_slot(dependency, origin)) is not None:
                forms = self._rename_all(forms, dependency, self._get_component(slot, target))
        return list(forms)

    def take_expectation(self, form: Form, frame: Frame, first_slot: int = 0) -> Form:
        """Average over the slots from `first_slot` on. Slot 0 adds the earlier draws of a total expectation."""
        scope, width = frame.scope, max(1, len(self._draw_names))
        distance, position = divmod(max(0, first_slot - frame.slot_offset - 1), width)
        if scope.floor is not None:
            step = None if scope.is_total and not first_slot else scope.floor + distance + bool(position)
            form = self._averaging.condition_on(form, step)
        for dependency in sorted(self._algebra.get_dependencies(form), key=repr, reverse=True):
            is_independent = dependency.kind == "bound" or self._averaging.is_separable(
                dependency, self._algebra.get_dependencies(form)
            )
            if (
                dependency.kind in ("bound", "draw")
                and is_independent
                and (self._get_slot(dependency, frame) or -1) >= first_slot
            ):
                form = self._averaging.average_component(form, dependency)
        return form

    def locate_atom(self, index: int) -> Located:
        record, normalizer = get_entry(self._case.get("atoms", []), index), self._normalizer
        term, frame, block = get_entry(self._trees, record["term"]), self.read_frame(record), record.get("block", 0)
        if term.sort != "V" or block < 0:
            raise CheckUnsupported("an atom of the certificate is not a vector of the statement")
        bindings = self.bind_components(term, block)
        if term.op in ("grad", "subgrad"):
            function = self._build_function(term.args[0], block or None, frame)
            point = normalizer.evaluate(term.args[1], bindings, frame.scope)
            query = self._oracles.queries.get(function, {}).get(self._algebra.freeze(point))
            if term.data == "s" and query and query.derived:
                return Located(
                    self._algebra.rewrite(query.derived[min(record.get("occurrence", 0), len(query.derived) - 1)]),
                    frame,
                )
            if term.op == "grad":
                return Located(self._oracles.compute_gradient(function, point), frame)
            labels = [require_affine(index, bindings) for index in term.args[2:]]
            return Located(self._oracles.choose_subgradient(function, point, term.data, *labels), frame)
        return Located(normalizer.evaluate(term, bindings, frame.scope), frame)

    def _build_function(self, tree: Tree, slot: int | None, frame: Frame) -> Function:
        function = self._normalizer.functions.build_fixed(tree, self.bind_components(tree, slot or 1), frame.scope)
        if slot is not None and function.component and self._get_slot(function.component, frame) is None:
            function = replace(function, component=_make_slot(slot))
            self._normalizer.usage.components[function.component] = None
        return function

    def read_blocks(self, entries: Any, frame: Frame | None = None) -> tuple[list[Form], Frame]:
        """Return the blocks of a vector `[[atom, coefficient], ...]`, and the frame in which they are written."""
        located = [self.locate_atom(atom) for atom, _ in entries]
        frame, one = frame or self.choose_frame(located), self._algebra.field.one
        blocks: dict[int, list[tuple[Coefficient, Form]]] = {}
        for (atom, value), each in zip(entries, located, strict=True):
            block, (vector,) = (
                self._case["atoms"][atom].get("block", 0),
                self.transport([each.vector], each.frame, frame),
            )
            known = self.take_expectation(vector, frame, block + 1)
            earlier = self.take_expectation(vector, frame, block) if block else {}
            blocks.setdefault(block, []).append(
                (self.parse_coefficient(value), combine_forms([(one, known), (-one, earlier)]))
            )
        return [combine_forms(terms) for terms in blocks.values()], frame

    def read_samples(self, indices: Sequence[int]) -> tuple[list[SymbolicSample], Frame]:
        """Return samples of one function in a common frame."""
        records = [get_entry(self._case.get("samples", []), index) for index in indices]
        frames = [self.read_frame(record) for record in records]
        functions, points, located = [], [], []
        for record, frame in zip(records, frames, strict=True):
            slot, tree = record.get("slot"), get_entry(self._trees, record["point"])
            functions.append(self._build_function(get_entry(self._trees, record["function"]), slot, frame))
            points.append(self._normalizer.evaluate(tree, self.bind_components(tree, slot or 1), frame.scope))
            located += [Located(points[-1], frame), Located(self._mark_component(functions[-1]), frame)]
            located += [self.locate_atom(atom) for atom, _ in record.get("slope") or ()]
        target = self.choose_frame(located)
        samples = [self._build_sample(*each, target) for each in zip(records, functions, points, frames, strict=True)]
        if len({sample.function for sample in samples}) != 1:
            raise CheckFailed("a condition relates samples of different functions")
        return samples, target

    def _mark_component(self, function: Function) -> Form:
        """Return a vector that depends on the component of `function` alone, so that it is renamed with its sample."""
        return (
            self._algebra.make_atom(("component", function.component), [function.component], True)
            if function.component
            else {}
        )

    def _move_sample(
        self, function: Function, forms: Sequence[Form], origin: Frame, target: Frame
    ) -> tuple[Function, list[Form]]:
        marker, *moved = self.transport([self._mark_component(function), *forms], origin, target)
        return replace(function, component=next((atom.key[1] for (atom,) in marker), None)), moved

    def _build_sample(
        self, record: Record, original: Function, point: Form, origin: Frame, target: Frame
    ) -> SymbolicSample:
        oracles, algebra = self._oracles, self._algebra
        value = oracles.compute_value(original, point) if has_values(original) else {}
        if oracles.is_single_valued(original):
            function, forms = self._move_sample(
                original, [point, oracles.compute_gradient(original, point), value], origin, target
            )
            return SymbolicSample(function, *forms)
        function, (point, value) = self._move_sample(original, [point, value], origin, target)
        if record.get("slope") is None:
            raise CheckUnsupported(
                "a sample of a function that is not differentiable does not say which subgradient it has"
            )
        slope = combine_forms((algebra.field.one, block) for block in self.read_blocks(record["slope"], target)[0])
        if not (algebra.is_exploring or slope in self._generate_slopes(function, point, origin, target)):
            raise CheckFailed("the slope of a sample is not known to be a subgradient at its point")
        return SymbolicSample(function, point, slope, value)

    def _generate_slopes(self, function: Function, point: Form, origin: Frame, target: Frame) -> Iterator[Form]:
        """Yield the recorded subgradients of `function` at `point`. Each holds for all components."""
        algebra = self._algebra
        for recorded, queries in list(self._oracles.queries.items()):
            for query in list(queries.values()) if recorded.tree == function.tree else ():
                forms = [query.point, *map(algebra.rewrite, query.slopes), *[{}] * (function.tree.op == "set")]
                other, (moved, *slopes) = self._move_sample(recorded, forms, origin, target)
                component = other.component
                if component and function.component and component != function.component:
                    marker, moved, *slopes = self._rename_all(
                        [self._mark_component(other), moved, *slopes], component, function.component
                    )
                    component = next(iter(marker))[0].key[1]
                if moved != point:
                    continue
                if component == function.component:
                    yield from slopes
                elif component and not function.component and self._oracles.has_property(other, "convex"):
                    # The mean of subgradients of the components is a subgradient of their mean.
                    dependencies = frozenset[Dependency]().union(*map(algebra.get_dependencies, [point, *slopes]))
                    is_independent = component.kind == "bound" or (
                        component.kind == "draw" and self._averaging.is_separable(component, dependencies)
                    )
                    if is_independent and component not in algebra.get_dependencies(point):
                        yield from (self._averaging.average_component(slope, component) for slope in slopes)

    def make_copy(self, sample: SymbolicSample, frame: Frame) -> tuple[SymbolicSample, Dependency]:
        """Return `sample` with its last averaged component drawn again, and the new component."""
        forms = [sample.x, sample.g, sample.f]
        dependencies = frozenset[Dependency]().union(*map(self._algebra.get_dependencies, forms))
        slots = {
            slot: dependency for dependency in dependencies if (slot := self._get_slot(dependency, frame)) is not None
        }
        copy = Dependency("bound", "copy")
        if not slots or sample.function.component:
            raise CheckUnsupported("an independent copy is taken of a sample without an explicit draw")
        return SymbolicSample(sample.function, *self._rename_all(forms, slots[max(slots)], copy)), copy
