"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def run_command(command, directory):
    return subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=directory, capture_output=True, text=True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if find_code_blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(find_code_blocks(page, "python")), encoding="utf-8")
    done = run_command("example", tmp_path)
    assert done.returncode == 0, done.stderr


def test_tutorial_commands_succeed(tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    (tmp_path / "notes.md").write_text(find_code_blocks(page, "markdown")[0], encoding="utf-8")
    outputs = [run_command(command, tmp_path) for command in find_code_blocks(page, "sh")[0].splitlines()]
    assert [done.returncode for done in outputs] == [0] * 4
    assert "γ(2 − γL)/2" in outputs[0].stdout
    assert "induction" in outputs[1].stdout


def test_readme_output_is_current():
    command, *shown = find_code_blocks(ROOT / "README.md", "console")[0].splitlines()
    printed = run_command(command.removeprefix("$ "), ROOT).stdout.splitlines()
    # Which counterexample comes first may depend on the machine's floating point.
    assert [line for line in shown if line not in printed and "= take" not in line] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
