"""What a scenario works with and leaves behind."""

from dataclasses import dataclass, field

from tests.support.kubernetes import manifests
from tests.support.kubernetes.cluster import Cluster
from tests.support.waiting import next_second

SCENARIOS = {}


def scenario(steps):
    """Register `steps` under the name of its recording, which is its own with dashes."""
    SCENARIOS[steps.__name__.replace("_", "-")] = steps
    return steps


def stamp(generation):
    return {"SealedSecretGeneration": str(generation)}


@dataclass
class Handle:
    cluster: Cluster
    namespace: str
    name: str = "db"
    values: dict = field(default_factory=dict, repr=False)  # The plaintext that was sealed last.

    def measure(self):
        """What the cluster holds now, in the terms of a recording's `measured`."""
        condition = self.cluster.condition(self.namespace, self.name)
        held = self.cluster.values(self.namespace, self.name)
        return {
            "synced_condition": condition.get("status"),
            "message": condition.get("message"),
            "secret_has_sealed_values": held is not None and self.values.items() <= held.items(),
        }

    def sealed_secret(self):
        return self.cluster.get("SealedSecret", self.namespace, self.name)

    def secret(self):
        return self.cluster.get("Secret", self.namespace, self.name)

    def seal(self, version=1, keys=("password", "username"), **options):
        self.values = manifests.canaries(version, keys)
        return self.cluster.seal(self.namespace, self.name, self.values, **options)

    def sync(self, sealed=None):
        """Apply, wait for the controller, and let the second pass, so that the next step is visibly later."""
        self.cluster.sync(sealed or self.seal())
        next_second()

    def plain_secret(self, values, **options):
        return manifests.secret(self.namespace, self.name, values, **options)

    def patch_secret(self, changes, manager="kubectl-patch"):
        self.cluster.patch("Secret", self.namespace, self.name, changes, manager)

    def delete_secret(self):
        self.cluster.delete("Secret", self.namespace, self.name)
