from contextlib import closing

import pytest

from proofcheck.workspace.claims import list_claims
from proofcheck.workspace.collect import ReadOptions, collect_claims, load_library
from proofcheck.workspace.reader import IsolatedReader

HEADER = 'from proofcheck import *\n(a,) = parameters("a")\n'
NOTES = "<!-- proofcheck\nlet a > 0\n-->\n$$ a \\le 2a \\le 3a $$\n"
FAILING_SCRIPT = "raise RuntimeError('was run')\n"


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)


def list_ids(*paths, **options):
    collection = collect_claims(paths, ReadOptions(**options))
    assert collection.errors == []
    return [claim.id for claim in list_claims(collection.topics)]


def test_lemmas_in_containers_are_found_once(tmp_path):
    body = 'one = lemma("one", a <= a)\nmore = [one, (lemma("two", a == a), {1: lemma("three", a >= a)})]\n'
    write_files(tmp_path, {"m.py": HEADER + body + "more.append(more)\n"})
    assert list_ids(tmp_path / "m.py", tmp_path, run_python=True) == ["one", "two", "three"]


def test_lemmas_in_dict_subclass_are_found(tmp_path):
    table = "class Table(dict):\n    def values(self):\n        yield from super().values()\n"
    write_files(tmp_path, {"m.py": HEADER + table + 'it = Table(x=lemma("one", a <= a), y=lemma("two", a == a))\n'})
    assert list_ids(tmp_path / "m.py") == ["one", "two"]


def test_imported_lemmas_are_excluded_but_factory_results_count(tmp_path):
    helper = HEADER + 'theirs = lemma("theirs", a <= a)\ndef make():\n    return lemma("made", a <= a)\n'
    module = "from helper import *\nfrom proofcheck.lemmas.gd import chain, descent\nmine = make()\n"
    write_files(tmp_path, {"helper.py": helper, "m.py": module})
    assert list_ids(tmp_path / "m.py") == ["made"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["helper.py", "m.py"]


def test_sibling_modules_with_equal_names_stay_separate(tmp_path):
    module = HEADER + "from common import NAME\nit = lemma(NAME, a <= a)\n"
    write_files(tmp_path, {"x/m.py": module, "y/m.py": module, "x/common.py": "NAME='x'", "y/common.py": "NAME='y'"})
    assert list_ids(tmp_path, run_python=True) == ["x", "y"]


def test_module_in_package_can_import_relatively(tmp_path):
    module = HEADER + "from .common import NAME\nit = lemma(NAME, a <= a)\n"
    write_files(tmp_path, {"pack/m.py": module, "pack/common.py": "NAME = 'relative'", "pack/__init__.py": ""})
    assert list_ids(tmp_path, run_python=True) == ["relative"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('it = lemma("it", a <= b)  # private remark', "m.py:3: NameError"),
        ('it = lemma("it", 0 <= a <= 1)', "m.py:3: "),
        ("it = (", "m.py:3: this is not valid Python"),
        ("raise SystemExit(0)", "m.py:3: the module exits"),
        ("import os; os._exit(0)", "m.py: the module could not be run"),
        ('x = lemma("it", a <= a)\ny = lemma("it", a >= a)', "m.py:4: the id 'it' is taken at line 3"),
        ("", "no claim"),
    ],
)
def test_invalid_module_gets_message_and_hides_no_other(tmp_path, body, message):
    write_files(tmp_path, {"m.py": HEADER + body, "good.py": HEADER + 'it = lemma("good", a <= a)'})
    with closing(IsolatedReader(10**9)) as reader:
        collection = reader.read_paths([tmp_path / "m.py", tmp_path / "good.py"], ReadOptions())
    (error,) = collection.errors
    assert message in error
    assert "private" not in error
    assert [claim.id for claim in list_claims(collection.topics)] == ["good"]


def test_directory_modules_are_named_but_not_run(tmp_path):
    write_files(tmp_path, {"script.py": HEADER + FAILING_SCRIPT, "named.py": HEADER + 'it = lemma("it", a <= a)'})
    collection = collect_claims([tmp_path, tmp_path / "named.py"], ReadOptions())
    assert (collection.errors, collection.skipped_modules) == ([], [tmp_path / "script.py"])
    assert "script.py: this lemma module was not run" in collection.warnings[0]
    assert [claim.id for claim in list_claims(collection.topics)] == ["it"]


def test_directory_search_skips_unrelated_files(tmp_path):
    scripts = dict.fromkeys(["test_it.py", ".hidden/m.py", "env/m.py"], HEADER + FAILING_SCRIPT)
    write_files(tmp_path, scripts | {"env/pyvenv.cfg": "", "train.py": "# see proofcheck\n" + FAILING_SCRIPT})
    write_files(tmp_path, {"notes.md": NOTES, "README.md": "Checked with proofcheck.\n\n$$ 1 = 2 $$", "data.csv": "1"})
    assert len(list_ids(tmp_path, run_python=True)) == 2
    assert "README.md; name them" in collect_claims([tmp_path], ReadOptions()).warnings[0]
    assert list_ids(tmp_path / "train.py", tmp_path / "README.md", only_marked=True, allow_empty=True) == []


def test_directory_without_settings_selects_documents_with_displays(tmp_path):
    write_files(
        tmp_path, {"paper.tex": "\\[ 1 \\le 2 \\]", "README.md": "No mathematics.", "out/page.md": "$$ 1 = 2 $$"}
    )
    write_files(tmp_path, {"out/.proofcheck-files.json": '{"page.md": []}'})
    assert list_ids(tmp_path) == [f"{tmp_path / 'paper.tex'}:1"]


def test_unusable_paths_get_messages(tmp_path):
    write_files(tmp_path, {"paper.pdf": "%PDF"})
    paths = [tmp_path / "none.md", tmp_path / "paper.pdf", tmp_path]
    missing, unsupported, empty = collect_claims(paths, ReadOptions()).errors
    assert "no such file" in missing
    assert ".tex" in unsupported
    assert "no claim" in empty


def test_missing_include_is_an_error(tmp_path):
    write_files(tmp_path, {"main.tex": "% proofcheck: let a > 0\n\\[ a \\le 2a \\]\n\\input{absent}\n"})
    collection = collect_claims([tmp_path / "main.tex"], ReadOptions())
    assert "main.tex:3: 'absent'" in collection.errors[0]
    assert len(list_claims(collection.topics)) == 1


def test_library_has_unique_ids_and_relative_paths():
    claims = list_claims(load_library().topics)
    assert len({claim.id for claim in claims}) == len(claims) > 50
    assert all(claim.file.startswith("lemmas/") for claim in claims)
