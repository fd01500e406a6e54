"""Reads the paths of a command that falls back on the built-in library."""

import argparse
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from proofcheck.cli import arguments
from proofcheck.errors import InputError
from proofcheck.workspace.claims import Claim, Collection, list_claims
from proofcheck.workspace.collect import load_library
from proofcheck.workspace.reader import IsolatedReader
from proofcheck.workspace.workers import DEFAULT_MEMORY_LIMIT


def read_collection(paths: Sequence[Path], options: argparse.Namespace) -> Collection:
    """Read `paths`, or the library if there are none."""
    if not paths:
        return load_library()
    with closing(IsolatedReader(getattr(options, "memory", DEFAULT_MEMORY_LIMIT))) as reader:
        return reader.read_paths(paths, arguments.get_read_options(options))


def read_claims(paths: Sequence[Path], options: argparse.Namespace) -> list[Claim]:
    """Like `read_collection`, but raise InputError if a path cannot be used, or if all it holds was skipped."""
    collection = read_collection(paths, options)
    if collection.errors or not collection.topics:
        raise InputError([*collection.errors, *collection.warnings][0])
    return list_claims(collection.topics)
