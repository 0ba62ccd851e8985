"""Measures a running Sealboard."""

import random
import time
from contextlib import contextmanager

from benchmarks.fleet import FAILING_EVERY
from benchmarks.measure import cpu_seconds, p95
from benchmarks.table import note
from benchmarks.traffic import session_cookie
from tests.support.waiting import eventually

REQUESTS_PER_ROUTE = 21
CHANGES = 60


@contextmanager
def listed(fleet, instance, then=lambda: None):
    """Times it from its start, on an empty database, until every cluster is fresh. `then` runs once it is up."""
    started = time.perf_counter()
    with instance:
        then()
        fresh = "SELECT slug FROM dashboard_cluster WHERE fresh_until IS NOT NULL"
        eventually(lambda: len(instance.sql(fresh)) == len(instance.views), timeout=900, interval=0.1)
        yield Dashboard(fleet, instance, time.perf_counter() - started)


class Dashboard:
    def __init__(self, fleet, instance, seconds_to_listed):
        self.fleet, self.instance, self.seconds_to_listed = fleet, instance, seconds_to_listed
        assert instance.get("sealedsecrets?limit=1")["count"] == fleet.size
        self.cookie = session_cookie(instance)
        failing, cluster, last = self.path(FAILING_EVERY - 1), next(iter(instance.views)), fleet.size - 50
        lists = ["", "?q=app-012", "?state=failed", "?sort=-name", "?finding=decrypt-failed"]
        self.pages = [f"/sealedsecrets{query}" for query in lists]
        self.pages += ["/", "/fleet", f"/clusters/{cluster}", f"/{failing}", "/audit"]
        self.pages += ["/inventory", "/inventory?flag=any&sort=age"]
        lists = ["sealedsecrets", "sealedsecrets?q=app-012", f"sealedsecrets?offset={last}", "clusters"]
        lists += ["fleet", "fleet?differing=true", f"fleet?offset={last}", "inventory", "inventory?flag=unused"]
        self.api_lists = [f"/api/v1/{route}" for route in lists]
        others = [f"/api/v1/{route}" for route in ("summary", failing, f"{failing}/history")]
        self.routes = self.pages + self.api_lists + others

    def pages_about_pod(self, number):
        """The search for a Pod, its page, and the rotation of the Secret that it reads."""
        namespace, pod = self.fleet.pod_address(number)
        secret, cluster = self.fleet.address(number % self.fleet.size)[1], next(iter(self.instance.views))
        assert [each["name"] for each in self.instance.get(f"workloads?q={pod}")["items"]] == [pod]
        return [
            f"/sealedsecrets?q={pod}",
            f"/clusters/{cluster}/workloads/{namespace}/pod/{pod}",
            f"/rotation/{namespace}/{secret}?since=2020-01-01T00:00:00Z",
        ]

    def cost_of_starting(self):
        return f"{self.seconds_to_listed:.3g} s and {self.instance.peak_mib():.0f} MiB"

    def route_times(self, paths, after_a_change=False):
        """Each route's p95. A change before each request makes it miss the cache."""
        return self._p95_of_each({path: [path] * REQUESTS_PER_ROUTE for path in paths}, after_a_change)

    def new_search_times(self):
        """The p95 of searches that match everything, each just after a change and spaced differently from the last."""
        searches = [f"?q=app{'+' * spaces}-" for spaces in range(1, REQUESTS_PER_ROUTE + 1)]
        pages = ("/fleet", "/sealedsecrets")
        return self._p95_of_each({f"{page}?q=…": [page + each for each in searches] for page in pages}, True)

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

    def seconds_for(self, path):
        signed_in = {} if path.startswith("/api/") else {"token": "", "headers": {"Cookie": self.cookie}}
        started = time.perf_counter()
        reply = self.instance.request("GET", path, **signed_in)
        assert reply.status == 200, (path, reply.status)
        return time.perf_counter() - started

    def path(self, number):
        namespace, name = self.fleet.address(number)
        cluster = namespace if namespace in self.instance.views else next(iter(self.instance.views))
        return f"clusters/{cluster}/sealedsecrets/{namespace}/{name}"

    def _p95_of_each(self, requests, after_a_change):
        """The routes take turns, so that a slow moment of the machine does not fall on one of them alone."""
        # The inventory is stored after the first verdicts, and a part of it would be quicker to list.
        complete = "SELECT cluster_id FROM dashboard_inventorystatus WHERE is_complete"
        eventually(lambda: len(self.instance.sql(complete)) == len(self.instance.views), timeout=900, interval=0.1)
        samples = {label: [] for label in requests}
        for paths in requests.values():
            self.seconds_for(paths[0])  # compiles the templates
        for turn in range(REQUESTS_PER_ROUTE):
            for label, paths in requests.items():
                if after_a_change:
                    self._change()
                samples[label].append(self.seconds_for(paths[turn]))
        times = {label: p95(each) for label, each in samples.items()}
        note(", ".join(f"{label} {times[label] * 1000:.0f} ms" for label in sorted(times, key=times.get, reverse=True)))
        return times

    def _change(self):
        number, started = random.randrange(self.fleet.size), time.perf_counter()
        generation = self.fleet.reseal(number)
        while self.instance.get(self.path(number))["generation"] != generation:
            assert time.perf_counter() < started + 60
            time.sleep(0.02)
        return time.perf_counter() - started

    def _lists_served(self):
        """List requests by the API server's own count, leaving out SealedSecrets, which the heartbeat lists one of."""
        return self.fleet.api_server_count(
            'apiserver_request_total{.*resource="(?:secrets|pods|events|deployments)".*verb="LIST".*}'
        )
