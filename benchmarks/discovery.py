"""Theorems with no hints, and the CPU time in which each is decided: python -m benchmarks.discovery [NAME ...]"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from proofcheck.api.lemma import Lemma
from proofcheck.check.pipeline import decide
from proofcheck.notes import read_document

SMOOTH = r"""
let L > 0
f is convex, L-smooth
x_* minimizes f
"""
STRONG = r"""
let 0 < \mu < L
f is L-smooth, \mu-strongly convex
x_* minimizes f
"""
COMPOSITE = r"""
let L > 0
f is convex, L-smooth
g is convex
define F = f + g
x_* minimizes F
"""
NUMERIC = r"""
f is 10-smooth, 1-strongly convex
x_* minimizes f
"""

THEOREMS = {
    "heavy-ball-decreasing": (
        SMOOTH
        + r"""
        points x_k, p_k
        define p_0 = x_0
        define x_{k+1} = x_k - \frac{1}{L(k+2)} \nabla f(x_k) + \frac{k}{k+2}(x_k - p_k)
        define p_{k+1} = x_k
        """,
        r"f(x_k) - f(x_*) \le \frac{L}{2(k+1)}\|x_0 - x_*\|^2",
    ),
    "heavy-ball-average": (
        SMOOTH
        + r"""
        points x_k, p_k
        define p_0 = x_0
        define x_{k+1} = x_k - \frac{1}{2L} \nabla f(x_k) + \frac{1}{2}(x_k - p_k)
        define p_{k+1} = x_k
        define \bar{x}_K = \frac{1}{K+1} \sum_{k=0}^{K} x_k
        """,
        r"f(\bar{x}_K) - f(x_*) \le \frac{1}{K+1}\left(f(x_0) - f(x_*) + \frac{L}{2}\|x_0 - x_*\|^2\right)",
    ),
    "heavy-ball-linear": (
        STRONG
        + r"""
        points x_k, p_k
        define p_0 = x_0
        define x_{k+1} = x_k + \frac{1}{4} (x_k - p_k) - \frac{1}{2L} \nabla f(x_k)
        define p_{k+1} = x_k
        """,
        r"f(x_k) - f(x_*) \le (1 - \frac{\mu}{2L})^k (f(x_0) - f(x_*))",
    ),
    "optimized-gradient": (
        SMOOTH
        + r"""
        points x_k, y_k, z_k
        define z_0 = x_0
        define y_k = x_k - \frac{1}{L}\nabla f(x_k)
        define z_{k+1} = z_k - \frac{k+2}{L} \nabla f(x_k)
        define x_{k+1} = \frac{k+1}{k+3} y_k + \frac{2}{k+3} z_{k+1}
        """,
        r"f(y_k) - f(x_*) \le \frac{L}{(k+2)^2}\|x_0 - x_*\|^2",
    ),
    "anchored-resolvent": (
        r"""
        let \gamma > 0
        A is monotone
        points x_k, y_k, x_*
        assume J_{\gamma A}(x_*) = x_*
        define y_k = J_{\gamma A}(x_k)
        define x_{k+1} = \frac{1}{k+2} x_0 + \frac{k+1}{k+2}(2 y_k - x_k)
        """,
        r"\|x_k - y_k\|^2 \le \frac{1}{(k+1)^2}\|x_0 - x_*\|^2",
    ),
    "fast-extragradient": (
        r"""
        let L > 0
        F is monotone, L-Lipschitz operator
        points x_k, y_k, x_*
        assume F(x_*) = 0
        define y_k = x_k + \frac{1}{k+1}(x_0 - x_k) - \frac{k}{(k+1)L} F(x_k)
        define x_{k+1} = x_k + \frac{1}{k+1}(x_0 - x_k) - \frac{1}{L} F(y_k)
        assume k \ge 1
        """,
        r"\|F(x_k)\|^2 \le \frac{4L^2}{k^2}\|x_0 - x_*\|^2",
    ),
    "anchored-extragradient": (
        r"""
        let L > 0
        F is monotone, L-Lipschitz operator
        points x_k, y_k, x_*
        assume F(x_*) = 0
        define y_k = x_k + \frac{1}{k+2}(x_0 - x_k) - \frac{1}{8L} F(x_k)
        define x_{k+1} = x_k + \frac{1}{k+2}(x_0 - x_k) - \frac{1}{8L} F(y_k)
        """,
        r"\|F(x_k)\|^2 \le \frac{260 L^2}{(k+1)^2}\|x_0 - x_*\|^2",
    ),
    "gradient-any-short-step": (
        SMOOTH
        + r"""
        let 0 < \gamma \le 1/L
        points x_k
        define x_{k+1} = x_k - \gamma \nabla f(x_k)
        """,
        r"f(x_k) - f(x_*) \le \frac{L}{4 k \gamma L + 2}\|x_0 - x_*\|^2",
    ),
    "proximal-gradient-tight": (
        COMPOSITE
        + r"""
        points x_k
        define x_{k+1} = \operatorname{prox}_{g/L}(x_k - \frac{1}{L}\nabla f(x_k))
        assume k \ge 1
        """,
        r"F(x_k) - F(x_*) \le \frac{L}{4k}\|x_0 - x_*\|^2",
    ),
    "strongly-convex-fista": (
        r"""
        let 0 < \mu < L
        f is L-smooth, \mu-strongly convex
        g is convex
        define F = f + g
        x_* minimizes F
        define s = \sqrt{\mu/L}
        points x_k, y_k
        define y_0 = x_0
        define x_{k+1} = \operatorname{prox}_{g/L}(y_k - \frac{1}{L}\nabla f(y_k))
        define y_{k+1} = x_{k+1} + \frac{1-s}{1+s}(x_{k+1} - x_k)
        """,
        r"F(x_k) - F(x_*) \le (1-s)^k (F(x_0) - F(x_*) + \frac{\mu}{2}\|x_0 - x_*\|^2)",
    ),
    "nesterov-slow-momentum": (
        SMOOTH
        + r"""
        let 0 < \gamma \le 1/L
        points x_k, y_k
        define y_0 = x_0
        define x_{k+1} = y_k - \gamma \nabla f(y_k)
        define y_{k+1} = x_{k+1} + \frac{k}{k+4}(x_{k+1} - x_k)
        assume k \ge 1
        """,
        r"f(x_k) - f(x_*) \le \frac{9}{2\gamma(k+2)^2}\|x_0 - x_*\|^2",
    ),
    "chambolle-pock": (
        r"""
        f is 1-strongly convex
        g is 1-strongly convex
        K is linear, 1-Lipschitz operator
        points x_k, y_k, x_*, y_*
        assume \operatorname{prox}_{f}(x_* - K^\top(y_*)) = x_*
        assume \operatorname{prox}_{g}(y_* + K(x_*)) = y_*
        define x_{k+1} = \operatorname{prox}_{f}(x_k - K^\top(y_k))
        define y_{k+1} = \operatorname{prox}_{g}(y_k + 2K(x_{k+1}) - K(x_k))
        """,
        r"\|x_k - x_*\|^2 + \|y_k - y_*\|^2 \le 3 \cdot 0.6^k (\|x_0 - x_*\|^2 + \|y_0 - y_*\|^2)",
    ),
    "proximal-point-residual": (
        r"""
        let \gamma > 0
        f is convex
        x_* minimizes f
        points x_k
        define x_{k+1} = \operatorname{prox}_{\gamma f}(x_k)
        """,
        r"\|x_{k+1} - x_k\|^2 \le \frac{1}{(k+1)^2}\|x_0 - x_*\|^2",
    ),
    "unknown-constant": (
        SMOOTH
        + r"""
        let 0 < \gamma \le 1/L
        points x_k
        define x_{k+1} = x_k - \gamma \nabla f(x_k)
        for some C
        """,
        r"f(x_k) - f(x_*) \le \frac{C}{k}\|x_0 - x_*\|^2",
    ),
    "rate-of-heavy-ball": (
        NUMERIC
        + r"""
        points x_k, v_k
        define v_0 = 0
        define v_{k+1} = \frac{1}{4} v_k + \nabla f(x_k)
        define x_{k+1} = x_k - \frac{1}{10} v_{k+1}
        for some C
        find least \rho
        """,
        r"\|x_k - x_*\|^2 \le C \rho^k\|x_0 - x_*\|^2",
    ),
    "rate-of-projected-gradient": (
        r"""
        f is 10-smooth, 1-strongly convex
        C is a convex set
        x_* minimizes f over C
        points x_k
        define x_{k+1} = \Pi_C(x_k - \frac{1}{7}\nabla f(x_k))
        for some B
        find least \rho
        """,
        r"\|x_k - x_*\|^2 \le B \rho^k\|x_0 - x_*\|^2",
    ),
    "rate-of-loopless-svrg": (
        r"""
        f is the mean of f_i
        f_i is convex, 10-smooth
        f is 1-strongly convex
        x_* minimizes f
        i_k is a random index
        b_k is Bernoulli(1/10)
        points x_k, w_k
        define w_0 = x_0
        define x_{k+1} = x_k - \frac{1}{60} (\nabla f_{i_k}(x_k) - \nabla f_{i_k}(w_k) + \nabla f(w_k))
        define w_{k+1} = b_k x_k + (1 - b_k) w_k
        for some C
        find least \rho
        """,
        r"\mathbb{E}\|x_k - x_*\|^2 \le C \rho^k\|x_0 - x_*\|^2",
    ),
    "rate-formula": (
        r"""
        let \mu > 0
        let \gamma > 0
        f is \mu-strongly convex
        x_* minimizes f
        points x_k
        define x_{k+1} = \operatorname{prox}_{\gamma f}(x_k)
        for some C
        find least \rho
        """,
        r"\|x_k - x_*\|^2 \le C \rho^k\|x_0 - x_*\|^2",
    ),
    "best-momentum": (
        NUMERIC
        + r"""
        let \gamma > 0
        let 0 \le \beta < 1
        points x_k, p_k
        define x_{k+1} = x_k + \beta(x_k - p_k) - \gamma \nabla f(x_k)
        define p_{k+1} = x_k
        choose \gamma, \beta
        for some C
        find least \rho
        """,
        r"\|x_k - x_*\|^2 \le C \rho^k (\|x_0 - x_*\|^2 + \|p_0 - x_*\|^2)",
    ),
}


def read_lemmas(setting: str, *claims: str) -> list[Lemma]:
    """Return the lemma of each claim, which is given in TeX, under the statements of `setting`."""
    statements = "\n".join(line.strip() for line in setting.splitlines() if line.strip())
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "theorem.md")
        displays = "".join(f"$$ {claim} $$\n\n" for claim in claims)
        path.write_text(f"<!-- proofcheck\n{statements}\n-->\n{displays}", encoding="utf-8")
        return [reading.lemma for reading in read_document(path).relations if reading.lemma]


def main(names: list[str]) -> None:
    times, proved_count = [], 0
    for name in names or THEOREMS:
        (lemma,), start = read_lemmas(*THEOREMS[name]), time.process_time()
        result = decide(lemma)
        times.append(time.process_time() - start)
        proved_count += bool(result)
        print(f"  {name:30} {result.verdict:10} {times[-1]:6.2f} s", flush=True)
    print(f"{proved_count} of {len(times)} proved, median {statistics.median(times):.2f} s")


if __name__ == "__main__":
    main(sys.argv[1:])
