"""Turns forms and tables into rows. The low rank of a condition is found from its template alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.lowering.tables import ConditionTemplate, OracleSample, SampleTable
from proofcheck.kernel.matrix_certificate import get_matrix_fact, is_plain_condition
from proofcheck.sdp.floats import Columns, FloatTable, Number, Quadratic
from proofcheck.sdp.pairs import Pairs
from proofcheck.sdp.products import factor_into_products, subtract_cleanly
from proofcheck.sdp.program import Floats, Ints, Mask, Rows

_SWAPPED = [2, 3, 0, 1]
_MAX_RUNS = 3
_MAX_OPTIMA = 2


def _select_templates(table: SampleTable) -> list[tuple[int, ConditionTemplate]]:
    """On an edge of a class, such as μ = L, only the corollaries still speak of the function's values."""
    essential = [(c, template) for c, template in enumerate(table.templates) if not template.is_corollary]
    has_values = any(len(key) == 1 for _, template in essential for key in template.form.terms)
    return (
        essential
        if has_values or not any(sample.f.terms for sample in table.samples)
        else list(enumerate(table.templates))
    )


def list_loose_facts(problem: LoweredProblem) -> dict[FactId, Fact]:
    """Return the facts that are not a plain condition on a pair of samples."""
    ids: list[FactId] = [(n,) for n in range(len(problem.facts))]
    for t, table in enumerate(problem.tables):
        for c, template in _select_templates(table):
            if template.span:
                count = len(table.list_generators(template))
                ids += [(t, c, i, j) for j in range(count) for i in range(j + 1)]
                continue
            if not is_plain_condition(template):
                ids += [(t, c, i, j) for i, j in table.list_pairs(template)]
            if problem.symbols.is_random and not template.is_single:
                ids += [(t, c, i) for i in range(len(table.samples)) if table.instantiate_copy(template, i)]
    facts = {fact_id: get_matrix_fact(problem, fact_id) for fact_id in ids}
    return {fact_id: fact for fact_id, fact in facts.items() if fact.form.terms and fact.sign != "!="}


def get_sample_order(sample: OracleSample) -> tuple[bool, int]:
    """Sorts stationary points first, and then the others as the method reaches them."""
    return bool(sample.g), max(sample.x, default=-1)


def convert_template(form: Form, number: Number) -> Quadratic:
    """Return a condition as a form in (x_i, g_i, x_j, g_j) and (f_i, f_j, 1)."""
    matrix, linear = np.zeros((4, 4)), np.zeros(3)
    for key, value in form.terms.items():
        if len(key) == 2:
            matrix[key] = matrix[key[::-1]] = number(value) / (1 + (key[0] != key[1]))
        else:
            linear[key[0] if key else 2] = number(value)
    return Quadratic(np.arange(4), matrix, linear)


def convert_samples(table: SampleTable, columns: Columns) -> FloatTable:
    conditions = {
        c: convert_template(template.form, columns.number)
        for c, template in _select_templates(table)
        if is_plain_condition(template) and table.samples and template.form.terms
    }
    x, g = (
        columns.convert_vectors([sample.x for sample in table.samples]),
        columns.convert_vectors([sample.g for sample in table.samples]),
    )
    return FloatTable(x, g, columns.convert_values([sample.f for sample in table.samples]), conditions)


def scale_samples(table: FloatTable, atoms: Floats, values: Floats, table_units: Floats) -> FloatTable:
    x, g, f = table_units.tolist()
    sizes = np.array([x, g, x, g]), np.array([f, f, values[-1]])
    conditions = {c: form.rescale(*sizes) for c, form in table.conditions.items()}
    return FloatTable(table.x * (atoms / x), table.g * (atoms / g), table.f * (values / f), conditions)


def shift_values(tables: list[FloatTable], atoms: int, values: int) -> tuple[Rows, list[FloatTable]]:
    """Add to each value the terms that a condition has in the first sample alone, if no other table has the value."""
    uses = sum((np.count_nonzero(table.f, axis=0) for table in tables), np.zeros(values, np.intp))
    us, vs, owners, changed = [np.zeros((0, atoms))], [np.zeros((0, atoms))], [np.zeros(0, np.intp)], []
    for table in tables:
        leading = next((form for form in table.conditions.values() if form.linear[0] and form.linear[1]), None)
        sample, value = table.f.nonzero()
        is_own = sample.tolist() == list(range(len(table.f))) and (uses[value] == 1).all() and values - 1 not in value
        if leading is not None and is_own:
            shift = leading.matrix[:2, :2] / leading.linear[0]
            for u, v in zip(*factor_into_products(shift), strict=True):
                us.append((u[0] * table.x + u[1] * table.g) / table.f[sample, value, None])
                vs.append(v[0] * table.x + v[1] * table.g)
                owners.append(value)
            table = replace(table, conditions={c: _subtract_shift(form, shift) for c, form in table.conditions.items()})
        changed.append(table)
    no_values = np.zeros((values, 0)), np.zeros(values, np.bool_)
    return Rows(np.concatenate(us), np.concatenate(vs), np.concatenate(owners), *no_values), changed


