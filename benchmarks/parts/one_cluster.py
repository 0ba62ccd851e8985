"""`sealboard serve` with one cluster."""

import random
import statistics
import time

from benchmarks import measure
from benchmarks.fleet import SIZE, fleet_a
from benchmarks.instances import OneProcess
from benchmarks.serving import listed
from benchmarks.traffic import repeatedly

PODS, SECRETS = 10_000, 90_000
STARTS = 3


def on_fleet_a(table):
    with fleet_a() as fleet:
        [kubectl] = measure.in_turns(measure.kubectl_get(fleet.cluster), runs=5)
        starts, floors = [], []
        for _ in range(STARTS):
            floors += [each.seconds for each in measure.in_turns(measure.download(fleet.cluster), runs=3)]
            with listed(fleet, OneProcess(fleet.cluster)) as dashboard:
                starts.append(dashboard.seconds_to_listed)
        start, floor = statistics.median(starts), statistics.median(floors)
        table.ratio("`serve`, from start to all listed", start, "floor", floor, 1.5, accepted=15)
        with listed(fleet, OneProcess(fleet.cluster)) as dashboard:
            time.sleep(10)
            share, lists, rows = dashboard.at_rest(60)
            table.row("At rest for 60 s, share of a core", "", share * 100, 1, "%")
            table.row("At rest for 60 s, relists and rows rewritten", f"{lists} and {rows}", lists + rows, 0)
            _routes_and_changes(table, dashboard, "fleet A", kubectl)


def with_pods(table):
    with fleet_a() as fleet:
        [kubectl] = measure.in_turns(measure.kubectl_get(fleet.cluster), runs=5)
        fleet.add_pods(PODS)

        def restart_a_pod(count):
            fleet.start_pod(*fleet.pod_address(random.randrange(PODS)), restarts=count)

        with listed(fleet, OneProcess(fleet.cluster)) as dashboard, repeatedly(restart_a_pod, per_second=20):
            dashboard.routes += dashboard.pages_about_pod(PODS // 2)
            table.row_without_target("From start to all listed, 10,000 Pods", dashboard.cost_of_starting())
            _routes_and_changes(table, dashboard, "10,000 Pods", kubectl, lists_share=None)


def with_many_secrets(table):
    with fleet_a() as fleet:
        fleet.add_other_secrets(SECRETS - SIZE)
        check, floor = measure.in_turns(measure.check(fleet.cluster), measure.download(fleet.cluster), runs=3)
        measured = f"{check.seconds:.3g} s and {check.mib:.0f} MiB; floor {floor.seconds:.3g} s"
        table.row_without_target("`check`, 90,000 Secrets", measured)
        with listed(fleet, OneProcess(fleet.cluster)) as dashboard:
            table.row_without_target("From start to all listed, 90,000 Secrets", dashboard.cost_of_starting())
            table.row("A change until the API shows it, p95, 90,000 Secrets", "", dashboard.change_latency(), 1, " s")


def _routes_and_changes(table, dashboard, where, kubectl, lists_share=1 / 50):
    def slowest(what, times, share):
        path = max(times, key=times.get)
        table.ratio(f"Slowest {what} (`{path}`)", times[path], "`kubectl get`", kubectl.seconds, share)

    times = dashboard.route_times(dashboard.routes)
    if lists_share:
        slowest(f"list in the API, p95, {where}", {path: times[path] for path in dashboard.api_lists}, lists_share)
    slowest(f"page or route, p95, {where}", times, 1 / 20)
    slowest(f"just after a change, p95, {where}", dashboard.route_times(dashboard.routes, after_a_change=True), 1 / 20)
    table.row(f"A change until the API shows it, p95, {where}", "", dashboard.change_latency(), 1, " s")
