"""`proofcheck check PATH...`"""

import argparse
from pathlib import Path

from proofcheck.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help_text = "a .py lemma module, a .md, .qmd, .txt, .tex or .ipynb document, or a directory"
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=help_text)
    arguments.add_checking(parser, default_output_directory=None)
    arguments.add_reading(parser)
    help_text = "decide and report only the claims on these lines; may be repeated"
    parser.add_argument("--lines", action="append", default=[], metavar="FILE:A-B", help=help_text)
    parser.add_argument("--watch", action="store_true", help="check again whenever a file changes, until Ctrl-C")
    parser.add_argument("--tightness", action="store_true", help="also measure the slack of each proved claim")
    help_text = "also expand each certificate in sympy, and solve each SDP through cvxpy"
    parser.add_argument("--cross-check", action="store_true", help=help_text)
    help_text = "skip named files that have no setting or do not import proofcheck; for a pre-commit hook"
    parser.add_argument("--only-marked", action="store_true", help=help_text)


def run_command(options: argparse.Namespace) -> int:
    from proofcheck.cli.job import check_and_report
    from proofcheck.workspace.claims import Collection
    from proofcheck.workspace.selection import parse_line_range, select_lines

    ranges = [parse_line_range(text) for text in options.lines]
    read_options = arguments.get_read_options(options, options.only_marked)
    with arguments.open_workspace(options, options.tightness, options.cross_check) as workspace:

        def read_collection() -> Collection:
            return select_lines(workspace.read_paths(options.paths, read_options), ranges)

        if options.watch:
            from proofcheck.cli.watch import watch_files

            return watch_files(workspace, read_collection, options)
        return check_and_report(workspace, read_collection(), options)
