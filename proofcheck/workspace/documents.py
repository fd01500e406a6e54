"""Converts the readings of a document into claims."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from proofcheck.api.lemma import Lemma
from proofcheck.errors import InputError
from proofcheck.notes import SUFFIXES, read_document
from proofcheck.workspace.claims import Claim, Topic

# The prover selects among the earlier relations by relevance. This bound only keeps memory linear in their number.
_MAX_EARLIER = 1000


def require_document(path: Path) -> None:
    """Raise InputError unless `path` has the suffix of a document."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a document's name ends in one of {', '.join(SUFFIXES)}, and a lemma module's in .py")


def read_document_topic(
    path: Path, macros: Sequence[Path], setting_file: Path | None, overrides: Mapping[Path, str]
) -> Topic:
    """Read the document at `path`. `overrides` maps resolved paths to text that replaces the file's content."""
    require_document(path)
    document = read_document(path, macros, setting_file, overrides)
    needs_infer_in = "" if document.has_setting else str(path)
    claims: list[Claim] = []
    lemmas: list[Lemma] = []
    for reading in document.relations:
        place, earlier = reading.location, lemmas[-_MAX_EARLIER:] if reading.lemma else []
        claims.append(Claim(reading.id, place.file, place.line, reading.lemma, reading, earlier, needs_infer_in))
        lemmas += [reading.lemma] if reading.lemma else []
    return Topic(str(path), str(path), claims, "", document.problems, document.included, document.has_setting)
