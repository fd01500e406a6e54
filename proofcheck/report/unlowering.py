"""The vectors, forms and facts of a lowered problem as trees again, in the statement's own terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flint import fmpq

from proofcheck.kernel import catalogue
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.forms import ONE, Form, Vec
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.lowering.tables import ConditionTemplate, OracleSample, SampleTable
from proofcheck.kernel.proof.certificate import SpannedFactId, StepUse
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import COMPARISONS, Kind, Node
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.printing import format_text, from_coef
from proofcheck.printing.simplification import remove_sign

NOISE = r"\mathrm{noise}"
# A condition on two samples is shortest in the differences of their points, or also of their gradients.
_DIFFERENCES: Sequence[Mapping[int, Vec]] = ({}, {0: {0: ONE, 2: ONE}}, {0: {0: ONE, 2: ONE}, 1: {1: ONE, 3: ONE}})


def is_lowered_directly(relation: Node) -> bool:
    """Whether a comparison's form is just its larger side less the smaller, not squared or split into several."""
    if relation.op not in COMPARISONS or relation.args[0].kind is not Kind.SCALAR:
        return False
    small, large = relation.args[::-1] if relation.op in ("ge", "gt") else relation.args
    factors = [build.strip_names(small)]
    for factor in factors:
        factors.extend(map(build.strip_names, factor.args if factor.op in ("mul", "div") else ()))
    return build.strip_names(large).op != "min" and not any(
        factor.op in ("norm", "sqrt", "abs", "max") for factor in factors
    )


