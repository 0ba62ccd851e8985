from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace

from dashboard.diagnosis.actions.writes import PlannedWrite, after_writes, deletes_secret
from dashboard.diagnosis.cluster.controllers import Feature
from dashboard.diagnosis.objects.kinds import kind_name
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET, Cause, Failure, SecretSnapshot
from dashboard.diagnosis.predict import (
    Prediction,
    keys_added_by_kubernetes,
    names_every_key,
    predict,
    with_immutability,
)
from dashboard.diagnosis.states import State

if TYPE_CHECKING:
    from dashboard.diagnosis.verdict import Verdict

SEALING_KEY_LABEL = "sealedsecrets.bitnami.com/sealed-secrets-key"
UNSEALING_CAUSES = (Cause.DECRYPT, Cause.MALFORMED, Cause.TEMPLATE, Cause.DEPRECATED_DATA)
# The prediction tells whether these will come again.
PREDICTED_CAUSES = (Cause.NOT_MANAGED, Cause.IMMUTABLE, Cause.TYPE)


@dataclass(frozen=True)
class Refusal:
    reason: str  # reads as the end of a sentence, and names the way out
    failures: tuple[Failure, ...] = ()  # those that the reason is about
    instead: str = ""  # an action that is allowed, and is a way out
    # A way out that only a person can take, since it may read the values: these writes, made by hand.
    writes: list[PlannedWrite] = field(default_factory=list)
    needs_mutable_copy: bool = False  # before those writes, the Secret is replaced by a copy that is not immutable


def holds_sealed_values(verdict: "Verdict") -> bool | None:
    """Whether the sealed keys that the Secret has hold what this generation unseals to. None if that is not known."""
    if verdict.edits or any(failure.cause is Cause.IMMUTABLE for failure in verdict.failures):
        return False
    only_keys_differ = {finding.code for finding in verdict.findings if finding.drift} == {"secret-keys-differ"}
    if verdict.state is State.SYNCED or (verdict.state is State.DRIFTED and only_keys_differ):
        return True
    return None


class Repair(ABC):
    """What one type of action makes of a verdict. It reads nothing else."""

    description: ClassVar[str]

    def __init__(self, verdict: "Verdict", policy: str = "") -> None:
        self.verdict = verdict
        self.sealed = verdict.sealed
        self.policy = policy
        self.secret = verdict.secret and with_immutability(verdict.secret, verdict.sealed, verdict.failures)
        self.same_values = holds_sealed_values(verdict)

    @abstractmethod
    def writes(self) -> list[PlannedWrite]:
        """The last one always makes the controller reconcile."""

    def unmet(self, secret: SecretSnapshot) -> str:
        """What this repair promises and that Secret lacks."""
        return ""

    @cached_property
    def refusal(self) -> Refusal | None:
        return next(self._refusals(), None) or next(self._would_crash_controller(), None)

    @cached_property
    def prediction(self) -> Prediction:
        """The reconcile that follows the writes. A Secret that cannot be seen is taken to be absent."""
        return self._predict(self.writes())

    @property
    def dropped_keys(self) -> list[str]:
        if self.secret is None:
            return []
        kept = {*(self.prediction.written.keys or ()), *keys_added_by_kubernetes(self.secret)}
        return sorted(set(self.secret.keys or ()) - kept)

    @property
    def may_hide_edits(self) -> bool:
        """The Secret's metadata does not tell who wrote each of its keys."""
        if self.secret is None:
            return False
        unchecked = any(each.check == "edits" for each in self.verdict.unchecked)
        return unchecked or self.secret.managed_fields is None or not names_every_key(self.secret)

    @property
    def may_lose_values(self) -> bool:
        if self.secret is None:
            return self.verdict.secret_presence == "unseen"
        is_random = any(entry.random for entry in self.sealed.template.data)
        return not self.same_values or is_random or self.may_hide_edits or bool(self.dropped_keys)

    @property
    def _finds_other_data(self) -> bool:
        """The Secret holds something that the controller did not write, so Pods that read it will be stale."""
        verdict = self.verdict
        if self.secret is None or verdict.state is State.SYNCED:
            return False
        was_in_the_way = verdict.blocked or any(failure.cause is Cause.NOT_MANAGED for failure in verdict.failures)
        return verdict.state is State.DRIFTED or self.same_values is False or was_in_the_way

    def _predict(self, writes: list[PlannedWrite]) -> Prediction:
        sealed = replace(self.sealed, template=after_writes(self.sealed.template, writes))
        secret = after_writes(self.secret, writes) if self.secret and not deletes_secret(writes) else None
        return predict(sealed, secret, self.verdict.controller, same_values=self.same_values)

    def _refusals(self) -> Iterator[Refusal]:
        """Only the first one is used, so each check may assume that the earlier ones passed."""
        is_labelled = any(SEALING_KEY_LABEL in each.label_names for each in (self.sealed.template, self.secret) if each)
        if is_labelled or (self.verdict.controller and self.verdict.controller.loads_unlabelled(self.sealed.key)):
            yield Refusal("it is one of the controller's sealing keys")
        if self.sealed.deleted_at:
            yield Refusal("the SealedSecret is being deleted")
        if self.sealed.unreadable:
            yield Refusal(f"the SealedSecret cannot be read: {self.sealed.unreadable}")

    def _would_crash_controller(self) -> Iterator[Refusal]:
        if self.secret and not (self.secret.key_count or self.secret.keys) and self.prediction.merges:
            yield from self._needs(Feature.PATCH_EMPTY, "patch an empty Secret without crashing")

    def _needs(self, feature: Feature, to: str) -> Iterator[Refusal]:
        controller = self.verdict.controller
        if controller and not controller.supports(feature):
            yield Refusal(f"the controller, at version {controller.version}, is too old to {to}")

    def _needs_secret(self) -> Iterator[Refusal]:
        """For a repair of a Secret that exists, and that no other controller claims."""
        if self.verdict.secret_presence == "absent":
            yield Refusal("there is no Secret; a resync creates it", instead="resync")
        elif self.secret is None:
            yield Refusal("Sealboard cannot see the Secret")
        elif self.secret.deleted_at:
            yield Refusal("the Secret is being deleted")
        yield from self._has_another_owner()

    def _has_another_owner(self) -> Iterator[Refusal]:
        owner = self.secret.controlled_by if self.secret else None
        if owner and (owner.full_kind, owner.name) != (SEALED_SECRET, self.sealed.name):
            yield Refusal(
                f"the Secret is owned by {kind_name(owner.full_kind)} {owner.name}, which would fight over it; "
                "rename one of the two"
            )

    def _unsealing_fails(self) -> Iterator[Refusal]:
        failures = tuple(failure for failure in self.verdict.failures if failure.cause in UNSEALING_CAUSES)
        # The controller may not have seen a broken item yet.
        malformed = () if self.verdict.unsealed else tuple(item.key for item in self.sealed.items if item.defect)
        if failures or malformed:
            failures = failures or (Failure(cause=Cause.MALFORMED, keys=malformed),)
            yield Refusal("the controller cannot unseal it, so mend that first", failures)

    def _cannot_outlive(self) -> Iterator[Refusal]:
        yield from self._needs(Feature.SKIP_OWNER, "leave the owner reference out")
        if self.verdict.controller and self.verdict.controller.flag("old-gc-behavior"):
            yield Refusal(
                "the controller runs with --old-gc-behavior, and deletes a Secret with its SealedSecret regardless"
            )
