"""Finding and shrinking counterexamples. Everything here only proposes: the kernel confirms."""

from proofcheck.refute.adversary import SearchResult, Suspect, find_witness, search_counterexample
from proofcheck.refute.description import describe_instance
from proofcheck.refute.shrinking import measure_complexity, shrink_instance
from proofcheck.refute.tables import anchor_tables, interpolate_tables, tabulate_members

__all__ = [
    "SearchResult",
    "Suspect",
    "anchor_tables",
    "describe_instance",
    "find_witness",
    "interpolate_tables",
    "measure_complexity",
    "search_counterexample",
    "shrink_instance",
    "tabulate_members",
]
