"""Trouble for the workloads and operators that depend on the Secret."""

from collections.abc import Iterator
from typing import Self

from dashboard.diagnosis.evidence.facts import Case
from dashboard.diagnosis.evidence.owner_chains import is_being_replaced, top_of
from dashboard.diagnosis.findings.base import INFO, LIKELY, WARNING, ObjectFinding
from dashboard.diagnosis.findings.sealed_secret.drift import known_keys
from dashboard.diagnosis.objects.kinds import operator_name
from dashboard.diagnosis.objects.snapshot import Frozen, Key, Snapshot
from dashboard.diagnosis.objects.workloads import POD, WORKLOADS, Consumer, OperatorObject, Pod
from dashboard.diagnosis.reports.viewer import Words, listed, note
from dashboard.diagnosis.states import Severity

# Labels by which well-known programs find their Secrets, and which mean nothing on a SealedSecret.
_SELECTING_LABELS = ("argocd.argoproj.io/secret-type", "rabbitmq.com/topology-operator")


class Party(Frozen, kw_only=True):
    """Another object that a finding is about."""

    kind: str
    namespace: str
    name: str
    keys: tuple[str, ...] = ()
    pods: tuple[str, ...] = ()

    @classmethod
    def of(cls, obj: Snapshot) -> Self:
        return cls(kind=obj.kind, namespace=obj.namespace, name=obj.name)

    def named(self, w: Words) -> str:
        return w.named(self.kind, self.namespace, self.name, beside=w.sealed.namespace)


def names_of(parties: tuple[Party, ...], w: Words) -> str:
    return listed(party.named(w) for party in parties)


def _rename(w: Words) -> list[str]:
    return [
        note("Renaming is the cure: outside patch mode, every sync erases the other owner and its keys."),
        *w.in_git("rename the SealedSecret, seal its values for the new name, and point its consumers there."),
    ]


class OwnerConflict(ObjectFinding, kw_only=True, tag="owner-conflict"):
    """Another operator reports that it cannot own the Secret."""

    title = "another operator cannot own the Secret"
    parties: tuple[Party, ...]

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        if case.links and (parties := [Party.of(obj) for obj, link in case.links if link.relation == "conflict"]):
            yield cls(parties=tuple(parties))

    def summary(self, w: Words) -> str:
        operators = listed(dict.fromkeys(operator_name(party.kind) for party in self.parties))
        objects = names_of(self.parties, w)
        return f"{w.secret} belongs to the SealedSecret, which stops {operators} from setting up {objects}."

    def evidence(self, w: Words) -> list[str]:
        return [f"A condition of {party.named(w)} says that the Secret is already owned." for party in self.parties]

    def remedy(self, w: Words) -> list[str]:
        return _rename(w)


class NameReserved(ObjectFinding, kw_only=True, tag="name-reserved"):
    """Another operator's object creates a Secret of this name."""

    title = "name is taken by another operator"
    severity: Severity = WARNING
    parties: tuple[Party, ...]

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        # Patch mode without taking ownership is how two writers share a Secret on purpose.
        if case.links and not (case.patching and not case.owned):
            makers = [Party.of(obj) for obj, link in case.links if link.relation == "creates" and not link.shared]
            if makers:
                yield cls(parties=tuple(makers))

    def summary(self, w: Words) -> str:
        return f"The name {w.sealed.name} is also that of a Secret made for {names_of(self.parties, w)}."

    def evidence(self, w: Words) -> list[str]:
        return [
            f"For {party.named(w)}, {operator_name(party.kind)} creates and updates that Secret."
            for party in self.parties
        ]

    def remedy(self, w: Words) -> list[str]:
        return _rename(w)


class LabelMissing(ObjectFinding, kw_only=True, tag="label-missing"):
    """A consumer needs a label that the Secret lacks, or that sits on the SealedSecret instead of its template."""

    title = "Secret lacks a label"
    severity: Severity = WARNING
    labels: dict[str, str]
    parties: tuple[Party, ...] = ()
    misplaced: bool = False

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        sealed, secret = case.sealed, case.secret
        if not case.links and not sealed.labels:
            return
        # Outside patch mode the next sync replaces the Secret's labels with the template's.
        kept = secret.label_names if secret and case.patching else ()
        labels = {
            name: sealed.labels[name]
            for name in _SELECTING_LABELS
            if name in sealed.labels and name not in (*sealed.template.label_names, *kept)
        }
        needy: dict[Party, OperatorObject] = {}
        for obj, link in case.links:
            # Only versions of an operator from before the label can clash on a Secret that they import.
            clashes = any(other.relation == "conflict" for other in obj.links)
            lacking = {name: value for name, value in link.labels.items() if _lacks(case, name, value)}
            if lacking and not clashes:
                labels |= lacking
                needy[Party.of(obj)] = obj
        if labels:
            misplaced = any(name in sealed.labels for name in labels)
            coping = bool(needy) and all(obj.ready for obj in needy.values()) and not misplaced
            severity = INFO if coping else WARNING
            yield cls(labels=labels, parties=tuple(needy), misplaced=misplaced, severity=severity, confidence=LIKELY)

    def summary(self, w: Words) -> str:
        needer = names_of(self.parties, w) or "its consumer"
        return f"{w.it} does not give its Secret the label {listed(self.labels)}, by which {needer} finds it."

    def evidence(self, w: Words) -> Iterator[str]:
        if self.misplaced:
            yield "The label is on the SealedSecret itself, and only the template's labels reach the Secret."
        else:
            yield "It is missing from the template or from the Secret."
        if self.severity is INFO:
            yield "The consumer reports that it is ready, so its operator may be a version that needs no label yet."

    def remedy(self, w: Words) -> list[str]:
        lines = [f'{name}: "{value}"' for name, value in self.labels.items()]
        return w.in_git("put under spec.template.metadata.labels:", *lines)


