"""Forecasts whether the API server would deny the controller's write of a Secret."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from dashboard.checks.survey import SurveyedCluster, connect
from dashboard.diagnosis.evidence.unchecked import Unchecked
from dashboard.diagnosis.evidence.unseal import UnsealEvidence
from dashboard.diagnosis.objects.snapshot import Cause, Failure, NamespacedName, SealedSecretSnapshot
from dashboard.diagnosis.predict import predict
from dashboard.kube.client.errors import KubeError

_DENIERS = {Cause.RBAC: "RBAC", Cause.ADMISSION: "an admission policy"}


class Denial(NamedTuple):
    failures: tuple[Failure, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()


def forecast_denials(
    cluster: SurveyedCluster, manifests: Sequence[SealedSecretSnapshot]
) -> dict[NamespacedName, Denial]:
    """Takes only manifests that would unseal. Call this before the forecast changes the cache."""
    cache, denials = cluster.cache, {}
    new_secrets: dict[str, list[NamespacedName]] = defaultdict(list)
    for manifest in manifests:
        now = UnsealEvidence(cache, cache.sealed(manifest.key) or manifest)
        if denier := next((_DENIERS[each.cause] for each in now.failures if each.cause in _DENIERS), ""):
            reason = f"{denier} denied the controller's last write, and may deny this one too"
            denials[manifest.key] = Denial(unchecked=(Unchecked(check="write", reason=reason),))
        is_absent = not (now.secret or now.secret_gap)
        if is_absent and predict(manifest, None, cache.controller_for(manifest), same_values=None).created:
            new_secrets[manifest.namespace].append(manifest.key)
    for key, by_quota in _by_quotas(cluster, new_secrets).items():
        denials[key] = by_quota._replace(unchecked=denials.get(key, Denial()).unchecked + by_quota.unchecked)
    return denials


def _by_quotas(cluster: SurveyedCluster, new_secrets: dict[str, list[NamespacedName]]) -> dict[NamespacedName, Denial]:
    """If a quota has room for only some of the new Secrets, the first manifests get it."""
    if cluster.source.dump or not new_secrets:
        return _unchecked([key for keys in new_secrets.values() for key in keys], "a dump holds no ResourceQuotas")
    from dashboard.kube.client.quotas import room_for_secrets

    denials: dict[NamespacedName, Denial] = {}
    outage = ""
    with connect(cluster.source, cluster.cache.config) as connection:
        for namespace, keys in new_secrets.items():
            if outage:  # each namespace would wait for the same time-out
                denials |= _unchecked(keys, outage)
                continue
            try:
                room = room_for_secrets(connection, namespace)
            except KubeError as error:
                reason = f"ResourceQuotas could not be listed: {error}"
                denials |= _unchecked(keys, reason)
                outage = "" if error.status else reason
                continue
            if room:
                refused = Denial(failures=(Failure(cause=Cause.QUOTA, name=room.quota),))
                denials |= dict.fromkeys(keys[max(0, room.secrets) :], refused)
    return denials


def _unchecked(keys: Collection[NamespacedName], reason: str) -> dict[NamespacedName, Denial]:
    return dict.fromkeys(keys, Denial(unchecked=(Unchecked(check="quota", reason=reason),)))
