"""Errors in proofcheck itself. Every output format shows them, and none is reported as a verdict."""

import traceback
from pathlib import Path

INTERNAL_ERROR_LABEL = "INTERNAL ERROR"


def describe_error(error: BaseException) -> str:
    """Return the type, message and innermost location of `error` on one line."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}:{frame.lineno})"
