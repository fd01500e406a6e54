"""`pytest --proofcheck` collects lemmas and documents as tests. Without that option nothing else is loaded."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from proofcheck.workspace.claims import Claim
    from proofcheck.workspace.workspace import Workspace

_WORKSPACE_KEY = pytest.StashKey["Workspace"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("proofcheck")
    group.addoption("--proofcheck", action="store_true", help="collect lemma modules and documents as tests")
    group.addoption("--proofcheck-timeout", type=float, default=60.0, metavar="SECONDS", help="for one claim")
    help_text = "a TeX file whose macros the documents use; may be repeated"
    group.addoption("--proofcheck-macros", type=Path, action="append", default=[], metavar="FILE", help=help_text)
    group.addoption("--proofcheck-no-cache", action="store_true", help="neither read nor write the cache of results")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not parent.config.getoption("proofcheck"):
        return None
    from proofcheck.workspace.file_search import FileKind, classify_file

    return None if classify_file(file_path) is FileKind.OTHER else ClaimFile.from_parent(parent, path=file_path)


def _get_workspace(config: pytest.Config) -> Workspace:
    if _WORKSPACE_KEY not in config.stash:
        from proofcheck.check.options import Options
        from proofcheck.workspace.cache import open_default_cache
        from proofcheck.workspace.workspace import Workspace

        cache = None if config.getoption("proofcheck_no_cache") else open_default_cache()
        config.stash[_WORKSPACE_KEY] = Workspace(Options(config.getoption("proofcheck_timeout")), 1, cache)
        config.add_cleanup(config.stash[_WORKSPACE_KEY].close)
    return config.stash[_WORKSPACE_KEY]


class ClaimFile(pytest.File):
    """A lemma module or a document. One with no setting is read only if it is named on the command line."""

    def collect(self) -> Iterator[pytest.Item]:
        from proofcheck.budget import raise_recursion_limit
        from proofcheck.report.plain import escape_controls
        from proofcheck.workspace.claims import list_claims
        from proofcheck.workspace.collect import ReadOptions

        only_marked = self.path.suffix.lower() == ".py" or not self.session.isinitpath(self.path)
        options = ReadOptions(self.config.getoption("proofcheck_macros"), only_marked=only_marked, allow_empty=True)
        with raise_recursion_limit():
            collection = _get_workspace(self.config).read_paths([self.path], options)
        if collection.errors:
            raise self.CollectError("\n".join(map(escape_controls, "\n".join(collection.errors).splitlines())))
        name_counts: Counter[str] = Counter()
        for claim in list_claims(collection.topics):
            name = f"line-{claim.line}" if claim.location else claim.id
            name_counts[name] += 1
            suffix = f"-{name_counts[name]}" if name_counts[name] > 1 else ""
            yield ClaimItem.from_parent(self, name=name + suffix, claim=claim)


class ClaimItem(pytest.Item):
    """Passes if the claim has its expected verdict, or is assumed."""

    def __init__(self, *, claim: Claim, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.claim = claim

    def runtest(self) -> None:
        from proofcheck.budget import raise_recursion_limit
        from proofcheck.report.terminal import Terminal
        from proofcheck.store.digits import allow_long_integers

        with raise_recursion_limit(), allow_long_integers():
            (checked,) = _get_workspace(self.config).check_claims([self.claim])
            if checked.exit_status:
                pytest.fail("\n".join(Terminal().format_failure(checked)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.claim.line - 1, self.name
