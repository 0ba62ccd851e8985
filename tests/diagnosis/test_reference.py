from pathlib import Path

from dashboard.diagnosis.findings.reference import reference


def test_the_findings_page_is_what_the_rules_generate():
    assert (Path(__file__).parents[2] / "docs" / "findings.md").read_text() == reference()
