"""The protocol's handlers. They run on the event loop; the session's thread does the checking."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, BinaryIO

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from proofcheck.lsp.documents import OpenDocument
from proofcheck.lsp.presentation import SOURCE, convert_diagnostic, format_hover
from proofcheck.lsp.session import Session, Snapshot
from proofcheck.report.diagnostic import Diagnostic, Severity
from proofcheck.report.diagnostic_fixes import Fix, format_setting_comment
from proofcheck.workspace.checking import CheckedClaim
from proofcheck.workspace.claims import Claim
from proofcheck.workspace.internal_errors import INTERNAL_ERROR_LABEL, describe_error
from proofcheck.workspace.workspace import Workspace

_PUBLISH_DELAY_SECONDS = 0.04  # results that arrive within this time share one notification
_SUFFIXES_BY_LANGUAGE = {"markdown": ".md", "quarto": ".qmd", "latex": ".tex", "tex": ".tex"}
_LOCATED_MESSAGE = re.compile(r"(?P<file>.+?)(?::(?P<line>[0-9]+))?: (?P<message>.*)")


class Server:
    def __init__(self, workspace: Workspace, macros: Sequence[Path]) -> None:
        self._session = Session(workspace, macros, self._receive_snapshot, self._receive_error)
        self._documents: Mapping[Path, OpenDocument] = {}  # by resolved path
        self._texts: Mapping[Path, str] = {}
        self._snapshot: Snapshot | None = None
        self._published: dict[str, tuple[int | None, list[types.Diagnostic]]] = {}  # by URI, with the version
        self._shown_messages: set[str] = set()
        self._is_publish_scheduled = self._is_shut_down = False
        self._server = LanguageServer(SOURCE, _get_version())
        for method in (
            types.TEXT_DOCUMENT_DID_OPEN,
            types.TEXT_DOCUMENT_DID_CHANGE,
            types.TEXT_DOCUMENT_DID_SAVE,
            types.TEXT_DOCUMENT_DID_CLOSE,
            types.WORKSPACE_DID_CHANGE_WATCHED_FILES,
        ):
            self._register_handler(method, self._handle_change)
        self._register_handler(types.TEXT_DOCUMENT_HOVER, self._handle_hover)
        action_options = types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])
        self._register_handler(types.TEXT_DOCUMENT_CODE_ACTION, self._handle_code_action, action_options)
        self._register_handler(types.SHUTDOWN, self._handle_shutdown)

    def serve_streams(self, input_stream: BinaryIO, output_stream: BinaryIO) -> int:
        """Serve until the client exits. Return the exit status: 0 after a shutdown request, else 1."""
        self._session.start()
        try:
            self._server.start_io(input_stream, output_stream)
        finally:
            self._session.stop()
        return 0 if self._is_shut_down else 1

    def _register_handler(self, method: str, handler: Callable[[Any], Any], options: object = None) -> None:
        # pygls sets attributes on a handler, which a bound method does not allow.
        self._server.feature(method, options)(lambda params: handler(params))

    def _handle_shutdown(self, _: None) -> None:
        self._is_shut_down = True

    def _handle_change(self, _: object) -> None:
        self._loop = asyncio.get_running_loop()
        documents = {}
        for document in self._server.workspace.text_documents.values():
            if path := _resolve_uri(document.uri, document.language_id):
                text, newline = re.sub(r"\r\n?", "\n", document.source), "\r\n" if "\r\n" in document.source else "\n"
                documents[path] = OpenDocument(document.uri, document.version, text, newline, document.position_codec)
        for uri in self._published.keys() - {document.uri for document in documents.values()}:
            del self._published[uri]
            self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        self._documents, self._texts = documents, {path: document.text for path, document in documents.items()}
        self._session.set_texts(self._texts)

    def _receive_snapshot(self, snapshot: Snapshot) -> None:
        """Runs on the session's thread."""
        self._snapshot = snapshot
        if not self._is_publish_scheduled:
            self._is_publish_scheduled = True
            self._call_on_loop(self._loop.call_later, _PUBLISH_DELAY_SECONDS, self._publish_diagnostics)

    def _receive_error(self, error: Exception) -> None:
        """Runs on the session's thread."""
        self._call_on_loop(self._show_message, f"{INTERNAL_ERROR_LABEL}: {describe_error(error)}")

    def _call_on_loop(self, function: Callable[..., object], *arguments: object) -> None:
        with suppress(RuntimeError):  # the loop is closed, since the client has exited
            self._loop.call_soon_threadsafe(function, *arguments)

    def _show_message(self, message: str) -> None:
        if message not in self._shown_messages:
            self._shown_messages.add(message)
            self._server.window_show_message(types.ShowMessageParams(types.MessageType.Error, f"{SOURCE}: {message}"))

    def _publish_diagnostics(self) -> None:
        self._is_publish_scheduled = False
        snapshot = self._snapshot
        if snapshot is None or snapshot.texts is not self._texts or self._is_shut_down:
            return
        is_complete = snapshot.is_complete  # read before the results, which the session's thread is adding to
        file_diagnostics = list(self._list_file_diagnostics(snapshot))
        for path, document in self._documents.items():
            diagnostics = [diagnostic for location, diagnostic in file_diagnostics if location == path] + [
                convert_diagnostic(document, checked, diagnostic)
                for checked, diagnostic in self._list_results(path)
                if diagnostic.severity is not Severity.NONE
            ]
            old_version, old_diagnostics = self._published.get(document.uri, (None, []))
            is_unreported = is_complete and (document.uri not in self._published or old_version != document.version)
            if diagnostics != old_diagnostics or is_unreported:
                self._published[document.uri] = document.version if is_complete else None, diagnostics
                parameters = types.PublishDiagnosticsParams(document.uri, diagnostics, document.version)
                self._server.text_document_publish_diagnostics(parameters)

    def _list_file_diagnostics(self, snapshot: Snapshot) -> Iterator[tuple[Path, types.Diagnostic]]:
        """Yield the reader's errors and warnings, which begin with FILE:LINE. Show the other errors."""
        error, warning = types.DiagnosticSeverity.Error, types.DiagnosticSeverity.Warning
        for severity, messages in ((error, snapshot.collection.errors), (warning, snapshot.collection.warnings)):
            for message in messages:
                match = _LOCATED_MESSAGE.match(message)
                if match and (path := Path(os.path.realpath(match["file"]))) in self._documents:
                    line_range = self._documents[path].get_line_range(int(match["line"] or 1))
                    yield path, types.Diagnostic(line_range, match["message"], severity, source=SOURCE)
                elif severity is error:
                    self._show_message(message)

    def _list_results(self, path: Path) -> list[tuple[CheckedClaim, Diagnostic]]:
        """Return the results so far in the document at `path`, or none if it has been edited since they were read."""
        snapshot = self._snapshot
        if snapshot is None or path not in self._texts or snapshot.texts.get(path) != self._texts[path]:
            return []
        results = snapshot.results.copy()
        return [results[index] for index in sorted(results) if snapshot.claims[index][0] == path]

    def _find_document(self, uri: str) -> tuple[Path, OpenDocument] | None:
        return next(((path, document) for path, document in self._documents.items() if document.uri == uri), None)

    def _handle_hover(self, params: types.HoverParams) -> types.Hover | None:
        if (located := self._find_document(params.text_document.uri)) is None:
            return None
        path, document = located
        position = params.position

        def measure_distance(result: tuple[CheckedClaim, Diagnostic]) -> tuple[int, int]:
            place = result[0].claim.location
            sign = document.convert_position(result[0].claim.line, place.column if place else 1)
            return abs(sign.line - position.line), abs(sign.character - position.character)

        results = self._select_results(path, document, types.Range(position, position))
        return types.Hover(format_hover(*min(results, key=measure_distance))) if results else None

    def _select_results(
        self, path: Path, document: OpenDocument, selection: types.Range
    ) -> list[tuple[CheckedClaim, Diagnostic]]:
        """Return the results whose relation or marked span shares a line with `selection`."""
        selected = []
        for checked, diagnostic in self._list_results(path):
            ranges = [
                document.get_relation_range(checked.claim),
                convert_diagnostic(document, checked, diagnostic).range,
            ]
            if any(span.start.line <= selection.end.line and selection.start.line <= span.end.line for span in ranges):
                selected.append((checked, diagnostic))
        return selected

    def _handle_code_action(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        if (located := self._find_document(params.text_document.uri)) is None:
            return []
        path, document = located
        return [
            types.CodeAction(
                fix.title,
                types.CodeActionKind.QuickFix,
                [convert_diagnostic(document, checked, diagnostic)],
                is_preferred=index == 0,
                edit=self._make_edit(document, fix, checked.claim),
            )
            for checked, diagnostic in self._select_results(path, document, params.range)
            for index, fix in enumerate(diagnostic.fixes)
        ]

    def _make_edit(self, document: OpenDocument, fix: Fix, claim: Claim) -> types.WorkspaceEdit:
        changes = {document.uri: document.convert_fix(fix, claim)}
        if fix.statements and claim.needs_infer_in:
            main_path = Path(os.path.realpath(claim.needs_infer_in))
            if main_document := self._documents.get(main_path):
                changes.setdefault(main_document.uri, []).insert(
                    0, main_document.insert_infer_statement(main_path.name)
                )
            elif uri := from_fs_path(str(main_path)):
                start = types.Position(0, 0)
                comment = format_setting_comment(main_path.name, "infer") + document.newline
                changes[uri] = [types.TextEdit(types.Range(start, start), comment)]
        return types.WorkspaceEdit(changes)


def _resolve_uri(uri: str, language_id: str | None) -> Path | None:
    """Return the resolved path of `uri`. A buffer that was never saved gets a name in the working directory."""
    if uri.startswith("file:") and (path := to_fs_path(uri)):
        return Path(os.path.realpath(path))
    if uri.startswith("untitled:") and (suffix := _SUFFIXES_BY_LANGUAGE.get(language_id or "")):
        return Path(os.path.realpath(f"untitled-{sha256(uri.encode()).hexdigest()[:6]}{suffix}"))
    return None


def _get_version() -> str:
    try:
        return version("proofcheck-opt")
    except PackageNotFoundError:
        return "unknown"
