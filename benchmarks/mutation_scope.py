"""The trusted code, by the verdict that rests on it. `python -m benchmarks.mutation_scope` prints its size."""

import ast
from collections.abc import Mapping
from pathlib import Path

KERNEL = Path(__file__).resolve().parents[1] / "proofcheck" / "kernel"

UNTRUSTED = "not trusted"
SYMBOLIC_PROOF = ("syntax", "algebra", "catalogue", "lowering", "proof rules")
# A file belongs to the first part that has a pattern for it.
PARTS: Mapping[str, tuple[str, ...]] = {
    UNTRUSTED: ("lowering/instance_selection.py", "syntax/names.py", "syntax/terms.py"),  # only `api` uses the last two
    "syntax": ("syntax/*.py",),
    "algebra": ("algebra/*.py",),
    "catalogue": ("catalogue/*.py",),
    "lowering": ("lowering/*.py",),
    "proof rules": ("proof/*.py", "verdict.py", "sealing.py", "__init__.py"),
    "counterexamples": ("counterexample/*.py",),
    "parameter ranges": ("parameter_range.py", "homogeneity.py"),
    "matrix certificates": ("matrix_certificate/*.py",),
    "irrational numbers": ("real/*.py",),
}


def assign_files() -> dict[Path, str]:
    """The part of each file of the kernel that a pattern matches."""
    parts: dict[Path, str] = {}
    for part, patterns in PARTS.items():
        for pattern in patterns:
            for file in sorted(KERNEL.glob(pattern)):
                parts.setdefault(file, part)
    return parts


def count_lines(file: Path) -> tuple[int, int]:
    """All lines of `file`, and those that are not blank, comments or docstrings."""
    source = file.read_text(encoding="utf-8")
    docstring_lines = {
        number
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        for number in range(node.lineno, (node.end_lineno or node.lineno) + 1)
    }
    lines = dict(enumerate(map(str.strip, source.splitlines()), 1))
    return len(lines), sum(line[:1] not in ("", "#") for n, line in lines.items() if n not in docstring_lines)


def count_part_lines(*parts: str) -> tuple[int, int]:
    counts = [count_lines(file) for file, part in assign_files().items() if part in parts]
    return sum(total for total, _ in counts), sum(code for _, code in counts)


def main() -> None:
    trusted = [part for part in PARTS if part != UNTRUSTED]
    rows = {part: [part] for part in trusted} | {"a symbolic proof": list(SYMBOLIC_PROOF), "all": trusted}
    print("| part | lines | lines of code |\n| --- | --- | --- |")
    for name, parts in rows.items():
        print("| {} | {:,} | {:,} |".format(name, *count_part_lines(*parts)))


if __name__ == "__main__":
    main()
