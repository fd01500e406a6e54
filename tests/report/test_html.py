"""The HTML report, as markup and in a real browser."""

import os
import re
import shutil
import subprocess
from html import unescape
from html.parser import HTMLParser

import pytest

from proofcheck.cli import main
from tests.notes.reading import format_setting

MARKUP = '<img src=x onerror="alert(1)">'
NOTES = (
    format_setting("let a > 0")
    + rf"""
$$ a \le 2a $$

$$ 2a \le a $$

$$ a \le \undeclared \text{{{MARKUP}}} $$
"""
)
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    directory = tmp_path_factory.mktemp("html")
    (notes := directory / "notes.md").write_text(NOTES, encoding="utf-8")
    assert main(["check", str(notes), "--out", str(directory / "out"), "--jobs", "1"]) == 1
    return directory / "out" / "index.html"


class TagCollector(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags = []
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))


def test_relations_are_typeset_and_marked(page):
    markup = page.read_text(encoding="utf-8")
    tags = TagCollector(markup).tags
    verdicts = [attributes["data-verdict"] for tag, attributes in tags if tag == "details"]
    assert verdicts[:3] == ["proved", "refuted", "unread"]
    assert markup.index("First error") < markup.index("<details") < markup.rindex("<math")


def test_page_is_self_contained_and_text_stays_text(page):
    markup = page.read_text(encoding="utf-8")
    tags = TagCollector(markup).tags
    assert MARKUP in unescape(markup)
    assert not any(name.startswith("on") for _, attributes in tags for name in attributes)
    assert all(attributes["src"].startswith("data:") for _, attributes in tags if "src" in attributes)
    fragments = {f"#{attributes['id']}" for _, attributes in tags if "id" in attributes}
    for target in (attributes["href"] for _, attributes in tags if "href" in attributes):
        assert target in fragments or (page.parent / target).is_file()


def test_own_index_is_kept(page, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    main(["check", str(page.parents[1] / "notes.md"), "--out", str(tmp_path), "--jobs", "1"])
    assert (tmp_path / "index.html").read_text() == "mine"
    assert (tmp_path / "proofcheck-report.html").is_file()


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
def test_script_runs_and_a_link_opens_its_claim(page, tmp_path):
    fragment = re.search(r'First error: <a href="(#[^"]+)"', page.read_text(encoding="utf-8"))[1]
    options = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    options += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path}"]
    options += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [BROWSER, *options, "--dump-dom", page.as_uri() + fragment]
    tags = TagCollector(subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout).tags
    assert [attributes["data-verdict"] for _, attributes in tags if "open" in attributes] == ["refuted"]
    assert all("hidden" not in attributes for tag, attributes in tags if tag == "form")
