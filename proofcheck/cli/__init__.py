"""The command line. This module imports almost nothing, so that Ctrl-C is handled from the first moment."""

import sys
from collections.abc import Sequence
from contextlib import suppress

__all__ = ["main"]

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default the process's own arguments, and return its exit status."""
    try:
        from proofcheck.cli.dispatch import run_command_line

        return run_command_line(argv)
    except KeyboardInterrupt:
        with suppress(OSError, AttributeError, KeyboardInterrupt):  # standard error may be full or closed
            sys.stderr.write("error: interrupted; nothing is left half written\n")
        return _INTERRUPTED
