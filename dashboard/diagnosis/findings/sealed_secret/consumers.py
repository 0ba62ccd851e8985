"""Trouble for the workloads and operators that depend on the Secret."""

from collections.abc import Iterator
from typing import Self

from dashboard.diagnosis.evidence.facts import ObjectFacts
from dashboard.diagnosis.evidence.owner_chains import is_being_replaced, top_workload
from dashboard.diagnosis.findings.base import INFO, LIKELY, WARNING, ObjectFinding
from dashboard.diagnosis.findings.sealed_secret.drift import known_keys
from dashboard.diagnosis.objects.kinds import POD, WORKLOADS, operator_name
from dashboard.diagnosis.objects.operators import OperatorObject
from dashboard.diagnosis.objects.snapshot import Frozen, NamespacedName, Snapshot
from dashboard.diagnosis.objects.workloads import Consumer, PodSnapshot
from dashboard.diagnosis.reports.text import listed, note
from dashboard.diagnosis.reports.viewer import ObjectViewer
from dashboard.diagnosis.states import Severity

# Labels by which well-known programs find their Secrets, and which mean nothing on a SealedSecret.
_SELECTING_LABELS = ("argocd.argoproj.io/secret-type", "rabbitmq.com/topology-operator")


class AffectedObject(Frozen, kw_only=True):
    """Another object that a finding is about."""

    kind: str
    namespace: str
    name: str
    keys: tuple[str, ...] = ()
    pods: tuple[str, ...] = ()

    @classmethod
    def of(cls, obj: Snapshot) -> Self:
        return cls(kind=obj.kind, namespace=obj.namespace, name=obj.name)

    def named(self, v: ObjectViewer) -> str:
        return v.named(self.kind, self.namespace, self.name, beside=v.sealed.namespace)


def names_of(parties: tuple[AffectedObject, ...], v: ObjectViewer) -> str:
    return listed(party.named(v) for party in parties)


def _rename(v: ObjectViewer) -> list[str]:
    return [
        note("Renaming is the cure: outside patch mode, every sync erases the other owner and its keys."),
        *v.in_git("rename the SealedSecret, seal its values for the new name, and point its consumers there."),
    ]


class OwnerConflict(ObjectFinding, kw_only=True, tag="owner-conflict"):
    """Another operator reports that it cannot own the Secret."""

    title = "another operator cannot own the Secret"
    parties: tuple[AffectedObject, ...]

    @classmethod
    def detect(cls, facts: ObjectFacts) -> Iterator[Self]:
        if facts.links and (
            parties := [AffectedObject.of(obj) for obj, link in facts.links if link.relation == "conflict"]
        ):
            yield cls(parties=tuple(parties))

    def summary(self, v: ObjectViewer) -> str:
        operators = listed(dict.fromkeys(operator_name(party.kind) for party in self.parties))
        objects = names_of(self.parties, v)
        return f"{v.secret} belongs to the SealedSecret, which stops {operators} from setting up {objects}."

    def evidence(self, v: ObjectViewer) -> list[str]:
        return [f"A condition of {party.named(v)} says that the Secret is already owned." for party in self.parties]

    def remedy(self, v: ObjectViewer) -> list[str]:
        return _rename(v)


class NameReserved(ObjectFinding, kw_only=True, tag="name-reserved"):
    """Another operator's object creates a Secret of this name."""

    title = "name is taken by another operator"
    severity: Severity = WARNING
    parties: tuple[AffectedObject, ...]

    @classmethod
    def detect(cls, facts: ObjectFacts) -> Iterator[Self]:
        # Patch mode without taking ownership is how two writers share a Secret on purpose.
        if facts.links and not (facts.patching and not facts.owned):
            makers = [
                AffectedObject.of(obj) for obj, link in facts.links if link.relation == "creates" and not link.shared
            ]
            if makers:
                yield cls(parties=tuple(makers))

    def summary(self, v: ObjectViewer) -> str:
        return f"The name {v.sealed.name} is also that of a Secret made for {names_of(self.parties, v)}."

    def evidence(self, v: ObjectViewer) -> list[str]:
        return [
            f"For {party.named(v)}, {operator_name(party.kind)} creates and updates that Secret."
            for party in self.parties
        ]

    def remedy(self, v: ObjectViewer) -> list[str]:
        return _rename(v)


