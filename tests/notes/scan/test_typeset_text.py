"""The reader sees what LaTeX or a Markdown renderer typesets, and nothing else."""

import json
from pathlib import Path

import pytest

from proofcheck.notes import read_document
from proofcheck.notes.scan.include_resolver import IncludeResolver
from proofcheck.notes.scan.scanner import Prose
from proofcheck.printing import format_text
from tests.notes.reading import format_relations, format_setting, read_text

SWITCH_OFF = r"\newif\ifdraft "
SWITCH_ON = r"\newif\ifdraft \drafttrue "
SET = r"\renewcommand{\gain}{2}"


def read_gain(code):
    """Return the value of a macro that is 4 before `code`, or None if the relation is unread."""
    (claim,) = format_relations(read_text(rf"\newcommand{{\gain}}{{4}} {code} \[ 0 \le \gain \]", ".tex"))
    return claim and int(claim.removeprefix("0 ≤ "))


@pytest.mark.parametrize(
    "code",
    [
        rf"{{{SET}}}",
        rf"\begingroup {SET} \endgroup",
        rf"\begin{{proof}} {SET} \end{{proof}}",
        rf"\textbf{{{SET}}}",
        rf"${SET}$",
        rf"\[ {SET} x \]",
        rf"\def\bp{{\begin{{proof}}}} \def\ep{{\end{{proof}}}} \bp {SET} \ep",
        rf"{SWITCH_OFF} \ifdraft {SET} \fi",
        rf"{SWITCH_ON} \ifdraft \else {SET} \fi",
        rf"{SWITCH_ON} \unless\ifdraft {SET} \fi",
        rf"{SWITCH_OFF} {{\drafttrue}} \ifdraft {SET} \fi",
        rf"\iffalse \ifx\a\b \else \fi {SET} \fi",
        rf"\iffalse % \fi{chr(10)} {SET} \fi",
        rf"\def\mode{{0}} \ifnum\mode=1 {SET} \fi",
        rf"\ifcase 2 {SET} \or {SET} \or \else {SET} \fi",
        rf"\if01 {SET} \fi",
        rf"\def\a{{x}} \def\b{{y}} \ifx\a\b {SET} \fi",
        rf"\newtoggle{{t}} \iftoggle{{t}}{{{SET}}}{{}}",
        rf"\newboolean{{t}} \setboolean{{t}}{{true}} \ifthenelse{{\boolean{{t}}}}{{}}{{{SET}}}",
        rf"\IfFileExists{{absent.tex}}{{{SET}}}{{}}",
        rf"\AtEndDocument{{{SET}}}",
        rf"\newcommand{{\later}}{{{SET}}}",
        rf"\newcommand{{\ignore}}[1]{{}} \ignore{{{SET}}}",
        rf"\def\hide{{\iffalse}} \hide {SET} \fi",
        rf"\newenvironment{{loud}}{{{SET}}}{{}} \begin{{loud}} \end{{loud}}",
        r"\edef\gain{\gain}",
        r"\def\base{4} \edef\gain{\base} \def\base{2}",
        r"\let\old\gain \def\gain{2} \let\gain\old",
        r"\providecommand{\gain}{2}",
        r"\ifpdf \def\gain{4} \fi",
    ],
)
def test_definition_is_not_in_force(code):
    assert read_gain(code) == 4


@pytest.mark.parametrize(
    "code",
    [
        r"{\gdef\gain{2}}",
        r"{{\global\def\gain{2}} \def\gain{3}}",
        r"\[ \gdef\gain{2} x \]",
        rf"{SWITCH_ON} \ifdraft {SET} \fi",
        rf"{SWITCH_OFF} \ifdraft \else {SET} \fi",
        rf"{SWITCH_OFF} \def\gain{{\ifdraft 3 \else 2 \fi}}",
        r"\newcommand{\setgain}[1]{\renewcommand{\gain}{#1}} \setgain{2}",
        rf"\newenvironment{{loud}}{{{SET}}}{{}} \begin{{loud}}",
        rf"\AtBeginDocument{{{SET}}} \def\gain{{3}} \begin{{document}}",
        r"\expandafter\def\csname gain\endcsname{2}",
        r"\DeclareDocumentCommand{\gain}{}{2}",
        r"\def\base{4} \def\gain{\base} \def\base{2}",
        r"\makeatletter \def\my@gain{2} \def\gain{\my@gain} \makeatother",
        rf"\newtoggle{{t}} \toggletrue{{t}} \iftoggle{{t}}{{{SET}}}{{}}",
    ],
)
def test_definition_is_in_force(code):
    assert read_gain(code) == 2


