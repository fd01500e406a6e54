import csv
import json
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread

from proofcheck.cli import main

NOTES = r"""<!-- proofcheck
let L = 1
let \gamma > 0
f is convex, L-smooth
points x_k
x_* minimizes f
define x_{k+1} = x_k - \gamma \nabla f(x_k)
find least \tau
-->
$$ f(x_N) - f(x_*) \le \tau \|x_0 - x_*\|^2 $$
$$ f(x_{k+1}) \le f(x_k) $$
$$ f(z) \le 0 $$
"""
MODULE = """from proofcheck import *
a, c = parameters("a c")
x, y = points("x y")
young = lemma("young", inner(x, y) <= a * norm2(x) + c * norm2(y), find=least(c))
"""
LIBRARY = "gd.contraction-tight --over mu=0.5,0.9 --set L=1"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("notes.md").write_text(NOTES)
    Path("mine.py").write_text(MODULE)
    return lambda line: (main(["sweep", *line.split()]), *capsys.readouterr())


@pytest.mark.parametrize("claim", ["notes.md", "notes.md:10", "notes.md --claim 10", "notes.md --claim notes.md:10"])
def test_document_as_json(run, claim):
    status, out, _ = run(f"{claim} --over N=1:2 --set γ=0.5 --format json")
    cells = json.loads(out)["cells"]
    assert status == 0 and [cell["at"] for cell in cells] == [{"N": "1"}, {"N": "2"}]
    for cell, value in zip(cells, (Fraction(1, 4), Fraction(1, 6)), strict=True):
        assert Fraction(cell["lower"]) <= value <= Fraction(cell["upper"])


def test_module_as_csv(run):
    status, out, _ = run("mine.py --claim young --over a=-1,0.1 --format csv")
    hopeless, bounded = csv.DictReader(out.splitlines())
    assert (status, hopeless["status"], bounded["a"]) == (0, "unbounded", "0.1")
    assert Fraction(bounded["lower"]) <= Fraction(5, 2) <= Fraction(bounded["upper"])


def test_verdicts_as_grid(run):
    status, out, _ = run("notes.md:11 --over gamma=2:3 --over L=0.5,1")
    assert status == 0
    assert [line.split() for line in out.splitlines()[-2:]] == [["2", "proved", "proved"], ["3", "proved", "refuted"]]


def test_failed_cell_sets_status(run):
    status, out, _ = run("notes.md --over N=1,501 --set gamma=1")
    assert status == 3 and "failed" in out and "500" in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--over a=1", "name a file"),
        ("gd.contraction-tigt --over a=1", "did you mean gd.contraction-tight"),
        ("notes.md --claim 3 --over a=1", "no claim has the id or line '3'"),
        ("notes.md:12 --over a=1", "unread"),
        ("notes.md --over gamma", "write a name, ="),
        ("notes.md --over gamma=1 --over gamma=2", "twice"),
        ("notes.md --over gamma=1 --set N=x", "not a number"),
        (f"{LIBRARY} --plot plot.jpg", ".svg, .png or .pdf"),
        (f"{LIBRARY} --plot nowhere/plot.svg", "cannot be written"),
    ],
)
def test_misuse_is_explained(run, line, message):
    status, out, err = run(line)
    assert (status, out) == (2, "") and message in err


@pytest.mark.parametrize(
    ("name", "opens"),
    [
        ("plot.svg", lambda path: ElementTree.parse(path).getroot().tag.endswith("svg")),
        ("plot.png", lambda path: imread(path).shape[2] >= 3),
        ("plot.pdf", lambda path: path.read_bytes().startswith(b"%PDF")),
    ],
)
def test_plot_replaces_only_unedited_plot(run, name, opens):
    path, line = Path(name), f"{LIBRARY} --plot {name}"
    assert run(line)[0] == 0 and opens(path)
    first = path.read_bytes()
    assert run(line)[0] == 0 and path.read_bytes() == first
    path.write_bytes(edited := b" " + first)
    status, out, err = run(line)
    assert (status, out) == (2, "") and "--force" in err and path.read_bytes() == edited
    assert run(f"{line} --force")[0] == 0 and path.read_bytes() == first