class LabelMissing(ObjectFinding, kw_only=True, tag="label-missing"):
    """A consumer needs a label that the Secret lacks, or that sits on the SealedSecret instead of its template."""

    title = "Secret lacks a label"
    severity: Severity = WARNING
    labels: dict[str, str]
    parties: tuple[AffectedObject, ...] = ()
    misplaced: bool = False

    @classmethod
    def detect(cls, facts: ObjectFacts) -> Iterator[Self]:
        sealed, secret = facts.sealed, facts.secret
        if not facts.links and not sealed.labels:
            return
        # Outside patch mode the next sync replaces the Secret's labels with the template's.
        kept = secret.label_names if secret and facts.patching else ()
        labels = {
            name: sealed.labels[name]
            for name in _SELECTING_LABELS
            if name in sealed.labels and name not in (*sealed.template.label_names, *kept)
        }
        needy: dict[AffectedObject, OperatorObject] = {}
        for obj, link in facts.links:
            # Only versions of an operator from before the label can clash on a Secret that they import.
            clashes = any(other.relation == "conflict" for other in obj.links)
            lacking = {name: value for name, value in link.labels.items() if _lacks(facts, name, value)}
            if lacking and not clashes:
                labels |= lacking
                needy[AffectedObject.of(obj)] = obj
        if labels:
            misplaced = any(name in sealed.labels for name in labels)
            coping = bool(needy) and all(obj.ready for obj in needy.values()) and not misplaced
            severity = INFO if coping else WARNING
            yield cls(labels=labels, parties=tuple(needy), misplaced=misplaced, severity=severity, confidence=LIKELY)

    def summary(self, v: ObjectViewer) -> str:
        needer = names_of(self.parties, v) or "its consumer"
        return f"{v.it} does not give its Secret the label {listed(self.labels)}, by which {needer} finds it."

    def evidence(self, v: ObjectViewer) -> Iterator[str]:
        if self.misplaced:
            yield "The label is on the SealedSecret itself, and only the template's labels reach the Secret."
        else:
            yield "It is missing from the template or from the Secret."
        if self.severity is INFO:
            yield "The consumer reports that it is ready, so its operator may be a version that needs no label yet."

    def remedy(self, v: ObjectViewer) -> list[str]:
        lines = [f'{name}: "{value}"' for name, value in self.labels.items()]
        return v.in_git("put under spec.template.metadata.labels:", *lines)


def _lacks(facts: ObjectFacts, name: str, value: str) -> bool:
    in_template = facts.sealed.template.labels.get(name) == value
    if facts.secret is None:
        return not in_template and (facts.absent or name in facts.sealed.labels)
    on_secret = facts.secret.labels.get(name) == value
    return (facts.ok and not on_secret) or not (in_template or (on_secret and (facts.patching or facts.blocked)))


class ConsumerKeyMissing(ObjectFinding, kw_only=True, tag="consumer-key-missing"):
    """A workload requires a key that the Secret will not have."""

    title = "a workload needs a key that is not sealed"
    parties: tuple[AffectedObject, ...]  # `pods` are those that need a key which their workload's template does not
    stops_start: bool = True  # false if only subPath mounts need the keys

    @classmethod
    def detect(cls, facts: ObjectFacts) -> Iterator[Self]:
        available = _keys_to_come(facts) if facts.consumers else None
        if available is None:
            return
        needs: dict[tuple[str, str], list[tuple[Consumer, set[str]]]] = {}
        stops_start = False
        for consumer in facts.consumers:
            uses = [use for use in consumer.uses if use.secret == facts.sealed.name and not use.optional]
            unmet = [use for use in uses if not available.issuperset(use.keys)]
            # A StatefulSet's rollout waits for a stuck Pod, so that one is not on its way out.
            is_stuck = isinstance(consumer, PodSnapshot) and facts.sealed.name in consumer.waits_for
            if unmet and (is_stuck or not is_being_replaced(facts.cache, consumer)):
                lacking = {key for use in unmet for key in use.keys} - available
                needs.setdefault(top_workload(facts.cache, consumer), []).append((consumer, lacking))
                stops_start |= any(use.via != "subPath" for use in unmet)
        if needs:
            yield cls(
                parties=tuple(_needy(facts, *top, needs[top]) for top in sorted(needs)),
                stops_start=stops_start,
            )

    def _keys(self) -> list[str]:
        return sorted({key for party in self.parties for key in party.keys})

    def summary(self, v: ObjectViewer) -> str:
        harm = "cannot start" if self.stops_start else "cannot find the file"
        return f"{v.it} does not give {listed(self._keys())}, without which {names_of(self.parties, v)} {harm}."

    def evidence(self, v: ObjectViewer) -> Iterator[str]:
        for party in self.parties:
            who = f"Pod {listed(party.pods)} of {party.named(v)}" if party.pods else party.named(v)
            yield f"{who} requires {listed(party.keys)}."
        if not self.stops_start:
            yield "The kubelet mounts an empty folder for a subPath that does not exist."
        yield f"The SealedSecret gives {listed(sorted(v.sealed.data_keys)) or 'no keys'}."

    def remedy(self, v: ObjectViewer) -> list[str]:
        if all(party.pods for party in self.parties):
            pods = listed(pod for party in self.parties for pod in party.pods)
            advice = f"The workload's template does not name the key. Replace Pod {pods}, or add the item."
        else:
            advice = "Correct the key that the workload names, or add the item."
        return [note(advice), *v.reseal(self._keys())]


def _needy(facts: ObjectFacts, kind: str, name: str, needs: list[tuple[Consumer, set[str]]]) -> AffectedObject:
    namespace = facts.sealed.namespace
    only_pods = (
        kind in WORKLOADS
        and facts.cache.get(kind, NamespacedName(namespace, name))
        and all(consumer.kind == POD for consumer, _ in needs)
    )
    return AffectedObject(
        kind=kind,
        namespace=namespace,
        name=name,
        keys=tuple(sorted({key for _, keys in needs for key in keys})),
        pods=tuple(consumer.name for consumer, _ in needs) if only_pods else (),
    )


def _keys_to_come(facts: ObjectFacts) -> frozenset[str] | None:
    """What the Secret will hold after the next sync, where that can be told."""
    if facts.secret_gap or facts.sealed.deprecated_data:
        return None
    keys = facts.data_keys | facts.added_keys
    if facts.secret and (facts.patching or facts.blocked):
        names, others = known_keys(facts.secret)
        return keys | names if others == 0 else None
    return keys
