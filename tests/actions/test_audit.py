import os
import subprocess
import sys

import psycopg
import pytest
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from dashboard.actions import audit_log, audited_plan
from dashboard.models import Action, AuditEntry, Cluster
from tests.actions.helpers import ask, stored
from tests.support.sealboard.principals import principal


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
        for statement in ("UPDATE {} SET actor = 'bob'", "DELETE FROM {}", "TRUNCATE {}"):
            with pytest.raises(psycopg.IntegrityError, match="audit log cannot be changed"):
                database.execute(statement.format("dashboard_auditentry"))
        assert database.execute("SELECT actor FROM dashboard_auditentry").fetchall() == [("alice",)]


def test_an_entry_outlives_its_user_its_cluster_and_its_action():
    action = ask(stored("preexisting"), "adopt keep")
    User.objects.all().delete()
    Cluster.objects.all().delete()
    assert not Action.objects.exists()
    entry = audit_log(principal()).get()
    assert (entry.actor, entry.cluster, audited_plan(entry).policy) == (action.actor, "prod", "keep")


def test_the_log_is_cut_to_the_reader_s_grants():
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
