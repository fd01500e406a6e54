"""The main job, each lemma with no hints, and `verify`: python -m benchmarks.library"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

from proofcheck.budget import Deadline
from proofcheck.check import decide
from proofcheck.check.result import Proved
from proofcheck.kernel.proof.check import check_proof
from proofcheck.prove import prove
from proofcheck.workspace.collect import load_library


def time_command(*arguments: str) -> float:
    """The wall time of one run of the program, start-up included."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "proofcheck", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def time_commands() -> None:
    with tempfile.TemporaryDirectory() as directory:
        job = time_command("--out", directory, "--jobs", "2")
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        verify = time_command("verify", f"{directory}/certificates", "--jobs", "2")
    print(f"main job, 2 workers: {job:.1f} s; its largest process: {peak:.0f} MB")
    print(f"verify: {verify:.1f} s, {job / verify:.1f} times faster")
    print(f"--help: {time_command('--help'):.2f} s; list: {time_command('list'):.2f} s")


def time_without_hints() -> None:
    # With several unknowns, the cited argument is the very thing that is asked about.
    lemmas = [claim.lemma for topic in load_library().topics for claim in topic.claims if claim.lemma]
    lemmas = [replace(lemma, by=None) for lemma in lemmas if len(lemma.find) < 2]
    times, right, proved = [], 0, []
    for lemma in lemmas:
        start = time.process_time()
        result = decide(lemma)
        times.append(time.process_time() - start)
        right += result.verdict == ("refuted" if lemma.erratum else "proved")
        proved += [result.certificate] if isinstance(result.certificate, Proved) else []
    print(f"with no hints: {right} of {len(lemmas)} decided as declared")
    print(f"all three checks: median {statistics.median(times):.2f} s, slowest {max(times):.1f} s")
    start = time.process_time()
    for lemma_result in proved:
        prove(lemma_result.statement, Deadline.after(60))
    middle = time.process_time()
    for lemma_result in proved:
        check_proof(lemma_result.statement, lemma_result.proof)
    ratio = (middle - start) / (time.process_time() - middle)
    print(f"finding the proofs takes {ratio:.1f} times as long as checking them")


if __name__ == "__main__":
    time_commands()
    time_without_hints()
