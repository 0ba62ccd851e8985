"""Plays the controller's part on a cache, so that the usual diagnosis tells what applying a manifest would do."""

from collections.abc import Container, Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dashboard.diagnosis.actions.kinds.base import holds_sealed_values
from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.evidence.consumers import top_workload
from dashboard.diagnosis.evidence.unchecked import Unchecked
from dashboard.diagnosis.evidence.unseal import UnsealEvidence
from dashboard.diagnosis.findings.sealed_secret.forecast import EditWillBeLost
from dashboard.diagnosis.objects.bindings import own_binding
from dashboard.diagnosis.objects.kinds import POD, STATEFUL_SET
from dashboard.diagnosis.objects.snapshot import (
    PATCH,
    Cause,
    Failure,
    ManagedFieldsEntry,
    NamespacedName,
    SealedItem,
    SealedSecretSnapshot,
    SecretSnapshot,
    Status,
    Template,
)
from dashboard.diagnosis.objects.workloads import Workload
from dashboard.diagnosis.predict import (
    Prediction,
    foreign_data_writes,
    keys_added_by_kubernetes,
    predict,
    with_immutability,
)
from dashboard.diagnosis.verdict import Verdict

Change = Literal["create", "update", "none"]

_OWN_PREFIX = "sealboard/"
_IMMUTABILITY_UNKNOWN = Unchecked(
    check="immutable", reason="the Secret's metadata does not tell whether it is immutable, which would stop the update"
)


