"""The thread that checks the open documents. An edit cancels the check in progress and starts another."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from threading import Event, Thread

from proofcheck.budget import raise_recursion_limit
from proofcheck.notes import SUFFIXES
from proofcheck.report.diagnostic import Diagnostic, make_diagnostic
from proofcheck.store.digits import allow_long_integers
from proofcheck.workspace.checking import CheckedClaim
from proofcheck.workspace.claims import Claim, Collection, list_claims
from proofcheck.workspace.collect import ReadOptions
from proofcheck.workspace.workspace import Workspace

_DEBOUNCE_SECONDS = 0.08
_MAIN_FILE_COMMENT = re.compile(r"^%[ \t]*![ \t]*TEX[ \t]+root[ \t]*=[ \t]*(\S.*\.tex)", re.IGNORECASE | re.MULTILINE)


@dataclass
class Snapshot:
    """One state of the open documents. The session's thread adds to `results` as they come."""

    texts: Mapping[Path, str]  # by resolved path
    collection: Collection
    claims: Sequence[tuple[Path, Claim]]  # those that lie in an open document, each with its key in `texts`
    results: dict[int, tuple[CheckedClaim, Diagnostic]] = field(default_factory=dict)  # by index in `claims`
    is_complete: bool = False


class Session:
    """From its own thread, calls `notify` whenever the Snapshot changes, and `report_error` if checking fails."""

    def __init__(
        self,
        workspace: Workspace,
        macros: Sequence[Path],
        notify: Callable[[Snapshot], None],
        report_error: Callable[[Exception], None],
    ) -> None:
        self._workspace, self._macros, self._notify, self._report_error = workspace, macros, notify, report_error
        self._texts: Mapping[Path, str] = {}
        self._changed = Event()
        self._is_stopped = False
        self._thread = Thread(target=self._run_checks, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._is_stopped = True
        self._changed.set()
        self._thread.join()

    def set_texts(self, texts: Mapping[Path, str]) -> None:
        """Replace the open documents by `texts`, which is keyed by resolved path."""
        self._texts = texts
        self._changed.set()

    def _run_checks(self) -> None:
        while not self._is_stopped:
            self._changed.wait()
            self._changed.clear()
            if not (self._is_stopped or self._changed.wait(_DEBOUNCE_SECONDS)):
                try:
                    self._check_texts(self._texts)
                except Exception as error:  # the next edit gets a new attempt
                    self._report_error(error)

    def _check_texts(self, texts: Mapping[Path, str]) -> None:
        options = ReadOptions(self._macros, overrides=texts, allow_empty=True)
        collection = self._workspace.read_paths(_list_documents(texts), options)
        if self._changed.is_set():
            return
        all_claims = list_claims(collection.topics)
        paths = {file: Path(os.path.realpath(file)) for file in {claim.file for claim in all_claims}}
        snapshot = Snapshot(texts, collection, [(paths[c.file], c) for c in all_claims if paths[c.file] in texts])
        self._notify(snapshot)
        claims = [claim for _, claim in snapshot.claims]
        for update in self._workspace.stream_updates(claims, self._changed, verdicts_first=True):
            with raise_recursion_limit(), allow_long_integers():
                snapshot.results[update.index] = update.checked, make_diagnostic(update.checked)
            self._notify(snapshot)
        if not self._changed.is_set():
            snapshot.is_complete = True
            self._notify(snapshot)
            import_module("proofcheck.refute")  # loaded while idle, so that the first counterexample prints at once


def _list_documents(texts: Mapping[Path, str]) -> list[Path]:
    """Return the open documents, and the main files that their `% !TEX root` comments name. No code is ever run."""
    documents = [path for path in texts if path.suffix.lower() in SUFFIXES and path.suffix.lower() != ".ipynb"]
    main_files = [path.parent / match[1] for path in documents if (match := _MAIN_FILE_COMMENT.search(texts[path]))]
    return [*(Path(os.path.normpath(path)) for path in main_files), *documents]
