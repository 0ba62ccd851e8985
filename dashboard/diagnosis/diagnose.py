"""The one diagnosis behind `check`, `wait`, dumps and the poller."""

import logging
from datetime import datetime
from typing import cast

from msgspec.structs import replace

from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.cluster.cluster_case import ClusterCase, ClusterMemory
from dashboard.diagnosis.cluster.fleet import Fleet
from dashboard.diagnosis.evidence.facts import Case
from dashboard.diagnosis.evidence.memory import Memory
from dashboard.diagnosis.evidence.owner_chains import dependants
from dashboard.diagnosis.evidence.unchecked import Unchecked, unchecked
from dashboard.diagnosis.evidence.unseal import latest
from dashboard.diagnosis.findings import CLUSTER_RULES, OBJECT_RULES, AnyClusterFinding, AnyObjectFinding
from dashboard.diagnosis.findings.sealed_secret.unhandled import GenerationNotObserved, NotWatched
from dashboard.diagnosis.objects.delivery import deliveries
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET, Key, SealedSecret
from dashboard.diagnosis.reports.graph import Graph, Node, Presence
from dashboard.diagnosis.reports.graph_builder import draw
from dashboard.diagnosis.states import RANK, State
from dashboard.diagnosis.verdict import ClusterVerdict, Verdict

log = logging.getLogger(__name__)

MAX_EVENTS = 20
_DETECTORS = [rule.detect for rule in OBJECT_RULES]


def diagnose(cache: ClusterCache, key: Key, fleet: Fleet, memory: Memory | None, now: datetime) -> Verdict:
    """Judges a SealedSecret that the cache holds. `now` is by the cluster's clock."""
    sealed = cache.sealed(key)
    if sealed is None:
        raise KeyError(key)
    if sealed.unreadable:
        return _undiagnosed(sealed, memory, Unchecked(check="object", reason=sealed.unreadable))
    try:
        return _judge(Case(cache, sealed, fleet, memory, now))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        # One odd object must spoil only its own row.
        log.exception("Could not diagnose %r on %s", str(key), cache.info.name)
        return _undiagnosed(sealed, memory, Unchecked(check="diagnosis", reason="it failed; the log has the cause"))


def diagnose_cluster(cache: ClusterCache, previous: ClusterVerdict | None, now: datetime) -> ClusterVerdict:
    case = ClusterCase(cache, previous.memory if previous else ClusterMemory(), now)
    found = sorted((f for rule in CLUSTER_RULES for f in rule.detect(case)), key=lambda f: RANK[f.severity])
    return ClusterVerdict(
        findings=cast("tuple[AnyClusterFinding, ...]", tuple(found)),
        controllers=case.controllers,
        gaps=case.gaps,
        recheck_at=case.recheck_at,
        memory=case.memory,
    )


def _judge(case: Case) -> Verdict:
    cache, sealed = case.cache, case.sealed
    findings = _findings(case)
    state = _state(case, findings)
    presence: Presence = "present" if case.secret else "absent" if case.absent else "unseen"
    consumers = dependants(cache, sealed.key, case.consumers) if case.consumers else ()
    delivered = deliveries(cache, case.fleet, sealed) if sealed.marks else ()
    broken = state in (State.FAILED, State.DRIFTED, State.PENDING)
    return Verdict(
        state=state,
        findings=findings,
        unchecked=tuple(unchecked(case)),
        memory=case.remember(),
        recheck_at=case.recheck_at,
        sealed=sealed,
        secret=replace(case.secret, history=None) if case.secret else None,
        secret_presence=presence,
        blocked=case.blocked,
        events=tuple(case.events[-MAX_EVENTS:]),
        controller=cache.summary_of(case.controller) if case.controller else None,
        word=case.word,
        has_other_writers=case.has_other_writers,
        unsealed=case.decrypts(),
        served_since=_served_since(case),
        in_doubt=case.in_doubt,
        probes=case.probes,
        graph=draw(case, presence, findings, broken, consumers, delivered),
        consumers=consumers,
        delivery=delivered[0] if delivered else None,
    )


def _findings(case: Case) -> tuple[AnyObjectFinding, ...]:
    found = [finding for detect in _DETECTORS for finding in detect(case)]
    # What a pending object waits for comes first, however mild it is so far.
    found.sort(
        key=lambda f: -1 if case.pending and isinstance(f, NotWatched | GenerationNotObserved) else RANK[f.severity]
    )
    return cast("tuple[AnyObjectFinding, ...]", tuple(found))


def _state(case: Case, findings: tuple[AnyObjectFinding, ...]) -> State:
    if case.word is None:
        return State.PENDING if case.pending else State.UNKNOWN
    if case.failed:
        return State.FAILED
    if any(finding.drift for finding in findings):
        return State.DRIFTED
    return State.UNKNOWN if case.secret_gap and case.secret_gap.reason != "status-only" else State.SYNCED


def _served_since(case: Case) -> datetime | None:
    if case.ok or not case.secret or case.worked or case.edits or case.doubt:
        return None
    written = latest(write.time for write in case.secret.writes or () if write.keys or write.string_keys)
    return latest(change.at for change in case.changes.values()) or written


def _undiagnosed(sealed: SealedSecret, memory: Memory | None, why: Unchecked) -> Verdict:
    node = Node(id="n0", kind=SEALED_SECRET, namespace=sealed.namespace, name=sealed.name)
    return Verdict(
        state=State.UNKNOWN, unchecked=(why,), memory=memory or Memory(), sealed=sealed, graph=Graph(nodes=(node,))
    )
