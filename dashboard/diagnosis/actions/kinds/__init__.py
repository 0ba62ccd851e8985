"""The ways to repair a SealedSecret. An action carries one out, and a remedy prints the same one as commands.

A repair is a list of writes, worked out from a verdict. What the controller makes of them comes from `predict`.
A refusal says why a repair would fail or do harm, and names the way out.
"""

from dashboard.diagnosis.actions.kinds.adopt import Adopt
from dashboard.diagnosis.actions.kinds.base import Repair
from dashboard.diagnosis.actions.kinds.recreate import Recreate
from dashboard.diagnosis.actions.kinds.release import Release
from dashboard.diagnosis.actions.kinds.resync import Resync

__all__ = ["REPAIRS", "Recreate", "Repair", "Resync"]

REPAIRS: dict[str, type[Repair]] = {"resync": Resync, "adopt": Adopt, "release": Release, "recreate": Recreate}
