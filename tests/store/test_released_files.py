"""Files that a release has written verify in every later one. They are never written again."""

import json
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from proofcheck.errors import Rejected
from proofcheck.kernel.lowering import problem
from proofcheck.store.files import (
    decode_certificate,
    decode_result,
    migrate_certificate,
    read_certificate,
    verify_certificate,
)
from tests.store.test_files import count_rejected_mutations, verify_data

DIRECTORY = Path(__file__).parent


def read_archive(name):
    with tarfile.open(DIRECTORY / f"{name}.tar.xz") as archive:
        return {member.name: archive.extractfile(member).read().decode() for member in archive}


def read_version1(name):
    return json.loads((DIRECTORY / "version-1" / f"{name}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("path", sorted(DIRECTORY.glob("version-*/*.json")), ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_released_file_verifies(path):
    saved = read_certificate(path)
    verify_certificate(saved)
    assert saved.verdict in path.name
    assert decode_certificate(migrate_certificate(path.read_text(encoding="utf-8"))) == saved


def test_library_verifies_and_migrates_to_the_same_citations():
    """If only format 1 fails here, the lowering has changed the order of its atoms, values or parameters."""
    version1, version2 = read_archive("library-version-1"), read_archive("library-version-2")
    assert len(version1) == len(version2) == 114
    for name, text in version1.items():
        saved = decode_certificate(version2[name])
        verify_certificate(saved)
        assert decode_certificate(text) == saved, name


def test_version1_facts_are_found_after_the_lowering_reorders_them(monkeypatch):
    file = json.dumps(read_version1("proved-induction"))
    expected, assemble = decode_result(file).proof, problem._assemble_problem

    def assemble_reversed(*args):
        assembled = assemble(*args)
        tables = [replace(table, templates=table.templates[::-1]) for table in assembled.tables]
        return replace(assembled, facts=assembled.facts[::-1], tables=tables)

    monkeypatch.setattr(problem, "_assemble_problem", assemble_reversed)
    assert decode_result(file).proof != expected


@pytest.mark.parametrize(
    "change",
    [
        lambda leaves: leaves.clear(),
        lambda leaves: leaves.append({"kind": "empty"}),
        lambda leaves: leaves[0].update(kind="numerical"),
        lambda leaves: leaves[0]["goal"][0].pop(),
        lambda leaves: leaves[0]["region"].append(["-1", ">"]),
    ],
)
def test_version1_identities_must_match_the_proof(change):
    file = read_version1("proved-square")
    change(file["identities"])
    with pytest.raises(Rejected, match="identities"):
        verify_data(file)


def test_version1_statement_keeps_its_implicit_meaning():
    """Format 1 took a sequence under a conditional expectation to be a noise."""
    file = read_version1("refuted")
    first = len(file["expressions"])
    rows = [["index", "k", []], ["iterate", "g", [first]], ["expect_at", None, [first, first + 1]], ["zero", None, []]]
    file["expressions"] += [*rows, ["eq", None, [first + 2, first + 3]], ["forall", None, [first, first + 4]]]
    file["hypotheses"].append(first + 5)
    declarations = decode_certificate(migrate_certificate(json.dumps(file))).statement.setting.hypotheses[
        len(file["hypotheses"]) :
    ]
    assert ("noise", "g") in [(declaration.op, declaration.name) for declaration in declarations]


@pytest.mark.parametrize("name", ["proved-induction", "proved-bulk-lojasiewicz"])
def test_random_damage_to_version1_is_rejected(name):
    assert count_rejected_mutations(json.dumps(read_version1(name)), name) > 80
