"""The exit status of the second checker, and its independence."""

import json
import subprocess
import sys
from pathlib import Path

from proofcheck.recheck.command import main
from tests.recheck.certificates import load_certificate

SCRIPT = Path(__file__).parents[2] / "tools" / "recheck.py"


def test_script_exits_0_only_if_everything_is_checked(tmp_path):
    (tmp_path / "new.json").write_text(json.dumps(load_certificate("basic.young")))
    process = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True, check=False)
    assert (process.returncode, process.stdout.splitlines()[-1]) == (0, "1 ok, 0 partly, 0 beyond, 0 FAILED")
    (tmp_path / "old.json").write_text(json.dumps(load_certificate("basic.young", version=1)))
    assert main([str(tmp_path)]) == 3


def test_unreadable_files_fail(tmp_path, capsys):
    assert main([str(tmp_path)]) == 2
    (tmp_path / "text.json").write_text("not JSON")
    (tmp_path / "list.json").write_text("[]")
    (tmp_path / "twice.json").write_text('{"claim": 0, "claim": 1}')
    assert main([str(tmp_path), str(tmp_path / "missing.json")]) == 1
    assert capsys.readouterr().out.splitlines()[-1] == "0 ok, 0 partly, 0 beyond, 4 FAILED"


def test_timeout_is_not_a_success(tmp_path, capsys):
    (tmp_path / "slow.json").write_text(json.dumps(load_certificate("svrg.rate")))
    assert main([str(tmp_path), "--timeout", "0.001"]) == 3
    assert "a larger --timeout allows more" in capsys.readouterr().out


def test_no_other_module_of_proofcheck_is_loaded():
    program = "import sys, proofcheck.recheck.command; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {name for name in loaded if name.startswith("proofcheck.") and ".recheck" not in name} == set()
