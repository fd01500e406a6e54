"""Certificates for many samples at fixed parameters, checked with whole matrices and not one fact at a time.

The goal less the multiples of the facts must have no function values left, a constant of the right sign, and a
positive semidefinite matrix S of inner products. S is shown to vanish, exactly, along some directions. On the other
atoms, an integer matrix W makes WᵀSW strictly diagonally dominant, which is checked in ball arithmetic.
"""

from proofcheck.kernel.matrix_certificate.check import check_matrix_certificate
from proofcheck.kernel.matrix_certificate.data import MatrixCertificate
from proofcheck.kernel.matrix_certificate.facts import get_matrix_fact, is_plain_condition, list_matrix_blocks

__all__ = [
    "MatrixCertificate",
    "check_matrix_certificate",
    "get_matrix_fact",
    "is_plain_condition",
    "list_matrix_blocks",
]
