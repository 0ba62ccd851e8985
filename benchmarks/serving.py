"""Measures a running Sealboard."""

import itertools
import random
import re
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

from benchmarks.fleet import FAILING_EVERY, address
from benchmarks.measure import cpu_seconds, p95
from tests.support.waiting import eventually

REQUESTS_PER_ROUTE = 50
CHANGES = 60


@contextmanager
def listed(fleet, instance):
    """Times it from its start, on an empty database, until every cluster is fresh."""
    started = time.perf_counter()
    with instance:
        fresh = "SELECT slug FROM dashboard_cluster WHERE fresh_until IS NOT NULL"
        eventually(lambda: len(instance.sql(fresh)) == len(instance.views), timeout=900, interval=0.1)
        yield Dashboard(fleet, instance, time.perf_counter() - started)


class Dashboard:
    def __init__(self, fleet, instance, seconds_to_listed):
        self.fleet, self.instance, self.seconds_to_listed = fleet, instance, seconds_to_listed
        assert instance.get("sealedsecrets?limit=1")["count"] == fleet.size
        link = urlsplit(instance.run("token", "link"))._replace(scheme="", netloc="").geturl()
        cookies = instance.request("GET", link, token="", redirect=False).headers.getlist("Set-Cookie")
        self._signed_in = {"token": "", "headers": {"Cookie": "; ".join(each.partition(";")[0] for each in cookies)}}

    def route_times(self, after_a_change):
        """Each route's p95, slowest first. A change before each request makes it miss the cache."""
        failing = self._path(FAILING_EVERY - 1)
        cluster, last = next(iter(self.instance.views)), self.fleet.size - 50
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
        times = {
            path: self._p95([path] * (REQUESTS_PER_ROUTE + 1), after_a_change)
            for path in (*pages, *(f"/api/v1/{route}" for route in routes))
        }
        return dict(sorted(times.items(), key=lambda item: -item[1]))

    def new_search_times(self):
        """The p95 of searches that match everything and miss the cache, because each is spaced differently."""
        searches = [f"?q=app{'+' * spaces}-" for spaces in range(1, REQUESTS_PER_ROUTE + 2)]
        return {page: self._p95([page + search for search in searches]) for page in ("/fleet", "/sealedsecrets")}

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
        rows, lists, cpu = set(self.instance.sql(written)), self._lists_served(), cpu_seconds(self.instance.pid)
        time.sleep(seconds)
        share = (cpu_seconds(self.instance.pid) - cpu) / seconds
        return share, self._lists_served() - lists, len(set(self.instance.sql(written)) - rows)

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
        while self.instance.get(self._path(number))["generation"] != generation:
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
        cluster = next(
            view for view, namespaces in self.instance.views.items() if namespace in namespaces or not namespaces
        )
        return f"clusters/{cluster}/sealedsecrets/{namespace}/{name}"

    def _p95(self, paths, after_a_change=False):
        samples = []
        for path in paths:
            if after_a_change:
                self._change()
            started = time.perf_counter()
            reply = self.instance.request("GET", path, **({} if path.startswith("/api/") else self._signed_in))
            samples.append(time.perf_counter() - started)
            assert reply.status == 200, (path, reply.status)
        return p95(samples[1:])  # the first compiles the templates
