"""Many clusters, which are views of one API server that each show one namespace."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks import measure
from benchmarks.fleet import SIZE, fleet_a
from benchmarks.instances import Deployment, OneProcess
from benchmarks.serving import listed
from tests.support.servers.stores import PostgreSQL
from tests.support.waiting import eventually

WORKERS = 4


def thirty(table):
    with fleet_a() as fleet:
        cluster = fleet.cluster
        kubectl, usual = measure.in_turns(measure.kubectl_get(cluster), measure.check(cluster), runs=5)
        fleet.add_sealed(10 * SIZE)
        check, floor = measure.in_turns(measure.check(cluster), measure.download(cluster, fleet.namespaces), runs=1)
        table.ratio("`check`, ten times the objects", check.seconds, "fleet A", usual.seconds, 12)
        table.row("The same, memory for each object", f"{check.mib:.0f} MiB in all", check.mib / usual.mib / 10, 1, "x")
        with listed(fleet, OneProcess(cluster, fleet.namespaces)) as dashboard:
            work = "30 clusters, from start to all listed"
            table.ratio(work, dashboard.seconds_to_listed, "floor", floor.seconds, 1.5, accepted=30)
            table.row("The same, memory", "", dashboard.instance.peak_mib(), 500, " MiB")
            _pages_and_changes(table, dashboard, "30 clusters", kubectl)
        with PostgreSQL() as postgres, listed(fleet, Deployment(postgres, cluster, fleet.namespaces)) as dashboard:
            table.row_without_target("30 clusters, deployed, from start to all listed", dashboard.cost_of_starting())
            _pages_and_changes(table, dashboard, "30 clusters, deployed", kubectl)


def _pages_and_changes(table, dashboard, where, kubectl):
    time.sleep(15)
    times = dashboard.route_times(dashboard.routes, after_a_change=True) | dashboard.new_search_times()
    path = max(times, key=times.get)
    work = f"Slowest page, route or new search just after a change, p95, {where} (`{path}`)"
    table.ratio(work, times[path], "`kubectl get`", kubectl.seconds, 1 / 10, accepted=1 / 5)
    table.row(f"A change until the API shows it, p95, {where}", "", dashboard.change_latency(), 2, " s")


def hundred(table):
    with fleet_a(namespaces=100) as fleet, PostgreSQL() as postgres:
        deployed = Deployment(postgres, fleet.cluster, fleet.namespaces)
        workers = [deployed.another("polls") for _ in range(WORKERS - 1)]

        def start_the_other_workers():
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda worker: worker.start(), workers))

        with listed(fleet, deployed, then=start_the_other_workers) as dashboard:
            table.row_without_target("100 clusters, from start to all listed", dashboard.cost_of_starting())
            time.sleep(30)
            shares = sorted(_fresh_clusters_by_worker(deployed).values())
            assert (len(shares), sum(shares)) == (WORKERS, 100), shares
            measured = ", ".join(map(str, shares))
            table.row("Clusters of the fullest worker beyond the emptiest", measured, shares[-1] - shares[0], 1)
            table.row("A change until the API shows it, p95, 100 clusters", "", dashboard.change_latency(), 2, " s")
            table.row("A killed worker's clusters, until fresh again", "", _recovery(deployed, workers[0]), 60, " s")


def _fresh_clusters_by_worker(deployed):
    return Counter(
        row[0] for row in deployed.sql("SELECT lease_holder FROM dashboard_cluster WHERE fresh_until > now()")
    )


def _recovery(deployed, worker):
    """Its clusters stay fresh for a while on its last proof, so this waits for a later proof of every cluster."""
    started = time.perf_counter()
    worker.stop()
    [[killed_at]] = deployed.sql("SELECT now()")
    proven = f"SELECT slug FROM dashboard_cluster WHERE fresh_until > now() AND seen_at > '{killed_at}'"
    eventually(lambda: len(deployed.sql(proven)) == len(deployed.views), timeout=300, interval=0.5)
    return time.perf_counter() - started
