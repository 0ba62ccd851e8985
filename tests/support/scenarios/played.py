"""Every scenario, played once and kept as it ended."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.support.kubernetes.cluster import Cluster
from tests.support.kubernetes.controller import OLD_VERSION
from tests.support.scenarios import SCENARIOS, play

ON_OLD_CONTROLLER = ("old-healthy-stamped", "old-update-failed", "old-ignores-skip-owner")
# In this order: the second one stops the controller.
ON_STOPPED_CONTROLLER = ("promoted-prod", "update-not-processed", "never-processed")
ORDINARY = tuple(name for name in SCENARIOS if name not in ON_OLD_CONTROLLER + ON_STOPPED_CONTROLLER)


def play_together(cluster, namespaces):
    """Futures of the scenarios in {name: namespace or None}, all finished. They spend most of their time waiting."""
    with ThreadPoolExecutor(max_workers=24) as pool:
        return {name: pool.submit(play, name, cluster, namespace) for name, namespace in namespaces.items()}


class Played(Mapping):
    """Maps a recording's name to its handle.

    A restart of the controller would undo most faults, so these get clusters that no other test touches: one for each
    condition of the controller, started when one of its scenarios is first asked for.
    """

    def __init__(self):
        self._futures = {}
        self._clusters = ExitStack()

    def __iter__(self):
        return iter(SCENARIOS)

    def __len__(self):
        return len(SCENARIOS)

    def __getitem__(self, name):
        if name not in self._futures:
            if name in ORDINARY:
                self._futures |= play_together(self._start("recorded"), dict.fromkeys(ORDINARY))
            elif name in ON_OLD_CONTROLLER:
                cluster = self._start("recorded-old", controller_version=OLD_VERSION)
                self._futures |= play_together(cluster, dict.fromkeys(ON_OLD_CONTROLLER))
            elif name in ON_STOPPED_CONTROLLER:
                self._futures |= self._play_until_stopped()
        return self._futures[name].result()

    def _start(self, name, **options):
        return self._clusters.enter_context(Cluster(name, **options))

    def _play_until_stopped(self):
        inputs = {"promoted-prod": {"origin": self["healthy-promoted-dev"]}}
        cluster = self._start("recorded-stopped")
        with ThreadPoolExecutor(max_workers=1) as pool:
            return {name: pool.submit(play, name, cluster, **inputs.get(name, {})) for name in ON_STOPPED_CONTROLLER}

    def close(self):
        self._clusters.close()
