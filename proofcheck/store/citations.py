"""Names the parameters, atoms, samples and facts of a lowered problem by their terms.

The kernel numbers them; a file cites them by name. Nothing here is trusted: a wrong number makes the kernel reject.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from flint import fmpq
from msgspec.structs import replace

from proofcheck.errors import Rejected
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.catalogue import get_profile
from proofcheck.kernel.lowering.expectation_scopes import LoweringScope
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.lowering.tables import SampleTable
from proofcheck.kernel.matrix_certificate.facts import find_span_atoms
from proofcheck.kernel.proof.certificate import SpannedFactId
from proofcheck.kernel.syntax.build import split_index
from proofcheck.store.schema import CaseRecord, FactRecord, SampleRecord, ScopeRecord, SymbolRecord

_AUXILIARY_BLOCK = -1


def _name_scope(scope: LoweringScope | None) -> ScopeRecord | None:
    if scope is None or scope.expectation is None:
        return ScopeRecord(slot_offset=scope.slot_offset) if scope and scope.slot_offset else None
    coins = sorted(scope.outcomes, key=lambda pair: (pair[0].name, split_index(pair[0].args[0])[1]))
    return ScopeRecord(scope.expectation.start, scope.expectation.is_total, tuple(coins), scope.slot_offset)


def _number_repeats[R: (SymbolRecord, SampleRecord, FactRecord)](records: Iterable[R]) -> list[R]:
    counts, numbered = Counter[R](), []
    for record in records:
        numbered.append(replace(record, occurrence=counts[record]))
        counts[record] += 1
    return numbered


class _Names:
    """The name of everything in `problem`, in the kernel's order."""

    def __init__(self, problem: LoweredProblem) -> None:
        self.problem = problem

    @cached_property
    def parameters(self) -> list[SymbolRecord]:
        basis = self.problem.symbols
        labels = zip(basis.parameters, basis.parameter_scopes, strict=True)
        return _number_repeats(SymbolRecord(label, _name_scope(scope)) for label, scope in labels)

    @cached_property
    def atoms(self) -> list[SymbolRecord]:
        atoms = [SymbolRecord(atom.label, _name_scope(atom.scope), atom.block) for atom in self.problem.symbols.atoms]
        for (table_index, _), auxiliary in find_span_atoms(self.problem).items():
            atoms += [SymbolRecord(self.problem.tables[table_index].label, None, _AUXILIARY_BLOCK)] * len(auxiliary)
        return _number_repeats(atoms)

    @cached_property
    def samples(self) -> dict[tuple[int, int], SampleRecord]:
        records = {
            (table_index, index): SampleRecord(table.label, sample.label, table.slot, _name_scope(sample.scope))
            for table_index, table in enumerate(self.problem.tables)
            for index, sample in enumerate(table.samples)
        }
        return dict(zip(records, _number_repeats(records.values()), strict=True))

    @cached_property
    def facts(self) -> list[FactRecord]:
        return _number_repeats(
            FactRecord(
                fact.name if fact.premise is None else "premise",
                terms=fact.terms,
                scope=_name_scope(fact.scope),
                hypothesis=fact.hypothesis,
                premise=fact.premise,
            )
            for fact in self.problem.facts
        )


def _list_templates(table: SampleTable, rule: str) -> list[int]:
    return [index for index, template in enumerate(table.templates) if template.name == rule]


def renumber_parameters(value: Coef, numbers: dict[int, int]) -> Coef:
    changes: dict[int, Coef] = {old: ratio.make_parameter(new) for old, new in numbers.items() if old != new}
    return ratio.replace_parameters(value, changes)


