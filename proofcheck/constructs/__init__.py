"""Notions that are defined by expansion into the core operations, so that the kernel needs no rule for them.

A module holds one construct: its signature (the checks of its arguments), its Python builder, its expansion and, if it
is an expression with a notation of its own, how it is printed.
"""

from proofcheck.api.definitions import assuming
from proofcheck.constructs.blocks import block_smooth, coordinate_blocks
from proofcheck.constructs.bregman import bregman_divergence, bregman_gradient, bregman_prox, relatively_smooth
from proofcheck.constructs.custom_classes import own_class, within_ball
from proofcheck.constructs.displacement import least_displaced_point
from proofcheck.constructs.growth_conditions import error_bound, restricted_secant
from proofcheck.constructs.inexact_oracles import epsilon_subgradient, inexact, inexact_prox
from proofcheck.constructs.line_search import exact_search
from proofcheck.constructs.linear_minimization import linear_minimizer, tilted_minimizer
from proofcheck.constructs.moments import variance
from proofcheck.constructs.transposition import adjoint

__all__ = [
    "adjoint",
    "assuming",
    "block_smooth",
    "bregman_divergence",
    "bregman_gradient",
    "bregman_prox",
    "coordinate_blocks",
    "epsilon_subgradient",
    "error_bound",
    "exact_search",
    "inexact",
    "inexact_prox",
    "least_displaced_point",
    "linear_minimizer",
    "own_class",
    "relatively_smooth",
    "restricted_secant",
    "tilted_minimizer",
    "variance",
    "within_ball",
]
