"""Restricts a collection to the claims on given line ranges (`--lines FILE:A-B`)."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from proofcheck.errors import InputError
from proofcheck.workspace.claims import Claim, Collection, list_claims

_LINE_RANGE = re.compile(r"(?P<file>.+):(?P<first>[0-9]{1,9})(?:-(?P<last>[0-9]{1,9}))?", re.DOTALL)


@dataclass(frozen=True)
class LineRange:
    """Lines `first` to `last` of `file`, inclusive and 1-based."""

    file: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.file}:{self.first}-{self.last}"


def parse_line_range(text: str) -> LineRange:
    """Parse `FILE:A-B` or `FILE:A`."""
    match = _LINE_RANGE.fullmatch(text)
    if match is None:
        raise InputError(f"--lines {text}: expected FILE:FIRST-LAST or FILE:LINE, such as notes.tex:40-75")
    first, last = int(match["first"]), int(match["last"] or match["first"])
    if not 1 <= first <= last:
        raise InputError(f"--lines {text}: expected 1 <= FIRST <= LAST, got {first} and {last}")
    return LineRange(match["file"], first, last)


def select_lines(collection: Collection, ranges: Sequence[LineRange]) -> Collection:
    """Keep the claims that lie in one of `ranges`, or all if there is none. A kept claim can still cite the others."""
    if not ranges:
        return collection
    resolve_path = cache(os.path.realpath)

    def contains_claim(line_range: LineRange, claim: Claim) -> bool:
        is_same_file = resolve_path(claim.file) == resolve_path(line_range.file)
        return is_same_file and line_range.first <= claim.line <= line_range.last

    topics = [
        replace(topic, claims=claims)
        for topic in collection.topics
        if (claims := [claim for claim in topic.claims if any(contains_claim(lines, claim) for lines in ranges)])
    ]
    files = {resolve_path(claim.file) for claim in list_claims(collection.topics)}
    errors = list(collection.errors)
    if not errors:
        errors += [
            f"--lines {lines}: no claim was read from {lines.file}; name a checked file, or one that it includes"
            for lines in ranges
            if resolve_path(lines.file) not in files
        ]
    if not errors and not topics:
        errors.append(f"--lines {', '.join(map(str, ranges))}: these lines hold no claim; `proofcheck list` prints all")
    return replace(collection, topics=topics, errors=errors)
