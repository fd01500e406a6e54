"""The samples of one member of a worst case, in floating point."""

from collections.abc import Sequence
from dataclasses import dataclass

from proofcheck.sdp.program import Floats


@dataclass(frozen=True)
class Samples:
    """One function, operator or set: a row for each point at which it is queried."""

    points: Floats
    slopes: Floats
    values: Floats
    labels: Sequence[str] = ()  # the name of each point, or its number among the unnamed ones
