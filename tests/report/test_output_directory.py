import errno
import json
from pathlib import Path

import pytest

from proofcheck.errors import InputError
from proofcheck.report.output_directory import FileNameAllocator, OutputDirectory
from proofcheck.workspace.file_search import MANIFEST
from tests.store.samples import encode_sample


def read_contents(root):
    files = [path for path in root.rglob("*") if path.is_file() and path.name != MANIFEST]
    return {path.relative_to(root).as_posix(): path.read_text() for path in files}


def test_later_run_deletes_nothing(tmp_path):
    concurrent = OutputDirectory(tmp_path)
    OutputDirectory(tmp_path).write_files({"a.md": "1", "b.md": "1", "certificates/old.json": "1"})
    concurrent.write_files({"a.md": "2"})
    assert read_contents(tmp_path) == {"a.md": "2", "b.md": "1", "certificates/old.json": "1"}
    assert OutputDirectory(tmp_path).is_replaceable("b.md")


def test_certificate_of_another_statement_is_kept_under_new_name(tmp_path):
    reformatted = json.dumps(json.loads(encode_sample("false")))
    for certificate in (encode_sample("square"), encode_sample("false"), reformatted):
        OutputDirectory(tmp_path).write_files({"certificates/it.json": certificate})
    contents = read_contents(tmp_path)
    assert contents.pop("certificates/it.json") == reformatted
    assert list(contents.values()) == [encode_sample("square")]


def test_user_file_is_never_overwritten(tmp_path):
    (tmp_path / "b.md").write_text("mine")
    with pytest.raises(InputError, match="in the way"):
        OutputDirectory(tmp_path).write_files({"a.md": "1", "b.md": "1"})
    assert read_contents(tmp_path) == {"b.md": "mine"}


def test_report_with_converted_line_endings_is_replaceable(tmp_path):
    OutputDirectory(tmp_path).write_files({"a.md": "1\n"})
    (tmp_path / "a.md").write_bytes(b"1\r\n")
    assert OutputDirectory(tmp_path).is_replaceable("a.md")


@pytest.mark.parametrize("name", ["a.md", "certificates/a.json"])
def test_symbolic_links_are_not_followed(tmp_path, name):
    root = tmp_path / "out"
    root.mkdir()
    (root / Path(name).parts[0]).symlink_to(tmp_path)
    with pytest.raises(InputError, match="in the way"):
        OutputDirectory(root).write_files({name: "1"})


def test_manifest_with_outside_path_is_rejected(tmp_path):
    (tmp_path / MANIFEST).write_text(json.dumps({"../thesis.tex": ["0"]}))
    with pytest.raises(InputError, match="not the list"):
        OutputDirectory(tmp_path)


@pytest.mark.parametrize(
    ("error", "expected"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_failed_write_leaves_old_report_intact(tmp_path, monkeypatch, error, expected):
    OutputDirectory(tmp_path).write_files({"a.md": "old", "b.md": "old", "c.md": "old"})
    write_bytes = Path.write_bytes

    def fail_on_second_file(path, content):
        if content == b"second":
            raise error
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fail_on_second_file)
    with pytest.raises(expected):
        OutputDirectory(tmp_path).write_files({"a.md": "first", "b.md": "second"})
    assert read_contents(tmp_path) == {"a.md": "old", "b.md": "old", "c.md": "old"}


def test_require_writable_detects_file_in_path_and_leaves_nothing(tmp_path):
    OutputDirectory(tmp_path / "new" / "deep").require_writable()
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        OutputDirectory(tmp_path / "file" / "out").require_writable()


def test_file_names_are_ascii_and_distinct():
    names = FileNameAllocator("readme")
    texts = ["../../etc/passwd", "A", "a", "README", "λ", "μ", "gd.rate", "notes.md:12", "x" * 300]
    stems = ["etc-passwd", "A", "a-2", "README-2", "claim", "claim-2", "gd.rate", "notes.md-12", "x" * 80]
    assert list(map(names.make_stem, texts)) == stems
