"""Answers queries from memory, from the cache, or by a search in a worker. Equal queries share one task."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from proofcheck.api.lemma import Lemma
from proofcheck.check.options import Options
from proofcheck.check.result import Result
from proofcheck.workspace.cache import Cache
from proofcheck.workspace.cached_answers import load_answer, store_answer
from proofcheck.workspace.queries import Answer, Query
from proofcheck.workspace.worker_process import choose_start_method, import_solvers
from proofcheck.workspace.workers import TaskOutcome, WorkerPool, WorkerTask, describe_memory_limit

# `decide` keeps its own deadline. A worker is killed only after this much more CPU time, part of which is for imports.
_GRACE_FACTOR, _GRACE_SECONDS = 1.1, 2.0

# A query whose lemmas are replaced by their indices in the batch's table, where they have one.
type _PackedQuery = tuple[Lemma | int, Options, Sequence[int], Result | None]


@dataclass(frozen=True)
class _Request:
    query: Query
    requester: int
    priority: tuple[int, ...]


class Scheduler:
    """Queries arrive in batches. A batch supersedes the previous one, and inherits its results and running tasks."""

    def __init__(self, jobs: int, cache: Cache | None, memory_limit: int) -> None:
        self._jobs, self._memory_limit = jobs, memory_limit
        # Whether a search ends undecided depends on the memory limit.
        self._cache = cache and replace(cache, version=f"{cache.version} {memory_limit}")
        self._pool = WorkerPool(jobs, memory_limit)
        self._answers: dict[str, Answer] = {}
        self._tasks: dict[str, tuple[WorkerTask[Answer | Result], Query]] = {}  # queued or running, by query key
        self._requests: dict[str, list[_Request]] = {}  # unanswered, by query key
        self._used_keys: set[str] = set()
        self.start_batch(())

    def close(self) -> None:
        self._pool.close()
        self._tasks.clear()

    def start_batch(self, lemmas: Iterable[Lemma]) -> None:
        """Forget all unanswered requests. `lemmas` are sent to each worker once, and include all `Query.earlier`."""
        table = list({id(lemma): lemma for lemma in lemmas}.values())
        self._indices = {id(lemma): index for index, lemma in enumerate(table)}
        self._function = partial(_answer_query, table, self._cache)
        self._requests.clear()
        self._previous_keys, self._used_keys = self._used_keys, set()
        self._is_dispatching, self._new_query_count = False, 0

    def request_result(self, query: Query, requester: int, priority: tuple[int, ...]) -> Result | None:
        """Return the result if it is in memory. Otherwise `poll_results` yields it later, with `requester`."""
        self._used_keys.add(query.key)
        for key in query.list_keys() if self._answers else ():
            answer = self._answers.get(key)
            if answer and query.locate_citations(answer.citations) == {name: name for name in answer.citations}:
                self._used_keys.add(key)
                return replace(answer.result, lemma=query.lemma)
        request = _Request(query, requester, priority)
        self._requests.setdefault(query.key, []).append(request)
        if self._is_dispatching and query.key not in self._tasks:
            self._submit_request(request)
        return None

    def cancel_unused_tasks(self) -> None:
        """Kill the tasks that this batch has not requested, and start its own. New work gets at least one worker."""
        running_tasks = self._pool.running_tasks
        kept_keys = [key for key, (task, _) in self._tasks.items() if key in self._requests and task in running_tasks]
        if len(self._requests) > len(kept_keys):
            del kept_keys[self._jobs - 1 :]
        self._tasks = {key: self._tasks[key] for key in kept_keys}
        self._pool.cancel_tasks(keep=(task for task, _ in self._tasks.values()))
        self._is_dispatching = True
        for key, requests in sorted(self._requests.items(), key=lambda item: item[1][0].priority):
            if key not in self._tasks:
                self._submit_request(requests[0])
        is_cold = self._new_query_count > max(1, len(self._tasks) / 2)
        if is_cold and self._jobs > 1 and choose_start_method() == "fork":
            import_solvers()

    def evict_unused_results(self) -> None:
        """Drop from memory the answers that this batch did not use."""
        self._answers = {key: answer for key, answer in self._answers.items() if key in self._used_keys}

    def poll_results(self) -> Iterator[tuple[int, Result]]:
        """Wait briefly, and yield the requester and the result of each request that was answered."""
        deliveries: list[tuple[int, Result | None]] = []
        for task, ended in self._pool.poll_tasks():
            query = next(query for other, query in self._tasks.values() if other is task)
            del self._tasks[query.key]
            answer = ended.value if isinstance(ended.value, Answer) else self._make_partial_answer(query, ended)
            self._answers[answer.key] = answer
            self._used_keys.add(answer.key)
            for request in self._requests.pop(query.key):
                if request.query is query:
                    deliveries.append((request.requester, replace(answer.result, lemma=query.lemma)))
                else:  # an equal lemma, whose earlier relations may differ
                    result = self.request_result(request.query, request.requester, request.priority)
                    deliveries.append((request.requester, result))
        return ((requester, result) for requester, result in deliveries if result is not None)

    def _submit_request(self, request: _Request) -> None:
        query = request.query
        earlier = [self._indices[id(lemma)] for lemma in query.earlier]
        packed = self._indices.get(id(query.lemma), query.lemma), query.options, earlier, query.refutation
        task = WorkerTask(self._function, packed, query.options.timeout * _GRACE_FACTOR + _GRACE_SECONDS)
        self._tasks[query.key] = task, query
        self._pool.submit_task(task, (self._rank_query(query), *request.priority))

    def _rank_query(self, query: Query) -> int:
        """Start new claims on all workers but one, which verifies the cache hits meanwhile. Retries come last."""
        if self._cache is not None and self._cache.has_entry(query.key):
            return 1
        if query.key in self._previous_keys:
            return 3
        self._new_query_count += 1
        return 0 if self._new_query_count < self._jobs else 2

    def _make_partial_answer(self, query: Query, ended: TaskOutcome[Result]) -> Answer:
        """Return the evidence that a task had sent before it crashed or exceeded a limit."""
        result = next(known for known in (ended.value, query.refutation, Result(query.lemma)) if known is not None)
        if ended.crash:
            fault = "; ".join(filter(None, [result.fault, f"the check crashed: {ended.crash}"]))
            return query.make_answer(replace(result, fault=fault), query.options.timeout)
        limit = f"at the limit of {query.options.timeout:g} s; a larger --timeout allows more"
        remark = f"the work was stopped {describe_memory_limit(self._memory_limit) if ended.out_of_memory else limit}"
        answer = query.make_answer(replace(result, remarks=(*result.remarks, remark)), query.options.timeout)
        if self._cache is not None and not ended.is_stalled:  # a stall depends on the machine's load
            store_answer(self._cache, answer)
        return answer


def _answer_query(
    table: Sequence[Lemma], cache: Cache | None, packed: _PackedQuery, send: Callable[[Result], None]
) -> Answer:
    """Runs in a worker. Only a cache miss imports the solvers."""
    lemma, options, earlier, refutation = packed
    query = Query(table[lemma] if isinstance(lemma, int) else lemma, options, [table[i] for i in earlier], refutation)
    if cache is not None and (answer := load_answer(cache, query)):
        return answer
    from proofcheck.check.pipeline import add_repairs, decide

    start_time = time.process_time()
    result = (
        decide(query.lemma, options, query.earlier, send) if refutation is None else add_repairs(refutation, options)
    )
    answer = query.make_answer(result, time.process_time() - start_time)
    if cache is not None:
        store_answer(cache, answer)
    return answer
