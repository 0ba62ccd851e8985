from collections.abc import Iterator
from typing import TYPE_CHECKING

from dashboard.diagnosis.actions.kinds.base import Refusal
from dashboard.diagnosis.actions.kinds.ownership import OwnershipChange
from dashboard.diagnosis.actions.writes import PlannedWrite, flag_changes, patch_secret, patch_template
from dashboard.diagnosis.cluster.controllers import Feature
from dashboard.diagnosis.objects.snapshot import MANAGED, PATCH, SKIP_OWNER, SecretSnapshot
from dashboard.diagnosis.predict import is_owned

if TYPE_CHECKING:
    from dashboard.diagnosis.verdict import Verdict

POLICIES = {
    "own": "The sealed keys replace the Secret's, and deleting the SealedSecret deletes the Secret.",
    "keep": "The sealed keys replace the Secret's, and the Secret outlives the SealedSecret.",
    "merge": "The sealed keys are merged into the Secret's, and the Secret outlives the SealedSecret.",
}
_ON_TEMPLATE = {
    "own": {SKIP_OWNER: False},
    "keep": {MANAGED: True, SKIP_OWNER: True},
    "merge": {PATCH: True, SKIP_OWNER: True},
}
_ON_SECRET = {"own": MANAGED, "keep": MANAGED, "merge": PATCH}


class _Adoption(OwnershipChange):
    def _adopt(self, on_template: dict[str, bool], on_secret: str) -> list[PlannedWrite]:
        sealed, repairs = self.sealed, self._finds_other_data
        flags = self.secret.flags if self.secret else {}
        template, secret = flag_changes(sealed.template.flags, on_template), flag_changes(flags, {on_secret: True})
        if not secret or self.verdict.secret_presence == "absent":
            return [patch_template(sealed, template, repairs=repairs)]
        # A Secret that the controller may update is replaced whole at the first reconcile, so it must be in patch
        # mode before one is caused.
        if not template or (self.secret and not self.verdict.blocked and on_secret == PATCH):
            return [patch_secret(secret), patch_template(sealed, template, repairs=repairs)]
        # The other way round, a controller that restarts in between would adopt it under the old template.
        first = patch_template(sealed, template)
        return [first, patch_secret(secret), patch_template(sealed, repairs=repairs, follows=first)]


class Adopt(_Adoption):
    description = "Takes over a Secret that is in the way, under a policy: own, keep or merge."

    def writes(self) -> list[PlannedWrite]:
        return self._adopt(_ON_TEMPLATE[self.policy], _ON_SECRET[self.policy])

    def unmet(self, secret: SecretSnapshot) -> str:
        if self.policy == "own":
            return "" if is_owned(secret, self.sealed) else "the Secret has no owner reference"
        if is_owned(secret, self.sealed):
            return "the Secret still has its owner reference"
        flag = _ON_SECRET[self.policy]
        return "" if secret.flags.get(flag) else f"the Secret lacks the {flag} annotation"

    def _refusals(self) -> Iterator[Refusal]:
        yield from super()._refusals()
        yield from self._needs_secret()
        if self.secret and is_owned(self.secret, self.sealed):
            yield Refusal("the SealedSecret already owns the Secret; release lets the Secret outlive it")
        yield from self._unsealing_fails()
        if self.policy == "merge":
            yield from self._needs(Feature.PATCH, "merge into a Secret")
            if self.secret and self.secret.controlled_by:
                yield Refusal(
                    "an earlier SealedSecret of this name owns the Secret, and a merge keeps that; choose own or keep"
                )
        if self.policy != "own":
            yield from self._cannot_outlive()
        elif (delivery := self.verdict.delivery) and delivery.self_heal and self._git_skips_owner():
            yield Refusal(f"its {delivery.label} would put {SKIP_OWNER} back; remove that in Git first, or choose keep")
        yield from self._update_fails()

    def _git_skips_owner(self) -> bool:
        return bool(self.sealed.template.flags.get(SKIP_OWNER)) and not self.verdict.memory.action_flags.get(SKIP_OWNER)


class AdoptAsTheManifestAsks(_Adoption):
    """For remedies, where nobody chooses a policy. The template changes only if the adoption would not last without."""

    def __init__(self, verdict: "Verdict", flag: str = "") -> None:
        super().__init__(verdict)
        # On a Secret that is meant to be shared, `managed` would drop the keys of others.
        self.flag = flag or (PATCH if PATCH in self.sealed.flags | self.sealed.template.flags else MANAGED)

    def writes(self) -> list[PlannedWrite]:
        # Outside patch mode the template's annotations replace the Secret's, and only an owner keeps it updatable.
        has_no_owner = self.sealed.template.flags.get(SKIP_OWNER)
        needs_flag = has_no_owner and (self.flag == MANAGED or self.secret is None)
        return self._adopt({self.flag: True} if needs_flag else {}, self.flag)

    def _refusals(self) -> Iterator[Refusal]:
        yield from super()._refusals()
        if self.flag == PATCH:
            yield from self._needs(Feature.PATCH, "merge into a Secret")
        else:
            yield from self._has_another_owner()
        yield from self._update_fails()
