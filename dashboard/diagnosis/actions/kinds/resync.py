from dashboard.diagnosis.actions.kinds.base import Repair
from dashboard.diagnosis.actions.writes import PlannedWrite, patch_template


class Resync(Repair):
    """Allowed even where it is expected to fail, since a failed reconcile changes nothing. Its plan says so."""

    description = "Makes the controller unseal it again, and stamps the generation on the Secret."

    def writes(self) -> list[PlannedWrite]:
        return [patch_template(self.sealed, repairs=self._finds_other_data and not self._predict([]).failures)]
