"""Every theorem in docs/discovery.md is proved with no hints, and every potential shown there is valid."""

import re
from pathlib import Path

import pytest

from benchmarks.discovery import read_lemmas
from proofcheck.check.pipeline import decide

PAGE = (Path(__file__).parents[3] / "docs" / "discovery.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(
    r"```markdown\n<!-- proofcheck\n(.*?)-->\n\$\$ (.*?) \$\$\n```(?:\n\n```math\n(.*?)\n```)?", PAGE, re.DOTALL
)


def test_every_example_is_collected():
    assert len(EXAMPLES) == PAGE.count("```markdown") > 0
    assert sum(bool(potential) for _, _, potential in EXAMPLES) == PAGE.count("```math")


@pytest.mark.parametrize(("setting", "claim", "potential"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_example_is_proved(setting, claim, potential):
    result = decide(*read_lemmas(setting, claim))
    assert result.verdict == "proved"
    if potential:
        assert "the Lyapunov function" in [step.name for step in result.certificate.proof.steps]
        assert decide(*read_lemmas(setting, potential)).verdict == "proved"
