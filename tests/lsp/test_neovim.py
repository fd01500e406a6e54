"""Types notes with an error into Neovim, configured as the manual says, and repairs them by a quick fix."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs" / "editors.md"
NOTES = r"""# Gradient descent

<!-- proofcheck
let L > 0
f is convex, L-smooth
points x_k
define x_{k+1} = x_k - \frac{1}{L} \nabla f(x_k)
-->
By smoothness, each step decreases the objective:
$$\begin{aligned}
f(x_{k+1}) &\le f(x_k) + \langle \nabla f(x_k), x_{k+1} - x_k \rangle + \frac{L}{2} \|x_{k+1} - x_k\|^2 \\
&= f(x_k) - \frac{1}{L} \|\nabla f(x_k)\|^2.
\end{aligned}$$
"""
SCRIPT = """
local function wait_until(predicate) assert(vim.wait(200000, predicate, 50), "timeout") end
local function get_hover()
  local params = vim.lsp.util.make_position_params(0, "utf-16")
  local _, response = next(vim.lsp.buf_request_sync(0, "textDocument/hover", params, 60000))
  return response.result and response.result.contents.value or ""
end
vim.cmd.edit("notes.md")
vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.fn.readfile("typed"))
wait_until(function() return vim.diagnostic.get(0)[1] and vim.diagnostic.get(0)[1].message:find("help:") end)
vim.diagnostic.jump({ count = 1 })
io.write(vim.fn.line("."), " ", vim.diagnostic.get(0)[1].message, "\\n")
vim.ui.select = function(actions, _, choose) choose(actions[1], 1) end
vim.lsp.buf.code_action()
wait_until(function() return #vim.diagnostic.get(0) == 0 and get_hover():find("**proved**", 1, true) end)
vim.cmd.write()
"""


@pytest.mark.skipif(shutil.which("nvim") is None, reason="needs Neovim 0.11 or later")
def test_quick_fix_repairs_notes_in_neovim(tmp_path):
    (configuration,) = re.findall(r"```lua\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "script.lua").write_text(configuration + SCRIPT)
    (tmp_path / "typed").write_text(NOTES)
    environment = os.environ | {f"XDG_{name}_HOME": str(tmp_path) for name in ("CONFIG", "STATE", "DATA", "CACHE")}
    environment["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), environment["PATH"]])
    command = ["nvim", "--clean", "--headless", "-l", "script.lua"]
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=500)
    assert process.returncode == 0, process.stderr
    assert process.stdout.startswith("12 refuted: take ")
    assert (tmp_path / "notes.md").read_text() == NOTES.replace(r"\frac{1}{L} \|", r"\frac{1}{2 L} \|")
