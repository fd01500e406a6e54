"""Worst cases, tightness and best constants."""

from proofcheck.pep.numeric.best import best_value, estimate
from proofcheck.pep.numeric.decision import Decision, decide, margin, sdp_counterexample
from proofcheck.pep.numeric.enclosure import Enclosure
from proofcheck.pep.numeric.worst_case import bound_on, worst_case

__all__ = [
    "Decision",
    "Enclosure",
    "best_value",
    "bound_on",
    "decide",
    "estimate",
    "margin",
    "sdp_counterexample",
    "worst_case",
]
