"""`proofcheck init FILE`"""

import argparse
from pathlib import Path

from proofcheck.cli import arguments
from proofcheck.report.plain import escape_controls


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a document; it is never edited")
    arguments.add_macros(parser)


def run_command(options: argparse.Namespace) -> int:
    from proofcheck.notes import draft_setting
    from proofcheck.workspace.documents import require_document

    require_document(options.file)
    print(*map(escape_controls, draft_setting(options.file, options.macros).splitlines()), sep="\n")
    return 0
