import json
import os
from pathlib import Path

import pytest

from proofcheck.cli import main
from proofcheck.workspace import reader
from tests.store.samples import encode_sample, load_sample_json, reverse_claim
from tests.workspace.notes import FALSE, TRUE, UNREAD, format_scalar_notes, write_notes

ROOT = Path(__file__).parents[2]


def test_json_has_one_entry_per_relation_and_writes_no_file(run_main):
    status, out, _ = run_main("check", write_notes(TRUE, FALSE, UNREAD), "--format", "json")
    claims = json.loads(out)["claims"]
    assert status == 1
    assert [(claim["id"], claim["file"], claim["line"], claim["verdict"]) for claim in claims] == [
        ("notes.md:6", "notes.md", 6, "proved"),
        ("notes.md:7", "notes.md", 7, "refuted"),
        ("notes.md:8", "notes.md", 8, "unread"),
    ]
    assert all(
        list(claim["checks"]) == ["symbolic", "adversarial", "pep"] and "constant" not in claim for claim in claims
    )
    assert os.listdir() == ["notes.md"]


def test_lines_selects_claims_in_an_included_file(run_main):
    Path("main.tex").write_text("% proofcheck: let a > 0\n\\[ a \\le 0 \\]\n\\input{chapter}\n")
    Path("chapter.tex").write_text("".join(f"\\[ a \\le {factor}a \\]\n" for factor in (0, 2, 3, 0, 5)))
    lines = ["--lines", "./chapter.tex:2-3", "--lines", "chapter.tex:5"]
    status, out, _ = run_main("check", "main.tex", *lines, "--format", "json")
    assert (status, [claim["line"] for claim in json.loads(out)["claims"]]) == (0, [2, 3, 5])


@pytest.mark.parametrize(
    ("line_range", "message"),
    [
        ("notes.md", "expected FILE:FIRST-LAST"),
        ("notes.md:7-6", "got 7 and 6"),
        ("other.md:1-9", "no claim was read from other.md"),
        ("notes.md:1-2", "hold no claim"),
    ],
)
def test_lines_rejects_invalid_range(run_main, line_range, message):
    status, _, err = run_main("check", write_notes(TRUE), "--lines", line_range)
    assert status == 2
    assert message in err


def test_refutation_shows_source_counterexample_and_repair(run_main):
    _, out, _ = run_main("check", write_notes(FALSE))
    head, source, mark, *rest = out.splitlines()
    assert head == "refuted: notes.md:6"
    assert source[mark.index("^") :].startswith(r"\le")
    assert any("take " in line and "the left side is " in line for line in rest)
    assert any("help: it is proved" in line and r"\langle \nabla f(" in line for line in rest)
    assert rest[-1] == "1 claim: 1 refuted"


def test_annotation_spans_relation_sign(run_main):
    status, out, _ = run_main("--format", "github", "check", write_notes(UNREAD))
    assert status == 3
    assert out.startswith("::warning file=notes.md,line=6,col=9,endColumn=12,title=unread%3A notes.md%3A6::")


def test_report_is_independent_of_jobs_and_cache_and_verifies(run_main, monkeypatch, tmp_path):
    monkeypatch.setenv("PROOFCHECK_CACHE_DIR", str(tmp_path / "cache"))
    name = write_notes(TRUE, FALSE)
    outputs = [run_main("check", name, "--out", jobs, "--jobs", jobs, "--format", "json") for jobs in (1, 2)]
    written = [{str(path)[2:]: path.read_bytes() for path in Path(top).rglob("*.*")} for top in "12"]
    assert outputs[0] == outputs[1]
    assert written[0] == written[1]
    assert {"README.md", "notes-md.md", "certificates/notes.md-6.json"} <= set(written[0])
    status, out, _ = run_main("verify", "1")
    assert status == 0
    assert "a counterexample for notes.md:7" in out


def test_user_readme_is_not_overwritten(run_main):
    Path("README.md").write_text("mine")
    assert run_main("check", write_notes(TRUE), "--out", ".")[0] == 0
    assert Path("README.md").read_text() == "mine"
    assert "notes.md:6" in Path("proofcheck-report.md").read_text()
    assert run_main("check", ".")[0] == 0


