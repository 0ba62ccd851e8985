"""Problems for the workloads and operators that use the Secret, or that want to create one with its name."""

from collections.abc import Iterator
from typing import Self

from msgspec import field

from dashboard.diagnosis.evidence.consumers import is_being_replaced, top_workload
from dashboard.diagnosis.evidence.facts import ObjectFacts
from dashboard.diagnosis.findings.base import INFO, LIKELY, WARNING, ObjectFinding
from dashboard.diagnosis.objects.kinds import POD, WORKLOADS, operator_name
from dashboard.diagnosis.objects.snapshot import Frozen, NamespacedName, Snapshot
from dashboard.diagnosis.objects.workloads import Consumer, OperatorObject, PodSnapshot
from dashboard.diagnosis.reports.text import listed, note
from dashboard.diagnosis.reports.viewer import ObjectViewer
from dashboard.diagnosis.states import Severity

# Well-known programs find their Secrets by these labels, which have no effect on the SealedSecret itself.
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


def names_of(affected: tuple[AffectedObject, ...], v: ObjectViewer) -> str:
    return listed(each.named(v) for each in affected)


class NameClashFinding(ObjectFinding, kw_only=True):
    affected: tuple[AffectedObject, ...] = field(name="parties")

    def remedy(self, v: ObjectViewer) -> list[str]:
        return [
            note("Use another name. Outside patch mode, every sync removes the other owner and its keys."),
            *v.in_git("rename the SealedSecret, seal its values for the new name, and point its consumers there."),
        ]


class OwnerConflict(NameClashFinding, kw_only=True, tag="owner-conflict"):
    """Another operator reports that it cannot own the Secret."""

    title = "another operator cannot own the Secret"

    @classmethod
    def detect(cls, facts: ObjectFacts) -> Iterator[Self]:
        if affected := [AffectedObject.of(obj) for obj, ref in facts.operator_refs if ref.relation == "conflict"]:
            yield cls(affected=tuple(affected))

    def summary(self, v: ObjectViewer) -> str:
        operators = listed(dict.fromkeys(operator_name(each.kind) for each in self.affected))
        objects = names_of(self.affected, v)
        return f"{v.secret} belongs to the SealedSecret, which stops {operators} from setting up {objects}."

    def evidence(self, v: ObjectViewer) -> list[str]:
        return [f"A condition of {each.named(v)} says that the Secret is already owned." for each in self.affected]


class NameReserved(NameClashFinding, kw_only=True, tag="name-reserved"):
    """Another operator's object creates a Secret of this name."""

    title = "name is taken by another operator"
    severity: Severity = WARNING

    @classmethod
    def detect(cls, facts: ObjectFacts) -> Iterator[Self]:
        # Patch mode without an owner reference is the intended way for two writers to share a Secret.
        creators = [obj for obj, ref in facts.operator_refs if ref.relation == "creates" and not ref.shared]
        if creators and (facts.owned or not facts.patching):
            yield cls(affected=tuple(map(AffectedObject.of, creators)))

    def summary(self, v: ObjectViewer) -> str:
        return f"An operator also creates a Secret named {v.sealed.name}, for {names_of(self.affected, v)}."

    def evidence(self, v: ObjectViewer) -> list[str]:
        return [
            f"For {each.named(v)}, {operator_name(each.kind)} creates and updates that Secret."
            for each in self.affected
        ]


