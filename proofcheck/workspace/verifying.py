"""Re-checks saved certificates in workers, so that no file can hang or crash the run."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from proofcheck.errors import InputError, Rejected
from proofcheck.printing import describe_hypotheses, format_text
from proofcheck.store.files import read_certificate, verify_certificate
from proofcheck.workspace.file_search import list_files
from proofcheck.workspace.workers import describe_memory_limit, run_in_workers


@dataclass(frozen=True)
class VerificationOutcome:
    """What one file establishes, unless there is a `failure` or an `error`."""

    file: str
    id: str = ""
    verdict: str = ""
    claim: str = ""
    hypotheses: Sequence[str] = ()
    failure: str = ""  # it is a certificate, but the kernel does not accept it
    error: str = ""  # it cannot be read, or is not a certificate


def find_certificates(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """Return the files to verify, and error messages. In an output directory, only `certificates/` is searched."""
    files: list[Path] = []
    errors: list[str] = []
    for path in paths:
        path_files = [path]
        if os.path.isdir(path):
            directory = path / "certificates" if os.path.isdir(path / "certificates") else path
            path_files = [file for file in list_files(directory, errors) if file.suffix.lower() == ".json"]
        if not path_files:
            errors.append(f"{path}: there is no certificate in it; --out DIR saves them under DIR/certificates")
        files += path_files
    return list(dict.fromkeys(files)), errors


def verify_files(
    files: Sequence[Path], jobs: int, timeout: float, memory_limit: int, advance: Callable[[], None]
) -> list[VerificationOutcome]:
    """Verify each of `files` within `timeout` CPU seconds and `memory_limit` bytes. Call `advance` after each."""
    outcomes: dict[int, VerificationOutcome] = {}
    with closing(
        run_in_workers(partial(_verify_file, files), range(len(files)), jobs, timeout, memory_limit)
    ) as endings:
        for ended in endings:
            failure = ended.crash or f"it was not verified within {timeout:g} s; a larger --timeout allows more"
            if ended.out_of_memory:
                failure = f"its verification was stopped {describe_memory_limit(memory_limit)}"
            outcomes[ended.argument] = ended.value or VerificationOutcome(str(files[ended.argument]), failure=failure)
            advance()
    return [outcomes[index] for index in range(len(files))]


def _verify_file(files: Sequence[Path], index: int, _: Callable[[VerificationOutcome], None]) -> VerificationOutcome:
    name = str(files[index])
    try:
        saved = read_certificate(files[index])
        verify_certificate(saved)
    except InputError as error:
        return VerificationOutcome(name, error=str(error))
    except Rejected as error:
        return VerificationOutcome(name, failure=str(error))
    statement = saved.statement
    hypothesis_texts = [line.text for line in describe_hypotheses(statement.setting, statement.claim)]
    return VerificationOutcome(name, saved.id, saved.verdict, format_text(statement.claim), hypothesis_texts)