def test_unusable_output_directory_is_rejected_before_checking(run_main):
    status, out, err = run_main("check", write_notes(TRUE), "--out", "notes.md/out")
    assert (status, out) == (2, "")
    assert "--out" in err


def test_unusable_file_does_not_hide_others(run_main):
    status, out, err = run_main("check", "missing.md", "--format", "json", write_notes(TRUE))
    assert status == 2
    assert "missing.md" in err
    assert [claim["verdict"] for claim in json.loads(out)["claims"]] == ["proved"]


def test_included_file_is_checked_once_with_main_file_macros(run_main):
    Path("main.tex").write_text("\\newcommand{\\twice}[1]{2 #1}\n\\input{chapter}\n")
    Path("chapter.tex").write_text("% proofcheck: let a > 0\n\\[ a \\le \\twice{a} \\]\n")
    status, out, _ = run_main("check", ".", "--format", "json")
    assert (status, [claim["id"] for claim in json.loads(out)["claims"]]) == (0, ["chapter.tex:2"])


@pytest.mark.parametrize(
    "options", ["--jobs 0", "--timeout nan", "--timeout -1", "--seed -1", "--format xml", "--memory 0"]
)
def test_bad_options_give_status_2(options):
    with pytest.raises(SystemExit, match="2"):
        main(["check", "notes.md", *options.split()])


def test_reader_crash_affects_one_file_and_gives_status_2(run_main, monkeypatch):
    def read_or_crash(argument, _):
        return reader.read_file(*argument) if argument[0].stem == "notes" else 1 / 0

    monkeypatch.setattr(reader, "_read_file_or_error", read_or_crash)
    status, out, err = run_main("check", write_notes(TRUE, name="other.md"), write_notes(TRUE))
    assert (status, out.splitlines()[-1]) == (2, "1 claim: 1 proved")
    assert "other.md: INTERNAL ERROR" in err


def test_invalid_command_or_id_gets_hint(run_main):
    assert "proofcheck check PATH" in run_main("notes.md")[2]
    assert "did you mean gd.contraction" in run_main("show", "gd.contracton")[2]


def test_list_show_and_init(run_main):
    assert "svrg.cocoercivity-squared" in run_main("list")[1]
    status, out, _ = run_main("show", write_notes(TRUE) + ":6")
    assert status == 0
    assert "Proof" in out
    Path("bare.md").write_text(TRUE)
    assert run_main("init", "bare.md")[0] == 0
    assert Path("bare.md").read_text() == TRUE


def test_example_module_has_expected_verdicts(run_main):
    status, out, _ = run_main("check", ROOT / "examples" / "my_lemmas.py", "--format", "json")
    assert status == 0
    assert json.loads(out)["claims"][-1]["constant"]["closed_form"] == "2/L"


def test_verify_distinguishes_rejected_certificate_from_unusable_file(run_main):
    Path("good.json").write_text(encode_sample("square"))
    Path("bad.json").write_text(json.dumps(reverse_claim(load_sample_json("square"))))
    Path("other.json").write_text("{}")
    Path("empty").mkdir()
    assert [run_main("verify", name)[0] for name in ("good.json", "bad.json", "other.json", "empty", ".")] == [
        0,
        1,
        2,
        2,
        1,
    ]


def test_second_file_and_timeout_keep_earlier_certificates(run_main):
    assert run_main("check", write_notes(TRUE), "--out", "out")[0] == 0
    certificate = Path("out/certificates/notes.md-6.json").read_bytes()
    assert run_main("check", write_notes(TRUE, name="other.md"), "--out", "out")[0] == 0
    assert run_main("check", "notes.md", "--out", "out", "--no-cache", "--timeout", "0.000001")[0] == 3
    assert Path("out/certificates/notes.md-6.json").read_bytes() == certificate
    assert Path("out/certificates/other.md-6.json").exists()


