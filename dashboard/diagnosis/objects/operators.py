"""The redacted objects of other operators, which matter only for the Secrets that they read or create."""

from typing import Literal

from dashboard.diagnosis.objects.snapshot import Frozen, Snapshot


class OperatorSecretRef(Frozen, kw_only=True):
    """What an operator's object does with one Secret."""

    secret: str
    namespace: str = ""  # empty for the object's own
    relation: Literal["reads", "creates", "conflict"]  # conflict: it reports that it cannot own the Secret
    field: str = ""  # where the name stands; empty for a name that follows from the object's own
    labels: dict[str, str] = {}  # that the Secret needs
    shared: bool = False  # creates: it writes beside other writers, and takes no ownership


class OperatorObject(Snapshot, kw_only=True):
    links: tuple[OperatorSecretRef, ...] = ()
    ready: bool | None = None