@dataclass(frozen=True)
class Unlowering:
    problem: LoweredProblem
    setting: Setting
    uses: Sequence[StepUse]
    step: Node | None = None  # on which the expectations are conditional, if they all are on the same one

    def convert_scalar(self, value: Coef) -> Node:
        return from_coef(value, self.problem.symbols.parameters)

    def scale(self, value: Coef, node: Node) -> Node:
        return node if value == 1 else build.mul(self.convert_scalar(value), node)

    def build_combination(self, terms: Sequence[tuple[Coef, Node]]) -> Node:
        scaled = [self.scale(value, node) for value, node in terms]
        return build.add(*sorted(scaled, key=lambda term: format_text(term).startswith("−")))

    def convert_vector(self, vector: Vec) -> Node:
        """Where all the blocks of a random vector come with one coefficient, they are written as that vector."""
        atoms = self.problem.symbols.atoms
        rest, terms = dict(sorted(vector.items())), []
        for atom, value in list(rest.items()):
            block_atoms = self._find_block_atoms(atom)
            if all(rest.get(other) == value for other in block_atoms):
                terms.append((value, atoms[atom].label if block_atoms[1:] else self._convert_atom(atom)))
                rest = {other: value for other, value in rest.items() if other not in block_atoms}
            elif atom in rest:
                terms.append((value, self._convert_atom(atom)))
        return self.build_combination(terms) if terms else build.ZERO_VECTOR

    def _find_block_atoms(self, first: int) -> list[int]:
        """The atoms of the vector whose mean is `first`: they are made together, in the order of their blocks."""
        atoms, result = self.problem.symbols.atoms, [first]
        if atoms[first].block == 0 and not atoms[first].is_whole:
            for atom in range(first + 1, len(atoms)):
                if atoms[atom].label != atoms[first].label or atoms[atom].block <= atoms[atom - 1].block:
                    break
                result.append(atom)
        return result

    def _convert_atom(self, index: int) -> Node:
        atom = self.problem.symbols.atoms[index]
        return atom.label if atom.is_whole else self.project(atom.block, atom.label, [atom.label])

    def find_noise_blocks(self, labels: Sequence[Node]) -> list[int]:
        """Return the orthogonal blocks, other than the mean, that the vectors `labels` have."""
        return sorted({atom.block for atom in self.problem.symbols.atoms if atom.label in labels and atom.block})

    def project(self, block: int, vector: Node, labels: Sequence[Node]) -> Node:
        """Return one orthogonal block of `vector`, which is a combination of `labels`."""
        mean = self.average(vector, True)
        if not block:
            return mean
        if self.find_noise_blocks(labels) == [block]:
            return build.sub(vector, mean)
        return build.make_node("grad", build.make_leaf("operator", f"{NOISE}_{{{block}}}"), vector)

    def average(self, term: Node, is_random: bool) -> Node:
        if not is_random:
            return term
        return build.make_node("expect", term) if self.step is None else build.make_node("expect_at", self.step, term)

    def convert_form(self, form: Form) -> Node:
        basis = self.problem.symbols
        used = sorted({atom for key in form.terms if len(key) == 2 for atom in key})
        vectors = {atom: self._convert_atom(atom) for atom in used}
        is_random = bool(form.slots) or any(basis.atoms[atom].slots for atom in used)
        return self.average(self._convert_terms(form, vectors, basis.values), is_random)

    def _convert_terms(self, form: Form, vectors: Mapping[int, Node], values: Sequence[Node]) -> Node:
        terms: list[tuple[Coef, Node]] = []
        for key in sorted(form.terms, key=lambda key: (len(key), key)):
            if len(key) == 1 and values[key[0]] != build.ZERO:
                terms.append((form.terms[key], values[key[0]]))
            elif len(key) == 2 and build.ZERO_VECTOR not in (pair := [vectors[atom] for atom in key]):
                terms.append(
                    (
                        form.terms[key],
                        build.norm2(remove_sign(pair[0])) if key[0] == key[1] else build.make_node("inner", *pair),
                    )
                )
        return self.build_combination(
            terms if form.offset == 0 else [(fmpq(1), self.convert_scalar(form.offset)), *terms]
        )

    def convert_fact(self, which: FactId | SpannedFactId, fact: Fact) -> Node:
        """The quantity whose sign the fact gives: as it was stated if that is known, and otherwise expanded."""
        if not isinstance(which, SpannedFactId) and len(which) == 4:
            table = self.problem.tables[which[0]]
            stated = self._convert_condition(
                table, table.templates[which[1]], table.samples[which[2]], table.samples[which[3]]
            )
            return self.average(stated, bool(self._is_random(table, which[2:])))
        if fact.terms and is_lowered_directly(fact.terms[0]):
            is_averaged = self.uses[fact.premise].averaged if fact.premise is not None else bool(fact.form.slots)
            return self.average(build.make_gap(fact.terms[0]), is_averaged)
        return self.convert_form(fact.form)

    def _is_random(self, table: SampleTable, positions: Sequence[int]) -> bool:
        samples = [table.samples[index] for index in positions]
        return any(self.problem.symbols.get_slots({**sample.x, **sample.g}) or sample.f.slots for sample in samples)

    def _convert_condition(
        self, table: SampleTable, template: ConditionTemplate, first: OracleSample, second: OracleSample
    ) -> Node:
        changes = _DIFFERENCES[:1] if template.is_single else _DIFFERENCES
        forms = [(template.form.substitute_symbols(change, table.blocks), change) for change in changes]
        form, change = min(forms, key=lambda pair: len(pair[0].terms))
        used = {atom for key in form.terms if len(key) == 2 for atom in key}
        vectors = {atom: self._convert_atom(atom) for atom in used}
        vectors |= enumerate(
            [
                first.label,
                self._convert_subgradient(table, first),
                second.label,
                self._convert_subgradient(table, second),
            ]
        )
        vectors |= {atom: _subtract_vectors(vectors[atom], vectors[atom + 2]) for atom in change}
        values = [
            build.make_node("value", table.label, entry.label) if entry.f.terms else build.ZERO
            for entry in (first, second)
        ]
        return self._convert_terms(form, vectors, [*values, *self.problem.symbols.values[2:]])

    def _convert_subgradient(self, table: SampleTable, sample: OracleSample) -> Node:
        if sample.g and catalogue.get_profile(self.setting, table.label).has_property("differentiable"):
            return build.make_node("grad", table.label, sample.label)
        return self.convert_vector(sample.g)


def _subtract_vectors(left: Node, right: Node) -> Node:
    if right == build.ZERO_VECTOR:
        return left
    return build.neg(right) if left == build.ZERO_VECTOR else build.sub(left, right)
