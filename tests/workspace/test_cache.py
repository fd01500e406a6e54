import gzip
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from proofcheck.check import Options, Result, decide
from proofcheck.check.result import Proved
from proofcheck.kernel.proof.certificate import ProofStep
from proofcheck.workspace.cache import Cache, compute_code_version, open_default_cache
from proofcheck.workspace.cached_answers import load_answer, store_answer
from proofcheck.workspace.collect import ReadOptions, read_file
from proofcheck.workspace.queries import Query
from tests.workspace.notes import format_scalar_notes

OPTIONS = Options()


def read_lemmas(text):
    path = Path("/unsaved/notes.md")
    return [claim.lemma for claim in read_file(path, ReadOptions(overrides={path: text})).claims]


def list_entries(cache):
    return sorted(cache.directory.glob("*/*"))


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path, "version")


@pytest.fixture(scope="module")
def results():
    text = format_scalar_notes(r"a \le a + b", r"a + b \le a") + "<!-- proofcheck: find least c -->\n"
    lemmas = read_lemmas(text + r"$$ 2 a b \le c (a^2 + b^2) $$")
    return dict(zip(("proved", "refuted", "constant"), map(decide, lemmas), strict=True))


def store_result(cache, result, cpu_seconds=0, earlier=()):
    query = Query(result.lemma, OPTIONS, earlier)
    store_answer(cache, query.make_answer(result, cpu_seconds))
    return query


@pytest.mark.parametrize("name", ["proved", "refuted", "constant"])
def test_stored_result_is_restored_at_another_location(cache, results, name):
    result = results[name]
    store_result(cache, result)
    moved = replace(result.lemma, id="other.md:9", file="other.md", line=9)
    assert load_answer(cache, Query(moved, Options(timeout=600))).result == replace(result, lemma=moved)
    assert b"notes.md" not in gzip.decompress(list_entries(cache)[0].read_bytes())


def swap_certificate(entry, other):
    entry["result"]["certificate"] = other["result"]["certificate"]


def forge_statement(entry, other):
    """Keep the other statement's proof, and relabel it with this statement."""
    own = entry["result"]["certificate"]
    entry["result"]["certificate"] = other["result"]["certificate"] | {
        key: own[key] for key in ("expressions", "hypotheses", "claim")
    }


def alter_bound(entry, _):
    entry["result"]["constants"][0]["upper"] = "1/2"


def alter_type(entry, _):
    entry["result"]["remarks"] = [3]


@pytest.mark.parametrize(
    ("name", "alter"),
    [("refuted", swap_certificate), ("refuted", forge_statement), ("constant", alter_bound), ("proved", alter_type)],
)
def test_altered_entry_is_a_miss(cache, results, name, alter):
    other = json.loads(cache.read_entry(store_result(cache, results["proved"]).key))
    query = store_result(cache, results[name])
    entry = json.loads(cache.read_entry(query.key))
    alter(entry, other)
    cache.write_entry(query.key, json.dumps(entry).encode())
    assert load_answer(cache, query) is None


@pytest.mark.parametrize(
    "corrupt",
    [lambda _: b"", lambda data: data[:-9], lambda data: data[:50] + b"?" + data[51:], lambda _: gzip.compress(b"[]")],
)
def test_corrupt_entry_is_a_miss_and_is_replaced(cache, results, corrupt):
    query = store_result(cache, results["proved"])
    (path,) = list_entries(cache)
    path.write_bytes(corrupt(path.read_bytes()))
    assert load_answer(cache, query) is None
    store_result(cache, results["proved"])
    assert load_answer(cache, query).result == results["proved"]


def test_undecided_is_reused_only_under_equal_conditions(cache, results):
    lemma, earlier = results["proved"].lemma, [results["refuted"].lemma]
    query = store_result(cache, Result(lemma), earlier=earlier)
    assert load_answer(cache, query).result.verdict == "undecided"
    assert load_answer(replace(cache, version="next"), query) is None
    for other in (
        Query(lemma, OPTIONS),
        Query(lemma, Options(timeout=61), earlier),
        Query(lemma, Options(seed=1), earlier),
    ):
        assert load_answer(cache, other) is None


def test_slow_result_is_not_reused_with_more_time(cache, results):
    query = store_result(cache, results["constant"], cpu_seconds=50)
    assert load_answer(cache, query) is not None
    assert load_answer(cache, Query(query.lemma, Options(timeout=600))) is None


def test_internal_error_is_not_stored(cache, results):
    store_result(cache, replace(results["proved"], fault="the checks disagree"))
    assert list_entries(cache) == []


def test_cited_line_is_renamed_when_it_moves(cache, results):
    result = results["proved"]
    certificate, cited = result.certificate, replace(result.lemma, id="notes.md:1")
    step = ProofStep(cited.statement.claim, certificate.proof.cases, name=cited.id)
    citing = Proved(certificate.statement, replace(certificate.proof, steps=(step,)), certificate.witness)
    store_result(cache, replace(result, certificate=citing), earlier=[cited])
    answer = load_answer(cache, Query(result.lemma, OPTIONS, [replace(cited, id="notes.md:5")]))
    assert [step.name for step in answer.result.certificate.proof.steps] == ["notes.md:5"]
    assert load_answer(cache, Query(result.lemma, OPTIONS)) is None


def test_size_is_bounded_by_evicting_least_recently_used(tmp_path):
    cache = Cache(tmp_path, "version", max_bytes=64 * 3 * 4096)
    cache.write_entry("used", b"1")
    user_file = list_entries(cache)[0].with_name("thesis.tex")
    user_file.write_bytes(bytes(10**5))
    os.utime(user_file, (0, 0))
    for index in range(600):
        cache.write_entry(str(index), b"1")
        assert cache.read_entry("used") == b"1"
    cache.write_entry("large", os.urandom(10**5))
    assert len(list_entries(cache)) <= 64 * 3 + 1
    assert user_file.exists()
    assert not cache.has_entry("large")


def test_concurrent_writers_never_expose_partial_entry(cache):
    contents = [bytes([index]) * 10**5 for index in range(4)]

    def write_and_read(content):
        return {(cache.write_entry("key", content), cache.read_entry("key"))[1] for _ in range(25)}

    with ThreadPoolExecutor(4) as executor:
        assert set().union(*executor.map(write_and_read, contents)) <= set(contents)
    (path,) = list_entries(cache)
    assert path.stat().st_mode & 0o077 == 0


def test_unusable_directory_is_a_miss(tmp_path):
    (tmp_path / "file").touch()
    cache = Cache(tmp_path / "file" / "cache", "version")
    cache.write_entry("key", b"1")
    assert cache.read_entry("key") is None


def test_code_version_changes_with_any_source_file(tmp_path):
    (tmp_path / "prove").mkdir()
    versions = set()
    for source in ("limit = 6", "limit = 7", "limit = 6"):
        (tmp_path / "prove" / "strategy.py").write_text(source)
        versions.add(compute_code_version(tmp_path))
    assert len(versions) == 2


def test_default_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("PROOFCHECK_CACHE_DIR", str(tmp_path))
    assert open_default_cache().directory == tmp_path
    monkeypatch.delenv("PROOFCHECK_CACHE_DIR")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name, appauthor: tmp_path / name)
    assert open_default_cache().directory == tmp_path / "proofcheck"
