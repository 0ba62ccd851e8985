"""Fills a real API server as a controller and its users would have, but faster than a controller can.

One object of each sort is created through the API. The others are copies of it in etcd, with their own names, uids and
ciphertext.
"""

import base64
import json
import random
import re
import uuid
from contextlib import contextmanager

from benchmarks.etcd import Etcd, copied
from tests.support.kubernetes.api import LAST_APPLIED
from tests.support.kubernetes.cluster import Cluster
from tests.support.kubernetes.manifests import controlled_by, env_from_key, manifest, secret
from tests.support.waiting import eventually, timestamp

SIZE, RELEASES, NAMESPACES = 5000, 1000, 30  # of fleet A
VALUES = dict.fromkeys(("password", "token", "username"), "CANARY-0123456789abcdefg")
FAILING_EVERY = 50
HELM_BYTES = 100_000
_MODEL_NAMESPACE, _MODEL_NAME, _MODEL_SUFFIX = "team-xx", "app-xxxxx", "yyyyy"
_REGISTRY = {"SealedSecret": "bitnami.com/sealedsecrets", "Secret": "secrets", "Pod": "pods"}


def ciphertext(length=24):
    """Of the right shape. No controller runs, so nothing has to decrypt it."""
    return base64.b64encode(b"\x02\x00" + random.randbytes(512 + length + 16)).decode()


def is_failing(number):
    return number % FAILING_EVERY == FAILING_EVERY - 1


@contextmanager
def fleet_a(size=SIZE, namespaces=NAMESPACES):
    with Cluster("a") as cluster:
        fleet = Fleet(cluster, namespaces)
        fleet.add_sealed(size)
        fleet.add_releases(RELEASES)
        yield fleet


