"""Actions against a test cluster, with a real poller, and the worker in the test's own thread."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from unittest import mock

from django.apps import apps
from django.db import connection
from kubernetes.client import ApiClient

from dashboard.actions.execution import worker
from dashboard.models import SealedSecret
from tests.actions.helpers import ask
from tests.support.scenarios import play
from tests.support.sealboard.polled import cluster_settings, polling
from tests.support.waiting import eventually


def play_all(cluster, names):
    """Side by side, since a scenario mostly waits for the clock."""
    with ThreadPoolExecutor(len(names)) as pool:
        return list(pool.map(lambda name: play(name, cluster), names))


def watching(cluster, **table):
    table = cluster_settings(cluster, **table)
    return polling(clusters={cluster.name: table}, allow_actions="all")


@contextmanager
def sent_requests():
    """(method, path and query, headers) of every call to a cluster."""
    sent, send = [], ApiClient.call_api

    def recorded(self, method, url, headers, *rest, **options):
        sent.append((method, url.removeprefix(self.configuration.host), headers))
        return send(self, method, url, headers, *rest, **options)

    with mock.patch.object(ApiClient, "call_api", recorded):
        yield sent


def row_of(handle):
    rows = SealedSecret.objects.select_related("cluster", "stored_verdict")
    return eventually(lambda: rows.filter(namespace=handle.namespace, name=handle.name).first())


def finished(action):
    def ended():
        worker.run_action(action.pk)
        action.refresh_from_db()
        assert action.finished_at, f"{action.status}: {action.result}"
        return action

    return eventually(ended)


def act(handle, action):
    return finished(ask(row_of(handle), action))


def succeed(handle, action):
    done = act(handle, action)
    assert done.status == "succeeded", f"{action} in {handle.namespace}: {done.result}"
    return done


def held(handle):
    return handle.cluster.values(handle.namespace, handle.name)


def generation(handle):
    return handle.sealed_secret()["metadata"]["generation"]


def assert_no_value_is_stored(database=connection):
    """In any table. Takes Django's connection, or one of sqlite3's."""
    tables = [model._meta.db_table for model in apps.get_models()]
    with closing(database.cursor()) as cursor:
        rows = {table: (cursor.execute(f"SELECT * FROM {table}"), cursor.fetchall())[1] for table in tables}
    assert rows["dashboard_auditentry"]
    assert "CANARY" not in str(rows)
    assert "Q0FOQVJ" not in str(rows)
