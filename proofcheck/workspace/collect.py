"""Collects the claims of lemma modules, documents, directories and the built-in library."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from proofcheck.api.lemma import Lemma
from proofcheck.errors import InputError
from proofcheck.workspace.claims import Claim, Collection, Topic
from proofcheck.workspace.file_search import FileKind, classify_file, list_files
from proofcheck.workspace.internal_errors import INTERNAL_ERROR_LABEL, describe_error
from proofcheck.workspace.modules import find_own_lemmas, run_module

if TYPE_CHECKING:
    from proofcheck.notes import Problem

_MAX_LISTED_FILES = 5


@dataclass(frozen=True)
class ReadOptions:
    """Which files are read, and how."""

    macros: Sequence[Path] = ()
    setting_file: Path | None = None
    overrides: Mapping[Path, str] = field(default_factory=dict)  # unsaved text, by resolved path
    run_python: bool = False  # also run the lemma modules found in a directory
    only_marked: bool = False  # skip named files that have no setting or do not import proofcheck
    allow_empty: bool = False  # a path without claims is no error


type FileReader = Callable[[Path, ReadOptions], Topic]


def load_library() -> Collection:
    """Return the lemmas of the built-in library."""
    from proofcheck.lemmas.topics import TOPICS

    topics = []
    for module in TOPICS:
        path = Path(inspect.getfile(module))
        lemmas = find_own_lemmas(vars(module).values(), path)
        topics.append(_make_module_topic(path.stem, f"lemmas/{path.name}", lemmas, module.__doc__ or ""))
    return Collection(topics, is_library=True)


def read_file(path: Path, options: ReadOptions) -> Topic:
    """Read one document, or run one lemma module, in this process."""
    if not os.path.isfile(path) and Path(os.path.realpath(path)) not in options.overrides:
        raise InputError(f"{path}: there is no such file or directory; check the path")
    if path.suffix.lower() == ".py":
        return _make_module_topic(str(path), str(path), *run_module(path))
    from proofcheck.workspace.documents import read_document_topic

    return read_document_topic(path, options.macros, options.setting_file, options.overrides)


def collect_claims(paths: Sequence[Path], options: ReadOptions, read: FileReader = read_file) -> Collection:
    """Read `paths`. An unusable path does not hide the others, and a file that is reached twice counts once."""
    collector = _Collector(options, read)
    for path in paths:
        collector.add_path(path)
    return collector.build_collection()


class _Collector:
    def __init__(self, options: ReadOptions, read: FileReader) -> None:
        self._options, self._read = options, read
        self._outcomes: dict[str, Topic | str] = {}  # by real path: the topic or the error message
        self._selected: dict[str, Path] = {}  # by real path
        self._skipped_modules: list[Path] = []
        self._skipped_documents: list[Path] = []
        self._errors: list[str] = []

    def add_path(self, path: Path) -> None:
        error_count, skipped_count = len(self._errors), len(self._skipped_modules)
        is_directory = os.path.isdir(path)
        if is_directory:
            files = self._select_files(list_files(path, self._errors), self._options.run_python)
        elif self._options.only_marked and os.path.isfile(path):
            files = self._select_files([path], run_python=True)
        else:
            files = [path]
        has_claims = len(self._skipped_modules) > skipped_count
        for file in files:
            outcome = self._read_once(file)
            has_claims |= isinstance(outcome, str) or bool(outcome.claims) or any(p.is_fatal for p in outcome.problems)
            if self._selected.setdefault(os.path.realpath(file), file) is file and isinstance(outcome, str):
                self._errors.append(outcome)
        if not (has_claims or self._options.allow_empty or len(self._errors) > error_count):
            self._errors.append(f"{path}: there is no claim in it; {_explain_claims(path, is_directory)}")

    def _select_files(self, files: Iterable[Path], run_python: bool) -> list[Path]:
        """Select the files that opt in to proofcheck, or every document with display math if none does."""
        selected, unmarked, has_modules = list[Path](), list[Path](), False
        for file in files:
            kind = classify_file(file)
            if kind is FileKind.LEMMA_MODULE:
                has_modules = True
                (selected if run_python else self._skipped_modules).append(file)
            elif kind is FileKind.MARKED_DOCUMENT or (kind is FileKind.MAIN_DOCUMENT and self._has_setting(file)):
                selected.append(file)
            elif kind is not FileKind.OTHER:
                unmarked.append(file)
        if self._options.only_marked:
            return selected
        if selected or has_modules:
            self._skipped_documents += unmarked
            return selected
        return unmarked

    def _has_setting(self, file: Path) -> bool:
        outcome = self._read_once(file)
        return isinstance(outcome, Topic) and outcome.has_setting

    def _read_once(self, file: Path) -> Topic | str:
        real_path = os.path.realpath(file)
        if real_path not in self._outcomes:
            try:
                self._outcomes[real_path] = self._read(file, self._options)
            except InputError as error:
                self._outcomes[real_path] = str(error)
            except Exception as error:
                self._outcomes[real_path] = f"{file}: {INTERNAL_ERROR_LABEL} while reading it: {describe_error(error)}"
        return self._outcomes[real_path]

    def build_collection(self) -> Collection:
        outcomes = {real_path: self._outcomes[real_path] for real_path in self._selected}
        topics = _drop_included({path: topic for path, topic in outcomes.items() if isinstance(topic, Topic)})
        files = [*self._selected.values(), *(file for topic in topics for file in topic.included)]
        real_paths = set(map(os.path.realpath, files))
        modules, documents = (
            [file for file in dict.fromkeys(skipped) if os.path.realpath(file) not in real_paths]
            for skipped in (self._skipped_modules, self._skipped_documents)
        )
        problems = [problem for topic in topics for problem in topic.problems]
        errors = self._errors + [_format_problem(problem) for problem in problems if problem.is_fatal]
        warnings = [_format_problem(problem) for problem in problems if not problem.is_fatal]
        warnings += [f"{file}: this lemma module was not run; name it, or pass --python to run it" for file in modules]
        if documents:
            names = ", ".join(map(str, documents[:_MAX_LISTED_FILES])) + ", ..." * (len(documents) > _MAX_LISTED_FILES)
            warnings.append(f"documents with no setting were not checked: {names}; name them to check them")
        return Collection([topic for topic in topics if topic.claims], errors, warnings, modules, files)


def _format_problem(problem: Problem) -> str:
    return f"{problem.location}: {problem.message}\n{problem.location.text.strip()}"


def _drop_included(topics: dict[str, Topic]) -> list[Topic]:
    """Drop each file that another one includes. It is checked there, under that document's macros and setting."""
    for real_path in list(topics):
        for included_path in map(os.path.realpath, topics[real_path].included if real_path in topics else ()):
            if included_path != real_path:
                topics.pop(included_path, None)
    return list(topics.values())


def _explain_claims(path: Path, is_directory: bool) -> str:
    if is_directory:
        return "in a directory, proofcheck looks for documents with display math, and .py files that import it"
    if path.suffix.lower() == ".py":
        return "put each lemma(...) in a module-level variable or list"
    return "a claim is a relation in display math"


def _make_module_topic(name: str, file: str, lemmas: Sequence[Lemma], docstring: str) -> Topic:
    title, _, introduction = inspect.cleandoc(docstring).partition("\n")
    claims = [
        Claim(lemma.id, file if Path(lemma.file).name == Path(file).name else lemma.file, lemma.line, lemma)
        for lemma in lemmas
    ]
    return Topic(name, title or file, claims, introduction.strip())
