"""`proofcheck lsp`"""

import argparse
import os
import sys

from proofcheck.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_workspace(parser)
    arguments.add_macros(parser)
    parser.add_argument("--stdio", action="store_true", help="accepted and ignored, since some editors pass it")


def run_command(options: argparse.Namespace) -> int:
    from proofcheck.lsp.server import Server
    from proofcheck.workspace.workers import count_cpus

    # One worker stays free for the line being edited while another finishes a long search.
    options.jobs = options.jobs or max(2, count_cpus())
    # The protocol gets a private copy of standard output, so that nothing else that prints can corrupt it.
    with open(os.dup(1), "wb") as output, arguments.open_workspace(options) as workspace:
        os.dup2(2, 1)
        return Server(workspace, options.macros).serve_streams(sys.stdin.buffer, output)
