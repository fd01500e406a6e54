"""Measures the response to a one-line edit of a 100-relation document: `python -m benchmarks.editing`.

It times `proofcheck check` as a new process, cold and after the edit, and the language server from the edit to its
diagnostic. The cache lies in a temporary directory.
"""

import argparse
import asyncio
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient

COMMAND = [sys.executable, "-m", "proofcheck"]

# One derivation of ten relations for gradient descent with the step size 1/(STEP L). Each STEP gives new statements.
SECTION = r"""
## Step size 1/(STEP L)

<!-- proofcheck
reset
let 0 < \mu < L
f is L-smooth, \mu-strongly convex
points x_k
x_* minimizes f
define \gamma = \frac{1}{STEP L}
define x_{k+1} = x_k - \gamma \nabla f(x_k)
-->
$$\begin{aligned}
f(x_{k+1}) &\le f(x_k) + \langle \nabla f(x_k), x_{k+1} - x_k \rangle + \frac{L}{2} \|x_{k+1} - x_k\|^2 \\
&= f(x_k) - \gamma \left(1 - \frac{\gamma L}{2}\right) \|\nabla f(x_k)\|^2 \\
&\le f(x_k) - \frac{\gamma}{2} \|\nabla f(x_k)\|^2
\end{aligned}$$
$$\begin{aligned}
\|x_{k+1} - x_*\|^2 &= \|x_k - x_*\|^2 - 2 \gamma \langle \nabla f(x_k), x_k - x_* \rangle
  + \gamma^2 \|\nabla f(x_k)\|^2 \\
&\le (1 - \gamma \mu) \|x_k - x_*\|^2 - 2 \gamma (f(x_k) - f(x_*)) + \gamma^2 \|\nabla f(x_k)\|^2 \\
&\le (1 - \gamma \mu) \|x_k - x_*\|^2
\end{aligned}$$
$$ 2 \mu (f(x_k) - f(x_*)) \le \|\nabla f(x_k)\|^2 $$
$$ f(x_{k+1}) - f(x_*) \le (1 - \gamma \mu) (f(x_k) - f(x_*)) $$
$$ f(x_k) - f(x_*) \le (1 - \gamma \mu)^k (f(x_0) - f(x_*)) $$
$$ \|x_k - x_*\|^2 \le (1 - \gamma \mu)^k \|x_0 - x_*\|^2 $$
"""
SECTION_COUNT = 10
EDITED_FACTOR = r"$$ 2 \mu "


def make_document(factor="2"):
    """Return the document, with `factor` in one line of its middle section. That line is true if `factor` <= 2."""
    sections = [SECTION.replace("STEP", str(step)) for step in range(2, 2 + SECTION_COUNT)]
    sections[SECTION_COUNT // 2] = sections[SECTION_COUNT // 2].replace(EDITED_FACTOR, rf"$$ {factor} \mu ")
    return "".join(sections)


def measure_check(path, text, options):
    """Return the wall-clock and CPU seconds of one `check`, and the number of each verdict."""
    path.write_text(text, encoding="utf-8")
    start_time, start_cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    process = subprocess.run([*COMMAND, "check", path, "--format", "json", *options], stdout=subprocess.PIPE)
    cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_cpu
    verdicts = Counter(claim["verdict"] for claim in json.loads(process.stdout)["claims"])
    return time.perf_counter() - start_time, cpu_seconds, verdicts


async def measure_server(path, edit_count, options):
    """Return the seconds from each edit to its diagnostics, for edits that make the line false and true in turn."""
    client, notifications = LanguageClient("benchmark", "1"), asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: notifications.put_nowait(params))

    async def wait_for_diagnostics(version, count):
        while (params := await notifications.get()).version != version or len(params.diagnostics) != count:
            pass

    await client.start_io(*COMMAND, "lsp", *options)
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    client.initialized(types.InitializedParams())
    document = types.TextDocumentItem(path.as_uri(), "markdown", 0, make_document())
    client.text_document_did_open(types.DidOpenTextDocumentParams(document))
    await wait_for_diagnostics(0, 0)
    latencies = []
    for version in range(1, 2 * edit_count + 1):
        await asyncio.sleep(1)
        is_false = version % 2
        change = types.TextDocumentContentChangeWholeDocument(
            make_document(f"{2 + version if is_false else 1}.{version}")
        )
        identifier = types.VersionedTextDocumentIdentifier(version, document.uri)
        start_time = time.perf_counter()
        client.text_document_did_change(types.DidChangeTextDocumentParams(identifier, [change]))
        await wait_for_diagnostics(version, is_false)
        if not is_false:  # the first notification only withdraws the old diagnostic, and the second is the verdict
            await wait_for_diagnostics(version, 0)
        latencies.append(time.perf_counter() - start_time)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return latencies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=3, help="repetitions of each edit (default: %(default)s)")
    parser.add_argument("--jobs", help="passed to proofcheck")
    parser.add_argument("--no-server", action="store_true", help="time only the command line")
    arguments = parser.parse_args()
    options = ["--jobs", arguments.jobs] if arguments.jobs else []
    with tempfile.TemporaryDirectory() as directory:
        os.environ["PROOFCHECK_CACHE_DIR"] = os.path.join(directory, "cache")
        path = Path(directory, "notes.md")
        texts = {
            "cold": [make_document()],
            "unchanged": [make_document()] * arguments.edits,
            "one line edited": [make_document(f"0.{index + 1}") for index in range(arguments.edits)],
            "edited and moved": ["\n" * 5 + make_document(f"0.0{index + 1}") for index in range(arguments.edits)],
        }
        print("| run | wall s | CPU s | wall speed-up | CPU speed-up | verdicts |\n" + "| --- " * 6 + "|")
        for name, versions in texts.items():
            walls, cpus, verdicts = zip(*(measure_check(path, text, options) for text in versions), strict=True)
            wall, cpu = statistics.median(walls), statistics.median(cpus)
            if name == "cold":
                cold_wall, cold_cpu = wall, cpu
            ratios = f"{cold_wall / wall:.1f} | {cold_cpu / cpu:.1f}"
            print(f"| {name} | {wall:.2f} | {cpu:.2f} | {ratios} | {dict(verdicts[-1])} |", flush=True)
        if not arguments.no_server:
            latencies = asyncio.run(measure_server(path, arguments.edits, options))
            for name, values in (("false", latencies[::2]), ("true", latencies[1::2])):
                print(f"editor, line made {name}: median {statistics.median(values):.2f} s, max {max(values):.2f} s")


if __name__ == "__main__":
    main()
