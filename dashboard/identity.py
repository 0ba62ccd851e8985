"""The ids of an object and of a manifest. Users store them, so the way they are computed must never change."""

from uuid import UUID, uuid5

_ROOT = UUID("5ea1b0a2-d6c1-4f0e-9b57-3c8e1d7a4f26")


def object_id(cluster_identity: str, namespace: str, name: str) -> UUID:
    return uuid5(_ROOT, f"cluster\n{cluster_identity}\n{namespace}\n{name}")


def fleet_id(namespace: str, name: str) -> UUID:
    return uuid5(_ROOT, f"fleet\n{namespace}\n{name}")
