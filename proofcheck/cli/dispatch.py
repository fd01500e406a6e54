"""Selects the command, and converts whatever ends it early into a message and an exit status."""

import argparse
import atexit
import gc
import signal
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from types import FrameType

from proofcheck.budget import raise_recursion_limit
from proofcheck.cli import arguments, library
from proofcheck.cli.console import print_message
from proofcheck.cli.streams import guard_streams
from proofcheck.errors import InputError
from proofcheck.store.digits import allow_long_integers
from proofcheck.workspace.internal_errors import INTERNAL_ERROR_LABEL, describe_error
from proofcheck.workspace.worker_process import use_one_thread

# Each command is the module of that name in this package, with `configure(parser)` and `run(options) -> status`.
# A module is imported only when it is called, and imports its heavy parts inside `run_command`, so help is instant.
COMMANDS: Mapping[str, str] = {
    "check": "check lemma modules, documents or directories",
    "verify": "re-check saved certificates and counterexamples with the kernel alone",
    "list": "list the claims of the library, or of some files",
    "show": "check one claim and print its proof or counterexample",
    "sweep": "tabulate and plot a worst case, a best value or a verdict against one or two parameters",
    "init": "print a draft setting for a document that has none",
    "lsp": "run a language server on standard input and output",
}
_BROKEN_PIPE = 141


class _InterruptHandler:
    """Records SIGINT, since an extension module that is being imported replaces KeyboardInterrupt by another error."""

    was_called = False

    def __call__(self, signal_number: int, frame: FrameType | None) -> None:
        self.was_called = True
        raise KeyboardInterrupt


def run_command_line(argv: Sequence[str] | None) -> int:
    """Return the exit status of the command. If `argv` is None, the command owns the process and configures it."""
    use_one_thread()
    interrupt_handler = _InterruptHandler()
    if argv is None:
        # Importing the solvers makes many long-lived objects, which the collector would scan again and again.
        gc.set_threshold(100_000, 50, 100)
        atexit.register(gc.freeze)
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt_handler)
    with guard_streams() as output:
        try:
            status = _run_command(list(sys.argv[1:] if argv is None else argv))
        except InputError as error:
            print_message(str(error))
            status = 2
        except Exception as error:  # Python's own status for this is 1, which would read as a refuted claim
            if interrupt_handler.was_called:
                raise KeyboardInterrupt from error
            print_message(f"{INTERNAL_ERROR_LABEL}: {describe_error(error)}")
            status = 2
        finally:
            if argv is None:
                signal.signal(signal.SIGINT, signal.SIG_IGN)  # the work is over, and exiting must print no traceback
        output.flush()
        if isinstance(output.error, BrokenPipeError):
            return _BROKEN_PIPE
        if output.error:
            print_message(f"standard output cannot be written ({output.error.strerror}); redirect it elsewhere")
            return 2
    return status


def _run_command(argv: list[str]) -> int:
    command_list = "\n".join(f"  {name:8}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="proofcheck",
        usage="%(prog)s [options]\n       %(prog)s COMMAND ...",
        description="Exact verdicts on the inequalities in convergence proofs.\n"
        f"With no command, check the built-in library and write its reports.\n\ncommands:\n{command_list}",
        epilog=arguments.EXIT_STATUS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    library.add_arguments(parser)
    parser.add_argument("rest", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args(argv)
    if options.version:
        from importlib.metadata import version

        print(f"proofcheck {version('proofcheck-opt')}")
        return 0
    name, command = "", library
    if options.rest:
        name, *command_arguments = options.rest
        if name not in COMMANDS:
            raise InputError(
                f"'{name}' is none of the commands {', '.join(COMMANDS)}; for a file, use: proofcheck check PATH"
            )
        command = import_module(f"proofcheck.cli.{name}")
        command_parser = argparse.ArgumentParser(prog=f"proofcheck {name}", description=COMMANDS[name])
        command.add_arguments(command_parser)
        options = command_parser.parse_intermixed_args([*argv[: -len(options.rest)], *command_arguments])
    if name == "lsp":  # the contexts below hold the process lock, which the server's threads must take in turn
        return int(command.run_command(options))
    with raise_recursion_limit(), allow_long_integers():
        return int(command.run_command(options))