def _subtract_shift(form: Quadratic, shift: Floats) -> Quadratic:
    both = np.zeros((4, 4))
    both[:2, :2], both[2:, 2:] = form.linear[0] * shift, form.linear[1] * shift
    return replace(form, matrix=subtract_cleanly(form.matrix, both))


def split_by_block(rows: Rows, blocks: Ints) -> Rows:
    """Different blocks never meet, so a product is the sum of its parts in each."""
    masks = [blocks == block for block in sorted(set(blocks.tolist()))]
    if len(masks) < 2:
        return rows
    u, v = (np.concatenate([side * mask for mask in masks]) for side in (rows.u, rows.v))
    return replace(rows, u=u, v=v, owner=np.tile(rows.owner, len(masks))).drop_zero_products()


def build_form_rows(forms: Sequence[Quadratic], shifts: Rows, equal: Mask) -> Rows:
    us, vs, owners = [], [], []
    linear = np.array([form.linear for form in forms])
    for number, form in enumerate(forms):
        products = factor_into_products(form.matrix)
        spread = np.zeros((2, len(products[0]), shifts.u.shape[1]))
        spread[:, :, form.support] = products
        us.append(spread[0])
        vs.append(spread[1])
        owners += [number] * len(products[0])
    row, product = np.nonzero(linear[:, shifts.owner])
    us.append(shifts.u[product] * -linear[row, shifts.owner[product], None])
    vs.append(shifts.v[product])
    return Rows(np.concatenate(us), np.concatenate(vs), np.array(owners + row.tolist(), np.intp), linear, equal)


def build_pair_family(
    problem: LoweredProblem, name: tuple[int, int], table: FloatTable, blocks: Ints, depth: Ints
) -> Pairs:
    form, template = table.conditions[name[1]], problem.tables[name[0]].templates[name[1]]
    weights = (
        np.concatenate(factor_into_products(form.matrix), axis=1).reshape(-1, 4, 2).transpose(1, 0, 2)[..., None, None]
    )
    vectors = weights[:, :, 0] * table.x + weights[:, :, 1] * table.g
    if blocks.any():
        vectors = np.concatenate([vectors * (blocks == block) for block in sorted(set(blocks.tolist()))], axis=1)
    first = form.linear[0] * table.f
    first[:, -1] += form.linear[2]
    positions = np.arange(len(table.x))
    if template.is_single:
        allowed = positions[:, None] == positions
    elif _is_mirrored(form, 1) or (template.sign == "==" and not form.linear[2] and _is_mirrored(form, -1)):
        allowed = positions[:, None] < positions
    else:
        allowed = positions[:, None] != positions
    ages = [get_sample_order(sample) for sample in problem.tables[name[0]].samples]
    order = np.argsort(sorted(positions.tolist(), key=ages.__getitem__))
    anchors = (order == 0) | _find_optima(problem, problem.tables[name[0]])
    same_step = (depth[:, None] == depth) & (np.bincount(depth)[depth] <= _MAX_RUNS)
    return Pairs(
        name, vectors, first, form.linear[1] * table.f, allowed, template.sign == "==", order, anchors, same_step
    )


def _find_optima(problem: LoweredProblem, table: SampleTable) -> Mask:
    """Flag the samples at a declared minimizer, unless the method itself produces its iterates as minimizers."""
    cache, hypotheses = problem.lowering.top_scope.cache, problem.lowering.setting.hypotheses
    optima = [
        cache.get(hypothesis.args[0])
        for hypothesis in hypotheses
        if hypothesis.op == "minimizes" and hypothesis.args[0].op == "point"
    ]
    return np.array([len(optima) <= _MAX_OPTIMA and sample.x in optima for sample in table.samples], np.bool_)


def _is_mirrored(form: Quadratic, sign: int) -> bool:
    """Return whether swapping the two samples multiplies a condition by `sign`."""
    return bool(
        form.linear[0] == sign * form.linear[1] and (form.matrix == sign * form.matrix[_SWAPPED][:, _SWAPPED]).all()
    )


def compute_depths(problem: LoweredProblem) -> list[list[int]]:
    """For each sample of each table, how many oracle calls lead up to it, one after the other."""
    depths: dict[int, int] = {}
    samples = [sample for table in problem.tables for sample in table.samples if sample.g]
    for newest_atom, before in sorted((max(sample.g), sorted(sample.x)[-2:]) for sample in samples):
        depths[newest_atom] = 1 + max([0, *(depths.get(atom, 0) for atom in before if atom != newest_atom)])
    return [[depths[max(sample.g)] if sample.g else 0 for sample in table.samples] for table in problem.tables]
