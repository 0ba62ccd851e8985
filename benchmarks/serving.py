"""Measures a running `sealboard serve`, with its default intervals."""

import itertools
import random
import re
import sqlite3
import threading
import time
from contextlib import closing, contextmanager

from benchmarks.fleet import FAILING_EVERY, address
from benchmarks.measure import cpu_seconds, p95
from tests.support.served import Served
from tests.support.waiting import eventually

REQUESTS_PER_ROUTE = 30
CHANGES = 60


class Dashboard(Served):
    """`views` maps each cluster's name to the namespaces that it shows; an empty list stands for all."""

    def __init__(self, fleet, views):
        self.fleet, self.views = fleet, views
        tables = {
            name: {"kubeconfig": fleet.cluster.kubeconfig, "identity": name, "namespaces": namespaces}
            for name, namespaces in views.items()
        }
        super().__init__(clusters=tables, intervals={}, api_requests_per_minute=10**6)

    def __enter__(self):
        """From the start of the process, on an empty data folder, until every cluster is fresh."""
        started = time.perf_counter()
        self.start()
        fresh = "SELECT count(*) FROM dashboard_cluster WHERE fresh_until IS NOT NULL"
        eventually(lambda: self._sql(fresh) == [(len(self.views),)], timeout=900, interval=0.1)
        self.seconds_to_listed = time.perf_counter() - started
        assert self.get("sealedsecrets?limit=1")["count"] == self.fleet.size
        cookies = self.request("GET", self.link.removeprefix(self.url), token="", redirect=False).headers
        self._session = {"Cookie": "; ".join(each.partition(";")[0] for each in cookies.getlist("Set-Cookie"))}
        return self

    def route_times(self, after_a_change):
        """Each route's p95, slowest first. A change before each request empties the cache of counts."""
        self._prepare = self._change if after_a_change else lambda: None
        failing = self._path(FAILING_EVERY - 1)
        cluster, last = next(iter(self.views)), self.fleet.size - 50
        pages = [
            "/",
            "/sealedsecrets",
            "/sealedsecrets?q=app-012",
            "/sealedsecrets?state=failed",
            "/sealedsecrets?sort=-name",
        ]
        pages += ["/sealedsecrets?finding=decrypt-failed", "/fleet", f"/clusters/{cluster}", f"/{failing}", "/audit"]
        routes = [
            "summary",
            "clusters",
            "sealedsecrets",
            "sealedsecrets?q=app-012",
            f"sealedsecrets?offset={last}",
            "fleet",
            "fleet?differing=true",
            f"fleet?offset={last}",
        ]
        routes += [failing, f"{failing}/history"]
        times = {path: self._p95(path, token="", headers=self._session) for path in pages}
        times |= {f"/api/v1/{path}": self._p95(f"/api/v1/{path}") for path in routes}
        return dict(sorted(times.items(), key=lambda item: -item[1]))

    def change_latency(self):
        """The p95 from sending a change to the API server until Sealboard's API shows it."""
        samples = []
        for _ in range(CHANGES):
            samples.append(self._change())
            time.sleep(random.uniform(0, 0.3))
        return p95(samples)

    def at_rest(self, seconds):
        """The share of a core that it takes, the full lists that it makes and the object rows that it writes."""
        written = "SELECT id, changed_at FROM dashboard_sealedsecret"
        rows, lists, cpu = set(self._sql(written)), self._lists_served(), cpu_seconds(self.pid)
        time.sleep(seconds)
        share = (cpu_seconds(self.pid) - cpu) / seconds
        return share, self._lists_served() - lists, len(set(self._sql(written)) - rows)

    @contextmanager
    def pods_changing(self, per_second):
        stopped = threading.Event()

        def churn():
            started = time.monotonic()
            for count in itertools.count(1):
                self.fleet.restart_pod(random.randrange(self.fleet.pods), count)
                if stopped.wait(max(0, started + count / per_second - time.monotonic())):
                    self.pod_changes_per_second = count / (time.monotonic() - started)
                    return

        thread = threading.Thread(target=churn, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()

    def _change(self):
        number, started = random.randrange(self.fleet.size), time.perf_counter()
        generation = self.fleet.reseal(number)
        while self.get(self._path(number))["generation"] != generation:
            assert time.perf_counter() < started + 60
            time.sleep(0.02)
        return time.perf_counter() - started

    def _lists_served(self):
        """List requests by the API server's own count, leaving out SealedSecrets, which the heartbeat lists one of."""
        metrics = self.fleet.cluster.send("GET", "/metrics").data.decode()
        counts = re.findall(
            r'^apiserver_request_total{.*resource="(?:secrets|pods|events|deployments)".*verb="LIST".*} (\d+)$',
            metrics,
            re.MULTILINE,
        )
        assert counts
        return sum(map(int, counts))

    def _path(self, number):
        namespace, name = address(number)
        cluster = next(view for view, namespaces in self.views.items() if namespace in namespaces or not namespaces)
        return f"clusters/{cluster}/sealedsecrets/{namespace}/{name}"

    def _p95(self, path, **options):
        samples = []
        for _ in range(REQUESTS_PER_ROUTE + 1):
            self._prepare()
            started = time.perf_counter()
            reply = self.request("GET", path, **options)
            samples.append(time.perf_counter() - started)
            assert reply.status == 200, (path, reply.status)
        return p95(samples[1:])  # the first compiles the templates

    def _sql(self, statement):
        with closing(sqlite3.connect(self.data_dir / "sealboard.sqlite3")) as database:
            return database.execute(statement).fetchall()
