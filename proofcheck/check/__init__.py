"""Runs the three checks on a lemma and combines them into a verdict."""

from typing import TYPE_CHECKING, Any

from proofcheck.check.options import Options
from proofcheck.check.result import Result, Verdict

if TYPE_CHECKING:
    from proofcheck.check.pipeline import decide

__all__ = ["Options", "Result", "Verdict", "decide"]


def __getattr__(name: str) -> Any:
    """Import `decide` on first use: it loads the solvers, which a run on cached results does not need."""
    if name != "decide":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from proofcheck.check.pipeline import decide

    return decide
