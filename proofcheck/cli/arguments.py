"""The options that several commands share."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from proofcheck.workspace.collect import ReadOptions
    from proofcheck.workspace.workspace import Workspace

EXIT_STATUS = """exit status:
  0  every claim has its expected verdict
  1  some claim has the opposite verdict, or a saved certificate fails
  2  the call or a file cannot be used, or holds no claim
  3  none of those, but some claim is undecided, unread or suspect, or a lemma module was not run"""


def make_range_parser[N: (int, float)](convert: Callable[[str], N], minimum: N, maximum: N) -> Callable[[str], N]:
    """Return an argparse type that accepts the numbers from `minimum` to `maximum`."""

    def parse_number(text: str) -> N:
        with suppress(ValueError):
            if minimum <= (value := convert(text)) <= maximum:
                return value
        kind = "an integer" if isinstance(minimum, int) else "a number"
        raise argparse.ArgumentTypeError(f"expected {kind} from {minimum} to {maximum}, got {text!r}")

    return parse_number


def add_format(parser: argparse.ArgumentParser, *formats: str) -> None:
    parser.add_argument("--format", choices=formats, default=formats[0], help="of the output (default: %(default)s)")


def add_timeout(parser: argparse.ArgumentParser) -> None:
    parse_seconds, help_text = make_range_parser(float, 1e-6, 10**6), "of CPU time for one claim (default: %(default)g)"
    parser.add_argument("--timeout", type=parse_seconds, default=60.0, metavar="SECONDS", help=help_text)


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=make_range_parser(int, 1, 1024), metavar="N", help="worker processes (default: one per core)"
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    help_text = "of the random searches (default: %(default)s)"
    parser.add_argument("--seed", type=make_range_parser(int, 0, 2**64 - 1), default=0, metavar="N", help=help_text)


def add_macros(parser: argparse.ArgumentParser) -> None:
    help_text = "a TeX file whose macros the documents use; may be repeated"
    parser.add_argument("--macros", type=Path, action="append", default=[], metavar="FILE", help=help_text)


def add_reading(parser: argparse.ArgumentParser) -> None:
    """Add the options that `get_read_options` reads."""
    add_macros(parser)
    help_text = "a file of setting statements, for a document that is not yours to edit"
    parser.add_argument("--setting", type=Path, metavar="FILE", help=help_text)
    parser.add_argument("--python", action="store_true", help="also run the lemma modules found in a directory")


def get_read_options(options: argparse.Namespace, only_marked: bool = False) -> ReadOptions:
    from proofcheck.workspace.collect import ReadOptions

    return ReadOptions(
        options.macros, options.setting, run_python=options.python, only_marked=only_marked, allow_empty=only_marked
    )


def add_memory(parser: argparse.ArgumentParser) -> None:
    """Add --memory, which is given in GB and parsed to bytes."""
    parse_gigabytes = make_range_parser(float, 0.2, 10**6)
    parser.add_argument(
        "--memory",
        type=lambda text: round(parse_gigabytes(text) * 10**9),
        default="2",
        metavar="GB",
        help="of memory for one claim (default: %(default)s)",
    )


def add_workspace(parser: argparse.ArgumentParser) -> None:
    """Add the options that `open_workspace` reads."""
    add_timeout(parser)
    add_memory(parser)
    add_jobs(parser)
    add_seed(parser)
    parser.add_argument("--no-cache", action="store_true", help="neither read nor write the cache of results")


def open_workspace(options: argparse.Namespace, tightness: bool = False, cross_check: bool = False) -> Workspace:
    from proofcheck.check.options import Options
    from proofcheck.workspace.cache import open_default_cache
    from proofcheck.workspace.workspace import Workspace

    cache = None if options.no_cache else open_default_cache()
    return Workspace(
        Options(options.timeout, options.seed, tightness, cross_check), options.jobs, cache, options.memory
    )


def add_checking(parser: argparse.ArgumentParser, default_output_directory: Path | None) -> None:
    add_format(parser, "text", "json", "github")
    help_text = (
        f"write reports there, and certificates under DIR/certificates (default: {default_output_directory or 'none'})"
    )
    parser.add_argument("--out", type=Path, default=default_output_directory, metavar="DIR", help=help_text)
    add_workspace(parser)
    parser.add_argument("--verbose", "-v", action="store_true", help="print each claim as understood, with its proof")
