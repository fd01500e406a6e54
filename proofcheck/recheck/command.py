"""The command line of the second checker. Each file is checked in a worker process, within limits."""

import argparse
import multiprocessing
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from proofcheck.recheck.files import Status, check_file

_MAX_MEMORY_BYTES = 4 * 2**30
_RECURSION_LIMIT = 20_000
_STARTUP_SECONDS = 120
_DESCRIPTION = """Check saved certificates and counterexamples with code that is independent of proofcheck's kernel.
Exit status: 0 if every file is fully checked; 1 if one fails; 2 if there is none; 3 if one is not fully checked."""


def _serve_files(connection: Connection) -> None:
    """Check each path that arrives on `connection`, until it closes."""
    sys.set_int_max_str_digits(0)  # the length of a number is bounded where it is parsed
    sys.setrecursionlimit(_RECURSION_LIMIT)
    with suppress(ImportError, OSError, ValueError):  # not every platform can limit memory
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    with suppress(EOFError, KeyboardInterrupt, MemoryError, OSError):
        connection.send(None)
        while True:
            connection.send(check_file(connection.recv()))


def check_files(paths: Iterable[Path], timeout: float) -> Iterator[tuple[Path, Status, str]]:
    """Yield the status of each file. A worker that exceeds `timeout` seconds on one is replaced."""
    pending, context = list(paths), multiprocessing.get_context("spawn")
    while pending:
        connection, child = context.Pipe()
        worker = context.Process(target=_serve_files, args=(child,), daemon=True)
        worker.start()
        child.close()
        try:
            connection.poll(_STARTUP_SECONDS) and connection.recv()
            while pending:
                connection.send(pending[0])
                if not connection.poll(timeout):
                    yield (
                        pending.pop(0),
                        Status.BEYOND,
                        f"not checked within {timeout:g} s; a larger --timeout allows more",
                    )
                    break
                status, detail = connection.recv()
                yield pending.pop(0), status, detail
        except EOFError, OSError:
            yield (
                pending.pop(0),
                Status.BEYOND,
                f"not checked: the worker crashed or exceeded {_MAX_MEMORY_BYTES >> 30} GB",
            )
        finally:
            worker.kill()
            worker.join()
            connection.close()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="recheck", description=_DESCRIPTION)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, or a directory of .json files")
    parser.add_argument("--timeout", type=float, default=60.0, metavar="SECONDS", help="for each file (default: 60)")
    options = parser.parse_args(arguments)
    if not 0 < options.timeout < 10**6:
        parser.error(f"expected --timeout between 0 and 1000000 seconds, got {options.timeout:g}")
    paths = [file for path in options.paths for file in (sorted(path.rglob("*.json")) if path.is_dir() else [path])]
    if not paths:
        print("recheck: no .json file was found; `proofcheck check --out DIR` saves them", file=sys.stderr)
        return 2
    counts = Counter[Status]()
    for path, status, detail in check_files(paths, options.timeout):
        counts[status] += 1
        print(f"{status:7}{ascii(f'{path}: {detail}')[1:-1]}", flush=True)
    print(", ".join(f"{counts[status]} {status}" for status in Status))
    return 1 if counts[Status.FAILED] else 0 if counts[Status.OK] == len(paths) else 3
