"""What adoption and release share: each works only if the controller's next update of the Secret is accepted."""

from collections.abc import Iterator
from functools import cached_property

from dashboard.diagnosis.actions.kinds.base import PREDICTED_CAUSES, Refusal, Repair
from dashboard.diagnosis.actions.kinds.recreate import Recreate
from dashboard.diagnosis.objects.snapshot import Cause


class OwnershipChange(Repair):
    def _update_fails(self) -> Iterator[Refusal]:
        yield from self._unsealing_fails()
        passing = (*PREDICTED_CAUSES, Cause.TRANSIENT)
        if denials := tuple(failure for failure in self.verdict.failures if failure.cause not in passing):
            yield Refusal("the controller could not write the Secret, so mend that and resync first", denials)
        if self.secret is None:
            return
        causes = self.prediction.causes
        if Cause.TYPE in causes:
            yield Refusal(
                f"the Secret's type is {self.secret.type}, and no update can make it {self.sealed.template.type}; "
                f"change spec.template.type to {self.secret.type} in the manifest{self._or_recreate}",
                instead=self._recreate_if_allowed,
            )
        if Cause.INVALID in causes:
            invalid = tuple(failure for failure in self.prediction.failures if failure.cause is Cause.INVALID)
            yield Refusal("the API server would refuse the update, so mend that first", invalid)
        if Cause.IMMUTABLE in causes:
            yield self._immutable()
        if unmet := self.unmet(self.prediction.written):
            yield Refusal(f'afterwards {unmet}; remove from the template any annotation that is set to "false"')

    def _immutable(self) -> Refusal:
        if self.secret and self.secret.finalizers:
            return Refusal(f"{self._immutability}, and its finalizer would hold up a deletion; remove that first")
        return Refusal(
            f"{self._immutability}; use these commands, which first replace it with a copy that is not "
            f"immutable{self._or_recreate}",
            instead=self._recreate_if_allowed,
            writes=self.writes(),
            needs_mutable_copy=True,
        )

    @property
    def _immutability(self) -> str:
        """Metadata shows that the field is set, and only the controller's error proves that it is true."""
        seen = self.verdict.secret and self.verdict.secret.immutable
        if seen or any(failure.cause is Cause.IMMUTABLE for failure in self.verdict.failures):
            return "the Secret is immutable, so the controller cannot give it other values"
        return "the Secret has the field immutable, and if that is true the controller cannot give it other values"

    @cached_property
    def _recreate(self) -> Recreate:
        return Recreate(self.verdict)

    @property
    def _recreate_if_allowed(self) -> str:
        return "" if self._recreate.refusal else "recreate"

    @property
    def _or_recreate(self) -> str:
        if self._recreate.refusal:
            return ""
        dropped = ", ".join(self._recreate.dropped_keys)
        return f", or recreate the Secret, which drops {dropped}" if dropped else ", or recreate the Secret"
