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
SELECTOR = "fieldSelector=type!%3Dhelm.sh/release.v1"


class Command(NamedTuple):
    words: list
    exit_code: int = 0


class Cost(NamedTuple):
    rounds: list  # the wall time of each
    mib: float

    @property
    def seconds(self):
        return statistics.median(self.rounds)

    def times(self, other):
        """The median of the rounds' ratios. The machine's drift cancels out in it, and not in a ratio of medians."""
        return statistics.median(ours / theirs for ours, theirs in zip(self.rounds, other.rounds, strict=True))


def p95(samples):
    return statistics.quantiles(samples, n=20, method="inclusive")[-1]


def in_turns(*commands, runs):
    """Each command's wall times and highest peak of memory.

    They take turns, because a shared machine's speed drifts. The first round only warms the caches.
    """
    _, *rounds = ([_run(command) for command in commands] for _ in range(runs + 1))
    return [Cost([seconds for seconds, _ in each], max(mib for _, mib in each)) for each in zip(*rounds, strict=True)]


def _run(command):
    # Through GNU time, since a child's own peak starts at the size of the process that forked it.
    report = scratch_folder("time") / "peak"
    started = time.perf_counter()
    done = subprocess.run(["time", "-q", "-f", "%M", "-o", report, *command.words], stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    if done.returncode != command.exit_code:
        raise SystemExit(f"{command.words[0]} exited with {done.returncode}")
    return seconds, int(report.read_text()) / 1024


def download(cluster, namespaces=("",), *, from_cache=True):
    """Fetches the SealedSecrets and the Secrets' metadata side by side, and does nothing with them.

    From the API server's cache, this is the floor. Otherwise the API server reads and decodes every object from etcd.
    """
    authority = cluster.folder / "authority.pem"
    authority.write_bytes(cluster.authority)
    options = ["--fail", "--cacert", authority, "--oauth2-bearer", cluster.token]
    version = "resourceVersion=0" if from_cache else ""
    words = ["curl", "--no-progress-meter", "--parallel", "--fail-early"]
    for scope in (namespace and f"/namespaces/{namespace}" for namespace in namespaces):
        sealed = f"{cluster.url}/apis/bitnami.com/v1alpha1{scope}/sealedsecrets?{version}"
        secrets = f"{cluster.url}/api/v1{scope}/secrets?includeObject=Metadata&{SELECTOR}&{version}"
        words += [*options, sealed, "--next", *options, "--header", f"Accept: {TABLE}", secrets, "--next"]
    return Command(words[:-1])


def kubectl_get(cluster, *which):
    options = ["--kubeconfig", cluster.kubeconfig, "--cache-dir", cluster.folder / "kubectl-cache"]
    return Command([program("kubectl"), *options, "get", "sealedsecrets", *(which or ["-A"])])


def sealboard(cluster, *arguments, exit_code=0):
    return Command([*SEALBOARD, *arguments, "--kubeconfig", cluster.kubeconfig], exit_code)


def check(cluster):
    return sealboard(cluster, "check", exit_code=1)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def process_status(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def peak_mib(pid):
    return process_status(pid, "VmHWM") / 1024
