"""Comments, `infer`, setting files and `init`, on documents that state their own hypotheses."""

import json
from pathlib import Path

import pytest

from proofcheck.cli import main
from proofcheck.errors import InputError
from proofcheck.notes import draft_setting, read_document
from tests.notes.infer.inferring import CLAIM, DESCENT, STEP_CLAIM, has_statements, mentions, read_claims, read_last
from tests.notes.reading import format_setting

EXAMPLE = Path(__file__).parents[2] / "examples" / "unmodified.tex"
NOTES = rf"""Let $f$ be $L$-smooth. {DESCENT}
\begin{{lemma}}\label{{first}} Let $\gamma = 2/L$. Then
{STEP_CLAIM}
\end{{lemma}}
\begin{{lemma}}\label{{second}} Let $f$ be convex. Then
{STEP_CLAIM}
\end{{lemma}}
"""


def read_with_setting(directory, setting):
    (path := directory / "notes.tex").write_text(NOTES, encoding="utf-8")
    (setting_file := directory / "notes.setting").write_text(setting, encoding="utf-8")
    return read_document(path, setting_file=setting_file)


def test_comment_turns_inference_off():
    (reading,) = read_claims(f"Let $f$ be convex. {format_setting('points x, y')} Then {CLAIM}")
    assert "'f' was never declared" in reading.problem.message


def test_comment_after_infer_adds_and_wins():
    setting = format_setting("infer\nf is convex\ndefine \\gamma = \\frac{1}{2L}")
    reading = read_last(rf"{setting} Let $f$ be $L$-smooth. {DESCENT} Let $\gamma = 1/L$. Then {STEP_CLAIM}")
    assert has_statements(reading, "f is convex", "f is L-smooth", r"define \gamma = \frac{1}{2L}")
    assert not mentions(reading, "1/L")


def test_comment_before_infer_may_use_inferred_names():
    setting = format_setting("assume \\gamma \\le 1/L\ninfer")
    assert has_statements(
        read_last(f"{setting} Let $f$ be $L$-smooth. {DESCENT} {STEP_CLAIM}"), r"assume \gamma \le 1/L"
    )


def test_unreadable_comment_after_infer_leaves_the_claim_unread():
    (reading,) = read_claims(f"{format_setting('infer\nf is lovely')} Let $f$ be convex. Then {CLAIM}")
    assert "lovely" in reading.problem.message


def test_skip_and_find_after_infer_apply_to_the_next_display():
    body = f"{format_setting('infer\nskip')} Let $f$ be convex. {CLAIM} "
    body += f"{format_setting('find least c')} $$ 1 \\le c $$ So {CLAIM}"
    searched, last = read_claims(body)
    assert (len(searched.lemma.find), len(last.lemma.find)) == (1, 0)


@pytest.mark.parametrize("position", ["second", "5", "notes.tex:6"])
def test_setting_file_holds_from_its_position(tmp_path, position):
    first, second = read_with_setting(tmp_path, f"at {position}\nassume \\gamma \\le 1/L\n").relations
    assert not mentions(first, "1/L")
    assert has_statements(second, "f is convex", r"assume \gamma \le 1/L")
    assert [(Path(one.file).name, one.line) for one in second.hypotheses if "1/L" in one.statement] == [
        ("notes.setting", 2)
    ]


@pytest.mark.parametrize(("position", "message"), [("third", "no label 'third'"), ("99", "no text at or after")])
def test_setting_file_rejects_an_unknown_position(tmp_path, position, message):
    with pytest.raises(InputError, match=f"notes.setting:1: .*{message}"):
        read_with_setting(tmp_path, f"at {position}\nf is convex\n")


def test_draft_as_a_setting_file_gives_the_inferred_statements(tmp_path):
    (setting_file := tmp_path / "draft").write_text(draft_setting(EXAMPLE), encoding="utf-8")
    inferred = {one.id: one.lemma for one in read_document(EXAMPLE).relations if one.lemma}
    explicit = read_document(EXAMPLE, setting_file=setting_file)
    assert not explicit.problems
    for reading in (one for one in explicit.relations if one.id in inferred):
        statement = inferred.pop(reading.id).statement
        assert not reading.is_inferred
        assert reading.lemma.statement.claim == statement.claim
        assert set(reading.lemma.statement.setting.hypotheses) >= set(statement.setting.hypotheses)
    assert not inferred


def test_example_has_one_error(capsys):
    assert main(["check", str(EXAMPLE), "--format", "json", "--jobs", "1"]) == 1
    verdicts = [claim["verdict"] for claim in json.loads(capsys.readouterr().out)["claims"]]
    assert verdicts == ["assumed", "proved", "proved", "proved", "refuted", "proved", "proved"]
