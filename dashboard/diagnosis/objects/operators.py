"""The redacted objects of other operators, which matter only for the Secrets that they read or create."""

from typing import Literal

from dashboard.diagnosis.objects.snapshot import Frozen, Snapshot


class OperatorSecretRef(Frozen, kw_only=True):
    """What an operator's object does with one Secret."""

    secret: str
    namespace: str = ""  # empty for the object's own
    relation: Literal["reads", "creates", "conflict"]  # conflict: it reports that it cannot own the Secret
    field: str = ""  # the path of the field that names the Secret; empty if the name is derived from the object's
    labels: dict[str, str] = {}  # that the Secret needs
    shared: bool = False  # creates: it writes beside other writers, and takes no ownership


class OperatorObject(Snapshot, kw_only=True):
    links: tuple[OperatorSecretRef, ...] = ()
    ready: bool | None = None