def _lacks(case: Case, name: str, value: str) -> bool:
    in_template = case.sealed.template.labels.get(name) == value
    if case.secret is None:
        return not in_template and (case.absent or name in case.sealed.labels)
    on_secret = case.secret.labels.get(name) == value
    return (case.ok and not on_secret) or not (in_template or (on_secret and (case.patching or case.blocked)))


class ConsumerKeyMissing(ObjectFinding, kw_only=True, tag="consumer-key-missing"):
    """A workload requires a key that the Secret will not have."""

    title = "a workload needs a key that is not sealed"
    parties: tuple[Party, ...]  # `pods` are those that need a key which their workload's template does not
    stops_start: bool = True  # false if only subPath mounts need the keys

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        available = _keys_to_come(case) if case.consumers else None
        if available is None:
            return
        needs: dict[tuple[str, str], list[tuple[Consumer, set[str]]]] = {}
        stops_start = False
        for consumer in case.consumers:
            uses = [use for use in consumer.uses if use.secret == case.sealed.name and not use.optional]
            unmet = [use for use in uses if not available.issuperset(use.keys)]
            # A StatefulSet's rollout waits for a stuck Pod, so that one is not on its way out.
            is_stuck = isinstance(consumer, Pod) and case.sealed.name in consumer.waits_for
            if unmet and (is_stuck or not is_being_replaced(case.cache, consumer)):
                lacking = {key for use in unmet for key in use.keys} - available
                needs.setdefault(top_of(case.cache, consumer), []).append((consumer, lacking))
                stops_start |= any(use.via != "subPath" for use in unmet)
        if needs:
            yield cls(
                parties=tuple(_needy(case, *top, needs[top]) for top in sorted(needs)),
                stops_start=stops_start,
            )

    def _keys(self) -> list[str]:
        return sorted({key for party in self.parties for key in party.keys})

    def summary(self, w: Words) -> str:
        harm = "cannot start" if self.stops_start else "cannot find the file"
        return f"{w.it} does not give {listed(self._keys())}, without which {names_of(self.parties, w)} {harm}."

    def evidence(self, w: Words) -> Iterator[str]:
        for party in self.parties:
            who = f"Pod {listed(party.pods)} of {party.named(w)}" if party.pods else party.named(w)
            yield f"{who} requires {listed(party.keys)}."
        if not self.stops_start:
            yield "The kubelet mounts an empty folder for a subPath that does not exist."
        yield f"The SealedSecret gives {listed(sorted(w.sealed.data_keys)) or 'no keys'}."

    def remedy(self, w: Words) -> list[str]:
        if all(party.pods for party in self.parties):
            pods = listed(pod for party in self.parties for pod in party.pods)
            advice = f"The workload's template does not name the key. Replace Pod {pods}, or add the item."
        else:
            advice = "Correct the key that the workload names, or add the item."
        return [note(advice), *w.reseal(self._keys())]


def _needy(case: Case, kind: str, name: str, needs: list[tuple[Consumer, set[str]]]) -> Party:
    namespace = case.sealed.namespace
    only_pods = (
        kind in WORKLOADS
        and case.cache.get(kind, Key(namespace, name))
        and all(consumer.kind == POD for consumer, _ in needs)
    )
    return Party(
        kind=kind,
        namespace=namespace,
        name=name,
        keys=tuple(sorted({key for _, keys in needs for key in keys})),
        pods=tuple(consumer.name for consumer, _ in needs) if only_pods else (),
    )


def _keys_to_come(case: Case) -> frozenset[str] | None:
    """What the Secret will hold after the next sync, where that can be told."""
    if case.secret_gap or case.sealed.deprecated_data:
        return None
    keys = case.data_keys | case.added_keys
    if case.secret and (case.patching or case.blocked):
        names, others = known_keys(case.secret)
        return keys | names if others == 0 else None
    return keys
