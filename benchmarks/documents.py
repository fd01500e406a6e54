"""Documents end to end, and reading time against length: `python -m benchmarks.documents`.

End-to-end figures are the wall time of the command, start-up included, on two workers and with no cache. The
reading figures are CPU times.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from proofcheck.notes import read_document

RELATIONS_PER_SECTION = 10
THESIS_SECTION_COUNT = 40

# The last relation of a section is false. Each copy takes another step size, so that no two claims are the same.
_DERIVATION = r"""
Smoothness bounds the next value, and strong convexity turns the gradient into the gap.
$$ \begin{aligned}
f(x_{k+1}) &\le f(x_k) + \langle \nabla f(x_k), x_{k+1} - x_k \rangle + \frac{L}{2} \|x_{k+1} - x_k\|^2 \\
&= f(x_k) - \gamma \left(1 - \frac{\gamma L}{2}\right) \|\nabla f(x_k)\|^2 \\
&\le f(x_k) - \frac{\gamma}{2} \|\nabla f(x_k)\|^2 \\
&\le f(x_k) - \gamma \mu (f(x_k) - f(x_*))
\end{aligned} $$
The distance to $x_*$ contracts too.
$$ \begin{aligned}
\|x_{k+1} - x_*\|^2 &= \|x_k - x_*\|^2 - 2 \gamma \nabla f(x_k)^\top (x_k - x_*) + \gamma^2 \|\nabla f(x_k)\|^2 \\
&\le (1 - \gamma \mu) \|x_k - x_*\|^2 - 2 \gamma (1 - \gamma L) (f(x_k) - f(x_*)) \\
&\le (1 - \gamma \mu) \|x_k - x_*\|^2
\end{aligned} $$
By induction, and by summing,
$$ f(x_k) - f(x_*) \le (1 - \gamma \mu)^k (f(x_0) - f(x_*)), $$
$$ \frac{\gamma}{2} \sum_{k=0}^{K-1} \|\nabla f(x_k)\|^2 \le f(x_0) - f(x_*), $$
$$ f(x_{k+1}) \le f(x_k) - 2 \gamma \|\nabla f(x_k)\|^2. $$
"""
_COMMENTED_SECTION = r"""
## Gradient descent with step $1/(@L)$

<!-- proofcheck
reset
let 0 < \mu < L
f is L-smooth, \mu-strongly convex
points x_k
x_* minimizes f
define \gamma = \frac{1}{@ L}
define x_{k+1} = x_k - \gamma \nabla f(x_k)
-->
"""
_THESIS_INTRODUCTION = r"""
\documentclass{report}
\newtheorem{assumption}{Assumption}
\newtheorem{theorem}{Theorem}
\begin{document}
\chapter{Setting}
We minimize a function $f \colon \mathbb{R}^d \to \mathbb{R}$. Throughout, $x_*$ denotes a minimizer of $f$.
\begin{assumption}\label{smooth} The gradient of $f$ is Lipschitz continuous with constant $L$. \end{assumption}
\begin{assumption}\label{convex} The function $f$ is $\mu$-strongly convex, with $\mu < L$. \end{assumption}
\begin{algorithm} \caption{Gradient descent} \label{descent}
\State $x_{k+1} \gets x_k - \gamma \nabla f(x_k)$
\end{algorithm}
"""
_THESIS_THEOREM = r"""
\section{A step of $1/(@L)$}
\begin{theorem}\label{rate@}
Let Assumptions~\ref{smooth} and~\ref{convex} hold. Then Algorithm~\ref{descent} with step size
$\gamma = \frac{1}{@ L}$ converges linearly.
\end{theorem}
"""
_THESIS_PROOF = rf"\begin{{proof}}[Proof of Theorem~\ref{{rate@}}] {_DERIVATION} \end{{proof}}"

type Writer = Callable[[Path, int], Path]


def _repeat_section(template: str, section_count: int) -> str:
    return "".join(template.replace("@", str(index + 1)) for index in range(section_count))


def write_commented_notes(directory: Path, section_count: int) -> Path:
    path = directory / f"notes-{section_count}.md"
    path.write_text(_repeat_section(_COMMENTED_SECTION + _DERIVATION, section_count), encoding="utf-8")
    return path


def write_thesis(directory: Path, section_count: int) -> Path:
    """Write a thesis with no setting. Its theorems cite assumptions, and its proofs stand in an appendix."""
    theorems, proofs = (_repeat_section(template, section_count) for template in (_THESIS_THEOREM, _THESIS_PROOF))
    path = directory / f"thesis-{section_count}.tex"
    body = rf"{_THESIS_INTRODUCTION}{theorems}\appendix \chapter{{Proofs}} {proofs} \end{{document}}"
    path.write_text(body, encoding="utf-8")
    return path


def time_command(path: Path) -> float:
    command = [sys.executable, "-m", "proofcheck", "check", str(path), "--format", "json", "--jobs", "2", "--no-cache"]
    start = time.perf_counter()
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    verdicts = Counter(claim["verdict"] for claim in json.loads(run.stdout)["claims"])
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    print(f"  {verdicts.total()} relations ({counts}): {seconds:.1f} s", flush=True)
    return seconds


def time_reading(path: Path) -> float:
    start = time.process_time()
    read_document(path)
    return time.process_time() - start


def report_reading_times(write: Writer, directory: Path) -> None:
    read_document(write(directory, 1))  # loads the modules
    previous = 0.0
    for section_count in (4, 40, 400):
        seconds = time_reading(write(directory, section_count))
        ratio = f", {seconds / previous:.1f} times as long" if previous else ""
        print(f"  reading {RELATIONS_PER_SECTION * section_count} relations: {seconds:.2f} s{ratio}", flush=True)
        previous = seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reading-only", action="store_true", help="skip the end-to-end runs")
    options = parser.parse_args()
    cases: list[tuple[str, Writer, tuple[int, int]]] = [
        ("notes with a setting in comments", write_commented_notes, (5, 50)),
        ("a thesis with no setting", write_thesis, (THESIS_SECTION_COUNT // 10, THESIS_SECTION_COUNT)),
    ]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for title, write, section_counts in cases:
            print(title)
            if not options.reading_only:
                short, long = (time_command(write(directory, count)) for count in section_counts)
                print(f"  ten times the text takes {long / short:.1f} times as long")
            report_reading_times(write, directory)


if __name__ == "__main__":
    main()
