import os
import subprocess
import sys
from datetime import timedelta

import psycopg
import pytest
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils import timezone

from dashboard.actions import audit_log, audited_plan, request_action
from dashboard.models import Action, AuditEntry, Cluster, audit
from dashboard.polling.retention import prune
from tests.actions.helpers import ago, ask, person, stored
from tests.support.sealboard.principals import principal, token_client


def test_the_database_refuses_to_change_or_delete_an_entry():
    entry = AuditEntry.record("alice", "api", "token.create", "succeeded")
    for attempt in (entry.save, lambda: AuditEntry.objects.update(actor="bob"), AuditEntry.objects.all().delete):
        with pytest.raises(IntegrityError, match="audit log cannot be changed"), transaction.atomic():
            attempt()
    assert AuditEntry.objects.get().actor == "alice"


def test_postgresql_refuses_that_too_and_a_truncate(postgres_server, tmp_path):
    url = postgres_server.new_database()
    env = os.environ | {"SEALBOARD_DATABASE_URL": url, "SEALBOARD_DATA_DIR": str(tmp_path)}
    env["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    subprocess.run([sys.executable, "-m", "dashboard", "manage", "migrate", "-v0"], env=env, check=True, timeout=120)
    with psycopg.connect(url, autocommit=True) as database:
        database.execute(
            "INSERT INTO dashboard_auditentry (at, actor, via, event, outcome, cluster, namespace, name, detail,"
            " plan_json) VALUES (now(), 'alice', '', '', '', '', '', '', '', '')"
        )
        database.execute(
            "INSERT INTO dashboard_auditentry (at, actor, via, event, outcome, cluster, namespace, name, detail,"
            " plan_json, expires_at) SELECT at, day::text, '', '', '', '', '', '', '', '', at + day * interval '1 day'"
            " FROM dashboard_auditentry, (VALUES (-1), (1)) AS days (day)"
        )
        database.execute("DELETE FROM dashboard_auditentry WHERE actor = '-1'")
        for statement in (
            "DELETE FROM {} WHERE actor = '1'",
            "UPDATE {} SET actor = 'bob'",
            "DELETE FROM {}",
            "TRUNCATE {}",
        ):
            with pytest.raises(psycopg.IntegrityError, match="audit log cannot be changed"):
                database.execute(statement.format("dashboard_auditentry"))
        assert database.execute("SELECT actor FROM dashboard_auditentry ORDER BY id").fetchall() == [("alice",), ("1",)]


def test_an_entry_outlives_its_user_its_cluster_and_its_action():
    action = ask(stored("preexisting"), "adopt keep")
    User.objects.all().delete()
    Cluster.objects.all().delete()
    assert not Action.objects.exists()
    entry = audit_log(principal()).get()
    assert (entry.actor, entry.cluster, audited_plan(entry).policy) == (action.actor, "prod", "keep")


def test_the_log_is_limited_to_the_reader_s_grants():
    for cluster, namespace in (("", ""), ("prod", ""), ("prod", "shop"), ("prod", "bank"), ("dev", "shop")):
        AuditEntry.record("alice", "api", "refresh", "accepted", cluster=cluster, namespace=namespace)

    def seen(who):
        return {f"{entry.cluster}/{entry.namespace}" for entry in audit_log(who)}

    assert seen(principal("viewer", ["prod"], ["sh*"])) == {"prod/shop"}
    assert seen(principal("viewer", ["prod"])) == {"prod/", "prod/shop", "prod/bank"}
    assert seen(principal()) - seen(principal("operator")) == {"/"}


def test_the_log_is_searched_by_words_and_by_fields():
    AuditEntry.record("alice", "api", "resync", "failed", cluster="prod", namespace="shop", name="db")
    AuditEntry.record("bob", "chat", "resync", "succeeded", cluster="prod", namespace="shop", name="cache")

    def actors(**filters):
        return [entry.actor for entry in audit_log(principal(), **filters)]

    assert actors(cluster="", q="") == ["bob", "alice"]
    assert actors(q="shop/db FAILED") == actors(outcome="failed") == ["alice"]
    assert actors(q="%") == actors(q="a\0") == []


def test_an_attempt_is_recorded_whatever_was_typed():
    entry = AuditEntry.record("eve\0\n", "api", "x" * 99, "refused", name="\ud800" + "n" * 999)
    entry.refresh_from_db()
    assert (entry.actor[:3], len(entry.event), len(entry.name)) == ("eve", 40, 253)
    assert entry.actor.isprintable()


def test_only_dry_runs_and_requests_without_the_role_expire(settings):
    row = stored("value-edited")
    operator, viewer = token_client("operator"), token_client("viewer")
    for client, name, dry_run, expected in (
        (operator, row.name, True, ("planned", True)),
        (operator, "missing", True, ("refused", True)),
        (viewer, row.name, False, ("forbidden", True)),
        (viewer, "missing", False, ("refused", True)),
        (operator, "missing", False, ("refused", False)),
        (operator, row.name, False, ("unconfirmed", False)),
    ):
        path = f"/api/v1/clusters/prod/sealedsecrets/{row.namespace}/{name}/actions"
        bulk = {"items": [{"cluster": "prod", "namespace": row.namespace, "name": name}]}
        for url, targets in ((path, {}), ("/api/v1/bulk-actions", bulk)):
            count = AuditEntry.objects.count()
            client.post(url, {"type": "resync", "dry_run": dry_run, **targets}, content_type="application/json")
            entry = AuditEntry.objects.first()
            assert (AuditEntry.objects.count(), entry.outcome, bool(entry.expires_at)) == (count + 1, *expected)
    entry = AuditEntry.objects.last()
    assert entry.expires_at == entry.at + timedelta(days=settings.SEALBOARD.retention_days)


def test_an_entry_is_deleted_once_it_has_expired_and_cannot_be_before():
    year_ago = ago(365 * 86400)
    for outcome in ("accepted", "forbidden"):
        AuditEntry.record("old", "api", "resync", outcome, at=year_ago)
    recent = AuditEntry.record("recent", "api", "resync", "forbidden")
    prune(timezone.now())
    assert list(AuditEntry.objects.values_list("actor", "outcome")) == [("recent", "forbidden"), ("old", "accepted")]
    for attempt in (recent.delete, lambda: AuditEntry.objects.update(expires_at=year_ago)):
        with pytest.raises(IntegrityError, match="audit log cannot be changed"), transaction.atomic():
            attempt()


def test_a_flood_of_dry_runs_is_cut_short_and_hides_no_other_request(monkeypatch):
    monkeypatch.setattr(audit, "MAX_EXPIRING_PER_HOUR", 3)
    row, flooder = stored("healthy"), person("operator")
    AuditEntry.record(flooder.name, "api", "resync", "planned", expires=True, at=ago(3601))
    for _ in range(5):
        request_action(flooder, row, "resync", dry_run=True)
    assert AuditEntry.objects.count() == 1 + 3
    assert AuditEntry.objects.first().detail.endswith("Any more are not logged.")

    request_action(person("operator"), row, "resync", dry_run=True)
    request_action(flooder, row, "release")
    request_action(flooder, row, "resync")
    assert [entry.outcome for entry in AuditEntry.objects.all()[:4]] == ["accepted", "forbidden", "planned", "planned"]
    assert AuditEntry.objects.count() == 1 + 3 + 3
