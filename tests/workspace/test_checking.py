import os
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from proofcheck.check.options import Options
from proofcheck.check.result import Check, Result, Verdict
from proofcheck.notes import Problem
from proofcheck.report.machine import format_json
from proofcheck.report.terminal import Terminal
from proofcheck.workspace import scheduler
from proofcheck.workspace.checking import CheckedClaim, compute_exit_status
from proofcheck.workspace.claims import Claim, list_claims
from proofcheck.workspace.collect import ReadOptions, collect_claims
from proofcheck.workspace.workspace import Workspace
from tests.report.results import checked, claim_of
from tests.workspace.notes import format_scalar_notes


def read_claims(*relations):
    path = Path("/unsaved/notes.md")
    return list_claims(collect_claims([path], ReadOptions(overrides={path: format_scalar_notes(*relations)})).topics)


def with_reading(claim, **changes):
    return replace(claim, reading=replace(claim.reading, **changes))


@pytest.fixture(scope="module")
def workspace():
    with Workspace(Options(), jobs=1) as workspace:
        yield workspace


def test_timeout_gives_undecided_with_partial_evidence(monkeypatch):
    def compute_forever(table, cache, packed, send):
        send(Result(table[0], adversarial=Check(detail="900 instances")))
        while True:
            pass

    monkeypatch.setattr(scheduler, "_answer_query", compute_forever)
    monkeypatch.setattr(scheduler, "_GRACE_SECONDS", 0.1)
    with Workspace(Options(timeout=0.1)) as workspace:
        (outcome,) = workspace.check_claims([claim_of("square")])
    assert (outcome.verdict, outcome.internal_error) == (Verdict.UNDECIDED, "")
    assert outcome.result.adversarial.detail == "900 instances"
    assert "--timeout" in outcome.result.remarks[0]