class LabelMissing(ObjectFinding, kw_only=True, tag="label-missing"):
    """A consumer needs a label that the Secret lacks, or that sits on the SealedSecret instead of its template."""

    title = "Secret lacks a label"
    severity: Severity = WARNING
    labels: dict[str, str]
    affected: tuple[AffectedObject, ...] = field(default=(), name="parties")
    misplaced: bool = False

    @classmethod
    def detect(cls, facts: ObjectFacts) -> Iterator[Self]:
        sealed, secret = facts.sealed, facts.secret
        if not facts.operator_refs and not sealed.labels:
            return
        # Outside patch mode the next sync replaces the Secret's labels with the template's.
        kept = secret.label_names if secret and facts.patching else ()
        labels = {
            name: sealed.labels[name]
            for name in _SELECTING_LABELS
            if name in sealed.labels and name not in (*sealed.template.label_names, *kept)
        }
        requiring: dict[AffectedObject, OperatorObject] = {}
        for obj, ref in facts.operator_refs:
            # An operator that reports a conflict over a Secret that it reads is an old version, which needs no label.
            clashes = any(other.relation == "conflict" for other in obj.links)
            lacking = {name: value for name, value in ref.labels.items() if _lacks(facts, name, value)}
            if lacking and not clashes:
                labels |= lacking
                requiring[AffectedObject.of(obj)] = obj
        if labels:
            misplaced = any(name in sealed.labels for name in labels)
            is_ready_anyway = bool(requiring) and all(obj.ready for obj in requiring.values()) and not misplaced
            severity = INFO if is_ready_anyway else WARNING
            yield cls(
                labels=labels, affected=tuple(requiring), misplaced=misplaced, severity=severity, confidence=LIKELY
            )

    def summary(self, v: ObjectViewer) -> str:
        consumer = names_of(self.affected, v) or "its consumer"
        return f"{v.key} does not give its Secret the label {listed(self.labels)}, which {consumer} needs to find it."

    def evidence(self, v: ObjectViewer) -> Iterator[str]:
        if self.misplaced:
            yield "The label is on the SealedSecret itself, and only the template's labels reach the Secret."
        else:
            yield "The label is missing from the template or from the Secret."
        if self.severity is INFO:
            yield "The consumer reports that it is ready, so its operator may be an older version that needs no label."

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
    # `pods` is set if only some Pods need the key, and their workload's current template does not.
    affected: tuple[AffectedObject, ...] = field(name="parties")
    stops_start: bool = True  # false if only subPath mounts need the keys

    @classmethod
    def detect(cls, facts: ObjectFacts) -> Iterator[Self]:
        available = _keys_after_next_sync(facts) if facts.consumers else None
        if available is None:
            return
        needs: dict[tuple[str, str], list[tuple[Consumer, set[str]]]] = {}
        stops_start = False
        for consumer in facts.consumers:
            uses = [use for use in consumer.uses if use.secret == facts.sealed.name and not use.optional]
            unmet = [use for use in uses if not available.issuperset(use.keys)]
            # A StatefulSet's rollout waits for a stuck Pod, so that Pod will not be replaced.
            is_stuck = isinstance(consumer, PodSnapshot) and facts.sealed.name in consumer.waits_for
            if unmet and (is_stuck or not is_being_replaced(facts.cache, consumer)):
                lacking = {key for use in unmet for key in use.keys} - available
                needs.setdefault(top_workload(facts.cache, consumer), []).append((consumer, lacking))
                stops_start |= any(use.via != "subPath" for use in unmet)
        if needs:
            yield cls(
                affected=tuple(_affected_workload(facts, *top, needs[top]) for top in sorted(needs)),
                stops_start=stops_start,
            )

    def _keys(self) -> list[str]:
        return sorted({key for each in self.affected for key in each.keys})

    def summary(self, v: ObjectViewer) -> str:
        harm = "cannot start" if self.stops_start else "cannot find the file"
        return f"{v.key} does not define {listed(self._keys())}, without which {names_of(self.affected, v)} {harm}."

    def evidence(self, v: ObjectViewer) -> Iterator[str]:
        for each in self.affected:
            who = f"Pod {listed(each.pods)} of {each.named(v)}" if each.pods else each.named(v)
            yield f"{who} requires {listed(each.keys)}."
        if not self.stops_start:
            yield "The kubelet mounts an empty folder for a subPath that does not exist."
        yield f"The SealedSecret defines {listed(sorted(v.sealed.data_keys)) or 'no keys'}."

    def remedy(self, v: ObjectViewer) -> list[str]:
        if all(each.pods for each in self.affected):
            pods = listed(pod for each in self.affected for pod in each.pods)
            advice = f"The workload's template does not name the key. Replace Pod {pods}, or add the item."
        else:
            advice = "Correct the key that the workload names, or add the item."
        return [note(advice), *v.reseal(self._keys())]


def _affected_workload(
    facts: ObjectFacts, kind: str, name: str, needs: list[tuple[Consumer, set[str]]]
) -> AffectedObject:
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


def _keys_after_next_sync(facts: ObjectFacts) -> frozenset[str] | None:
    """Returns the keys that the Secret will have after the next sync, or None if they are unknown."""
    if facts.secret_gap or facts.sealed.deprecated_data:
        return None
    keys = facts.data_keys | facts.added_keys
    if facts.secret and (facts.patching or facts.blocked):
        names, others = facts.secret.known_keys()
        return keys | names if others == 0 else None
    return keys
