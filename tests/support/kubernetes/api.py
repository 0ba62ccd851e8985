"""A small Kubernetes client over plain dicts, independent of the code under test."""

import base64
import json
from pathlib import Path
from urllib.parse import urlencode

import urllib3

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


def write_kubeconfig(path, name, server, authority, token):
    cluster = {"server": server, "certificate-authority-data": base64.b64encode(authority).decode()}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }
    path.touch(mode=0o600)
    path.write_text(json.dumps(config, indent=2))
    return path


class Api:
    """Objects are addressed as (kind, namespace, name); the namespace is None for cluster-scoped kinds."""

    def __init__(self, kubeconfig, manager="tests"):
        self.kubeconfig = Path(kubeconfig)
        config = json.loads(self.kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        self.url = cluster["server"]
        self.authority = base64.b64decode(cluster["certificate-authority-data"])
        self.token = config["users"][0]["user"]["token"]
        self._manager = manager
        self._resources = {}
        self._pool = urllib3.PoolManager(maxsize=32, ca_cert_data=self.authority.decode(), retries=False, timeout=30)

    def send(self, method, path, body=None, *, query=None, headers=None, **options):
        """The raw response, whatever its status."""
        query = urlencode({key: value for key, value in (query or {}).items() if value is not None})
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "User-Agent": self._manager,
            **(headers or {}),
        }
        body = None if body is None else json.dumps(body).encode()
        url = f"{self.url}{path}?{query}" if query else self.url + path
        return self._pool.request(method, url, body=body, headers=headers, **options)

    def request(self, method, path, body=None, *, headers=None, **query):
        response = self.send(method, path, body, query=query, headers=headers)
        if response.status >= 400:
            is_json = response.headers.get("Content-Type") == "application/json"
            raise ApiError(response.status, response.json()["message"] if is_json else response.data.decode())
        return response.json()

    def path(self, kind, namespace=None, name=None, subresource=None, api_version=None):
        if (api_version, kind) not in self._resources:
            self._discover()
        if (api_version, kind) not in self._resources:
            raise ApiError(404, f"the server has no kind {kind}")
        root, plural = self._resources[api_version, kind]
        return "/".join(filter(None, [root, namespace and f"namespaces/{namespace}", plural, name, subresource]))

    def _discover(self):
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers={"Accept": DISCOVERY})["items"]:
                for version in group["versions"]:
                    api_version = f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/")
                    for resource in version.get("resources", []):
                        kind, place = resource["responseKind"]["kind"], (f"{root}/{api_version}", resource["resource"])
                        self._resources[api_version, kind] = place
                        self._resources.setdefault((None, kind), place)

    def _path_of(self, obj, name=None, subresource=None):
        return self.path(obj["kind"], obj["metadata"].get("namespace"), name, subresource, obj.get("apiVersion"))

    def _unless_missing(self, method, path, **query):
        try:
            return self.request(method, path, **query)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def get(self, kind, namespace, name):
        """The object, or None."""
        return self._unless_missing("GET", self.path(kind, namespace, name))

    def list(self, kind, namespace=None, **query):
        found = self.request("GET", self.path(kind, namespace), **query)
        return [{"apiVersion": found["apiVersion"], "kind": kind, **item} for item in found["items"]]

    def create(self, obj, manager=None):
        return self.request("POST", self._path_of(obj), obj, fieldManager=manager)

    def replace(self, obj, manager=None, subresource=None):
        return self.request("PUT", self._path_of(obj, obj["metadata"]["name"], subresource), obj, fieldManager=manager)

    def patch(self, kind, namespace, name, changes, manager="kubectl-patch", subresource=None):
        """A JSON merge patch: None removes a field."""
        return self._merge(self.path(kind, namespace, name, subresource), changes, manager)

    def _merge(self, path, changes, manager):
        headers = {"Content-Type": "application/merge-patch+json"}
        return self.request("PATCH", path, changes, headers=headers, fieldManager=manager)

    def delete(self, kind, namespace, name=None, **query):
        """Delete one object if it exists, or with no name all of this kind in the namespace."""
        self._unless_missing("DELETE", self.path(kind, namespace, name), **query)

    def apply(self, obj, manager="kubectl-client-side-apply"):
        """What `kubectl apply` does to a custom resource, last-applied annotation included, but much quicker."""
        metadata = obj["metadata"]
        path = self._path_of(obj, metadata["name"])
        annotations = metadata.get("annotations") or {}
        record = {**obj, "metadata": {**metadata, "annotations": annotations}}
        wanted = {**obj, "metadata": {**metadata, "annotations": {**annotations, LAST_APPLIED: json.dumps(record)}}}
        live = self._unless_missing("GET", path)
        if live is None:
            return self.create(wanted, manager)
        previous = json.loads(live["metadata"].get("annotations", {}).get(LAST_APPLIED, "{}"))
        return self._merge(path, _with_removals(previous, wanted), manager)

    def apply_server_side(self, obj, manager):
        path, headers = self._path_of(obj, obj["metadata"]["name"]), {"Content-Type": "application/apply-patch+yaml"}
        return self.request("PATCH", path, obj, headers=headers, fieldManager=manager, force="true")


def _with_removals(previous, wanted):
    if not (isinstance(previous, dict) and isinstance(wanted, dict)):
        return wanted
    return dict.fromkeys(previous) | {key: _with_removals(previous.get(key), value) for key, value in wanted.items()}
