"""Standard output and error that never raise, so that a closed pipe or a full disk does not cost the report."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import TextIO, cast


class GuardedStream(io.TextIOBase):
    """Forwards to `stream`, and after a failed write records the `error` and discards all further text."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def write(self, text: str) -> int:
        with self._record_error():
            self._stream.write("" if self.error else text)
        return len(text)

    def flush(self) -> None:
        with self._record_error(), suppress(ValueError):  # it is flushed again when collected, maybe after `stream`
            self._stream.flush()

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    @contextmanager
    def _record_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = self.error or error
            # Python would otherwise fail again as it flushes the stream at exit.
            with suppress(OSError), open(os.devnull, "wb") as null:
                os.dup2(null.fileno(), self.fileno())


@contextmanager
def guard_streams() -> Iterator[GuardedStream]:
    """Guard standard output and error, and yield the former. Unless one is a terminal, it is written as UTF-8."""
    for descriptor in (0, 1, 2):
        try:
            os.fstat(descriptor)
        except OSError:
            # Occupy the closed descriptor, or the next pipe or file would get its number. Writing to it still fails.
            os.set_inheritable(os.open(os.devnull, os.O_WRONLY if descriptor == 2 else os.O_RDONLY), True)
    streams = []
    for descriptor, inherited in ((1, sys.stdout), (2, sys.stderr)):
        stream = inherited or open(descriptor, "w", closefd=False)  # noqa: SIM115
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
        streams.append(GuardedStream(stream))
    output, errors = streams
    with redirect_stdout(cast(TextIO, output)), redirect_stderr(cast(TextIO, errors)):
        try:
            yield output
        finally:
            output.flush()
            errors.flush()


def is_output_lost() -> bool:
    """Return whether a write to the guarded standard output has failed."""
    return getattr(sys.stdout, "error", None) is not None
