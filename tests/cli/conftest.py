import pytest

from proofcheck.cli import main


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_main(capsys):
    """Return a function that runs a command in this process, and returns its status, output and error output."""

    def call_main(*argv):
        status = main([str(argument) for argument in argv])
        return status, *capsys.readouterr()

    return call_main
