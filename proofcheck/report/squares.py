"""The squares of a certificate in the statement's terms, with equal ones merged and variances written out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flint import fmpq

from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.forms import Vec
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.report.unlowering import Unlowering


@dataclass
class _Square:
    """`weight` times the squared norm of one orthogonal block of a combination of labelled vectors."""

    weight: Coef
    coefficients: dict[Node, Coef]
    block: int | None  # None for the whole vector
    is_random: bool


def format_squares(terms: Unlowering, squares: Sequence[tuple[Coef, Vec]]) -> list[tuple[Coef, Node]]:
    """Return each distinct square with its weight."""
    basis = terms.problem.symbols
    weights: dict[Node, Coef] = {}
    blocks: list[_Square] = []
    for weight, vector in squares:
        atoms = {basis.atoms[atom]: value for atom, value in sorted(vector.items())}
        is_random = bool(basis.get_slots(vector))
        if len({atom.block for atom in atoms}) > 1 or len({atom.label for atom in atoms}) < len(atoms):
            node = terms.average(build.norm2(terms.convert_vector(vector)), is_random)
            weights[node] = weights.get(node, fmpq(0)) + weight
            continue
        block = None if all(atom.is_whole for atom in atoms) else next(iter(atoms)).block
        _add_square(blocks, _Square(weight, {atom.label: value for atom, value in atoms.items()}, block, is_random))
    for square in _join_blocks(terms, blocks):
        combination = terms.build_combination([(value, label) for label, value in square.coefficients.items()])
        if square.block is not None:
            combination = terms.project(square.block, combination, list(square.coefficients))
        node = terms.average(build.norm2(combination), square.is_random)
        weights[node] = weights.get(node, fmpq(0)) + square.weight
    return [(weight, node) for node, weight in weights.items()]


def _find_ratio(first: Mapping[Node, Coef], second: Mapping[Node, Coef]) -> Coef | None:
    """Return the number c with `first` = c × `second`, if there is one."""
    if first.keys() != second.keys() or not first:
        return None
    ratios = [first[label] / second[label] for label in first]
    return ratios[0] if all(other == ratios[0] for other in ratios) else None


def _add_square(squares: list[_Square], new: _Square) -> None:
    for old in squares:
        if old.block == new.block and (factor := _find_ratio(new.coefficients, old.coefficients)) is not None:
            old.weight += new.weight * factor * factor
            old.is_random |= new.is_random
            return
    squares.append(new)


def _join_blocks(terms: Unlowering, squares: list[_Square]) -> list[_Square]:
    """Replace ‖E v‖² + E‖v − E v‖² by E‖v‖²."""
    result = list(squares)
    for mean in (square for square in squares if square.block == 0):
        parts = []
        for block in terms.find_noise_blocks(list(mean.coefficients)):
            expected = {
                label: value for label, value in mean.coefficients.items() if block in terms.find_noise_blocks([label])
            }
            matches = [
                other
                for other in result
                if other.block == block
                and (factor := _find_ratio(other.coefficients, expected)) is not None
                and other.weight * factor * factor == mean.weight
            ]
            if not matches:
                break
            parts.append(matches[0])
        else:
            mean.block, mean.is_random = None, mean.is_random or bool(parts)
            result = [square for square in result if not any(square is part for part in parts)]
    return result
