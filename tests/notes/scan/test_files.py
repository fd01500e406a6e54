import json
import re
from pathlib import Path

import pytest

from proofcheck.errors import InputError
from proofcheck.notes import limits, read_document
from tests.notes.reading import SCALARS, format_relations, format_setting, read_text

NOTES = format_setting(SCALARS) + "$$ a \\le b\n= c $$\n"
EXAMPLES = sorted(path for path in (Path(__file__).parents[3] / "examples").iterdir() if path.suffix[-1] in "dx")


@pytest.mark.parametrize("suffix", [".md", ".qmd", ".txt", ".MD"])
@pytest.mark.parametrize("saved", [NOTES, "\ufeff" + NOTES.replace("\n", "\r\n"), NOTES.replace(" ", "\xa0")])
def test_line_endings_bom_and_spaces(saved, suffix):
    result = read_text(saved, suffix)
    assert format_relations(result) == ["a ≤ b", "b = c"]
    assert [relation.location.line for relation in result.relations] == [4, 5]


def test_notebook_locations():
    cells = [
        {"cell_type": "markdown", "source": format_setting(SCALARS)},
        {"cell_type": "code", "source": ["'$$ a < 1 $$'"], "outputs": [{"text": ["$$ a < 2 $$"]}]},
        {"cell_type": "markdown", "source": ["$$ a \\le b\n", "= c $$"]},
        {"cell_type": "code", "source": ["%%latex\n", "\\[ c \\ge d \\]"]},
    ]
    stored = json.dumps({"cells": cells}, indent=1)
    result = read_text(stored, ".ipynb")
    assert format_relations(result) == ["a ≤ b", "b = c", "c ≥ d"]
    assert [relation.location.cell for relation in result.relations] == [3, 3, 4]
    assert '"= c $$"' in stored.split("\n")[result.relations[1].location.line - 1]


@pytest.mark.parametrize(
    ("content", "suffix", "words"),
    [
        (b"{", ".ipynb", "not valid JSON"),
        (b'{"cells": [3]}', ".ipynb", "not a notebook"),
        ("café".encode("latin-1"), ".md", "UTF-8"),
        ("$$".encode("utf-16-le"), ".md", "UTF-8"),
        (b"<!-- proofcheck\nlet a", ".md", "never closed"),
    ],
)
def test_unusable_file_raises_input_error(tmp_path, content, suffix, words):
    (path := tmp_path / f"notes{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=words):
        read_document(path)


def test_included_files_bring_macros_settings_and_claims():
    body = "\\usepackage{amsmath,own}\n% proofcheck: macros more.tex\n\\input{part}\n\\[ \\x \\le \\y \\]"
    result = read_text(
        body, ".tex", own_sty=r"\def\x{a}", more_tex=r"\def\y{2} \[ 1 < 0 \]", part_tex="% proofcheck: let a\n\\[a=a\\]"
    )
    assert format_relations(result) == ["a = a", "a ≤ 2"]
    assert [Path(relation.location.file).name for relation in result.relations] == ["part.tex", "notes.tex"]


@pytest.mark.parametrize("lost", [r"\input{gone}", "% proofcheck: macros gone.tex", r"\input{data.csv}"])
def test_missing_include_makes_relations_unread(lost):
    result = read_text(f"\\[1=1\\]\n{lost}\n\\[2=2\\]\n% proofcheck: reset\n\\[3=3\\]", ".tex", data_csv="")
    assert format_relations(result) == ["1 = 1", None, "3 = 3"]
    assert len(result.problems) == 1


def test_include_outside_project_is_rejected(tmp_path):
    (outside := tmp_path / "outside.tex").write_text(r"\def\x{1}")
    (tmp_path / "project" / ".git").mkdir(parents=True)
    (tmp_path / "project" / "link.tex").symlink_to(outside)
    for name in ("link", "../outside"):
        (path := tmp_path / "project" / "notes.tex").write_text(rf"\input{{{name}}} \[ \x = 1 \]")
        assert "outside the document's project" in read_document(path).relations[0].problem.message
    assert format_relations(read_document(path, [outside])) == ["1 = 1"]


def test_include_cycle_is_read_once():
    result = read_text(r"\input{notes} \[ 1 = 1 \]", ".tex")
    assert format_relations(result) == ["1 = 1"]
    assert "includes itself" in result.problems[0].message


def _definitions(count, body):
    lines = (f"define a_{{{n + 1}}} = " + body.replace("#", f"a_{{{n}}}") for n in range(count))
    return format_setting("\n".join(["let a_0", *lines]))


PAST_LIMITS = {
    "file": lambda: "a" * (limits.MAX_FILE_BYTES + 1),
    "statements": lambda: format_setting("let a\n" * (limits.MAX_STATEMENTS + 1)),
    "displays": lambda: "$$ a $$ x " * (limits.MAX_DISPLAYS + 1),
    "signs": lambda: "$$ 1" + "=1" * (limits.MAX_DISPLAY_PARTS + 1) + "$$",
    "tokens": lambda: "$$ 1 = 1" + "+1" * limits.MAX_FORMULA_TOKENS + "$$",
    "brackets": lambda: "$$ 1 = " + "(" * 1000 + "1" + ")" * 1000 + "$$",
    "braces": lambda: "$$ 1 = " + "{" * 1000 + "1" + "}" * 1000 + "$$",
    "sums": lambda: "$$ 1 = " + r"\sum_{k=0}^1 " * 1000 + "1 $$",
    "accents": lambda: "$$ 1 = " + r"\bar " * 1000 + "x $$",
    "recursion": lambda: r"\def\x{\x\x} $$ 1 = \x $$",
    "expansion": lambda: r"\def\x{\x " + "1" * 1000 + "}" + r"$$ 1 = \x $$ " * 50,
    "exponent": lambda: "$$ 1 = (9^{999})^{999} $$",
    "digits": lambda: "$$ 1 = " + "9" * (limits.MAX_DIGITS + 1) + "$$",
    "steps": lambda: format_setting("points x_k") + r"$$ x_{501} = x_0 $$",
    "doubling": lambda: _definitions(20, "# + #") + "$$ a_{20} = 1 $$",
    "depth": lambda: _definitions(80, "# + 1") + "$$ a_{80} = 1 $$",
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_exceeded_limit_is_named(name):
    try:
        result = read_text(PAST_LIMITS[name]())
        message = " ".join(problem.message for problem in (*result.problems, result.relations[0].problem))
    except InputError as error:
        message = str(error)
    assert re.search("limit of|at most", message)


def test_include_count_limit():
    with pytest.raises(InputError, match="limit of"):
        read_text(r"\input{part}" * (limits.MAX_INCLUDES + 1), ".tex", part_tex="")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_have_no_unread_relation(path):
    result = read_document(path)
    assert result.relations
    assert all(reading.lemma or reading.is_assumed for reading in result.relations)
    assert any(format_relations(result))
    assert not result.problems
