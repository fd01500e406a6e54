"""Real Hessians against the finite form of ∇²f ⪰ μI, in both directions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from proofcheck.lemmas.figures.formulas import evaluate_formula
from proofcheck.lemmas.notation import mu

from proofcheck.lemmas import basic
from proofcheck.report.blocks import Block, Code, Heading, Inline, TableBlock, make_paragraph
from proofcheck.sdp.program import Floats

_DIMENSION, _TERMS, _PAIRS, _SAMPLES_PER_SEGMENT = 3, 8, 200, 33
_SHORT_DISTANCE, _MARGIN = 1e-5, 1e-3


@dataclass(frozen=True)
class Example:
    """f(x) = h(Ax) + ridge·‖x‖²/2, by the gradient and the Hessian of h."""

    name: str
    slope: Callable[[Floats], Floats]
    curvature: Callable[[Floats], Floats]
    ridge: float


def _build_diagonal(entries: Floats) -> Floats:
    return entries[..., None] * np.eye(_TERMS)


def _softmax(z: Floats) -> Floats:
    probabilities: Floats = np.exp(z) / np.exp(z).sum(axis=-1, keepdims=True)
    return probabilities


def _softmax_jacobian(z: Floats) -> Floats:
    probabilities = _softmax(z)
    return _build_diagonal(probabilities) - probabilities[..., None] * probabilities[..., None, :]


EXAMPLES = (
    Example("least squares", lambda z: z - 1, lambda z: _build_diagonal(np.ones_like(z)), 0.0),
    Example(
        "logistic loss", lambda z: 1 / (1 + np.exp(-z)), lambda z: _build_diagonal(0.25 / np.cosh(z / 2) ** 2), 0.0
    ),
    Example("log-sum-exp plus a quadratic", _softmax, _softmax_jacobian, 0.1),
    Example("cosines plus a quadratic, not convex", lambda z: -np.sin(z), lambda z: _build_diagonal(-np.cos(z)), 1.0),
)


@dataclass(frozen=True)
class HessianComparison:
    least_eigenvalue: float  # of the Hessians along the segments between the pairs
    satisfied_count: int  # the pairs that satisfy the inequality at that μ
    short_pair_modulus: float  # the greatest μ that a short pair along that eigenvector satisfies

    @property
    def fails_above_least(self) -> bool:
        return self.short_pair_modulus < self.least_eigenvalue + _MARGIN * abs(self.least_eigenvalue)


def compare_with_hessians(example: Example, seed: int = 0) -> HessianComparison:
    random = np.random.RandomState(seed)
    matrix = random.standard_normal((_TERMS, _DIMENSION))
    starts, ends = random.standard_normal((2, _PAIRS, _DIMENSION))

    def compute_modulus(x: Floats, y: Floats) -> Any:
        slopes = [example.slope(point @ matrix.T) @ matrix + example.ridge * point for point in (x, y)]
        values = {mu: 1.0, basic.x: x, basic.y: y, basic.f.grad(basic.x): slopes[0], basic.f.grad(basic.y): slopes[1]}
        left, right = (evaluate_formula(side, values) for side in basic.hessian.statement.claim.args)
        return left / right

    samples = np.linspace(starts, ends, _SAMPLES_PER_SEGMENT).reshape(-1, _DIMENSION)
    hessians = matrix.T @ example.curvature(samples @ matrix.T) @ matrix + example.ridge * np.eye(_DIMENSION)
    flattest = np.linalg.eigvalsh(hessians)[:, 0].argmin()
    eigenvalues, eigenvectors = np.linalg.eigh(hessians[flattest])
    least, offset = float(eigenvalues[0]), _SHORT_DISTANCE * eigenvectors[:, 0]
    satisfied_count = int((compute_modulus(starts, ends) >= least - 1e-12).sum())
    return HessianComparison(
        least, satisfied_count, float(compute_modulus(samples[flattest] - offset, samples[flattest] + offset))
    )


def _format_row(example: Example) -> list[Inline]:
    comparison = compare_with_hessians(example)
    above = "fails" if comparison.fails_above_least else "holds"
    return [
        [example.name],
        [f"{comparison.least_eigenvalue:.4g}"],
        [f"holds on {comparison.satisfied_count} of {_PAIRS}"],
        [above],
    ]


def build_section(jobs: int) -> list[Block]:
    header = ("function", "least eigenvalue μ", "at μ, on the pairs", f"{_MARGIN:.1%} above μ, on a short pair")
    return [
        Heading(2, "Real Hessians, both ways"),
        make_paragraph(
            "The limits that link ",
            Code(basic.hessian.id),
            f" to ∇²f ⪰ μI are not machine-checked, so they are tried in floating point, on {_PAIRS} seeded pairs of "
            f"points in dimension {_DIMENSION}. With μ the least eigenvalue of the Hessians at "
            f"{_SAMPLES_PER_SEGMENT} points of each segment, the finite inequality should hold on every pair. With any "
            "larger μ, it should fail on a short pair along that eigenvector.",
        ),
        TableBlock(header, [_format_row(example) for example in EXAMPLES]),
    ]
