import os
import tempfile

import pytest


@pytest.fixture(autouse=True, scope="session")
def isolate_environment():
    """Keep the tests out of the user's cache directory and out of a GitHub job summary."""
    with tempfile.TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROOFCHECK_CACHE_DIR", os.fspath(directory))
        patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        yield
