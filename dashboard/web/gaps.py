"""What a cluster does not let Sealboard read, and the checks that this costs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from dashboard.diagnosis.cluster.coverage import Gap, KindGap
from dashboard.diagnosis.objects.kinds import (
    APPLICATION,
    BUCKET,
    CRD,
    CRON_JOB,
    DAEMON_SET,
    DEPLOYMENT,
    GIT_REPOSITORY,
    INGRESS,
    JOB,
    KUSTOMIZATION,
    NAMESPACE,
    OCI_REPOSITORY,
    POD,
    REPLICA_SET,
    SERVICE,
    SERVICE_ACCOUNT,
    STATEFUL_SET,
    short_kind,
)
from dashboard.diagnosis.objects.snapshot import EVENT, SEALED_SECRET, SECRET

_USERS = "Which of them use a Secret, and whether they ask for a key that it lacks"
_ORIGIN = "The repository and revision that a SealedSecret comes from"
_COSTS = {
    SEALED_SECRET: "Everything",
    SECRET: "Missing, edited and foreign Secrets, stamps and keys; the ages of sealing keys",
    EVENT: "The controller's latest error, and any verdict from one that writes no status",
    POD: "Containers that still run with an old value; the controller's restarts",
    DEPLOYMENT: f"The controller's version, flags and readiness. {_USERS}",
    STATEFUL_SET: _USERS,
    DAEMON_SET: _USERS,
    JOB: _USERS,
    CRON_JOB: _USERS,
    REPLICA_SET: "Rolling Pods up to their Deployment",
    SERVICE: "Reaching the controller, for its certificate and for probes",
    SERVICE_ACCOUNT: "Use as a pull secret",
    INGRESS: "Use for TLS",
    NAMESPACE: "Namespaces that are being deleted",
    CRD: "Whether the CRD is outdated",
    APPLICATION: _ORIGIN,
    KUSTOMIZATION: _ORIGIN,
    GIT_REPOSITORY: _ORIGIN,
    OCI_REPOSITORY: _ORIGIN,
    BUCKET: _ORIGIN,
}
_OF_OPERATORS = "Name clashes with that operator, and its use of a Secret"
_REASONS = {
    "denied": "may not {verb}",
    "absent": "not served",
    "error": "could not be read",
    "status-only": "left out by --status-only",
    "hidden": "hidden by the field selector",
    "not-in-dump": "not in the dump",
    "not-asked": "not asked for",
}


@dataclass(frozen=True)
class Blindness:
    kinds: list[str]
    reason: str
    namespaces: tuple[str, ...]
    cost: str


def blind_spots(gaps: Iterable[KindGap]) -> list[Blindness]:
    """A kind that the cluster does not serve has no objects to miss, so it is left out."""
    places: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for each in gaps:
        if each.gap.reason != "absent" or each.kind == SEALED_SECRET:
            places[each.kind, _reason(each.gap)] += [each.namespace] if each.namespace else []
    alike: defaultdict[tuple[str, tuple[str, ...], str], list[str]] = defaultdict(list)
    for (kind, reason), namespaces in places.items():
        alike[reason, tuple(namespaces), _COSTS.get(kind, _OF_OPERATORS)].append(short_kind(kind))
    dearest_first = [*_COSTS.values(), _OF_OPERATORS]
    spots = [Blindness(kinds, *shared) for shared, kinds in alike.items()]
    return sorted(spots, key=lambda spot: dearest_first.index(spot.cost))


def _reason(gap: Gap) -> str:
    return _REASONS[gap.reason].format(verb=gap.verb or "list")
