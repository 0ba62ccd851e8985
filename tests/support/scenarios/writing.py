"""The values unseal, and the trouble is in writing the Secret."""

from tests.support.kubernetes.manifests import MANAGED, SKIP_OWNER, canaries, manifest
from tests.support.scenarios.handle import scenario
from tests.support.waiting import eventually, next_second


def _block(s, keys=("password", "username")):
    s.cluster.apply(s.plain_secret(canaries(0, keys)))
    next_second()


@scenario
def preexisting(s):
    _block(s, ["password", "username", "extra"])
    s.sync()


@scenario
def managed_on_sealedsecret(s):
    _block(s)
    sealed = s.seal()
    sealed["metadata"]["annotations"] = MANAGED
    s.sync(sealed)


@scenario
def managed_too_late(s):
    _block(s)
    s.sync()
    s.patch_secret({"metadata": {"annotations": MANAGED}}, manager="kubectl-annotate")


@scenario
def blocker_deleted(s):
    _block(s)
    s.sync()
    s.delete_secret()


@scenario
def skip_owner_alone(s):
    s.sync(s.seal(1, annotations=SKIP_OWNER))
    s.sync(s.seal(2, annotations=SKIP_OWNER))


@scenario
def skip_owner_on_metadata(s):
    sealed = s.seal()
    sealed["metadata"]["annotations"] = SKIP_OWNER
    s.sync(sealed)


@scenario
def immutable(s):
    s.sync(s.seal(1, immutable=True))
    s.sync(s.seal(2, immutable=True))


@scenario
def type_changed(s):
    s.sync()
    s.sync(s.seal(2, type="kubernetes.io/basic-auth"))


@scenario
def type_needs_key(s):
    s.sync(s.seal(keys=["tls.crt"], type="kubernetes.io/tls"))


@scenario
def quota(s):
    s.cluster.apply(manifest("v1", "ResourceQuota", s.namespace, "q", spec={"hard": {"secrets": "0"}}))
    eventually(lambda: s.cluster.get("ResourceQuota", s.namespace, "q")["status"].get("used"))
    s.sync()
