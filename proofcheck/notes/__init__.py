"""Documents to lemmas."""

from proofcheck.notes.document import SUFFIXES, read_document, read_relation
from proofcheck.notes.document_model import Document, Hypothesis, Reading, Theorem
from proofcheck.notes.infer.draft import draft_setting
from proofcheck.notes.scan.source import Problem, SourceLocation

__all__ = [
    "SUFFIXES",
    "Document",
    "Hypothesis",
    "Problem",
    "Reading",
    "SourceLocation",
    "Theorem",
    "draft_setting",
    "read_document",
    "read_relation",
]
