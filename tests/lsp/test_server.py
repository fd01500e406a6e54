import time

import psutil
import pytest

from tests.lsp.client import Client
from tests.workspace.notes import FALSE, SETTING, TRUE, format_scalar_notes


@pytest.fixture(scope="module")
def server():
    """One server for all tests. It must exit with status 0 and leave no process."""
    client = Client()
    with client.process:
        try:
            yield client
            descendants = psutil.Process(client.process.pid).children(recursive=True)
            client.send_request("shutdown")
            client.send_notification("exit")
            assert client.process.wait(timeout=100) == 0
            deadline = time.monotonic() + 100
            while any(map(is_running, descendants)):
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            client.process.kill()


@pytest.fixture
def client(server):
    yield server
    for uri in list(server.open_uris):
        server.close_document(uri)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def has_repair(diagnostics):
    return any("help:" in diagnostic["message"] for diagnostic in diagnostics)


def wait_for_hover(client, uri, line, character):
    deadline = time.monotonic() + 200
    while not (hover := client.get_hover(uri, line, character)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return hover


def test_unsaved_text_gets_diagnostic_hover_and_repair(client, tmp_path):
    uri = (tmp_path / "my notes.md").as_uri()
    client.set_text(uri, (SETTING + TRUE + "\n𝒻: " + FALSE).replace("\n", "\r\n"))
    (diagnostic,) = client.wait_for_diagnostics(uri, has_repair)
    assert diagnostic["range"] == {"start": {"line": 7, "character": 12}, "end": {"line": 7, "character": 15}}
    assert (diagnostic["severity"], diagnostic["code"]) == (1, "refuted")
    assert diagnostic["message"].startswith("refuted: take ")
    assert all(part in client.get_hover(uri, 7, 20) for part in ("**refuted**", "read as: f(y) ≤", "Counterexample"))
    assert all(part in wait_for_hover(client, uri, 5, 4) for part in ("**proved**", "convex", "Proof"))
    assert client.get_hover(uri, 0, 0) is None

    client.apply_action(client.list_actions(uri, diagnostic)[0])
    assert wait_for_hover(client, uri, 7, 13).startswith("**proved**")
    assert client.wait_for_diagnostics(uri, lambda _: True) == []
    assert list(tmp_path.iterdir()) == []


def test_quick_fix_inserts_declaration(client, tmp_path):
    uri = (tmp_path / "notes.md").as_uri()
    client.set_text(uri, SETTING + "\n> $$\n> f(x) \\le f(x) + \\|z\\|^2\n> $$\n")
    (diagnostic,) = client.wait_for_diagnostics(uri, bool)
    assert diagnostic["code"] == "unread"
    client.apply_action(client.list_actions(uri, diagnostic)[0])
    assert "> <!-- proofcheck: points z -->\n> $$" in client.texts[uri]
    assert wait_for_hover(client, uri, 8, 8).startswith("**proved**")


def test_rapid_edits_end_with_diagnostics_of_last_version(client, tmp_path):
    uri = (tmp_path / "notes.md").as_uri()
    for factor in range(2, 9):
        client.set_text(uri, format_scalar_notes(rf"{factor} a + b \le a"))
        time.sleep(0.03 * factor)
    client.set_text(uri, format_scalar_notes(r"a \le a + b", r"a \le z"))
    (diagnostic,) = client.wait_for_diagnostics(uri, bool)
    assert (diagnostic["code"], diagnostic["range"]["start"]["line"]) == ("unread", 2)
    client.close_document(uri)
    assert client.wait_for_diagnostics(uri, lambda _: True) == []


def test_chapter_is_read_under_its_main_file(client, tmp_path):
    main, chapter = tmp_path / "main.tex", tmp_path / "chapter.tex"
    main.write_text("% proofcheck: let a > 0\n\\newcommand{\\scaled}{2a}\n\\input{chapter}\n")
    chapter.write_text("")
    client.set_text(chapter.as_uri(), "% !TEX root = main.tex\n\\[ a \\le \\scaled \\]\n")
    assert wait_for_hover(client, chapter.as_uri(), 1, 5).startswith("**proved**")
    client.set_text(main.as_uri(), main.read_text().replace("2a", "a/2"))
    assert client.wait_for_diagnostics(chapter.as_uri(), bool)[0]["code"] == "refuted"


def test_file_errors_are_diagnostics_and_python_is_never_run(client, tmp_path):
    script, document = tmp_path / "lemmas.py", tmp_path / "paper.tex"
    script.write_text(f"import proofcheck\nopen({str(tmp_path / 'was-run')!r}, 'w')\n")
    client.set_text(script.as_uri(), script.read_text())
    client.set_text(document.as_uri(), "\n\\input{absent}\n")
    (diagnostic,) = client.wait_for_diagnostics(document.as_uri(), bool)
    assert (diagnostic["range"]["start"]["line"], diagnostic["severity"]) == (1, 1)
    assert "absent" in diagnostic["message"]
    assert not (tmp_path / "was-run").exists()


def test_untitled_buffer_is_checked(client):
    client.set_text("untitled:Untitled-1", format_scalar_notes(r"a \le z"))
    assert client.wait_for_diagnostics("untitled:Untitled-1", bool)[0]["code"] == "unread"


def test_setting_fix_keeps_inference_on_and_front_matter_first(client, tmp_path):
    uri = (tmp_path / "notes.md").as_uri()
    theorem = r"**Theorem 1.** Let $f$ be $L$-smooth, and let $x, y \in \mathbb{R}^n$. Then"
    claim = r"$$ f(y) \ge f(x) + \langle \nabla f(x), y - x \rangle $$"
    client.set_text(uri, f"---\ntitle: Notes\n---\n\n{theorem}\n\n{claim}\n")
    (diagnostic,) = client.wait_for_diagnostics(uri, has_repair)
    assert "notes.md:5" in client.get_hover(uri, 6, 9)
    client.apply_action(next(action for action in client.list_actions(uri, diagnostic) if "convex" in action["title"]))
    assert client.texts[uri].startswith("---\ntitle: Notes\n---\n<!-- proofcheck: infer -->\n")
    assert wait_for_hover(client, uri, 8, 9).startswith("**proved**")
