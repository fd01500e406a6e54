"""Reads a document into lemmas, one for each relation sign in its displays."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from proofcheck.errors import InputError
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.notes.document_comments import CommentReader
from proofcheck.notes.document_model import Document, Reading
from proofcheck.notes.document_steps import (
    Comment,
    DisplayStep,
    ProseStep,
    SettingBlock,
    Step,
    UnreadStep,
    collect_steps,
    read_setting_file,
)
from proofcheck.notes.scan.include_resolver import IncludeResolver
from proofcheck.notes.scan.source import Problem, Source

if TYPE_CHECKING:
    from proofcheck.notes.infer.reader import InferenceReader

SUFFIXES = (".md", ".markdown", ".qmd", ".rmd", ".txt", ".tex", ".ipynb")


def read_document(
    path: Path,
    macros: Sequence[Path] = (),
    setting_file: Path | None = None,
    overrides: Mapping[Path, str] | None = None,
) -> Document:
    """Read the document at `path`.

    `macros` are further files of macros. `setting_file` holds statements that correct what is inferred. `overrides`
    maps resolved paths to unsaved text, which replaces the contents of those files.
    """
    walker = IncludeResolver(path, macros, overrides)
    steps = collect_steps(walker, walker.load(path))
    blocks = read_setting_file(walker, setting_file) if setting_file else []
    return _DocumentReader(path, walker, steps).read_steps(blocks)


def read_relation(tex: str, setting: str = "") -> Statement:
    """Return the statement that the relation `tex` makes under `setting`, which has one statement on each line."""
    path = Path("relation.md")
    walker = IncludeResolver(path)
    steps = collect_steps(walker, [Source(path, f"<!-- proofcheck\n{setting}\n-->\n$$ {tex} $$\n")])
    document = _DocumentReader(path, walker, steps, may_infer=False).read_steps([])
    for problem in (*document.problems, *(reading.problem for reading in document.relations)):
        if problem is not None:
            raise InputError(problem.message)
    if len(document.relations) != 1 or document.relations[0].lemma is None:
        raise InputError(f"expected one relation, found {len(document.relations)}")
    return document.relations[0].lemma.statement


class _DocumentReader:
    def __init__(self, path: Path, walker: IncludeResolver, steps: list[Step], may_infer: bool = True) -> None:
        self._path, self._walker, self._steps = path, walker, steps
        self._has_setting = any(
            isinstance(step, Comment) or (isinstance(step, DisplayStep) and step.comments) for step in steps
        )
        self._is_inferring = may_infer and not self._has_setting
        self._comment_reader = CommentReader()
        self._inference_reader: InferenceReader | None = None
        self._corrections: list[Comment] = []  # the comments since the last `reset`
        self._omission: Problem | None = None

    def _get_inference_reader(self) -> InferenceReader:
        if self._inference_reader is None:
            from proofcheck.notes.infer.reader import InferenceReader

            self._inference_reader = InferenceReader(self._steps)
        return self._inference_reader

    def read_steps(self, blocks: list[SettingBlock]) -> Document:
        readings: list[Reading] = []
        inserted: dict[int, list[Comment]] = {}
        for block in blocks:
            inserted.setdefault(self._find_step(block.position), []).extend(block.comments)
        waiting: list[Comment] = []  # from the setting file; they take the macros of the next display
        for index, step in enumerate(self._steps):
            waiting += inserted.get(index, ())
            if isinstance(step, Comment):
                self._add_comment(step)
            elif isinstance(step, DisplayStep):
                for comment in waiting:
                    self._add_comment(replace(comment, macros=step.macros))
                waiting = []
                readings += self._read_display(step)
            elif isinstance(step, UnreadStep) and step.is_omission:
                self._omission = self._omission or step.problem
            elif isinstance(step, UnreadStep):
                readings.append(Reading("", step.problem.location, problem=step.problem))
        if not self._is_inferring:
            self._comment_reader.retry_pending()
        inferred = self._inference_reader
        problems = (*self._walker.problems, *self._comment_reader.problems, *(inferred.problems if inferred else ()))
        spelling = self._comment_reader.spelling | (inferred.spelling if inferred else {})
        included = tuple(self._walker.included)
        return Document(self._path, _number_readings(readings), problems, spelling, included, self._has_setting)

    def _add_comment(self, comment: Comment) -> None:
        if comment.keyword == "infer":
            if not self._is_inferring:
                self._is_inferring = True
                self._comment_reader.discard_pending()
            return
        if comment.keyword == "reset":
            self._is_inferring, self._corrections, self._omission = False, [], None
        else:
            self._corrections.append(comment)
        if not self._is_inferring:
            self._comment_reader.add_comment(comment)

    def _read_display(self, step: DisplayStep) -> list[Reading]:
        if self._is_inferring:
            readings = self._get_inference_reader().read_display(step, self._corrections, self._omission)
        else:
            readings = self._comment_reader.read_display(step, self._omission)
        self._corrections += step.comments
        if readings or any(comment.keyword == "skip" for comment in self._corrections):
            self._corrections = [one for one in self._corrections if not one.is_transient and one.keyword != "skip"]
        return readings

    def _find_step(self, position: Comment | None) -> int:
        """Return the index of the first step that ends at or after `position`: a line, FILE:LINE or a label."""
        if position is None:
            return 0
        match = re.fullmatch(r"(?:(.*\.\w+):)?(\d{1,9})", position.statement)
        if match:
            name, line = match[1] or str(self._path), int(match[2])
        elif place := self._get_inference_reader().analysis.find_label(position.statement):
            name, line = place.file, place.line
        else:
            message = f"{self._path} has no label '{position.statement}'; write `at LABEL`, `at LINE` or `at FILE:LINE`"
            raise InputError(f"{position.location}: {message}")
        parts = Path(name).parts
        for index, step in enumerate(self._steps):
            if isinstance(step, DisplayStep | ProseStep) and step.source.path.parts[-len(parts) :] == parts:
                end = step.spans[-1][1] if isinstance(step, DisplayStep) else step.end - 1
                if step.source.locate(end, end).line >= line:
                    return index
        raise InputError(f"{position.location}: the document has no text at or after {name}:{line}; check the position")


def _number_readings(readings: list[Reading]) -> tuple[Reading, ...]:
    """Name each reading after its line, adding #2, #3, ... where a line has several."""
    counts: Counter[str] = Counter()
    numbered = []
    for reading in readings:
        line = f"{reading.location.file}:{reading.location.line}"
        counts[line] += 1
        name = line + (f"#{counts[line]}" if counts[line] > 1 else "")
        name += f" (cell {reading.location.cell})" if reading.location.cell else ""
        numbered.append(replace(reading, id=name, lemma=reading.lemma and replace(reading.lemma, id=name)))
    return tuple(numbered)
