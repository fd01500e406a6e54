"""`proofcheck list [PATH...]`"""

import argparse
import json
from pathlib import Path

from proofcheck.cli import arguments
from proofcheck.cli.console import print_collection_messages
from proofcheck.cli.sources import read_collection
from proofcheck.printing import format_text
from proofcheck.report.plain import align_columns, escape_controls
from proofcheck.workspace.claims import Claim, list_claims


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help_text = "files or directories (default: the library)"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=help_text)
    arguments.add_format(parser, "text", "json")
    arguments.add_reading(parser)


def run_command(options: argparse.Namespace) -> int:
    collection = read_collection(options.paths, options)
    print_collection_messages(collection)
    if options.format == "json":
        entries = [
            {"id": claim.id, "file": claim.file, "line": claim.line, "about": _describe_claim(claim)}
            for claim in list_claims(collection.topics)
        ]
        print(json.dumps({"claims": entries, "errors": collection.errors, "warnings": collection.warnings}, indent=2))
    else:
        for topic in collection.topics:
            rows = [[escape_controls(claim.id), escape_controls(_describe_claim(claim))] for claim in topic.claims]
            print(escape_controls(topic.title), *align_columns(rows, indent="  "), sep="\n")
    return 2 if collection.errors else 3 if collection.skipped_modules else 0


def _describe_claim(claim: Claim) -> str:
    if claim.lemma is None:
        return f"unread: {claim.problem.message}" if claim.problem else claim.read_failure or "assumed"
    return (claim.lemma.title or format_text(claim.lemma.statement.claim)) + " (erratum)" * claim.lemma.erratum