@pytest.mark.parametrize(
    "code",
    [
        rf"\ifpdf {SET} \fi",
        rf"\ifdefined\arxiv \else {SET} \fi",
        rf"{SWITCH_OFF} \ifpdf \drafttrue \fi \ifdraft {SET} \fi",
        rf"\@ifpackageloaded{{x}}{{{SET}}}{{}}",
        rf"\mode<handout>{{{SET}}}",
        r"\appto\gain{0}",
        r"\newcommand{\gain}{2}",
        r"\def\setgain{\@bsphack \def\gain{2}} \setgain",
    ],
)
def test_unknown_definition_is_unread(code):
    assert read_gain(code) is None


@pytest.mark.parametrize(
    "hidden",
    [
        r"\iffalse # \fi",
        r"\newcommand{\ignore}[1]{} \ignore{#}",
        r"\excludecomment{answer} \begin{answer} # \end{answer}",
        r"\NewEnviron{answer}{} \begin{answer} # \end{answer}",
        r"\newif\iflong \newcommand{\detail}[1]{\iflong #1\fi} \detail{#}",
    ],
)
def test_hidden_text_has_no_claim_or_hypothesis(hidden):
    body = hidden.replace("#1", "@").replace("#", "\n% proofcheck: assume a > 2\n\\[ a < 0 \\]").replace("@", "#1")
    (reading,) = read_text(f"% proofcheck: let a\n{body}\n\\[ a \\ge 1 \\]", ".tex").relations
    assert not reading.lemma.statement.setting.hypotheses


def test_statement_under_unknown_condition_is_reported():
    result = read_text("% proofcheck: let a\n\\ifpdf\n% proofcheck: assume a > 2\n\\fi\n\\[ a \\ge 1 \\]", ".tex")
    assert format_relations(result) == [None]
    assert "condition" in result.problems[0].message


@pytest.mark.parametrize(
    "body",
    [
        r"\url{a%20b} \[ 1 < 2 \]",
        r"\href{a%20b}{link} \[ 1 < 2 \]",
        r"\lstinline|%| \[ 1 < 2 \]",
        r"\newcommand{\red}[1]{\begin{color}#1\end{color}} \red{\[ 1 < 2 \]}",
        r"\newif\iflong \longtrue \newcommand{\detail}[1]{\iflong #1\fi} \detail{\[ 1 < 2 \]}",
        r"\newcommand{\fact}{\[ 1 < 2 \]} \fact",
        r"\begin{tikzpicture} \node{\[ 1 < 2 \]}; \end{tikzpicture}",
        "\\endinput \\[ 1 < 2 \\]\n\\[ 3 < 4 \\]",
        r"\begin{verbatim} % \end{verbatim} \[ 1 < 2 \]",
    ],
)
def test_typeset_tex_display_is_read(body):
    assert format_relations(read_text(body, ".tex")) == ["1 < 2"]


@pytest.mark.parametrize(
    "body",
    [
        "```{math} 1 < 2\n```",
        ":::{math}\n1 < 2\n:::",
        "```{grid-item-card}\n$$ 1 < 2 $$\n```",
        "```{admonition} Since $$ 1 < 2 $$\n```",
        "$$ 1 &lt; 2 $$",
        "$$ 1 &#60; 2 $$",
        "- item\n\n    $$ 1 < 2 $$",
        "1. item\n    - inner\n\n        $$ 1 < 2 $$",
        "!!! note\n\n    $$ 1 < 2 $$",
        "text\n    $$ 1 < 2 $$",
        "text\n\n    $$ 3 < 4 $$\n\n    ```\n\n$$ 1 < 2 $$",
        "- item\n\n        $$ 3 < 4 $$\n\n$$ 1 < 2 $$",
        "% $$ 3 < 4 $$\n$$ 1 < 2 $$",
        "<pre>$$ 3 < 4 $$</pre> $$ 1 < 2 $$",
        "```{code-cell} python\n$$ 3 < 4 $$\n```\n$$ 1 < 2 $$",
        "$$\n1\n\n    < 2\n$$",
    ],
)
def test_only_typeset_markdown_display_is_read(body):
    assert format_relations(read_text(body)) == ["1 < 2"]


