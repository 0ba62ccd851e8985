"""Builders for the objects that tests put in a cluster."""

import base64

PREFIX = "sealedsecrets.bitnami.com/"
MANAGED = {f"{PREFIX}managed": "true"}
PATCH = {f"{PREFIX}patch": "true"}
SKIP_OWNER = {f"{PREFIX}skip-set-owner-references": "true"}


def canaries(version=1, keys=("password", "username")):
    """Secret values that a leak check can search for."""
    return {key: f"CANARY-{key}-{version}" for key in keys}


def encoded(values):
    return {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}


def manifest(api_version, kind, namespace, name, metadata=None, **fields):
    metadata = {"name": name, "namespace": namespace, **(metadata or {})}
    metadata = {key: value for key, value in metadata.items() if value is not None}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def secret(namespace, name, values, *, annotations=None, labels=None, owners=None, **fields):
    metadata = {"annotations": annotations, "labels": labels, "ownerReferences": owners}
    return manifest("v1", "Secret", namespace, name, metadata, data=encoded(values), **fields)


def controlled_by(owner):
    """The owner references of something that `owner` controls."""
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity, "controller": True}]


def deployment(namespace, name, labels=None, pod=None, **container):
    labels = labels or {"app": name}
    pod = {"containers": [{"name": name, "image": "app:1", **container}], **(pod or {})}
    spec = {
        "replicas": 1,
        "selector": {"matchLabels": labels},
        "strategy": {"type": "Recreate"},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    return manifest("apps/v1", "Deployment", namespace, name, {"labels": labels}, spec=spec)


def env_from_key(secret_name, key, **options):
    """A container's `env`, reading one key of a Secret."""
    return [{"name": key.upper(), "valueFrom": {"secretKeyRef": {"name": secret_name, "key": key, **options}}}]


def _object(**properties):
    return {"type": "object", "properties": properties}


_ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_STRINGS = {"type": "object", "additionalProperties": {"type": "string"}}


def crd(api_version, kind, *, plural=None, namespaced=True, status=True, schema=_ANYTHING):
    """A CRD that accepts anything, unless given a schema."""
    group, version = api_version.split("/")
    plural = plural or f"{kind.lower()}s"
    served = {"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {
        "group": group,
        "names": {"kind": kind, "plural": plural},
        "scope": "Namespaced" if namespaced else "Cluster",
        "versions": [served | ({"subresources": {"status": {}}} if status else {})],
    }
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, f"{plural}.{group}", spec=spec)


def sealedsecret_crd(status=True):
    template = _object(
        metadata=_ANYTHING | _object(annotations=_STRINGS, labels=_STRINGS),
        data=_STRINGS,
        type={"type": "string"},
        immutable={"type": "boolean"},
    )
    spec = _object(encryptedData=_STRINGS, template=template) | {"required": ["encryptedData"]}
    reported = _object(observedGeneration={"type": "integer"}, conditions={"type": "array", "items": _ANYTHING})
    schema = _object(spec=spec, status=reported) | {"required": ["spec"]}
    return crd("bitnami.com/v1alpha1", "SealedSecret", status=status, schema=schema)
