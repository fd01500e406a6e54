"""Mutation test of the trusted code: `python -m benchmarks.mutation [PATTERN ...]`.

Each mutant replaces the code of one function in a forked process, so no file is changed. See docs/mutation.md.
"""

import argparse
import gc
import inspect
import json
import os
import pickle
import random
import resource
import signal
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import pytest

from benchmarks.mutation_operators import Mutant, list_mutants
from benchmarks.mutation_scope import KERNEL, PARTS, UNTRUSTED, assign_files

ROOT = Path(__file__).resolve().parents[1]
SURVIVORS_FILE = Path(__file__).with_name("mutation_survivors.toml")
MAX_TEST_SECONDS = 1.0  # of CPU; a slower test is left out
EXTRA_SECONDS = 1.0  # a mutant that slows a test by more than this is looping
MAX_BYTES = 4 << 30
OUTCOMES = ("killed", "excused", "survived", "not run")

type Line = tuple[str, int]
type Excuses = Mapping[str, Mapping[str, Sequence[str]]]  # by file and key: the mutant's description, and the reason


@dataclass(frozen=True)
class TracedTest:
    run: Callable[[], object]
    seconds: float
    lines: frozenset[Line]


def get_file_name(mutant: Mutant) -> str:
    return mutant.file.relative_to(KERNEL).as_posix()


def collect_mutants() -> list[Mutant]:
    return [mutant for file, part in assign_files().items() if part != UNTRUSTED for mutant in list_mutants(file)]


def load_excuses() -> Excuses:
    return tomllib.loads(SURVIVORS_FILE.read_text(encoding="utf-8"))


def format_excuses(mutants: Sequence[Mutant], excuses: Excuses) -> str:
    """The survivors file, with current descriptions and without the keys that match none of `mutants`."""
    lines = ["# The mutants that no test kills, each with the reason why none should (model-labelled)."]
    excused = [mutant for mutant in mutants if mutant.key in excuses.get(get_file_name(mutant), ())]
    for name, group in groupby(excused, get_file_name):
        lines += ["", f'["{name}"]', *(_format_entry(mutant, excuses[name][mutant.key][1]) for mutant in group)]
    return "\n".join(lines) + "\n"


def _format_entry(mutant: Mutant, reason: str) -> str:
    return f"{mutant.key} = {json.dumps([mutant.describe(), reason], ensure_ascii=False)}"


def run_forked[T](work: Callable[[], T]) -> T | None:
    """The result of `work` in a copy of this process, or None if that fails."""
    read_end, write_end = os.pipe()
    child = os.fork()
    if not child:
        try:
            resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
            with open(write_end, "wb") as pipe:
                pickle.dump(work(), pipe)
        finally:
            os._exit(0)
    os.close(write_end)
    with open(read_end, "rb") as pipe:
        payload = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(payload) if payload else None


def _trace_test(run: Callable[[], object]) -> tuple[float, frozenset[Line]]:
    monitoring, lines = sys.monitoring, set[Line]()

    def record_line(code: CodeType, line: int) -> object:
        if code.co_filename.startswith(str(KERNEL)):
            lines.add((code.co_filename, line))
        return monitoring.DISABLE

    monitoring.use_tool_id(monitoring.COVERAGE_ID, "mutation")
    monitoring.register_callback(monitoring.COVERAGE_ID, monitoring.events.LINE, record_line)
    monitoring.set_events(monitoring.COVERAGE_ID, monitoring.events.LINE)
    start = time.process_time()
    run()
    return time.process_time() - start, frozenset(lines)


def _bind_test(item: Any) -> Callable[[], object] | None:
    """The test as a function with no arguments, or None if it needs a fixture other than `monkeypatch`."""
    arguments = item.callspec.params if hasattr(item, "callspec") else {}
    fixtures = inspect.signature(item.obj).parameters.keys() - arguments.keys()

    def run() -> None:
        with pytest.MonkeyPatch.context() as monkeypatch:
            item.obj(**arguments, **dict.fromkeys(fixtures, monkeypatch))

    return run if fixtures <= {"monkeypatch"} else None


def _find_first_failure(function: FunctionType, code: CodeType, tests: Sequence[TracedTest]) -> int:
    """The index of the first test that fails with `code` in `function`, or len(tests). A loop ends the process."""
    function.__code__ = code
    for index, test in enumerate(tests):
        signal.setitimer(signal.ITIMER_PROF, EXTRA_SECONDS + test.seconds)
        try:
            test.run()
        except BaseException:
            return index
    return len(tests)


