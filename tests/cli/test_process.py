"""The behaviour of the program as a process: its imports, streams, signals and watch mode."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.store.samples import LEMMAS, encode_sample
from tests.workspace.notes import TRUE, UNREAD, format_scalar_notes, write_notes

COMMAND = [sys.executable, "-m", "proofcheck"]
# A test run in the background inherits an ignored SIGINT.
RESTORE_SIGINT = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
MAIN = f"{RESTORE_SIGINT}; import sys; from proofcheck.cli import main; sys.exit(main())"


def run_python(code, *argv, **options):
    return subprocess.run([sys.executable, "-c", code, *argv], capture_output=True, text=True, timeout=200, **options)


def run_without_modules(modules, *argv):
    return run_python(f"import sys; sys.modules.update(dict.fromkeys({modules})); {MAIN}", *argv)


def test_verify_loads_no_solver():
    for index, name in enumerate(LEMMAS):
        Path(f"{index}.json").write_text(encode_sample(name))
    process = run_without_modules(
        ["cvxpy", "clarabel", "scipy", "proofcheck.prove", "proofcheck.refute"], "verify", "."
    )
    assert (process.returncode, process.stderr) == (0, "")
    assert "4 proofs and 2 counterexamples verified" in process.stdout


@pytest.mark.parametrize("call", ["--help", "check --help", "show --help", "list"])
def test_help_and_list_load_no_large_library(call):
    process = run_without_modules(["numpy", "sympy", "z3", "matplotlib", "pygls"], *call.split())
    assert (process.returncode, process.stderr) == (0, "")


def test_cached_proof_needs_no_solver_after_lines_move(run_main):
    assert run_main("check", write_notes(TRUE))[0] == 0
    process = run_without_modules(["numpy", "clarabel", "proofcheck.prove"], "check", write_notes("\n", TRUE))
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.startswith("proved: notes.md:7")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("redirection", "status", "message"),
    [("", 141, ""), (">/dev/full", 2, "No space left"), (">&-", 2, "Bad file descriptor"), ("<&- >&- 2>&-", 2, "")],
)
def test_report_is_written_when_output_is_lost(redirection, status, message):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, "check", write_notes(UNREAD), "--out", "out"]
    process = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE, text=True, timeout=200)
    os.close(write_end)
    assert (process.returncode, len(process.stderr.splitlines())) == (status, bool(message))
    assert message in process.stderr
    assert "unread" in Path("out/README.md").read_text()


def test_piped_output_is_utf8_in_any_locale():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C", "PYTHONUTF8": "0"}
    process = subprocess.run([*COMMAND, "list", write_notes(TRUE)], capture_output=True, env=environment, timeout=200)
    assert "∇f(x)" in process.stdout.decode("utf-8")


def test_python_m_does_not_import_from_working_directory():
    Path("psutil.py").write_text("open('was-run', 'w').close()")
    process = subprocess.run([*COMMAND, "list", write_notes(TRUE)], capture_output=True, timeout=200)
    assert (process.returncode, Path("was-run").exists()) == (0, False)


INTERRUPT_ON_IMPORT = """
import runpy, signal, sys
class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise {error}
sys.meta_path.insert(0, Finder())
runpy.run_module("proofcheck", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("module", "error"),
    [("proofcheck.budget", "KeyboardInterrupt"), ("proofcheck.kernel", "KeyboardInterrupt"), ("flint", "ImportError")],
)
def test_interrupt_during_imports_prints_no_traceback(module, error):
    process = run_python(
        RESTORE_SIGINT + INTERRUPT_ON_IMPORT.format(module=module, error=error), "check", write_notes(TRUE)
    )
    assert (process.returncode, process.stderr) == (130, "error: interrupted; nothing is left half written\n")


BLOCKING_WORKER = """
import os, time
from proofcheck.workspace import scheduler
def block_forever(*_):
    print(os.getpid(), flush=True)
    time.sleep(1000)
scheduler._answer_query = block_forever
"""


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_signal_leaves_no_process_and_no_report(signal_number):
    command = [sys.executable, "-c", BLOCKING_WORKER + MAIN, "check", write_notes(TRUE), "--out", "out"]
    is_interrupt = signal_number == signal.SIGINT
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert int(process.stderr.readline()) != process.pid
        (os.killpg if is_interrupt else os.kill)(process.pid, signal_number)
        _, errors = process.communicate(timeout=100)  # the pipe closes only once the worker has exited too
    assert (process.returncode, "interrupted" in errors) == ((130, True) if is_interrupt else (-signal_number, False))
    assert "Traceback" not in errors
    assert os.listdir() == ["notes.md"]


def test_watch_checks_again_after_each_kind_of_save():
    def read_until_idle():
        lines = []
        while not (line := process.stdout.readline()).startswith("watch:"):
            assert line, lines
            lines.append(line)
        return "".join(lines)

    Path("parts").mkdir()
    Path("main.tex").write_text("% proofcheck: let a > 0\n\\input{parts/chapter}\n")
    Path("parts/chapter.tex").write_text("\\[ a \\le 2a \\]\n")
    command = [sys.executable, "-c", MAIN, "check", "main.tex", "--watch", "--jobs", "1", "--out", "."]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            assert "1 claim: 1 proved" in read_until_idle()
            Path("parts/chapter.tex").write_text("\\[ a \\le 2a \\le z \\]\n")
            assert "2 claims: 1 proved, 1 unread" in read_until_idle()
            Path("main.tex").rename("main.tex~")
            assert "no such file" in read_until_idle()
            Path("main.tex~").rename("main.tex")
            assert "2 claims: 1 proved, 1 unread" in read_until_idle()
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=100)[0] == "error: interrupted; nothing is left half written\n"
    assert process.returncode == 130


def test_pytest_plugin_collects_only_with_its_option():
    Path("notes.md").write_text(format_scalar_notes(r"a \le a + b", r"a \le z"))
    Path("README.md").write_text("$$ 1 = 2 $$")
    Path("mine.py").write_text('from proofcheck import *\n(a,) = parameters("a")\nit = lemma("it", a * a >= 0)\n')
    code = "import os, sys, pytest; os.environ['PYTEST_DISABLE_PLUGIN_AUTOLOAD'] = '1'; sys.exit(pytest.main())"
    plugin = ["-p", "proofcheck.pytest_plugin", "-q"]
    assert run_python(code, *plugin).returncode == pytest.ExitCode.NO_TESTS_COLLECTED
    output = run_python(code, *plugin, "--proofcheck").stdout
    assert "1 failed, 2 passed" in output
    assert "FAILED notes.md::line-3" in output