@pytest.mark.parametrize("command", ["check", "list"])
def test_module_in_directory_runs_only_with_python_option(run_main, command):
    lemma = 'from proofcheck import *\n(a,) = parameters("a")\nit = lemma("it", a * a >= 0)\n'
    Path("script.py").write_text(lemma + 'open("was-run", "w").close()\n')
    status, _, err = run_main(command, ".")
    assert (status, Path("was-run").exists()) == (3, False)
    assert "script.py" in err
    assert "--python" in err
    assert (run_main(command, ".", "--python")[0], Path("was-run").exists()) == (0, True)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        (
            "paper.tex",
            "% proofcheck: let a > 0 % SECRET\n% proofcheck: let ??? % SECRET\n% proofcheck: reset\n"
            "% proofcheck: let a > 0\n\\[ a \\le 0 \\] % SECRET\n\\[ a \\le % SECRET\n z \\]\n"
            "\\iffalse SECRET \\fi \\[ a \\le 2a \\]\n\\input{absent} % SECRET\n",
        ),
        (
            "notes.md",
            format_scalar_notes() + "<!-- SECRET --> $$ a \\le 0 $$ <!-- SECRET\n--> $$ a \\le z % SECRET\n$$",
        ),
    ],
)
def test_comments_never_reach_output_reports_or_cache(run_main, monkeypatch, name, source):
    Path(name).write_text(source)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")
    calls = [["check", name, "-v", "--out", "out", "--format", form] for form in ("text", "json", "github")]
    outputs = [stream for call in (*calls, ["list", name]) for stream in run_main(*call)[1:]]
    outputs += [path.read_text(errors="replace") for path in (Path("summary"), *Path("out").rglob("*.*"))]
    assert "refuted" in outputs[0]
    assert "unread" in outputs[0]
    assert [output for output in outputs if "SECRET" in output] == []


def test_job_summary_is_appended_and_lists_every_failure(run_main, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")
    Path("summary").write_text("earlier\n")
    assert run_main("check", write_notes(*[UNREAD] * 12, FALSE), "--format", "github")[0] == 1
    summary = Path("summary").read_text()
    assert summary.startswith("earlier\n## proofcheck\n\n13 claims: 1 refuted, 12 unread")
    assert summary.count("### unread") == 12
    assert summary.index("### refuted: notes.md:18") < summary.index("### unread")


def test_no_cache_and_cross_check_leave_cache_untouched(run_main, monkeypatch):
    monkeypatch.setenv("PROOFCHECK_CACHE_DIR", "cache")
    Path("notes.md").write_text(format_scalar_notes(r"a \le a + b"))
    assert run_main("check", "notes.md", "--no-cache")[0] == 0
    status, out, _ = run_main("check", "notes.md", "--cross-check", "--format", "json")
    assert (status, Path("cache").exists()) == (0, False)
    assert "sympy" in json.loads(out)["claims"][0]["evidence"]["symbolic"]
    assert (run_main("check", "notes.md")[0], Path("cache").exists()) == (0, True)


def test_memory_limit_while_reading_gives_undecided(run_main):
    Path("large.py").write_text("import time\ndata = b'x' * 3 * 10**8\ntime.sleep(100)\n")
    status, out, _ = run_main("check", "large.py", write_notes(TRUE), "--memory", "0.25", "--jobs", "1")
    assert (status, out.splitlines()[-1]) == (3, "2 claims: 1 proved, 1 undecided")
    assert "memory limit of 0.25 GB" in out


PAPER = r"""\begin{theorem}\label{descent}
Let $f$ be convex and $L$-smooth, and let $x_{k+1} = x_k - \gamma \nabla f(x_k)$ with $\gamma > 0$. Then
\[ f(x_{k+1}) \le f(x_k). \]
\end{theorem}
"""


def test_setting_file_adds_to_inferred_hypotheses(run_main):
    Path("paper.tex").write_text(PAPER)
    Path("setting.txt").write_text("at descent\nassume \\gamma \\le 1/L\n")
    status, out, _ = run_main("check", "paper.tex", "--setting", "setting.txt", "--format", "json")
    (claim,) = json.loads(out)["claims"]
    assert (status, claim["verdict"], claim["theorem"]["line"]) == (0, "proved", 1)
    assert {(hypothesis["file"], hypothesis["line"]) for hypothesis in claim["hypotheses"]} >= {
        ("paper.tex", 2),
        ("setting.txt", 2),
    }