class Rehearsed(NamedTuple):
    """What a diagnosis of the cache cannot find afterwards, because the Secret as it was is gone from it."""

    findings: tuple[EditWillBeLost, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()


def change_in(cache: ClusterCache, manifest: SealedSecretSnapshot) -> Change:
    held = cache.sealed(manifest.key)
    if held is None:
        return "create"
    same_stamps = manifest.template.stamps.items() <= held.template.stamps.items()
    return "none" if held.flags == manifest.flags and same_stamps and _same_spec(held, manifest) else "update"


def _same_spec(held: SealedSecretSnapshot, manifest: SealedSecretSnapshot) -> bool:
    """A spec without ciphertext has no digest, and then the values of most labels and annotations are not compared."""
    if manifest.spec_digests:
        return manifest.spec_digests[0] in held.spec_digests
    return _less_own(held.template) == _less_own(manifest.template) and _same_data(held, manifest)


def _less_own(template: Template) -> Template:
    return replace(
        template,
        repaired="",
        stamps={name: value for name, value in template.stamps.items() if not name.startswith(_OWN_PREFIX)},
        annotation_names=tuple(name for name in template.annotation_names if not name.startswith(_OWN_PREFIX)),
    )


def _same_data(held: SealedSecretSnapshot, manifest: SealedSecretSnapshot) -> bool:
    comparable = all(item.digest for item in held.items) and all(entry.digest for entry in held.template.data)
    same = (held.items, held.template.data) == (manifest.items, manifest.template.data)
    return same and comparable and not manifest.deprecated_data


def known_to_decrypt(cache: ClusterCache, manifest: SealedSecretSnapshot, item: SealedItem) -> bool:
    """Whether this cluster has unsealed that ciphertext under the same binding."""
    return any(
        UnsealEvidence(cache, other).decrypts(twin.key)
        for other in cache.sharing(item.digest)
        if own_binding(other) == own_binding(manifest)
        for twin in other.items
        if twin.digest == item.digest
    )


def rehearse(
    cache: ClusterCache,
    manifest: SealedSecretSnapshot,
    before: Verdict | None,
    failures: tuple[Failure, ...] | None,
    at: datetime,
) -> Rehearsed:
    """Leaves the cache as applying the manifest would leave the cluster.

    `before` is the verdict on the SealedSecret that the cluster holds now. `failures` is what unsealing the manifest
    gives, and None when no controller would look at it.
    """
    held = before.sealed if before else None
    sealed = replace(
        manifest,
        uid=held.uid if held else "rehearsed",
        generation=held.generation + 1 if held else 1,
        created_at=held.created_at if held else at,
        deleted_at=held.deleted_at if held else None,
        owners=held.owners if held else (),
        status=held.status if held else None,
        managed_fields=(ManagedFieldsEntry(manager="kubectl", time=at, fields=("spec",), flags=tuple(manifest.flags)),),
    )
    if failures is None:
        cache.put(sealed)
        return Rehearsed()
    now, rehearsed = UnsealEvidence(cache, held or sealed), Rehearsed()
    if not failures:
        failures, rehearsed = _reconcile(cache, now, sealed, before, at)
    status = Status(synced=not failures, observed_generation=sealed.generation, updated_at=at, failures=failures)
    report = ManagedFieldsEntry(
        manager=min(now.managers), time=at, fields=("status",), made_status=True, holds_conditions=True
    )
    cache.put(replace(sealed, status=status, managed_fields=(*(sealed.managed_fields or ()), report)))
    return rehearsed


def roll_out(cache: ClusterCache, workload: Workload, sealed_keys: Container[NamespacedName]) -> None:
    """Applies a workload that comes with the SealedSecrets, since one commit often renames a key in both."""
    held = cache.get(workload.kind, workload.key)
    uses = {*workload.uses, *(held.uses if isinstance(held, Workload) else ())}
    if not any(NamespacedName(workload.namespace, use.secret) in sealed_keys for use in uses):
        return
    if not isinstance(held, Workload):
        cache.put(replace(workload, uid=f"rehearsed {workload.kind} {workload.key}", controller=None))
    elif held.uses != workload.uses:
        cache.put(replace(held, uses=workload.uses, rolling_out=workload.rolling_out))
        if workload.rolling_out and workload.kind != STATEFUL_SET:  # the others replace even a Pod that is stuck
            for pod in list(cache.objects(POD, workload.namespace)):
                if top_workload(cache, pod) == (workload.kind, workload.name):
                    cache.remove(POD, pod.key)


def _reconcile(
    cache: ClusterCache, now: UnsealEvidence, sealed: SealedSecretSnapshot, before: Verdict | None, at: datetime
) -> tuple[tuple[Failure, ...], Rehearsed]:
    secret = now.secret and with_immutability(now.secret, now.sealed, now.failures)
    same_values = holds_sealed_values(before) if before and _same_data(before.sealed, sealed) else None
    prediction = predict(sealed, secret, cache.controller_for(sealed), same_values=same_values)
    if now.secret_gap:
        # The Secret that is not seen could be managed already, or in patch mode supply a required key.
        invalid = tuple(failure for failure in prediction.failures if failure.cause is Cause.INVALID)
        return () if sealed.template.flags.get(PATCH) else invalid, Rehearsed()
    if prediction.failures and not prediction.created:
        if secret:
            cache.put(secret)  # or its immutability would be judged by the new template, which did not create it
        return prediction.failures, Rehearsed()
    cache.put(_as_written(prediction, now, sealed, at))
    if secret is None:
        return prediction.failures, Rehearsed()
    # Where edits cannot be checked now, it is not known whether applying loses one.
    unchecked = [each for each in before.unchecked if each.check == "edits"] if before else []
    if secret.immutable is None and not same_values:
        unchecked.append(_IMMUTABILITY_UNKNOWN)
    return (), Rehearsed(tuple(_lost_edits(before, secret, sealed, prediction)), tuple(unchecked))


def _as_written(
    prediction: Prediction, now: UnsealEvidence, sealed: SealedSecretSnapshot, at: datetime
) -> SecretSnapshot:
    secret = prediction.written
    own_keys = sealed.data_keys.union(*(write.keys for write in now.controller_entries)).intersection(secret.keys or ())
    write = ManagedFieldsEntry(manager=min(now.managers), time=at, keys=tuple(sorted(own_keys)), made_data=True)
    others = ManagedFieldsEntry(
        manager="others", time=secret.created_at, keys=tuple(sorted(set(secret.keys or ()) - own_keys))
    )
    return replace(
        secret, created_at=secret.created_at or at, managed_fields=(write, others) if others.keys else (write,)
    )


def _lost_edits(
    before: Verdict | None, secret: SecretSnapshot, sealed: SealedSecretSnapshot, prediction: Prediction
) -> Iterator[EditWillBeLost]:
    """A Secret that was never unsealed has no edits: its annotation asks for the sealed values. It can lose keys."""
    held = before.sealed if before else sealed
    dropped = set(secret.keys or ()) - set(prediction.written.keys or ()) - keys_added_by_kubernetes(secret)
    at_stake = dropped | sealed.data_keys
    by_others = {edit.manager: set(edit.keys) for edit in before.edits} if before else {}
    # A key that someone added is no edit of a sealed value, but it is lost just the same.
    added = set(secret.keys or ()) - held.data_keys - keys_added_by_kubernetes(secret)
    for write in foreign_data_writes(secret, held):
        by_others.setdefault(write.manager, set()).update(added.intersection(write.keys + write.string_keys))
    if lost := {manager: keys & at_stake for manager, keys in by_others.items() if keys & at_stake}:
        keys = set[str]().union(*lost.values())
        yield EditWillBeLost(
            writers=tuple(sorted(filter(None, lost))),
            overwritten=tuple(sorted(keys - dropped)),
            dropped=tuple(sorted(keys & dropped)),
        )
