from dashboard.diagnosis.actions.kinds.base import ActionKind


class RefreshKind(ActionKind):
    """Every action begins with a direct read. This one has no writes, so it ends there, and is always switched on."""

    description = "Reads it from the cluster now."
    role = "operator"


KIND = RefreshKind
