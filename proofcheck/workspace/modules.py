"""Runs a Python module and finds its lemmas."""

import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from proofcheck.api.lemma import Lemma
from proofcheck.errors import InputError


def run_module(path: Path) -> tuple[list[Lemma], str]:
    """Run the file at `path`, and return its lemmas and docstring. Like a script, it can import sibling modules."""
    root, package_names = path.resolve().parent, list[str]()
    while (root / "__init__.py").is_file() and root != root.parent:
        package_names.insert(0, root.name)
        root = root.parent
    with _extend_import_path(root, path.resolve().parent), redirect_stdout(sys.stderr):
        try:
            namespace = runpy.run_path(str(path), run_name=".".join([*package_names, "__proofcheck__"]))
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(_format_module_error(error, path)) from None
        docstring = namespace.get("__doc__")
        return find_own_lemmas(namespace.values(), path), docstring if isinstance(docstring, str) else ""


def find_own_lemmas(values: Iterable[object], path: Path) -> list[Lemma]:
    """Return each lemma among a module's `values` once, except those that it imported from another module."""
    lemmas = _find_lemmas(values)
    module_path = path.resolve()
    if any(Path(lemma.file).resolve() != module_path for lemma in lemmas):
        namespaces = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
        imported_ids = {id(lemma) for namespace in namespaces for lemma in _find_lemmas(list(namespace.values()))}
        lemmas = [
            lemma for lemma in lemmas if id(lemma) not in imported_ids or Path(lemma.file).resolve() == module_path
        ]
    lemmas_by_id: dict[str, Lemma] = {}
    for lemma in lemmas:
        first = lemmas_by_id.setdefault(lemma.id, lemma)
        if first != lemma:
            raise InputError(f"{path}:{lemma.line}: the id '{lemma.id}' is taken at line {first.line}; rename one")
    return list(lemmas_by_id.values())


def _find_lemmas(values: Iterable[object]) -> list[Lemma]:
    lemmas: list[Lemma] = []
    visited_ids: set[int] = set()
    stack = list(values)[::-1]
    while stack:
        value = stack.pop()
        if id(value) not in visited_ids:
            visited_ids.add(id(value))
            match value:
                case Lemma():
                    lemmas.append(value)
                case list() | tuple():
                    stack.extend(reversed(value))
                case dict():
                    stack.extend(reversed(list(value.values())))
    return lemmas


@contextmanager
def _extend_import_path(*directories: Path) -> Iterator[None]:
    """On exit, unload the modules imported from `directories`: another directory may have modules of those names."""
    search_path, loaded_names, dont_write_bytecode = list(sys.path), set(sys.modules), sys.dont_write_bytecode
    sys.path[:0] = map(str, directories)
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = search_path, dont_write_bytecode
        for name in set(sys.modules) - loaded_names:
            package = name.partition(".")[0]
            is_local = any((root / package).is_dir() or (root / f"{package}.py").is_file() for root in directories)
            if is_local and package not in loaded_names:
                del sys.modules[name]


def _format_module_error(error: BaseException, path: Path) -> str:
    if isinstance(error, SyntaxError):
        return f"{error.filename or path}:{error.lineno or 1}: this is not valid Python: {error.msg}"
    message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SystemExit):
        message = 'the module exits while it is loaded; put that call under `if __name__ == "__main__":`'
    line_numbers = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    # The source line is not quoted, because it may end in a private comment.
    return f"{path}:{line_numbers[-1]}: {message}" if line_numbers else f"{path}: {message}"
