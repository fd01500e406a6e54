"""Messages and the progress counter, on standard error. Standard output is reserved for the results."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from proofcheck.workspace.claims import Collection


def print_message(message: str, level: str = "error") -> None:
    """Print `message` after `level`, with its control characters escaped."""
    from proofcheck.report.plain import escape_controls

    first, *rest = map(escape_controls, message.splitlines() or [""])
    print(f"{level}: {first}", *(f"   |  {line}" for line in rest), sep="\n", file=sys.stderr, flush=True)


def print_collection_messages(collection: Collection) -> None:
    for warning in collection.warnings:
        print_message(warning, "warning")
    for error in collection.errors:
        print_message(error)


def is_colour_enabled() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


class ProgressLine:
    """A counter that overwrites its own line, shown only if standard error is a terminal."""

    def __init__(self, label: str, total: int) -> None:
        self._label, self._total, self._width = label, total, 0
        self._is_shown = sys.stderr.isatty()
        self.count = 0

    def draw_line(self) -> None:
        self._write_line(f"{self._label} {self.count}/{self._total}")

    def clear_line(self) -> None:
        self._write_line("")

    def _write_line(self, text: str) -> None:
        if self._is_shown:
            print(f"\r{'':{self._width}}\r{text}", end="", file=sys.stderr, flush=True)
            self._width = len(text)


@contextmanager
def show_progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call as each of `total` items ends."""
    line = ProgressLine(label, total)

    def advance_counter() -> None:
        line.count += 1
        line.draw_line()

    line.draw_line()
    try:
        yield advance_counter
    finally:
        line.clear_line()
