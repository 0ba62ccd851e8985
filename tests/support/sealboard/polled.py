"""Real pollers in threads of the test's own process, writing to the test's database."""

import threading
from contextlib import contextmanager

from django.conf import settings
from django.db import connection
from django.test import override_settings

from dashboard.config import load
from dashboard.models import Cluster, SealedSecret
from dashboard.polling.pollers import Pollers
from dashboard.system.threads import STOPPING
from tests.support.sealboard.intervals import QUICK
from tests.support.waiting import eventually


def cluster_settings(cluster, **table):
    """A `[clusters.NAME]` table for a test cluster, whose service proxy does not work."""
    return {"kubeconfig": cluster.kubeconfig, "controllers": [{"url": cluster.controller.url}], **table}


@contextmanager
def polling(*test_clusters, intervals=QUICK, wait=True, **options):
    """Needs `django_db(transaction=True)`. Options are settings; `clusters=` takes tables in place of test clusters."""
    tables = {cluster.name: cluster_settings(cluster) for cluster in test_clusters}
    config = load({"clusters": tables, "intervals": intervals, "data_dir": settings.SEALBOARD.data_dir, **options})
    with override_settings(SEALBOARD=config):
        pollers = Pollers()
        pollers.register()
        claiming = threading.Thread(target=_keep_claiming, args=[pollers], daemon=True)
        claiming.start()
        try:
            if wait:
                eventually(lambda: not any(cluster.is_stale() for cluster in Cluster.objects.shown()))
            yield config
        finally:
            STOPPING.set()
            claiming.join(30)
            pollers.join()
            STOPPING.clear()


def row_in_state(state, namespace, name="db", cluster="dev", finding=None, **columns):
    """Waits for the row, and returns it."""
    __tracebackhide__ = True

    def found():
        row = SealedSecret.objects.filter(cluster__slug=cluster, namespace=namespace, name=name, **columns).first()
        assert row, f"no row for {namespace}/{name}"
        codes = [each.code for each in row.verdict.findings]
        assert row.state == state, f"{row.state}, with {codes}"
        assert finding is None or finding in codes, codes
        return row

    return eventually(found)


def _keep_claiming(pollers):
    try:
        while not STOPPING.is_set():
            pollers.claim()
            STOPPING.wait(settings.SEALBOARD.intervals.sweep)
    finally:
        connection.close()
