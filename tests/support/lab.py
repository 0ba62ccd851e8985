"""`make lab`: a real API server with a mix of healthy and faulty SealedSecrets, until Ctrl-C."""

import argparse
import fcntl
import os
import secrets
import shlex
import signal
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.kubernetes.cluster import Cluster
from tests.support.kubernetes.manifests import canaries, encoded
from tests.support.scenarios.played import play_together
from tests.support.servers.programs import UnavailableError, program

NAMESPACES = {
    "healthy": "checkout",
    "healthy-consumer": "storefront",
    "healthy-stamped": "accounts",
    "healthy-templated": "catalog",
    "healthy-adopted": "shipping",
    "healthy-independent": "identity",
    "healthy-patch-mode": "monitoring",
    "healthy-cluster-wide": "platform",
    "healthy-rabbitmq-import": "orders",
    "foreign-key": "payments",
    "moved-namespace": "billing",
    "item-copied": "newsletter",
    "template-error-quotes-value": "reporting",
    "preexisting": "legacy-crm",
    "managed-too-late": "warehouse",
    "immutable": "ledger",
    "value-edited": "search",
    "key-removed": "analytics",
    "old-secret-restored": "inventory",
    "pod-has-old-value": "recommendations",
    "consumer-wants-other-key": "support-desk",
    "rabbitmq-user-collision": "messaging",
}


def instructions(folder):
    def quoted(name):
        return shlex.quote(str(folder / name))

    broken = f'{{"spec":{{"encryptedData":{{"password":"{"A" * 16}"}}}}}}'
    edited = f'{{"data":{{"password":"{encoded(canaries("hotfix"))["password"]}"}}}}'
    return f"""
The lab is up, with {len(NAMESPACES)} namespaces of healthy and faulty SealedSecrets.

  kubeconfig  {folder / "kubeconfig"}
  kubectl     {folder / "bin/kubectl"}
  kubeseal    {folder / "bin/kubeseal"}

Start Sealboard on it, in another terminal (add ARGS="--allow-actions all" to repair things):

  KUBECONFIG={quoted("kubeconfig")} make run

Then, in a third:

  export KUBECONFIG={quoted("kubeconfig")} PATH={quoted("bin")}:"$PATH"

  # Break a SealedSecret: checkout/db turns failed
  kubectl -n checkout patch sealedsecret db --type merge -p '{broken}'

  # Edit a Secret by hand: accounts/db turns drifted
  kubectl -n accounts patch secret db -p '{edited}'

  # Seal a new value: checkout/db is synced again. So it is after the remedy on its page
  kubectl -n checkout create secret generic db --from-literal password=CANARY-new --dry-run=client -o json \\
    | kubeseal | kubectl apply -f -

Ctrl-C stops the lab and deletes its cluster."""


@contextmanager
def published(cluster, folder):
    """Put the cluster's files and tools under short paths that stay the same from run to run."""
    links = {
        folder / "kubeconfig": cluster.kubeconfig,
        folder / "bin/kubectl": program("kubectl"),
        folder / "bin/kubeseal": program("kubeseal"),
    }
    try:
        for link, target in links.items():
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(target)
        yield
    finally:
        for link in links:
            link.unlink(missing_ok=True)


def run(folder):
    print("Starting etcd, kube-apiserver and a controller. The first run downloads them.", flush=True)
    # Under the last lab's name, Sealboard would rightly report a cluster whose identity has changed.
    with Cluster(f"lab-{secrets.token_hex(2)}") as cluster:
        cluster.plane.pod_network.is_open = True
        for future in play_together(cluster, NAMESPACES).values():
            future.result()
        with published(cluster, folder):
            print(instructions(folder), flush=True)
            while True:
                signal.pause()


def main():
    parser = argparse.ArgumentParser(prog="make lab", description=__doc__)
    parser.add_argument("--dir", type=Path, default=Path(".lab"), help="where to put the kubeconfig (default: .lab)")
    folder = parser.parse_args().dir.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(f'A lab is already running in {folder}. For a second one: make lab ARGS="--dir .lab/second"')
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            run(folder)
    except UnavailableError as error:
        sys.exit(f"The lab cannot run here. {error}")


if __name__ == "__main__":
    main()
