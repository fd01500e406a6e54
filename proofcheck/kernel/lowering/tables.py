"""The samples of one function with its class's conditions, which are instantiated at a pair on demand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.algebra.region import Sign
from proofcheck.kernel.lowering.expectation_scopes import LoweringScope
from proofcheck.kernel.lowering.forms import (
    ONE,
    Form,
    Vec,
    combine_linearly,
    expand_inner_product,
    substitute_atoms,
    subtract_vectors,
)
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.syntax.node import Node


@dataclass(frozen=True)
class OracleSample:
    label: Node
    x: Vec
    g: Vec
    f: Form
    scope: LoweringScope | None = field(default=None, compare=False, repr=False)  # in which `label` is read

    def substitute_atoms(self, atoms: Mapping[int, Vec], blocks: Sequence[int]) -> OracleSample:
        x, g = substitute_atoms(self.x, atoms), substitute_atoms(self.g, atoms)
        return OracleSample(self.label, x, g, self.f.substitute_symbols(atoms, blocks), self.scope)


@dataclass(frozen=True)
class ConditionTemplate:
    """A condition as a form in the atoms 0 to 3 (x_i, g_i, x_j, g_j) and the values 0 and 1 (f_i, f_j)."""

    name: str
    form: Form
    sign: Sign
    is_corollary: bool  # an SDP can do without it, but it may make a proof shorter
    span: str | None  # see `catalogue.theorem.Condition`

    @property
    def is_single(self) -> bool:
        """Whether it speaks of one sample, not of two."""
        return all({2, 3}.isdisjoint(key) if len(key) == 2 else key != (1,) for key in self.form.terms)


@dataclass(frozen=True)
class SampleTable:
    label: Node
    samples: Sequence[OracleSample]
    templates: Sequence[ConditionTemplate]
    blocks: Sequence[int]
    is_component: bool
    slot: int | None = None  # of a drawn or averaged component

    def list_pairs(self, template: ConditionTemplate) -> Iterator[tuple[int, int]]:
        count = len(self.samples)
        return ((i, j) for i in range(count) for j in range(count) if (i == j) == template.is_single)

    def instantiate_pair(self, template: ConditionTemplate, i: int, j: int) -> Fact:
        first, second = self.samples[i], self.samples[j]
        vectors = {0: first.x, 1: first.g, 2: second.x, 3: second.g}
        form = template.form.substitute_symbols(vectors, self.blocks, {0: first.f, 1: second.f})
        return Fact(form, template.sign, template.name, (self.label, first.label, *[second.label] * (i != j)))

    def get_last_slot(self, i: int) -> int:
        return max((self.blocks[atom] for atom in (*self.samples[i].x, *self.samples[i].g)), default=0)

    def instantiate_copy(self, template: ConditionTemplate, i: int) -> Fact | None:
        """The condition between a random sample and a copy of it in which the last draw is resampled independently."""
        slot, sample = self.get_last_slot(i), self.samples[i]
        if not slot or self.is_component or any(atom > 3 for key in template.form.terms for atom in key):
            return None
        noise = [{atom: value for atom, value in v.items() if self.blocks[atom] == slot} for v in (sample.x, sample.g)]
        # Against itself the sample would share its last block with its partner; the copy does not.
        shared = [
            (-weight, expand_inner_product(noise[key[0]], noise[key[1] - 2], self.blocks))
            for key, weight in template.form.terms.items()
            if len(key) == 2 and key[0] < 2 <= key[1]
        ]
        form = Form(combine_linearly([(ONE, self.instantiate_pair(template, i, i).form.terms), *shared]))
        return Fact(form, template.sign, f"{template.name}, with an independent copy", (self.label, sample.label))

    def list_generators(self, template: ConditionTemplate) -> list[tuple[Vec, Vec]]:
        """The (x, g) at every linear combination of which a condition with a span holds."""
        if template.span == "linear" or not self.samples:
            return [(sample.x, sample.g) for sample in self.samples]
        origin = self.samples[0]
        return [
            (subtract_vectors(sample.x, origin.x), subtract_vectors(sample.g, origin.g)) for sample in self.samples[1:]
        ]

    def instantiate_span(self, template: ConditionTemplate, weights: Sequence[Coef]) -> Fact:
        generators = list(zip(weights, self.list_generators(template), strict=True))
        vectors = {side: combine_linearly([(weight, pair[side]) for weight, pair in generators]) for side in (0, 1)}
        return Fact(template.form.substitute_symbols(vectors, self.blocks), template.sign, template.name, (self.label,))
