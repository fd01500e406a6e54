"""Finds the files in a directory that are meant for proofcheck, without running or parsing any."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

MANIFEST = ".proofcheck-files.json"  # lists the files that proofcheck wrote in an output directory

_IGNORED_DIRECTORIES = ("__pycache__", "node_modules", "site-packages")
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_PROOFCHECK_IMPORT = re.compile(rb"^\W*(from|import([ \t]+[\w. ]+,)*)[ \t]+proofcheck\b", re.MULTILINE)
_SETTING_COMMENT = re.compile(rb"(<!--+(\s|\\n|\",\s*\")*+|%[ \t]*+)proofcheck\b", re.IGNORECASE)
_INCLUDE = re.compile(rb"\\(input|include|subfile|(sub)?import|InputIf)|\{\{<\s*include\b|\{include\}")
_DISPLAY = re.compile(rb"\$\$|\\\[|\\begin\s*\{(equation|align|flalign|gather|multline|eqnarray)|(```|:::)\{?math\b")
_TEST_MODULE = re.compile(r"test_.*\.py|.*_test\.py|conftest\.py")


class FileKind(Enum):
    LEMMA_MODULE = auto()  # a Python file that imports proofcheck
    MARKED_DOCUMENT = auto()  # has a setting comment, or cannot be opened and so may have one
    MAIN_DOCUMENT = auto()  # has no setting comment, but includes files that may have one
    UNMARKED_DOCUMENT = auto()  # has display math and no setting comment
    OTHER = auto()


def walk_directory(directory: Path, errors: list[str]) -> Iterator[tuple[Path, list[str]]]:
    """Yield each directory below `directory` with its file names, except hidden ones and Python environments."""

    def record_error(error: OSError) -> None:
        errors.append(f"{error.filename}: cannot be read ({error.strerror}); check its permissions")

    for parent, subdirectories, names in directory.walk(on_error=record_error):
        subdirectories[:] = sorted(name for name in subdirectories if not _is_ignored(parent / name))
        yield parent, sorted(name for name in names if not name.startswith("."))


def list_files(directory: Path, errors: list[str]) -> Iterator[Path]:
    """Yield the files of `walk_directory` in order, except the pages of proofcheck's own reports."""
    for parent, names in walk_directory(directory, errors):
        generated_names: set[str] = set()
        with suppress(OSError, ValueError, TypeError, RecursionError):
            generated_names = set(json.loads((parent / MANIFEST).read_bytes()))
        yield from (parent / name for name in names if name not in generated_names)


def _is_ignored(directory: Path) -> bool:
    is_environment = any(os.path.exists(directory / marker) for marker in _ENVIRONMENT_MARKERS)
    return directory.name.startswith(".") or directory.name in _IGNORED_DIRECTORIES or is_environment


def classify_file(path: Path) -> FileKind:
    """Classify a file that the user did not name, by its suffix and a search of its bytes."""
    from proofcheck.notes import SUFFIXES

    suffix = path.suffix.lower()
    if suffix not in (".py", *SUFFIXES) or not os.path.isfile(path) or _TEST_MODULE.fullmatch(path.name):
        return FileKind.OTHER
    try:
        # Without its NUL bytes a UTF-16 file matches too, and the reader then rejects it with the reason.
        content = path.read_bytes().replace(b"\0", b"")
    except OSError:
        return FileKind.LEMMA_MODULE if suffix == ".py" else FileKind.MARKED_DOCUMENT
    if suffix == ".py":
        return FileKind.LEMMA_MODULE if _PROOFCHECK_IMPORT.search(content) else FileKind.OTHER
    if _SETTING_COMMENT.search(content):
        return FileKind.MARKED_DOCUMENT
    if _INCLUDE.search(content):
        return FileKind.MAIN_DOCUMENT
    return FileKind.UNMARKED_DOCUMENT if _DISPLAY.search(content) else FileKind.OTHER
