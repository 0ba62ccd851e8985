"""Decides whether a restart would give a workload's Pods the value. Plans and every remedy follow this one answer."""

from collections.abc import Iterator, Sequence

from dashboard.diagnosis.cluster.absences import would_be_listed
from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.evidence.unseal import NEVER
from dashboard.diagnosis.objects.kinds import RESTARTABLE, kind_name
from dashboard.diagnosis.objects.snapshot import SECRET, NamespacedName, SecretSnapshot
from dashboard.diagnosis.objects.workloads import Workload
from dashboard.diagnosis.propagation import rollouts
from dashboard.diagnosis.propagation.reloader import RELOADER_ACTS
from dashboard.diagnosis.propagation.results import PodEvidence, Reason, ReloaderState, RestartAdvice
from dashboard.diagnosis.reports.text import listed


def advise(
    cache: ClusterCache, workload: Workload | None, pods: Sequence[PodEvidence], reloader: ReloaderState
) -> RestartAdvice:
    """`pods` must include all of the workload's old ones."""
    if all(each.pod.deleted_at for each in pods if each.is_old):
        return RestartAdvice(holdback="terminating")
    reasons = {reading.reason for each in pods for reading in (each.reading, *each.readings)}
    if not reasons.isdisjoint((Reason.IMMUTABLE, Reason.SHARED_NODE)):
        return RestartAdvice(holdback="immutable")
    if Reason.READS_OLD_COPY in reasons:
        return RestartAdvice(holdback="copy-behind")
    if workload and (missing := cache.until_changed(_needed_to_start, workload)):
        return RestartAdvice(holdback="cannot-start", detail=missing)
    if workload is None or workload.kind not in RESTARTABLE:
        return RestartAdvice()
    downtime = rollouts.downtime_of(workload)
    if reloader in RELOADER_ACTS:
        return RestartAdvice(holdback="reloader", downtime=downtime)
    if held := rollouts.held_by(workload):
        return RestartAdvice(holdback=held, downtime=downtime)
    if not keeps_old_pods(pods, workload):
        return RestartAdvice(holdback="stuck" if rollouts.is_stalled(workload) else "rolling-out")
    if owner := workload.controlled_by:
        return RestartAdvice(holdback="operator", detail=f"{kind_name(owner.full_kind)} {owner.name}")
    return RestartAdvice(downtime=downtime)


def keeps_old_pods(pods: Sequence[PodEvidence], workload: Workload) -> bool:
    """Whether an old value will still be in use once the Pods have stopped that are due to.

    A rollout replaces the Pods of earlier templates. Those are taken to be the oldest, as a Pod's template is not kept.
    """
    running = [each for each in pods if not each.pod.deleted_at]
    running.sort(key=lambda each: (each.pod.created_at or NEVER, not each.is_old))
    replaced = 0 if rollouts.held_by(workload) else rollouts.pods_of_earlier_templates(workload)
    return any(each.is_old for each in running[replaced:])


def _needed_to_start(cache: ClusterCache, workload: Workload) -> str:
    return listed(dict.fromkeys(missing_secrets(cache, workload, ("env", "envFrom", "volume"))))


def missing_secrets(cache: ClusterCache, workload: Workload, ways: tuple[str, ...]) -> Iterator[str]:
    """The Secrets and keys that its template requires in these ways, and that are proven absent."""
    for use in workload.uses:
        if use.via not in ways or not use.is_required:
            continue
        key = NamespacedName(workload.namespace, use.secret)
        secret = cache.get(SECRET, key)
        if isinstance(secret, SecretSnapshot):
            names, unnamed = secret.known_keys()
            yield from (
                f"the key {each} of Secret {key.name}" for each in use.keys if unnamed == 0 and each not in names
            )
        elif would_be_listed(cache, key):
            yield f"Secret {key.name}"
