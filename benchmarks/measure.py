"""Times commands, and the baselines that Sealboard is held against."""

import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from tests.support.sealboard.served import SEALBOARD
from tests.support.servers.processes import scratch_folder
from tests.support.servers.programs import program

TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"


class Cost(NamedTuple):
    seconds: float
    mib: float


def p95(samples):
    return statistics.quantiles(samples, n=20, method="inclusive")[-1]


def cost_of(*commands, runs, exits=(0,)):
    """The median wall time of the commands in a row, and their highest peak of memory."""
    costs = [[_run(command, exits) for command in commands] for _ in range(runs)]
    seconds = statistics.median(sum(each.seconds for each in run) for run in costs)
    return Cost(seconds, max(each.mib for run in costs for each in run))


def _run(command, exits):
    # Through GNU time, since a child's own peak starts at the size of the process that forked it.
    report = scratch_folder("time") / "peak"
    started = time.perf_counter()
    done = subprocess.run(["time", "-q", "-f", "%M", "-o", report, *command], stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    if done.returncode not in exits:
        raise SystemExit(f"{command[0]} exited with {done.returncode}")
    return Cost(seconds, int(report.read_text()) / 1024)


def floor(cluster, runs):
    """Downloading the SealedSecrets and the Secrets' metadata, and doing nothing with them."""
    authority = cluster.folder / "authority.pem"
    authority.write_bytes(cluster.authority)
    curl = ["curl", "-sSf", "--cacert", authority, "-H", f"Authorization: Bearer {cluster.token}"]
    secrets = "/api/v1/secrets?includeObject=Metadata&fieldSelector=type!%3Dhelm.sh/release.v1"
    return cost_of(
        [*curl, f"{cluster.url}/apis/bitnami.com/v1alpha1/sealedsecrets"],
        [*curl, "-H", f"Accept: {TABLE}", cluster.url + secrets],
        runs=runs,
    )


def kubectl_get(cluster, runs):
    options = ["--kubeconfig", cluster.kubeconfig, "--cache-dir", cluster.folder / "kubectl-cache"]
    return cost_of([program("kubectl"), *options, "get", "sealedsecrets", "-A"], runs=runs)


def check(cluster, runs):
    return cost_of([*SEALBOARD, "check", "--kubeconfig", cluster.kubeconfig], runs=runs, exits=(1,))


def check_in_turns(clusters, runs):
    """For differences that are smaller than the drift of a shared machine's speed."""
    rounds = [[check(cluster, 1) for cluster in clusters] for _ in range(runs)]
    return [
        Cost(statistics.median(each.seconds for each in costs), max(each.mib for each in costs))
        for costs in zip(*rounds, strict=True)
    ]


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024
