"""The main job: check the built-in library and write its reports."""

import argparse
from pathlib import Path

from proofcheck.cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_checking(parser, Path("reports"))


def run_command(options: argparse.Namespace) -> int:
    from proofcheck.cli.job import check_and_report
    from proofcheck.workspace.collect import load_library

    with arguments.open_workspace(options, tightness=True, cross_check=True) as workspace:
        return check_and_report(workspace, load_library(), options, brief=True)