def test_relation_in_inline_double_dollars_is_unread():
    assert format_relations(read_text("For any $$a$$ we get $$ 2 < 1 $$ here.")) == [None]


def test_notebook_cell_types():
    cells = [{"cell_type": "raw", "source": "$$ 3 < 4 $$"}, {"cell_type": "code", "source": "\n%%latex\n\\[ 1 < 2 \\]"}]
    assert format_relations(read_text(json.dumps({"cells": cells}), ".ipynb")) == ["1 < 2"]


@pytest.mark.parametrize(
    ("suffix", "body"),
    [
        (".tex", r"\import{parts/}{one}"),
        (".tex", r"\subimport*{parts}{one.tex}"),
        (".tex", r"\inputfrom{parts/}{one}"),
        (".tex", r"\subfileinclude{parts/one}"),
        (".tex", r"\InputIfFileExists{parts/two}{}{} \InputIfFileExists{absent}{}{}"),
        (".tex", r"\newcommand{\load}[1]{\input{parts/#1}} \load{two}"),
        (".tex", r"\def\dir{parts} \let\load\input \load \dir/two"),
        (".tex", r"\includeonly{parts/two} \include{parts/one} \include{parts/two}"),
        (".qmd", "{{< include parts/three.md >}}"),
        (".md", "```{include} parts/three.md\n```"),
        (".md", '--8<-- "parts/three.md"'),
    ],
)
def test_included_file_is_read(tmp_path, suffix, body):
    (tmp_path / "parts").mkdir()
    files = {"parts/one.tex": r"\input{two}", "parts/two.tex": r"\[ 1 < 2 \]", "parts/three.md": "$$ 1 < 2 $$"}
    for name, content in {**files, f"main{suffix}": body}.items():
        (tmp_path / name).write_text(content)
    result = read_document(tmp_path / f"main{suffix}")
    assert (format_relations(result), result.problems) == (["1 < 2"], ())


@pytest.mark.parametrize(("suffix", "body"), [(".tex", r"\import{a/}{b}"), (".qmd", "{{< include b.qmd >}}")])
def test_missing_file_is_fatal(suffix, body):
    assert [problem.is_fatal for problem in read_text(body, suffix).problems] == [True]


def test_latin_1_byte_blocks_only_its_own_formula(tmp_path):
    (tmp_path / "own.sty").write_bytes(b"% J\xe9r\xf4me\n\\def\\two{2} \\def\\bad{\xe9}")
    (tmp_path / "main.tex").write_text(r"\usepackage{own} \[ 1 < \two \] text \[ 1 < \bad \]")
    assert format_relations(read_document(tmp_path / "main.tex")) == ["1 < 2", None]


def test_macro_file_is_read_up_to_the_document(tmp_path):
    (tmp_path / "main.tex").write_text(r"\def\gain{2} \input{part} \def\gain{3}")
    (tmp_path / "part.tex").write_text(r"\[ 1 < \gain \]")
    result = read_document(tmp_path / "part.tex", [tmp_path / "main.tex"])
    assert (format_relations(result), result.problems) == (["1 < 2"], ())


def test_unicode_space_in_statement():
    (reading,) = read_text("%\xa0proofcheck\u202f: let a > 2\n\\[ a > 1 \\]", ".tex").relations
    assert [format_text(hypothesis) for hypothesis in reading.lemma.statement.setting.hypotheses] == ["a > 2"]


@pytest.mark.parametrize("line", ["$$ a < 1 $$ % secret", "<!-- secret --> $$ a < 1 $$ <!-- secret"])
def test_source_line_has_no_comment(line):
    (reading,) = read_text(format_setting("let a") + line).relations
    assert "secret" not in reading.location.text
    assert reading.location.text[reading.location.column - 1] == "<"


def test_prose_is_the_typeset_text():
    path = Path("unsaved.tex")
    body = "Let % no\n\\def\\todo#1{}$f$ \\todo{no}be \\iffalse no \\fi \\begin{x}convex\\[ 1 = 1 \\].\\end{x}"
    walker = IncludeResolver(path, overrides={path.resolve(): body})
    steps = walker.walk(walker.load(path), with_prose=True)
    prose = "".join(text[event.start : event.end] for _, text, event in steps if isinstance(event, Prose))
    assert prose.split() == ["Let", "$f$", "be", r"\begin{x}convex.\end{x}"]
