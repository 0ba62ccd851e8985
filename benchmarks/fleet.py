"""Fills a real API server as a controller and its users would have, but faster than a controller can."""

import base64
import json
import random
from concurrent.futures import ThreadPoolExecutor

from tests.support.kubernetes.api import LAST_APPLIED
from tests.support.kubernetes.manifests import controlled_by, env_from_key, manifest, secret
from tests.support.waiting import timestamp

NAMESPACES = [f"team-{number:02}" for number in range(30)]
VALUES = dict.fromkeys(("password", "token", "username"), "CANARY-0123456789abcdefg")
FAILING_EVERY = 50
HELM_BYTES = 100_000


def address(number):
    return NAMESPACES[number % len(NAMESPACES)], f"app-{number:05}"


def ciphertext(length=24):
    """Of the right shape. No controller runs, so nothing has to decrypt it."""
    return base64.b64encode(b"\x02\x00" + random.randbytes(512 + length + 16)).decode()


class Fleet:
    def __init__(self, cluster):
        self.cluster = cluster
        self.size = self.releases = self.pods = self.other_secrets = 0
        cluster.controller.kill()  # its Deployment stays ready
        cluster.plane.manager.stop()
        for namespace in NAMESPACES:
            cluster.new_namespace(namespace)
            cluster.create(manifest("v1", "ServiceAccount", namespace, "default"))

    def grow(self, size=0, releases=0, pods=0, other_secrets=0):
        for count, wanted, add in (
            ("size", size, self._add_sealed),
            ("releases", releases, self._add_release),
            ("pods", pods, self._add_pod),
            ("other_secrets", other_secrets, self._add_other_secret),
        ):
            with ThreadPoolExecutor(6) as pool:
                list(pool.map(add, range(getattr(self, count), wanted)))
            setattr(self, count, max(getattr(self, count), wanted))

    def reseal(self, number):
        """Returns the new generation."""
        patch = {"spec": {"encryptedData": {"password": ciphertext()}}}
        return self.cluster.patch("SealedSecret", *address(number), patch)["metadata"]["generation"]

    def restart_pod(self, number, restarts):
        namespace, name = address(number % self.size)
        running = {"running": {"startedAt": timestamp()}}
        container = {
            "name": "app",
            "image": "app:1",
            "imageID": "",
            "ready": True,
            "restartCount": restarts,
            "state": running,
        }
        status = {"status": {"phase": "Running", "containerStatuses": [container]}}
        self.cluster.patch("Pod", namespace, f"{name}-{number}", status, manager="kubelet", subresource="status")

    def _add_sealed(self, number):
        namespace, name = address(number)
        spec = {
            "encryptedData": {key: ciphertext() for key in VALUES},
            "template": {"metadata": {"name": name, "namespace": namespace}},
        }
        sealed = manifest("bitnami.com/v1alpha1", "SealedSecret", namespace, name, spec=spec)
        sealed["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(sealed)}
        sealed = self.cluster.create(sealed, "kubectl-client-side-apply")
        self.cluster.create(secret(namespace, name, VALUES, owners=controlled_by(sealed)), "controller")
        condition = {
            "type": "Synced",
            "status": "True",
            "lastUpdateTime": timestamp(),
            "lastTransitionTime": timestamp(),
        }
        if number % FAILING_EVERY == FAILING_EVERY - 1:
            condition |= {"status": "False", "message": "no key could decrypt secret (password)"}
        sealed["status"] = {"observedGeneration": 1, "conditions": [condition]}
        self.cluster.replace(sealed, "controller", "status")

    def _add_release(self, number):
        namespace, name = address(number)
        data = {"release": base64.b64encode(random.randbytes(HELM_BYTES)).decode()}
        release = manifest(
            "v1", "Secret", namespace, f"sh.helm.release.v1.{name}.v1", type="helm.sh/release.v1", data=data
        )
        self.cluster.create(release, "helm")

    def _add_other_secret(self, number):
        namespace, name = address(number)
        self.cluster.create(secret(namespace, f"other-{name}", VALUES), "another-operator")

    def _add_pod(self, number):
        namespace, name = address(number % self.size)
        container = {"name": "app", "image": "app:1", "env": env_from_key(name, "password")}
        self.cluster.create(manifest("v1", "Pod", namespace, f"{name}-{number}", spec={"containers": [container]}))
        self.restart_pod(number, 0)
