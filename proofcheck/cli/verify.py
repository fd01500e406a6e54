"""`proofcheck verify PATH...`"""

import argparse
import json
from collections import Counter
from pathlib import Path

from proofcheck.cli import arguments
from proofcheck.cli.console import print_message, show_progress
from proofcheck.report.blocks import format_count
from proofcheck.report.plain import escape_controls

_KINDS = {"proved": "proof", "refuted": "counterexample"}  # by the first word of the verdict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a saved .json file, or a directory of them"
    )
    arguments.add_format(parser, "text", "json")
    arguments.add_timeout(parser)
    arguments.add_memory(parser)
    arguments.add_jobs(parser)


def run_command(options: argparse.Namespace) -> int:
    from proofcheck.workspace.verifying import find_certificates, verify_files
    from proofcheck.workspace.workers import count_cpus

    files, errors = find_certificates(options.paths)
    with show_progress("verifying", len(files)) as advance:
        outcomes = verify_files(files, options.jobs or count_cpus(), options.timeout, options.memory, advance)
    errors += [f"{outcome.file}: {outcome.error}" for outcome in outcomes if outcome.error]
    outcomes = [outcome for outcome in outcomes if not outcome.error]
    for error in errors:
        print_message(error)
    if options.format == "json":
        entries = [{name: value for name, value in vars(outcome).items() if value} for outcome in outcomes]
        certificates = [{**entry, "verified": "failure" not in entry} for entry in entries]
        print(json.dumps({"certificates": certificates, "errors": errors}, indent=2))
    elif outcomes:
        for outcome in outcomes:
            lines = [f"FAILED: {outcome.file}", f"   = {outcome.failure}"]
            if not outcome.failure:
                lines = [
                    f"verified: {outcome.file}, a {_KINDS[outcome.verdict.split()[0]]} for {outcome.id}",
                    f"   |  {outcome.claim}",
                ]
                lines += [f"   = given: {'; '.join(outcome.hypotheses)}"] if outcome.hypotheses else []
            print(*map(escape_controls, lines), sep="\n")
        counts = Counter("failed" if outcome.failure else outcome.verdict.split()[0] for outcome in outcomes)
        verified = " and ".join(format_count(counts[verdict], kind) for verdict, kind in _KINDS.items())
        print(f"\n{verified} verified; {counts['failed']} failed")
    return 1 if any(outcome.failure for outcome in outcomes) else 2 if errors else 0
