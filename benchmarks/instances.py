"""The two ways to run Sealboard, with its default intervals.

`views` maps each cluster's name to the namespaces that it shows; an empty list stands for all.
"""

import sqlite3
from contextlib import closing

from benchmarks import measure
from tests.support.sealboard.deployed import Deployed
from tests.support.sealboard.served import Served

SETTINGS = {"intervals": {}, "api_requests_per_minute": 10**6}


class OneProcess(Served):
    def __init__(self, cluster, views):
        self.views = views
        tables = {name: table | {"kubeconfig": cluster.kubeconfig} for name, table in _tables(views).items()}
        super().__init__(clusters=tables, **SETTINGS)

    def sql(self, statement):
        with closing(sqlite3.connect(self.data_dir / "sealboard.sqlite3")) as database:
            return database.execute(statement).fetchall()

    def peak_mib(self):
        return measure.peak_mib(self.pid)


class Deployment(Deployed):
    """The compose file's commands, with one poll worker for all the clusters."""

    def __init__(self, postgres, cluster, views):
        self.views = views
        kubeconfigs, threads = dict.fromkeys(views, cluster.kubeconfig), {"POLL_THREADS": str(len(views))}
        super().__init__(postgres, kubeconfigs=kubeconfigs, compose=threads, clusters=_tables(views), **SETTINGS)

    def peak_mib(self):
        return sum(measure.peak_mib(process.pid) for process in self.processes)


def _tables(views):
    return {name: {"identity": name, "namespaces": namespaces} for name, namespaces in views.items()}
