"""`make bench`: builds the fleets, measures Sealboard beside its baselines in one run, and prints the ratios."""

import argparse
import random
import sys
import time
from contextlib import contextmanager

from benchmarks import measure
from benchmarks.fleet import NAMESPACES, Fleet
from benchmarks.instances import Deployment, OneProcess
from benchmarks.serving import listed
from tests.support.kubernetes.cluster import Cluster
from tests.support.servers.stores import PostgreSQL

SIZE, RELEASES, PODS, SECRETS = 5000, 1000, 10_000, 90_000
RUNS = 5
NOISE = 1.1  # what "no more" allows between two medians on a shared machine
ONE_CLUSTER = {"a": []}
MANY_CLUSTERS = {name: [name] for name in NAMESPACES}
missed = []


def note(text):
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


def row(work, measured, figure, limit, unit=""):
    held = figure <= limit
    missed.extend([] if held else [work])
    print(f"| {work} | {measured} | {figure:.3g}{unit} | {limit:g}{unit} | {'yes' if held else 'NO'} |", flush=True)


def row_without_target(work, measured):
    print(f"| {work} | {measured} | | | |", flush=True)


def ratio(work, seconds, baseline, name, limit):
    row(work, f"{seconds:.3g} s; {name} {baseline:.3g} s", seconds / baseline, limit, "x")


def latencies(dashboard, where, kubectl, change_limit, share_after_a_change=1 / 20):
    for when, after_a_change in (("", False), (", each request after a change", True)):
        share = share_after_a_change if after_a_change else 1 / 20
        times = dashboard.route_times(after_a_change)
        note(", ".join(f"{path} {seconds * 1000:.0f} ms" for path, seconds in times.items()))
        slowest, seconds = next(iter(times.items()))
        ratio(f"Slowest route's p95, {where}{when} (`{slowest}`)", seconds, kubectl.seconds, "`kubectl get`", share)
    row(f"A change until the API shows it, p95, {where}", "", dashboard.change_latency(), change_limit, " s")


def fleet_a(fleet):
    floor, kubectl = measure.floor(fleet.cluster, RUNS), measure.kubectl_get(fleet.cluster, RUNS)
    check = measure.check(fleet.cluster, RUNS)
    ratio("`check`, fleet A", check.seconds, floor.seconds, "floor", 2)
    row("`check`, memory", f"`kubectl get` {kubectl.mib:.0f} MiB", check.mib, 150, " MiB")
    with listed(fleet, OneProcess(fleet.cluster, ONE_CLUSTER)) as dashboard:
        ratio("`serve`, from start to all listed", dashboard.seconds_to_listed, floor.seconds, "floor", 5)
        time.sleep(5)
        share, lists, rows = dashboard.at_rest(60)
        row("At rest for 60 s, share of a core", "", share * 100, 3, "%")
        row("At rest for 60 s, relists and rows rewritten", f"{lists} and {rows}", lists + rows, 0)
        latencies(dashboard, "fleet A", kubectl, 1)
    return kubectl


def with_pods(fleet, kubectl):
    fleet.grow(pods=PODS)
    with listed(fleet, OneProcess(fleet.cluster, ONE_CLUSTER)) as dashboard:
        with dashboard.pods_changing(20):
            latencies(dashboard, "with 10,000 Pods", kubectl, 1)
        note(f"{dashboard.pod_changes_per_second:.1f} Pods changed a second")


def with_more_releases(fleet, larger):
    larger.grow(releases=10 * RELEASES)
    check, after = measure.check_in_turns([fleet.cluster, larger.cluster], 3 * RUNS)
    ratio("`check`, ten times the Helm Secrets", after.seconds, check.seconds, "fleet A", NOISE)
    row("The same, memory", f"{after.mib:.0f} MiB; fleet A {check.mib:.0f} MiB", after.mib / check.mib, NOISE, "x")


def with_many_secrets(fleet):
    fleet.grow(other_secrets=SECRETS - SIZE)
    floor, check = measure.floor(fleet.cluster, 3), measure.check(fleet.cluster, 3)
    row_without_target(
        "`check`, 90,000 Secrets", f"{check.seconds:.3g} s and {check.mib:.0f} MiB; floor {floor.seconds:.3g} s"
    )
    with listed(fleet, OneProcess(fleet.cluster, ONE_CLUSTER)) as dashboard:
        start_up(dashboard, "90,000 Secrets")
        row("A change until the API shows it, p95, 90,000 Secrets", "", dashboard.change_latency(), 1, " s")


def start_up(dashboard, where):
    cost = f"{dashboard.seconds_to_listed:.3g} s and {dashboard.instance.peak_mib():.0f} MiB"
    row_without_target(f"From start to all listed, {where}", cost)


def tenfold(fleet):
    # The baselines are measured again here, because a shared machine's speed drifts during a long run.
    kubectl, check = measure.kubectl_get(fleet.cluster, RUNS), measure.check(fleet.cluster, RUNS)
    fleet.grow(size=10 * SIZE)
    after = measure.check(fleet.cluster, 3)
    ratio("`check`, ten times the objects", after.seconds, check.seconds, "fleet A", 12)
    row("The same, memory for each object", f"{after.mib:.0f} MiB in all", after.mib / check.mib / 10, 1, "x")
    many_clusters(fleet, OneProcess(fleet.cluster, MANY_CLUSTERS), "30 clusters", kubectl)
    with PostgreSQL() as postgres:
        many_clusters(fleet, Deployment(postgres, fleet.cluster, MANY_CLUSTERS), "30 clusters, deployed", kubectl)


def many_clusters(fleet, instance, where, kubectl):
    with listed(fleet, instance) as dashboard:
        start_up(dashboard, where)
        time.sleep(15)
        latencies(dashboard, where, kubectl, 2, share_after_a_change=1 / 10)
        times = ", ".join(f"`{page}` {seconds:.3g} s" for page, seconds in dashboard.new_search_times().items())
        row_without_target(f"A new search that matches everything, p95, {where}", times)


@contextmanager
def new_fleet_a():
    note("building fleet A")
    with Cluster("a") as cluster:
        fleet = Fleet(cluster)
        fleet.grow(SIZE, RELEASES)
        yield fleet


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fleet A alone")
    quick = parser.parse_args().quick
    random.seed(0)
    print("| Work | Measured | Figure | Target, at most | Holds |\n|---|---|---|---|---|")
    with new_fleet_a() as fleet:
        kubectl = fleet_a(fleet)
        if quick:
            return bool(missed)
        with_pods(fleet, kubectl)
    with new_fleet_a() as fleet, new_fleet_a() as larger:
        with_more_releases(fleet, larger)
    with new_fleet_a() as fleet:
        with_many_secrets(fleet)
    with new_fleet_a() as fleet:
        tenfold(fleet)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
