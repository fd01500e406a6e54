"""A plot in a file of the user's choosing. It ends in its own checksum, which tells it from the user's files."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from proofcheck.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = ("svg", "png", "pdf")
_OMITTED_METADATA = {"png": ("Software",), "pdf": ("Creator", "Producer", "CreationDate")}
_MAX_BYTES = 2**26  # far above the size of any plot


def _make_checksum_trailer(content: bytes) -> bytes:
    """Return an SVG comment. In PNG and PDF it follows the end marker, so viewers ignore it."""
    return f"<!-- proofcheck {sha256(content).hexdigest()} -->\n".encode()


@dataclass(frozen=True)
class PlotFile:
    path: Path
    force: bool = False

    @property
    def _format(self) -> str:
        return self.path.suffix[1:].lower()

    def require_writable(self) -> None:
        """Raise InputError if `write_figure` would, as far as that can be known in advance."""
        if self._format not in _FORMATS:
            raise InputError(f"{self.path}: a plot's name ends in .svg, .png or .pdf")
        with self._translate_errors():
            if os.path.lexists(self.path) and not self.path.is_file():
                raise InputError(f"{self.path}: something other than a file is there; choose another name")
            if self.path.exists() and not (self.force or self._has_valid_trailer()):
                raise InputError(
                    f"{self.path}: a file that proofcheck did not write, or that was edited since, is in the way; "
                    "choose another name, or replace it with --force"
                )
            tempfile.TemporaryFile(dir=self.path.resolve().parent).close()

    def _has_valid_trailer(self) -> bool:
        content = self.path.read_bytes() if self.path.stat().st_size < _MAX_BYTES else b""
        length = len(_make_checksum_trailer(b""))
        return content[-length:] == _make_checksum_trailer(content[:-length])

    def write_figure(self, figure: Figure) -> None:
        content, target = self._render_figure(figure), self.path.resolve()
        self.require_writable()
        with (
            self._translate_errors(),
            tempfile.TemporaryDirectory(prefix=".proofcheck-", dir=target.parent) as staging_directory,
        ):
            Path(staging_directory, "plot").write_bytes(content + _make_checksum_trailer(content))
            Path(staging_directory, "plot").replace(target)

    def _render_figure(self, figure: Figure) -> bytes:
        from proofcheck.report.drawing import render_svg

        if self._format == "svg":
            return render_svg(figure).encode()
        buffer = BytesIO()
        figure.savefig(buffer, format=self._format, dpi=150, metadata=dict.fromkeys(_OMITTED_METADATA[self._format]))
        return buffer.getvalue()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            fix = "choose another path with --plot"
            raise InputError(f"{self.path}: the plot cannot be written there ({error.strerror}); {fix}") from None
