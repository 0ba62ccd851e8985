from collections.abc import Iterator

from dashboard.diagnosis.actions.kinds.base import Refusal
from dashboard.diagnosis.actions.kinds.ownership import OwnershipChange
from dashboard.diagnosis.actions.writes import PatchTemplate, Write, flag_changes, patch_template
from dashboard.diagnosis.objects.snapshot import MANAGED, SKIP_OWNER, SecretSnapshot
from dashboard.diagnosis.predict import is_owned


class Release(OwnershipChange):
    description = "Drops the owner reference and keeps updates flowing, so that the Secret outlives its SealedSecret."
    write_types = (PatchTemplate,)

    def writes(self) -> list[Write]:
        changes = flag_changes(self.sealed.template.flags, {MANAGED: True, SKIP_OWNER: True})
        return [patch_template(self.sealed, changes, repairs=self._has_wrong_data)]

    def wrong_ownership(self, secret: SecretSnapshot) -> str:
        if is_owned(secret, self.sealed):
            return "the Secret still has its owner reference"
        return "" if secret.flags.get(MANAGED) else "the Secret is not marked as managed"

    def _refusals(self) -> Iterator[Refusal]:
        yield from super()._refusals()
        yield from self._needs_secret()
        if self.secret and not is_owned(self.secret, self.sealed):
            yield Refusal("the SealedSecret does not own the Secret, so there is nothing to release")
        yield from self._unsealing_fails()
        yield from self._cannot_outlive()
        yield from self._update_fails()

    def _immutable(self) -> Refusal:
        """Whoever releases a Secret wants to keep it, so the first advice leaves its values as they are."""
        recreate = ". To give it the sealed values instead, recreate it and then release it"
        return Refusal(
            f"{self._immutability}. That same update would have dropped the owner reference, so deleting the "
            "SealedSecret still deletes the Secret. To keep the Secret as it is, delete the SealedSecret with "
            f"kubectl's --cascade=orphan{recreate if self._recreate_if_allowed else ''}",
            instead=self._recreate_if_allowed,
        )


KIND = Release
