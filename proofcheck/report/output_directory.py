"""The output directory. A manifest of checksums tells proofcheck's files from the user's, which are never changed.

No file is ever deleted, and a certificate is replaced only by another one for the same statement.
"""

import json
import os
import re
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from errno import ENOSPC
from hashlib import sha256
from pathlib import Path

from proofcheck.errors import InputError, Rejected
from proofcheck.workspace.file_search import MANIFEST
from proofcheck.workspace.worker_process import defer_interrupts

_FILE_NAME = re.compile(r"((certificates|figures|assets)/)?[A-Za-z0-9][A-Za-z0-9._-]*")
_MAX_STEM_LENGTH = 80


class FileNameAllocator:
    """Makes file names from users' text: plain ASCII, and distinct also on a case-insensitive file system."""

    def __init__(self, *reserved: str) -> None:
        self._taken = {"con", "prn", "aux", "nul", *(name.lower() for name in reserved)}

    def make_stem(self, text: str) -> str:
        """Return a stem for `text` that this object has not returned before."""
        letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        base = re.sub(r"[^A-Za-z0-9_]{2,}|[^A-Za-z0-9_.]", "-", letters)[-_MAX_STEM_LENGTH:].strip("-._") or "claim"
        stem, count = base, 1
        while stem.lower() in self._taken:
            count += 1
            stem = f"{base}-{count}"
        self._taken.add(stem.lower())
        return stem


class OutputDirectory:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._checksums = self._read_manifest()

    def is_replaceable(self, name: str) -> bool:
        """Return whether `name` is unused, or is a file that is still as proofcheck wrote it."""
        path = self.root / name
        parent = path.parent
        if parent != self.root and (parent.is_symlink() or (parent.exists() and not parent.is_dir())):
            return False
        if path.is_symlink() or not path.is_file():
            return not os.path.lexists(path)
        with self._translate_errors():
            return _compute_checksum(path.read_bytes()) in self._checksums.get(name, ())

    def require_replaceable(self, names: Iterable[str]) -> None:
        for name in names:
            if not self.is_replaceable(name):
                raise InputError(
                    f"{self.root / name}: something that proofcheck did not write, or that was edited since, is in the "
                    "way; move it, or choose another directory with --out"
                )

    def require_writable(self) -> None:
        """Raise InputError if nothing can be written here. This leaves nothing behind."""
        ancestor = next(path for path in (self.root, *self.root.absolute().parents) if os.path.lexists(path))
        with self._translate_errors(), tempfile.TemporaryFile(dir=ancestor) as file:
            file.write(bytes(4096))

    def write_files(self, files: Mapping[str, str | bytes]) -> None:
        """Write to a staging directory first, so that a full disk or Ctrl-C leaves the old report intact."""
        contents = {name: data.encode() if isinstance(data, str) else data for name, data in sorted(files.items())}
        old_checksums = self._checksums = self._read_manifest()  # another run may have written here meanwhile
        self.require_replaceable(contents)
        with self._translate_errors():
            contents = {**dict(self._list_displaced_certificates(contents)), **contents}
        self.require_replaceable(contents.keys() - files.keys())
        new_checksums = {**old_checksums, **{name: [_compute_checksum(data)] for name, data in contents.items()}}
        # Until the last file is moved, both the old and the new content of each count as proofcheck's.
        both_checksums = {name: old_checksums.get(name, []) + sums for name, sums in new_checksums.items()}
        writes = [(MANIFEST, _format_manifest(both_checksums)), *contents.items()]
        writes.append((MANIFEST, _format_manifest(new_checksums)))
        with self._translate_errors():
            self.root.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".proofcheck-", dir=self.root) as staging_directory:
                for index, (_, data) in enumerate(writes):
                    Path(staging_directory, str(index)).write_bytes(data)
                for name in contents:
                    (self.root / name).parent.mkdir(exist_ok=True)
                with defer_interrupts():
                    for index, (name, _) in enumerate(writes):
                        Path(staging_directory, str(index)).replace(self.root / name)
        self._checksums = new_checksums

    def _list_displaced_certificates(self, contents: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
        """Yield a new name for each stored certificate that one for another statement is about to replace."""
        for name, new_data in contents.items():
            if name.startswith("certificates/") and (self.root / name).is_file():
                old_data = (self.root / name).read_bytes()
                checksum = _compute_checksum(old_data)
                if checksum != _compute_checksum(new_data) and not _is_same_statement(old_data, new_data):
                    yield f"{name.removesuffix('.json')}--{checksum[:12]}.json", old_data

    def _read_manifest(self) -> dict[str, list[str]]:
        path = self.root / MANIFEST
        if not os.path.lexists(path):
            return {}
        with self._translate_errors(), suppress(json.JSONDecodeError, UnicodeError, RecursionError):
            data = json.loads(path.read_bytes())
            if isinstance(data, dict) and all(_FILE_NAME.fullmatch(n) and isinstance(data[n], list) for n in data):
                return {name: list(map(str, checksums)) for name, checksums in data.items()}
        raise InputError(
            f"{path}: this is not the list of files that proofcheck wrote; choose another directory with --out"
        )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            fix = "free some space, or " * (error.errno == ENOSPC) + "choose another directory with --out"
            raise InputError(f"{self.root}: the reports cannot be written there ({error.strerror}); {fix}") from None


def _is_same_statement(old_data: bytes, new_data: bytes) -> bool:
    from proofcheck.store.files import decode_certificate

    with suppress(InputError, Rejected, UnicodeError):
        old, new = decode_certificate(old_data.decode()), decode_certificate(new_data.decode())
        return (old.statement, old.verdict) == (new.statement, new.verdict)
    return False


def _compute_checksum(data: bytes) -> str:
    # git may have changed the line endings of a committed report.
    return sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def _format_manifest(checksums: Mapping[str, list[str]]) -> bytes:
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(checksums[name])}" for name in sorted(checksums))
    return f"{{\n{rows}\n}}\n".encode()
