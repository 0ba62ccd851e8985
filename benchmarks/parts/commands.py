"""The command line."""

from benchmarks import measure
from benchmarks.fleet import RELEASES, fleet_a

RUNS = 5
NOISE = 1.1  # what "no more" allows on a shared machine


def on_fleet_a(table):
    with fleet_a() as fleet:
        cluster = fleet.cluster
        check, floor, from_etcd, kubectl = measure.in_turns(
            measure.check(cluster),
            measure.download(cluster),
            measure.download(cluster, from_cache=False),
            measure.kubectl_get(cluster),
            runs=RUNS,
        )
        table.ratio("`check`, fleet A", check.seconds, "floor", floor.seconds, 1.25, accepted=10)
        others = f"the same download from etcd {from_etcd.seconds:.3g} s; `kubectl get` {kubectl.seconds:.3g} s"
        table.row_without_target("Beside it", others)
        table.row("`check`, memory", f"`kubectl get` {kubectl.mib:.0f} MiB", check.mib, 110, " MiB")
        _one_object(table, cluster, *fleet.address(1))


def _one_object(table, cluster, namespace, name):
    commands = {"check NS/NAME": 7, "check -n NS NAME": 1.5, "wait NS/NAME": 1.4}  # with the accepted seconds
    kubectl, *costs = measure.in_turns(
        measure.kubectl_get(cluster, "-n", namespace, name),
        *(
            measure.sealboard(cluster, *each.replace("NS", namespace).replace("NAME", name).split())
            for each in commands
        ),
        runs=RUNS,
    )
    for (command, accepted), cost in zip(commands.items(), costs, strict=True):
        measured = f"{cost.seconds:.3g} s; `kubectl get` of it {kubectl.seconds:.3g} s"
        beyond = cost.seconds - kubectl.seconds
        table.row(f"`{command}`, time beyond kubectl's", measured, beyond, 0.5, " s", accepted)


def with_more_releases(table):
    with fleet_a() as fleet, fleet_a() as larger:
        larger.add_releases(10 * RELEASES)
        for each in (fleet, larger):
            each.warm_up_api_server()
        usual, after = measure.in_turns(measure.check(fleet.cluster), measure.check(larger.cluster), runs=15)
    measured = f"{after.seconds:.3g} s; fleet A {usual.seconds:.3g} s"
    table.row("`check`, ten times the Helm Secrets", measured, after.times(usual), NOISE, "x")
    table.row(
        "The same, memory", f"{after.mib:.0f} MiB; fleet A {usual.mib:.0f} MiB", after.mib / usual.mib, NOISE, "x"
    )
