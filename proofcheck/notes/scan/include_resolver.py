"""Walks a document and the files of its project that it includes, in reading order."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, overload

from proofcheck.errors import InputError
from proofcheck.notes.limits import MAX_INCLUDES, MAX_NESTING
from proofcheck.notes.scan.definitions import PACKAGES, mark_as_defaults
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.markdown_scanner import MarkdownScanner
from proofcheck.notes.scan.scanner import Directive, Display, Include, Omission, Prose
from proofcheck.notes.scan.source import MARKDOWN_SUFFIXES, TEX_SUFFIXES, Problem, Source, Unreadable, load_sources
from proofcheck.notes.scan.tex_scanner import TexScanner, TexState

_MACROS_STATEMENT = re.compile(r"\s*macros\s+(.*\S)\s*")
_GENERATED_FILES = re.compile(
    r".*\.(?:pgf|tikz|pdf_tex|eps_tex|pdf_t|bbl|toc|aux)|glyphtounicode(?:\.tex)?|xy|epsf|amssym(?:\.\w+)?"
)
_DOCUMENT_START = re.compile(r"^[^%\n]*?(\\begin\s*\{document\})", re.MULTILINE)
# The text is the source's, with block quote markers blanked. A problem is unread text that may hold hypotheses.
type Step = tuple[Source, str, Directive | Display | Unreadable | Problem]
type ProseStep = tuple[Source, str, Directive | Display | Prose | Unreadable | Problem]


class _DocumentReached(Exception):
    """A file of macros includes the document, so its later definitions are not in force there."""


class IncludeResolver:
    """`overrides` maps resolved paths to unsaved text, which replaces the contents of those files."""

    def __init__(
        self, path: Path, macro_files: Sequence[Path] = (), overrides: Mapping[Path, str] | None = None
    ) -> None:
        self.macros = Macros()
        self.problems: list[Problem] = []
        self.included: list[Path] = []
        self._overrides = overrides or {}
        self._state = TexState(self.macros, lambda name: self._locate_file([name, f"{name}.tex"]) is not None)
        directory = path.resolve().parent
        self._project = next(
            (ancestor for ancestor in (directory, *directory.parents) if (ancestor / ".git").exists()), directory
        )
        self._open_files = [path]
        self._import_directories = [path.parent]
        self._macro_file_names = {file.name for file in macro_files}
        self._is_reading_macros = False
        for file in macro_files:
            self._open_files.append(file)
            self._read_macros(self.load(file))
            del self._open_files[1:]
        if macro_files:
            mark_as_defaults(self.macros)

    def load(self, path: Path) -> list[Source]:
        return load_sources(path, self._overrides.get(path.resolve()))

    @overload
    def walk(self, sources: list[Source]) -> Iterator[Step]: ...
    @overload
    def walk(self, sources: list[Source], with_prose: Literal[True]) -> Iterator[ProseStep]: ...
    def walk(self, sources: list[Source], with_prose: bool = False) -> Iterator[ProseStep]:
        """Yield the events of `sources` and of the files that they include. `macros` is current at each of them."""
        return (step for step in self._walk_sources(sources) if with_prose or not isinstance(step[2], Prose))

    def _walk_sources(self, sources: list[Source], offset: int = 0) -> Iterator[ProseStep]:
        for source in sources:
            scanner = (
                TexScanner(source.normalized_text, self._state)
                if source.is_tex
                else MarkdownScanner(source, self.macros)
            )
            scanner.offset = offset
            list(scanner.skip_from(0))
            try:
                for event in scanner:
                    if isinstance(event, Include):
                        yield from self._include_file(source, event)
                    elif isinstance(event, Omission):
                        yield from self._report_problem(source, event.message, event.start, event.end)
                    elif isinstance(event, Directive) and (
                        match := _MACROS_STATEMENT.fullmatch(scanner.text, event.start, event.end)
                    ):
                        steps = self._include_file(source, Include(match[1].strip("`\"'"), ".tex", *match.span(1)))
                        yield from (step for step in steps if isinstance(step[2], Problem))
                    else:
                        yield source, scanner.text, event
            except Unreadable as error:
                raise InputError(f"{source.locate(error.start, error.end)}: {error}") from None

    def _read_macros(self, sources: list[Source]) -> None:
        """Take the definitions of `sources`. The files that they include are not part of the document."""
        saved = self._is_reading_macros, len(self.included), len(self._import_directories)
        self._is_reading_macros = True
        try:
            for _ in self._walk_sources(sources):
                pass
        except _DocumentReached:
            self._state.conditionals.clear()
        self._is_reading_macros = saved[0]
        del self.included[saved[1] :], self._import_directories[saved[2] :]

    def _report_problem(self, source: Source, message: str, start: int, end: int) -> Iterator[ProseStep]:
        self.problems.append(Problem(message, source.locate(start, end), is_fatal=not self._is_reading_macros))
        yield source, source.text, self.problems[-1]

    def _locate_file(self, names: Sequence[str], prefer_sibling: bool = False) -> Path | None:
        siblings = [self._open_files[-1].parent]
        imports = self._import_directories[::-1]
        directories = [*(siblings + imports if prefer_sibling else imports + siblings), self._project]
        candidates = [directory / name for directory in directories for name in names if len(name) < 250]
        candidates += [self._project / name.lstrip("/") for name in names if name.startswith("/") and len(name) < 250]
        return next((candidate for candidate in candidates if os.path.isfile(candidate)), None)

    def _include_file(self, source: Source, include: Include) -> Iterator[ProseStep]:
        directory = self._import_directories[-1 if include.is_relative else 0] / (include.directory or "")
        name = include.name if include.directory is None else os.path.abspath(directory / include.name)
        names = [name + suffix for suffix in (include.suffix, "", ".sty")] if include.suffix else [name]
        is_package = include.suffix in (".sty", ".cls")
        path = self._locate_file(names[:1] if is_package else names, prefer_sibling=not include.suffix)
        if path is None and is_package:
            if include.name in PACKAGES:
                self._read_macros([Source(Path("package.sty"), PACKAGES[include.name])])
                mark_as_defaults(self.macros)
            return
        if len(self.included) + len(self.problems) >= MAX_INCLUDES or len(self._open_files) > MAX_NESTING:
            message = f"the document includes more than the limit of {MAX_INCLUDES} files, {MAX_NESTING} deep; split it"
            raise Unreadable(message, include.start, include.end)
        if path is None or (reason := self._check_file(path.resolve(), include)):
            is_supplied = not self._macro_file_names.isdisjoint(Path(name).name for name in names)
            if not (is_supplied or _GENERATED_FILES.fullmatch(include.name)):
                reason = "was not found; check its path, or pass the file with --macros" if path is None else reason
                yield from self._report_problem(source, f"'{include.name}' {reason}", include.start, include.end)
            return
        if any(path.resolve() == other.resolve() for other in self._open_files):
            if self._is_reading_macros and path.resolve() == self._open_files[0].resolve():
                raise _DocumentReached
            message = f"'{include.name}' includes itself, and was read only once; remove the cycle"
            self.problems.append(Problem(message, source.locate(include.start, include.end)))
            return
        if not (is_package and path in self.included):
            is_import = include.directory is not None or include.part != "all"
            yield from self._walk_file(path, include, (directory if include.directory else path.parent, is_import))

    def _walk_file(self, path: Path, include: Include, directory: tuple[Path, bool]) -> Iterator[ProseStep]:
        if path.is_absolute() and not self._open_files[0].is_absolute():
            path = Path(os.path.relpath(path))
        path = path if path.is_symlink() else Path(os.path.normpath(path))
        depth, import_depth = len(self._open_files), len(self._import_directories)
        self._open_files.append(path)
        self._import_directories += [directory[0]] * directory[1]
        sources = self.load(path)
        body = _DOCUMENT_START.search(sources[0].text) if include.part != "all" else None
        if include.part == "preamble":
            self._read_macros([replace(sources[0], text=sources[0].text[: body.start(1) if body else None])])
        else:
            self.included.append(path)
            closer = f"file {depth}"
            if body:
                self.macros.open_scope(closer)
            yield from self._walk_sources(sources, body.start(1) if body else 0)
            self.macros.close_scope(closer)
        del self._open_files[depth:], self._import_directories[import_depth:]

    def _check_file(self, path: Path, include: Include) -> str:
        """Return the reason why `path` may not be included, or an empty string."""
        if not path.is_relative_to(self._project):
            return "lies outside the document's project, and was not read; move it there, or pass it with --macros"
        if path.suffix.lower() not in TEX_SUFFIXES + MARKDOWN_SUFFIXES * (not include.suffix):
            return "is not a TeX or Markdown file, and was not read; give it the suffix .tex, .sty or .md"
        return ""
