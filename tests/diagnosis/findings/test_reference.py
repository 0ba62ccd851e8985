from dashboard.diagnosis.findings.reference import reference
from tests.support.paths import ROOT


def test_the_findings_page_is_what_the_rules_generate():
    assert (ROOT / "docs" / "findings.md").read_text() == reference()
