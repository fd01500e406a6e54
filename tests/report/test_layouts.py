import json
import re
import shutil
import subprocess
from dataclasses import replace
from fractions import Fraction

import pytest
from markdown_it import MarkdownIt

from proofcheck.check.result import Constant, Repair
from proofcheck.kernel.lowering.problem import lower_claim
from proofcheck.kernel.proof.argument import get_cited_fact
from proofcheck.kernel.proof.certificate import Identity
from proofcheck.kernel.proof.check import list_tasks
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax import build
from proofcheck.lemmas import gd
from proofcheck.report import findings, machine, plain
from proofcheck.report.blocks import Figure, Heading, Notation
from proofcheck.report.markdown import make_anchor
from proofcheck.report.notebook import display
from proofcheck.report.pages import Report
from proofcheck.report.terminal import Terminal
from proofcheck.report.unlowering import Unlowering
from proofcheck.store.files import decode_certificate, verify_certificate
from proofcheck.workspace.claims import Topic
from tests.report.results import checked, result
from tests.store.samples import LEMMAS, find_certificate

NASTY = "a|b *c* <img src=x> [d](e) $f$ `g` \\input{h} 100% \x1b[31m\u202e\n::error::i λ Ж"


def build_files(rows, **more):
    files, internal_errors = Report([Topic("m.py", "Mine", [row.claim for row in rows])]).build_files(rows, **more)
    assert internal_errors == []
    return files


@pytest.fixture(scope="module")
def rows():
    results_so_far = [checked(name) for name in LEMMAS]
    repair = Repair("without the square", result("random").certificate)
    return [
        replace(entry, result=replace(entry.result, repairs=(repair,))) if entry.claim.lemma.erratum else entry
        for entry in results_so_far
    ]


@pytest.fixture(scope="module")
def files(rows):
    return build_files(rows)


def test_report_is_independent_of_job_count(rows, files):
    assert build_files(rows, jobs=2) == files


def test_errata_come_first_and_one_dimensional_ones_are_drawn(files):
    assert re.findall(r"^## (.*)", files["README.md"], re.MULTILINE) == ["Errata", "Mine"]
    assert "figures/m-py--svrg.cocoercivity-squared.svg" in files


def test_link_targets_exist(files):
    targets = [entry for name in ("README.md", "m-py.md") for entry in re.findall(r"\]\(([^)]*)\)", files[name])]
    assert len(targets) > 20
    for name, _, fragment in (target.partition("#") for target in targets):
        assert fragment in ["", *map(make_anchor, re.findall(r"^#+ (.*)", files[name], re.MULTILINE))]


def test_repair_certificates_verify(files):
    result = decode_certificate(files["certificates/svrg.cocoercivity-squared--repair-1.json"])
    verify_certificate(result)
    assert result.verdict == "proved"


def test_topic_accepts_extra_sections():
    files = build_files(
        [checked("square")], sections={"m.py": [Heading(2, "Rates"), Figure("rates", "Both", "<svg/>")]}
    )
    assert files["m-py.md"].endswith("## Rates\n\n![Both](figures/m-py--rates.svg)\n")
    assert files["figures/m-py--rates.svg"] == "<svg/>"


def test_induction_prints_base_and_step():
    shown = repr(display(result("induction")))
    assert re.search(r"by induction:.*Base, . = 0\..*Induction step, . ≥ 1\..*The claim\.", shown, re.DOTALL)


@pytest.mark.parametrize("name", ["facts", "induction"])
def test_printed_fact_equals_cited_fact(name):
    count = 0
    for _, task, case in list_tasks(find_certificate(name).statement, find_certificate(name).proof):
        problem = task.lower_claim(case.plan, case.uses)
        terms = Unlowering(problem, task.setting, case.uses)
        for goal, argument in zip(Goal.list_goals(problem), case.arguments, strict=True):
            for citation, _ in argument.multipliers if isinstance(argument, Identity) else ():
                fact = get_cited_fact(goal, citation)
                same = build.make_node("le", terms.convert_fact(citation, fact), terms.convert_form(fact.form))
                assert lower_claim(task.setting, same, task.domain, case.plan).goals[0][0].terms == {}
                count += 1
    assert count > 1


def test_users_text_stays_text_in_markdown():
    files = build_files([checked("square", id=NASTY, title=NASTY, note="- " + NASTY, source=NASTY)])
    for name in ("README.md", "m-py.md"):
        html = MarkdownIt("commonmark").enable("table").render(files[name])
        assert "a|b *c* &lt;img src=x&gt; [d](e) $f$ `g`" in html
        assert not re.search(r'<img|<em>|href="e"|\x1b|\u202e', html)
    assert all(re.fullmatch(r"(certificates/)?[\w.-]+", name, re.ASCII) for name in files)


def test_users_text_stays_text_in_a_terminal_and_in_annotations():
    entry = checked("false", id=NASTY, erratum=False)
    assert all(line.isprintable() for line in Terminal().format_report([entry], verbose=True))
    annotation, _ = machine.format_annotations([entry])
    assert annotation.isprintable()
    assert annotation.startswith("::error file=m.py,line=3,title=refuted%3A a|b")
    assert "100%25" in annotation
    assert annotation.count("::") == 2


def test_internal_error_appears_in_every_format():
    entry = checked("square", fault="the checks disagree")
    outputs = [
        *build_files([entry]).values(),
        "\n".join(Terminal().format_report([entry], brief=True)),
        machine.format_annotations([entry])[0],
    ]
    assert sum("INTERNAL ERROR" in output and "the checks disagree" in output for output in outputs) == 5
    assert json.loads(machine.format_json([entry]))["claims"][0]["fault"] == "the checks disagree"


def test_enclosure_is_rounded_outwards():
    constant = Constant(gd.contraction_tight.find[0], Fraction(2, 3) - Fraction(1, 10**20), Fraction(2, 3))
    words = plain.render_inline(findings.describe_constant(constant, Notation()))
    assert words == "the least ρ is at least 0.6666666666 and at most 0.6666666667"


def test_jupyter_gets_dollar_signs_and_an_embedded_drawing():
    shown = display(result("false"))._repr_markdown_()
    assert "$$" in shown
    assert "data:image/svg+xml" in shown
    assert "`" not in shown


def test_users_text_stays_text_in_latex():
    source = display(result("square", title=NASTY)).latex()
    assert r"\textbackslash{}input\{h\} 100\%" in source
    assert source.isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("name", ["induction", "random", "false"])
def test_the_latex_export_compiles(tmp_path, name):
    (tmp_path / "proof.tex").write_text(display(result(name, title=NASTY)).latex(), encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "proof.tex"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-1500:]
