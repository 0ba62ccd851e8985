"""Runs commands on clusters of a usual size and of ten times that, and checks that their CPU time grows no faster.

It needs no API server. Name some shapes to run only those, as in `python -m benchmarks.scaling readers`.
"""

import argparse
import gc
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks import shapes
from benchmarks.table import Table
from tests.support.raw import write_list
from tests.support.sealboard.commands import sealboard
from tests.support.servers.processes import scratch_folder

LIMIT = 15  # ten times the work, with room for noise and for the processor's caches
RUNS = 4

COMMANDS = {
    "check": "check --dump {dump} -o json",
    "check NAME": "check shop/db --dump {dump}",
    "check -f": "check -f {manifests} --dump {dump} -o json",
    "check --workload": "check --workload deployment/api -n shop --dump {dump}",
    "lint": "lint {manifests} -o json",
    "diff": "diff -f {manifests} --dump {dump} -o json",
    "keys": "keys --dump {dump} -o json",
    "inventory": "inventory --dump {dump} -o json",
    "rotation": f"rotation shop/db --since {shapes.EARLIER} --dump {{dump}}",
}


class Case(NamedTuple):
    growing: str
    shape: Callable[[int], list[dict]]
    size: int  # the usual one
    printed: str  # by each command, which shows that it did the work
    commands: str


CASES = [
    Case("Healthy objects", shapes.healthy_objects, 100, "", "check, check -f, lint, diff, keys, inventory"),
    Case("Holders of a failing ciphertext", shapes.shared_ciphertext, 200, "item-copied", "check, check -f, lint"),
    Case("Keys and templates", shapes.keys_and_templates, 150, "template-input-missing", "check NAME, check -f, lint"),
    Case("Keys that were copied", shapes.copied_keys, 150, "item-copied", "check, check -f, lint"),
    Case("Keys that a consumer misses", shapes.missing_keys, 150, "consumer-key-missing", "check NAME, lint"),
    Case("Keys that were rotated", shapes.rotated_keys, 150, "api", "check NAME, check --workload, rotation"),
    Case(
        "Consumers of a Secret",
        shapes.consumers_of_one_secret,
        100,
        "api-00001",
        "check NAME, check -f, lint, rotation",
    ),
    Case("Pods of a workload", shapes.pods_of_one_workload, 200, "api", "check NAME, check --workload, rotation"),
    Case("Secrets of a workload", shapes.secrets_of_one_workload, 20, "db-00001", "check, check --workload, inventory"),
    Case("References that lack a suffix", shapes.wrong_names, 100, "consumer-secret-absent", "check, lint"),
    Case("References to another namespace", shapes.wrong_namespaces, 100, "required-secret-absent", "check"),
    Case("Pulled copies, with consumers", shapes.pulled_copies, 100, "team-00001", "check NAME, rotation, inventory"),
    Case("Pushed copies", shapes.pushed_copies, 200, "team-00001", "check NAME, rotation, inventory"),
    Case("Readers of a Secret", shapes.readers, 200, "release-00001", "check NAME, lint, rotation"),
    Case("Objects behind a blocked controller", shapes.blocked_controller, 200, "controller-blocked", "check"),
    Case("Secrets that are not sealed", shapes.unsealed_secrets, 500, "not-sealed", "inventory"),
]


def as_in_git(raw):
    written = {field: raw["metadata"][field] for field in ("name", "namespace")}
    return {field: value for field, value in raw.items() if field != "status"} | {"metadata": written}


def files_for(objects):
    folder = scratch_folder("scaling")
    manifests = [as_in_git(raw) for raw in objects if raw["kind"] not in ("Secret", "ReplicaSet", "Pod")]
    return {
        "dump": write_list(folder / "dump.json", shapes.controller() + objects),
        "manifests": write_list(folder / "manifests.json", manifests),
    }


def cpu_seconds(command, files, expected):
    gc.collect()
    gc.disable()  # as these commands do in a process of their own
    started = time.process_time()
    code, out, err = sealboard(*(word.format(**files) for word in command.split()))
    seconds = time.process_time() - started
    gc.enable()
    if expected not in out or code == 2:
        raise SystemExit(f"`{command}` exited with {code}, and should have printed {expected!r}:\n{(err + out)[:2000]}")
    return seconds


def measure(table, only=()):
    for case in CASES:
        if only and case.shape.__name__ not in only:
            continue
        usual, tenfold = files_for(case.shape(case.size)), files_for(case.shape(10 * case.size))
        for name in case.commands.split(", "):
            run = partial(cpu_seconds, COMMANDS[name], expected=case.printed)
            run(usual)  # loads the command's modules
            small, large = map(min, zip(*[(run(usual), run(tenfold)) for _ in range(RUNS)], strict=True))
            table.ratio(f"{case.growing}, {10 * case.size:,}: `{name}`", large, f"{case.size:,} take", small, LIMIT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help="a function in benchmarks/shapes.py")
    only, table = parser.parse_args().shapes, Table()
    measure(table, only)
    return table.failed


if __name__ == "__main__":
    sys.exit(main())
