"""Finds what uses a Secret, and groups Pods under their workloads by following owner references."""

from collections.abc import Iterable, Iterator

from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.objects.kinds import REPLICA_SET, SERVICE_ACCOUNT, WORKLOADS
from dashboard.diagnosis.objects.snapshot import Frozen, NamespacedName, Snapshot
from dashboard.diagnosis.objects.workloads import (
    Consumer,
    OperatorObject,
    OperatorSecretRef,
    PodSnapshot,
    SecretUse,
    Workload,
)

_POD_MAKERS = (*WORKLOADS, REPLICA_SET)


class ConsumerSummary(Frozen, kw_only=True):
    """A workload, ServiceAccount or Ingress that uses the Secret."""

    kind: str
    namespace: str
    name: str
    uses: tuple[SecretUse, ...] = ()
    pods: int = 0
    account: str = ""  # the ServiceAccount through which it gets the Secret


def top_workload(cache: ClusterCache, consumer: Snapshot) -> tuple[str, str]:
    """Returns the kind and name of the workload that a Pod or Job belongs to."""
    top, current = (consumer.kind, consumer.name), consumer
    for _ in range(3):  # the longest chain is Pod, ReplicaSet or Job, then Deployment or CronJob
        ref = current.controlled_by
        if ref is None or (current.kind in WORKLOADS and ref.full_kind not in WORKLOADS):
            break
        top = (ref.full_kind, ref.name)
        owner = cache.owner(current.namespace, ref)
        if ref.full_kind not in _POD_MAKERS or not isinstance(owner, Snapshot):
            break
        current = owner
    return top


def live_consumers(mentions: Iterable[Snapshot]) -> list[Consumer]:
    return [
        found
        for found in mentions
        if isinstance(found, Consumer)
        and not found.deleted_at
        and not (isinstance(found, PodSnapshot | Workload) and found.finished)
    ]


def operator_refs(mentions: Iterable[Snapshot], key: NamespacedName) -> list[tuple[OperatorObject, OperatorSecretRef]]:
    return [
        (found, ref)
        for found in mentions
        if isinstance(found, OperatorObject) and not found.deleted_at
        for ref in found.links
        if (ref.namespace or found.namespace, ref.secret) == key
    ]


def is_being_replaced(cache: ClusterCache, consumer: Consumer) -> bool:
    """Whether it is a Pod that a rollout is replacing. Only the workload's new template matters then."""
    if not isinstance(consumer, PodSnapshot):
        return False
    kind, name = top_workload(cache, consumer)
    workload = cache.get(kind, NamespacedName(consumer.namespace, name))
    return isinstance(workload, Workload) and workload.rolling_out


def summarize_consumers(
    cache: ClusterCache, key: NamespacedName, consumers: Iterable[Consumer]
) -> tuple[ConsumerSummary, ...]:
    uses: dict[tuple[str, str], dict[SecretUse, None]] = {}
    pods: dict[tuple[str, str], int] = {}
    accounts: dict[tuple[str, str], str] = {}
    for consumer in consumers:
        runs = isinstance(consumer, PodSnapshot | Workload)
        top = top_workload(cache, consumer) if runs else (consumer.kind, consumer.name)
        own = [use for use in consumer.uses if use.secret == key.name]
        uses.setdefault(top, {}).update(dict.fromkeys(own))
        pods[top] = pods.get(top, 0) + isinstance(consumer, PodSnapshot)
        pulls = [use for use in own if use.via == "imagePullSecrets"]
        for workload in _pulling_through(cache, consumer) if pulls and consumer.kind == SERVICE_ACCOUNT else ():
            top = top_workload(cache, workload)
            uses.setdefault(top, {}).update(dict.fromkeys(pulls))
            accounts[top] = consumer.name
    return tuple(
        ConsumerSummary(
            kind=top[0],
            namespace=key.namespace,
            name=top[1],
            uses=tuple(uses[top]),
            pods=pods.get(top, 0),
            account=accounts.get(top, ""),
        )
        for top in sorted(uses)
    )


def _pulling_through(cache: ClusterCache, account: Consumer) -> Iterator[Workload]:
    """Finds the workloads that get this ServiceAccount's pull secrets, because they name none of their own."""
    for kind in WORKLOADS:
        for workload in cache.objects(kind, account.namespace):
            if (
                isinstance(workload, Workload)
                and not workload.finished
                and (workload.service_account or "default") == account.name
                and not any(use.via == "imagePullSecrets" for use in workload.uses)
            ):
                yield workload