def test_killed_worker_is_internal_error(monkeypatch):
    monkeypatch.setattr(scheduler, "_answer_query", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    with Workspace(Options()) as workspace:
        (outcome,) = workspace.check_claims([claim_of("square")])
    assert (outcome.verdict, outcome.exit_status) == (Verdict.UNDECIDED, 3)
    assert "signal 9" in outcome.internal_error


def test_refutation_is_streamed_before_its_repairs(workspace):
    first, last = workspace.stream_updates(read_claims(r"a + b \le a"))
    assert (first.checked.verdict, first.checked.result.repairs, first.is_final) == (Verdict.REFUTED, (), False)
    assert last.is_final
    assert last.checked.result.repairs


@pytest.mark.parametrize(
    ("is_inferred", "alternative", "verdict", "proved_if"),
    [
        (False, r"a \le a + b", Verdict.REFUTED, ("wider",)),
        (True, r"a \le a + b", Verdict.SUSPECT, ("wider",)),
        (True, r"2a \le a", Verdict.REFUTED, ()),
    ],
)
def test_proved_alternative_makes_inferred_claim_suspect(workspace, is_inferred, alternative, verdict, proved_if):
    claim, other = read_claims(r"a + b \le a", alternative)
    claim = with_reading(claim, is_inferred=is_inferred, alternatives=(("wider", other.lemma.statement),))
    updates = list(workspace.stream_updates([claim]))
    assert {update.checked.verdict for update in updates} == {verdict}
    assert updates[-1].checked.proved_if == proved_if


def test_verdicts_of_inferred_setting(workspace):
    false, true = (with_reading(claim, is_inferred=True) for claim in read_claims(r"a + b \le a", r"a \le a + b"))
    doubt = Problem('"for small b" was not understood', false.location, fix="assume b = 0")
    claims = [
        with_reading(false, doubts=(doubt,)),
        with_reading(true, doubts=(doubt,)),
        with_reading(false, undescribed=Problem("b is not described", false.location)),
        replace(with_reading(false, is_assumed=True), lemma=None),
    ]
    outcomes = workspace.check_claims(claims)
    assert [(outcome.verdict, outcome.exit_status) for outcome in outcomes] == [
        ("suspect", 3),
        ("proved", 0),
        ("unread", 3),
        ("assumed", 0),
    ]
    for output in ("\n".join(Terminal().format_report(outcomes)), format_json(outcomes)):
        assert output.count("for small b") == output.count("assume b = 0") == 1
        assert "b is not described" in output


def test_follows_from_names_first_error_of_same_derivation(workspace):
    claims = read_claims(r"a \le b", r"2a \le 2b", r"3a \le 4b", r"a \ge 2b", r"a \le 3b")
    claims[-1] = with_reading(claims[-1], derivation=99)
    outcomes = workspace.check_claims(claims)
    assert {outcome.verdict for outcome in outcomes} == {Verdict.REFUTED}
    assert [outcome.follows_from for outcome in outcomes] == ["", claims[0].id, claims[0].id, "", ""]


def test_follows_from_ignores_implication_through_degenerate_run(workspace):
    # The first line forces b = 0, under which both others hold. Only the second is derived from it.
    text = "<!-- proofcheck: let b -->\n" + "".join(
        f"$$ {relation} $$\n" for relation in (r"(1 + b)^2 = 1 + 2b", r"(1 + b)^2 - 1 \le 2b", r"b^4 \le 0")
    )
    path = Path("/unsaved/notes.md")
    claims = list_claims(collect_claims([path], ReadOptions(overrides={path: text})).topics)
    assert [outcome.follows_from for outcome in workspace.check_claims(claims)] == ["", claims[0].id, ""]


def test_next_check_reuses_results_keeps_needed_search_and_kills_stale_one(monkeypatch, tmp_path):
    def answer_slowly(table, cache, packed, send):
        lemma = table[packed[0]]
        (tmp_path / f"{lemma.line}-{os.getpid()}-{time.monotonic_ns()}").touch()
        while lemma.line in (3, 4) and not (tmp_path / "release").exists():
            time.sleep(0.01)
        return scheduler.Query(lemma, packed[1]).make_answer(Result(lemma), 0)

    def list_pids(line):
        return [int(path.name.split("-")[1]) for path in tmp_path.glob(f"{line}-*")]

    def cancel_when_started():
        while not (list_pids(3) and list_pids(4)):
            time.sleep(0.01)
        cancellation.set()

    monkeypatch.setattr(scheduler, "_answer_query", answer_slowly)
    claims = [replace(claim, earlier=()) for claim in read_claims(r"a > 0", r"b > 0", r"a b > 0", r"a + b > 0")]
    cancellation = threading.Event()
    with Workspace(Options(), jobs=2) as workspace:
        threading.Thread(target=cancel_when_started, daemon=True).start()
        assert [update.index for update in workspace.stream_updates(claims[:3], cancellation)] == [0]
        updates = workspace.stream_updates([claims[0], claims[1], claims[3]])
        assert [next(updates).index, next(updates).index] == [0, 2]
        with pytest.raises(ProcessLookupError):
            os.kill(list_pids(4)[0], 0)
        (tmp_path / "release").touch()
        assert [update.index for update in updates] == [1]
    assert [len(list_pids(line)) for line in (2, 3, 4, 5)] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("names", "status"),
    [("proved erratum", 0), ("proved unread", 3), ("faulty", 3), ("unread refuted", 1), ("true-erratum", 1)],
)
def test_exit_status(names, status):
    outcomes = {
        "proved": checked("square"),
        "erratum": checked("false"),
        "refuted": checked("false", erratum=False),
        "true-erratum": checked("square", erratum=True),
        "faulty": checked("square", fault="the checks disagree"),
        "unread": CheckedClaim(Claim("a.md:1", "a.md", 1, None)),
    }
    assert compute_exit_status(outcomes[name] for name in names.split()) == status
