"""The scripts that measure and mutate the trusted code match it."""

import pytest

from benchmarks import mutation
from benchmarks.campaigns.fault_injection import INJECTIONS, apply_injection
from benchmarks.mutation_operators import list_mutants
from benchmarks.mutation_scope import KERNEL, assign_files, count_lines


def test_every_kernel_file_belongs_to_a_part():
    assert set(assign_files()) == set(KERNEL.rglob("*.py"))


def test_code_lines_exclude_comments_and_docstrings(tmp_path):
    file = tmp_path / "module.py"
    file.write_text('"""One.\n\nTwo."""\n\n# three\nx = 1  # four\n', encoding="utf-8")
    assert count_lines(file) == (6, 1)


def test_mutant_keys_survive_renames_but_not_changes_of_logic(tmp_path):
    def list_keys(source):
        (tmp_path / "module.py").write_text(source, encoding="utf-8")
        return [mutant.key for mutant in list_mutants(tmp_path / "module.py")]

    keys = list_keys("def f(a):\n    return a + 1\n")
    assert len(set(keys)) == 2
    assert list_keys('def increment(count: int):\n    """Doc."""\n    return count + 1\n') == keys
    assert set(list_keys("def f(a):\n    return -a + 1\n")).isdisjoint(keys)


def test_survivors_file_has_no_stale_keys():
    keys = {(mutation.get_file_name(mutant), mutant.key) for mutant in mutation.collect_mutants()}
    excused = {(name, key) for name, entries in mutation.load_excuses().items() for key in entries}
    assert excused <= keys, "run `python -m benchmarks.mutation --refresh`"


@pytest.mark.parametrize("name", INJECTIONS)
def test_fault_injection_applies(name):
    assert INJECTIONS[name].new in apply_injection(INJECTIONS[name])
