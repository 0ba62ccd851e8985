"""Turns the difference between two verdicts into the entries of an object's timeline."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max

from dashboard.diagnosis.evidence.memory import Edit
from dashboard.diagnosis.findings import AnyFinding
from dashboard.diagnosis.findings.base import ClusterFinding
from dashboard.diagnosis.findings.sealed_secret.drift import SecretKeysDiffer
from dashboard.diagnosis.states import RANK, Severity, State
from dashboard.diagnosis.verdict import Verdict
from dashboard.models import Cluster, Transition

Kind = Transition.Kind


class VerdictChange(NamedTuple):
    pk: int  # of the SealedSecret's row
    before: Verdict | None
    after: Verdict


def record_transitions(cluster: Cluster, changes: list[VerdictChange], now: datetime, *, first_poll: bool) -> None:
    waits, recorded_edits = _uneventful_waits(changes), _recorded_edits(changes)
    entries, superseded = [], []
    for pk, before, after in changes:
        own: list[Transition] = []
        if before and before.sealed.uid != after.sealed.uid:
            # It was deleted and created again between two looks, as `kubectl replace --force` does.
            own.append(
                Transition(kind=Kind.DELETED, at=now, previous_state=before.state, generation=before.sealed.generation)
            )
            before = None
        own += (edit for edit in _edits(before, after, now) if not _repeats(edit, recorded_edits[pk]))
        if before and (removal := _removal(before, after, now)):
            own.append(removal)
        if change := _change(before, after, now, first_poll):
            if before and pk in waits and not (after.state is State.PENDING and change.gained):
                _take_over(change, waits[pk])
                superseded.append(waits[pk].pk)
            own.append(change)
        for entry in own:
            entry.cluster_id, entry.sealed_secret_id = cluster.pk, pk
        entries += own
    Transition.objects.filter(pk__in=superseded).delete()
    Transition.objects.bulk_create(entries)


def worst_by_code(findings: Iterable[AnyFinding]) -> dict[str, Severity]:
    mildest_first = sorted(findings, key=lambda finding: -RANK[finding.severity])
    return {finding.code: finding.severity for finding in mildest_first}


def differences(before: Iterable[AnyFinding], after: Iterable[AnyFinding]) -> tuple[list[str], list[str]]:
    """The codes that are new or more severe, and those that are gone."""
    old, new = worst_by_code(before), worst_by_code(after)
    gained = [code for code, severity in new.items() if code not in old or RANK[severity] < RANK[old[code]]]
    return sorted(gained), sorted(old.keys() - new.keys())


def cluster_differences(
    before: tuple[AnyFinding, ...], after: tuple[AnyFinding, ...]
) -> list[tuple[list[str], list[str], list[str]]]:
    """The codes gained and lost, and the Secrets that they are about. Secrets that changed alike share an entry."""
    old, new = _by_subject(before), _by_subject(after)
    alike: defaultdict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = defaultdict(list)
    for subject in sorted(old.keys() | new.keys()):
        gained, lost = differences(old[subject], new[subject])
        if gained or lost:
            alike[tuple(gained), tuple(lost)] += [subject] if subject else []
    return [(list(gained), list(lost), secrets) for (gained, lost), secrets in alike.items()]


def _by_subject(findings: Iterable[AnyFinding]) -> defaultdict[str, list[AnyFinding]]:
    found = defaultdict(list)
    for finding in findings:
        subject = finding.subject() if isinstance(finding, ClusterFinding) else None
        found[str(subject) if subject else ""].append(finding)
    return found


def _change(before: Verdict | None, after: Verdict, now: datetime, first_poll: bool) -> Transition | None:
    gained, lost = differences(_faults(before), _faults(after))
    if before is None:
        kind = Kind.LISTED if first_poll else Kind.CREATED
    elif gained or lost or (before.state, before.sealed.generation) != (after.state, after.sealed.generation):
        kind = Kind.CHANGED
    else:
        return None
    return Transition(
        kind=kind,
        at=now,
        previous_state=before.state if before else "",
        state=after.state,
        generation=after.sealed.generation,
        gained=gained,
        lost=lost,
    )


def _faults(verdict: Verdict | None) -> list[AnyFinding]:
    """Notes are left out of the timeline: several come and go during every healthy apply."""
    return [finding for finding in verdict.findings if finding.severity is not Severity.INFO] if verdict else []


def _uneventful_waits(changes: list[VerdictChange]) -> dict[int | None, Transition]:
    """For each object that was pending, its last entry, if that says no more than that it is pending."""
    pending = [pk for pk, before, _ in changes if before and before.state is State.PENDING]
    last = Transition.objects.filter(sealed_secret__in=pending).values("sealed_secret").annotate(last=Max("pk"))
    waits = Transition.objects.filter(
        pk__in=last.order_by().values("last"), state=State.PENDING, kind__in=(Kind.CREATED, Kind.CHANGED)
    )
    return {wait.sealed_secret_id: wait for wait in waits if not wait.gained}


def _take_over(outcome: Transition, wait: Transition) -> None:
    """An apply leaves one entry, from the state before it to its outcome, instead of two with `pending` between."""
    outcome.kind, outcome.previous_state = wait.kind, wait.previous_state
    outcome.lost = sorted({*wait.lost, *outcome.lost} - set(outcome.gained))


def _edits(before: Verdict | None, after: Verdict, now: datetime) -> Iterator[Transition]:
    """Kubernetes keeps one record for each writer: all the keys that it holds, and the time of its last write."""
    known = {(edit.manager, key): edit.at for edit in _standing_edits(before) for key in edit.keys}
    for edit in _standing_edits(after):
        new_keys = [key for key in edit.keys if (edit.manager, key) not in known]
        times = [at for key in edit.keys if (at := known.get((edit.manager, key)))]
        if new_keys or (edit.at and times and edit.at > max(times)):
            is_ambiguous = not new_keys and (edit.holds_metadata or len(edit.keys) > 1)
            yield Transition(
                kind=Kind.REWRITTEN if is_ambiguous else Kind.EDITED,
                at=edit.at or now,
                previous_state=before.state if before else "",
                generation=after.sealed.generation,
                writer=edit.manager,
                keys=new_keys or list(edit.keys),
            )


def _removal(before: Verdict, after: Verdict, now: datetime) -> Transition | None:
    """Kubernetes records neither who removed a key nor when."""
    had = before.secret.known_keys()[0] if before.secret else set()
    missing = {key for found in after.findings if isinstance(found, SecretKeysDiffer) for key in found.missing}
    if not (removed := sorted(had & missing)):
        return None
    return Transition(
        kind=Kind.REMOVED, at=now, previous_state=before.state, generation=after.sealed.generation, keys=removed
    )


def _standing_edits(verdict: Verdict | None) -> list[Edit]:
    """The edits of sealed keys, together with the keys that someone has added since the last unseal."""
    if verdict is None:
        return []
    edits, unsealed_at = list(verdict.edits), verdict.memory.unsealed_at
    extra = {key for found in verdict.findings if isinstance(found, SecretKeysDiffer) for key in found.extra}
    for write in verdict.secret.managed_fields or () if verdict.secret else ():
        added = extra & {*write.keys, *write.string_keys}
        if added and write.time and unsealed_at and write.time > unsealed_at:
            same_write = [edit for edit in edits if (edit.manager, edit.at) == (write.manager, write.time)]
            keys = tuple(sorted(added.union(*(edit.keys for edit in same_write))))
            holds_metadata = "labels" in write.fields or "annotations" in write.fields
            edits = [edit for edit in edits if edit not in same_write]
            edits.append(Edit(manager=write.manager, keys=keys, at=write.time, holds_metadata=holds_metadata))
    return edits


def _recorded_edits(changes: list[VerdictChange]) -> defaultdict[int | None, list[Transition]]:
    """An edit can drop out of a verdict and come back, as when Secrets cannot be read for a while."""
    standing = {pk: edits for pk, _, after in changes if (edits := _standing_edits(after))}
    times = [edit.at for edits in standing.values() for edit in edits if edit.at]
    recorded = defaultdict(list)
    for entry in Transition.objects.filter(sealed_secret__in=standing, at__in=times, kind__in=Transition.EDITS):
        recorded[entry.sealed_secret_id].append(entry)
    return recorded


def _repeats(edit: Transition, recorded: list[Transition]) -> bool:
    return any(
        (each.writer, each.at) == (edit.writer, edit.at) and set(each.keys) <= set(edit.keys) for each in recorded
    )
