"""What the main job and `check` share: decide the claims, print the verdicts as they come, and write the reports."""

import argparse
import os
from collections.abc import Sequence
from threading import Event

from proofcheck.cli.console import ProgressLine, is_colour_enabled, print_collection_messages, print_message
from proofcheck.cli.streams import is_output_lost
from proofcheck.report import findings, machine
from proofcheck.report.plain import escape_controls
from proofcheck.report.terminal import OrderedOutput, Terminal
from proofcheck.workspace.checking import CheckedClaim, compute_exit_status
from proofcheck.workspace.claims import Claim, Collection, list_claims
from proofcheck.workspace.internal_errors import INTERNAL_ERROR_LABEL
from proofcheck.workspace.workers import count_cpus
from proofcheck.workspace.workspace import Workspace

INCOMPLETE = -1  # returned in place of an exit status if the check was cancelled, or nobody reads its output


def check_and_report(
    workspace: Workspace,
    collection: Collection,
    options: argparse.Namespace,
    brief: bool = False,
    cancellation: Event | None = None,
) -> int:
    """Return the exit status, or INCOMPLETE. With `brief`, the claims that are proved as expected are only counted."""
    print_collection_messages(collection)
    claims = list_claims(collection.topics)
    report_writer = _ReportWriter(collection, options) if options.out and claims else None
    checked_claims = _check_claims(workspace, claims, options, brief, cancellation)
    if checked_claims is None:
        return INCOMPLETE
    if options.format == "json":
        print(machine.format_json(checked_claims, collection.errors, collection.warnings), flush=True)
        for checked in checked_claims:
            if checked.internal_error:
                print_message(
                    f"{checked.claim.id}: {INTERNAL_ERROR_LABEL}: "
                    f"{checked.internal_error} ({findings.INTERNAL_ERROR_ADVICE})"
                )
    elif options.format == "github":
        _print_for_github(checked_claims, collection)
    is_report_complete = report_writer.write_files(checked_claims) if report_writer else True
    if collection.errors:
        return 2
    return compute_exit_status(checked_claims) or (3 if collection.skipped_modules or not is_report_complete else 0)


def _check_claims(
    workspace: Workspace, claims: Sequence[Claim], options: argparse.Namespace, brief: bool, cancellation: Event | None
) -> list[CheckedClaim] | None:
    output = OrderedOutput(Terminal(is_colour_enabled()), options.verbose, brief) if options.format == "text" else None
    progress = ProgressLine("checking", len(claims))
    final: dict[int, CheckedClaim] = {}
    try:
        progress.draw_line()
        for update in workspace.stream_updates(claims, cancellation):
            if update.is_final:
                final[update.index] = update.checked
            progress.clear_line()
            if output and (lines := output.add_update(update.index, update.checked, update.is_final)):
                print(*lines, sep="\n", flush=True)
            if is_output_lost() and not options.out:
                return None
            progress.count = len(final)
            progress.draw_line()
    finally:
        progress.clear_line()
    if len(final) < len(claims):
        return None
    checked_claims = [final[index] for index in range(len(claims))]
    if output and claims:
        print(*output.format_summary(checked_claims), sep="\n", flush=True)
    return checked_claims


def _print_for_github(checked_claims: Sequence[CheckedClaim], collection: Collection) -> None:
    messages = [("error", error) for error in collection.errors] + [("warning", text) for text in collection.warnings]
    lines = [machine.format_annotation(level, message.splitlines(), title="proofcheck") for level, message in messages]
    print(*lines, *(machine.format_annotations(checked_claims) if checked_claims else []), sep="\n", flush=True)
    if summary_path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(summary_path, "a", encoding="utf-8") as summary_file:
                summary_file.write(machine.format_job_summary(checked_claims, messages))
        except OSError as error:
            print_message(f"{summary_path}: the job summary cannot be written ({error.strerror})", "warning")


class _ReportWriter:
    """Its constructor raises InputError if the output directory is unusable, before any claim is checked."""

    def __init__(self, collection: Collection, options: argparse.Namespace) -> None:
        from proofcheck.report.output_directory import OutputDirectory
        from proofcheck.report.pages import HTML_INDEXES, INDEXES, Report

        self._collection, self._options = collection, options
        self._directory = OutputDirectory(options.out)
        self._directory.require_writable()
        self._index_names = [
            next(filter(self._directory.is_replaceable, names), names[0]) for names in (INDEXES, HTML_INDEXES)
        ]
        self._report = Report(collection.topics, *self._index_names)
        self._directory.require_replaceable(self._report.list_file_names())

    def write_files(self, checked_claims: Sequence[CheckedClaim]) -> bool:
        """Return False if a section of the report had an internal error."""
        from proofcheck.lemmas.figures import build_index_section, build_sections

        jobs = self._options.jobs or count_cpus()
        results = {checked.claim.id: checked.result for checked in checked_claims if checked.result is not None}
        overview, internal_errors = build_index_section(results, jobs) if self._collection.is_library else ([], [])
        files, section_errors = self._report.build_files(
            checked_claims, jobs, build_sections(self._collection.topics, jobs), overview
        )
        internal_errors += section_errors
        for message in internal_errors:
            print_message(message)
        self._directory.write_files(files)
        if self._options.format == "text":
            print(
                escape_controls(f"report: {', '.join(str(self._directory.root / name) for name in self._index_names)}"),
                flush=True,
            )
        return not internal_errors
