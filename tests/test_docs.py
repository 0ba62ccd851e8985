import re

import pytest

from dashboard.config.schema import ClusterConfig, Config, ControllerConfig, Intervals
from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_setting_is_documented():
    text = (ROOT / "docs/settings.md").read_text().replace("[clusters]", "clusters").replace("[intervals]", "intervals")
    names = {*Config.model_fields, *ClusterConfig.model_fields, *ControllerConfig.model_fields}
    assert {name for name in names if f"`{name}`" not in text} == set()


def test_every_interval_is_documented_with_its_default():
    text = "".join(page.read_text() for page in PAGES)
    rows = {f"| `{name}` | {field.default:g} |" for name, field in Intervals.model_fields.items()}
    assert {row for row in rows if row not in text} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)$", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
