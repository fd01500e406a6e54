"""`proofcheck check --watch`: checks again whenever a file changes."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Event, Thread

import watchfiles

from proofcheck.cli.console import print_message
from proofcheck.cli.job import INCOMPLETE, check_and_report
from proofcheck.cli.streams import is_output_lost
from proofcheck.errors import InputError
from proofcheck.notes import SUFFIXES
from proofcheck.notes.scan.source import TEX_SUFFIXES
from proofcheck.workspace.claims import Collection
from proofcheck.workspace.file_search import walk_directory
from proofcheck.workspace.workspace import Workspace

_SOURCE_SUFFIXES = (".py", *SUFFIXES, *TEX_SUFFIXES)
_TICK_MILLISECONDS = 100


def watch_files(workspace: Workspace, read_collection: Callable[[], Collection], options: argparse.Namespace) -> int:
    """Check until Ctrl-C. An edit cancels the check in progress; one that changes nothing prints nothing."""
    named_files = [*options.paths, *options.macros, *filter(None, [options.setting])]
    watcher = _Watcher(named_files)
    reported: Collection | None = None
    try:
        watcher.watch_directories(named_files)
        while not is_output_lost():
            watcher.changed.clear()
            collection = read_collection()
            if watcher.watch_directories([*named_files, *collection.files]):
                continue  # a file may have changed between its reading and the start of the watch
            if collection != reported:
                if options.format == "text" and sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
                    print("\x1b[H\x1b[2J", end="", flush=True)
                try:
                    status = check_and_report(workspace, collection, options, cancellation=watcher.changed)
                except InputError as error:
                    print_message(str(error))
                    status = 2
                reported = None if status == INCOMPLETE else collection
                if reported:
                    print_message(f"checked at {time.strftime('%X')}; waiting for changes (Ctrl-C stops)", "watch")
            while not (watcher.changed.wait(1) or is_output_lost()):
                pass
    finally:
        watcher.stop()
    return INCOMPLETE


class _Watcher:
    """Sets `changed` when a source file changes. It watches directories, since editors save by replacing the file."""

    def __init__(self, named_files: Iterable[Path]) -> None:
        self.changed = Event()
        self._names = {path.name for path in named_files}
        self._directories: set[Path] = set()
        self._stop_event = Event()
        self._thread: Thread | None = None
        self._error: Exception | None = None

    def watch_directories(self, paths: Iterable[Path]) -> bool:
        """Watch the files and directory trees in `paths`. Return whether the watch had to be restarted."""
        directories: set[Path] = set()
        for path in paths:
            real_path = Path(os.path.realpath(path))
            if os.path.isdir(real_path):
                directories.update(directory for directory, _ in walk_directory(real_path, []))
            else:  # a link is replaced in its own directory, and edited in that of its target
                files = (real_path, path.absolute())
                directories.update(next(filter(os.path.isdir, file.parents)) for file in files)
        is_restart = directories != self._directories or self._error is not None
        if is_restart:
            self.stop()
            self._directories, self._stop_event, self._error, started = directories, Event(), None, Event()
            self._thread = Thread(target=self._run_watch, args=(started,), daemon=True)
            self._thread.start()
            started.wait()
            if self._error is not None and not isinstance(self._error, FileNotFoundError):
                raise InputError(f"--watch: the directories cannot be watched ({self._error}); name fewer files")
        return is_restart

    def stop(self) -> None:
        self._stop_event.set()
        if self._thread is not None:
            self._thread.join()

    def _is_relevant(self, _: watchfiles.Change, path: str) -> bool:
        name = os.path.basename(path)
        is_source = name.lower().endswith(_SOURCE_SUFFIXES) or os.path.isdir(path) or Path(path) in self._directories
        return name in self._names or (is_source and not name.startswith("."))

    def _run_watch(self, started: Event) -> None:
        try:
            for changes in watchfiles.watch(
                *self._directories,
                watch_filter=self._is_relevant,
                stop_event=self._stop_event,
                rust_timeout=_TICK_MILLISECONDS,
                yield_on_timeout=True,
                recursive=False,
                ignore_permission_denied=True,
            ):
                started.set()
                if changes:
                    self.changed.set()
        except (OSError, RuntimeError) as error:
            self._error = error
            self.changed.set()
        finally:
            started.set()