class Fleet:
    """Each `add_` method takes the number that there should be in all."""

    def __init__(self, cluster, namespaces):
        self.cluster, self._etcd = cluster, Etcd(cluster)
        self.namespaces = [f"team-{number:02}" for number in range(namespaces)]
        self.size = self.releases = self.pods = self.other_secrets = 0
        cluster.controller.kill()  # its Deployment stays ready
        cluster.plane.manager.stop()
        for namespace in (*self.namespaces, _MODEL_NAMESPACE):
            cluster.new_namespace(namespace)
            cluster.create(manifest("v1", "ServiceAccount", namespace, "default"))

    def address(self, number):
        return self.namespaces[number % len(self.namespaces)], f"app-{number:05}"

    def pod_address(self, number):
        namespace, name = self.address(number % self.size)
        return namespace, f"{name}-{number:05}"

    def add_sealed(self, count):
        numbers, self.size = range(self.size, count), count
        for fails in (False, True):
            self._copy(self._sealed_with_secret(fails), [each for each in numbers if is_failing(each) == fails])

    def add_releases(self, count):
        data = {"release": base64.b64encode(random.randbytes(HELM_BYTES)).decode()}
        name = f"sh.helm.release.v1.{_MODEL_NAME}.v1"
        release = manifest("v1", "Secret", _MODEL_NAMESPACE, name, type="helm.sh/release.v1", data=data)
        self._copy([self.cluster.create(release, "helm")], range(self.releases, count))
        self.releases = count

    def add_other_secrets(self, count):
        other = self.cluster.create(secret(_MODEL_NAMESPACE, f"other-{_MODEL_NAME}", VALUES), "another-operator")
        self._copy([other], range(self.other_secrets, count))
        self.other_secrets = count

    def add_pods(self, count):
        name = f"{_MODEL_NAME}-{_MODEL_SUFFIX}"
        container = {"name": "app", "image": "app:1", "env": env_from_key(_MODEL_NAME, "password")}
        self.cluster.create(manifest("v1", "Pod", _MODEL_NAMESPACE, name, spec={"containers": [container]}))
        self._copy([self.start_pod(_MODEL_NAMESPACE, name, 0)], range(self.pods, count), every=self.size)
        self.pods = count

    def api_server_count(self, series):
        """The sum of the API server's counters whose name and labels match the pattern `series`."""
        metrics = self.cluster.send("GET", "/metrics").data.decode()
        counts = re.findall(rf"^{series} (\d+)$", metrics, re.MULTILINE)
        assert counts
        return sum(map(int, counts))

    def warm_up_api_server(self):
        """Lists SealedSecrets until the API server has collected its garbage twice, when its heap has stopped growing.

        Until then, every request touches new memory, and the page faults can double its time.
        """
        collections = "go_gc_duration_seconds_count"
        enough = self.api_server_count(collections) + 2
        while self.api_server_count(collections) < enough:
            assert self.cluster.send("GET", self.cluster.path("SealedSecret", None)).status == 200

    def reseal(self, number):
        """Returns the new generation."""
        patch = {"spec": {"encryptedData": {"password": ciphertext()}}}
        return self.cluster.patch("SealedSecret", *self.address(number), patch)["metadata"]["generation"]

    def report(self, namespace, name, generation, fails):
        """Writes the status, as the controller does after each unseal."""
        now = timestamp()
        condition = {"type": "Synced", "status": "True", "lastUpdateTime": now, "lastTransitionTime": now}
        if fails:
            condition |= {"status": "False", "message": "no key could decrypt secret (password)"}
        status = {"status": {"observedGeneration": generation, "conditions": [condition]}}
        return self.cluster.patch("SealedSecret", namespace, name, status, manager="controller", subresource="status")

    def start_pod(self, namespace, name, restarts):
        container = {"name": "app", "image": "app:1", "imageID": "", "ready": True, "restartCount": restarts}
        running = container | {"state": {"running": {"startedAt": timestamp()}}}
        status = {"status": {"phase": "Running", "containerStatuses": [running]}}
        return self.cluster.patch("Pod", namespace, name, status, manager="kubelet", subresource="status")

    def _sealed_with_secret(self, fails):
        namespace, name = _MODEL_NAMESPACE, _MODEL_NAME
        spec = {
            "encryptedData": {key: ciphertext() for key in VALUES},
            "template": {"metadata": {"name": name, "namespace": namespace}},
        }
        sealed = manifest("bitnami.com/v1alpha1", "SealedSecret", namespace, name, spec=spec)
        sealed["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(sealed)}
        sealed = self.cluster.create(sealed, "kubectl-client-side-apply")
        unsealed = self.cluster.create(secret(namespace, name, VALUES, owners=controlled_by(sealed)), "controller")
        return [self.report(namespace, name, 1, fails), unsealed]

    def _copy(self, models, numbers, every=None):
        """Replaces the models with copies. With `every`, the copies' names repeat, and only their suffix differs."""
        stored = {_path(model): self._etcd.read(_path(model)) for model in models}
        for model in models:
            self.cluster.delete(model["kind"], _MODEL_NAMESPACE, model["metadata"]["name"], gracePeriodSeconds=0)
        texts = [text for model in models for text in model.get("spec", {}).get("encryptedData", {}).values()]

        def copies():
            for number in numbers:
                namespace, name = self.address(number % every if every else number)
                names = {_MODEL_NAMESPACE: namespace, _MODEL_NAME: name, _MODEL_SUFFIX: f"{number:05}"}
                uids = {model["metadata"]["uid"]: str(uuid.uuid4()) for model in models}
                replacements = names | uids | {text: ciphertext() for text in texts}
                for path, value in stored.items():
                    yield copied(path.encode(), names).decode(), copied(value, replacements)

        self._etcd.write(copies())
        for model in models:
            self._await_cache(model)

    def _await_cache(self, model):
        """The API server's cache follows etcd in order, so it is complete once it shows an object made afterwards."""
        kind, name = model["kind"], model["metadata"]["name"]
        self.cluster.create(model | {"metadata": {"name": name, "namespace": _MODEL_NAMESPACE}})
        eventually(lambda: self.cluster.list(kind, _MODEL_NAMESPACE, resourceVersion="0"), timeout=600)
        self.cluster.delete(kind, _MODEL_NAMESPACE, name, gracePeriodSeconds=0)
        eventually(lambda: not self.cluster.list(kind, _MODEL_NAMESPACE, resourceVersion="0"))


def _path(obj):
    return f"{_REGISTRY[obj['kind']]}/{obj['metadata']['namespace']}/{obj['metadata']['name']}"
