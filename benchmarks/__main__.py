"""`make bench`: builds the fleets, measures Sealboard beside its baselines in one run, and prints the ratios."""

import argparse
import random
import sys

from benchmarks import scaling
from benchmarks.parts import api_load, commands, controller_restart, crowd, many_clusters, one_cluster
from benchmarks.table import Table, note

# The two parts that come closest to their limits are first, so that a run that fails on them shows it early.
PARTS = {
    "30-clusters": many_clusters.thirty,
    "helm": commands.with_more_releases,
    "commands": commands.on_fleet_a,
    "serve": one_cluster.on_fleet_a,
    "api-load": api_load.at_start_and_at_rest,
    "crowd": crowd.browsers_and_waits,
    "controller-restart": controller_restart.rewriting_every_object,
    "scaling": scaling.measure,
    "pods": one_cluster.with_pods,
    "secrets": one_cluster.with_many_secrets,
    "100-clusters": many_clusters.hundred,
}
QUICK = ["commands", "serve"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="one part; can be repeated")
    parser.add_argument("--quick", dest="only", action="store_const", const=QUICK, help=" and ".join(QUICK))
    parts = parser.parse_args().only or PARTS
    random.seed(0)
    table = Table()
    for name in parts:
        note(name)
        PARTS[name](table)
    return table.failed


if __name__ == "__main__":
    sys.exit(main())
