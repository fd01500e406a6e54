"""Irrational numbers that can cancel: each is a ball together with the arithmetic that made it.

The ball settles signs. Where it holds an integer, the arithmetic is expanded to see whether it is that number, so
(1 − τ) + τ is exactly 1. Like a ball, such a number compares true only when that is certain.
"""

from proofcheck.kernel.real.number import Real, apply_function, to_balls
from proofcheck.kernel.real.trees import MAX_BITS, Stored, create_number_decoder, encode_number

__all__ = ["MAX_BITS", "Real", "Stored", "apply_function", "create_number_decoder", "encode_number", "to_balls"]
