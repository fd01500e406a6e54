"""The interface behind the command line, watch mode, the language server and the pytest plugin."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, Self

from proofcheck.check.options import Options
from proofcheck.check.result import Result
from proofcheck.workspace.cache import Cache
from proofcheck.workspace.checking import CheckedClaim, check_claim
from proofcheck.workspace.claims import Claim, Collection
from proofcheck.workspace.collect import ReadOptions
from proofcheck.workspace.queries import Query
from proofcheck.workspace.reader import IsolatedReader
from proofcheck.workspace.scheduler import Scheduler
from proofcheck.workspace.workers import DEFAULT_MEMORY_LIMIT, count_cpus


@dataclass(frozen=True)
class Update:
    """The state of claim number `index`. Its verdict does not change again; repairs may follow unless `is_final`."""

    index: int
    checked: CheckedClaim
    is_final: bool


class Workspace:
    """Reads and checks claims in worker processes that persist between calls. Use it from one thread, in `with`."""

    def __init__(
        self,
        options: Options,
        jobs: int | None = None,
        cache: Cache | None = None,
        memory_limit: int = DEFAULT_MEMORY_LIMIT,
    ) -> None:
        self._options = options
        self._reader = IsolatedReader(memory_limit)
        # A cross-check is requested in order to run it, so it does not take stored results.
        self._scheduler = Scheduler(jobs or count_cpus(), None if options.cross_check else cache, memory_limit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Kill all workers."""
        self._reader.close()
        self._scheduler.close()

    def read_paths(self, paths: Sequence[Path], options: ReadOptions) -> Collection:
        """Collect the claims of `paths`, from disk or from the text in `options.overrides`."""
        return self._reader.read_paths(paths, options)

    def stream_updates(
        self, claims: Sequence[Claim], cancellation: Event | None = None, verdicts_first: bool = False
    ) -> Generator[Update]:
        """Check `claims`, and yield updates as they come, until every claim is final or `cancellation` is set.

        The next call reuses the results and the running searches that it still needs, and kills the other searches.
        Claims start in order, or with `verdicts_first`, every verdict starts before any repair.
        """
        run = _Run(claims, self._options, self._scheduler, verdicts_first)
        yield from run.start_procedures()
        self._scheduler.cancel_unused_tasks()
        while not run.is_complete:
            if cancellation is not None and cancellation.is_set():
                return
            yield from run.poll_procedures()
        self._scheduler.evict_unused_results()

    def check_claims(self, claims: Sequence[Claim]) -> list[CheckedClaim]:
        """Check `claims`, and return the final results in the same order."""
        latest = {update.index: update.checked for update in self.stream_updates(claims)}
        return [latest[index] for index in range(len(claims))]


class _Run:
    """Drives one `check_claim` procedure for each claim."""

    def __init__(self, claims: Sequence[Claim], options: Options, scheduler: Scheduler, verdicts_first: bool) -> None:
        self._claims, self._scheduler, self._verdicts_first = claims, scheduler, verdicts_first
        self._procedures = {
            index: check_claim(claim, options, partial(self._get_earlier_failures, index))
            for index, claim in enumerate(claims)
        }
        self._latest: dict[int, CheckedClaim] = {}
        self._suspended: list[int] = []
        self._derivations: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
        for index, claim in enumerate(claims):
            if claim.reading and claim.lemma:
                self._derivations[claim.file, claim.reading.derivation].append(index)

    @property
    def is_complete(self) -> bool:
        return not self._procedures

    def start_procedures(self) -> Iterator[Update]:
        lemmas = (lemma for claim in self._claims if claim.lemma for lemma in (*claim.earlier, claim.lemma))
        self._scheduler.start_batch(lemmas)
        for index in range(len(self._claims)):
            yield from self._resume_procedure(index, None)

    def poll_procedures(self) -> Iterator[Update]:
        for index, result in self._scheduler.poll_results():
            yield from self._resume_procedure(index, result)
        suspended, self._suspended = self._suspended, []
        for index in suspended:
            yield from self._resume_procedure(index, None)

    def _resume_procedure(self, index: int, result: Result | None) -> Iterator[Update]:
        """Run a procedure until it ends, suspends itself or needs a result that is not in memory."""
        procedure: Generator[Query | CheckedClaim | None, Any, CheckedClaim] = self._procedures[index]
        while True:
            try:
                step, result = procedure.send(result), None
            except StopIteration as stop:
                del self._procedures[index]
                self._latest[index] = stop.value
                yield Update(index, stop.value, is_final=True)
                return
            if step is None:
                self._suspended.append(index)
                return
            if isinstance(step, CheckedClaim):
                self._latest[index] = step
                yield Update(index, step, is_final=False)
            elif (result := self._scheduler.request_result(step, index, self._get_priority(step, index))) is None:
                return

    def _get_priority(self, query: Query, index: int) -> tuple[int, ...]:
        is_postponed = self._verdicts_first and index in self._latest
        # The searches for a constant take longest, so they start first.
        return is_postponed, not query.lemma.find, index

    def _get_earlier_failures(self, index: int) -> list[Claim] | None:
        claim = self._claims[index]
        derivation = self._derivations[claim.file, claim.reading.derivation] if claim.reading else []
        earlier = [other for other in derivation if other < index]
        if not all(other in self._latest for other in earlier):
            return None
        return [self._claims[other] for other in earlier if self._latest[other].has_counterexample]