class MutationPlugin:
    """A pytest plugin that takes over once the tests are collected."""

    def __init__(self, mutants: Sequence[Mutant]) -> None:
        self._mutants, self._excuses, self._parts = mutants, load_excuses(), assign_files()
        self.counts: Counter[tuple[str, str]] = Counter()

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise SystemExit("some tests cannot be collected")
        import z3

        z3.main_ctx()
        functions = {}
        for value in gc.get_objects():
            if isinstance(value, FunctionType):
                functions[value.__code__.co_filename, value.__code__.co_qualname] = value
            elif type(value).__name__ == "_lru_cache_wrapper":
                value.cache_clear()
        gc.freeze()
        tests = sorted(filter(None, map(_measure_test, session.items)), key=lambda test: test.seconds)
        print(f"\n{len(tests)} of {len(session.items)} tests are used", flush=True)
        for mutant in self._mutants:
            lines = {(str(mutant.file), line) for line in mutant.lines}
            covering = [test for test in tests if not lines.isdisjoint(test.lines)]
            if not covering:
                self._record_outcome(mutant, "not run")
                continue
            function, code = functions[str(mutant.file), mutant.qualname], mutant.compile_function()
            index = run_forked(partial(_find_first_failure, function, code, covering))
            self._record_outcome(mutant, "survived" if index == len(covering) else "killed")
            if index is not None and index < len(covering):
                # This test is likely to kill the neighbouring mutants too.
                tests.sort(key=lambda test: test is not covering[index])
        return True

    def _record_outcome(self, mutant: Mutant, outcome: str) -> None:
        is_excused = mutant.key in self._excuses.get(get_file_name(mutant), ())
        if is_excused == (outcome == "killed"):
            label = "killed, though excused" if is_excused else outcome
            print(f"{label}\t{get_file_name(mutant)}:{mutant.lines[-1]}\t{_format_entry(mutant, '')}", flush=True)
        for row in (self._parts[mutant.file], "all"):
            self.counts[row, "excused" if is_excused and outcome != "killed" else outcome] += 1


def _measure_test(item: Any) -> TracedTest | None:
    if (run := _bind_test(item)) is None:
        return None
    if (trace := run_forked(partial(_trace_test, run))) is None:
        print(f"left out, because it fails with no mutation: {item.nodeid}", flush=True)
        return None
    return TracedTest(run, *trace) if trace[0] <= MAX_TEST_SECONDS else None


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mutation", description=__doc__)
    parser.add_argument("patterns", nargs="*", help="mutate only where FILE::FUNCTION::KEY contains one of these")
    parser.add_argument("--sample", type=int, metavar="N", help="run a random sample of N mutants")
    parser.add_argument("--seed", type=int, default=0, help="of that sample")
    parser.add_argument("--tests", nargs="+", default=[str(ROOT / "tests" / "kernel")], metavar="PATH")
    parser.add_argument("--refresh", action="store_true", help="only rewrite the survivors file, dropping stale keys")
    options, mutants = parser.parse_args(), collect_mutants()
    if options.refresh:
        SURVIVORS_FILE.write_text(format_excuses(mutants, load_excuses()), encoding="utf-8")
        return 0
    patterns = options.patterns or [""]
    selected = [m for m in mutants if any(text in f"{get_file_name(m)}::{m.qualname}::{m.key}" for text in patterns)]
    if options.sample is not None and options.sample < len(selected):
        indices = random.Random(options.seed).sample(range(len(selected)), options.sample)
        selected = [selected[index] for index in sorted(indices)]
    plugin = MutationPlugin(selected)
    status = pytest.main(["-qq", "-s", "-p", "no:cacheprovider", "-W", "ignore", *options.tests], [plugin])
    print(f"| part | mutants | {' | '.join(OUTCOMES)} |\n|{' --- |' * 6}")
    for row in (*PARTS, "all"):
        if any(counts := [plugin.counts[row, outcome] for outcome in OUTCOMES]):
            print(f"| {row} | {sum(counts)} | {' | '.join(map(str, counts))} |")
    print(f"{len(selected)} of {len(mutants)} mutants, in {sum(os.times()[:4]):.0f} s of CPU")
    return int(status or plugin.counts["all", "survived"] + plugin.counts["all", "not run"] > 0)


if __name__ == "__main__":
    sys.exit(main())