class CitationWriter:
    """Maps the kernel's numbers to positions in a case's lists, which grow as entries are cited."""

    def __init__(self, problem: LoweredProblem) -> None:
        self._names, self._tables = _Names(problem), problem.tables
        self._parameters: dict[int, int] = {}
        self._atoms: dict[int, int] = {}
        self._samples: dict[tuple[int, int], int] = {}

    def map_parameter(self, number: int) -> int:
        return self._parameters.setdefault(number, len(self._parameters))

    def map_atom(self, number: int) -> int:
        return self._atoms.setdefault(number, len(self._atoms))

    def map_coefficient(self, value: Coef) -> Coef:
        return renumber_parameters(value, {n: self.map_parameter(n) for n in sorted(ratio.find_parameters(value))})

    def map_vector(self, vector: dict[int, Coef]) -> tuple[tuple[int, Coef], ...]:
        return tuple((self.map_atom(atom), self.map_coefficient(vector[atom])) for atom in sorted(vector))

    def map_fact(self, fact_id: FactId | SpannedFactId) -> FactRecord:
        if isinstance(fact_id, SpannedFactId):
            table_index, template_index, weights = fact_id.table, fact_id.template, fact_id.weights
            if self._tables[table_index].templates[template_index].span == "affine":
                weights = (-sum(weights, fmpq()), *weights)
            indices = [index for index, weight in enumerate(weights) if weight] or [0]
            record = self._cite_condition(table_index, template_index, indices)
            return replace(record, weights=tuple(self.map_coefficient(weights[index]) for index in indices))
        if len(fact_id) == 1:
            return self._names.facts[fact_id[0]]
        table_index, template_index, *indices = fact_id
        span = self._tables[table_index].templates[template_index].span
        if span == "affine":  # generator n is sample n + 1 less sample 0
            indices = [*(index + 1 for index in indices), 0]
        record = self._cite_condition(table_index, template_index, indices if span else list(dict.fromkeys(indices)))
        return replace(record, copy=len(fact_id) == 3)

    def _cite_condition(self, table_index: int, template_index: int, indices: Sequence[int]) -> FactRecord:
        table = self._tables[table_index]
        rule = table.templates[template_index].name
        samples = tuple(self._samples.setdefault((table_index, index), len(self._samples)) for index in indices)
        return FactRecord(rule, samples, occurrence=_list_templates(table, rule).index(template_index))

    def add_names(self, case: CaseRecord) -> CaseRecord:
        """`case` with the lists that its arguments refer to."""
        samples = tuple(map(self._describe_sample, self._samples))
        parameters = tuple(self._names.parameters[number] for number in self._parameters)
        atoms = tuple(self._names.atoms[number] for number in self._atoms)
        return replace(case, parameters=parameters, atoms=atoms, samples=samples)

    def _describe_sample(self, key: tuple[int, int]) -> SampleRecord:
        table, record = self._tables[key[0]], self._names.samples[key]
        slope = table.samples[key[1]].g
        is_exact = all(isinstance(value, fmpq | ratio.Ratio) for value in slope.values())
        if is_exact and not get_profile(self._names.problem.lowering.setting, table.label).has_property(
            "differentiable"
        ):
            return replace(record, slope=self.map_vector(slope))
        return record


class CitationReader:
    """Maps positions in the lists of `case` to the kernel's numbers. Raises Rejected for an unknown name."""

    def __init__(self, problem: LoweredProblem, case: CaseRecord) -> None:
        names, self._tables = _Names(problem), problem.tables
        self._parameters = _resolve(case.parameters, enumerate(names.parameters), "parameter")
        self._atoms = _resolve(case.atoms, enumerate(names.atoms), "atom")
        samples = [replace(sample, slope=None) for sample in case.samples]
        self._samples = _resolve(samples, names.samples.items(), "sample")
        self._facts = {record: index for index, record in enumerate(names.facts)}

    def map_parameter(self, position: int) -> int:
        return _get_entry(self._parameters, position, "parameters")

    def map_atom(self, position: int) -> int:
        return _get_entry(self._atoms, position, "atoms")

    def map_coefficient(self, value: Coef) -> Coef:
        return renumber_parameters(value, {n: self.map_parameter(n) for n in ratio.find_parameters(value)})

    def map_vector(self, pairs: Sequence[tuple[int, Coef]]) -> dict[int, Coef]:
        vector = {self.map_atom(position): self.map_coefficient(value) for position, value in pairs}
        if len(vector) < len(pairs):
            raise Rejected("a vector lists an atom twice")
        return vector

    def map_fact(self, record: FactRecord) -> FactId | SpannedFactId:
        fact_id = self._find_condition(record) if record.samples else None
        if fact_id is None and record not in self._facts:
            raise Rejected(f"the statement gives no fact '{record.rule}' at the cited terms")
        return fact_id or (self._facts[record],)

    def _find_condition(self, record: FactRecord) -> FactId | SpannedFactId | None:
        samples = [_get_entry(self._samples, position, "samples") for position in record.samples]
        table_index, indices = samples[0][0], [index for _, index in samples]
        table = self._tables[table_index]
        templates = _list_templates(table, record.rule)[record.occurrence :]
        is_condition = (record.terms, record.scope, record.hypothesis, record.premise) == ((), None, None, None)
        if not (templates and is_condition) or any(other != table_index for other, _ in samples):
            return None
        span = table.templates[templates[0]].span
        if record.weights is not None:
            weights: list[Coef] = [fmpq()] * len(table.samples)
            for index, weight in zip(indices, record.weights, strict=True):
                weights[index] += self.map_coefficient(weight)
            if span == "affine" and sum(weights, fmpq()):
                return None
            return SpannedFactId(table_index, templates[0], tuple(weights[span == "affine" :]))
        if span == "affine":
            indices = [index - 1 for index in indices[:2]] if indices[2:] == [0] else []
        if not 0 < len(indices) <= 2 - record.copy:
            return None
        return table_index, templates[0], *(indices if record.copy else (indices[0], indices[-1]))


def _resolve[K](cited: Sequence[Any], names: Iterable[tuple[K, Any]], noun: str) -> list[K]:
    keys = {name: key for key, name in names} if cited else {}
    for position, name in enumerate(cited):
        if name not in keys:
            raise Rejected(f"the statement gives no such {noun} as entry {position} of a case's `{noun}s`")
    return [keys[name] for name in cited]


def _get_entry[T](entries: Sequence[T], position: int, key: str) -> T:
    if position >= len(entries):
        raise Rejected(f"a case cites entry {position} of its `{key}`, but lists only {len(entries)}")
    return entries[position]
