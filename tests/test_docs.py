import re

import pytest

from dashboard.config.schema import ClusterConfig, Config, ControllerConfig, Intervals
from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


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


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md", "docs/testing.md"])
def test_the_files_that_the_guides_name_exist(page):
    paths = re.findall(r"`(\w[\w/.-]*(?:/|\.py|\.js|\.html|\.tpl|\.yaml|\.md))`", (ROOT / page).read_text())
    missing = {path for path in paths if not any((base / path).exists() for base in (ROOT, ROOT / "dashboard"))}
    assert paths
    assert missing == set()
