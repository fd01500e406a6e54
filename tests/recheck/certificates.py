"""Saved files for the tests of the second checker: the library in formats 1 and 2, and new ones."""

import json
import tarfile
from functools import cache
from pathlib import Path

from proofcheck import lemma
from proofcheck.check import Options, decide
from proofcheck.store.files import encode_result

STORE = Path(__file__).parents[1] / "store"


@cache
def read_library(version):
    with tarfile.open(STORE / f"library-version-{version}.tar.xz") as archive:
        return {Path(entry.name).stem: archive.extractfile(entry).read() for entry in archive if entry.isfile()}


def load_certificate(name, version=2):
    return json.loads(read_library(version)[name])


def decide_claim(claim, given=(), **options):
    return decide(lemma("claim", claim, given, **options), Options(repairs=False))


def encode(kernel_result):
    return json.loads(encode_result(kernel_result))


def add_row(data, op, *args, value=None):
    """Append an expression to the table of `data`, and return its index."""
    data["expressions"].append([op, value, list(args)])
    return len(data["expressions"]) - 1


def find_records(data, key):
    """Return every JSON object in `data` that has `key`."""
    children = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    own = [data] if isinstance(data, dict) and key in data else []
    return own + [record for child in children for record in find_records(child, key)]


def drop_hypothesis(data, op, name=None, occurrence=0):
    """Replace a hypothesis by 0 <= 0, so that the others keep their indices."""
    rows = [row for row in data["hypotheses"] if data["expressions"][row][:2] == [op, name]]
    zero = add_row(data, "num", value="0")
    data["hypotheses"][data["hypotheses"].index(rows[occurrence])] = add_row(data, "le", zero, zero)


def reverse_claim(data):
    op, _, args = data["expressions"][data["claim"]]
    data["claim"] = add_row(data, op, *reversed(args))
