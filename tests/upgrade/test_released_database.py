"""A database and a dump that the last release wrote open whole. Both are of one run of `make lab`."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from django.conf import settings
from django.core.management import call_command

from dashboard.diagnosis.reports.verdict_report import secret_checked
from dashboard.diagnosis.verdict import Verdict
from dashboard.files.dumps import read_dump
from dashboard.models import Action, AuditEntry, BulkAction, Cluster, SealedSecret
from dashboard.polling.dumps import record_dump
from dashboard.polling.lease import Lease
from tests.support.sealboard.commands import sealboard
from tests.support.sealboard.principals import browser_client, token_client
from tests.support.sealboard.served import Served
from tests.web.reading import Page, detail_path

RELEASED = Path(__file__).with_name("migration-0003.sql")
RELEASED_DUMP = Path(__file__).with_name("dump-v1.json")
RENAMED_COLUMNS = {"told": "announced_conditions", "news_at": "unannounced_since"}
pytestmark = pytest.mark.django_db


def rows_by_table(database):
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'dashboard%'")
    return {name: [dict(row) for row in database.execute(f"SELECT * FROM {name} ORDER BY 1")] for (name,) in tables}


@pytest.fixture(scope="module")
def upgrade():
    """The rows before and after `migrate`, and a file from which the tests' own database can load the latter."""
    installation = Served()
    with closing(sqlite3.connect(installation.data_dir / "sealboard.sqlite3")) as database:
        database.row_factory = sqlite3.Row
        database.executescript(RELEASED.read_text())
        before = rows_by_table(database)
        installation.run("manage", "migrate")
        after = rows_by_table(database)
    exported = installation.data_dir / "rows.json"
    installation.run("manage", "dumpdata", "auth.user", "dashboard", "--all", "--output", str(exported))
    return before, after, exported


@pytest.fixture
def rows(upgrade):
    call_command("loaddata", upgrade[2], verbosity=0)
    return list(SealedSecret.including_deleted.all())


def test_no_row_is_lost_or_changed(upgrade):
    before, after, _ = upgrade
    assert before["dashboard_transition"]
    for row in before["dashboard_sealedsecret"]:
        del row["revision"]  # this column only served a cache, and is dropped
    for table, old_rows in before.items():
        kept = [
            {column: new[RENAMED_COLUMNS.get(column, column)] for column in old}
            for old, new in zip(old_rows, after[table], strict=True)
        ]
        assert kept == old_rows


def test_secrets_that_were_not_checked_are_marked(rows):
    assert {(row.cluster.slug, row.namespace) for row in rows if not row.secret_checked} == {
        ("blind", "checkout"),  # read with --status-only
        ("prod", "identity"),  # its Secret has no managedFields
    }
    assert [row.secret_checked for row in rows] == [secret_checked(row.verdict) for row in rows]


def keys_in(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return {path}.union(*(keys_in(child, (*path, key)) for key, child in children))


def test_no_stored_field_of_a_verdict_is_ignored(upgrade):
    """msgspec skips a field that it does not know, so a rename without `field(name=...)` would raise no error."""
    stored = [row["verdict_json"] for row in upgrade[0]["dashboard_evidence"]]
    assert stored
    for document in stored:
        again = msgspec.json.encode(msgspec.json.decode(document, type=Verdict))
        assert keys_in(msgspec.json.decode(document)) <= keys_in(msgspec.json.decode(again))


def test_every_verdict_and_timeline_opens(rows):
    browser, api = browser_client("viewer"), token_client("viewer")
    assert {row.state for row in rows} >= {"synced", "drifted", "failed"}
    for row in rows:
        path = detail_path(row.namespace, row.name, row.cluster.slug)
        assert row.verdict.state == row.state
        if not row.deleted_at:
            item = api.get(f"/api/v1{path}").json()
            assert {each["code"] for each in item["findings"]} == set(row.findings.values_list("code", flat=True))
        assert re.search("First seen as|Created", Page(browser.get(path)).text("timeline"))
    for cluster in Cluster.objects.all():
        assert cluster.verdict
        assert cluster.slug in Page(browser.get(f"/clusters/{cluster.slug}")).text("headline")
        assert cluster.slug in Page(browser.get("/")).text("side")


def test_every_action_audit_entry_and_silence_opens(rows):
    browser, api = browser_client(), token_client()
    assert {action.type for action in Action.objects.all()} == {"resync", "adopt", "release"}
    for action in Action.objects.all():
        page, report = Page(browser.get(f"/actions/{action.pk}")), api.get(f"/api/v1/actions/{action.pk}").json()
        assert page.text("outcome").startswith("Succeeded")
        assert action.result in page.text("outcome")
        assert {write["state"] for write in report["writes"]} == {"made"}
    assert "shipping" in Page(browser.get(f"/bulk/{BulkAction.objects.get().pk}")).text()
    for entry in AuditEntry.objects.all():
        assert entry.actor in Page(browser.get(f"/audit/{entry.pk}")).text()
    assert api.get("/api/v1/audit").json()["count"] == AuditEntry.objects.count()
    assert "billing" in Page(browser.get("/silences")).text()


def test_the_next_poll_keeps_each_state_and_date_and_adds_no_history(rows):
    """The dump is of the same cluster at the same moment, so nothing has changed but the program."""

    def present():
        rows = SealedSecret.objects.filter(cluster__slug="prod")
        return {row.key: (row.state, row.state_since, row.transitions.count()) for row in rows}

    before = present()
    Cluster.objects.update(lease_until=None)
    record_dump(Lease.acquire("prod", 3600), read_dump(str(RELEASED_DUMP), "prod", settings.SEALBOARD))
    assert present() == before


def test_a_dump_is_diagnosed_as_that_release_diagnosed_the_cluster(rows):
    stored = {row.key: row.verdict for row in rows if row.cluster.slug == "prod" and not row.deleted_at}
    items = sealboard("check", "--dump", RELEASED_DUMP, "-o", "json").json["items"]
    assert {(item["namespace"], item["name"]): item["state"] for item in items} == {
        key: verdict.state for key, verdict in stored.items()
    }
