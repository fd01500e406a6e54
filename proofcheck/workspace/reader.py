"""Reads files in a worker process, so that the memory limit applies and a lemma module cannot disturb the caller."""

import os
from collections.abc import Sequence
from pathlib import Path

from proofcheck.errors import InputError
from proofcheck.workspace.claims import Claim, Collection, Topic
from proofcheck.workspace.collect import ReadOptions, collect_claims, read_file
from proofcheck.workspace.internal_errors import INTERNAL_ERROR_LABEL
from proofcheck.workspace.workers import TaskOutcome, WorkerPool, WorkerTask, describe_memory_limit


class IsolatedReader:
    """One persistent worker that reads files. Close it after use."""

    def __init__(self, memory_limit: int) -> None:
        self._memory_limit = memory_limit
        self._pool = WorkerPool(1, memory_limit)
        self._open_topics: dict[Path, tuple[Topic, list[object]]] = {}  # with the state of their inputs

    def close(self) -> None:
        self._pool.close()

    def read_paths(self, paths: Sequence[Path], options: ReadOptions) -> Collection:
        self._open_topics = {path: entry for path, entry in self._open_topics.items() if path in paths}
        return collect_claims(paths, options, self._read_changed_file)

    def _read_changed_file(self, path: Path, options: ReadOptions) -> Topic:
        """An editor has several documents open and edits one, so the others need not be read again."""
        topic, state = self._open_topics.pop(path, (None, None))
        if topic is None or state != _get_input_state(path, topic, options):
            topic = self._read_file(path, options)
        if path in options.overrides and not topic.problems:  # a file that was missing may appear
            self._open_topics[path] = topic, _get_input_state(path, topic, options)
        return topic

    def _read_file(self, path: Path, options: ReadOptions) -> Topic:
        is_module = path.suffix.lower() == ".py"
        if not is_module:
            import proofcheck.workspace.documents  # noqa: F401  # imported once, before a fork, for both processes

        self._pool.submit_task(WorkerTask(_read_file_or_error, (path, options)))
        while not (outcomes := self._pool.poll_tasks()):
            pass
        ended: TaskOutcome[Topic | InputError] = outcomes[0][1]
        if is_module:
            self._pool.close()  # the module may have changed the state of the process
        if ended.out_of_memory:
            failure = f"reading this file was stopped {describe_memory_limit(self._memory_limit)}"
            return Topic(str(path), str(path), [Claim(str(path), str(path), 1, None, read_failure=failure)])
        if ended.value is None:
            context = "the module could not be run" if is_module else f"{INTERNAL_ERROR_LABEL} while reading it"
            raise InputError(f"{path}: {context}: {ended.crash}")
        if isinstance(ended.value, InputError):
            raise ended.value
        return ended.value


def _get_input_state(path: Path, topic: Topic, options: ReadOptions) -> list[object]:
    """Return the unsaved text, or else the modification time, of each file that `topic` was read from."""
    files = filter(None, [path, *topic.included, *options.macros, options.setting_file])
    return [
        options.overrides.get(file, os.path.isfile(file) and os.stat(file).st_mtime_ns)
        for file in map(Path, map(os.path.realpath, files))
    ]


def _read_file_or_error(argument: tuple[Path, ReadOptions], _: object) -> Topic | InputError:
    try:
        return read_file(*argument)
    except InputError as error:
        return InputError(str(error))
