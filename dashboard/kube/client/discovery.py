"""Finds the path of a kind that a CRD adds."""

import threading
from typing import Any
from urllib.parse import quote

from dashboard.kube.client.connection import Connection
from dashboard.kube.client.errors import KubeError
from dashboard.kube.watch.resources import Resource


class Discovery:
    """Caches the API server's answers, so make a new one to see new CRDs."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._documents: dict[str, dict[str, Any] | KubeError] = {}
        self._lock = threading.Lock()

    def find(self, kind: str) -> Resource | None:
        """The kind in its group's most preferred version that has it, or None when the cluster does not serve it."""
        name, _, group = kind.partition(".")
        for version in self._versions(group):
            base = f"/apis/{quote(group)}/{quote(version)}" if group else f"/api/{version}"
            for entry in self._get(base).get("resources") or ():
                if entry.get("kind") == name and "/" not in entry["name"]:
                    return Resource(kind=kind, plural=entry["name"], version=version, namespaced=entry["namespaced"])
        return None

    def _versions(self, group: str) -> list[str]:
        if not group:
            return ["v1"]
        groups = self._get("/apis").get("groups") or ()
        return [version["version"] for found in groups if found["name"] == group for version in found["versions"]]

    def _get(self, path: str) -> dict[str, Any]:
        with self._lock:
            if path not in self._documents:
                try:
                    self._documents[path] = self._connection.request("GET", path)
                except KubeError as error:
                    # Remembered too, or a hanging server would cost one time-out for each kind.
                    self._documents[path] = {} if error.status == 404 else error
            document = self._documents[path]
        if isinstance(document, KubeError):
            raise document
        return document
